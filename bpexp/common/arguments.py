"""Validation of the arguments of the public Python functions. Each failure is an `InputError`."""

import os
import reprlib
from pathlib import Path
from typing import Any

from bpexp.common.settings import describe_invalid_choice
from bpexp.errors import InputError
from bpexp.i18n import LANGUAGES, Message, translate


def build_argument_error(parameter: str, value: Any, expected: Message) -> InputError:
    """Return the error for the `value` of `parameter`. `expected` is a noun phrase."""
    text = reprlib.repr(value)
    is_short = isinstance(value, str | int | float | list | tuple | os.PathLike | None) and "\n" not in text
    return InputError(
        translate(
            "{setting}={value} is not valid: it takes {expected}.",
            setting=parameter,
            value=text if is_short else f"<{type(value).__name__}>",
            expected=expected,
        )
    )


def validate_path(parameter: str, value: Any) -> Path:
    """Return the string or path-like `value` as a path, with ~ expanded."""
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text or "\0" in text:
        raise build_argument_error(parameter, value, translate("a path"))
    return Path(text).expanduser()


def validate_flag(parameter: str, value: Any) -> None:
    """Require a boolean. The string "false", for one, would count as true."""
    if getattr(value, "ndim", 0) or value not in (True, False):
        raise build_argument_error(parameter, value, translate("True or False"))


def validate_language(value: Any) -> None:
    if not isinstance(value, str) or value not in LANGUAGES:
        raise InputError(describe_invalid_choice("lang", value, LANGUAGES))
