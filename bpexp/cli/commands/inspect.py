"""`bpexp inspect`."""

import json
from collections.abc import Sequence
from pathlib import Path

from bpexp.cli.command import define_command
from bpexp.cli.invocation import ExitCode, Invocation
from bpexp.cli.parameters import (
    add_config_directory_option,
    add_config_name_option,
    add_option,
    add_overrides_argument,
)
from bpexp.data.decisions import format_notes
from bpexp.i18n import translate


@define_command(
    "inspect",
    summary=translate("Show how a file is read, and train nothing."),
    description=translate(
        "It takes a sweep's settings, and prints the targets, inputs, split and notes of that sweep."
    ),
    examples=['inspect data.path=concrete.xlsx "data.target=strength"', "inspect data=iris --json"],
    setting_keys=(),
)
@add_overrides_argument
@add_config_directory_option
@add_config_name_option
@add_option(
    "--json",
    "as_json",
    is_flag=True,
    description=translate("print JSON, for scripts"),
)
def run_inspect_command(
    invocation: Invocation,
    overrides: Sequence[str],
    config_directory: Path | None,
    config_name: str | None,
    as_json: bool,
) -> ExitCode:
    from bpexp.config.multi_dataset import build_specs_per_dataset
    from bpexp.summary.data_overview import describe_dataset_and_split
    from bpexp.sweeps.planning.data_loading import load_sweep_data

    for spec in build_specs_per_dataset(overrides, config_directory, config_name):
        data = load_sweep_data(spec)
        if as_json:
            description = data.dataset.describe(
                data.splits.used_row_count, data.decisions, include_examples=True
            )
            print(json.dumps(description, indent=1))
        else:
            overview = describe_dataset_and_split(data.dataset, data.split_settings, data.splits)
            decisions = (*data.dataset.schema.decisions, *data.decisions)
            print(*overview, *format_notes(decisions, include_examples=True), sep="\n")
    return ExitCode.SUCCESS
