# The image pipeline, from a file to a network's inputs. A model stores the settings that it was trained with.
# Lengths are fractions of a quantity measured in the image, so they hold at any scale.

# Loading
max_megapixels: 120  # a larger image is rejected
work_megapixels: 1.5  # a larger image is downscaled to this size

# Binarisation. Contrast ranges from 0 (background) to 1 (black on white).
min_contrast: 0.06  # a connected component with less contrast is background
noise_margin: 4  # the foreground exceeds the background noise by this many standard deviations
threshold: 0.4  # a pixel is foreground above this fraction of the local maximum contrast
faint: 0.25  # a component below this fraction of the typical foreground contrast is removed as a smudge

# Segmentation. Sizes are fractions of the median digit height.
speck: 0.15  # a component no longer than this is removed as noise
small: 0.5  # a shorter component is a fragment of a digit, or noise, unless it is curved like a digit
max_gap: 0.25  # the widest gap in a broken stroke
max_slope: 50  # the maximum skew of a text line, in degrees

# Normalisation
canvas: 32  # the side, in pixels, of the image of a segmented or rendered digit
max_slant: 45  # the maximum slant correction, in degrees; 0 disables it
min_stroke: 0.11  # thinner strokes are dilated to this fraction of the digit's height

# Features: the number of grid cells a side, and of gradient orientations
pixel_grid: 14
zone_grid: 7
gradient_grid: 5
directions: 8

# Data augmentation (data.virtual): the maximum of each random distortion
virtual_shift: 0.05  # elastic displacement, as a fraction of the image's side
virtual_turn: 12  # rotation, in degrees
virtual_stroke: 0.04  # change in stroke width, as a fraction of the image's side

# Recognition
doubt: 0.8  # a digit with a lower predicted probability gets a warning
