"""A user's primary config: `--config-name`."""

from pathlib import Path

import pytest

from bpexp import extend
from bpexp.common.settings import CONFIG_DIRECTORY
from bpexp.config.multi_dataset import build_specs_per_dataset
from tests.config.helpers import expect_input_error

VALUES = "net: {hidden: 7}\nalgo: {lr: 1e-3}\n"
SHARED_FILES = {
    "base.yaml": "defaults: [data: wine, algo: gd, _self_]\nnet: {hidden: 2}\n",
    "data/lab.yaml": "path: lab.csv\n",
    "experiment/e1.yaml": "# @package _global_\ndefaults: [override /data: iris]\nrepeats: 4\n",
    "experiment/e2.yaml": "# @package _global_\nrepeats: 5\n",
}


@pytest.fixture
def build_spec(tmp_path, monkeypatch):
    """A function that writes conf/`name`.yaml in the working directory, and returns the spec from it."""
    monkeypatch.chdir(tmp_path)

    def build(text, *arguments, name="mine", config_name="mine", directory=Path("conf")):
        for relative_path, content in (SHARED_FILES | {f"{name}.yaml": text}).items():
            path = Path("conf", relative_path)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content, encoding="utf-8")
        (spec,) = build_specs_per_dataset(arguments, directory, config_name)
        return spec

    return build


@pytest.mark.parametrize(
    "text",
    [
        "defaults: [config, _self_, override data: wine, override /algo: gd]\n" + VALUES,
        "defaults: [override data: wine, override algo: gd, _self_]\n" + VALUES,
        "defaults: [data: wine, algo: gd]\n" + VALUES,
        "defaults: [base, _self_]\n" + VALUES,
        "data: wine\nnet: {hidden: 7}\nalgo: {name: gd, lr: 1e-3}\n",
    ],
)
def test_primary_config_is_applied_over_the_defaults(build_spec, text):
    spec = build_spec(text)
    config = spec.shared_config
    assert (config["data"]["name"], config["algo"]["name"]) == ("wine", "gd")
    assert (config["net"]["hidden"], config["algo"]["lr"], config["train"]["epochs"]) == (7, 0.001, 1000)
    assert spec.explicit_keys == {"net.hidden", "algo.lr"}
    assert spec.sweep_name == "mine"
    assert spec.command == ("--config-dir", "conf", "--config-name", "mine")


def test_overrides_and_experiments_take_precedence(build_spec):
    text = "defaults: [_self_, data: lab, experiment: e1]\nrepeats: 2\n"
    config = build_spec(text).shared_config
    assert (config["repeats"], config["data"]["name"]) == (4, "iris")
    config = build_spec(text, "experiment=e2").shared_config
    assert (config["repeats"], config["data"]["path"]) == (5, "lab.csv")
    assert build_spec(text, "repeats=6").options.repeats == 6


def test_builtin_sweep_keeps_the_primary_data(build_spec):
    spec = build_spec("defaults: [data: lab]\n", "+sweep=auto")
    assert (spec.shared_config["data"]["path"], spec.options.blend) == ("lab.csv", True)


def test_data_option_is_not_silently_replaced_by_the_primary_path(build_spec):
    text = "data: {path: mine.csv}\n"
    with expect_input_error("data=iris has no effect", "data.path=null"):
        build_spec(text, "data=iris")
    assert build_spec(text, "data=iris", "data.path=null").shared_config["data"]["path"] is None
    assert build_spec("defaults: [data: iris]\n", "data=lab").shared_config["data"]["path"] == "lab.csv"


def test_group_takes_what_an_override_takes(build_spec):
    spec = build_spec("algo: [lm, trainrp]\ndata: mine.csv\nnet:\n  hidden: ???\n", "net.hidden=3")
    assert spec.grids == [{"algo": ["lm", "trainrp"], "net.hidden": [3]}]
    assert spec.shared_config["data"]["path"] == "mine.csv"


def test_config_yaml_is_the_default_primary_config(build_spec):
    spec = build_spec("repeats: 2\n", name="config", config_name=None)
    assert (spec.options.repeats, spec.sweep_name) == (2, None)
    full_copy = (CONFIG_DIRECTORY / "config.yaml").read_text("utf-8")
    spec = build_spec(full_copy, "data=lab", name="config", config_name=None)
    assert (spec.shared_config["data"]["path"], spec.explicit_keys) == ("lab.csv", {"data"})


@pytest.mark.parametrize("config_name", ["实验", "实验.yaml", "conf/实验.yaml"])
def test_name_is_found_without_a_directory(build_spec, config_name):
    assert (
        build_spec("repeats: 2\n", name="实验", config_name=config_name, directory=None).options.repeats == 2
    )


def test_hydra_output_directory_gives_a_warning(build_spec, capsys):
    build_spec("hydra: {job: {chdir: false}}\n")
    assert not capsys.readouterr().err
    build_spec("hydra: {run: {dir: results}}\n")
    assert "out=DIR" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        ("net: {hiden: 3}", "Did you mean net.hidden"),
        ("model: {size: 3, optimiser: {_target_: torch.optim.Adam}}", "--plugin"),
        ("defaults: [override hydra/sweeper: optuna]", "sampler=tpe"),
        ("defaults: [override hydra/launcher: submitit_slurm]", "cluster="),
        ("hydra: {sweeper: {n_trials: 20}}", "trials=N"),
        ("hydra: {searchpath: [file://other]}", "--config-dir"),
        ("out: ${hydra:runtime.cwd}/runs", "relative path"),
        ("defaults: [algo: nope]", "mine.yaml"),
        ("defaults: data", "must be a list"),
        ("data:\n  path: ???", "data.path= needs a value"),
        ("net.hidden: 3", "net: {hidden: …}"),
        ("seed: [0, 1, 2]", "repeats=3"),
        ("- 1", "must hold settings"),
        ("net: [", "mine.yaml"),
    ],
)
def test_invalid_primary_config_is_rejected(build_spec, text, fragment):
    with expect_input_error(fragment):
        build_spec(text)


def test_missing_primary_config_is_rejected(build_spec):
    with expect_input_error("Did you mean mine?"):
        build_spec("", config_name="mien")
    with expect_input_error("--config-dir"):
        build_spec("", config_name="other", directory=None)


def test_extension_keeps_the_primary_config(quick_sweep, tmp_path):
    (tmp_path / "mine.yaml").write_text("data: sine\nalgo: lm\nsplit: kfold\ntrain: {epochs: 3}\n")
    original = quick_sweep("net.hidden=2", config_dir=tmp_path, config_name="mine")
    extended = extend(original, "net.hidden=3", "track=false", f"out={tmp_path / 'runs'}")
    assert extended.trials["net.hidden"].unique().tolist() == [2, 3]
    assert extended.trials["epochs"].max() == 3
