"""The built-in sweeps behind docs/algorithms.md, each with its time."""

import time

from tests.studies.running import run_quiet_sweep

COMMANDS = (
    "+sweep=algorithms",
    "+sweep=error_goal trials=0",
    "+sweep=network_size trials=0",
    "+sweep=hidden_units data=sine data.periods=2 data.noise=0.2",
    "+sweep=hidden_units data=sine data.periods=2 data.noise=0.2 train.max_fail=0",
    "+sweep=normalisation",
    "+sweep=generalisation",
    "+sweep=plateaus",
)


def main():
    for command in COMMANDS:
        start_time = time.perf_counter()
        result = run_quiet_sweep(*command.split())
        print(f"\n## {command} ({time.perf_counter() - start_time:.0f} s)\n{result!r}")
        trials = result.trials
        if "network_size" in command:
            print(trials.groupby(["weights", "algo"]).memory_bytes.max().unstack() / 1e3)
        if "normalisation" in command:
            print(trials.groupby("case")[["test_r2_y1", "test_r2_y2"]].mean())
