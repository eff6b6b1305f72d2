"""Input optimisation: the inputs that best meet an objective, within constraints and the data's support.

`parser` turns the user's text into `expressions`, with the help of `variables` and `arithmetic`.
`search` runs differential evolution over a `search_space`, whose constraints `linear_system` solves.
`solutions` is the entry point, and builds the result from `measured_rows`, `result_tables` and `notes`.
"""
