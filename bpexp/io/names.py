"""Names of columns, sheets and variables: normalisation, conventions, and resolution of selectors."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from bpexp.errors import InputError, format_suggestion
from bpexp.i18n import Message, join_messages, translate
from bpexp.io.parsing.units import compute_conversion_factor
from bpexp.io.table import RawTable, is_positional_selector

MAX_EXAMPLE_LENGTH = 15  # characters of a cell in a list of examples
MAX_LISTED_COLUMNS = 12  # in an error that lists a table's columns
_MAX_COLUMN_NUMBER_DIGITS = 9  # int() rejects a very long string of digits

_RANGE_PATTERN = re.compile(r"(.+?)\s*(?:-|:|\.\.)\s*(.+)")
_UNIT_SUFFIX_PATTERN = re.compile(r"[(\[]([^(\[]+)[)\]]$")

TRAIN_NAME_PATTERN = re.compile(r"train(ing)?|训练|latih|trein\w*|entrenamiento", re.IGNORECASE)
TEST_NAME_PATTERN = re.compile(r"test(ing|e)?|测试|uji|prueba", re.IGNORECASE)
# A role name with an optional struct name, prefix and suffix, as in `s.train_x` or `Y_test`.
_AFFIXED_NAME_TEMPLATE = r"(?:.*\.)?(?:(?:train|test)(?:ing)?[_ ]?)?(?:{})(?:[_ ]?(?:train|test|data))?"
INPUT_NAME_PATTERN = re.compile(
    _AFFIXED_NAME_TEMPLATE.format("[xp]|.*(?:input|feature)s?|.*输入.*"), re.IGNORECASE
)
TARGET_NAME_PATTERN = re.compile(
    _AFFIXED_NAME_TEMPLATE.format("[yt]|.*(?:target|output|label)s?|.*(?:输出|标签).*|目标值?"), re.IGNORECASE
)


def find_test_counterpart(name: str, candidates: Iterable[str]) -> str | None:
    """Return the candidate that names the test set of `name`, such as `P_test` for `P_train` or `P`."""
    if TEST_NAME_PATTERN.search(name):
        return None
    matches = [
        candidate
        for candidate in candidates
        if TEST_NAME_PATTERN.search(candidate) and _strip_split_words(candidate) == _strip_split_words(name)
    ]
    stem = TRAIN_NAME_PATTERN.sub("", name)
    exact_matches = [match for match in matches if TEST_NAME_PATTERN.sub("", match) == stem]
    return next(iter(exact_matches + matches), None)


def _strip_split_words(name: str) -> str:
    """Return the normalised `name` without punctuation and words such as "train", "test" and "set"."""
    stem = TEST_NAME_PATTERN.sub("", TRAIN_NAME_PATTERN.sub("", name))
    return re.sub(r"\W|set|data|samples?|集|数据|样本", "", normalise_name(stem))


def normalise_name(name: str) -> str:
    """Return a comparison key for `name` that ignores case, spaces, underscores and full-width forms."""
    key = re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"^0?(\d+:\d\d)(:00)?$", r"\1", key)  # 9:00 equals 09:00:00


def normalise_word_separators(name: str) -> str:
    """Convert `SampleID` or `sample_id` to `sample id`, for patterns that match complete words."""
    spaced_name = re.sub(r"(?<=[a-z])(?=[A-Z][a-zA-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\s_.\-]+", " ", spaced_name).strip().casefold()


def extract_unit(name: str) -> str:
    """Return the bracketed suffix of `name`, such as `days` for `Age (days)`, or an empty string."""
    match = _UNIT_SUFFIX_PATTERN.search(unicodedata.normalize("NFKC", name))
    return match[1].strip() if match else ""


def make_unique_names(names: Sequence[str]) -> list[str]:
    """Return unique column names. A blank name becomes the column's number, and a second `x` is `x_2`."""
    cleaned_names = [" ".join(unicodedata.normalize("NFC", name).split()) for name in names]
    reserved_names = set(cleaned_names)
    unique_names: dict[str, None] = {}  # an ordered set
    for column_number, name in enumerate(cleaned_names, 1):
        stem = name or str(column_number)
        candidate = stem
        suffix = 1
        while candidate in unique_names or (candidate != name and candidate in reserved_names):
            suffix += 1
            candidate = f"{stem}_{suffix}"
        unique_names[candidate] = None
    return list(unique_names)


def append_encoding_hint(message: Message, table: RawTable) -> Message:
    """Return `message` about a name that `table` lacks, and name its encoding if that was a guess."""
    if not table.guessed_encoding:
        return message
    hint = translate(
        "The likely cause is data.encoding: the file is not UTF-8, and was decoded as {encoding}. Set it to "
        "the file's encoding, such as cp1252 (Western), cp1251 (Cyrillic), cp949 (Korean), cp932 (Japanese), "
        "gbk or big5 (Chinese).",
        encoding=table.guessed_encoding,
    )
    return join_messages(message, hint)


class ColumnResolver:
    """Resolves names, 1-based numbers and ranges to the column indices of a table."""

    def __init__(self, table: RawTable) -> None:
        self._table = table
        self._index_by_name = {name: index for index, name in enumerate(table.column_names)}
        self._indices_by_key: dict[str, list[int]] = {}
        for index, name in enumerate(table.column_names):
            self._indices_by_key.setdefault(normalise_name(name), []).append(index)
        self._indices_by_alias = {normalise_name(alias): indices for alias, indices in table.aliases.items()}

    def find_index(self, name: str) -> int | None:
        """Return the index of the only column with this name or alias. An exact match has priority."""
        if name in self._index_by_name:
            return self._index_by_name[name]
        key = normalise_name(name)
        indices = self._indices_by_key.get(key) or self._indices_by_alias.get(key, [])
        return indices[0] if len(indices) == 1 else None

    def find_index_in_any_unit(self, name: str) -> int | None:
        """As `find_index`, but `mass (g)` also matches `mass (kg)`, to which it can be converted."""
        if (index := self.find_index(name)) is not None or not (unit := extract_unit(name)):
            return index
        stem = _UNIT_SUFFIX_PATTERN.sub("", normalise_name(name))
        indices = [
            index
            for index, candidate in enumerate(self._table.column_names)
            if _UNIT_SUFFIX_PATTERN.sub("", normalise_name(candidate)) == stem
            and not math.isnan(compute_conversion_factor(extract_unit(candidate), unit))
        ]
        return indices[0] if len(indices) == 1 else None

    def resolve_selectors(self, selectors: Iterable[str], setting: str) -> list[int]:
        """Return the unique indices that `selectors` select, in order. An error names `setting`."""
        indices = (index for selector in selectors for index in self._resolve_selector(selector, setting))
        return list(dict.fromkeys(indices))

    def _resolve_selector(self, selector: str, setting: str) -> list[int]:
        if (index := self.find_index(selector)) is not None:
            return [index]
        key = normalise_name(selector)
        if key in self._indices_by_alias:
            return self._indices_by_alias[key]
        if (index := self._parse_column_number(selector)) is not None:
            return [index]
        if indices := self._resolve_range(selector):
            return indices
        matches_without_unit = [
            index
            for index, name in enumerate(self._table.column_names)
            if _UNIT_SUFFIX_PATTERN.sub("", normalise_name(name)) == key
        ]
        if len(matches_without_unit) == 1:
            return matches_without_unit
        message = translate(
            "{setting}={value}: {table} has no such column. {suggestion}",
            setting=setting,
            value=selector,
            table=self._table.name,
            suggestion=self._suggest_column(selector),
        )
        raise InputError(append_encoding_hint(message, self._table))

    def _resolve_range(self, selector: str) -> list[int]:
        """Return the indices of an inclusive range such as `2-5` or `a:d`; none if it is not a range."""
        match = _RANGE_PATTERN.fullmatch(selector)
        if not match:
            return []
        resolve_bound = self._parse_column_number if (match[1] + match[2]).isdecimal() else self.find_index
        first = resolve_bound(match[1])
        last = resolve_bound(match[2])
        if first is None or last is None:
            return []
        return list(range(first, last + 1))

    def _parse_column_number(self, selector: str) -> int | None:
        """Return the index for a 1-based column number, or None if `selector` is not a valid one."""
        if not selector.strip().isdecimal() or len(selector) > _MAX_COLUMN_NUMBER_DIGITS:
            return None
        return int(selector) - 1 if 1 <= int(selector) <= self._table.column_count else None

    def _suggest_column(self, selector: str) -> Message:
        if not self._table.has_header:
            return translate(
                "It has no header, so its columns are numbered 1 to {column_count}.",
                column_count=self._table.column_count,
            )
        if is_positional_selector(selector):
            return translate(
                "Its columns are numbered 1 to {column_count}.", column_count=self._table.column_count
            )
        return format_suggestion(selector, self._table.column_names)
