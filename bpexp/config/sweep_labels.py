"""`name` and `tags.KEY`: text that labels a sweep, and that no result depends on."""

from collections.abc import Mapping
from typing import Any

from bpexp.common.settings import ConfigTree, format_value
from bpexp.config.config_tree import flatten_config
from bpexp.errors import InputError
from bpexp.i18n import translate

_TAG_PREFIX = "tags."
# MLflow and bpexp set these tags on a run.
_RESERVED_TAG_PREFIXES = ("mlflow.", "bpexp.")
_RESERVED_TAG_KEYS = ("configuration", "error", "recommended", "state")


def is_label_key(key: str) -> bool:
    return key == "name" or key.partition(".")[0] == "tags"


def extract_labels(
    config: ConfigTree, overrides: Mapping[str, list[Any]]
) -> tuple[str | None, dict[str, str]]:
    """Return the name and the tags of `config` with `overrides` applied. A null value removes one."""
    settings = flatten_config(config) | {key: values[0] for key, values in overrides.items()}
    labels = {
        key: _format_label(key, value)
        for key, value in settings.items()
        if is_label_key(key) and value is not None
    }
    name = labels.pop("name", None)
    return name and name.strip(), {key.removeprefix(_TAG_PREFIX): text for key, text in labels.items()}


def _format_label(key: str, value: Any) -> str:
    """Validate a label, and return its value as text."""
    text = format_value(value)
    if key == "name":
        if not text.strip():
            raise InputError(translate("{setting}= needs a value.", setting=key))
        return text
    tag_key = key.partition(".")[2]
    if not tag_key.strip() or isinstance(value, dict):
        raise InputError(translate("A tag is one key with a text, as in tags.study=pilot."))
    if tag_key in _RESERVED_TAG_KEYS or tag_key.startswith(_RESERVED_TAG_PREFIXES):
        raise InputError(
            translate("{setting} is a tag that bpexp or MLflow sets. Use another key.", setting=key)
        )
    return text
