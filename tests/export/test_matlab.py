import json

import numpy as np
import pytest

from bpexp.errors import InputError
from tests.export.models import assert_predictions_match, save_and_export


def format_literal(value):
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "[]" if value is None else repr(value)


def format_case_call(name, case):
    """Return a statement that calls the function `name`, and stores its outputs in the struct `results`."""
    rows = "; ".join(", ".join(map(format_literal, row)) for row in case.rows)
    outputs = f"results.{name}_labels, results.{name}" if case.model.class_names else f"results.{name}"
    return f"[{outputs}] = {name}({{{rows}}});"


@pytest.fixture(scope="module")
def export_directory(export_all_cases):
    return export_all_cases(".m")


def test_octave_predictions_match_model(export_directory, cases, run_program):
    statements = [format_case_call(name, case) for name, case in cases.items()]
    statements += [
        f"results.matrix = one_input({cases['one_input'].table[:, 0].tolist()}');",
        "results.missing_values = no_hidden([-999 NaN 0 10; 300 NaN Inf 0.5]);",
        "try, one_input([1 2]); catch exception, results.column_count_error = exception.message; end",
        "try, one_input({'12,5'}); catch exception, results.number_format_error = exception.message; end",
        "file = fopen('results.json', 'w'); fputs(file, jsonencode(results)); fclose(file);",
    ]
    (export_directory / "run_cases.m").write_text("\n".join(statements), encoding="utf-8")
    # `nargin` parses each file, while syntax that Octave accepts and MATLAB rejects is an error.
    octave_commands = [
        "warning('error', 'Octave:language-extension')",
        *(f"nargin('{name}')" for name in cases),
        "warning('off', 'Octave:language-extension')",
        "run_cases",
    ]
    output = run_program(
        "octave", "--no-gui", "--norc", "--quiet", "--eval", "; ".join(octave_commands), cwd=export_directory
    )
    results = json.loads((export_directory / "results.json").read_bytes())

    for name, case in cases.items():
        outputs = np.reshape(results[name], case.raw_predictions.shape)
        assert_predictions_match(outputs, case.expected_outputs, name)
        if case.model.class_names:
            assert_predictions_match(results[f"{name}_labels"], case.expected_predictions[:, 0], name)
    assert_predictions_match(results["matrix"], cases["one_input"].raw_predictions[:, 0], "matrix")
    encoded_rows = np.array([[np.nan, np.nan, 0, 2], [300, np.nan, np.nan, 0]])
    expected = cases["no_hidden"].model.predict_raw(encoded_rows)[:, 0]
    assert_predictions_match(results["missing_values"], expected, "matrix with missing values")
    assert "1 columns" in results["column_count_error"]
    assert "plain numbers" in results["number_format_error"]
    assert "no category never seen" in output


def test_non_ascii_text_occurs_only_in_comments(export_directory):
    lines = (export_directory / "labels.m").read_text(encoding="utf-8").splitlines()
    assert any("水泥" in line for line in lines)
    assert all(line.isascii() for line in lines if not line.startswith("% "))


@pytest.mark.parametrize(
    "function_name",
    [
        *("my model", "2nd", "模型", "a-b", "x" * 64),  # not identifiers
        *("end", "true"),  # reserved words
        *("tanh", "size", "parse_entry", "predict_component_1", "get_networks_2"),  # called by the code
    ],
)
def test_invalid_function_name_is_rejected(function_name, cases, tmp_path):
    with pytest.raises(InputError, match="MATLAB") as error:
        save_and_export(cases["one_input"].model, tmp_path / f"{function_name}.m")
    assert error.value.args[0].arguments["file_name"] == f"{function_name}.m"
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]


@pytest.mark.parametrize("function_name", ["model", "net", "network", "predict", "m", "x", "BP_2"])
def test_function_is_named_after_file(function_name, cases, tmp_path):
    output_path = tmp_path / f"{function_name}.m"
    save_and_export(cases["one_input"].model, output_path)
    assert output_path.read_text(encoding="utf-8").startswith(f"function y = {function_name}(samples)\n")
