"""The constants of the image pipeline that change a result, by stage.

Those that a user can set are in conf/picture/default.yaml. Most lengths are relative, so that they hold at
any scale. A name's suffix gives the unit:

- `_PIXELS`: pixels.
- `_STROKES`: stroke widths.
- `_HEIGHTS`: median digit heights.
- `_DIVISOR`: the limit is the quantity that the comment names, divided by this number.
"""

from typing import Final

# --- Defaults of a sweep on images. docs/digits.md compares the alternatives. ---

DEFAULT_FEATURE_KIND: Final = "gradients"
DEFAULT_AUGMENTATION_COUNT = 2
DEFAULT_HIDDEN_UNIT_COUNT = 64

# --- loading.py ---

# A mostly transparent image whose visible pixels are light has a light foreground, so it is put on black.
MAX_SPARSE_MEAN_ALPHA = 0.5
MIN_LIGHT_FOREGROUND_BRIGHTNESS = 0.6

# --- page_detection.py ---

PAGE_SEARCH_SIZE_PIXELS = 200  # the longer side of the thumbnail that is searched; a page is a large shape
# A page's area is at least the thumbnail's over the divisor, plus the offset. Smaller regions are writing.
MIN_PAGE_AREA_DIVISOR = 50
MIN_PAGE_AREA_OFFSET_PIXELS = 400
MIN_PAGE_ASPECT_RATIO = 0.5  # width over height; a narrower rectangle may be a stroke
# A region that covers more than this fraction of an image border is truncated there. A shadow is truncated
# at several borders.
MAX_PAGE_BORDER_COVERAGE = 0.25
MAX_PAGE_TRUNCATED_BORDERS = 1
MIN_PAGE_SOLIDITY = 0.65  # its area over that with holes filled; a ring, such as a 0, has less
MAX_PAGE_TONE_OUTSIDE = 0.2  # the fraction of outside pixels with its tone; the inside of a 0 has more
# The interior, without an edge of this width, must have this intensity range, or nothing is written on it.
PAGE_EDGE_WIDTH_PIXELS = 3
MIN_PAGE_INTENSITY_RANGE = 0.03
MIN_PAGE_RECTANGULARITY = 0.88  # its area over that of its minimum bounding rectangle; a disc has 0.79
# Within this window, a page's edge makes this fraction of the step to the surround. Lighting is smoother.
PAGE_EDGE_WINDOW_PIXELS = 5
MIN_PAGE_EDGE_STEP = 0.5
# The page's mask is eroded, and thresholded high after upscaling, so that none of the surround remains.
PAGE_EROSION_PIXELS = 2
PAGE_MASK_THRESHOLD = 0.9
PAGE_COLOUR_SIGMA_PIXELS = 3  # smooths the page colour that fills the corners around a rotated page

# A tightly cropped digit has two tones: few of its pixels are this close to the middle of the range.
MIDTONE_HALF_WIDTH = 0.25
MAX_CROPPED_DIGIT_MIDTONE_FRACTION = 0.3
MIN_LIGHT_BACKGROUND_FRACTION = 0.45  # decides the polarity when two corners are light and two are dark
MAX_CROPPED_DIGIT_FOREGROUND_FRACTION = 0.8  # a fuller image is a plain patch
# A tightly cropped digit comes this close to every border: the offset, plus the height over the divisor.
CROPPED_BORDER_OFFSET_PIXELS = 2
CROPPED_BORDER_DIVISOR = 40
CROPPED_DIGIT_MARGIN_DIVISOR = 3  # of the height; enough background for its level to be estimated

# --- binarisation.py ---

TARGET_STROKE_WIDTH_PIXELS = 4.0  # thinner strokes are upscaled, so that binarisation preserves their shape
# The first pass knows no stroke width: it takes a window that is wide for the image, and blurs little.
COARSE_WINDOW_FRACTION = 0.5  # of the geometric mean of the image's sides
COARSE_SIGMA_PIXELS = 0.7
# The second pass takes a window a few strokes wide, so that shadows and stains count as background.
FINE_WINDOW_STROKES = 6
FINE_WINDOW_OFFSET_PIXELS = 6
FINE_SIGMA_STROKES = 0.125
POLARITY_MEDIAN_WINDOW_PIXELS = 15  # the image is downscaled to suit it, since a wide median filter is slow
MIN_CHANNEL_POLARITY_RATIO = 4  # a channel with a weaker imbalance takes the polarity of the whole image
MIN_BACKGROUND_INTENSITY = 0.3  # as a denominator of contrast; dividing by less would amplify noise

# Both quantiles of contrast are low enough to be background. The first is zero contrast, and the second
# lies `NOISE_QUANTILE_SIGMAS` standard deviations above it if the noise is Gaussian.
ZERO_CONTRAST_QUANTILE = 0.4
NOISE_QUANTILE = 0.55
NOISE_QUANTILE_SIGMAS = 0.38
MAX_NOISE_FLOOR = 0.4  # so that dense writing, which raises the noise estimate, is still foreground
MIN_CONTRAST_TO_FLOOR_RATIO = 1.3  # the noise of a blank page only just exceeds the floor

# The local threshold follows the maximum of the smoothed contrast in a window that spans a stroke.
LOCAL_CONTRAST_SIGMA_STROKES = 0.25
LOCAL_CONTRAST_WINDOW_STROKES = 3
MIN_PIXEL_TO_FLOOR_RATIO = 0.6  # hysteresis: a component that peaks above the floor may extend below it
MIN_MEAN_TO_FAINT_RATIO = 0.8  # a smudge with one dark spot passes the test of the peak, but not of the mean
# The stroke width is measured only on components with a long, sharp outline: a speck's is short, and a
# stain's is soft. Each limit is relative to the best component.
OUTLINE_WINDOW_PIXELS = 3
MIN_OUTLINE_ENERGY_DIVISOR = 10
MIN_SHARPNESS_DIVISOR = 6

# --- ruled_lines.py ---

# Only a wide, thin component can contain a ruled line.
MIN_RULED_COMPONENT_ASPECT_RATIO = 1.8
MIN_RULED_COMPONENT_WIDTH_STROKES = 20
MAX_RULED_LINES_PER_COMPONENT = 8  # bounds the run time
# The slopes that the Hough transform searches. Ruled lines are nearly horizontal.
MAX_RULED_LINE_SLOPE_DEGREES = 10
RULED_LINE_ANGLE_COUNT = 161
MIN_RULED_LINE_COVERAGE = 0.9  # the fraction of the component's columns in which the line is present
RULED_LINE_THICKNESS_QUANTILE = 0.3  # of vertical run lengths; low, because crossing strokes lengthen runs
# A longer vertical run, relative to the line's thickness plus the offset, belongs to a crossing stroke.
MAX_RULED_LINE_RUN_RATIO = 1.2
MAX_RULED_LINE_RUN_OFFSET_PIXELS = 2
MIN_RULED_LINE_LENGTH_STROKES = 40  # in its thickness; the bases of touching digits form a shorter line

# --- denoising.py ---

MIN_COMPONENT_AREA_PIXELS = 4  # a smaller component is pixel noise
MIN_DIGIT_HEIGHT_PIXELS = 7  # a shorter digit cannot be recognised
MIN_COMPONENT_THICKNESS_STROKES = 0.25  # a component far thinner than the digits is a scratch
MAX_BLOB_EXTENT_STROKES = 2.5  # a component hardly longer than it is thick is no pen stroke
MAX_PINHOLE_AREA_FRACTION = 0.25  # of a square one stroke wide; the loop of a digit is larger

# Merged dots have a thick core and a perimeter that smoothing shortens. The score is the product of both.
MAX_SPRAY_EXTENT_HEIGHTS = 0.75  # a larger component is never removed as spray
SPRAY_SIGMA_DIVISOR = 2.5  # of the stroke width
SPRAY_MASK_THRESHOLD = 0.45
MIN_SPRAY_SCORE = 2.1

# A frame is a long single outline around stroke-like components that are tall for it. A 0 around noise
# fails the last test.
MIN_STROKE_LIKE_HEIGHT_STROKES = 3
MIN_FRAME_EXTENT_STROKES = 15
MAX_FRAME_LENGTH_RATIO = 3  # its stroke length over its width plus height; a rectangle has 2
MIN_FRAME_CONTENT_HEIGHT_FRACTION = 0.4

# A horizontal line is long, flat, and hardly longer along its stroke than it is wide.
MIN_STRAIGHT_LINE_WIDTH_STROKES = 20
MIN_STRAIGHT_LINE_ASPECT_RATIO = 3
MAX_STRAIGHT_LINE_LENGTH_RATIO = 1.3

# Components at the image border are removed only if the interior holds real writing: components that are
# tall enough for the image's shorter side, and a large enough fraction of the total stroke length.
MIN_INTERIOR_DIGIT_HEIGHTS = 0.5
MIN_INTERIOR_HEIGHT_FRACTION = 0.03
MIN_INTERIOR_STROKE_LENGTH_FRACTION = 0.2
# A border component that is taller, or further above or below the writing, is not a digit.
MAX_BORDER_COMPONENT_HEIGHTS = 2.5
MAX_BORDER_COMPONENT_GAP_HEIGHTS = 0.5

# --- pipeline.py and text_lines.py ---

MAX_COMPONENT_COUNT = 600  # bounds the run time, which is quadratic in this count
MIN_SKEW_DEGREES = 3  # a smaller skew is not worth the blur of a rotation
# Upright digits may lie on a sloping baseline. The unrotated segmentation is preferred only if its mean
# negative log probability is below this fraction of the deskewed one's.
MAX_UNROTATED_LOSS_RATIO = 0.5
SKEW_KERNEL_WIDTH_HEIGHTS = 0.6  # two digits count as aligned within about this vertical offset
MIN_TOUCHING_DIGITS_ASPECT_RATIO = 1.5  # a wider component holds several digits, so it indicates a slope
ROTATED_MASK_THRESHOLD = 110  # of 255; below half, so that interpolation does not break thin strokes

# --- fragments.py ---

MAX_LINE_SLANT = 0.6  # columns per row; limits the effect of diagonal strokes on the estimate
MERGE_OVERLAP_BONUS_HEIGHTS = 0.25  # a fragment prefers a component in its columns to a slightly nearer one
# Vertically stacked fragments share few rows (of the shorter's) and some columns, and stay digit-sized.
MAX_STACKED_ROW_OVERLAP = 0.4
MIN_STACKED_COLUMN_OVERLAP = 0.2
MAX_STACKED_TOTAL_HEIGHTS = 2.4
# Components of similar height are probably two digits, so they need more column overlap than others do.
MIN_SIMILAR_HEIGHT_RATIO = 0.65
MIN_SIMILAR_HEIGHT_COLUMN_OVERLAP = 0.8
MIN_FRAGMENT_COLUMN_OVERLAP = 0.5
# A horizontal bar, such as the top of a 5, is merged unless it is at mid-height like a minus sign.
MIN_BAR_ASPECT_RATIO = 1.3
MIN_BAR_OFFSET_DIVISOR = 5  # of the digit's height
MAX_ADJACENT_FRAGMENT_GAP_FRACTION = 0.5  # of `picture.max_gap`; stricter, as no overlap supports the merge
# A curved digit is longer along its stroke than it is high, unlike a 1, a dash or a blob.
MIN_CURVED_LENGTH_RATIO = 1.6
MIN_SMALL_DIGIT_HEIGHT_STROKES = 4
MIN_SMALL_DIGIT_THICKNESS_STROKES = 0.3
# A short component with many empty rows is a group of merged dots.
MAX_DOT_GROUP_HEIGHTS = 0.8
MAX_DOT_GROUP_ROW_COVERAGE = 0.7

# --- seams.py ---

MIN_SEAM_SPACING_DIVISOR = 5  # of a digit's width; closer seams would give nearly the same cut
MIN_WAIST_DEPTH_DIVISOR = 6  # of the component's height; a shallower dip is a roughness of the outline
STRAIGHT_SEAM_CROSSED_STROKES = 1.5  # a fixed value, since a long contact between digits is still one join
SEAM_DEVIATION_COST = 3  # in crossed strokes, for straying one column per row from the slant throughout

# --- segmentation.py. Costs are on the scale of a negative log probability. ---

CUT_COST = 0.5  # of cutting through a component
CUT_COST_PER_SPACING = 6.0  # per digit height of the line's median gap, since spaced digits seldom touch
MAX_SPACING_HEIGHTS = 0.4  # so that a cut stays possible in a widely spaced line
CUT_COST_PER_STROKE = 0.25  # per stroke that the cut crosses
JOIN_COST = 0.5  # of forming one digit from two components
JOIN_COST_PER_GAP = 8.0  # per `picture.max_gap` of distance between them
MAX_JOIN_GAP_FRACTION = 0.5  # of `picture.max_gap`; components further apart are separate digits
CLASSIFIER_COST_WEIGHT = 5.0  # of the classifier's negative log probability
# A digit costs nothing within these limits of shape, and in proportion to its excess beyond them. Widths
# are relative to the line's typical digit. Narrowness is cheap, because a 1 is narrow.
MAX_RELATIVE_DIGIT_WIDTH = 1.15
MIN_RELATIVE_DIGIT_WIDTH = 0.7
MIN_DIGIT_HEIGHTS = 0.8
TOO_WIDE_COST = 8.0
TOO_NARROW_COST = 0.5
TOO_SHORT_COST = 6.0
MAX_DIGIT_ASPECT_RATIO = 0.8  # a line whose components are wider is assumed to have touching digits
MAX_SLICES_PER_DIGIT = 9  # bounds the number of candidates to classify

# --- punctuation.py. Depth is 0 at the top of the adjacent digits and 1 at their baseline. ---

# A punctuation mark is smaller than a digit, larger than a speck, and on the line.
MAX_PUNCTUATION_HEIGHTS = 0.6
MAX_PUNCTUATION_WIDTH_HEIGHTS = 1.5
MIN_PUNCTUATION_AREA_FRACTION = 0.4  # of a square one stroke wide
MIN_PUNCTUATION_DEPTH = -0.2
MAX_PUNCTUATION_DEPTH = 1.25
MIN_DIGIT_OVERLAP_FRACTION = 0.3  # of its pixels; not higher, because deskewing displaces pixels
DIGIT_BODY_QUANTILES = (0.1, 0.9)  # of a digit's columns; a mark between them is a fragment of that digit
# A minus sign is a flat bar at about mid-height.
MIN_DASH_ASPECT_RATIO = 1.5
MIN_DASH_WIDTH_HEIGHTS = 0.2
MIN_MINUS_DEPTH = 0.3
MAX_MINUS_DEPTH = 0.8
# A decimal point is a small, solid dot near the baseline.
MIN_POINT_DEPTH = 0.72
MAX_POINT_EXTENT_HEIGHTS = 0.35
MIN_POINT_FILL_FRACTION = 0.45  # of its bounding square
# A comma is elongated, and descends below the baseline.
MIN_COMMA_ELONGATION = 1.35
MIN_COMMA_BOTTOM_DEPTH = 1.08
MAX_SIMILAR_AREA_RATIO = 4  # marks of similar area may be the halves of : or =, or the same kind of noise
MAX_STACKED_MARK_OFFSET_HEIGHTS = 0.8  # the halves of : and = lie within the line
# A dot at the baseline may be noise if this many similar dots lie nearby, off the baseline.
MIN_NOISE_DOT_COUNT = 3
MAX_NOISE_DOT_DISTANCE_HEIGHTS = 3
MIN_NOISE_DOT_OFFSET_HEIGHTS = 0.125
# Punctuation is written with the digits' pen. A clump of sprayed dots is porous, so its strokes are thinner.
MIN_UNREAD_MARK_STROKE_FRACTION = 0.5
MAX_UNREAD_MARK_BREADTH_STROKES = 3.5  # its shorter side over its stroke width; a comma reaches 2.8
# A slash is one straight stroke that leans further than the digits, and is taller than both its neighbours.
MAX_SLASH_LENGTH_RATIO = 1.3  # of its stroke to its height; a 1 with an upstroke or a serif is longer
MIN_SLASH_RELATIVE_SLANT = 0.2  # columns per row; the slashes of seven fonts lean by 0.29 or more
MIN_SLASH_HEIGHT_RATIO = 1.04  # a handwritten 1 may lean as much, but is no taller than the other digits

# --- normalisation.py and features.py. A change here invalidates every stored image model. ---

NORMALISED_IMAGE_SIZE = 28  # pixels a side, as in MNIST
NORMALISED_STD_PIXELS = 6.0  # of the foreground along its longer axis, so that a digit fits with a margin
NORMALISED_DIGIT_HEIGHT_PIXELS = 3.5 * NORMALISED_STD_PIXELS  # a uniform bar is about 3.5 deviations long
MAX_SAMPLED_SIZE_PIXELS = 64  # a larger image is downscaled first, or sampling would skip thin strokes
BACKGROUND_QUANTILE = 1 / 3  # even a bold digit leaves a third of its image as background
BACKGROUND_SUPPRESSION_FACTOR = 2  # times that quantile, so that the background's noise is removed too
BORDER_WEIGHT_FRACTION = 0.25  # of the shorter side; the border then weighs about as much as the interior
CANVAS_MARGIN_DIVISOR = 8  # of the canvas's side; keeps the border as background
ZONE_FOREGROUND_THRESHOLD = 0.4  # the intensity above which `zones` counts a pixel as foreground
GRADIENT_GRID_MARGIN_PIXELS = 1  # the border of a normalised image is nearly always empty
GRADIENT_CELL_SIGMA_FRACTION = 0.45  # of the grid's pitch, so that adjacent cells overlap

# --- augmentation.py ---

DISPLACEMENT_GRID_SIZE = 4  # control points a side; few, so that strokes bend smoothly
AUGMENTATION_MARGIN_DIVISOR = 16  # of the longer side, plus 1 pixel; room for the distorted strokes

# --- printed_digits.py. These define the data set, so a change invalidates its stored sweeps. ---

PRINTED_DIGITS_SEED = 0
SAMPLES_PER_FONT_AND_DIGIT = 8
FONT_SIZE_PIXELS = 64
GLYPH_IMAGE_SIZE_PIXELS = 80
GLYPH_BASELINE_FRACTION = 0.8  # of the image's height
GLYPH_OUTLINE_WIDTHS_PIXELS = (0, 0, 0, 1, 2)  # sampled uniformly, to imitate bolder weights
# The (low, high) of uniform distributions that imitate printing and scanning.
PRINT_ROTATION_RANGE_DEGREES = (-5, 5)
PRINT_SCALE_RANGE = (0.6, 1)
PRINT_ASPECT_RANGE = (0.35, 1.4)  # log-uniform, from condensed to wide type
PRINT_THRESHOLD_RANGE = (0.25, 0.55)
# The geometry of a 1 without a base serif. Its position is relative to the image, the stem's width and the
# flag's length to the stem's height, and the flag's thickness to the stem's width.
PLAIN_ONE_TOP_FRACTION = 0.2
PLAIN_ONE_HEIGHT_FRACTION = 0.6
PLAIN_ONE_STEM_WIDTH_RANGE = (0.07, 0.22)
PLAIN_ONE_FLAG_LENGTH_RANGE = (-0.05, 0.4)  # a negative length means no flag
PLAIN_ONE_FLAG_THICKNESS_RANGE = (0.6, 1.1)
