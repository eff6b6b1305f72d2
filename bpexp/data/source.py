"""The settings that say where a data set comes from and how to read it."""

import re
from dataclasses import dataclass
from typing import Literal

from bpexp.common.settings import PositiveInt
from bpexp.errors import InputError
from bpexp.i18n import translate

NO_SHEET = "none"
NO_HEADER = "none"
JOIN_BY_ORDER = "order"
NO_TIME = "none"
NO_GROUP = ("none",)


@dataclass(frozen=True)
class DataSource:
    """The `data.*` settings that apply to a whole sweep. A column is a name, or a 1-based number as text."""

    name: str = "digits"
    path: str | None = None
    test_path: str | None = None
    test_sheet: str | None = None  # None: use any test rows that the file itself sets apart
    target_path: str | None = None
    target_sheet: str | None = None  # None: use a sheet that is named like targets
    join: str = "auto"  # how separate targets pair with the inputs: an identifier column, or JOIN_BY_ORDER
    target: tuple[str, ...] = ()
    inputs: tuple[str, ...] | None = None  # None: every usable column
    ignore: tuple[str, ...] = ()
    task: Literal["auto", "regression", "classification"] = "auto"
    sheet: str | None = None
    missing: tuple[str, ...] = ()
    suspects: Literal["missing", "keep"] = "missing"  # "keep" uses codes such as -999, and all outliers
    categorical: tuple[str, ...] = ()
    encoding: str | None = None
    transpose: Literal["auto", "true", "false"] = "auto"  # whether each column of the file is a sample
    header: str = "auto"  # the 1-based number of the row of names, or NO_HEADER
    footer: Literal["auto", "keep"] = "auto"  # whether to keep rows that look like totals or footnotes
    time: str | None = None  # None: a column of dates or times, if there is one
    group: tuple[str, ...] = ()  # empty: an identifier column with repeated values, if there is one
    weight: str | None = None
    image: tuple[PositiveInt, ...] = ()

    @property
    def header_row_number(self) -> int | None:
        """`header` as a number: 0 for no header, and None for automatic detection."""
        if self.header == "auto":
            return None
        if self.header == NO_HEADER:
            return 0
        if not re.fullmatch(r"[1-9][0-9]{0,8}", self.header):
            raise InputError(
                translate(
                    "data.header={value} is not valid: it takes auto, none, or a row number from 1.",
                    value=self.header,
                )
            )
        return int(self.header)
