"""The base class of the commands: click, with `key=value` settings and translated help."""

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import click

from bpexp.cli.parameters import LANGUAGE_OPTION, PLUGIN_OPTION, Argument, Option
from bpexp.cli.usage_errors import UsageError, describe_missing_value
from bpexp.common.progress import ProgressTask, track_progress
from bpexp.i18n import Message, Translatable, translate, translate_in_context

PROGRAM_NAME = "python -m bpexp"
EXECUTION_SETTING_KEYS = ("out", "jobs", "cluster", "track")
OPTION_ORDER_KEY = "bpexp.option_order"  # in `Context.meta`: the options' flags, in the order of argv

_HELP_WIDTH = 108
_MAX_TERM_WIDTH = 40
# For each setting that a command may take: its value's placeholder, and its help.
_SETTING_HELP = {
    "out": (
        "DIR",
        translate("the directory of the sweeps; runs by default"),
    ),
    "jobs": (
        "N",
        translate("trainings at a time; one for each core by default"),
    ),
    "cluster": ("tcp://HOST:PORT", translate("train on this Dask cluster")),
    "track": ("false", translate("do not log to MLflow")),
    "data.sheet": ("NAME", translate("the sheet of FILE to read")),
    "data.encoding": ("NAME", translate("the text encoding of FILE")),
}

type HelpRow = tuple[str, Translatable]  # a term, and its description


class Command(click.Command):
    """A command whose callback takes an `Invocation`, then its parameters, and returns an `ExitCode`.

    `setting_keys` names the `key=value` arguments that go to `Invocation.settings`, wherever they appear.
    """

    allow_extra_args = True  # `parse_args` rejects them, with a translated message

    def __init__(
        self,
        name: str,
        *,
        summary: Message,
        description: Message | None = None,
        examples: Sequence[str] = (),
        setting_keys: Sequence[str] = ("out",),
        **keywords: Any,
    ) -> None:
        super().__init__(name, add_help_option=False, **keywords)
        self.summary = summary
        self.description = description
        self.examples = examples
        self.setting_keys = setting_keys
        self.params.append(_HELP_OPTION)

    @property
    def options(self) -> list[Option]:
        return [parameter for parameter in self.params if isinstance(parameter, Option)]

    @property
    def arguments(self) -> list[Argument]:
        return [parameter for parameter in self.params if isinstance(parameter, Argument)]

    def invoke(self, ctx: click.Context) -> Any:
        assert self.callback
        return self.callback(ctx.obj, **ctx.params)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        leading_arguments, literal_arguments = split_on_separator(args)
        option_groups, positionals = self._separate_options(leading_arguments)
        ctx.meta[OPTION_ORDER_KEY] = [group[0] for group in option_groups]
        click_arguments = [argument for group in option_groups for argument in group] + ["--"]
        for argument in positionals + literal_arguments[1:]:
            key, _, value = argument.partition("=")
            if key in self.setting_keys:
                ctx.obj.settings[key] = value
            else:
                click_arguments.append(argument)
        try:
            extra_arguments = super().parse_args(ctx, click_arguments)
        except click.UsageError as error:
            error.ctx = ctx  # click's parser does not always set it
            raise
        if extra_arguments:
            raise UsageError(
                translate("Unexpected arguments: {arguments}.", arguments=" ".join(extra_arguments))
            )
        return []

    def _separate_options(self, arguments: list[str]) -> tuple[list[list[str]], list[str]]:
        """Return each option as `[flag]` or `[flag, value]`, and the positional arguments.

        This keeps a value, as in `--aim out=3`, from being taken for a setting. It also accepts two forms
        that click does not: `-o=FILE`, and a positional argument such as `-1.png`.
        """
        flags = {flag for option in self.options for flag in option.opts}
        value_flags = {flag for option in self.options if not option.is_flag for flag in option.opts}
        option_groups = []
        positionals = []
        remaining_arguments = iter(arguments)
        for argument in remaining_arguments:
            flag, separator, value = argument.partition("=")
            if flag in value_flags and separator:
                option_groups.append([flag, value])
            elif _expects_value(argument, flags, value_flags):
                next_argument = next(remaining_arguments, None)
                if next_argument is None or next_argument in flags:
                    raise UsageError(describe_missing_value(argument))
                option_groups.append([argument, next_argument])
            elif argument[:2] in flags or _is_option_like(argument):
                option_groups.append([argument])
            else:
                positionals.append(argument)
        return option_groups, positionals

    def get_help(self, ctx: click.Context) -> str:
        formatter = click.HelpFormatter(max_width=_HELP_WIDTH)
        self.format_help(ctx, formatter)
        return formatter.getvalue().rstrip("\n")

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        usage = f"{PROGRAM_NAME} {self.format_synopsis()} [OPTIONS]"
        formatter.write(f"{translate('Usage: {usage}', usage=usage)}\n")
        for paragraph in filter(None, (self.summary, self.description)):
            formatter.write_paragraph()
            formatter.write_text(str(paragraph))
        argument_rows = [(str(argument.metavar), argument.description) for argument in self.arguments]
        write_help_section(formatter, translate_in_context("help", "Arguments:"), argument_rows)
        setting_rows = [
            (f"{key}={_SETTING_HELP[key][0]}", _SETTING_HELP[key][1]) for key in self.setting_keys
        ]
        write_help_section(formatter, translate_in_context("help", "Settings:"), setting_rows)
        self.write_options_section(formatter)
        example_rows = [(f"{PROGRAM_NAME} {example}", "") for example in self.examples]
        write_help_section(formatter, translate_in_context("help", "Examples:"), example_rows)

    def format_synopsis(self) -> str:
        """Return the name with its arguments and required options, such as `forecast RUN --steps N`."""
        words = [str(self.name)]
        words += [str(argument.metavar) for argument in self.arguments]
        words += [
            f"{min(option.opts, key=len)} {option.metavar}" for option in self.options if option.required
        ]
        return " ".join(words)

    def write_options_section(self, formatter: click.HelpFormatter) -> None:
        options = [option for option in self.options if option is not _HELP_OPTION]
        rows = [
            (f"{', '.join(option.opts)} {option.metavar or ''}".rstrip(), option.description)
            for option in (*options, LANGUAGE_OPTION, PLUGIN_OPTION, _HELP_OPTION)
        ]
        write_help_section(formatter, translate_in_context("help", "Options:"), rows)


def define_command(name: str, **keywords: Any) -> Callable[[Callable[..., Any]], Command]:
    """As `click.command`, with the class `Command` and its `keywords`."""
    return click.command(name, cls=Command, **keywords)


def write_help_section(formatter: click.HelpFormatter, heading: Message, rows: Sequence[HelpRow]) -> None:
    """Write `heading` and a two-column list, unless `rows` is empty."""
    if not rows:
        return
    formatter.write(f"\n{heading}\n")
    with formatter.indentation():
        formatter.write_dl([(term, str(description)) for term, description in rows], col_max=_MAX_TERM_WIDTH)


def report_command_progress(name: str) -> AbstractContextManager[ProgressTask]:
    """Show the command's name and the elapsed time, if the block is slow."""
    return track_progress(translate("Working on {command}", command=name))


def split_on_separator(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Return the arguments before `--`, and `--` with those after it, which are never options."""
    index = arguments.index("--") if "--" in arguments else len(arguments)
    return arguments[:index], arguments[index:]


def _expects_value(argument: str, flags: set[str], value_flags: set[str]) -> bool:
    """Return whether `argument` is a flag that takes a value, or ends in one, as `-mc` does."""
    if argument in flags:
        return argument in value_flags
    if not re.fullmatch(r"-[a-z]+", argument):
        return False
    *leading_flags, last_flag = (f"-{letter}" for letter in argument[1:])
    return last_flag in value_flags and set(leading_flags) <= flags - value_flags


def _is_option_like(argument: str) -> bool:
    """Return whether `argument` starts with a dash, and is not a negative number or a name with a space."""
    return bool(re.match(r"-(?!\.?\d).", argument)) and " " not in argument


def _print_help(context: click.Context, _parameter: click.Parameter, is_requested: bool) -> None:
    if is_requested:
        print(context.get_help())
        context.exit()


_HELP_OPTION = Option(
    ["--help", "-h"],
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_help,
    description=translate("show this help"),
)
