"""The public names, and the error for each kind of invalid argument."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import bpexp
from bpexp import BPClassifier, BPRegressor, compare, extend, load, sweep
from tests.config.helpers import expect_input_error

X = np.arange(12.0).reshape(6, 2)
Y = np.array([0, 1] * 3)
FRAME = pd.DataFrame(X)


def test_public_names_are_listed_without_importing_them():
    script = "import sys, bpexp; print(*dir(bpexp), bpexp.errors.InputError.__name__); print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    names, modules = (set(line.split()) for line in output.splitlines())
    assert {name for name in names if not name.startswith("_")} == set(bpexp.__all__)
    assert not modules & {"numpy", "pandas", "hydra"}
    assert all(getattr(bpexp, name).__name__ == name for name in bpexp.__all__)


@pytest.mark.parametrize(
    ("call", "fragment"),
    [
        (lambda: sweep(None), "settings=None"),
        (lambda: sweep("--config-name", "a"), "config_name="),
        (lambda: sweep(FRAME, FRAME[0]), "given twice"),
        (lambda: sweep("data.path=a.csv", data=FRAME), "given twice"),
        (lambda: sweep(data=(FRAME, Y)), "the inputs and the target"),
        (lambda: sweep(data={"a": [1], "b": [1, 2]}), "data is not a table"),
        (lambda: sweep(FRAME[:0]), "no rows"),
        (lambda: sweep(np.zeros((2, 2, 2))), "two dimensions"),
        (lambda: sweep(FRAME, target=1), "Did you mean data.target?"),
        (lambda: sweep(cases=3), "cases takes"),
        (lambda: sweep(config_dir=3), "config_dir=3"),
        (lambda: sweep(config_name=["a"]), "config_name=['a']"),
        (lambda: extend(None, "repeats=3"), "run=None"),
        (lambda: extend("latest", FRAME), "own data"),
        (lambda: compare(lang="fr"), "en, zh"),
        (lambda: compare([]), "run=[]"),
        (lambda: load(3), "run=3"),
        (lambda: load(out=None), "out=None"),
        (lambda: load(config=1.5), "config=1.5"),
        (lambda: load(single="no"), "True or False"),
        (lambda: BPRegressor(algo_settings=3).fit(X, Y), "algo_settings=3"),
        (lambda: BPRegressor(random_state=-1).fit(X, Y), "random_state=-1"),
        (lambda: BPRegressor(validation_fraction="a").fit(X, Y), "validation_fraction=a"),
        (lambda: BPRegressor(activation=None).fit(X, Y), "activation=None"),
        (lambda: BPRegressor().fit(X, Y[:2]), "inconsistent numbers"),
        (lambda: BPClassifier().fit(X, Y + 0.5), "continuous"),
        (lambda: BPClassifier(class_weight=3).fit(X, Y), "class_weight"),
    ],
)
def test_invalid_argument_is_rejected(call, fragment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with expect_input_error(fragment):
        call()
    assert not list(tmp_path.iterdir())


def test_invalid_argument_of_a_model_is_rejected(quick_sweep):
    model = quick_sweep("data=sine", "algo=lm", "train.epochs=2", "split=random", "baselines=none").model
    calls = {
        "rows=None": lambda: model.predict(None),
        "rows is not a table": lambda: model.predict_table({"a": [1], "b": [1, 2]}),
        "y=[1]": lambda: model.score([[1], [2]], [1]),
        "path=None": lambda: model.export(None),
        "lang=fr": lambda: model.explain(lang="fr"),
    }
    for fragment, call in calls.items():
        with expect_input_error(fragment):
            call()
