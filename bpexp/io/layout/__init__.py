"""Stage 2: locate the table in a grid of cells, and separate its header from its data."""
