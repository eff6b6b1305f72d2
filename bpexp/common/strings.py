"""String helpers that do not depend on the language."""

from collections.abc import Iterable


def format_significant(value: float, digits: int = 3) -> str:
    """Format `value` to `digits` significant digits, or as an integer if it has more: `0.0123`, `12,345`."""
    if 10 ** (digits - 1) <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:#.{digits}g}".rstrip(".")


def replace_surrogates(name: str) -> str:
    """Replace the surrogate escapes of undecodable bytes, in an argument or a file name, with U+FFFD."""
    return name.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def make_unique_name(name: str, existing_names: Iterable[str]) -> str:
    """Return the first of `name`, `name_2`, `name_3`, ... that is not in `existing_names`, ignoring case."""
    casefolded_names = {existing_name.casefold() for existing_name in existing_names}
    candidate = name
    suffix = 1
    while candidate.casefold() in casefolded_names:
        suffix += 1
        candidate = f"{name}_{suffix}"
    return candidate
