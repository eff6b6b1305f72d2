"""Published results, reproduced through the product's own interface."""

import numpy as np
import pandas as pd

from tests.studies.running import SHARED_DATA, TEMPORARY_DIRECTORY, print_row, run_quiet_sweep

# Prechelt's settings, except for bpexp's default max_fail and one initial step size for all weights.
PROBEN1 = (
    "split=block algo=rprop algo.variant=rprop+ algo.delta0=0.0125 init=uniform init.scale=0.01 norm=none "
    "net.output=linear train.epochs=3000"
)
NOISY_SINE = (
    "data=sine data.points=41 data.periods=2 data.noise=0.1 split=none algo=bayes net.hidden=10,20,40"
)
TIME_TO_TARGET = (
    "+sweep=algorithms trials=0 split=none data.points=41 train.goal=0.002 train.epochs=50000 repeats=30 "
    "algo=trainlm,trainbfg,trainrp,trainscg,traincgb,traincgf,traincgp,trainoss,traingdx"
)


def convert_proben1_file(name):
    """Convert a .dt file to CSV, and return the overrides for its targets and its published split."""
    lines = (SHARED_DATA / "proben1" / f"{name}.dt").read_text(encoding="ascii").splitlines()
    header = {key: int(value) for key, value in (line.split("=") for line in lines[:7])}
    inputs = [f"x{i + 1}" for i in range(header["bool_in"] + header["real_in"])]
    targets = [f"y{i + 1}" for i in range(header["bool_out"] + header["real_out"])]
    pd.DataFrame(np.loadtxt(lines[7:]), columns=inputs + targets).to_csv(
        TEMPORARY_DIRECTORY / f"{name}.csv", index=False
    )
    return [
        f"data.path={TEMPORARY_DIRECTORY / name}.csv",
        f"data.target=[{','.join(targets)}]",
        f"split.val={header['validation_examples']}",
        f"split.test={header['test_examples']}",
    ]


def main():
    published = pd.read_csv(SHARED_DATA / "proben1" / "published_results.csv", dtype={"hidden": str})
    published = published[published.network != "pivot"]
    print_row("Set", "Hidden", "Published SEP", "bpexp", "Aim", "Met", "Published class error", "bpexp")
    for name in ("cancer1", "diabetes1", "glass1", "building2"):
        for paper in published[published.problem == name].itertuples():
            hidden = [int(units) for units in paper.hidden.split("+") if units != "0"]
            net = [f"net.hidden={hidden}"]
            if hidden:
                net.append("net.activation=elliot")
            trials = run_quiet_sweep(
                *convert_proben1_file(name), *PROBEN1.split(), *net, f"repeats={paper.runs}"
            ).trials
            sep = 100 * trials.test_mse  # the squared error percentage
            max_sep = paper.test_sep + max(2 * paper.test_sep_sd, 0.03 * paper.test_sep)
            class_errors = ["–", "–"]
            if "test_accuracy" in trials:
                class_errors = [f"{paper.test_class_err:.1f}%", f"{1 - trials.test_accuracy.mean():.1%}"]
            figures = (
                f"{paper.test_sep:.2f} ± {paper.test_sep_sd:.2f}",
                f"{sep.mean():.2f} ± {sep.std():.2f}",
            )
            print_row(
                name,
                hidden,
                *figures,
                f"{max_sep:.2f}",
                "yes" if sep.mean() <= max_sep else "**no**",
                *class_errors,
            )

    print(NOISY_SINE)
    print(
        run_quiet_sweep(*NOISY_SINE.split())
        .trials.groupby("net.hidden")
        .effective_parameters.agg(["median", "min", "max"])
    )
    print(TIME_TO_TARGET)
    print(run_quiet_sweep(*TIME_TO_TARGET.split()))
