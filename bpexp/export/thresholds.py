"""The constants that decide whether a model can be exported, and what the exported file contains."""

# LaTeX
MAX_LATEX_WEIGHT_COUNT = 20_000  # about a hundred pages of equations

# Workbook
MAX_FORMULA_LENGTH = 8192  # Excel's limit, in characters
# The row count is chosen to stay within this many formulas, so that the file is quick to write and to open.
MAX_WORKBOOK_FORMULA_COUNT = 120_000
MIN_WORKBOOK_ROW_COUNT = 10  # applies even if it exceeds the formula count
MAX_WORKBOOK_ROW_COUNT = 1000  # the user can fill the last row down for more
WORKBOOK_ROW_COUNT_MULTIPLE = 10  # the count is shown to the user, so it is a round number
