"""Stage 3: parse the cells of a column into numbers, dates or categories."""
