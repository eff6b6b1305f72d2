import ast
import runpy

import numpy as np
import pandas as pd
import pytest

from tests.export.models import assert_predictions_match

pytestmark = pytest.mark.filterwarnings("ignore:.*has no category")


@pytest.fixture(scope="module")
def export_directory(export_all_cases):
    return export_all_cases(".py")


@pytest.fixture(scope="module")
def modules(export_directory, cases):
    """The globals of each exported module, by case name."""
    return {name: runpy.run_path(export_directory / f"{name}.py") for name in cases}


def test_predictions_match_model(modules, cases):
    for name, case in cases.items():
        predictions = modules[name]["predict"](case.rows)
        assert_predictions_match(predictions.reshape(len(case.rows), -1), case.expected_predictions, name)
        if case.model.class_names:
            assert_predictions_match(modules[name]["predict_proba"](case.rows), case.expected_outputs, name)
            assert_predictions_match(modules[name]["scores"](case.rows), case.expected_outputs, name)


@pytest.mark.parametrize("name", ["all_tansig", "deep_whitened", "labels", "numbered", "one_input"])
def test_predict_accepts_frame_array_and_single_row(name, modules, cases):
    case = cases[name]
    predict = modules[name]["predict"]
    frame = pd.DataFrame(case.rows, columns=[column.name for column in case.model.columns])
    expected = case.model.predict(frame)
    assert_predictions_match(predict(frame.iloc[:, ::-1]), expected, name)
    assert_predictions_match(predict(frame.to_numpy()), expected, name)
    assert_predictions_match(predict(case.rows[0]), expected[:1], name)


def test_vector_is_one_column_for_model_with_one_input(modules):
    assert modules["one_input"]["predict"](np.arange(4)).shape == (4,)


def test_module_imports_only_numpy_and_standard_library(export_directory):
    tree = ast.parse((export_directory / "labels.py").read_bytes())
    imports = {node.names[0].name for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)}
    assert imports == {"numpy", "re", "unicodedata", "warnings"}


def test_input_names_are_escaped(modules, cases):
    assert modules["labels"]["INPUTS"] == [column.name for column in cases["labels"].model.columns]


def test_invalid_rows_raise_or_warn(modules):
    predict = modules["no_hidden"]["predict"]
    with pytest.raises(ValueError, match="needs these 4 inputs"):
        predict([[1, 2, 3]])
    with pytest.raises(ValueError, match="plain number, not '12,5'"):
        predict([["12,5", "A", 0, 2]])
    with pytest.warns(UserWarning, match="no category 'B'"):
        predict([[1, "B", 0, 2]])
