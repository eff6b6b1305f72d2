"""The time column of a table that is not read as a time series."""

import numpy as np
import pytest

from bpexp.storage.array_serialisation import deserialise_dataset, serialise_dataset
from tests.io.helpers import format_csv, get_input_names
from tests.io.roles.sample_columns import A, B, Y


def test_times_row_numbers_and_ids_survive_serialisation(read_data, write_file):
    text = (
        "Trial\nid,when,a,y\n"
        "07,2024-03-02,1.5 kg,2.5\n08,,2 kg,3.5\n09,2024-03-02,3 kg,\n10,2024-03-01,1 kg,1\n"
    )
    dataset = read_data(text, test_path=write_file("y,a,id\n4.5,2 kg,x\n", "test.csv"))
    restored = deserialise_dataset(serialise_dataset(dataset), dataset.schema)
    assert restored.schema.time_column == "when"
    assert not restored.schema.is_time_series
    assert restored.schema.inputs[0].unit == "kg"
    dates = restored.times.astype("datetime64[D]").astype(str)
    assert dates.tolist() == ["2024-03-02", "NaT", "2024-03-01", "NaT"]
    assert restored.row_numbers.tolist() == [3, 4, 6, 2]
    assert restored.ids["id"].tolist() == ["07", "08", "10", "x"]


def test_explicit_time_column_is_not_input(read_data):
    dataset = read_data(format_csv(k=B, a=A, y=Y), time="k")
    assert dataset.times.tolist() == B.tolist()
    assert get_input_names(dataset) == ["a"]


@pytest.mark.parametrize("name", ["Year", "TAHUN", "Година"])
def test_years_are_detected_in_any_language(read_data, name):
    years = np.delete(np.arange(1990, 2022), [3, 9])
    dataset = read_data(format_csv(**{name: years}, a=A[:30], y=Y[:30]))
    assert get_input_names(dataset) == ["a"]
    assert dataset.schema.time_column == name
