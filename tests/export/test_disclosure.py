"""No export holds a training row or a local path."""

import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import bpexp
from bpexp.export.exporter import EXPORT_SUFFIXES

ROW_COUNT = 160
INPUT_NAMES = ["age", "salary", "bmi"]
PRIVATE_DIRECTORY_NAME = "zq_private_directory"
PLANTED_TEXT = "zq confidential remark"
PLANTED_ID_PREFIX = "ZQID"


def generate_people():
    """Return a table whose numbers have enough digits that none can occur in a file by chance."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal([45, 60_000, 25], [12, 15_000, 4], (ROW_COUNT, 3)), columns=INPUT_NAMES)
    table["smoker"] = rng.choice(["no", "yes"], ROW_COUNT)
    table["cost"] = 3 * table.age + 5 * table.bmi + 80 * (table.smoker == "yes") + rng.normal(0, 5, ROW_COUNT)
    return table


def train_private_model(table, tmp_path_factory, *overrides):
    data_path = tmp_path_factory.mktemp(PRIVATE_DIRECTORY_NAME) / "table.csv"
    table.to_csv(data_path, index=False)
    locations = (f"data.path={data_path}", f"out={data_path.parent / 'runs'}")
    result = bpexp.sweep(*locations, "net.hidden=2", "repeats=2", "track=false", *overrides)
    return bpexp.load(result.folder)


@pytest.fixture(scope="module")
def people_model(tmp_path_factory):
    table = generate_people().astype({"bmi": object})
    table.loc[7, "bmi"] = PLANTED_TEXT
    table.insert(0, "id", [f"{PLANTED_ID_PREFIX}{index:04d}" for index in range(ROW_COUNT)])
    return train_private_model(table, tmp_path_factory)


@pytest.fixture(scope="module")
def series():
    noise = np.random.default_rng(0).normal(0, 1, ROW_COUNT)
    return pd.DataFrame({"load": 50 + 10 * np.sin(np.arange(ROW_COUNT) / 2) + noise})


@pytest.fixture(scope="module")
def series_model(series, tmp_path_factory):
    return train_private_model(series, tmp_path_factory, "data.lags=3")


def read_export_text(path):
    if path.suffix != ".xlsx":
        return path.read_text(encoding="utf-8")
    with zipfile.ZipFile(path) as archive:
        return "".join(archive.read(name).decode() for name in archive.namelist())


def find_quoted_cells(text, cells):
    """Return which of `cells` occur as a number in `text`, to 9 significant digits."""
    numbers = np.unique(np.array(re.findall(r"\d+\.\d+", text), float))
    return np.isclose(np.abs(cells)[..., None], numbers, rtol=1e-9, atol=0).any(axis=-1)


def read_page_data(model, tmp_path):
    text = read_export_text(model.export(tmp_path / "model.html"))
    return json.JSONDecoder().raw_decode(text.partition("const MODEL = ")[2])[0]


@pytest.mark.parametrize("suffix", EXPORT_SUFFIXES)
def test_export_has_no_row_text_cell_or_path(people_model, suffix, tmp_path):
    text = read_export_text(people_model.export(tmp_path / f"model{suffix}"))
    for private_text in (PRIVATE_DIRECTORY_NAME, str(tmp_path), PLANTED_TEXT, PLANTED_ID_PREFIX):
        assert private_text not in text
    is_quoted = find_quoted_cells(text, generate_people()[[*INPUT_NAMES, "cost"]].to_numpy())
    assert not is_quoted[:, :3].all(axis=1).any()
    # Only the bounds of the ranges: the model's, and that of each of the two networks' training rows.
    assert is_quoted.sum(axis=0).max() <= 6


@pytest.mark.parametrize("suffix", EXPORT_SUFFIXES)
def test_export_has_no_last_values_of_series(series_model, series, suffix, tmp_path):
    text = read_export_text(series_model.export(tmp_path / f"model{suffix}"))
    assert not find_quoted_cells(text, series.load.to_numpy()[-3:]).any()


def test_workbook_example_of_differenced_series_is_complete(series_model, tmp_path):
    assert np.isinf(series_model.column_max).all()
    example_row = pd.read_excel(series_model.export(tmp_path / "model.xlsx"), engine="openpyxl").iloc[0, :3]
    assert example_row.between(45, 55).all()


def test_inverting_page_coordinates_recovers_no_row(people_model, tmp_path):
    domain = read_page_data(people_model, tmp_path)["domain"]
    axes = np.array(domain["principalAxes"])
    axis_corrections = np.diag(np.array(domain["axisScales"]) - domain["orthogonalScale"])
    whitening = domain["orthogonalScale"] * np.eye(3) + axes.T @ axis_corrections @ axes
    z_scores = np.array(domain["clusterCentres"])[:, :3] @ np.linalg.inv(whitening)

    # The inversion is correct: it gives the clusters' means.
    mean_rows = people_model.diagnostics.applicability_domain.clusters.mean_rows
    np.testing.assert_allclose(z_scores * domain["scale"] + domain["centre"], mean_rows[:, :3])
    true_z_scores = (generate_people()[INPUT_NAMES].to_numpy() - domain["centre"]) / domain["scale"]
    assert len(z_scores) <= ROW_COUNT // 10
    assert cdist(z_scores, true_z_scores).min() > 0.01


def test_page_has_rounded_target_range(people_model, tmp_path):
    ((minimum, maximum),) = read_page_data(people_model, tmp_path)["targetRanges"]
    costs = generate_people().cost.iloc[people_model.diagnostics.train_indices]
    assert (minimum, maximum) == (costs.min() // 10 * 10, costs.max() // 10 * 10 + 10)


def test_page_opens_on_synthetic_row_within_domain(people_model, tmp_path):
    inputs = read_page_data(people_model, tmp_path)["inputs"]
    initial_row = np.array([column["initialValue"] for column in inputs])
    step_sizes = np.array([column["step"] for column in inputs])
    differences = np.abs(generate_people()[INPUT_NAMES].to_numpy() - initial_row[:3])
    assert (differences > step_sizes[:3]).any(axis=1).all()
    assert not people_model.diagnostics.compute_out_of_domain_mask(initial_row[None])[0]
