"""Resolution of the column and category names in objectives and constraints."""

import re
import unicodedata
from collections.abc import Sequence

from bpexp.data.dataset import Column
from bpexp.io.names import extract_unit, normalise_name

_ASCII_OPERATORS = str.maketrans(
    {"≤": "<=", "⩽": "<=", "≥": ">=", "⩾": ">=", "≠": "!=", "−": "-", "×": "*", "÷": "/"}
)
_SPACED_OPERATOR_PATTERN = re.compile(r"\s[-+*/]\s")
_UNIT_SUFFIX_PATTERN = re.compile(r"[(\[][^(\[]+[)\]]$")


class VariableTable:
    """Maps names to variable indices: the inputs, then the targets or the class probabilities.

    A classifier's label column can be named too. It is no variable, and has the index `label_index`.
    """

    def __init__(
        self, inputs: Sequence[Column], targets: Sequence[Column], class_names: Sequence[str]
    ) -> None:
        self._inputs = inputs
        self.input_count = len(inputs)
        self.class_names = class_names
        self.label_name = targets[0].name if class_names else None
        if class_names:
            output_names = [f"probability_{name}" for name in class_names]
        else:
            output_names = [column.name for column in targets]
        self.names = [column.name for column in inputs] + output_names
        self.label_index = len(self.names)

        self._names_with_label = [*self.names, self.label_name] if self.label_name else self.names
        self._index_by_exact_name = {
            normalise_text(name).replace(" ", ""): index for index, name in enumerate(self._names_with_label)
        }
        self._index_by_alias = _build_alias_index(self._names_with_label, self.input_count)
        self._max_name_length = max(map(len, [*self._index_by_exact_name, *self._index_by_alias]))

    def get_levels(self, index: int) -> Sequence[str]:
        """Return the categories of the input or label at `index`; none for a numeric variable."""
        if index < self.input_count:
            return self._inputs[index].levels or ()
        return self.class_names if index == self.label_index else ()

    def find_index(self, name: str) -> int | None:
        """Return the index of `name`, which may be quoted or an alias; None if it is unknown."""
        name = name.strip()
        for spelling in (name, _strip_quotes(name)):
            index = self._index_by_exact_name.get(spelling.replace(" ", ""))
            if index is None:
                index = self._index_by_alias.get(normalise_name(spelling))
            if index is not None:
                return index
        return None

    def match_longest_name(self, text: str, min_length: int) -> tuple[str, int] | None:
        """Return the longest prefix of `text` that is a name, and its index. A name may contain operators."""
        max_length = 2 * self._max_name_length + 2  # allows for spaces and quotes
        for length in range(min(len(text), max_length), min_length - 1, -1):
            prefix = text[:length]
            ends_inside_word = prefix[-1].isalnum() and re.match(r"\w", text[length:])
            if prefix.endswith(" ") or ends_inside_word:
                continue
            index = self.find_index(prefix)
            if index is None:
                continue
            # "a - b" is a difference, even if a column is named "a-b".
            if not _has_spaced_operator(prefix) or _has_spaced_operator(self._names_with_label[index]):
                return prefix, index
        return None


def normalise_text(text: str) -> str:
    """Replace full-width characters and mathematical symbols by ASCII, and collapse whitespace."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_ASCII_OPERATORS).split())


def find_level_index(name: str, levels: Sequence[str]) -> int | None:
    """Return the index of the only level that matches `name`: exactly, or else as a normalised name."""
    name = name.strip()
    for normalise in (normalise_text, _normalise_alias):
        for spelling in (name, _strip_quotes(name)):
            matches = [index for index, level in enumerate(levels) if normalise(level) == normalise(spelling)]
            if len(matches) == 1:
                return matches[0]
    return None


def _build_alias_index(names: Sequence[str], input_count: int) -> dict[str, int]:
    """Return the index of each unambiguous alias.

    A name's aliases are its normalised form, that without its unit, and for an output `predicted_<name>`.
    """
    indices_by_alias: dict[str, set[int]] = {}
    for index, name in enumerate(names):
        spellings = [name]
        if extract_unit(name):
            spellings.append(_UNIT_SUFFIX_PATTERN.sub("", normalise_text(name)))
        if index >= input_count:
            spellings.append(f"predicted_{name}")
        for alias in filter(None, map(_normalise_alias, spellings)):
            indices_by_alias.setdefault(alias, set()).add(index)
    return {alias: min(indices) for alias, indices in indices_by_alias.items() if len(indices) == 1}


def _normalise_alias(name: str) -> str:
    return normalise_name(normalise_text(name))


def _has_spaced_operator(text: str) -> bool:
    return _SPACED_OPERATOR_PATTERN.search(text) is not None


def _strip_quotes(text: str) -> str:
    is_quoted = len(text) > 2 and text[0] in "'\"`“‘" and text[-1] in "'\"`”’"
    return text[1:-1] if is_quoted else text
