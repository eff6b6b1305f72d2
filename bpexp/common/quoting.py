"""Escaping of user text, so that neither a shell nor a spreadsheet interprets it."""

import re
import shlex
from collections.abc import Sequence

# A spreadsheet evaluates a CSV cell that starts like a formula, even if it is quoted.
FORMULA_PREFIX_PATTERN = r"^\s*[-+=@]"
# Exempt from escaping: dashes that stand for a missing value, and signed numbers.
SAFE_CELL_PATTERN = r"^([-+]+|[-+][\d.,' ]*\d\.?([eE][-+]?\d+)? ?%?)$"

_SHELL_SAFE_PATTERN = r"[\w+=./:-]+"
# What some shell interprets even between double quotes.
_DOUBLE_QUOTE_UNSAFE_PATTERN = r"""\$(?![ )\],'/]|$)|[`"!“”„]|\\(?=[\\$]|$)|%(?=\w+%)"""
# A name that needs no quotes inside an override: words and simple bracketed text, as in "Flow (m3/h)".
_PLAIN_NAME_PATTERN = r"(?!null$)\w(?:[\w ./%+-]|\([\w ./%°+-]*\))*(?<! )"
# Between single quotes in an override, these are written as \uXXXX.
_ESCAPED_IN_NAME_PATTERN = rf"['\\\x00-\x1f]|{_DOUBLE_QUOTE_UNSAFE_PATTERN}"


def escape_formula(cell: str) -> str:
    """Prefix `cell` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    if re.match(FORMULA_PREFIX_PATTERN, cell) and not re.match(SAFE_CELL_PATTERN, cell):
        return f"'{cell}"
    return cell


def format_override(key: str, value: str | Sequence[str]) -> str:
    """Return the argument that sets `key` to a column or sheet name, or to a list of them.

    `config.overrides` parses it back exactly, and `quote_arguments` can quote it for every shell at once.
    """
    if isinstance(value, str):
        return f"{key}={_quote_name(value)}"
    return f"{key}=[{','.join(map(_quote_name, value))}]"


def _quote_name(name: str) -> str:
    if re.fullmatch(_PLAIN_NAME_PATTERN, name) and not re.search(_ESCAPED_IN_NAME_PATTERN, name):
        return name
    escaped_name = re.sub(_ESCAPED_IN_NAME_PATTERN, lambda match: f"\\u{ord(match[0]):04x}", name)
    return f"'{escaped_name}'"


def unescape_name(escaped_name: str) -> str:
    """Return the name that `format_override` wrote between single quotes as `escaped_name`."""
    return re.sub(r"\\u([02][0-9a-f]{3})", lambda match: chr(int(match[1], 16)), escaped_name)


def quote_arguments(arguments: Sequence[str]) -> str:
    """Return `arguments` as typed in bash, cmd or PowerShell. All printed advice is built with it."""
    return " ".join(map(_quote_argument, arguments))


def quote_setting(key: str, expression: str) -> str:
    """Return `key=expression` quoted for a shell. `expression` is already in the syntax of an override."""
    return quote_arguments([f"{key}={expression}"])


def format_command_line(arguments: Sequence[str]) -> str:
    """Return the shell command that runs bpexp with `arguments`."""
    return quote_arguments(["python", "-m", "bpexp", *arguments])


def format_install_command(requirement: str) -> str:
    """Return the command that installs a library. Never pass bpexp[extra]: bpexp is not on PyPI."""
    return quote_arguments(["python", "-m", "pip", "install", requirement])


def _quote_argument(argument: str) -> str:
    """Quote `argument` if necessary. Double quotes are preferred: cmd, PowerShell and sh all accept them."""
    if re.fullmatch(_SHELL_SAFE_PATTERN, argument):
        return argument
    if re.search(_DOUBLE_QUOTE_UNSAFE_PATTERN, argument):
        return shlex.quote(argument)
    return f'"{argument}"'
