"""Reading of a file as a table. The format is detected from the contents, since files are often misnamed."""

import gzip
import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from zipfile import ZipFile

from bpexp.common.cache import ThreadSafeLRUCache
from bpexp.common.source_files import record_source_file
from bpexp.common.strings import replace_surrogates
from bpexp.errors import InputError, format_suggestion
from bpexp.i18n import Message, join_messages, translate
from bpexp.io import thresholds
from bpexp.io.formats.array_files import load_numpy_arrays, read_matlab
from bpexp.io.formats.delimited import read_delimited_text
from bpexp.io.formats.frames import read_arff, read_parquet, read_stata
from bpexp.io.formats.matrices import build_table_from_arrays
from bpexp.io.formats.text_encoding import decode_text, record_guessed_encoding
from bpexp.io.table import RawTable, ReadOptions, validate_byte_count

_GZIP_SIGNATURE = b"\x1f\x8b"
_ZIP_SIGNATURE = b"PK\x03\x04"
_LEGACY_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_NUMPY_SIGNATURE = b"\x93NUMPY"
_PARQUET_SIGNATURE = b"PAR1"
_MATLAB_SIGNATURES = (b"MATLAB ", b"# Created by Octave")
_MATLAB_V4_HEADER_BYTES = 20
_STATA_SIGNATURE_PATTERN = re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00")
_ARFF_RELATION_PATTERN = re.compile(rb"(?im)^(\xef\xbb\xbf)?\s*@relation\b")
_ARFF_SEARCH_BYTES = 200_000
_WORKBOOK_MEMBERS = frozenset({"[Content_Types].xml", "content.xml"})  # of .xlsx and .ods archives
_MAX_REASON_LENGTH = 120
_MAX_SUGGESTED_FILES = 8

_UNSUPPORTED_FORMAT_BY_SIGNATURE = {
    rb"\x80[\x02-\x05]": translate("a Python pickle"),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00": translate("an image file"),
    rb"Rar!|7z\xbc|BZh\d1AY|\xfd7zXZ": translate("a compressed archive"),
    rb"%PDF": translate("a PDF document"),
    rb"\$FL[23]": translate("an SPSS file"),
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*": translate("a SAS file"),
    rb"RD[XAB][23]\n|X\n\x00\x00\x00": translate("an R data file"),
    rb"\x89HDF|CDF[\x01\x02\x05]": translate("an HDF5 or NetCDF file"),
    rb"SQLite format|\x00\x01\x00\x00Standard ": translate("a database (SQLite or Access)"),
    rb"ARROW1|FEA1": translate("a Feather file"),
    rb"CPYU?A ": translate("an Origin project"),
    rb"TDSm": translate("a LabVIEW TDMS file"),
}
_UNSUPPORTED_SUFFIXES_BY_APPLICATION = {
    "Word": (".doc", ".docx"),
    "Numbers": (".numbers",),
    "JMP": (".jmp",),
    "Minitab": (".mtw", ".mwx", ".mpj", ".mpx"),
}


_table_cache: ContextVar[ThreadSafeLRUCache | None] = ContextVar("table_cache", default=None)


@contextmanager
def use_table_cache(cache: ThreadSafeLRUCache) -> Iterator[None]:
    """Make `read_table_file` parse equal contents with equal options once. An entry's size is its file's."""
    with _table_cache.set(cache):
        yield


def read_table_file(path: Path, options: ReadOptions) -> RawTable:
    """Read the table in a file of any supported format. Every failure is an `InputError`."""
    data = _read_bytes(path.expanduser())
    parse = partial(_parse_file_contents, data, replace_surrogates(path.name), options)
    try:
        if cache := _table_cache.get():
            return cache.get_or_compute((hashlib.sha256(data).digest(), path.name, options), parse, len(data))
        return parse()
    except InputError, KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # Each parser has its own errors, and a calamine panic is no Exception.
        raise InputError(
            translate(
                "{file} cannot be read: it may be damaged, or have a password ({parser_error}). "
                "Open it in its own program and save it again, as .xlsx or CSV.",
                file=path.name,
                parser_error=str(error)[:_MAX_REASON_LENGTH],
            )
        ) from error


def _read_bytes(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise InputError(translate("{directory} is a directory. Name the file in it.", directory=path))
        if not path.is_file():
            raise InputError(_describe_missing_file(path))
        validate_byte_count(path.stat().st_size, path.name)
        record_source_file(path)
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            translate(
                "{path} cannot be opened ({reason}). Close it in other programs.",
                path=path,
                reason=error.strerror,
            )
        ) from None


def _describe_missing_file(path: Path) -> Message:
    message = translate("There is no file {path}.", path=path)
    sibling_names = [file.name for file in path.parent.glob("*.*")]
    if not sibling_names:
        return message
    return join_messages(message, format_suggestion(path.name, sibling_names, _MAX_SUGGESTED_FILES))


def _parse_file_contents(data: bytes, file_name: str, options: ReadOptions) -> RawTable:
    """Decompress `data` if necessary, and pass it to the reader of its format."""
    if data.startswith(_GZIP_SIGNATURE):
        data = _decompress_gzip(data, file_name)
    members = _list_zip_members(data, file_name)
    if len(members) == 1 and not members[0].endswith(".npy"):
        data = ZipFile(io.BytesIO(data)).read(members[0])
        members = _list_zip_members(data, file_name)
    has_mat_suffix = file_name.lower().endswith(".mat")
    if not has_mat_suffix:
        _reject_unsupported_format(data, file_name)

    if data.startswith(_LEGACY_OFFICE_SIGNATURE) or _WORKBOOK_MEMBERS.intersection(members):
        from bpexp.io.formats.workbook import read_workbook

        return read_workbook(data, file_name, options)
    if data.startswith(_NUMPY_SIGNATURE) or (members and all(name.endswith(".npy") for name in members)):
        return build_table_from_arrays(load_numpy_arrays(data, file_name), file_name, options)
    # A version 4 file has no signature, and `save -ascii` writes a .mat file that is plain text.
    if data.startswith(_MATLAB_SIGNATURES) or (has_mat_suffix and b"\0" in data[:_MATLAB_V4_HEADER_BYTES]):
        return read_matlab(data, file_name, options)
    if members:
        raise InputError(
            translate(
                "{file} is an archive of several files. Unpack it and name one of them.", file=file_name
            )
        )
    return _parse_single_table_file(data, file_name, options)


def _parse_single_table_file(data: bytes, file_name: str, options: ReadOptions) -> RawTable:
    """Read a format that has no sheets or variables."""
    if options.sheet is not None:
        raise InputError(
            translate(
                "{file} has no sheets, so leave out the sheet {sheet}.", file=file_name, sheet=options.sheet
            )
        )
    if options.transpose and _has_declared_columns(data):
        raise InputError(
            translate(
                "data.transpose has no effect on {file}, whose format declares its columns.", file=file_name
            )
        )
    if data.startswith(_PARQUET_SIGNATURE) and data.endswith(_PARQUET_SIGNATURE):
        return read_parquet(data, file_name)
    if _STATA_SIGNATURE_PATTERN.match(data):
        return read_stata(data, file_name)
    if _ARFF_RELATION_PATTERN.search(data[:_ARFF_SEARCH_BYTES]):
        decoded = decode_text(data, file_name, options.encoding)
        return record_guessed_encoding(read_arff(decoded.text, file_name), decoded)
    return read_delimited_text(data, file_name, options)


def _has_declared_columns(data: bytes) -> bool:
    """Return whether `data` is a Parquet, Stata or ARFF file."""
    return bool(
        data.startswith(_PARQUET_SIGNATURE)
        or _STATA_SIGNATURE_PATTERN.match(data)
        or _ARFF_RELATION_PATTERN.search(data[:_ARFF_SEARCH_BYTES])
    )


def _reject_unsupported_format(data: bytes, file_name: str) -> None:
    if file_format := _detect_unsupported_format(data, file_name):
        raise InputError(
            translate(
                "{file} is {file_format}, which bpexp does not read. Save its table as CSV or .xlsx.",
                file=file_name,
                file_format=file_format,
            )
        )


def _detect_unsupported_format(data: bytes, file_name: str) -> Message | None:
    for signature, description in _UNSUPPORTED_FORMAT_BY_SIGNATURE.items():
        if re.match(signature, data):
            return description
    for application, suffixes in _UNSUPPORTED_SUFFIXES_BY_APPLICATION.items():
        if file_name.lower().endswith(suffixes):
            return translate("a {application} file", application=application)
    return None


def _list_zip_members(data: bytes, file_name: str) -> list[str]:
    """Return the file names in a zip archive, after validating their total size; none for other data."""
    if not data.startswith(_ZIP_SIGNATURE):
        return []
    entries = [entry for entry in ZipFile(io.BytesIO(data)).infolist() if not entry.is_dir()]
    validate_byte_count(sum(entry.file_size for entry in entries), file_name)
    return [entry.filename for entry in entries if not entry.filename.startswith("__MACOSX")]


def _decompress_gzip(data: bytes, file_name: str) -> bytes:
    # The size field of a gzip file wraps at 4 GB, so the bytes are counted before any are kept in memory.
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
        validate_byte_count(file.seek(thresholds.MAX_BYTES + 1), file_name)
    return gzip.decompress(data)
