"""The output of `--cfg` and `--info`."""

import platform
from collections.abc import Iterator
from importlib.metadata import version

import yaml

import bpexp
from bpexp.common.plugin import COMPONENT_KIND_LABELS
from bpexp.config.composer import ConfigComposer
from bpexp.config.image_keys import remove_image_settings
from bpexp.config.sweep_spec import SweepSpec
from bpexp.errors import InputError
from bpexp.i18n import Message, translate

_DISTRIBUTIONS = ("hydra-core", "omegaconf", "optuna", "mlflow")


def format_config(spec: SweepSpec, config_section: str, package: str | None = None) -> str:
    """Return the config, or its subtree at the dotted key `package`, as YAML with the axes as comments."""
    config = spec.build_display_config(config_section)
    if config_section != "hydra":
        config = remove_image_settings(config)
    if package and package != "_global_":
        for key in package.split("."):
            if not isinstance(config, dict) or key not in config:
                raise InputError(translate("--package {package} is not in the config.", package=package))
            config = config[key]
    comments = [
        f"# {translate('swept: {key}={values}', key=key, values=values)}\n"
        for key, values in spec.format_axis_overrides().items()
    ]
    document = yaml.safe_dump(config, allow_unicode=True, sort_keys=False)
    return "".join(comments) + document.removesuffix("...\n")  # the end marker of a scalar


def format_info(spec: SweepSpec, topic: str) -> str:
    """Return the sections of `--info` for `topic`, each as a heading and indented lines."""
    composer = ConfigComposer(spec.config_directory)
    sections: list[tuple[Message, list[str]]] = []
    if topic == "all":
        sections.append((translate("Versions"), list(_iter_versions())))
    if topic in ("all", "plugins"):
        sections.append((translate("Plug-ins"), _list_plugins()))
    if topic in ("all", "config", "searchpath"):
        directories = [str(directory) for directory in composer.search_directories]
        sections.append((translate("Config search path (the first match is used)"), directories))
    if topic in ("all", "defaults-tree"):
        sections.append((translate("Defaults tree"), composer.format_defaults_tree(spec.group_choices)))
    if topic in ("all", "config", "defaults"):
        files = composer.list_composed_files(spec.group_choices)
        sections.append((translate("Defaults list (a later file overrides an earlier one)"), files))
    if topic in ("all", "config"):
        sections.append((translate("Config"), format_config(spec, "job").splitlines()))
    return "\n\n".join("\n  ".join([str(heading), *lines]) for heading, lines in sections)


def _iter_versions() -> Iterator[str]:
    yield f"bpexp {bpexp.__version__}"
    yield f"Python {platform.python_version()}"
    for distribution in _DISTRIBUTIONS:
        yield f"{distribution} {version(distribution)}"


def _list_plugins() -> list[str]:
    from bpexp.plugins.registration import list_registered_plugins

    lines = [f"{plugin.name}: {COMPONENT_KIND_LABELS[plugin.kind]}" for plugin in list_registered_plugins()]
    return lines or [str(translate("none; load yours with --plugin FILE.py"))]
