"""Conversion between records and their stored JSON form, through the names in `schema`."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import msgspec

from bpexp.common.files import read_json, write_json
from bpexp.config.trial_config import TrialConfig
from bpexp.errors import CorruptFileError, InputError
from bpexp.i18n import Message, RenderedMessage, translate
from bpexp.storage.migrations import MigrationStep
from bpexp.storage.schema import FINDING_KIND_KEY, FINDING_KINDS, MIGRATION_KEYS, STORED_KEYS

_KIND_BY_FINDING_TYPE = {finding_type: kind for kind, finding_type in FINDING_KINDS.items()}


def write_record(path: Path, record: Any) -> None:
    """Write `record` to `path` as JSON with the stored keys."""
    write_json(path, serialise_record(record))


def read_record[T](
    path: Path, record_type: type[T], max_format_version: int = 0, migrate: MigrationStep | None = None
) -> T:
    """Read the JSON at `path`, apply `migrate`, and validate the result as a `record_type`.

    Raise `CorruptFileError` if the file is missing or invalid, and `InputError` if its format version
    exceeds `max_format_version`.
    """
    with report_malformed_content(path):
        stored = read_json(path, dict, max_format_version)
        if migrate:
            stored = migrate(stored)
        return deserialise_record(stored, record_type)


@contextmanager
def report_malformed_content(path: Path) -> Iterator[None]:
    """Convert the errors that malformed content of `path` causes in the block to `CorruptFileError`."""
    try:
        yield
    except InputError:
        raise
    except (
        msgspec.ValidationError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        RecursionError,
    ) as error:
        reason: Message | str = str(error)
        if isinstance(error, KeyError):
            reason = translate("it has no key {key}", key=error.args[0])
        raise CorruptFileError(
            translate("{path} is missing or damaged ({reason}).", path=path, reason=reason)
        ) from None


def serialise_record(value: Any) -> Any:
    """Return `value` as dictionaries and lists with the stored keys. A message is stored in every language.

    Raise `TypeError` for a type that `schema` does not pin, whose Python names would become stored keys.
    """
    if value is None or isinstance(value, str | int | float):
        return value
    if type(value) in STORED_KEYS:
        return _serialise_fields(value)
    if isinstance(value, Mapping):
        return {key: serialise_record(item) for key, item in value.items()}
    if type(value) in (list, tuple):  # not a named tuple, whose field order would become the format
        return [serialise_record(item) for item in value]
    if isinstance(value, TrialConfig):
        return serialise_record(value.to_sections())
    if isinstance(value, Message):
        return value.render_all()
    raise TypeError(f"{type(value).__qualname__} has no stored form. Pin its keys in bpexp.storage.schema.")


def _serialise_fields(record: Any) -> dict[str, Any]:
    record_type = type(record)
    stored: dict[str, Any] = {}
    if record_type in _KIND_BY_FINDING_TYPE:
        stored[FINDING_KIND_KEY] = _KIND_BY_FINDING_TYPE[record_type]
    for key, attribute in STORED_KEYS[record_type].items():
        stored[key] = serialise_record(getattr(record, attribute))
    for key, attribute in MIGRATION_KEYS.get(record_type, {}).items():
        default = getattr(record_type, attribute)
        if getattr(record, attribute) != default:
            stored[key] = serialise_record(getattr(record, attribute))
    return stored


def deserialise_record[T](stored: Any, record_type: type[T]) -> T:
    """Return the `record_type` that `stored` holds. Raise `msgspec.ValidationError` if it does not match."""
    renamed = _rename_stored_keys(stored, record_type)
    try:
        return msgspec.convert(renamed, record_type, str_keys=True, dec_hook=_decode_message)
    except msgspec.ValidationError as error:
        raise msgspec.ValidationError(_replace_attribute_names(str(error), record_type)) from None


def _rename_stored_keys(stored: Any, annotation: Any) -> Any:
    """Replace stored keys by attribute names wherever `annotation` expects a record.

    Unknown keys are dropped. A value of the wrong type is passed through, for msgspec to reject.
    """
    if annotation is TrialConfig:
        return _decode_trial_config(stored)
    record_types = _find_record_types(annotation)
    if not record_types:
        return stored
    if isinstance(stored, list):
        return [_rename_stored_keys(item, annotation) for item in stored]
    if not isinstance(stored, dict):
        return stored
    if get_origin(annotation) is dict:
        _, item_annotation = get_args(annotation)
        return {key: _rename_stored_keys(item, item_annotation) for key, item in stored.items()}

    renamed: dict[str, Any] = {}
    record_type = record_types[0]  # only findings form a union of several record types
    if record_type in _KIND_BY_FINDING_TYPE:
        kind = str(stored.get(FINDING_KIND_KEY))
        if kind not in FINDING_KINDS:
            raise msgspec.ValidationError(f"Unknown finding kind {kind!r}")
        record_type = FINDING_KINDS[kind]
        renamed["kind"] = record_type.__name__  # msgspec's tag
    for key, attribute, field_annotation in _list_fields(record_type):
        if key in stored:
            renamed[attribute] = _rename_stored_keys(stored[key], field_annotation)
    return renamed


@cache
def _find_record_types(annotation: Any) -> tuple[type, ...]:
    """Return the record types that `annotation` names, at any depth of containers and unions."""
    if annotation in STORED_KEYS:
        return (annotation,)
    return tuple(record_type for part in get_args(annotation) for record_type in _find_record_types(part))


@cache
def _list_fields(record_type: type) -> list[tuple[str, str, Any]]:
    """Return the stored key, attribute name and annotation of each field of `record_type`."""
    annotations = get_type_hints(record_type)
    attribute_by_key = STORED_KEYS[record_type] | MIGRATION_KEYS.get(record_type, {})
    return [(key, attribute, annotations[attribute]) for key, attribute in attribute_by_key.items()]


def _replace_attribute_names(error_text: str, record_type: type) -> str:
    """Return msgspec's `error_text` with the stored keys, which are what the user sees in the file."""
    key_by_attribute = _map_attributes_to_keys(record_type)
    field_name_pattern = r"(?:(?<=\.)|(?<=field `))\w+"
    return re.sub(field_name_pattern, lambda match: key_by_attribute.get(match[0], match[0]), error_text)


def _map_attributes_to_keys(record_type: type) -> dict[str, str]:
    """Return the stored key of each attribute of `record_type` and of the records nested in it."""
    key_by_attribute: dict[str, str] = {}
    for key, attribute, annotation in _list_fields(record_type):
        for nested_type in _find_record_types(annotation):
            key_by_attribute = _map_attributes_to_keys(nested_type) | key_by_attribute
        key_by_attribute[attribute] = key
    return key_by_attribute


def _decode_trial_config(stored: Any) -> TrialConfig:
    sections = msgspec.convert(stored, dict[str, dict[str, Any]])
    try:
        return TrialConfig.from_sections(sections)
    except (InputError, KeyError, TypeError) as error:
        raise msgspec.ValidationError(f"Invalid `config`: {error}") from None


def _decode_message(expected_type: type, stored: Any) -> Message:
    if expected_type is not Message:
        raise NotImplementedError(f"No stored form is defined for {expected_type}")
    return RenderedMessage(msgspec.convert(stored, dict[str, str]))
