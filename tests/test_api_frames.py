"""Sweeps of a table in memory, and results in a notebook."""

import io
import shutil
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import bpexp
from bpexp.data.source import DataSource
from bpexp.io import read_dataset
from bpexp.io.writers.frame_snapshot import FrameSnapshot

ROW_COUNT = 48
SETTINGS = {"algo": "lm", "net": {"hidden": [1, 2]}, "train.epochs": 4, "baselines": "none", "jobs": 1}
TARGET = '<b>强度, "y"</b>'


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    x = rng.random(ROW_COUNT)
    return pd.DataFrame(
        {
            "x 1": x,
            TARGET: np.sin(3 * x) + rng.normal(0, 0.1, ROW_COUNT),
            "kind": pd.Categorical(rng.choice(["red", "blue"], ROW_COUNT)),
            "count": pd.array(rng.choice([1, 2, 5, 9, None], ROW_COUNT), "Int64"),
            "flag": pd.array(rng.choice([True, False, None], ROW_COUNT), "boolean"),
        },
        index=rng.permutation(ROW_COUNT),
    )


def read_snapshot(table, tmp_path):
    (tmp_path / "frame.parquet").write_bytes(FrameSnapshot.from_table("data", table).content)
    return read_dataset(DataSource(path=str(tmp_path / "frame.parquet")))


def test_frame_gives_the_result_of_its_file(quick_sweep, write_table, frame):
    frame.insert(0, "day", pd.date_range("2020-01-01", periods=ROW_COUNT))
    settings = SETTINGS | {"data.target": TARGET}
    from_frame = quick_sweep(settings, data=frame)
    from_file = quick_sweep(settings, write_table(frame))
    scores = [result.trials.filter(regex="^(train|val|test)_") for result in (from_frame, from_file)]
    pd.testing.assert_frame_equal(*scores, check_exact=True)
    np.testing.assert_array_equal(from_frame.model.predict(frame), from_file.model.predict(frame))


def test_sweep_of_frame_needs_only_its_directory(quick_sweep, command, frame, tmp_path):
    result = quick_sweep(frame[["x 1", TARGET]], SETTINGS, "split=random")
    shutil.rmtree(tmp_path / "runs" / "frames")
    assert command("rerun", "latest", "track=false")[0] == 0
    (result.folder / "summary.json").unlink()
    assert command("resume", result.folder, "track=false")[0] == 0
    extended = bpexp.extend(result, {"net.hidden": [(2, 2)]}, track=False)
    assert extended.trials["configuration"].nunique() == 3


def test_rejected_sweep_leaves_no_copy_of_the_frame(quick_sweep, frame, tmp_path):
    with pytest.raises(bpexp.InputError, match="no such column"):
        quick_sweep(frame, {"data.target": "absent"})
    assert not list(tmp_path.rglob("*.parquet"))


@pytest.mark.parametrize(
    ("index", "time_column"),
    [
        (pd.date_range("2020", periods=ROW_COUNT, freq="h", tz="Asia/Shanghai"), "index"),
        (pd.period_range("2020-01", periods=ROW_COUNT, freq="M", name="month"), "month"),
        (pd.Index(range(100, 100 + ROW_COUNT)), None),
    ],
)
def test_index_is_never_the_target(frame, tmp_path, index, time_column):
    schema = read_snapshot(frame[["x 1", TARGET]].set_axis(index), tmp_path).schema
    assert [column.name for column in (*schema.inputs, *schema.targets)] == ["x 1", TARGET]
    assert schema.time_column == time_column


def test_only_unordered_numeric_categories_are_categorical(frame, tmp_path):
    codes = np.random.default_rng(1).choice([3, 7, 20], (2, ROW_COUNT))
    table = pd.DataFrame(
        {0: pd.Categorical(codes[0]), 1: pd.Categorical(codes[1], ordered=True), 2: frame["x 1"].to_numpy()}
    )
    schema = read_snapshot(table, tmp_path).schema
    assert [(column.name, column.levels) for column in schema.inputs] == [
        ("0", ("3", "7", "20")),
        ("1", None),
    ]


def test_array_and_dict_are_tables():
    for table in (np.array([[1.5, 2.0]]), {"1": [1.5], "2": [2.0]}):
        content = FrameSnapshot.from_table("data", table).content
        assert pd.read_parquet(io.BytesIO(content)).to_dict("list") == {"1": [1.5], "2": [2.0]}


def test_notebook_display_shows_text_as_text(quick_sweep, frame, monkeypatch):
    monkeypatch.setattr("bpexp.comparison.report.write_document", lambda *_, **__: None)
    table = frame[["x 1", TARGET]]
    comparison = quick_sweep(SETTINGS, "split=random", data=[table, table[:40]])
    result = comparison.sweeps[0]
    parser = HTMLParser()
    tags = []
    texts = []
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.handle_data = texts.append
    for displayed in (comparison, result, result.model):
        parser.feed(displayed._repr_html_())
    assert tags.count("table") == 3
    assert "b" not in tags
    assert TARGET in texts
    assert str(result.summary.recommendation).splitlines()[0] in texts
