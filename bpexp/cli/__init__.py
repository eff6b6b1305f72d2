"""The command line: the only package that parses argv or writes to stdout.

Every module here is imported at start-up, so each imports NumPy and the rest of bpexp inside its functions.
That keeps `--help` fast, and lets a sweep start its logging process before the slow imports.
"""
