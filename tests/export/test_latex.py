import re

import numpy as np
import pytest

from bpexp.errors import InputError
from bpexp.export.latex_escaping import escape_latex
from bpexp.export.thresholds import MAX_LATEX_WEIGHT_COUNT
from tests.export.models import assert_predictions_match, build_mixed_case, save_and_export

# Applied in order, these convert an equation to a Python statement: a^{(1)}_{2} becomes a1[2].
LATEX_TO_PYTHON_SUBSTITUTIONS = [
    (r"\{\\times\}10\^\{(-?\d+)\}", r"e\1"),
    (r"\\bar u", "fill_values"),
    (r"\\sqrt\{(.*)\^2\}", r"(\1**2)**0.5"),
    (r"\^2 \+", "**2 +"),
    (r"\\sum_k \\exp\(n_k\)", "sum(exp(n[k]) for k in units)"),
    (r"\^\{[(\[](\d+)[)\]]\}", r"\1"),
    (r"\[(x_\{\d+\}) = (\d+)\]", r"encode_level(\1, \2)"),
    (r"_\{?(\d+|j)\}?", r"[\1]"),
    (r"\|(.*)\|", r"abs(\1)"),
    (r"\\cdot|\\,", "*"),
    (r"[\\\n]", ""),
]
VECTOR_NAMES = [*"uzspnyvqP", "fill_values", "a1", "a2", "a3", "a4", "y1", "y2", "y3", "y4", "y5"]


def find_equations(source):
    return re.findall(r"^\\eq\{(.*?)\}$(?!\n  )", source, re.MULTILINE | re.DOTALL)


def execute_equation(equation, namespace):
    for pattern, replacement in LATEX_TO_PYTHON_SUBSTITUTIONS:
        equation = re.sub(pattern, replacement, equation)
    exec(equation.strip(), namespace)


def evaluate_document(source, row):
    """Evaluate all equations for the encoded `row`. Return the probabilities P, or else the predictions y."""
    namespace = {name: {} for name in VECTOR_NAMES}
    namespace |= {
        "x": dict(enumerate(row, 1)),
        "tanh": np.tanh,
        "exp": np.exp,
        "ln": lambda value: np.log(value) if value > 0 else np.nan,
        "encode_level": lambda code, level: code if np.isnan(code) else float(code + 1 == level),
    }
    feature_section, remainder = source.split(r"\subsection*{Prediction}")
    ensemble_section, network_sections = remainder.split(r"\section*", 1)

    for equation in find_equations(feature_section):
        execute_equation(equation, namespace)
    features = namespace["u"]
    for equation in find_equations(network_sections) + find_equations(ensemble_section):
        if r"\qquad" in equation:  # an activation, for each unit j
            activation_equation, unit_range = equation.split(r", \qquad")
            namespace["units"] = range(1, int(unit_range.split()[-1]) + 1)
            for unit_number in namespace["units"]:
                namespace["j"] = unit_number
                execute_equation(activation_equation, namespace)
        elif r"\quad" in equation:  # a scaled feature, and its fill value
            scaling_equation, fill_equation = equation.split(r", \quad")
            execute_equation(fill_equation, namespace)
            namespace["u"] = {
                number: namespace["fill_values"].get(number) if np.isnan(value) else value
                for number, value in features.items()
            }
            execute_equation(scaling_equation, namespace)
        else:
            execute_equation(equation, namespace)
    return list((namespace["P"] or namespace["y"]).values())


@pytest.fixture(scope="module")
def export_directory(export_all_cases):
    return export_all_cases(".tex")


def test_equations_match_model(export_directory, cases):
    for name, case in cases.items():
        source = (export_directory / f"{name}.tex").read_text(encoding="utf-8")
        outputs = [evaluate_document(source, row) for row in case.table[:3]]
        assert_predictions_match(outputs, case.expected_outputs[:3], name)


@pytest.mark.parametrize("name", ["all_elliot", "deep_whitened", "calibrated", "series"])
def test_document_compiles_without_overfull_boxes_or_missing_glyphs(name, export_directory, run_program):
    output = run_program(
        "pdflatex", "-halt-on-error", "-no-shell-escape", f"{name}.tex", cwd=export_directory
    )
    assert "Overfull" not in output
    assert "Missing character" not in (export_directory / f"{name}.log").read_text(encoding="latin-1")


def test_escaped_text_compiles_and_ascii_round_trips(export_directory, run_program):
    preamble = (export_directory / "labels.tex").read_text(encoding="utf-8").split(r"\begin{document}")[0]
    ascii_text = "".join(map(chr, range(33, 127))) + r"--!`?`^^5cinput{x}"
    other_code_points = [*range(32), *range(127, 0x460), *range(0x2000, 0x2190), *range(0xFF00, 0xFF70)]
    other_text = "".join(map(chr, other_code_points)) + "強度强度🙂"
    body = f"{escape_latex(ascii_text)}\n\n{escape_latex(other_text)}"
    source = rf"{preamble}\begin{{document}}\raggedright {body}\end{{document}}"
    (export_directory / "characters.tex").write_text(source, encoding="utf-8")

    run_program("pdflatex", "-halt-on-error", "-no-shell-escape", "characters.tex", cwd=export_directory)
    extracted_text = run_program("pdftotext", "characters.pdf", "-", cwd=export_directory)
    assert ascii_text in "".join(extracted_text.split())


def test_weight_limit_rejects_ensemble_but_not_single_network(tmp_path):
    model = build_mixed_case(hidden_sizes=(200,), network_count=10).model
    output_path = tmp_path / "long.tex"
    with pytest.raises(InputError, match="--single") as error:
        save_and_export(model, output_path)
    assert error.value.args[0].arguments["limit"] == MAX_LATEX_WEIGHT_COUNT
    save_and_export(model.select_best_network(), output_path)
    assert output_path.is_file()
