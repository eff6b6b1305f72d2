"""The image pipeline: digit segmentation, normalisation, features, augmentation and image data sets."""
