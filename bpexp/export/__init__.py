"""Export of a model to formats that do not need bpexp.

`computation` describes the model once, and one module for each format writes that description.
To add a format, define a `Dialect` and a generator, and register its suffix in `exporter`.
"""
