"""What a user of Hydra types by habit either works, or names bpexp's equivalent."""

import shlex
from pathlib import Path

import pytest
import yaml


@pytest.mark.parametrize(
    ("line", "fragment"),
    [
        ("-m seed=0,1,2", "repeats=3"),
        ("seed=range(0,5)", "repeats=5"),
        ("+algo._target_=torch.optim.Adam", "--plugin"),
        ("_target_=a.b", "--plugin"),
        ("hydra.run.dir=结果/${now:%H}", "out=DIR"),
        ("hydra.sweep.dir=results", "out=DIR"),
        ("-m hydra/sweeper=optuna", "sampler=tpe"),
        ("hydra/sweeper/sampler=tpe", "sampler=tpe"),
        ("hydra.sweeper.n_trials=20", "trials=N"),
        ("hydra.sweeper.direction=minimize", "rank_by="),
        ("direction=minimize", "rank_by="),
        ("timeout=60", "Did you mean budget?"),
        ("study_name=a", "name=NAME"),
        ("storage=sqlite:///study.db", "resume or extend"),
        ("hydra/launcher=joblib", "jobs=N"),
        ("hydra.launcher.n_jobs=2", "jobs=N"),
        ("hydra.job.name=a", "name=NAME"),
        ("hydra.callbacks.a=1", "runs sweeps itself"),
        ("--experimental-rerun config.pickle", "rerun RUN"),
        ("data=iris --package net", "--cfg job --package"),
        ("-cp a -cd b data=iris", "one directory"),
        ("--info default", "Did you mean defaults?"),
        ("-sc", "install=bash"),
        ("-sc install=csh", "install=bash"),
    ],
)
def test_unsupported_habit_names_the_equivalent(command, line, fragment):
    exit_code, stdout, stderr = command(*shlex.split(line))
    assert (exit_code, stdout) == (2, "")
    assert fragment in stderr


@pytest.mark.parametrize(
    ("data", "has_images"),
    [("data=iris", False), ("data.path=a.csv", False), ("data=mnist", True), ("data.image=[8,8]", True)],
)
def test_image_settings_are_shown_and_suggested_only_for_images(command, data, has_images):
    config = yaml.safe_load(command(data, "--cfg", "job", "--resolve", "--run", "hydra.mode=RUN")[1])
    assert ("picture" in config, "virtual" in config["data"]) == (has_images, has_images)
    assert ("picture.threshold" in command(data, "threshold=0.5")[2]) == has_images


def test_printed_config_serves_as_primary_config(command):
    _, printed_config, _ = command("data=wine", "algo=gd", "algo.lr=0.25", "--cfg", "job")
    Path("saved.yaml").write_text(printed_config, encoding="utf-8")
    assert command("-cp", ".", "-cn", "saved", "-c", "job")[1] == printed_config


def test_info_lists_the_files_and_the_config(command):
    Path("mine.yaml").write_text("defaults: [data: iris]\nrepeats: 2\n")
    exit_code, stdout, _ = command("--info", "algo=lm", "--config-name=mine")
    assert exit_code == 0
    for fragment in ("hydra-core", "mine.yaml", "iris.yaml", "lm.yaml", "repeats: 2"):
        assert fragment in stdout
    assert "bpexp_" not in stdout
    _, stdout, _ = command("-i", "defaults")
    assert [Path(line).name for line in stdout.splitlines()[1:3]] == ["config.yaml", "digits.yaml"]
