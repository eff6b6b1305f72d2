"""Files from public repositories, compared with the descriptions in their SOURCES.md."""

import numpy as np
import pytest

from bpexp.data.decisions import DecisionKind
from bpexp.io import read_inference_data
from tests.io.helpers import find_decisions

TRAFFIC_TARGETS = ("公路客运量", "公路货运量")


@pytest.mark.parametrize(
    ("file_name", "settings", "row_count", "input_count", "target_names", "class_count", "missing_count"),
    [
        ("uci/concrete.csv", {}, 1030, 8, ["strength"], 0, 0),
        ("uci/energy_efficiency.csv", {"target": "9-10"}, 768, 8, ["heatload", "coolload"], 0, 0),
        ("uci/abalone.csv", {}, 4177, 8, ["9"], 0, 0),
        ("uci/winequality-red.csv", {}, 1599, 11, ["quality"], 0, 0),
        ("uci/auto-mpg.data", {"target": "mpg"}, 398, 7, ["mpg"], 0, 6),
        ("uci/pima-indians-diabetes.csv", {}, 768, 8, ["9"], 2, 0),
        ("uci/yearly-sunspots.csv", {}, 309, 0, ["SUNACTIVITY"], 0, 0),
        ("uci/airline-passengers.csv", {}, 144, 0, ["Passengers"], 0, 0),
        ("wild/highway_traffic.xls", {"target": TRAFFIC_TARGETS}, 19, 3, list(TRAFFIC_TARGETS), 0, 0),
        ("wild/octane_spectra.xlsx", {"target": "辛烷值"}, 50, 401, ["辛烷值"], 0, 0),
        ("wild/octane_spectra.mat", {}, 50, 401, ["Y"], 0, 0),
        ("wild/pm25_no_header.xlsx", {"target": "5", "inputs": "6-10"}, 1177, 5, ["5"], 0, 0),
        ("wild/watermelon_gbk.csv", {}, 17, 8, ["好瓜"], 2, 0),
        ("wild/air_quality_semicolon.csv", {}, 9357 - 366, 12, ["AH"], 0, 12944),
        ("wild/silva_onehot.txt", {}, 130, 4, ["d1", "d2", "d3"], 3, 0),
        ("wild/pv_power_title_rows.xlsx", {"target": "15:00"}, 59, 8, ["15:00"], 0, 0),
        ("wild/wheat_futures.csv", {"target": "Last"}, 6462, 5, ["Last"], 0, 4),
        ("digits/semeion.data", {}, 1593, 256, [str(number) for number in range(257, 267)], 10, 0),
        ("digits/mnist_5k.csv.gz", {"image": (28, 28)}, 5000, 784, ["785"], 10, 0),
    ],
)
def test_shape_matches_source_description(
    read_data,
    shared_data,
    file_name,
    settings,
    row_count,
    input_count,
    target_names,
    class_count,
    missing_count,
):
    description = read_data(shared_data / file_name, **settings).describe()
    assert description["rows"] == row_count
    assert len(description["inputs"]) == input_count
    assert description["targets"] == target_names
    assert len(description["classes"]) == class_count
    assert description["missing_values"] == missing_count


@pytest.mark.parametrize(
    ("file_name", "class_sizes"), [("silva_onehot.txt", [42, 45, 43]), ("watermelon_gbk.csv", [9, 8])]
)
def test_class_sizes(read_data, shared_data, file_name, class_sizes):
    assert np.bincount(read_data(shared_data / "wild" / file_name).labels).tolist() == class_sizes


def test_air_quality_has_decimal_commas_and_hourly_times(read_data, shared_data):
    dataset = read_data(shared_data / "wild/air_quality_semicolon.csv", series=True)
    assert dataset.x[0, :4].tolist() == [2.6, 1360, 150, 11.9]
    assert np.isnan(dataset.x[:, 2]).sum() == 8443
    assert str(dataset.times[0]) == "2004-03-10T18:00:00"
    assert (np.diff(dataset.times) == np.timedelta64(1, "h")).all()


def test_river_flow_outliers_are_kept_and_listed(read_data, shared_data):
    dataset = read_data(shared_data / "wild/river_ouse.xlsx", series=True, target="Skelton", missing="-999")
    assert dataset.x.shape == (1461, 7)
    assert np.isnan(dataset.x).sum() + np.isnan(dataset.y).sum() == 8
    assert any("80000" in decision.examples for decision in find_decisions(dataset, DecisionKind.OUTLIERS))


def test_wheat_futures_are_sorted_by_time(read_data, shared_data):
    dataset = read_data(shared_data / "wild/wheat_futures.csv", series=True, target="Last")
    assert str(dataset.times[-1]).startswith("2021-03-12")
    assert dataset.y[-1, 0] == 641.75


@pytest.mark.slow
def test_inference_rows_in_workbooks_and_mat_file(read_data, shared_data):
    directory = shared_data / "wild"
    traffic_schema = read_data(directory / "highway_traffic.xls", target=TRAFFIC_TARGETS).schema
    traffic = read_inference_data(directory / "highway_traffic_new.xls", traffic_schema)
    assert traffic.x[0].tolist() == [73.39, 3.9635, 0.988]

    workbook_path = directory / "octane_spectra.xlsx"
    mat_path = directory / "octane_spectra.mat"
    from_workbook = read_inference_data(workbook_path, read_data(workbook_path, target="2").schema)
    from_mat_file = read_inference_data(mat_path, read_data(mat_path).schema)
    assert np.isnan(from_workbook.y[:, 0]).tolist() == [False] * 50 + [True] * 10
    np.testing.assert_allclose(from_mat_file.x, from_workbook.x[50:])
