from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bpexp.data.dataset import Column, Schema
from bpexp.io import read_inference_data
from bpexp.models.plain_rows import PlainRowConverter

NUMERIC = Schema("table", "regression", (Column("a"), Column("b (mm)", unit="mm")), (Column("y"),))
MIXED = replace(NUMERIC, inputs=(Column("a"), Column("kind", levels=("1", "NA", "red"))))
ONE_INPUT = replace(NUMERIC, inputs=(Column("a"),))


@pytest.mark.parametrize(
    ("schema", "rows"),
    [
        (NUMERIC, np.array([[1.5, np.nan], [-999, 2]])),
        (NUMERIC, np.array([1, 2])),
        (NUMERIC, np.array([[0.1, 2]], np.float32)),
        (NUMERIC, [0.1, 2]),
        (NUMERIC, [(0.1, 2), [np.nan, np.float64(3)]]),
        (NUMERIC, {"b (mm)": 2, "note": "text", "a": 0.1}),
        (NUMERIC, [{"a": 1, "b (mm)": 2}, {"b (mm)": 4.5, "a": 3}]),
        (NUMERIC, pd.DataFrame({"y": [0, 1], "b (mm)": np.float32([0.1, 2]), "a": [3, 4]})),
        (MIXED, {"a": 1, "kind": "NA"}),
        (MIXED, [[1.5, "red"], [2, "1"]]),
        (MIXED, pd.DataFrame({"a": [1.5], "kind": pd.Categorical(["red"])})),
        (ONE_INPUT, [3]),
    ],
)
def test_plain_rows_convert_as_they_parse(schema, rows):
    np.testing.assert_array_equal(
        PlainRowConverter(schema).convert_rows(rows), read_inference_data(rows, schema).x, strict=True
    )


@pytest.mark.parametrize(
    ("schema", "rows"),
    [
        (NUMERIC, np.array([[1, np.inf]])),
        (NUMERIC, np.zeros((0, 2))),
        (NUMERIC, np.zeros((1, 3))),
        (NUMERIC, []),
        (NUMERIC, [[1, 2], [3]]),
        (NUMERIC, [10**400, 1]),
        (NUMERIC, {"a": 1}),
        (NUMERIC, {"a": 1, "b (cm)": 2}),
        (NUMERIC, {"a": 1, "b (mm)": "2 cm"}),
        (NUMERIC, {"a": True, "b (mm)": 2}),
        (NUMERIC, {"a": 1, "b (mm)": 2, "id": [1, 2]}),
        (NUMERIC, pd.DataFrame([[1, 2, 3]], columns=["a", "b (mm)", "a"])),
        (ONE_INPUT, pd.DataFrame({"a": pd.to_datetime(["2024-01-01"]).as_unit("ns")})),
        (ONE_INPUT, [1, 2]),
        (MIXED, {"a": 1, "kind": "Red"}),
        (MIXED, np.array([[1.0, 1.0]])),
        (replace(NUMERIC, missing_value_codes=("-999",)), [-999, 1]),
        (replace(NUMERIC, has_header=False), {"a": 1, "b (mm)": 2}),
    ],
)
def test_other_rows_are_left_to_the_parser(schema, rows):
    assert PlainRowConverter(schema).convert_rows(rows) is None
