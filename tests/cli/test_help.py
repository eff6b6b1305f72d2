"""The overview and each command's help."""

import shlex
import subprocess
import sys

import pytest

from bpexp.cli.dispatch import COMMANDS
from bpexp.cli.invocation import Invocation


def test_help_does_not_import_heavy_modules():
    script = (
        "import sys; from bpexp.cli.main import main\n"
        "main(['--help']); main(['predict', '--help', '--lang', 'zh']); print(*sys.modules)"
    )
    process = subprocess.run(
        [sys.executable, "-Xutf8", "-c", script], capture_output=True, encoding="utf-8", check=True
    )
    words = set(process.stdout.split())
    assert "+sweep=hidden_units" in words
    assert not words & {"numpy", "numba", "hydra", "mlflow"}


@pytest.mark.parametrize("line", ["", "-m", "-h", "--help", "help", "help unknown", "data=iris --help"])
def test_overview_lists_every_command(command, line):
    exit_code, stdout, stderr = command(*line.split())
    assert (exit_code, stderr) == (0, "")
    for name in COMMANDS:
        assert f"\n  {name} " in stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_command_help_has_description_options_and_example(command, name):
    exit_code, stdout, stderr = command(name, "--help")
    assert (exit_code, stderr) == (0, "")
    definition = COMMANDS[name]
    assert str(definition.summary) in stdout
    assert str(definition.description)[:20] in stdout
    for flag in ("--lang", "--plugin", *(option.opts[0] for option in definition.options)):
        assert f"\n  {flag}" in stdout
    assert f"\n  python -m bpexp {name}" in stdout
    assert command("help", name)[1] == command(name, "-h")[1] == stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_examples_are_valid_command_lines(name):
    for example in COMMANDS[name].examples:
        command_name, *arguments = shlex.split(example.replace(" --lang zh", ""))
        assert command_name == name
        COMMANDS[name].make_context(name, arguments, obj=Invocation())
