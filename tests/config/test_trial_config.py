"""TrialConfig: its stored form, and what it says about the training."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bpexp.common.settings import list_group_options, load_defaults
from bpexp.config.auto import AutoChoices
from bpexp.config.data_traits import DataTraits
from bpexp.config.resolver import load_default_settings, resolve_trial_config
from bpexp.config.trial_config import OPTION_GROUPS, TrialConfig
from bpexp.errors import CorruptFileError
from bpexp.storage.serialisation import serialise_record
from bpexp.storage.sweep_directory import SweepDirectory

FIXTURES = Path(__file__).parents[1] / "fixtures"
TRAITS = DataTraits(is_classification=False, train_row_count=100)
DEFAULT_OPTIONS = {"init": "lecun", "norm": "minmax", "algo": "lm"}
GROUP_OPTIONS = [
    (group, option) for group in OPTION_GROUPS for option in list_group_options(group) if option != "auto"
]

IMPORT_CHECK_SCRIPT = """
import sys
from pathlib import Path
from bpexp.cli.main import main
from bpexp.storage.sweep_directory import SweepDirectory

assert main(["algo=trainlm", "init=ga", "--cfg", "job"]) == 0
plan = SweepDirectory(Path(sys.argv[1])).plan
assert all(configuration.config.algo.name for configuration in plan.configurations)
assert "numba" not in sys.modules
"""


def copy_format_1_sweep(destination, **replaced_sections):
    """Copy the format 1 fixture, with these sections replaced in every stored configuration."""
    path = shutil.copytree(FIXTURES / "format-1", destination)
    plan = json.loads((path / "sweep.json").read_bytes())
    for configuration in plan["configurations"]:
        configuration["config"] |= replaced_sections
    (path / "sweep.json").write_text(json.dumps(plan), encoding="utf-8")
    return SweepDirectory(path)


def test_configs_are_composed_and_typed_without_numba():
    subprocess.run([sys.executable, "-c", IMPORT_CHECK_SCRIPT, FIXTURES / "format-1"], check=True)


@pytest.mark.parametrize(("group", "option"), GROUP_OPTIONS)
def test_sections_round_trip_with_the_keys_of_the_option(group, option):
    settings = load_default_settings(**DEFAULT_OPTIONS | {group: option})
    config = resolve_trial_config(settings, TRAITS, AutoChoices()).config
    assert list(config.to_sections()[group]) == list(load_defaults(f"{group}/{option}"))
    assert TrialConfig.from_sections(config.to_sections()) == config


@pytest.mark.parametrize(
    "plan_path", sorted(FIXTURES.glob("format-2*/*/sweep.json")), ids=lambda path: path.parent.name
)
def test_stored_config_is_serialised_unchanged_with_its_precision(plan_path):
    expected = [
        configuration["config"] for configuration in json.loads(plan_path.read_bytes())["configurations"]
    ]
    for config in expected:
        config["train"]["dtype"] = "float64"
    configurations = SweepDirectory(plan_path.parent).plan.configurations
    assert [serialise_record(configuration.config) for configuration in configurations] == expected


@pytest.mark.parametrize("net", [{"hidden": [-1]}, {}, 3])
def test_invalid_stored_config_is_a_corrupt_file(tmp_path, net):
    directory = copy_format_1_sweep(tmp_path / "sweep", net=net)
    with pytest.raises(CorruptFileError, match=r"sweep\.json"):
        _ = directory.plan


def test_format_1_search_without_start_opens_and_reruns_differently(tmp_path, command, without_report):
    """Format 1 skipped such a search. It now runs, so the rerun reports other weights."""
    init = {"name": "ga", "start": None, "scale": 1.0, "population": 4, "generations": 2}
    directory = copy_format_1_sweep(tmp_path / "runs/old", init=init)
    assert directory.plan.configurations[0].config.init.name == "ga"
    exit_code, stdout, _ = command("rerun", directory.path, "track=false")
    assert exit_code == 1
    assert directory.plan.configurations[0].label in stdout
