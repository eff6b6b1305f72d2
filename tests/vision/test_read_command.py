"""The `read` command, with models trained by the command line."""

import csv
import json

import pytest
from PIL import Image

from bpexp.cli.main import main
from tests.vision.scoring import compute_character_accuracy
from tests.vision.synthetic_images import Scene, render_scene

STAGES = ("1-loaded", "2-grey", "3-binary", "4-clean", "5-level", "6-cut", "7-normalised")


def run_sweep(output_directory, *overrides):
    """Run a sweep and return its directory."""
    assert main([*overrides, f"out={output_directory}", "jobs=1", "track=false"]) == 0
    (summary_path,) = output_directory.glob("*/summary.json")
    return summary_path.parent


@pytest.fixture(scope="module")
def printed_sweep(tmp_path_factory):
    return run_sweep(tmp_path_factory.mktemp("runs"), "data=printed_digits", "repeats=2")


@pytest.fixture
def run_read(capsys, tmp_path, monkeypatch):
    """A function that runs `read` in a directory of two images. It returns (exit code, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)
    render_scene("0042").save("a.png")
    render_scene("9753", Scene(skew=15)).save("b [1].jpg")

    def run_command(*arguments):
        capsys.readouterr()
        return main(["read", *map(str, arguments)]), *capsys.readouterr()

    return run_command


def measure_accuracy(run_read, sweep_directory, shared_data, file_pattern):
    """Return the character accuracy on the real images whose names match `file_pattern`."""
    directory = shared_data / "digits" / "strings"
    labels = dict(csv.reader((directory / "labels.csv").read_text(encoding="utf-8").splitlines()))
    expected_texts = [labels[path.name] for path in sorted(directory.glob(file_pattern))]
    _, stdout, _ = run_read(sweep_directory, directory / file_pattern)
    actual_texts = [line.split("\t")[1] for line in stdout.splitlines()]
    return compute_character_accuracy(expected_texts, actual_texts)


@pytest.mark.slow
def test_prints_one_line_per_image(run_read, printed_sweep):
    exit_code, stdout, stderr = run_read(printed_sweep, "b [1].jpg", "a.png")
    assert exit_code == 0
    assert stdout == "b [1].jpg\t9753\na.png\t0042\n"
    assert stderr == f"Using {printed_sweep}\n"


def test_expands_wildcards(run_read, printed_sweep):
    _, stdout, _ = run_read(printed_sweep, "*.png", "b [1].*")
    assert stdout == "a.png\t0042\nb [1].jpg\t9753\n"


def test_continues_after_unreadable_images(run_read, printed_sweep, tmp_path):
    Image.new("L", (90, 40), 255).save("blank.png")
    (tmp_path / "broken.png").write_bytes(b"\x89PNG")
    unreadable_files = ["blank.png", "broken.png", "missing.png"]
    exit_code, stdout, stderr = run_read(printed_sweep, *unreadable_files, "a.png")
    assert (exit_code, stdout) == (2, "a.png\t0042\n")
    assert [line.split(":")[0] for line in stderr.splitlines()[1:]] == unreadable_files


def test_stage_images_get_unique_names(run_read, printed_sweep, tmp_path):
    render_scene("7").save("A.bmp")
    exit_code, _, _ = run_read(printed_sweep, "a.png", "A.bmp", "--stages", "new/stages")
    assert exit_code == 0
    saved_names = {path.stem for path in (tmp_path / "new/stages").iterdir()}
    assert saved_names == {f"{name}-{stage}" for name in ("a", "A (2)") for stage in STAGES}


def test_prints_digits_when_stage_directory_is_unwritable(run_read, printed_sweep):
    exit_code, stdout, stderr = run_read(printed_sweep, "a.png", "--stages", "a.png")
    assert (exit_code, stdout) == (2, "a.png\t0042\n")
    assert "--stages" in stderr


@pytest.mark.slow
def test_rejects_tabular_model(run_read, tmp_path):
    sweep_directory = run_sweep(tmp_path / "runs", "data=iris", "repeats=1")
    exit_code, stdout, stderr = run_read(sweep_directory, "a.png")
    assert (exit_code, stdout) == (2, "")
    assert "data=printed_digits" in stderr


@pytest.mark.slow
def test_accuracy_on_real_print(run_read, printed_sweep, shared_data):
    assert measure_accuracy(run_read, printed_sweep, shared_data, "printed_*") >= 0.98


@pytest.mark.slow
def test_accuracy_on_real_handwriting(run_read, shared_data, tmp_path):
    mnist_path = shared_data / "digits" / "mnist_5k.csv.gz"
    sweep_directory = run_sweep(
        tmp_path / "runs", f"data.path={mnist_path}", "data.image=[28,28]", "repeats=1"
    )
    summary = json.loads((sweep_directory / "summary.json").read_text(encoding="utf-8"))
    # This is one network. The ensemble of ten in docs/digits.md scores higher.
    assert summary["best"]["test"]["accuracy"] > 0.97
    assert measure_accuracy(run_read, sweep_directory, shared_data, "hand_*") >= 0.9


@pytest.mark.slow
def test_supports_model_with_linear_outputs(run_read, tmp_path):
    overrides = ("data=printed_digits", "net.output=linear", "data.virtual=0", "repeats=1")
    exit_code, stdout, _ = run_read(run_sweep(tmp_path / "runs", *overrides), "a.png")
    assert (exit_code, stdout) == (0, "a.png\t0042\n")


def test_stage_image_does_not_replace_an_input(run_read, printed_sweep, tmp_path):
    input_path = tmp_path / "a-1-loaded.png"
    render_scene("7").save(input_path)
    content = input_path.read_bytes()
    exit_code, _, _ = run_read(printed_sweep, "a.png", input_path, "--stages", ".")
    assert exit_code == 2
    assert input_path.read_bytes() == content
