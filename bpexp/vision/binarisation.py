"""Separation of foreground from background, for any colour, either polarity and uneven illumination."""

import numpy as np
from scipy import ndimage

from bpexp.common.arrays import BoolArray
from bpexp.vision import thresholds
from bpexp.vision.components import estimate_stroke_width, label_components
from bpexp.vision.image_operations import EPSILON, ImageArray, rescale_image, resize_image
from bpexp.vision.page_detection import crop_to_page, pad_cropped_digit
from bpexp.vision.settings import ImageSettings


def compute_contrast_map(image: ImageArray, settings: ImageSettings) -> ImageArray:
    """Return each pixel's contrast with its local background, for a (height, width, channels) image.

    The map is 2-D, cropped to the page, and upscaled if necessary so that strokes are a few pixels wide.
    """
    image = pad_cropped_digit(crop_to_page(image))
    coarse_window = np.sqrt(image.shape[0] * image.shape[1]) * thresholds.COARSE_WINDOW_FRACTION
    channels = _remove_impulse_noise(np.moveaxis(image, 2, 0))
    channels = _invert_light_foreground(channels, coarse_window)

    # A first pass with a wide window gives the stroke width.
    coarse_contrast = _compute_local_contrast(
        channels, coarse_window, sigma=thresholds.COARSE_SIGMA_PIXELS, is_tightly_cropped=False
    )
    strokes = _find_dominant_strokes(coarse_contrast, settings)
    stroke_width = _estimate_stroke_width_or_default(strokes)
    touches_border = bool(strokes[1:-1, 1:-1].sum() < strokes.sum())

    # The second pass uses a narrow window, which excludes shadows and stains.
    fine_window = thresholds.FINE_WINDOW_STROKES * stroke_width + thresholds.FINE_WINDOW_OFFSET_PIXELS
    contrast = _compute_local_contrast(
        channels,
        min(coarse_window, fine_window),
        sigma=stroke_width * thresholds.FINE_SIGMA_STROKES,
        is_tightly_cropped=touches_border or not strokes.any(),
    )
    max_scale = np.sqrt(settings.work_megapixels * 1e6 / contrast.size)
    scale = min(thresholds.TARGET_STROKE_WIDTH_PIXELS / stroke_width, max_scale)
    return rescale_image(contrast, max(scale, 1))


def binarise_contrast_map(contrast: ImageArray, settings: ImageSettings) -> BoolArray:
    """Return the foreground mask. The threshold is adaptive, so pale and black digits can be mixed."""
    noise_floor = _estimate_noise_floor(contrast, settings)
    foreground_contrast = _estimate_foreground_contrast(contrast, noise_floor)
    if foreground_contrast < thresholds.MIN_CONTRAST_TO_FLOOR_RATIO * noise_floor:
        return np.zeros(contrast.shape, dtype=bool)

    stroke_width = _estimate_stroke_width_or_default(_find_dominant_strokes(contrast, settings))
    smoothed = ndimage.gaussian_filter(contrast, stroke_width * thresholds.LOCAL_CONTRAST_SIGMA_STROKES)
    window = _round_to_odd(thresholds.LOCAL_CONTRAST_WINDOW_STROKES * stroke_width)
    local_threshold = np.maximum(
        settings.threshold * ndimage.maximum_filter(smoothed, window),
        noise_floor * thresholds.MIN_PIXEL_TO_FLOOR_RATIO,
    )
    labels, component_count = label_components(contrast > local_threshold)

    peak_contrasts = np.zeros(component_count + 1, dtype=np.float32)
    np.maximum.at(peak_contrasts, labels.ravel(), smoothed.ravel())
    mean_contrasts = ndimage.mean(contrast, labels, np.arange(component_count + 1))
    faint_contrast = settings.faint * _estimate_foreground_contrast(smoothed, noise_floor)
    is_foreground = peak_contrasts > max(noise_floor, faint_contrast)
    is_foreground &= mean_contrasts > thresholds.MIN_MEAN_TO_FAINT_RATIO * faint_contrast
    is_foreground[0] = False
    return is_foreground[labels]


def _remove_impulse_noise(channels: ImageArray) -> ImageArray:
    """Clip each pixel to the range of its 8 neighbours. Unlike a median filter, this preserves thin lines."""
    footprint = np.array([[[1, 1, 1], [1, 0, 1], [1, 1, 1]]])
    neighbour_min = ndimage.minimum_filter(channels, footprint=footprint, mode="mirror")
    neighbour_max = ndimage.maximum_filter(channels, footprint=footprint, mode="mirror")
    return np.clip(channels, neighbour_min, neighbour_max)


def _invert_light_foreground(channels: ImageArray, window: float) -> ImageArray:
    """Invert each channel in which the foreground is lighter than the background.

    Channels can differ: yellow on navy is lighter in red and green, but darker in blue.
    """
    light, dark = np.transpose([_compute_polarity_scores(channel, window) for channel in channels])
    is_decisive = np.maximum(light, dark) > thresholds.MIN_CHANNEL_POLARITY_RATIO * np.minimum(light, dark)
    should_invert = np.where(is_decisive, light > dark, light.sum() > dark.sum())
    return np.where(should_invert[:, None, None], 1 - channels, channels)


def _compute_polarity_scores(channel: ImageArray, window: float) -> tuple[float, float]:
    """Return the sums of cubed deviations above and below the local median. The foreground's is larger."""
    median_window = thresholds.POLARITY_MEDIAN_WINDOW_PIXELS
    thumbnail = rescale_image(channel, median_window / max(window, median_window))
    median = resize_image(ndimage.median_filter(thumbnail, median_window), *channel.shape)
    # Closing and opening follow a shadow's edge and a page's corners, which the median rounds off.
    closed = _estimate_background(channel, window, is_tightly_cropped=False)
    opened = -_estimate_background(-channel, window, is_tightly_cropped=False)
    dark_deviation = np.maximum(np.minimum(median, closed) - channel, 0)
    light_deviation = np.maximum(channel - np.maximum(median, opened), 0)
    return float((light_deviation**3).sum()), float((dark_deviation**3).sum())


def _estimate_background(channel: ImageArray, window: float, is_tightly_cropped: bool) -> ImageArray:
    """Return the morphological closing of `channel`, which fills dark regions narrower than `window`.

    A dark region at the border is assumed to continue beyond it, as a desk or vignetting does, unless
    `is_tightly_cropped`.
    """
    height, width = channel.shape
    size = _round_to_odd(window)
    margin = 0 if is_tightly_cropped else size // 2
    closed = ndimage.grey_closing(np.pad(channel, margin, mode="edge"), size)
    return closed[margin : margin + height, margin : margin + width]


def _compute_local_contrast(
    channels: ImageArray, window: float, sigma: float, is_tightly_cropped: bool
) -> ImageArray:
    """Return the relative darkening of the background, as an RMS over channels so that yellow counts too."""
    channels = ndimage.gaussian_filter(channels, sigma, axes=(1, 2))
    background = np.stack([_estimate_background(channel, window, is_tightly_cropped) for channel in channels])
    darkening = (background - channels) / np.maximum(background, thresholds.MIN_BACKGROUND_INTENSITY)
    contrast = np.sqrt((darkening**2).mean(axis=0))
    zero_level = np.quantile(contrast, thresholds.ZERO_CONTRAST_QUANTILE)
    return np.maximum(contrast - zero_level, 0).astype(np.float32)


def _estimate_noise_floor(contrast: ImageArray, settings: ImageSettings) -> float:
    """Return the minimum contrast of foreground, given the background's noise."""
    noise_std = float(np.quantile(contrast, thresholds.NOISE_QUANTILE)) / thresholds.NOISE_QUANTILE_SIGMAS
    return max(settings.min_contrast, min(settings.noise_margin * noise_std, thresholds.MAX_NOISE_FLOOR))


def _estimate_foreground_contrast(contrast: ImageArray, noise_floor: float) -> float:
    """Return the mean of the contrasts above `noise_floor`, each weighted by its square."""
    values = contrast[contrast > noise_floor].astype(np.float64)
    if not values.size:
        return noise_floor
    return float((values**3).sum() / (values**2).sum())


def _find_dominant_strokes(contrast: ImageArray, settings: ImageSettings) -> BoolArray:
    """Return the mask of the components with a long, sharp outline, which excludes specks and stains."""
    noise_floor = _estimate_noise_floor(contrast, settings)
    threshold = max(noise_floor, settings.threshold * _estimate_foreground_contrast(contrast, noise_floor))
    labels, _ = label_components(contrast > threshold)
    gradient = ndimage.morphological_gradient(contrast, thresholds.OUTLINE_WINDOW_PIXELS)
    outline_energy = np.bincount(labels.ravel(), gradient.ravel() ** 2)
    outline_energy[0] = 0
    contrast_energy = np.bincount(labels.ravel(), contrast.ravel() ** 2)
    sharpness = outline_energy / np.maximum(contrast_energy, EPSILON)
    is_large = outline_energy > outline_energy.max() / thresholds.MIN_OUTLINE_ENERGY_DIVISOR
    is_sharp = sharpness > sharpness[is_large].max(initial=0) / thresholds.MIN_SHARPNESS_DIVISOR
    return (is_large & is_sharp)[labels]


def _estimate_stroke_width_or_default(mask: BoolArray) -> float:
    return estimate_stroke_width(mask) if mask.any() else thresholds.TARGET_STROKE_WIDTH_PIXELS


def _round_to_odd(length: float) -> int:
    return int(length) // 2 * 2 + 1
