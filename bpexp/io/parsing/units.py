"""Conversion between the units that one column may mix. An unlisted unit is compatible only with itself."""

import math
import unicodedata

# One dictionary per dimension. It maps the space-separated spellings of a unit to the unit's scale.
_SCALES_BY_DIMENSION: list[dict[str, float]] = [
    {
        "ms": 1e-3,
        "s sec second 秒": 1,
        "min minute 分钟": 60,
        "h hr hour 小时": 3600,
        "d day 天 日": 86400,
        "wk week 周": 7 * 86400,
    },
    {"mo month 月 个月": 1, "y yr year 年": 12},
    {
        "μg ug": 1e-6,
        "mg 毫克": 1e-3,
        "g gram 克": 1,
        "kg Kg KG 千克 公斤": 1e3,
        "t tonne 吨": 1e6,
        "lb": 453.59237,
    },
    {"nm": 1e-9, "μm um": 1e-6, "mm 毫米": 1e-3, "cm 厘米": 1e-2, "m 米": 1, "km 千米 公里": 1e3},
    {"μL μl": 1e-6, "mL ml 毫升": 1e-3, "L l 升": 1, "m3": 1e3},
    {"Pa": 1, "kPa": 1e3, "MPa Mpa N/mm2": 1e6, "GPa": 1e9, "bar": 1e5, "psi": 6894.757},
    {"°C C 度": 1},
    *(
        {f"m{unit}": 1e-3, unit: 1, f"k{unit}": 1e3, f"M{unit}": 1e6}
        for unit in ("N", "W", "Wh", "J", "V", "A", "Hz")
    ),
]
_DIMENSION_AND_SCALE_BY_UNIT = {
    unit: (dimension, scale)
    for dimension, scales in enumerate(_SCALES_BY_DIMENSION)
    for spellings, scale in scales.items()
    for unit in spellings.split()
}


def compute_conversion_factor(from_unit: str, to_unit: str) -> float:
    """Return the factor that converts a value in `from_unit` to `to_unit`; NaN if they are incompatible."""
    from_dimension, from_scale = _get_dimension_and_scale(from_unit)
    to_dimension, to_scale = _get_dimension_and_scale(to_unit)
    return from_scale / to_scale if from_dimension == to_dimension else math.nan


def _get_dimension_and_scale(unit: str) -> tuple[int | str, float]:
    """Look up `unit`, also as a capitalised or plural word. An unlisted unit is a dimension by itself."""
    unit = unicodedata.normalize("NFKC", unit)
    is_word = len(unit) > 2 and unit[1:].islower()
    singular = unit.lower().removesuffix("s") if is_word else unit
    return _DIMENSION_AND_SCALE_BY_UNIT.get(unit) or _DIMENSION_AND_SCALE_BY_UNIT.get(singular, (singular, 1))
