"""A stored model is validated, since its arrays and indices are written into exported code."""

import json

import numpy as np
import pytest

from bpexp.errors import CorruptFileError
from bpexp.storage.model_store import load_model
from tests.storage.stored_sweeps import load_json


@pytest.mark.parametrize(
    ("name", "location", "value"),
    [
        ("blend", ("partners", 0, "share"), 1.5),
        ("blend", ("partners", 0, "share"), 0.0),
        ("blend", ("encoding", "features", 0, "column"), 99),
        ("blend", ("encoding", "targets", 0, "base"), -1),
        ("blend", ("topology", "sizes", 1), 3),
        ("rare", ("decision",), None),
        ("rare", ("decision", "counts"), [1]),
        ("rare", ("calibration", "power"), 0.0),
    ],
)
def test_inconsistent_record_is_rejected(name, location, value, restore_sweep):
    record_path = restore_sweep(name) / "model/model.json"
    record = load_json(record_path)
    parent = record
    for step in location[:-1]:
        parent = parent[step]
    parent[location[-1]] = value
    record_path.write_text(json.dumps(record))
    with pytest.raises(CorruptFileError):
        load_model(record_path.parent)


@pytest.mark.parametrize("key", ["weights", "fill", "target_gain", "rotation", "low"])
@pytest.mark.parametrize(
    "corrupt_array",
    [lambda array: array[..., 1:], lambda array: array.astype(str), np.sum],
    ids=["shape", "dtype", "scalar"],
)
def test_inconsistent_array_is_rejected(key, corrupt_array, restore_sweep):
    path = restore_sweep("groups") / "model/networks.npz"
    with np.load(path) as stored:
        arrays = dict(stored)
    np.savez(path, **arrays | {key: corrupt_array(arrays[key])})
    with pytest.raises(CorruptFileError):
        load_model(path.parent)
