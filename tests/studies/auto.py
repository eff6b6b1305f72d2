"""The built-in sweeps against CatBoost and RealMLP, on the same rows. It needs the `peers` extra."""

import time
import warnings

import numpy as np
from scipy.stats import gmean

from tests.evaluation.simulated import run_sweep
from tests.studies.peers import PEERS, measure_peer_error
from tests.studies.running import TEMPORARY_DIRECTORY, print_row
from tests.studies.tables import TABLES, build_folds, compute_squared_error

SWEEPS = ("auto", "hidden_units")


def measure_sweep_error(frame, is_classification, splits, *settings):
    """Return the test error, and the CPU seconds of one sweep without its report."""
    errors, seconds = [], []
    task = f"data.task={'classification' if is_classification else 'regression'}"
    for train, test in splits:
        test_frame = frame.iloc[test]
        test_frame.to_csv(TEMPORARY_DIRECTORY / "test.csv", index=False)
        start_time = time.process_time()
        _, model = run_sweep(
            frame.iloc[train], f"data.test_path={TEMPORARY_DIRECTORY / 'test.csv'}", task, *settings
        )
        seconds.append(time.process_time() - start_time)
        predictions = model.predict_proba(test_frame) if is_classification else model.predict(test_frame)
        errors.append(compute_squared_error(test_frame.y.to_numpy(), np.asarray(predictions)))
    return float(np.sqrt(np.mean(errors))), float(np.mean(seconds))


def compare_models_on_table(table):
    """Print and return the error and seconds (columns) of each peer, then each sweep (rows)."""
    frame = table.read()
    splits = build_folds(len(frame), table.max_train_rows)
    sweep_results = [
        measure_sweep_error(frame, table.is_classification, splits, f"+sweep={name}", "baselines=none")
        for name in SWEEPS
    ]
    results = np.array([*(measure_peer_error(peer, table) for peer in PEERS), *sweep_results])
    ratios = (f"{ratio:.2f}" for ratio in results[1:, 0] / results[0, 0])
    print_row(table.source, f"{len(splits[0][0]):,} × {frame.shape[1] - 1}", f"{results[0, 0]:.4g}", *ratios)
    return results


def main():
    warnings.simplefilter("ignore")
    for is_classification in (False, True):
        print_row("Table", "Rows × inputs", *PEERS, *(f"`{name}`" for name in SWEEPS))
        results = np.array(
            [
                compare_models_on_table(table)
                for table in TABLES
                if table.is_classification == is_classification
            ]
        )
        errors, seconds = results[..., 0], results[..., 1]
        print_row("Geometric mean", "", 1, *(f"{ratio:.3f}" for ratio in gmean(errors / errors[:, :1])[1:]))
        print_row("Processor seconds", "", *(f"{mean:.1f}" for mean in seconds.mean(axis=0)))
        print(f"auto is at worst {max(errors[:, 2] / errors[:, :2].min(axis=1)):.2f} of the better peer.\n")
