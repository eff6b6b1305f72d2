"""Shell completion."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("bpexp rer", "rerun"),
        ("python -m bpexp --lang zh pred", "predict"),
        ("bpexp predict latest a.csv --sin", "--single"),
        ("bpexp net.hid", "net.hidden="),
        ("bpexp +swe", "+sweep="),
        ("bpexp +sweep=hid", "+sweep=hidden_units"),
        ("bpexp algo=lm,rp", "algo=lm,rprop"),
        ("bpexp 'net.activation=smo", "net.activation=smooth_relu"),
        ("bpexp data.task=", "data.task=auto data.task=classification data.task=regression"),
        ("bpexp track=f", "track=false"),
        ("bpexp --cfg j", "job"),
        ("bpexp -sc install=b", "install=bash"),
        ("bpexp -cd conf -cn m", "mine"),
        ("bpexp -cd conf +exp", "+experiment="),
        ("bpexp -cd conf +experiment=", "+experiment=e1"),
        ("bpexp report ", "20270101-000000-a latest"),
        ("bpexp extend latest repe", "repeats="),
        ("bpexp predict latest ", ""),
        ("bpexp data.path=", ""),
        ("bpexp -cd absent algo=", ""),
    ],
)
def test_query_prints_candidates(command, monkeypatch, line, expected):
    paths = ("conf/mine.yaml", "conf/experiment/e1.yaml", "conf/experiment/$(a).yaml")
    for path in map(Path, (*paths, "runs/20270101-000000-a/sweep.json")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    monkeypatch.setenv("COMP_LINE", line)
    exit_code, stdout, stderr = command("-sc", "query=bash")
    assert (exit_code, stdout.split(), stderr) == (0, expected.split(), "")


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs bash")
def test_bash_completes_and_restores_the_rule_for_python():
    script = """
        complete -F previous python
        eval "$(python -m bpexp -sc install=bash)"
        COMP_LINE="python -m bpexp algo=rp" COMP_POINT=23 COMP_CWORD=5 COMP_WORDS=(python -m bpexp algo = rp)
        _bpexp_complete python rp =
        echo "${COMPREPLY[@]}"
        eval "$(python -m bpexp -sc uninstall=bash)"
        complete -p python
    """
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    process = subprocess.run(
        ["bash", "-c", script], cwd=Path(__file__).parents[2], env=environment, capture_output=True, text=True
    )
    assert process.stdout.splitlines() == ["rprop", "complete -F previous python"]
