import numpy as np
import pytest

from bpexp import BPRegressor
from bpexp.errors import InputError
from bpexp.models.staged_training import compute_stage_row_counts
from bpexp.nn.topology import Topology

NOISE_STD = 0.02


def make_sorted_data(row_count):
    """Return (inputs, targets), sorted by the first input so that the leading rows are not representative."""
    rng = np.random.default_rng(row_count)
    inputs = rng.uniform(-1, 1, (row_count, 2))
    inputs = inputs[np.argsort(inputs[:, 0])]
    return inputs, np.sin(3 * inputs[:, 0]) + inputs[:, 1] ** 2 + rng.normal(0, NOISE_STD, row_count)


@pytest.mark.parametrize(
    ("first_rows", "hidden_size", "row_count", "expected"),
    [
        (2000, 4, 72_000, [2000, 10_000, 72_000]),
        (2000, 100, 72_000, [9608, 72_000]),
        (2000, 4, 5000, [5000]),
        (0, 4, 72_000, [72_000]),
    ],
)
def test_stage_sizes_grow_with_network_and_end_with_all_rows(first_rows, hidden_size, row_count, expected):
    assert compute_stage_row_counts(first_rows, Topology((10, hidden_size, 1)), row_count) == expected


def test_auto_trains_in_stages_and_reaches_noise_level():
    training_data = make_sorted_data(15_000)
    test_inputs, test_targets = make_sorted_data(5000)
    model = BPRegressor(8).fit(*training_data)
    assert np.std(model.predict(test_inputs) - test_targets) < 1.03 * NOISE_STD
    assert len(model.loss_curve_) == model.n_iter_
    explicit_model = BPRegressor(
        8, algo="lm", algo_settings={"mu_dec": 0.5, "mu_inc": 2}, train_settings={"first_rows": 2000}
    )
    assert explicit_model.fit(*training_data).loss_curve_ == model.loss_curve_


def test_named_algorithm_or_goal_disables_stages():
    def fit_loss_curve(**settings):
        return BPRegressor(3, **settings).fit(*make_sorted_data(15_000)).loss_curve_

    assert fit_loss_curve(goal=0.05) == fit_loss_curve(algo="lm", goal=0.05)
    unstaged_curve = fit_loss_curve(algo="lm", epochs=5, train_settings={"first_rows": 0})
    assert fit_loss_curve(algo="lm", epochs=5) == unstaged_curve


@pytest.mark.parametrize("epochs", [1, 2, 7])
def test_stages_divide_epoch_limit_and_last_stage_runs(epochs):
    inputs, targets = make_sorted_data(3000)
    model = BPRegressor(4, algo="lm", epochs=epochs, max_fail=0, train_settings={"first_rows": 100})
    model.fit(inputs, targets)
    assert (model.n_iter_, model.stop_reason_) == (epochs, "epochs")
    assert model.loss_curve_[-1] == pytest.approx(np.mean((model.predict(inputs) - targets) ** 2))


def test_first_rows_without_effect_is_rejected():
    with pytest.raises(InputError, match=r"first_rows.* has no effect"):
        BPRegressor(train_settings={"first_rows": 200}).fit(*make_sorted_data(300))
