"""ARFF attributes and the index of a Parquet file."""

import pandas as pd


def test_arff_nominal_and_date_attributes(read_data):
    description = read_data(
        "@relation r\n@attribute\t'when made' date 'yyyy-MM-dd'\n"
        "@attribute size {1,2}\n@attribute 'k g' {5,7,9}\n"
        "@data\n2024-01-01,1,9\n2024-01-02,?,5\n2024-01-03,2,7\n"
    ).describe()
    assert description["time"] == "when made"
    assert description["categorical"] == ["size"]
    assert description["classes"] == ["5", "7", "9"]


def test_sparse_arff_with_long_malformed_level_list(read_data):
    levels = ",".join(f"n{index}" for index in range(60))
    header = f"@relation r\n@attribute a real\n@attribute k {{{levels}, two words}} % kinds\n@data\n"
    assert read_data(header + "{0 1.5, 1 n7}\n{0 2.5}\n{1 n0}\n").describe()["classes"] == ["n0", "n7"]


def test_parquet_index_is_not_default_target(read_data, tmp_path):
    frame = pd.DataFrame({"depth": [2.5, 0.5, 7.5], "a": [1.5, 4, 2], "y": [3.5, 1, 8]})
    frame.set_index("depth").to_parquet(tmp_path / "d.parquet")
    assert read_data(tmp_path / "d.parquet").describe()["targets"] == ["y"]


def test_parquet_durations_are_seconds(read_data, tmp_path):
    durations = pd.to_timedelta([83.45, 90000.5, 2.25], unit="s")
    pd.DataFrame({"lap": durations, "y": [3.5, 1, 8]}).to_parquet(tmp_path / "d.parquet")
    assert read_data(tmp_path / "d.parquet").x[:, 0].tolist() == [83.45, 90000.5, 2.25]
