import pandas as pd
import pytest

from bpexp.errors import InputError
from bpexp.inspection.optimisation import thresholds
from bpexp.inspection.optimisation.expressions import format_constraint_list
from tests.inspection.tables import (
    GRADES,
    LAYERS,
    PARTS,
    STRENGTH,
    STRENGTH_NOISE_STD,
    compute_true_strength,
    generate_mixtures,
)
from tests.studies.using import OPTIMISATION_CASES, measure_regrets

SOLUTION_COUNT = 2
PREDICTED_STRENGTH = f"predicted_{STRENGTH}"


@pytest.fixture(autouse=True)
def reduced_solution_count(monkeypatch):
    """Each solution costs a separate search."""
    monkeypatch.setattr(thresholds, "MAX_SOLUTION_COUNT", SOLUTION_COUNT)


def capture_error_arguments(model, constraint_texts):
    with pytest.raises(InputError) as error:
        model.optimise(max=STRENGTH, where=constraint_texts)
    return error.value.args[0].arguments


def test_solutions_are_near_optimal_and_preserve_sums_and_integers(mixture_model, command):
    exit_code, stdout, _ = command(
        "optimize", mixture_model.directory.path, "--max", "强度", "-o", "best.csv"
    )
    assert exit_code == 0
    assert "best measured" in stdout
    solutions = pd.read_csv("best.csv")
    assert list(solutions) == [*generate_mixtures().columns[:6], *mixture_model.predict_table(solutions)]
    assert compute_true_strength(solutions)[0] > 65 - STRENGTH_NOISE_STD
    assert solutions[PARTS].sum(axis=1).to_numpy() == pytest.approx(100, abs=1e-8)
    assert solutions[LAYERS].dtype == int
    assert len(solutions.drop_duplicates()) == SOLUTION_COUNT
    assert solutions[PREDICTED_STRENGTH].is_monotonic_decreasing
    assert solutions[PREDICTED_STRENGTH].to_numpy() == pytest.approx(mixture_model.predict(solutions)[:, 0])
    assert solutions.prediction_note.isna().all()


def test_solutions_satisfy_input_and_output_constraints(mixture_model):
    constraint_texts = ["树脂 + filler = 62.5", f"grade != {GRADES[1]}", "cost <= 6.5", "idle = 0.123456"]
    result = mixture_model.optimise(max=STRENGTH, where=constraint_texts)
    solutions = result.table
    assert (solutions[PARTS[0]] + solutions.filler).to_numpy() == pytest.approx(62.5, abs=1e-8)
    assert (solutions.grade != GRADES[1]).all()
    assert (solutions.predicted_cost <= 6.5).all()
    assert (solutions.idle == 0.123456).all()
    # The constrained maximum is at 3 layers and 35% of the first part.
    assert compute_true_strength(solutions)[0] > 57 - STRENGTH_NOISE_STD
    assert result.measured.empty
    assert result.notes
    for note in result.notes:
        assert note.render("en") in repr(result)
        assert note.render("zh") != note.render("en")


@pytest.mark.slow
def test_aim_has_priority_over_other_objective(mixture_model):
    result = mixture_model.optimise(aim=f"{STRENGTH}=55", min="cost", where="grade = C")
    assert result.table[PREDICTED_STRENGTH].to_numpy() == pytest.approx(55, abs=0.05)
    assert result.measured.grade.tolist() == ["C"]


@pytest.mark.slow
def test_unreachable_aim_is_reported_with_its_deviation(mixture_model):
    result = mixture_model.optimise(aim="cost=100", where="idle=0.5")
    arguments = result.notes[0].arguments
    assert arguments["objective"] == "cost=100"
    assert float(arguments["deviation"]) == pytest.approx(100 - result.table.predicted_cost[0], abs=0.05)


@pytest.mark.slow
def test_conflicting_objectives_give_pareto_front(mixture_model, command):
    exit_code, stdout, _ = command(
        "optimise", mixture_model.directory.path, "--max", STRENGTH, "--min", "cost", "-o", "front.csv"
    )
    assert exit_code == 0
    assert "trade_off.png" in stdout
    solutions = pd.read_csv("front.csv")
    assert len(solutions) > 5
    assert solutions[PREDICTED_STRENGTH].is_monotonic_decreasing
    assert solutions.predicted_cost.is_monotonic_decreasing


@pytest.mark.parametrize(
    ("constraint_texts", "expected_texts"),
    [
        (["idle <= 0.5", "filler <= 20", "filler >= 30"], ["filler <= 20", "filler >= 30"]),
        (["grade = C", "grade = 甲"], ["grade = C", "grade = 甲"]),
    ],
)
def test_error_names_only_contradictory_constraints(mixture_model, constraint_texts, expected_texts):
    arguments = capture_error_arguments(mixture_model, constraint_texts)
    assert arguments["constraints"] == format_constraint_list(expected_texts)
    assert "ranges" not in arguments


@pytest.mark.parametrize(
    ("text", "name", "is_integer"), [("idle >= 5", "idle", False), (f"{LAYERS} = 2.5", LAYERS, True)]
)
def test_error_gives_range_of_input_that_cannot_meet_constraint(mixture_model, text, name, is_integer):
    arguments = capture_error_arguments(mixture_model, [text])
    assert arguments["constraints"] == format_constraint_list([text])
    (range_clause,) = arguments["ranges"].parts
    assert range_clause.arguments["name"] == name
    assert ("integer" in range_clause.template) == is_integer


def test_error_mentions_violated_invariant_of_data(mixture_model):
    arguments = capture_error_arguments(mixture_model, ["树脂 >= 60", "filler >= 60"])
    *range_clauses, invariant_clause = arguments["ranges"].parts
    assert [clause.arguments["name"] for clause in range_clauses] == PARTS
    assert "sum" in invariant_clause.template


def test_error_gives_nearest_value_of_infeasible_output(mixture_model):
    arguments = capture_error_arguments(mixture_model, ["cost <= -5"])
    assert arguments["constraints"] == format_constraint_list(["cost <= -5"])
    assert str(arguments["values"]).startswith("cost ")


def test_class_can_be_objective(fault_model):
    result = fault_model.optimise(max="state=fault")
    assert (result.table.c + result.table.d)[0] > 2.5
    assert result.measured.state.tolist() == ["fault"]


def test_class_can_be_constraint(fault_model):
    solutions = fault_model.optimise(max="c + d", where="state = ok").table
    assert (solutions.predicted_state == "ok").all()
    assert 1 < (solutions.c + solutions.d)[0] < 2.7


@pytest.mark.slow
@pytest.mark.parametrize("case", OPTIMISATION_CASES.values(), ids=OPTIMISATION_CASES.keys())
def test_mean_regret_is_below_noise_std(case):
    solution_regrets, _ = measure_regrets(case, replicate_count=3).T
    assert solution_regrets.mean() < case.noise_std
