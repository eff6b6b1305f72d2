"""The stored names, as literals. If a test here fails, the format has changed and needs a migration."""

import dataclasses
from typing import get_args, get_type_hints

import numpy as np
import pytest

from bpexp.config.trial_config import TrialConfig
from bpexp.storage import findings
from bpexp.storage.model_record import ModelRecord
from bpexp.storage.report_options import ReportOptions
from bpexp.storage.schema import FINDING_KINDS, MIGRATION_KEYS, STORED_KEYS
from bpexp.storage.summary import Summary
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.sweep_plan import SweepPlan
from tests.storage.stored_sweeps import load_json

SCHEMA_KEYS = (
    "name task inputs targets one_hot missing layout header test_rows time series every_step group weight "
    "may_ignore_outliers "
    "image decisions"
)
ENCODING_KEYS = "features targets classes"
TOPOLOGY_KEYS = "sizes activation output slope settings marks"
IMAGE_SETTING_KEYS = (
    "max_megapixels work_megapixels min_contrast noise_margin threshold faint speck small max_gap max_slope "
    "canvas max_slant min_stroke pixel_grid zone_grid gradient_grid directions virtual_shift virtual_turn "
    "virtual_stroke doubt"
)
NETWORK_KEYS = "weights fill input_centre input_gain target_centre target_gain"
RESULT_KEYS = (
    "stops number_names numbers curves fitness test_votes validation_answers "
    "validation_rows member_weights member_fill member_input_centre member_input_gain member_target_centre "
    "member_target_gain"
)

# The keys of the object at each location: a file, then object keys and list indices.
COMMON_JSON_KEYS = {
    "sweep.json": "format id name created command seed repeats split axes configurations picture decisions "
    "environment rank_by blend retrains baselines rerun_of extends batch timed_out trials ranges plugins "
    "experiment_name tags provenance budget skipped "
    "refits_after_test near_duplicate_columns overrides config_directory sampler pruner studies rungs",
    "sweep.json provenance": "git bpexp_git data_sha256",
    "sources.json": "files",
    "checksums.json": "sha256",
    "sweep.json split": "name val test folds",
    "sweep.json configurations 0": "settings config sizes weights tuned",
    "sweep.json configurations 0 config net": "hidden activation output slope",
    "sweep.json configurations 0 config train": "epochs goal relative_goal max_fail min_grad min_change "
    "window time loss weight_decay noise noise_copies flat_spot steepness target_margin first_rows "
    "class_weight dtype",
    # These are reruns of format 2 sweeps, which lack `bounds`. test_target_bounds.py pins that key.
    "sweep.json configurations 0 config data": "lags difference log features virtual bins products "
    "skewed_target",
    "data.json": SCHEMA_KEYS,
    "data.json targets 0": "name levels unit",
    "data.json decisions 0": "kind column evidence override examples routine",
    "data.json decisions 0 evidence": "en zh",
    "summary.json": "format data best recommendation verdict cautions criterion standings baselines ahead "
    "failed pruned leads findings factors plugin_metrics hyperparameter_importance search",
    "summary.json search": "criterion trials",
    "summary.json search trials 0": "index state score rank number best_score",
    "summary.json data": "name rows inputs targets task classes categorical group time missing_values "
    "notes decisions",
    "summary.json best": "index settings test committee algorithm sizes single_repeat interval known_groups",
    "summary.json recommendation": "en zh",
    "summary.json standings 0": "index rank mean spread committee diverged race gap margin tied",
    "summary.json leads linear": "value margin",
    "summary.json findings 0": "kind why leader networks shares",
    "model/model.json": "format schema columns encoding topology lags picture partners calibration decision",
    "model/model.json schema": SCHEMA_KEYS,
    "model/model.json encoding": ENCODING_KEYS,
    "model/model.json encoding features 0": "column level log minus ramp product",
    "model/model.json topology": TOPOLOGY_KEYS,
}
JSON_KEYS_BY_CASE = {
    "blend": {
        "sweep.json configurations 0 config": "net init norm algo train data",
        "model/model.json encoding targets 0": "log base lower upper",
        "model/model.json encoding features 2 product": "centre other other_centre",
        "model/model.json partners 0": "encoding topology share",
    },
    "race": {
        "summary.json standings 0 race": "reached epochs gradients seconds share_interval epochs_interval"
    },
    "groups": {},
    "series": {"model/model.json lags": "steps differenced logged base targets"},
    "images": {
        "sweep.json picture": IMAGE_SETTING_KEYS,
        "model/model.json picture": "features settings",
        "model/model.json calibration": "factors power softness least",
        "model/model.json decision": "counts balance",
    },
    "plugin": {"sweep.json plugins 0": "kind name file source options"},
}
ARRAY_KEYS_BY_CASE = {
    "blend": {
        "data.npz": "x y row_numbers id_names",
        "splits.npz": "roles",
        "held_out.npz": "rows answers",
        "results/00000.npz": RESULT_KEYS,
        "model/networks.npz": f"{NETWORK_KEYS} low high",
        "model/partner_1.npz": NETWORK_KEYS,
    },
    "groups": {
        "data.npz": "x y groups row_numbers weights id_0 id_names",
        "splits.npz": "roles groups",
        "results/00000.npz": f"{RESULT_KEYS} member_rotation",
        "model/networks.npz": f"{NETWORK_KEYS} low high rotation",
    },
    "series": {"data.npz": "x y times row_numbers id_names"},
    "yields": {"model/networks.npz": f"{NETWORK_KEYS} low high squashed"},
}
KEYS_BY_FINDING_KIND = {
    "Choice": "why leader networks shares",
    "Ranked": "level behind worse",
    "Unranked": "why",
    "Factor": "key best worst effect clear",
    "Search": "name evaluations beats_restarts",
    "MoreRows": "fewer most gain margin",
    "Tuning": "untuned at_edge",
    "Pruning": "pruned configurations trainings",
    "Arrivals": "winner close quickest never several_goals",
    "BaselineScores": "scores ahead season",
    "Rivals": "names outcome rows",
    "UnevenClasses": "rarest share balance threshold positives true_positives false_positives",
    "ChosenByFold": "",
    "NeedsFuture": "",
    "Failures": "what count total",
    "Edge": "key value further",
    "HyperparameterImportance": "fractions trials reliable",
    "SearchBoundary": "key best range suggested_range",
    "EpochLimitReached": "limited examined epochs suggested_epochs",
    "Memorising": "weights values",
    "FewTestRows": "rows",
    "Twins": "twins rows columns",
    "SameAnswer": "",
}


@pytest.fixture
def write_new_sweep(restore_sweep, command, without_report):
    """A function that reruns a stored sweep, and returns the path of the newly written one."""

    def rerun_by_name(name):
        original_path = restore_sweep(name)
        command("rerun", original_path, "track=false", "jobs=1")
        (path,) = original_path.parent.glob("*_rerun")
        return path

    return rerun_by_name


def get_json_value(sweep_path, location):
    file_name, *steps = location.split()
    value = load_json(sweep_path / file_name)
    for step in steps:
        value = value[int(step) if isinstance(value, list) else step]
    return value


def list_field_names(record_type):
    if dataclasses.is_dataclass(record_type):
        return [field.name for field in dataclasses.fields(record_type)]
    return list(record_type.__struct_fields__)


def collect_record_types(annotation):
    """Return the dataclasses and structs that `annotation` refers to, at any depth."""
    if annotation is TrialConfig:  # stored under the names of the settings
        return set()
    if not (dataclasses.is_dataclass(annotation) or hasattr(annotation, "__struct_fields__")):
        return set().union(*map(collect_record_types, get_args(annotation)))
    return {annotation}.union(*map(collect_record_types, get_type_hints(annotation).values()))


@pytest.mark.parametrize("name", JSON_KEYS_BY_CASE | ARRAY_KEYS_BY_CASE)
def test_new_sweep_has_exactly_the_pinned_keys(name, write_new_sweep):
    path = write_new_sweep(name)
    for location, expected_keys in (COMMON_JSON_KEYS | JSON_KEYS_BY_CASE.get(name, {})).items():
        assert sorted(get_json_value(path, location)) == sorted(expected_keys.split()), location
    for file_name, expected_keys in ARRAY_KEYS_BY_CASE.get(name, {}).items():
        with np.load(path / file_name) as arrays:
            assert sorted(arrays) == sorted(expected_keys.split()), file_name


def test_new_sweep_has_exactly_the_pinned_files(write_new_sweep):
    path = write_new_sweep("series")
    SweepDirectory(path).save_report_options(ReportOptions())
    file_names = {file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file()}
    assert file_names - {".lock"} == {
        *("sources.json", "checksums.json"),
        *("sweep.json", "data.json", "data.npz", "splits.npz", "results/00000.npz", "results/00001.npz"),
        *("summary.json", "held_out.npz", "trials.csv", "report.json"),
        *("model/model.json", "model/networks.npz", "model/MLmodel", "model/requirements.txt"),
        *("model/conda.yaml", "model/python_env.yaml", "model/code/bpexp.zip", "model/code/bpexp_model.py"),
    }
    assert load_json(path / "report.json") == {
        "format": 3,
        "language": "en",
        "effects": False,
        "pdf": False,
        "style": None,
    }
    versions = [
        load_json(path / name)["format"] for name in ("sweep.json", "summary.json", "model/model.json")
    ]
    assert versions == [3, 3, 3]
    columns = (path / "trials.csv").read_text(encoding="utf-8").splitlines()[0].split(",")
    assert columns[:3] == ["data.lags", "repeat", "stop"]
    assert columns[-2:] == ["weights", "configuration"]


def test_findings_have_exactly_the_pinned_kinds_and_keys():
    actual = {kind: " ".join(STORED_KEYS[finding_type]) for kind, finding_type in FINDING_KINDS.items()}
    assert actual == KEYS_BY_FINDING_KIND
    assert set(FINDING_KINDS.values()) == set(get_args(findings.Finding))


@pytest.mark.parametrize("record_type", STORED_KEYS, ids=lambda record_type: record_type.__name__)
def test_every_field_is_pinned_once(record_type):
    pinned_attributes = [*STORED_KEYS[record_type].values(), *MIGRATION_KEYS.get(record_type, {}).values()]
    assert sorted(pinned_attributes) == sorted(list_field_names(record_type))


def test_every_nested_record_type_is_pinned():
    assert collect_record_types(SweepPlan | Summary | ModelRecord | ReportOptions) == STORED_KEYS.keys()
