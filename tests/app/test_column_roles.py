import numpy as np
import pandas as pd
import pytest

from bpexp.app.column_roles import ColumnRole, assign_role, get_column_roles
from bpexp.app.preview import load_preview


@pytest.fixture
def form(upload_frame):
    generator = np.random.default_rng(0)
    row_count = 60
    columns = {
        "No.": range(1, row_count + 1),
        "Patient ID": np.repeat([f"P{index}" for index in range(20)], 3),
        "date": pd.date_range("2020-01-01", periods=row_count).strftime("%Y-%m-%d"),
        "dose, mg": generator.integers(1, 5, row_count),
        "it's": np.where(np.arange(row_count) < 4, np.nan, generator.uniform(1, 2, row_count)),
        "mass (kg)": generator.uniform(50, 90, row_count),
        "y": generator.normal(size=row_count),
    }
    return upload_frame(pd.DataFrame(columns))


def change_role(form, workspace, name, role):
    form = assign_role(form, load_preview(form, workspace), name, role)
    preview = load_preview(form, workspace)
    assert preview.error is None
    return form, get_column_roles(preview)


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("No.", ColumnRole.INPUT),
        ("Patient ID", ColumnRole.CATEGORY),
        ("Patient ID", ColumnRole.UNUSED),
        ("date", ColumnRole.UNUSED),
        ("dose, mg", ColumnRole.CATEGORY),
        ("dose, mg", ColumnRole.GROUP),
        ("it's", ColumnRole.UNUSED),
        ("mass (kg)", ColumnRole.WEIGHT),
        ("mass (kg)", ColumnRole.TARGET),
        ("y", ColumnRole.INPUT),
        ("y", ColumnRole.UNUSED),
    ],
)
def test_one_change_gives_the_role_and_another_restores_it(form, workspace, name, role):
    original_role = get_column_roles(load_preview(form, workspace))[name]
    assert original_role is not role
    form, roles = change_role(form, workspace, name, role)
    assert roles[name] is role
    _, roles = change_role(form, workspace, name, original_role)
    assert roles[name] is original_role


def test_target_replaces_and_extra_target_adds(form, workspace):
    form, _ = change_role(form, workspace, "No.", ColumnRole.INPUT)  # so that data.inputs is explicit
    form, roles = change_role(form, workspace, "it's", ColumnRole.TARGET)
    assert (roles["it's"], roles["y"]) == (ColumnRole.TARGET, ColumnRole.INPUT)
    _, roles = change_role(form, workspace, "y", ColumnRole.EXTRA_TARGET)
    assert [name for name in roles if roles[name] is ColumnRole.TARGET] == ["it's", "y"]


def test_profile_has_unit_missing_count_and_histogram(form, workspace):
    preview = load_preview(form, workspace)
    profiles = {name: preview.build_profile(index) for index, name in enumerate(preview.column_names)}
    assert profiles["mass (kg)"].unit == "kg"
    assert (profiles["it's"].missing_count, sum(profiles["it's"].bar_heights)) == (4, 56)
    assert profiles["Patient ID"].level_count == 20


def test_columns_stay_editable_after_an_error(form, workspace):
    form = form.update({"data.target": "absent"})
    assert load_preview(form, workspace).error
    _, roles = change_role(form, workspace, "y", ColumnRole.TARGET)
    assert roles["y"] is ColumnRole.TARGET
