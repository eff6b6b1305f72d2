"""Output files: validation of their paths, atomic replacement, and tables as CSV or .xlsx."""
