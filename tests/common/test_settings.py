from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pytest
from msgspec import Meta

from bpexp.common import settings
from bpexp.common.type_descriptions import describe_type
from bpexp.errors import InputError
from bpexp.i18n import RenderedMessage, render

ANGLE_DESCRIPTION = RenderedMessage({"en": "an angle", "zh": "角度"})


@dataclass
class ExampleSettings:
    sizes: tuple[settings.PositiveInt, ...] = ()
    mode: Literal["fast", "exact"] = "fast"
    angle: Annotated[float, Meta(ge=0, le=60), ANGLE_DESCRIPTION] = 0.0


def get_error_arguments(**values):
    with pytest.raises(InputError) as raised:
        settings.build_settings(ExampleSettings, values, prefix="example.")
    return raised.value.args[0].arguments


@pytest.mark.parametrize(
    ("annotation", "english", "chinese"),
    [
        (settings.PositiveFloat, "a number above 0", "大于 0 的数值"),
        (settings.NonNegativeInt, "an integer, 0 or more", "不小于 0 的整数"),
        (settings.CopyCount, "an integer from 0 to 100", "0 到 100 之间的整数"),
        (settings.Fraction, "a number from 0 up to, but not including, 1", "不小于 0 且小于 1 的数值"),
        (settings.DecreaseFactor, "a number above 0 and below 1", "大于 0 且小于 1 的数值"),
        (Annotated[float, Meta(gt=0, le=1)], "a number above 0 and at most 1", "大于 0 且不大于 1 的数值"),
        (
            Literal["auto", "off"] | int | None,
            "auto or off, or an integer, or null",
            "auto 或 off，或整数，或 null",
        ),
        (tuple[str, ...], "text, or a [list] of those", "文本，或由其组成的 [列表]"),
    ],
)
def test_type_description_is_derived_from_bounds(annotation, english, chinese):
    assert render(describe_type(annotation), "en") == english
    assert render(describe_type(annotation), "zh") == chinese


def test_message_in_annotation_replaces_derived_description():
    arguments = get_error_arguments(angle=61)
    assert (arguments["setting"], arguments["value"]) == ("example.angle", "61")
    assert arguments["expected"] == ANGLE_DESCRIPTION


def test_invalid_choice_suggests_closest_value():
    assert get_error_arguments(mode="exat")["suggestion"].arguments["name"] == "exact"


def test_unknown_key_suggests_closest_setting():
    assert get_error_arguments(size=1)["suggestion"].arguments["name"] == "example.sizes"


@pytest.mark.parametrize(("value", "expected"), [(np.int64(8), (8,)), (None, ()), (np.array([2, 3]), (2, 3))])
def test_tuple_setting_accepts_scalars_and_numpy_values(value, expected):
    assert settings.build_settings(ExampleSettings, {"sizes": value}).sizes == expected
