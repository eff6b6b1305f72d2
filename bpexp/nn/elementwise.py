"""The built-in activations and their derivatives, as loops that the compiler can vectorise.

`n` is the number of samples in a block, and `y` a layer's outputs: a row of `n` values for each unit.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types

from bpexp.common.arrays import FloatArray
from bpexp.nn.activations import LECUN_AMPLITUDE, LECUN_SLOPE
from bpexp.nn.jit import intrinsic, is_float32, jit_helper, jit_inline
from bpexp.nn.linalg import add_scaled, copy, fill, get_row, scale

# In compiled code, an activation is identified by its code: its index in this tuple.
BUILTIN_ACTIVATION_NAMES = (
    "tansig",
    "logsig",
    "lecun_tanh",
    "elliot",
    "satlin",
    "relu",
    "smooth_relu",
    "linear",
    "softmax",
)
TANSIG, LOGSIG, LECUN_TANH, ELLIOT, SATLIN, RELU, SMOOTH_RELU, LINEAR, SOFTMAX = range(
    len(BUILTIN_ACTIVATION_NAMES)
)
CUSTOM_ACTIVATION = -1  # has no loop here, and is called through a function pointer

# Each pair holds a constant's values for float32 and for float64.
_MANTISSA_BITS = (23, 52)
_EXPONENT_BIAS = (127.0, 1023.0)
# Adding this rounds a number to an integer, and leaves that integer plus the bias in the low bits.
_ROUNDING_OFFSET = tuple(
    1.5 * 2**bits + bias for bits, bias in zip(_MANTISSA_BITS, _EXPONENT_BIAS, strict=True)
)
# Within ± this, the power of two in exp is a normal number. For float32 the limit is lower, so that the
# products of a probability in the backward pass are normal too: subnormal arithmetic is slow.
_MAX_EXP_ARGUMENT = (40.0, 700.0)
_MAX_SQUARED_ARGUMENT = (1e19, 1e150)  # within ± this, a square does not overflow
_LOG_SERIES_DEGREE = (9, 19)

_LOG2_E = 1 / math.log(2)
# ln 2 = high + low, where the product of `high` and an exponent is exact.
_LN2_HIGH = 0.693145751953125
_LN2_LOW = 1.4286068203094173e-06

# For float32, tanh x = x·P(x²)/Q(x²): a minimax fit within the limit, with a relative error of 4e-9. Beyond
# the limit, tanh is within 7e-7 of ±1, and rounding cannot take the result past that.
_TANH_NUMERATOR = (1.62352011e-08, 2.25362922e-05, 0.00360813498, 0.134746661, 1.0)
_TANH_DENOMINATOR = (8.90654286e-07, 0.0003472594, 0.0263015082, 0.468079962, 1.0)
_MAX_TANH_ARGUMENT = 7.5
# A slope within this factor of 1 is folded into those coefficients. Its ninth power must fit float32.
_MAX_FLOAT32_SLOPE_FACTOR = 100.0


@jit_inline
def select_by_precision(example: float, values: tuple[float, float]) -> float:
    """Return the first of `values` if `example` is float32, and else the second, in the type of `example`."""
    return type(example)(values[0] if is_float32(example) else values[1])


@intrinsic
def _shift_low_bits_to_exponent(_typing_context: Any, value: Any) -> Any:
    """Return the power of two whose biased exponent is the low bits of the float `value`."""

    def generate_ir(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        integer = ir.IntType(value.bitwidth)
        shift = integer(_MANTISSA_BITS[value == types.float64])
        return builder.bitcast(builder.shl(builder.bitcast(arguments[0], integer), shift), arguments[0].type)

    return value(value), generate_ir


@intrinsic
def _extract_biased_exponent(_typing_context: Any, value: Any) -> Any:
    """Return the biased exponent of the positive float `value`, in the same type."""

    def generate_ir(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        integer = ir.IntType(value.bitwidth)
        shift = integer(_MANTISSA_BITS[value == types.float64])
        bits = builder.lshr(builder.bitcast(arguments[0], integer), shift)
        return builder.sitofp(builder.trunc(bits, ir.IntType(32)), arguments[0].type)

    return value(value), generate_ir


@jit_inline
def clamp(x: float, low: float, high: float) -> float:
    """Return `x` limited to [low, high]. Unlike `min` and `max`, it propagates NaN."""
    x = low if x < low else x
    return high if x > high else x


@jit_inline
def _compute_exp_terms(x: float) -> tuple[float, float, float]:
    """Return (power, even, odd) such that exp(x) = power·(even + odd)/(even − odd).

    This is the [6/6] Padé approximant of exp(r), after the range reduction x = k·ln 2 + r. libm's exp does
    not vectorise, and a sigmoid can merge the ratio's division with its own.
    """
    real = type(x)
    limit = select_by_precision(x, _MAX_EXP_ARGUMENT)
    rounding_offset = select_by_precision(x, _ROUNDING_OFFSET)
    x = clamp(x, -limit, limit)
    rounded = x * real(_LOG2_E) + rounding_offset
    k = rounded - rounding_offset
    r = (x - k * real(_LN2_HIGH)) - k * real(_LN2_LOW)
    square = r * r
    even = real(1) + square * (real(5 / 44) + square * (real(1 / 792) + square * real(1 / 665280)))
    odd = r * (real(0.5) + square * (real(1 / 66) + square * real(1 / 15840)))
    return _shift_low_bits_to_exponent(rounded), even, odd


@jit_inline
def exp(x: float) -> float:
    """Return exp(x) in float64, in a form that vectorises."""
    # Out of range, exp(x/2) is squared, so that the result overflows and underflows where it should.
    is_out_of_range = abs(x) > _MAX_EXP_ARGUMENT[1]
    power, even, odd = _compute_exp_terms(0.5 * x if is_out_of_range else 1.0 * x)
    value = power * (even + odd) / (even - odd)
    return value * value if is_out_of_range else value


@jit_inline
def tanh(x: float) -> float:
    """Return tanh(x) in float64, in a form that vectorises."""
    return _compute_scaled_tanh(1.0 * x, 1.0, 1.0)


@jit_inline
def log(x: float) -> float:
    """Return ln x for a positive normal `x`, in a form that vectorises.

    With x = m·2ᵏ, it is k·ln 2 + 2·atanh((m − 1)/(m + 1)).
    """
    real = type(x)
    bias = select_by_precision(x, _EXPONENT_BIAS)
    biased_exponent = _extract_biased_exponent(x * real(math.sqrt(2.0)))
    rounding_offset = select_by_precision(x, _ROUNDING_OFFSET)
    mantissa = x * _shift_low_bits_to_exponent(rounding_offset + bias - biased_exponent)
    ratio = (mantissa - real(1)) / (mantissa + real(1))
    series = real(0)
    for degree in range(int(select_by_precision(x, _LOG_SERIES_DEGREE)), 0, -2):
        series = series * (ratio * ratio) + real(2.0 / degree)
    return (biased_exponent - bias) * real(math.log(2.0)) + ratio * series


@jit_inline
def _evaluate_polynomial(coefficients: tuple[float, ...], x: float, x_scale: float, leading: float) -> float:
    """Return the polynomial at `x_scale`·x, rescaled so that x's highest power has the factor `leading`.

    That power's coefficient is first. In a loop, the rescaled coefficients are computed only once.
    """
    real = type(x)
    value = real(leading)
    factor = leading / coefficients[0]
    for coefficient in coefficients[1:]:
        factor /= x_scale
        value = value * x + real(coefficient * factor)
    return value


@jit_inline
def _compute_scaled_tanh(x: float, slope: float, amplitude: float) -> float:
    """Return amplitude·tanh(slope·x), in the type of `x`. For float32, see `_MAX_FLOAT32_SLOPE_FACTOR`."""
    real = type(x)
    if is_float32(x):
        limit = real(_MAX_TANH_ARGUMENT / slope)
        x = clamp(x, -limit, limit)
        leading = amplitude * slope * _TANH_NUMERATOR[0] / _TANH_DENOMINATOR[0]
        numerator = x * _evaluate_polynomial(_TANH_NUMERATOR, x * x, slope * slope, leading)
        return numerator / _evaluate_polynomial(_TANH_DENOMINATOR, x * x, slope * slope, 1.0)
    power, even, odd = _compute_exp_terms(2.0 * slope * x)
    minus_one, plus_one = power - 1.0, power + 1.0
    return real(amplitude * (minus_one * even + plus_one * odd) / (plus_one * even + minus_one * odd))


@jit_helper
def _apply_tanh(values: FloatArray, count: int, slope: float, amplitude: float) -> None:
    """Replace `count` values, rounded up to an even number, with amplitude·tanh(slope·value).

    Two halves are computed side by side, because one long chain of operations leaves the processor idle.
    """
    if is_float32(values) and max(slope, 1.0 / slope) > _MAX_FLOAT32_SLOPE_FACTOR:
        scale(values[:count], slope)
        slope = 1.0
    second_half = values[(count + 1) // 2 :]
    for i in range((count + 1) // 2):
        first, second = values[i], second_half[i]
        values[i] = _compute_scaled_tanh(first, slope, amplitude)
        second_half[i] = _compute_scaled_tanh(second, slope, amplitude)


@jit_helper
def _apply_softmax(values: FloatArray, scratch: FloatArray, unit_count: int, n: int) -> None:
    """Replace each column of `values` (unit_count, n) with its softmax. `scratch` (n,) is overwritten."""
    copy(scratch, values)
    for unit in range(1, unit_count):
        logits = get_row(values, unit, n)
        for i in range(n):
            # Without the addition, LLVM emits a masked store, which is very slow on AMD's processors.
            scratch[i] = max(scratch[i], logits[i]) + logits.dtype.type(0)
    for unit in range(unit_count):
        logits = get_row(values, unit, n)
        for i in range(n):
            power, even, odd = _compute_exp_terms(logits[i] - scratch[i])
            logits[i] = power * (even + odd) / (even - odd)
    fill(scratch, 0.0)
    for unit in range(unit_count):
        add_scaled(scratch, 1.0, get_row(values, unit, n))
    for unit in range(unit_count):
        probabilities = get_row(values, unit, n)
        for i in range(n):
            probabilities[i] /= scratch[i]


@jit_inline
def apply_activation(code: int, slope: float, block: FloatArray, unit_count: int, n: int) -> None:
    """Replace the net inputs in `block` (unit_count + 1, n) with the outputs of the activation `code`.

    The last row is set to ones, the input of the next layer's bias.
    """
    real = block.dtype.type
    zero, one = real(0), real(1)
    values = block[: unit_count * n]
    bias_inputs = get_row(block, unit_count, n)
    if code == TANSIG:
        _apply_tanh(block, len(values), slope, 1.0)
    elif code == LECUN_TANH:
        _apply_tanh(block, len(values), slope * LECUN_SLOPE, LECUN_AMPLITUDE)
    elif code == LOGSIG:
        for i in range(len(values)):
            power, even, odd = _compute_exp_terms(-real(slope) * values[i])
            values[i] = (even - odd) / (power * (even + odd) + (even - odd))
    elif code == ELLIOT:
        for i in range(len(values)):
            values[i] = real(slope) * values[i] / (one + abs(real(slope) * values[i]))
    elif code in (SATLIN, RELU):
        upper_bound = one if code == SATLIN else real(math.inf)
        for i in range(len(values)):
            values[i] = clamp(values[i], zero, upper_bound)
    elif code == SMOOTH_RELU:
        limit = select_by_precision(one, _MAX_SQUARED_ARGUMENT)
        for i in range(len(values)):
            # (x + √(x² + 1) − 1)/2, in the form that has no cancellation for the sign of x.
            x = clamp(values[i], -limit, limit)
            root_plus_one = math.sqrt(x * x + one) + one
            numerator, denominator = (
                (root_plus_one + x, real(2) * root_plus_one) if x > zero else (one, root_plus_one - x)
            )
            values[i] = (values[i] if x > zero else x) * (numerator / denominator)
    elif code == SOFTMAX:
        _apply_softmax(values, bias_inputs, unit_count, n)
    fill(bias_inputs, 1.0)


@jit_inline
def backpropagate_activation(
    code: int, slope: float, flat_spot: float, y: FloatArray, deltas: FloatArray
) -> None:
    """Multiply `deltas` by the derivative of the activation `code` at the outputs `y`.

    A sigmoid's derivative has `flat_spot` added.
    """
    real = deltas.dtype.type
    zero, half, one = real(0), real(0.5), real(1)
    if code in (TANSIG, LECUN_TANH):
        amplitude = 1.0 if code == TANSIG else LECUN_AMPLITUDE
        peak_derivative = slope if code == TANSIG else slope * LECUN_SLOPE * LECUN_AMPLITUDE
        constant_term = real(peak_derivative + flat_spot)
        quadratic_coefficient = real(peak_derivative / (amplitude * amplitude))
        for i in range(len(deltas)):
            deltas[i] *= constant_term - quadratic_coefficient * y[i] * y[i]
    elif code == LOGSIG:
        for i in range(len(deltas)):
            deltas[i] *= real(slope) * y[i] * (one - y[i]) + real(flat_spot)
    elif code == ELLIOT:
        for i in range(len(deltas)):
            deltas[i] *= real(slope) * (one - abs(y[i])) * (one - abs(y[i])) + real(flat_spot)
    elif code in (SATLIN, RELU):
        upper_bound = one if code == SATLIN else real(math.inf)
        for i in range(len(deltas)):
            deltas[i] *= one if (y[i] > zero) & (y[i] < upper_bound) else zero
    elif code == SMOOTH_RELU:
        for i in range(len(deltas)):
            square = (y[i] + half) * (y[i] + half)
            deltas[i] *= square / (square + half * half)


@jit_helper
def backpropagate_softmax(
    y: FloatArray, deltas: FloatArray, scratch: FloatArray, unit_count: int, n: int
) -> None:
    """Multiply each sample's `deltas` by the softmax's Jacobian, diag(y) − yyᵀ. Overwrite `scratch` (n,)."""
    fill(scratch, 0.0)
    for unit in range(unit_count):
        probabilities = get_row(y, unit, n)
        unit_deltas = get_row(deltas, unit, n)
        for i in range(n):
            scratch[i] += probabilities[i] * unit_deltas[i]
    for unit in range(unit_count):
        probabilities = get_row(y, unit, n)
        unit_deltas = get_row(deltas, unit, n)
        for i in range(n):
            unit_deltas[i] = probabilities[i] * (unit_deltas[i] - scratch[i])
