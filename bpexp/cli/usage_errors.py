"""Translation of click's usage errors, whose text is English."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from bpexp.errors import InputError, format_suggestion
from bpexp.i18n import Message, join_messages, translate


class UsageError(InputError):
    """An invalid command line. `convert_usage_errors` appends the command that shows the help."""


@contextmanager
def convert_usage_errors(command_path: str) -> Iterator[None]:
    """Raise a usage error, click's or ours, as a one-line `InputError` that refers to the command's help."""
    try:
        yield
    except (click.UsageError, UsageError) as error:
        raise InputError(
            translate(
                "{reason} See: {command} --help",
                reason=error if isinstance(error, UsageError) else _describe_click_error(error),
                command=command_path,
            )
        ) from None


def describe_missing_value(flag: str) -> Message:
    return translate("{option} needs a value.", option=flag)


def _describe_click_error(error: click.UsageError) -> Message:
    match error:
        case click.NoSuchOption(option_name="--experimental-rerun"):
            return translate("To train a sweep again, write: rerun RUN.")
        case click.NoSuchOption(option_name=flag, possibilities=similar_flags):
            message = translate("There is no option {option}.", option=flag)
            return join_messages(message, format_suggestion(flag, similar_flags) if similar_flags else "")
        case click.MissingParameter(param=click.Parameter() as parameter):
            name = parameter.opts[0] if isinstance(parameter, click.Option) else parameter.metavar
            return translate("{parameter} is required.", parameter=name)
        case click.BadOptionUsage(option_name=flag):
            # click raises this for a missing value, and for a value that is attached to a boolean flag.
            if _is_boolean_flag(flag, error.ctx):
                return translate("{option} takes no value.", option=flag)
            return describe_missing_value(flag)
    return translate("Invalid arguments: {reason}", reason=error.format_message())


def _is_boolean_flag(flag: str, context: click.Context | None) -> bool:
    parameters = context.command.params if context else []
    return any(
        isinstance(parameter, click.Option) and parameter.is_flag and flag in parameter.opts
        for parameter in parameters
    )
