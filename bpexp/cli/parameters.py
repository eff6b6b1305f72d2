"""click parameters with translated help and errors, and those that several commands share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from bpexp.cli.usage_errors import UsageError
from bpexp.errors import format_suggestion
from bpexp.i18n import LANGUAGES, Message, translate

type Decorator = Callable[[Callable[..., Any]], Any]


class Option(click.Option):
    """An option whose help is a `Message`. click's `help` must be a string, in one language."""

    def __init__(self, *arguments: Any, description: Message, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.description = description


class Argument(click.Argument):
    """A positional argument whose help is a `Message`."""

    def __init__(self, *arguments: Any, description: Message, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.description = description


class Integer(click.ParamType):
    """As `click.INT`, with a translated error."""

    name = "integer"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            return int(value)
        except ValueError:
            raise _build_value_error(param, value, translate("It takes an integer.")) from None


class Choice(click.ParamType):
    """As `click.Choice`, with a translated error."""

    name = "choice"

    def __init__(self, choices: Sequence[str]) -> None:
        self.choices = choices

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if value not in self.choices:
            raise _build_value_error(param, value, format_suggestion(value, self.choices))
        return value


def _build_value_error(parameter: click.Parameter | None, value: str, advice: Message) -> UsageError:
    assert parameter
    return UsageError(
        translate(
            "{option} {value} is not valid. {advice}", option=parameter.opts[0], value=value, advice=advice
        )
    )


def add_option(*declarations: str, description: Message, **keywords: Any) -> Decorator:
    """As `click.option`."""
    return click.option(*declarations, cls=Option, description=description, **keywords)


def add_argument(name: str, *, metavar: str, description: Message, **keywords: Any) -> Decorator:
    """As `click.argument`."""
    return click.argument(name, cls=Argument, metavar=metavar, description=description, **keywords)


def add_output_option(metavar: str, description: Message, required: bool = False) -> Decorator:
    return add_option(
        "--output",
        "-o",
        "output_path",
        type=Path,
        required=required,
        metavar=metavar,
        description=description,
    )


def _select_config_directory(
    _context: click.Context, _parameter: click.Parameter, directories: Sequence[Path]
) -> Path | None:
    """Hydra searches both --config-path and --config-dir, so neither may silently replace the other."""
    if len({directory.resolve() for directory in directories}) > 1:
        raise UsageError(translate("--config-dir and --config-path are one option. Name one directory."))
    return directories[0] if directories else None


# The global options, which cli/dispatch.py extracts before it selects the command.
LANGUAGE_OPTION = Option(
    ["--lang"],
    type=Choice(LANGUAGES),
    metavar="|".join(LANGUAGES),
    description=translate("the language of messages and reports"),
)
PLUGIN_OPTION = Option(
    ["--plugin"],
    type=Path,
    multiple=True,
    metavar="FILE.py",
    description=translate("load your own algorithms, activations, losses, initialisers or metrics"),
)

add_run_argument = add_argument(
    "run",
    metavar="RUN",
    description=translate("a sweep's directory or name, latest, an MLflow run ID, or models:/NAME@ALIAS"),
)
add_overrides_argument = add_argument(
    "overrides",
    nargs=-1,
    metavar="[KEY=VALUE]...",
    description=translate("settings, in Hydra's override syntax"),
)
add_config_directory_option = add_option(
    "--config-dir",
    "-cd",
    "--config-path",
    "-cp",
    "config_directory",
    type=Path,
    multiple=True,
    callback=_select_config_directory,
    metavar="DIR",
    description=translate("a directory with your own sweep/*.yaml and other config files"),
)
add_config_name_option = add_option(
    "--config-name",
    "-cn",
    metavar="NAME",
    description=translate("your primary config, NAME.yaml, which is applied over the defaults"),
)
add_single_option = add_option(
    "--single",
    is_flag=True,
    description=translate("use the best single network, not the ensemble"),
)
add_table_output_option = add_output_option(
    "OUT.csv|xlsx",
    translate("the file to write; by default, CSV on stdout"),
)
