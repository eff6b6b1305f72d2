"""`bpexp list`."""

from pathlib import Path
from typing import TYPE_CHECKING

from bpexp.cli.command import define_command
from bpexp.cli.invocation import ExitCode, Invocation
from bpexp.cli.parameters import add_config_directory_option
from bpexp.config.option_descriptions import GROUP_TITLES, describe_group_options
from bpexp.errors import InputError
from bpexp.i18n import Translatable, translate

if TYPE_CHECKING:
    from bpexp.storage.sweep_directory import SweepDirectory

_MAX_LISTED_SWEEPS = 20
_OPTION_NAME_WIDTH = 18
_SWEEP_NAME_WIDTH = 36


@define_command(
    "list",
    summary=translate("List sweeps, data sets, algorithms and past sweeps."),
    description=translate("The lists include your own config files and plug-ins."),
    examples=["list", "list --config-dir my_configs out=results"],
)
@add_config_directory_option
def run_list_command(invocation: Invocation, config_directory: Path | None) -> ExitCode:
    for group, title in GROUP_TITLES.items():
        print(title)
        for name, description in sorted(describe_group_options(group, config_directory).items()):
            print(f"  {name:<{_OPTION_NAME_WIDTH}} {description}")
        print()
    _print_plugins()
    _print_past_sweeps(invocation.options.output_directory)
    return ExitCode.SUCCESS


def _print_plugins() -> None:
    from bpexp.common.plugin import COMPONENT_KIND_LABELS
    from bpexp.plugins.registration import list_registered_plugins

    if plugins := list_registered_plugins():
        print(translate("Plug-ins"))
        for plugin in plugins:
            print(f"  {plugin.name:<{_OPTION_NAME_WIDTH}} {COMPONENT_KIND_LABELS[plugin.kind]}")
        print()


def _print_past_sweeps(output_directory: Path) -> None:
    from bpexp.storage.lookup import list_sweep_directories

    sweeps = list_sweep_directories(output_directory)
    if len(sweeps) > _MAX_LISTED_SWEEPS:
        title = translate(
            "Past sweeps in {directory} (the last {listed_count} of {total_count})",
            directory=output_directory,
            listed_count=_MAX_LISTED_SWEEPS,
            total_count=len(sweeps),
        )
    else:
        title = translate("Past sweeps in {directory}", directory=output_directory)
    print(title)
    for sweep in sweeps[-_MAX_LISTED_SWEEPS:]:
        print(f"  {sweep.name:<{_SWEEP_NAME_WIDTH}} {_describe_status(sweep)}")
    if not sweeps:
        print(f"  {translate('none yet')}")


def _describe_status(sweep: SweepDirectory) -> Translatable:
    """Return the sweep's recommended configuration, its progress, or why it cannot be read."""
    try:
        configurations = sweep.plan.configurations
        if sweep.is_finalised:
            return f"{sweep.schema.name}: {configurations[sweep.load_summary().best.index].label}"
        return translate(
            "{data}: unfinished, {finished_count} of {total_count} configurations",
            data=sweep.schema.name,
            finished_count=len(sweep.find_last_rungs()),
            total_count=sweep.plan.configuration_count,
        )
    except InputError as error:
        return str(error)
