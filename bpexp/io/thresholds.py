"""The reader's thresholds: every number that can change what is read from a file.

They are grouped by the four stages (formats, layout, parsing, roles), and within a stage by the rule that
uses them. Rules that ask for a simple majority have no entry. A sample size bounds the run time of a rule.
"""

# ======================================================================================================
# Formats: from bytes to a grid of cells
# ======================================================================================================

# Size limits, checked before memory is allocated, so that a huge file gives an error and not a crash.
MAX_BYTES = 10**9
MAX_ROWS = 10_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 100_000_000

# --- Delimited text
# Titles, comments and the header must lie within this many lines.
MAX_HEAD_LINES = 300
# Footnotes and totals must lie within this many lines at the end, to be parsed with ragged rows allowed.
MAX_TAIL_LINES = 20
# In space-aligned text, names that contain spaces are recognised up to this many lines after the first.
MAX_ALIGNED_HEADER_LINES = 20
# The separator is detected from the first and the last lines of the head, and their first characters and
# fields.
SEPARATOR_SAMPLE_FIRST_LINES = 10
SEPARATOR_SAMPLE_LAST_LINES = 50
SEPARATOR_SAMPLE_CHARACTERS = 20_000
SEPARATOR_SAMPLE_FIELDS = 20
# A separator ranks last if more than this fraction of its fields still look like several values.
MAX_UNSPLIT_FIELD_FRACTION = 0.3
# It ranks lower if its number of rows of equal length is below this fraction of the best separator's.
MIN_ROW_CONSISTENCY_RATIO = 0.75
# Text is a MATLAB script if more than this fraction of its lines assign a matrix. A table may have a few.
MAX_ASSIGNMENT_LINE_FRACTION = 1 / 3

# --- Choice of a workbook's sheet
# A sheet's data size is estimated from this many cells per column.
SHEET_SIZE_SAMPLE_SIZE = 10
# A text cell adds little to that size, because a sheet of notes is all text.
TEXT_CELL_WEIGHT = 0.05
# A sheet is no candidate if the largest sheet is more than this many times its size.
MAX_SHEET_SIZE_RATIO = 10

# --- Orientation of a matrix, or of a table with no header
# With no target to compare with, samples may be in columns only if there are at most this many rows. The
# shape alone suggests it at more than this many columns per row. A table of spectra has more rows.
MAX_TRANSPOSED_MATRIX_ROWS = 20
MIN_TRANSPOSED_MATRIX_ASPECT_RATIO = 3

# ======================================================================================================
# Layout: from a grid to a table
# ======================================================================================================

# --- Header
# The header is searched for in this many non-empty rows at the top.
HEADER_SEARCH_ROWS = 200
# A header has at most group names, column names and units.
MAX_HEADER_ROWS = 3
# A column's kind is inferred from the last rows of the search range, which are least likely to be titles.
COLUMN_KIND_SAMPLE_ROWS = 25
# A column with more than this fraction of empty cells in those rows says nothing about the header.
MAX_EMPTY_CELL_FRACTION = 0.7
# Key-value metadata such as `Rows, 40` must end within this many rows.
MAX_METADATA_ROWS = 60
# If the table itself looks like key-value pairs, the metadata must end within this fraction of the rows.
MAX_METADATA_ROW_FRACTION = 0.25

# --- A header of numbers, such as wavelengths or years
# It is compared with the rows below it, up to this many rows including itself.
NUMERIC_HEADER_SAMPLE_ROWS = 30
# Fewer rows below it do not show the range of a column.
MIN_NUMERIC_HEADER_BODY_ROWS = 3
# It is unlike the data if more than this fraction of its numbers lie far outside their column's range.
MIN_NUMERIC_HEADER_OUTLIER_FRACTION = 0.8
# A few numbers are in order by chance. The 0, 1, 2 that pandas writes needs fewer than any other sequence.
MIN_DEFAULT_INDEX_HEADER_LENGTH = 3
MIN_NUMERIC_HEADER_LENGTH = 5

# --- Footer
# Footnotes and labelled totals are searched for in this many rows at the end.
MAX_FOOTER_ROWS = 20
# A cell of this length is a sentence, and not a category.
MIN_FOOTNOTE_LENGTH = 30
# A repeated header is recognised by this many of its names.
REPEATED_HEADER_SAMPLE_COLUMNS = 8
# A subtotal's label is in one of the first columns.
SUBTOTAL_LABEL_COLUMNS = 2
# At most this many rows of statistics follow at least this many rows of data.
MAX_STATISTICS_ROWS = 8
MIN_ROWS_BEFORE_STATISTICS = 5
# The statistics are checked in this many numeric columns, and their label is searched for in this many.
STATISTICS_SAMPLE_COLUMNS = 8
STATISTICS_LABEL_COLUMNS = 40
# A row with fewer significant digits in all may equal a statistic by chance.
MIN_STATISTIC_DIGITS = 4
# A rounded statistic is within half a unit of its last decimal, plus a margin for floating-point error.
STATISTIC_ROUNDING_TOLERANCE = 0.51
# A cell without plain decimals is compared to this many decimals.
DEFAULT_STATISTIC_DECIMALS = 12
# The relative tolerance of a sum or a statistic allows for floating-point error only.
STATISTIC_RELATIVE_TOLERANCE = 1e-9
# A sum of fewer non-zero values may match by chance. An unlabelled total must match in this many columns,
# unless the table is narrower.
MIN_TOTAL_ADDENDS = 4
MIN_TOTAL_COLUMNS = 2
# The header of a second table is searched for after this many blank rows, in this many columns.
SECOND_TABLE_SAMPLE_BREAKS = 50
SECOND_TABLE_SAMPLE_COLUMNS = 20

# --- Columns without a name
# A column that is filled in less than this fraction of the rows holds remarks, unless it has at least this
# many cells and all are numbers.
MIN_UNNAMED_COLUMN_FILL_FRACTION = 1 / 10
MIN_SPARSE_COLUMN_CELLS = 4
# Cells sampled to tell whether it holds only punctuation.
UNNAMED_COLUMN_SAMPLE_SIZE = 20

# --- The file's decimal mark is detected from this many columns, and cells per column
NUMBER_FORMAT_SAMPLE_COLUMNS = 40
NUMBER_FORMAT_SAMPLE_SIZE = 30

# --- Samples in columns
# A grid with more rows than this does not have one variable per row.
MAX_TRANSPOSED_GRID_ROWS = 1000
# One expected name in the first column may be a category, unless the grid is wide and has this many columns.
MIN_TRANSPOSED_GRID_COLUMNS = 4

# --- A test set in the same grid
# Titles such as "Test set" are searched for in this many rows that have a single cell.
MAX_SECTION_TITLE_CANDIDATES = 200
# With fewer rows outside the test section, its title is only the title of the table.
MIN_TRAINING_SECTION_ROWS = 4
# Columns such as `X_test` are a test set if there are at least this many, and at most this many other
# columns have no counterpart.
MIN_TEST_COLUMN_PAIRS = 2
MAX_UNPAIRED_COLUMNS = 2

# ======================================================================================================
# Parsing: from cells to values
# ======================================================================================================

# Cells sampled from a column to infer its kind and its decimal mark.
COLUMN_SAMPLE_SIZE = 200
# A longer cell is text. The limit also bounds the run time of the number and date patterns.
MAX_VALUE_LENGTH = 48
# The stored text of a cell is truncated to a length that any identifier fits.
MAX_IDENTIFIER_LENGTH = 64
# From this many distinct texts on, a column is free text, so its spelling variants are not merged.
MIN_UNMERGED_CARDINALITY = 5000

# --- Numeric or categorical column
# An integer column with at most this many distinct values may hold categories, such as 2, 4, "more".
MAX_CATEGORY_LIKE_CARDINALITY = 10
# Such a column is still numeric if its unparseable cells are within this fraction, or within these counts.
MAX_UNPARSEABLE_FRACTION = 0.15
MAX_UNPARSEABLE_COUNT = 2
MAX_UNPARSEABLE_COUNT_WITH_UNIT = 1
# This many cells such as "7+" are an open-ended category, and not typos.
MIN_OPEN_ENDED_COUNT = 3
# A mostly unparseable column is numeric if it has more than this many distinct numbers per distinct text.
MIN_NUMBERS_PER_DISTINCT_TEXT = 2
# A left-censored input such as <0.2 is read as this fraction of its limit: the middle of its range.
LEFT_CENSORED_FRACTION = 0.5

# --- "NA" as a category, such as North America
# Below this fraction of the rows, "NA" is always a missing value.
MIN_NA_LABEL_FRACTION = 1 / 20
# Without other abbreviations beside it, "NA" must be as frequent as a class: this count and this fraction.
MIN_NA_CLASS_COUNT = 5
MIN_NA_CLASS_FRACTION = 1 / 7

# --- Spelling variants of a category
# In a code of at most this length, case can matter (a and A, Aa and aa).
MAX_CASE_SENSITIVE_LENGTH = 2
# A variant of such a code is a typo unless its count exceeds this fraction of the commonest variant's.
MIN_CASE_VARIANT_RATIO = 1 / 5

# --- Dates
# A column holds dates only if it has fewer unparseable cells per valid date than this.
MAX_UNPARSEABLE_DATE_RATIO = 0.25
# Four digits outside this range are not a year. ISO weeks (2024-W05) have their own upper bound.
MIN_YEAR = 1000
MAX_YEAR = 2500
MAX_ISO_WEEK_YEAR = 3000
# A run of two-digit years that ends at or below this value ends in the 2000s, and otherwise in the 1900s.
MAX_TWO_DIGIT_YEAR_IN_2000S = 45
# Few people write a two-digit year first, so the irregularity of that field order is multiplied by this.
YEAR_FIRST_PENALTY = 3
# Another field order is as plausible as the best if its irregularity is below this multiple of the best's.
MAX_AMBIGUOUS_IRREGULARITY_RATIO = 1.5

# --- Codes for a missing value, such as -999
# A code is more than this multiple of the column's most extreme other value.
MIN_MISSING_CODE_RATIO = 3
# A 999 in more than this fraction of the rows means "never" or "no limit".
MAX_POSITIVE_CODE_FRACTION = 1 / 3
# A code is a real level if it shifts the target by this many residual standard deviations, at this p-value.
MIN_LEVEL_EFFECT_SIZE = 1
MAX_LEVEL_P_VALUE = 1e-3

# ======================================================================================================
# Roles: what each column is for
# ======================================================================================================

# --- Rows and levels
# With fewer labelled rows there is nothing to learn.
MIN_LABELLED_ROWS = 2
# Each level of a categorical column becomes a network input or output, so their number is limited.
MAX_LEVELS = 1000
# This many identifier columns are kept, besides the group columns, to name rows in reports.
MAX_IDENTIFIER_COLUMNS = 3
# Without column names, a table needs this many rows for a column of the wrong kind to be an error.
MIN_KIND_CHECK_ROWS = 3

# --- Target
# Outside these bounds, squared errors come close to underflow or overflow.
MIN_TARGET_MAGNITUDE = 1e-100
MAX_TARGET_MAGNITUDE = 1e100
# Classes repeat: a numeric target needs this many rows per distinct value to be read as classes.
MIN_ROWS_PER_CLASS = 2
# More distinct values than this are not classes if they have fewer rows each than that.
MAX_SPARSE_CLASS_COUNT = 20
# Under a name such as "class", this many codes that start at 0 or 1 are classes, or this many other values.
MAX_NAMED_CLASS_CODE_COUNT = 100
MAX_NAMED_CLASS_COUNT = 20
# Non-integer values under such a name need this many rows each.
MIN_ROWS_PER_FRACTIONAL_CLASS = 5
# Under any other name, integer codes need this many rows each. Scores and counts have many values, or rare
# ones at their ends, so more codes than the limit must be balanced: none small, and all of a similar size.
MIN_ROWS_PER_UNNAMED_CLASS = 3
MAX_UNNAMED_CLASS_COUNT = 10
MIN_BALANCED_CLASS_SIZE = 5
MAX_BALANCED_CLASS_SIZE_RATIO = 1.5
# The codes are a quantity if at most this fraction of their permutations follows the inputs as closely.
MAX_ORDER_P_VALUE = 0.02

# --- Free text
# Text is free text if it has this many values and all differ, or this many and most differ.
MIN_UNIQUE_TEXT_COUNT = 3
MIN_MOSTLY_UNIQUE_TEXT_CARDINALITY = 11
# Mostly different texts in less than this fraction of the rows are remarks.
MAX_REMARK_FILL_FRACTION = 1 / 10
# More distinct texts than this are names, however often they repeat.
MAX_CATEGORY_CARDINALITY = 200

# --- Identifiers and row numbers
# NO is also a gas, and ID an inner diameter, so the values must look like identifiers too: nearly unique
# (this fraction), dense (a range below this multiple of their number), numerous, or large.
MIN_ID_UNIQUE_FRACTION = 0.9
MAX_ID_RANGE_RATIO = 1.5
MIN_NUMERIC_ID_CARDINALITY = 11
MIN_SPARSE_ID_VALUE = 10_000
# No measurement has this many digits, but identity and card numbers do.
MIN_LONG_ID_DIGITS = 17
MAX_LONG_ID_DIGITS = 20
# A numbering starts at 0 or 1, possibly within a block of this size: 101, 2401.
NUMBERING_BLOCK_SIZE = 100
# Consecutive integers are row numbers from this many rows on if they are in order in the first column, and
# from this many on in any column and order.
MIN_ORDERED_ROW_NUMBER_COUNT = 5
MIN_ROW_NUMBER_COUNT = 30

# --- Groups
# A column named like a subject needs this many groups to be split among the partitions.
MIN_NAMED_GROUP_COUNT = 5
# Any other column needs this many. Of several, the one with the fewest groups from this count on is chosen.
MIN_GROUP_COUNT = 10
# Groups that only their values reveal need this many, if their rows are not contiguous.
MIN_SCATTERED_GROUP_COUNT = 20
# Their rows are contiguous if the group changes fewer times than this multiple of the number of groups.
MAX_CONTIGUOUS_GROUP_CHANGE_RATIO = 1.2
# The groups must repeat (this mean size), and none may exceed this multiple of the median size.
MIN_MEAN_GROUP_SIZE = 1.5
MAX_GROUP_SIZE_RATIO = 10
# Text labels with fewer rows each than this are too sparse to be categories.
MIN_ROWS_PER_CATEGORY = 2.5
# Group numbers are nearly consecutive: their range is below this multiple of their count.
MAX_GROUP_NUMBER_RANGE_RATIO = 1.2
# Labels such as P01 are serial numbers if, in a sample of this size, each prefix has this many labels, and
# the numbers exceed this value or span less than this multiple of their count. Grades (C20, C25) do not.
SERIAL_LABEL_SAMPLE_SIZE = 1000
MIN_LABELS_PER_PREFIX = 5
MAX_GRADE_NUMBER = 1000
MAX_SERIAL_RANGE_RATIO = 2
# This many inputs are examined for clustering by group.
GROUP_SAMPLE_COLUMNS = 30
# A column is clustered if its variance within groups is below this fraction of its total variance.
MAX_WITHIN_GROUP_VARIANCE_FRACTION = 0.5
# If the means of consecutive groups correlate this much, the number counts days and not subjects.
MAX_GROUP_MEAN_AUTOCORRELATION = 0.4

# --- Association with the target
# Rows are subsampled to at most this many, which is enough for every rule.
ASSOCIATION_SAMPLE_ROWS = 3000
# Values are scaled by this quantile of their distance from the median, and clipped at this multiple of it,
# so that outliers cannot decide a rule.
ROBUST_SCALE_QUANTILE = 0.75
ROBUST_CLIP_LIMIT = 4

# --- Target leakage
# A column named like a prediction of another quantity is an input, unless it correlates more than this.
MIN_PREDICTION_CORRELATION = 0.9
# Copies are searched for among this many targets. Fewer rows than this may agree by chance.
LEAKAGE_SAMPLE_TARGETS = 10
MIN_COPY_ROWS = 12
# A copy may disagree with the target in this fraction of the rows, which allows for typos.
MAX_COPY_ERROR_FRACTION = 0.02
# A relabelling of classes needs this many rows per class. Its exceptions are also limited to this fraction of
# the smallest class, so that a rare flag does not match a rare class.
MIN_ROWS_PER_RELABELLED_CLASS = 3
MAX_RELABELLING_ERROR_CLASS_FRACTION = 0.1
# A one-hot copy is searched for if the target has this many classes. Each indicator needs this many ones.
MIN_ONE_HOT_COPY_CLASSES = 3
MIN_INDICATOR_COUNT = 3
# A target with fewer distinct values has too few points to establish a conversion of units.
MIN_CONVERTED_TARGET_CARDINALITY = 11
# A line's typical residual is this quantile. It must be below this fraction of the interquartile range.
LINE_RESIDUAL_QUANTILE = 0.75
MAX_LINE_RESIDUAL_FRACTION = 0.12
# The line is refitted to the points within this multiple of the typical residual. The error of the fitted
# line is allowed this multiple of its standard error.
LINE_INLIER_RATIO = 3
# Rounding of the target explains at most this fraction of its interquartile range.
MAX_ROUNDING_RESIDUAL_FRACTION = 0.03
# A column is rounded to the coarsest unit that fits more than this fraction of it. Further digits than these
# are not compared, because the column may have been computed in single precision.
MIN_ROUNDED_VALUE_FRACTION = 0.7
MAX_SIGNIFICANT_DIGITS = 6

# --- A column that looks like an identifier but predicts the target
# Fewer rows cannot show a trend.
MIN_TREND_ROWS = 8
# Polynomials of these degrees are tried, with at least this many rows per degree.
TREND_DEGREES = (2, 5, 14)
MIN_ROWS_PER_TREND_DEGREE = 5
# The trend is adjusted for this many other inputs, with this many rows per term, and for a categorical
# input only if it has at most this many levels.
MAX_COVARIATE_COLUMNS = 50
MIN_ROWS_PER_COVARIATE = 4
MAX_COVARIATE_LEVELS = 12
# A variance below this is rounding error.
MIN_RESIDUAL_VARIANCE = 1e-12
# The trend must leave less than this fraction of the variance unexplained, and pass an F-test at this level.
MAX_UNEXPLAINED_FRACTION = 0.9
MAX_TREND_P_VALUE = 0.001
# A random walk also fits a polynomial. It is recognised by steps whose autocorrelation is below this in
# magnitude, or by residuals whose autocorrelation is above this, unless the fit is nearly exact.
MAX_RANDOM_WALK_STEP_AUTOCORRELATION = 0.25
MAX_RESIDUAL_AUTOCORRELATION = 0.4
MAX_EXACT_FIT_UNEXPLAINED_FRACTION = 0.002

# --- A table that is sorted by its target, which is no trend
# With this many rows per value the target holds classes. They are sorted if the class changes less often
# than this per class, or if every run has this length.
MIN_ROWS_PER_SORTED_CLASS = 5
MAX_CHANGES_PER_SORTED_CLASS = 2
MIN_SORTED_RUN_LENGTH = 3
# Unlike a curve's, the steps of sorted values are irregular: consecutive steps differ by more than this
# fraction of the median step, or less than this fraction of the steps are non-zero.
MIN_SORTED_STEP_VARIATION = 0.35
MAX_SORTED_NONZERO_STEP_FRACTION = 0.8
# They reverse only to start another block: in at most this fraction of the steps, and at most this fraction
# of those reversals is smaller than this multiple of the median step.
MAX_REVERSAL_FRACTION = 0.25
MAX_SMALL_REVERSAL_FRACTION = 0.25
MIN_BLOCK_REVERSAL_RATIO = 3

# --- Time columns
# A column holds the month, day or hour if more than this fraction of its values are valid as such.
MIN_TIME_PART_VALID_FRACTION = 0.8
# If rounding to seconds leaves less than this fraction of the distinct times, fractions of a second are kept.
MIN_DISTINCT_SECOND_FRACTION = 0.9
# Times in seconds are rounded to this many decimals, to remove the error of the conversion from days.
TIME_OF_DAY_DECIMALS = 3
UNIX_TIME_DECIMALS = 4
# Integers such as 20210312 are dates only in this half-open range of years.
MIN_PACKED_DATE_YEAR = 1800
MAX_PACKED_DATE_YEAR = 2200
# Numbers are Unix times only between these days since 1970, which is about 1980 to 2106.
UNIX_DAY_RANGE = (3650, 50_000)
# Numbers under a name such as Date are Excel serial numbers in this range, which is 1908 to 2119.
EXCEL_SERIAL_RANGE = (3000, 80_000)
# A column named Time may hold seconds, so it needs this range (1982 to 2036) and at most monthly steps.
STRICT_EXCEL_SERIAL_RANGE = (30_000, 50_000)
MAX_EXCEL_SERIAL_STEP_DAYS = 31
# A column named Year may hold these years. Under an unknown name, only recent years are recognised.
YEAR_COLUMN_RANGE = (1000, 2200)
RECENT_YEAR_RANGE = (1900, 2060)
# Without that name, the column needs this many years, and this fraction of the years in its range.
MIN_DISTINCT_YEARS = 3
MIN_YEAR_COVERAGE = 0.7
# Statistics are also published at this interval in years. Fewer values may be its multiples by chance.
CENSUS_INTERVAL_YEARS = 5
MIN_CENSUS_YEARS = 8

# --- Time series
# One row in this many, and always at least one, may lack its time or repeat a time. More suggest a wrong
# time column, or several series in one table.
MIN_ROWS_PER_MISSING_TIME = 5
MIN_ROWS_PER_DUPLICATE_TIME = 10
