"""Parsing: which command runs, and with which values."""

import io
import shlex
from contextlib import redirect_stdout
from pathlib import Path

import pytest

import bpexp
from bpexp.cli.commands.sweep import run_sweep_command
from bpexp.cli.dispatch import COMMANDS
from bpexp.cli.main import main
from bpexp.i18n import get_language


@pytest.fixture
def parse_line(monkeypatch):
    """A function that returns what a command line's command would receive, without running it."""
    call = {}

    def build_callback(name):
        def record_call(invocation, **parameters):
            call.update(parameters, command=name, settings=invocation.settings, language=get_language())
            return 0

        return record_call

    for name, command in {**COMMANDS, "sweep": run_sweep_command}.items():
        monkeypatch.setattr(command, "callback", build_callback(name))
    monkeypatch.setattr(
        "bpexp.plugins.registration.load_plugin_files", lambda paths: call.update(plugins=paths)
    )

    def parse(line):
        assert main(shlex.split(line)) == 0
        return call

    return parse


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a=1 -m +b=2 ~c out=x", {"command": "sweep", "overrides": ("a=1", "+b=2", "~c", "out=x")}),
        ("~a --resolve --multirun", {"command": "sweep", "overrides": ("~a",)}),
        ("-cd conf a=1", {"config_directory": Path("conf"), "overrides": ("a=1",)}),
        ("a=1 -cd=conf", {"config_directory": Path("conf"), "overrides": ("a=1",)}),
        ("-c=job -p net", {"config_section": "job", "package": "net"}),
        ("-mc all -pnet", {"config_section": "all", "package": "net", "overrides": ()}),
        ("inspect a=1 --json out=x", {"command": "inspect", "as_json": True, "overrides": ("a=1", "out=x")}),
        ("--plugin a.py list --plugin=b.py", {"command": "list", "plugins": (Path("a.py"), Path("b.py"))}),
        ("--lang zh report r", {"command": "report", "language": "zh"}),
        ("predict r --lang=zh f.csv", {"run": "r", "input_path": Path("f.csv"), "language": "zh"}),
        ("a=1 --lang zh b=2", {"overrides": ("a=1", "b=2"), "language": "zh"}),
        ("predict out=x r data.sheet=2 f", {"run": "r", "settings": {"out": "x", "data.sheet": "2"}}),
        ("export -o m.py --single r", {"run": "r", "output_path": Path("m.py"), "single": True}),
        ("export r -o=m.py", {"output_path": Path("m.py")}),
        ("export r '-omy model.py'", {"output_path": Path("my model.py")}),
        ("extend r a=1 jobs=2 b=2", {"overrides": ("a=1", "b=2"), "settings": {"jobs": "2"}}),
        ("compare a -o t.csv b out=x", {"runs": ("a", "b"), "settings": {"out": "x"}}),
        ("forecast r --steps -3", {"step_count": -3}),
        ("read r -1.png '- a.png'", {"image_patterns": ("-1.png", "- a.png")}),
        ("read r -- --lang", {"image_patterns": ("--lang",), "language": "en"}),
        ("ui --port 80 out=x", {"command": "ui", "port": 80, "settings": {"out": "x"}}),
        (
            "optimize r --min a --aim=b=1 --max c --min d",
            {"command": "optimise", "goals": [("min", "a"), ("aim", "b=1"), ("max", "c"), ("min", "d")]},
        ),
        (
            "optimise r --aim out=3 --where out=4 out=x",
            {"goals": [("aim", "out=3")], "constraints": ("out=4",), "settings": {"out": "x"}},
        ),
        ("optimise r --max '-a + b'", {"goals": [("max", "-a + b")]}),
    ],
)
def test_command_line_is_parsed(parse_line, line, expected):
    call = parse_line(line)
    assert {key: call[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("line", "expected_fragments"),
    [
        ("retrun latest", ["retrun", "Did you mean rerun?"]),
        ("--bogus", ["--bogus", "bpexp --help"]),
        ("export latest", ["--output", "required", "bpexp export --help"]),
        ("export latest -o m.py --singel", ["Did you mean --single?"]),
        ("export latest -o m.py --single=1", ["--single takes no value"]),
        ("export latest -o", ["-o needs a value"]),
        ("read latest a.png --stages --help", ["--stages needs a value"]),
        ("predict latest", ["FILE", "required"]),
        ("compare", ["RUN", "required"]),
        ("report latest jobs=2", ["jobs=2"]),
        ("forecast latest --steps many", ["--steps many", "integer"]),
        ("--cfg jbo", ["--cfg jbo", "Did you mean job?"]),
        ("list --lang fr", ["--lang fr", "en, zh"]),
        ("list --plugin", ["--plugin needs a value"]),
    ],
)
def test_usage_error_is_one_line_with_exit_code_2(command, line, expected_fragments):
    exit_code, stdout, stderr = command(*line.split())
    assert (exit_code, stdout) == (2, "")
    (error_line,) = stderr.splitlines()
    assert error_line.startswith("Error: ")
    for fragment in expected_fragments:
        assert fragment in error_line


def test_data_file_as_command_suggests_data_path(command):
    Path("table.csv").touch()
    exit_code, _, stderr = command("table.csv")
    assert exit_code == 2
    assert stderr.endswith(" data.path=table.csv\n")


def test_main_writes_to_redirected_stdout():
    with redirect_stdout(io.StringIO()) as stdout:
        assert main(["--version"]) == 0
        assert main(["list", "--help"]) == 0
    assert stdout.getvalue().startswith(f"bpexp {bpexp.__version__}\nUsage: python -m bpexp list")
