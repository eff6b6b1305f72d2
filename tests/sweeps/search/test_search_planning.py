"""The plan of an adaptive search, and the settings that it rejects before any training."""

import pytest

from bpexp.config.spec_builder import parse_sweep_spec
from bpexp.errors import InputError
from bpexp.storage.search_plan import list_rung_sizes
from bpexp.storage.serialisation import deserialise_record, serialise_record
from bpexp.storage.sweep_plan import SweepPlan
from bpexp.sweeps.planning.planner import plan_sweep
from bpexp.sweeps.planning.search_planning import build_rungs

SEARCH = ("algo=gd", "algo.lr=tag(log,interval(1e-4,1))", "trials=20")


def build_plan(*overrides):
    return plan_sweep(parse_sweep_spec(["data=iris", *overrides]), can_train=False)[0]


@pytest.mark.parametrize(
    ("repeat_count", "expected"),
    [
        (1, [(1, 1 / 9), (1, 1 / 3)]),
        (3, [(1, 1 / 3), (1, 1)]),
        (5, [(1, 1), (3, 1)]),
        (10, [(1, 1), (3, 1)]),
        (30, [(1, 1), (3, 1), (9, 1)]),
    ],
)
def test_rungs_limit_repeats_and_then_epochs(repeat_count, expected):
    assert [(rung.repeat_count, rung.epoch_fraction) for rung in build_rungs(repeat_count)] == expected


@pytest.mark.parametrize(("trial_count", "expected"), [(200, [200, 50, 13]), (6, [6, 2, 2]), (1, [1, 1, 1])])
def test_rung_sizes(trial_count, expected):
    assert list_rung_sizes(build_rungs(10), trial_count) == expected


def test_study_begins_with_the_sobol_points_and_survives_storage():
    sobol_plan = build_plan(*SEARCH)
    plan = build_plan(*SEARCH, "sampler=tpe", "pruner=halving")
    assert plan.configurations == sobol_plan.configurations[:8]
    assert (plan.configuration_count, plan.training_count) == (20, 20 + 5 * 2 + 2 * 7)
    stored = serialise_record(plan)
    assert set(stored["studies"][0]) == {
        "candidate",
        "settings",
        "ranges",
        "linked",
        "trials",
        "batch_size",
        "enqueued",
    }
    assert set(stored["studies"][0]["ranges"]["algo.lr"]) == {"low", "high", "log", "integer"}
    assert set(stored["rungs"][0]) == {"repeats", "epoch_fraction", "promoted_fraction", "min_promoted"}
    loaded_plan = deserialise_record(stored, SweepPlan)
    assert (loaded_plan.studies, loaded_plan.rungs) == (plan.studies, plan.rungs)


def test_only_an_adaptive_search_replaces_the_nested_split():
    assert build_plan(*SEARCH).split.name == "nested"
    for setting in ("sampler=tpe", "pruner=halving"):
        plan = build_plan(*SEARCH, setting)
        assert (plan.split.name, plan.should_refit_after_test) == ("kfold", True)
        (decision,) = [decision for decision in plan.decisions if setting in str(decision.evidence)]
        assert build_plan(*SEARCH, setting, *decision.override).split.name == "random"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ((*SEARCH, "sampler=tpe", "split=nested"), "sampler=tpe cannot be used with split=nested"),
        (("net.hidden=1:9", "pruner=halving", "split=nested"), "pruner=halving cannot be used"),
        (("net.hidden=1:9", "sampler=tpe"), "no range to search"),
        (("net.hidden=2,4", "pruner=halving"), "pruner=halving has no effect"),
        (("split.train=0.2,0.5,1", "pruner=halving"), "harder values of split.train"),
        (("split.train=interval(0.2,0.9)", "trials=9", "sampler=tpe"), "cannot search split.train"),
        (
            (*SEARCH, "sampler=tpe", "train.max_fail=interval(2,9)", "net.hidden=[4,${train.max_fail}]"),
            "only by being equal to it",
        ),
        ((*SEARCH, "sampler=random"), "tpe"),
        ((*SEARCH, "pruner=median"), "halving"),
    ],
)
def test_invalid_search_is_rejected(overrides, message):
    with pytest.raises(InputError, match=message):
        build_plan(*overrides)


def test_pruned_grid_on_several_data_sets_is_rejected(quick_sweep):
    with pytest.raises(InputError, match="different configurations on each data set"):
        quick_sweep("data=iris,wine", "net.hidden=1:9", "pruner=halving")
