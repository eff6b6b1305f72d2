"""Damaged files give `CorruptFileError`, and unpinned types are never written."""

import json
from dataclasses import dataclass
from typing import NamedTuple
from unittest import mock

import msgspec
import numpy as np
import pytest

from bpexp.data.dataset import Column
from bpexp.errors import CorruptFileError
from bpexp.storage.serialisation import deserialise_record, serialise_record, write_record
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.sweep_plan import SweepPlan
from tests.storage.stored_sweeps import FIXTURE_PATHS, load_json, update_json

LOADER_BY_FILE_NAME = {
    "sweep.json": lambda directory: directory.plan,
    "data.json": lambda directory: directory.schema,
    "summary.json": lambda directory: directory.load_summary(),
    "model/model.json": lambda directory: directory.load_model(),
    "data.npz": lambda directory: directory.dataset,
    "splits.npz": lambda directory: directory.splits,
    "results/00000.npz": lambda directory: directory.load_result(0),
    "held_out.npz": lambda directory: directory.load_test_predictions(),
    "model/networks.npz": lambda directory: directory.load_model(),
}
JSON_FILE_NAMES = [name for name in LOADER_BY_FILE_NAME if name.endswith(".json")]
ARRAY_FILE_NAMES = [name for name in LOADER_BY_FILE_NAME if name.endswith(".npz")]


@dataclass
class UnpinnedDataclass:
    value: int


class UnpinnedStruct(msgspec.Struct):
    value: int


class UnpinnedTuple(NamedTuple):
    value: int


class UnpinnedSubclass(Column):
    pass


@pytest.mark.parametrize("record_type", [UnpinnedDataclass, UnpinnedStruct, UnpinnedTuple, UnpinnedSubclass])
def test_unpinned_type_is_not_written(record_type, tmp_path):
    with pytest.raises(TypeError, match=record_type.__name__):
        write_record(tmp_path / "record.json", {"items": [record_type(1)]})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["made", "blend"])
def test_plan_survives_a_round_trip(name):
    plan = SweepDirectory(FIXTURE_PATHS[name]).plan
    assert deserialise_record(json.loads(json.dumps(serialise_record(plan))), SweepPlan) == plan


def test_large_plan_validates_repeated_settings_once(restore_sweep):
    """Each of a configuration's 40 settings would otherwise cost a conversion, and 10,000 of them seconds."""
    plan_path = restore_sweep("groups") / "sweep.json"
    configurations = load_json(plan_path)["configurations"] * 100
    update_json(plan_path, configurations=configurations)
    with mock.patch("msgspec.convert", wraps=msgspec.convert) as convert:
        assert len(SweepDirectory(plan_path.parent).plan.configurations) == len(configurations)
    assert convert.call_count < 3 * len(configurations)


@pytest.mark.parametrize("file_name", JSON_FILE_NAMES)
@pytest.mark.parametrize(
    "content",
    ["", "[]", "null", "{}", '{"format": 0}', '{"format": "2"}', '{"a": ' + "[" * 200_000],
    ids=lambda content: content[:16],
)
def test_malformed_json_is_reported_as_corrupt(file_name, content, restore_sweep):
    path = restore_sweep("blend")
    (path / file_name).write_text(content)
    with pytest.raises(CorruptFileError, match=file_name.rpartition("/")[2]):
        LOADER_BY_FILE_NAME[file_name](SweepDirectory(path))


@pytest.mark.parametrize("name", ["made", "blend"])
@pytest.mark.parametrize("file_name", JSON_FILE_NAMES)
def test_value_of_wrong_type_raises_no_other_error(name, file_name, restore_sweep):
    path = restore_sweep(name)
    stored = load_json(path / file_name)
    rejected_keys = set()
    for key in stored:
        for value in (None, -1, "text", [[1]], [{}], {"a": {}}):
            (path / file_name).write_text(json.dumps(stored | {key: value}))
            try:
                LOADER_BY_FILE_NAME[file_name](SweepDirectory(path))
            except CorruptFileError:
                rejected_keys.add(key)
    assert rejected_keys == stored.keys()


@pytest.mark.parametrize(
    ("changes", "expected_text"),
    [
        ({"standings": [{"index": 0, "rank": 1, "mean": {}}]}, "`spread` - at `$.standings[0]`"),
        ({"findings": [{"kind": "FewTestRows", "rows": "many"}]}, "`$.findings[0].rows`"),
        ({"findings": [{"kind": "SmallTestSet"}]}, "SmallTestSet"),
    ],
)
def test_error_names_the_stored_key(changes, expected_text, restore_sweep):
    path = restore_sweep("blend")
    update_json(path / "summary.json", **changes)
    with pytest.raises(CorruptFileError) as error:
        SweepDirectory(path).load_summary()
    assert expected_text in str(error.value)


@pytest.mark.parametrize("file_name", ARRAY_FILE_NAMES)
def test_missing_array_is_reported_as_corrupt(file_name, restore_sweep):
    path = restore_sweep("blend")
    np.savez(path / file_name, unrelated=np.zeros(1))
    with pytest.raises(CorruptFileError):
        LOADER_BY_FILE_NAME[file_name](SweepDirectory(path))
