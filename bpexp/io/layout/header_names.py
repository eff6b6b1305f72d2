"""Column names, units and aliases from one or more header rows."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from bpexp.io.cells import TextRow
from bpexp.io.names import normalise_name

_UNIT_PATTERN = re.compile(
    r"[(\[（].*[)\]）]|[-/%‰°℃1]|.*[a-zA-Z%元]/[a-zA-Z].{0,4}|°.|units?|单位|[万千]?[元吨人米天]"
    r"|[kMGmcµμun]?(g|m[23²³]?|s|Pa|N|Wh?|J|V|A|Hz|L|l|mol)"
    r"|K|t|h|d|min|days?|years?|ppm|ppb|rpm|bar|psi|deg ?.?"
)
_NO_UNIT_PATTERN = re.compile(r"[-/1#]|[Uu]nits?|单位")


@dataclass(frozen=True)
class ParsedHeader:
    names: list[str]  # per column; "" if it has none
    units: list[str]  # likewise
    aliases: dict[str, list[int]]  # column indices by their name in another header row


def parse_header_rows(header_rows: list[TextRow], expected_names: list[str]) -> ParsedHeader:
    """Combine rows of group names, column names and units. A group name prefixes a duplicated name."""
    header_rows = _clear_merged_names(header_rows)
    name_rows = _exclude_unit_rows(header_rows)
    main_row = _select_main_row(name_rows, expected_names)
    names = [
        name or next((row[index] for row in name_rows if row[index]), "")
        for index, name in enumerate(main_row)
    ]
    aliases: dict[str, list[int]] = {}
    for row in name_rows:
        if row is main_row:
            continue
        groups = _fill_forward(row)
        name_counts = Counter(names)
        names = [
            f"{group} {name}" if name and name_counts[name] > 1 else name
            for group, name in zip(groups, names, strict=True)
        ]
        for index, group in enumerate(groups):
            aliases.setdefault(group, []).append(index)
    unit_row = next((row for row in header_rows if row not in name_rows), [""] * len(names))
    return ParsedHeader(names, list(map(_parse_unit_cell, unit_row)), aliases)


def _fill_forward(row: TextRow) -> TextRow:
    """Fill each empty cell from its left, as a group name covers the columns up to the next one."""
    filled_row = list(row)
    for index in range(1, len(row)):
        filled_row[index] = row[index] or filled_row[index - 1]
    return filled_row


def _clear_merged_names(header_rows: list[TextRow]) -> list[TextRow]:
    """Blank the names that were merged down into a last row of units."""
    if len(header_rows) < 2:
        return header_rows
    last_row = [
        "" if cell == cell_above else cell for cell_above, cell in zip(*header_rows[-2:], strict=True)
    ]
    return [*header_rows[:-1], last_row] if any(last_row) and _is_unit_like_row(last_row) else header_rows


def _exclude_unit_rows(header_rows: list[TextRow]) -> list[TextRow]:
    """Drop each row that looks like units and lies below a nearly complete row of distinct names."""
    max_filled_count = max(sum(map(bool, row)) for row in header_rows)
    name_rows = header_rows[:1]
    for row_above, row in pairwise(header_rows):
        follows_names = len(set(row_above) - {""}) >= max(max_filled_count, len(set(row))) - 1
        if not (follows_names and _is_unit_like_row(row)):
            name_rows.append(row)
    return name_rows


def _select_main_row(name_rows: list[TextRow], expected_names: list[str]) -> TextRow:
    """Return the row with the most cells, then the most distinct cells, then an expected name.

    Of two complete rows the upper one wins. An incomplete first row holds groups, so then the lower wins.
    """
    expected_keys = set(map(normalise_name, expected_names))

    def score_row(row: TextRow) -> tuple[int, int, bool]:
        has_expected_name = all(row) and not expected_keys.isdisjoint(map(normalise_name, row))
        return sum(map(bool, row)), len(set(row)), has_expected_name

    return max(name_rows if all(name_rows[0]) else reversed(name_rows), key=score_row)


def _is_unit_like_row(row: TextRow) -> bool:
    cells = [cell for cell in row if cell]
    return sum(bool(_UNIT_PATTERN.fullmatch(cell)) for cell in cells) >= len(cells) / 2


def _parse_unit_cell(cell: str) -> str:
    """Return the unit without its brackets; "" for a placeholder such as `-`."""
    unit = re.sub(r"^[(\[（](.*)[)\]）]$", r"\1", cell)
    return "" if _NO_UNIT_PATTERN.fullmatch(unit) else unit
