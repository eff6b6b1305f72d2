"""The fields of the Question screen, derived from conf/ and the typed settings so none is listed here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, cast, get_args, get_origin

from bpexp.app.sweep_form import SweepForm
from bpexp.common.settings import PREPROCESSING_KEYS, get_field_types, list_group_options, load_defaults
from bpexp.common.type_descriptions import describe_type
from bpexp.config.keys import is_sweepable_key
from bpexp.config.option_descriptions import OPTION_DESCRIPTIONS
from bpexp.config.preprocessing_config import PreprocessingConfig
from bpexp.config.sweep_spec import SweepOptions
from bpexp.config.trial_config import InitSettings, NetSettings, NormSettings, TrainSettings
from bpexp.data.splits import SplitSettings
from bpexp.i18n import Translatable
from bpexp.nn.activations import ACTIVATIONS
from bpexp.nn.losses import LOSSES
from bpexp.optimizers.catalogue import ALGORITHMS

SECTIONS = ("net", "init", "norm", "algo", "train", "data", "split", "")  # "" holds the top-level settings

_SCHEMA_BY_SECTION: dict[str, type] = {
    "net": NetSettings,
    "init": InitSettings,
    "norm": NormSettings,
    "train": TrainSettings,
    "data": PreprocessingConfig,
    "split": SplitSettings,
    "": SweepOptions,
}
_REGISTRY_BY_KEY: dict[str, Mapping[str, Any]] = {
    "net.activation": ACTIVATIONS,
    "net.output": ACTIVATIONS,
    "train.loss": LOSSES,
}


@dataclass(frozen=True)
class SettingField:
    key: str
    choices: Mapping[str, Translatable]  # with their descriptions; empty for a free-text field
    hint: Translatable = ""  # what a free-text field takes
    is_group: bool = False  # it selects an option in conf/, which brings further fields

    @property
    def is_sweepable(self) -> bool:
        return is_sweepable_key(self.key)


def list_setting_fields(section: str, form: SweepForm) -> Iterator[SettingField]:
    """Yield the fields of `section`: for a config group, its options and then the chosen ones' settings."""
    field_types = dict(get_field_types(_SCHEMA_BY_SECTION[section])) if section in _SCHEMA_BY_SECTION else {}
    names = list(load_defaults("config").get(section, ())) if section else list(field_types)
    if section == "data":
        names = list(PREPROCESSING_KEYS)
    elif section and (options := list_group_options(section)):
        descriptions = OPTION_DESCRIPTIONS[section]
        yield SettingField(section, {name: descriptions.get(name, "") for name in options}, is_group=True)
        for option in form.settings.get(section, "").split(","):
            if option in options:
                names += [name for name in load_defaults(f"{section}/{option}") if name != "name"]
                if section == "algo" and option in ALGORITHMS and ALGORITHMS.is_builtin(option):
                    field_types |= get_field_types(cast(type, ALGORITHMS[option]))
    # A setting stays visible when its option is deselected, so that it can be cleared.
    names += [
        key.partition(".")[2] for key in form.settings if section != "data" and key.startswith(f"{section}.")
    ]
    for name in dict.fromkeys(names):
        yield _build_field(f"{section}.{name}" if section else name, field_types.get(name))


def _build_field(key: str, annotation: Any) -> SettingField:
    choices = list(_REGISTRY_BY_KEY[key]) if key in _REGISTRY_BY_KEY else _list_choices(annotation)
    hint = "" if choices or annotation is None else describe_type(annotation)
    return SettingField(key, dict.fromkeys(choices, ""), hint)


def _list_choices(annotation: Any) -> list[str]:
    """Return the values of a type that has only a few, in the syntax of an override; else an empty list."""
    if annotation is bool:
        return ["true", "false"]
    if get_origin(annotation) is Literal:
        return [str(value).lower() for value in get_args(annotation)]
    if get_origin(annotation) in (Annotated, tuple):
        return []
    members = [_list_choices(member) for member in get_args(annotation) if member is not type(None)]
    return [choice for choices in members for choice in choices] if all(members) else []
