"""Validation of the estimators' parameters that are not settings of a sweep. The resolver checks the rest."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np

from bpexp.common.arguments import build_argument_error, validate_flag
from bpexp.errors import InputError
from bpexp.i18n import translate


def validate_parameters(parameters: Mapping[str, Any]) -> None:
    """Raise InputError for the first invalid value in `parameters`, an estimator's attributes by name."""
    validate_flag("warm_start", parameters["warm_start"])
    fraction = parameters["validation_fraction"]
    if not isinstance(fraction, Real) or not 0 <= float(fraction) < 1:
        raise InputError(translate("validation_fraction={value} is not from 0 up to 1.", value=fraction))
    seed = parameters["random_state"]
    if not (
        isinstance(seed, np.random.RandomState | None) or (isinstance(seed, Integral) and int(seed) >= 0)
    ):
        expected = translate("an integer, 0 or more; a RandomState; or None")
        raise build_argument_error("random_state", seed, expected)
    activation = parameters["activation"]
    if not (isinstance(activation, Iterable) or callable(activation)):
        expected = translate("a name, a plug-in's function, or a list of these")
        raise build_argument_error("activation", activation, expected)
    for name, value in parameters.items():
        if name.endswith("_settings") and not isinstance(value, Mapping | None):
            raise build_argument_error(name, value, translate("a dict of settings"))


@contextmanager
def convert_value_errors() -> Iterator[None]:
    """Raise a ValueError from scikit-learn's or NumPy's validation as an InputError with the same text."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
