"""The registry of activation functions. To add one, add an entry with a `function` to `ACTIVATIONS`."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from bpexp.common.registry import Registry

# LeCun's scaled tanh is amplitude·tanh(slope·n).
LECUN_AMPLITUDE = 1.7159
LECUN_SLOPE = 2 / 3

FORMULA_LANGUAGES = ("python", "matlab", "excel", "latex")


@dataclass(frozen=True)
class Activation:
    """An activation function, and the properties that scaling, initialisation and export need.

    Attributes:
        key: The value of `net.activation` or `net.output` that selects it.
        formulas: Its expression in the net input `{n}`, for each of `FORMULA_LANGUAGES`.
        target_range: The range in which targets must lie for an output unit to reach them.
        active_region: The centre and the half-width of the net inputs at which it is not saturated.
        is_sigmoid: Whether `net.slope`, `train.flat_spot` and `train.steepness` apply to it.
        output_range_ratio: The range of its outputs divided by `target_range`.
        function: Maps one net input to (value, derivative). If None, elementwise.py has a compiled loop.
    """

    key: str
    formulas: tuple[str, ...] = ()
    target_range: tuple[float, float] | None = None
    active_region: tuple[float, float] | None = None
    is_sigmoid: bool = False
    output_range_ratio: float = 1.0
    function: Callable[..., tuple[float, float]] | None = None


_SYMMETRIC_RANGE = (-1.0, 1.0)
_UNIT_RANGE = (0.0, 1.0)
_NON_NEGATIVE_RANGE = (0.0, math.inf)

_BUILTIN_ACTIVATIONS = [
    Activation(
        "tansig",
        formulas=("np.tanh({n})", "tanh({n})", "TANH({n})", r"\tanh({n})"),
        target_range=_SYMMETRIC_RANGE,
        active_region=(0.0, 2.0),
        is_sigmoid=True,
    ),
    Activation(
        "logsig",
        formulas=(
            "(1 + np.tanh({n} / 2)) / 2",
            "1 ./ (1 + exp(-{n}))",
            "(1+TANH(({n})/2))/2",  # in Excel, an overflow of EXP is an error value
            r"1 / (1 + \exp(-{n}))",
        ),
        target_range=_UNIT_RANGE,
        active_region=(0.0, 4.0),
        is_sigmoid=True,
    ),
    Activation(
        "lecun_tanh",
        formulas=(
            f"{LECUN_AMPLITUDE} * np.tanh({LECUN_SLOPE} * {{n}})",
            f"{LECUN_AMPLITUDE} * tanh({LECUN_SLOPE} * {{n}})",
            f"{LECUN_AMPLITUDE}*TANH({LECUN_SLOPE}*({{n}}))",
            rf"{LECUN_AMPLITUDE} \cdot \tanh(2 \cdot {{n}} / 3)",
        ),
        target_range=_SYMMETRIC_RANGE,
        active_region=(0.0, 3.0),
        is_sigmoid=True,
        output_range_ratio=LECUN_AMPLITUDE,
    ),
    Activation(
        "elliot",
        formulas=(
            "{n} / (1 + np.abs({n}))",
            "{n} ./ (1 + abs({n}))",
            "({n})/(1+ABS({n}))",
            "{n} / (1 + |{n}|)",
        ),
        target_range=_SYMMETRIC_RANGE,
        active_region=(0.0, 2.0),
        is_sigmoid=True,
    ),
    Activation(
        "satlin",
        formulas=("np.clip({n}, 0, 1)", "min(max({n}, 0), 1)", "MIN(MAX({n},0),1)", r"\min(\max({n}, 0), 1)"),
        target_range=_UNIT_RANGE,
        active_region=(0.5, 0.5),
    ),
    Activation(
        "relu",
        formulas=("np.maximum({n}, 0)", "max({n}, 0)", "MAX({n},0)", r"\max({n}, 0)"),
        target_range=_NON_NEGATIVE_RANGE,
        active_region=(0.0, 1.0),
    ),
    Activation(
        "smooth_relu",  # Barron's squareplus, shifted to pass through the origin
        formulas=(
            "({n} + np.sqrt({n} ** 2 + 1) - 1) / 2",
            "({n} + sqrt({n} .^ 2 + 1) - 1) / 2",
            "({n}+SQRT(({n})^2+1)-1)/2",
            r"({n} - 1 + \sqrt{{1 + {n}^2}}) / 2",
        ),
        target_range=_NON_NEGATIVE_RANGE,
        active_region=(0.0, 1.0),
    ),
    Activation("linear", formulas=("{n}",) * len(FORMULA_LANGUAGES)),
    Activation(
        "softmax",
        # The Python and MATLAB templates define these functions. A workbook normalises in further columns.
        formulas=("_softmax({n})", "softmax_rows({n})", "{n}", r"\exp({n}) / \sum_k \exp(n_k)"),
        target_range=_UNIT_RANGE,
    ),
]
_ALIASES = {
    "tanh": "tansig",
    "sigmoid": "logsig",
    "purelin": "linear",
    "poslin": "relu",
    "elliotsig": "elliot",
}

ACTIVATIONS = Registry[Activation]("activation", _BUILTIN_ACTIVATIONS, _ALIASES)
