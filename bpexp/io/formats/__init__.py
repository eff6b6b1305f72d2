"""Stage 1: decode the bytes of a file into a grid of cells, or directly into a table."""
