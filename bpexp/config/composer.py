"""Composition of config files with Hydra. A user's files take precedence over the built-in ones.

Hydra's sweeper composes twice per job, which takes longer than most trials. Here each option of a group is
composed once, and the remaining overrides are applied to plain dictionaries.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.defaults_list import DefaultsList
from hydra.core.config_store import ConfigStore
from hydra.core.default_element import DefaultsTreeNode, InputDefault
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from bpexp.common.settings import CONFIG_DIRECTORY, PLUGIN_CONFIGS, ConfigTree, describe_invalid_choice
from bpexp.config.hydra_advice import describe_hydra_key, describe_hydra_resolver, find_hydra_key
from bpexp.config.primary_config import (
    BUILTIN_CONFIG_NAME,
    reject_sexagesimal_values,
    restore_file_names,
    store_primary_config,
)
from bpexp.errors import InputError
from bpexp.i18n import translate

GROUPS_WITH_DEFAULT = ("data", "init", "norm", "algo", "split", "picture")  # in conf/config.yaml
CONFIG_GROUPS = ("sweep", *GROUPS_WITH_DEFAULT)
# The name of the user's primary config has this key among `choices`, and among a sweep's recorded overrides.
CONFIG_NAME_KEY = "hydra.job.config_name"


class ConfigComposer:
    """Composes and caches configs. `choices` always maps a config group to its selected option."""

    def __init__(self, config_directory: Path | None = None) -> None:
        Plugins.instance()  # registers Hydra's config sources
        for config_path, defaults in PLUGIN_CONFIGS.items():
            group, option = config_path.split("/")
            ConfigStore.instance().store(option, defaults, group)
        self.config_directory = config_directory
        self._loader = ConfigLoaderImpl(_build_search_path(config_directory))
        self._cache: dict[frozenset[tuple[str, str]], DictConfig] = {}

    @property
    def search_directories(self) -> list[Path]:
        """The directories of config files, in order of precedence."""
        return [directory.resolve() for directory in (self.config_directory, CONFIG_DIRECTORY) if directory]

    @property
    def default_config_name(self) -> str | None:
        """The user's primary config if none is named: config.yaml, if their directory has one."""
        return BUILTIN_CONFIG_NAME if self._find_user_file("", BUILTIN_CONFIG_NAME) else None

    def list_user_defined_groups(self) -> list[str]:
        paths = self.config_directory.iterdir() if self.config_directory else ()
        return [path.name for path in paths if self.is_user_defined_group(path.name)]

    def list_group_options(self, group: str) -> list[str]:
        return list(self._loader.get_group_options(group, ObjectType.CONFIG))

    def is_user_defined_group(self, key: str) -> bool:
        """Return whether `key` is a group that exists only in the user's directory, such as experiment/."""
        if self.config_directory is None or key in CONFIG_GROUPS:
            return False
        return any((self.config_directory / key).glob("*.yaml"))

    def is_user_defined_option(self, group: str, option: str) -> bool:
        return self._find_user_file(group, option) is not None

    def compose_job_config(self, choices: Mapping[str, str]) -> ConfigTree:
        """Return all settings but Hydra's own, with interpolations unresolved."""
        config = self._compose(choices)
        job_keys = [str(key) for key in config if key != "hydra"]
        return _convert_to_tree(OmegaConf.masked_copy(config, job_keys))

    def compose_hydra_config(self, choices: Mapping[str, str]) -> ConfigTree:
        return _convert_to_tree(self._compose(choices).hydra)

    def list_composed_files(self, choices: Mapping[str, str]) -> list[str]:
        """Return the files that `choices` select, in the order in which they are merged."""
        names = (str(default.config_path) for default in self._compute_defaults_list(choices).defaults)
        files = [self._describe_config(name) for name in names if not name.startswith("hydra/")]
        return list(dict.fromkeys(files))

    def format_defaults_tree(self, choices: Mapping[str, str]) -> list[str]:
        """Return a line for each file that `choices` select, indented below the file that includes it."""

        def iter_lines(tree: DefaultsTreeNode | InputDefault, indent: str) -> Iterator[str]:
            if isinstance(tree, DefaultsTreeNode):
                yield from iter_lines(tree.node, indent)
                for child in tree.children or ():
                    yield from iter_lines(child, f"{indent}  ")
            elif not tree.is_self() and tree.get_name() and not tree.is_deleted():
                yield indent + self._describe_config(tree.get_config_path())

        root = self._compute_defaults_list(choices).defaults_tree
        assert root.children
        return list(iter_lines(root.children[-1], ""))  # the first is Hydra's own config

    def _compute_defaults_list(self, choices: Mapping[str, str]) -> DefaultsList:
        return self._loader.compute_defaults_list(*self._build_hydra_arguments(choices), RunMode.RUN)

    def _describe_config(self, name: str) -> str:
        """Return the path of the config `name`, such as algo/lm. A plug-in has none, and keeps its name."""
        paths = (directory / f"{name.removesuffix('.yaml')}.yaml" for directory in self.search_directories)
        return str(next(filter(Path.is_file, paths), None) or restore_file_names(name))

    def _compose(self, choices: Mapping[str, str]) -> DictConfig:
        cache_key = frozenset(choices.items())
        if cache_key not in self._cache:
            for group, option in choices.items():
                if group != CONFIG_NAME_KEY:
                    self._validate_option(group, option)
            self._cache[cache_key] = self._load_configuration(choices)
        return self._cache[cache_key]

    def _validate_option(self, group: str, option: str) -> None:
        options = self.list_group_options(group)
        if option not in options:
            raise InputError(describe_invalid_choice(group, option, options))
        if user_file := self._find_user_file(group, option):
            reject_sexagesimal_values(user_file)

    def _find_user_file(self, group: str, option: str) -> Path | None:
        if self.config_directory is None:
            return None
        path = self.config_directory / group / f"{option}.yaml"
        return path if path.is_file() else None

    def _load_configuration(self, choices: Mapping[str, str]) -> DictConfig:
        try:
            name, overrides = self._build_hydra_arguments(choices)
            return self._loader.load_configuration(name, overrides, RunMode.RUN, from_shell=False)
        except InputError:
            raise
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError, OSError) as error:
            reason = str(error.__cause__ or error).split("\nConfig search path")[0].strip()
            if key := find_hydra_key(reason):
                raise InputError(describe_hydra_key(key)) from None
            raise InputError(
                translate("The config files cannot be composed: {reason}", reason=restore_file_names(reason))
            ) from None

    def _build_hydra_arguments(self, choices: Mapping[str, str]) -> tuple[str, list[str]]:
        """Return the name of the primary config that Hydra loads, and the overrides that select `choices`."""
        options = dict(choices)
        config_name = options.pop(CONFIG_NAME_KEY, None)
        hydra_config_name = BUILTIN_CONFIG_NAME
        listed_groups = set(GROUPS_WITH_DEFAULT)
        if self.config_directory and (config_name or self.default_config_name):
            primary = store_primary_config(self.config_directory, config_name)
            hydra_config_name = primary.stored_name
            listed_groups |= primary.options.keys()
            # A built-in sweep's data set is only an example, so it must not replace the user's.
            selected = primary.options | options
            has_global_user_file = any(
                self.is_user_defined_option(group, str(option))
                for group, option in selected.items()
                if group not in GROUPS_WITH_DEFAULT
            )
            if isinstance(primary.options.get("data"), str) and not has_global_user_file:
                options.setdefault("data", primary.options["data"])
        overrides = [
            f"{'' if group in listed_groups else '+'}{group}='{option}'" for group, option in options.items()
        ]
        return hydra_config_name, overrides


def resolve_interpolations(tree: ConfigTree) -> ConfigTree:
    """Return `tree` with interpolations such as ${net.hidden} replaced by their values."""
    if "${" not in repr(tree):
        return tree
    try:
        return _convert_to_tree(OmegaConf.create(tree), resolve=True)
    except OmegaConfBaseException as error:
        if key := next((name for name in ("hydra", "now") if f"${{{name}:" in repr(tree)), None):
            raise InputError(describe_hydra_resolver(key)) from None
        raise InputError(
            translate("An interpolation cannot be resolved: {reason}", reason=str(error).splitlines()[0])
        ) from None


def _build_search_path(config_directory: Path | None) -> ConfigSearchPathImpl:
    search_path = ConfigSearchPathImpl()
    search_path.append("hydra", "pkg://hydra.conf")
    if config_directory is not None:
        if not config_directory.is_dir():
            raise InputError(translate("--config-dir {path} is not a directory.", path=config_directory))
        # Hydra would search it last, so a built-in file of the same name would silently take precedence.
        search_path.append("user", f"file://{config_directory.resolve()}")
    search_path.append("main", f"file://{CONFIG_DIRECTORY}")
    search_path.append("schema", "structured://")
    return search_path


def _convert_to_tree(config: Any, resolve: bool = False) -> ConfigTree:
    tree: Any = OmegaConf.to_container(config, resolve=resolve)
    return tree
