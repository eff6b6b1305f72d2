"""The default command, which has no name: run a sweep. Its help is the program's overview."""

from collections.abc import Sequence
from pathlib import Path

import click

import bpexp
from bpexp.cli.command import PROGRAM_NAME, Command, HelpRow, write_help_section
from bpexp.cli.invocation import ExitCode, Invocation
from bpexp.cli.parameters import (
    Choice,
    add_config_directory_option,
    add_config_name_option,
    add_option,
    add_overrides_argument,
)
from bpexp.cli.sweep_output import print_results, report_sweep_outcomes
from bpexp.errors import InputError
from bpexp.i18n import translate

_INFO_FLAGS = ("--info", "-i")
_INFO_TOPICS = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")
_EXAMPLES: tuple[HelpRow, ...] = (
    (
        "+sweep=hidden_units",
        translate("how many hidden units? (on the built-in digits)"),
    ),
    (
        '+sweep=hidden_units data.path=FILE "data.target=NAME"',
        translate("the same, on your own file"),
    ),
    ("+sweep=auto data.path=FILE", translate("just find the best model")),
    ("+sweep=lags data.path=FILE", translate("forecast a time series")),
    ("algo=lm net.hidden=8 data=sine", translate("one configuration")),
    (
        "algo=rprop,lm net.hidden=4,8,16",
        translate("a list is an axis; so are range(2,20,2) and 3:12"),
    ),
    (
        "data=iris,wine,lab.csv algo=rprop,lm",
        translate("several data sets, and their comparison"),
    ),
    (
        'algo=gd,adam "algo.lr=tag(log,interval(1e-4,3))" trials=20',
        translate("tune each candidate on the same budget"),
    ),
)
_MAIN_SETTINGS = (
    "data.path data.target data.inputs data.ignore data.task data.sheet data.missing data.test_path",
    "net.hidden=10 | [10,5] | []     net.activation=tansig | logsig | relu | ...",
    "algo=auto | lm | bayes | scg | rprop | momentum | online | trainlm | ...     algo.lr",
    "init=nguyen_widrow | uniform | ga | pso | ...     norm=minmax | zscore | whiten | none | ...",
    "train.epochs=1000  train.goal=0  train.max_fail     split=random | nested | time | block | ...",
    "repeats=10  seed=0  jobs=N  cluster=tcp://HOST:PORT  out=runs  track=true",
)


class SweepCommand(Command):
    """A command whose help also lists the named commands."""

    subcommands: Sequence[Command] = ()  # set by cli/dispatch.py

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Give --info its default topic, unless the next argument is a word, and not a setting or option."""
        arguments = []
        for argument, next_argument in zip(args, [*args[1:], "-"], strict=False):
            has_topic = not next_argument.startswith("-") and "=" not in next_argument
            arguments += [argument, "all"] if argument in _INFO_FLAGS and not has_topic else [argument]
        return super().parse_args(ctx, arguments)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_text(str(self.summary))
        write_help_section(
            formatter,
            translate("Train ({program}, or bpexp, followed by):", program=PROGRAM_NAME),
            _EXAMPLES,
        )
        write_help_section(
            formatter,
            translate(
                "Commands, each with its own --help (RUN is a sweep's directory or name, an MLflow run ID, "
                "or latest):"
            ),
            [(command.format_synopsis(), command.summary) for command in self.subcommands],
        )
        write_help_section(
            formatter,
            translate("Main settings (--cfg job shows them all):"),
            [(line, "") for line in _MAIN_SETTINGS],
        )
        self.write_options_section(formatter)


def _print_version(context: click.Context, _parameter: click.Parameter, is_requested: bool) -> None:
    if is_requested:
        print(f"bpexp {bpexp.__version__}")
        context.exit()


@click.command(
    "",
    cls=SweepCommand,
    summary=translate(
        "Experiments on back-propagation networks: your file in; a justified choice, figures and a model out."
    ),
    setting_keys=(),
)
@add_overrides_argument
@add_config_directory_option
@add_config_name_option
@add_option(
    "--cfg",
    "-c",
    "config_section",
    type=Choice(("job", "hydra", "all")),
    metavar="job|hydra|all",
    description=translate("show the settings, and train nothing"),
)
@add_option(
    "--package",
    "-p",
    metavar="KEY",
    description=translate("with --cfg, show only this part"),
)
@add_option(
    *_INFO_FLAGS,
    "info_topic",
    type=Choice(_INFO_TOPICS),
    metavar="[TOPIC]",
    description=translate(
        "show how the config is composed, and train nothing: {topics}", topics=", ".join(_INFO_TOPICS)
    ),
)
@add_option(
    "--shell-completion",
    "-sc",
    "is_completion_request",
    is_flag=True,
    description=translate(
        "tab completion for bash, zsh or fish: {example}", example='eval "$(bpexp -sc install=bash)"'
    ),
)
@add_option(
    "--multirun",
    "-m",
    "--run",
    "-r",
    "--resolve",
    is_flag=True,
    expose_value=False,
    description=translate("accepted for compatibility with Hydra; every run is a multirun"),
)
@add_option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_version,
    description=translate("show the version"),
)
def run_sweep_command(
    invocation: Invocation,
    overrides: Sequence[str],
    config_directory: Path | None,
    config_name: str | None,
    config_section: str | None,
    package: str | None,
    info_topic: str | None,
    is_completion_request: bool,
) -> ExitCode:
    if is_completion_request:
        from bpexp.cli.completion import run_completion_request

        print(run_completion_request(overrides, run_sweep_command, run_sweep_command.subcommands), end="")
        return ExitCode.SUCCESS
    if package and not config_section:
        raise InputError(translate("--package needs --cfg, as in: --cfg job --package net"))
    has_primary_config = config_name or (config_directory and (config_directory / "config.yaml").is_file())
    if not (overrides or has_primary_config or config_section or info_topic):
        print(run_sweep_command.get_help(click.Context(run_sweep_command)))
        return ExitCode.SUCCESS
    is_training = not (config_section or info_topic)
    # MLflow is imported while the config is composed, which may still disable tracking.
    is_tracking_expected = is_training and not any(override.startswith("track=") for override in overrides)
    with invocation.pipeline.open_tracker(is_tracking_expected):
        from bpexp.config.multi_dataset import build_specs_per_dataset

        specs = build_specs_per_dataset(overrides, config_directory, config_name)
        if not is_training:
            from bpexp.cli.config_info import format_config, format_info

            if info_topic:
                print(format_info(specs[0], info_topic))
            if config_section:
                print(format_config(specs[0], config_section, package), end="")
            return ExitCode.SUCCESS
        if len(specs) == 1:
            invocation.pipeline.on_results_ready = print_results  # so that they do not wait for the report
        sweeps = invocation.pipeline.run_sweeps(specs)
    return report_sweep_outcomes(sweeps, are_results_printed=True)
