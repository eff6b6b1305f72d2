"""Data sets and their schemas, built-in data sets, groups of related rows, timestamps and splits."""
