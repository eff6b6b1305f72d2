"""Decoding of a text file."""

import locale
from dataclasses import dataclass, replace

from charset_normalizer import from_bytes

from bpexp.data.decisions import Decision, DecisionKind
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.io.table import RawTable

_BYTE_ORDER_MARK = "\ufeff"


@dataclass(frozen=True)
class DecodedText:
    text: str  # without a byte-order mark
    encoding: str
    is_guess: bool = False  # a legacy code page, which the bytes do not identify
    alternative_encoding: str | None = None  # the next candidate that decodes the bytes


def decode_text(data: bytes, file_name: str, encoding: str | None) -> DecodedText:
    """Decode `data` as `encoding` or, if that is None, as the best of the candidate encodings."""
    if not encoding:
        return _decode_with_candidates(data, file_name)
    try:
        return DecodedText(data.decode(encoding).lstrip(_BYTE_ORDER_MARK), encoding)
    except LookupError, UnicodeError:
        raise InputError(
            translate(
                "data.encoding={encoding} cannot decode {file}. "
                "Common encodings are utf-8, gbk, big5 and cp1252.",
                encoding=encoding,
                file=file_name,
            )
        ) from None


def _decode_with_candidates(data: bytes, file_name: str) -> DecodedText:
    candidates = ["utf_8", "utf_16", locale.getencoding(), "gb18030", "cp1252"]
    # The library ranks by how the text looks, and would decode the UTF-8 header `a,Ω` as GB18030.
    matches = sorted(
        from_bytes(data, cp_isolation=candidates, threshold=1),
        key=lambda match: "utf_8" not in match.could_be_from_charset,
    )
    if not matches:
        raise InputError(
            translate(
                "{file} is not text in a common encoding. Set data.encoding to its encoding, "
                "or save it as .xlsx.",
                file=file_name,
            )
        )
    best_match, *other_matches = matches
    return DecodedText(
        text=str(best_match).lstrip(_BYTE_ORDER_MARK),
        encoding=best_match.encoding.upper().replace("_", "-"),
        is_guess=not best_match.encoding.startswith(("utf", "ascii")),
        alternative_encoding=other_matches[0].encoding if other_matches else None,
    )


def record_guessed_encoding(table: RawTable, decoded: DecodedText) -> RawTable:
    """Return `table` with `guessed_encoding` and a decision on it, if its encoding was a guess."""
    if not decoded.is_guess:
        return table
    table = replace(table, guessed_encoding=decoded.encoding)
    # Latin-1 decodes any bytes.
    override = f"data.encoding={decoded.alternative_encoding or 'latin-1'}"
    evidence = translate(
        "{file} is not UTF-8, and was decoded as {encoding}. If its names are garbled, "
        "it has another encoding.",
        file=table.name,
        encoding=decoded.encoding,
    )
    return table.prepend_decision(Decision(DecisionKind.ENCODING, None, evidence, (override,)))
