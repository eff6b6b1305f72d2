"""A store that MLFLOW_TRACKING_URI names receives no row, cell, local path, user name or host name."""

import base64
import getpass
import io
import json
import re
import shutil
import socket
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bpexp
from bpexp.cli.main import main
from bpexp.report import write_report
from bpexp.storage.model_store import load_model
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.trials_csv import write_trials_csv
from tests.tracking.helpers import fetch_runs, log_in_process, run_tracking_server

PRIVATE_DIRECTORY_NAME = "zq private directory"
PLANTED_TEXTS = ("zq confidential remark", "zq_withheld", "ZQID")
PLANTED_NUMBER = 9_871_234  # an outlier, and so the maximum of its column
FIXTURES_DIRECTORY = Path(__file__).parents[1] / "fixtures"


def write_private_table(directory):
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0, 1, (2, 120))
    table = pd.DataFrame(
        {
            "id": [f"ZQID{index:04d}" for index in range(120)],
            "a": a.astype(object),
            "b": b,
            "salary": (30_000 + 20_000 * a + 5000 * b).astype(object),
        }
    )
    table.loc[3, "a"] = PLANTED_TEXTS[0]
    table.loc[5, "salary"] = PLANTED_TEXTS[1]
    table.loc[9, "salary"] = PLANTED_NUMBER
    directory.mkdir()
    table.to_csv(directory / "table.csv", index=False)
    return directory / "table.csv"


def decode_file(name, content):
    """Yield (name, text) for a file, for each member of an archive, and for each embedded figure."""
    if name.endswith((".zip", ".npz")):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member_name in archive.namelist():
                yield from decode_file(f"{name}/{member_name}", archive.read(member_name))
        return
    figure_pattern = rb"base64,([\w+/=]+)"
    yield name, re.sub(figure_pattern, b"", content).decode(errors="replace")
    for encoded_figure in re.findall(figure_pattern, content):
        yield f"figure in {name}", base64.b64decode(encoded_figure).decode(errors="replace")


def find_disclosures(store_directory, patterns):
    """Return (file name, match) for each of the regular expressions `patterns` in any file of a store."""
    paths = [path for path in store_directory.rglob("*") if path.is_file()]
    return {
        (name, match[0])
        for path in paths
        for name, text in decode_file(path.name, path.read_bytes())
        for pattern in patterns
        if (match := re.search(pattern, text))
    }


def list_figure_names(report_path):
    return set(re.findall(r"figures/(\w+)\.png", report_path.read_text(encoding="utf-8")))


@pytest.fixture
def store_directory(tmp_path, monkeypatch):
    """The directory of a SQLite store that MLFLOW_TRACKING_URI names."""
    directory = tmp_path / "store"
    directory.mkdir()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{directory.as_posix()}/mlflow.db")
    return directory


@pytest.mark.slow
def test_server_receives_no_cell_path_user_or_host(tmp_path, monkeypatch):
    data_path = write_private_table(tmp_path / PRIVATE_DIRECTORY_NAME)
    with socket.socket() as reserved_socket:
        reserved_socket.bind(("127.0.0.1", 0))
        port = reserved_socket.getsockname()[1]
    server_directory = tmp_path / "server"
    with run_tracking_server(server_directory, port):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        locations = (f"data.path={data_path}", f"out={data_path.parent / 'runs'}")
        sweep_path = bpexp.sweep(*locations, "net.hidden=2,3", "repeats=2").folder
        bpexp.load(sweep_path).explain()
        log_in_process(sweep_path)
        runs = fetch_runs(sweep_path)

    private_patterns = [
        *PLANTED_TEXTS,
        r"(?<![\d.])9,?871,?234",
        PRIVATE_DIRECTORY_NAME.replace(" ", "(?: |%20)"),
    ]
    assert find_disclosures(server_directory, private_patterns) == set()
    assert len(find_disclosures(sweep_path, private_patterns)) > 3  # the search finds them where they are

    # A user name such as "root" is also a word, so only a whole value or a path component counts.
    names = "|".join(re.escape(name) for name in (getpass.getuser(), socket.gethostname()))
    identity_pattern = rf"""(?<=["'/\\@])(?:{names})(?=["'/\\:])"""
    disclosures = find_disclosures(server_directory, [identity_pattern])
    assert {name for name, _ in disclosures if not name.startswith("bpexp.zip/")} == set()
    assert not re.search(identity_pattern, repr([run.to_dictionary() for run in runs]))

    (sent_report_path,) = server_directory.rglob("report.html")
    assert "data.path=table.csv" in sent_report_path.read_text(encoding="utf-8")
    sent_names = list_figure_names(sent_report_path)
    assert sent_names >= {"score", "error_by_epoch", "network", "errors", "importance"}
    assert list_figure_names(sweep_path / "report.html") - sent_names >= {"predictions", "scatter", "effects"}
    assert not sent_names & {"predictions", "scatter", "effects", "surface", "shap"}


@pytest.mark.slow
@pytest.mark.parametrize("fixture_name", ["format-1", "format-2-runs/20270106-065102-yields"])
@pytest.mark.parametrize("is_resumed", [False, True])
def test_notes_of_older_formats_are_not_sent(fixture_name, is_resumed, store_directory, tmp_path):
    sweep_path = shutil.copytree(FIXTURES_DIRECTORY / fixture_name, tmp_path / "runs" / "old")
    for name in ("data.json", "sweep.json", "summary.json", "model/model.json"):
        text = (sweep_path / name).read_text(encoding="utf-8")
        text = text.replace("the last column", PLANTED_TEXTS[0])
        text = text.replace("data.path=", f"data.path=C:\\\\{PRIVATE_DIRECTORY_NAME}\\\\")
        (sweep_path / name).write_text(text, encoding="utf-8")
    assert PLANTED_TEXTS[0] in (sweep_path / "model/model.json").read_text(encoding="utf-8")
    (sweep_path / "report.html").write_text(f"{PLANTED_TEXTS[0]}</html>")
    if is_resumed:
        assert main(["resume", str(sweep_path)]) == 0
    log_in_process(sweep_path)

    assert find_disclosures(store_directory, [PLANTED_TEXTS[0], PRIVATE_DIRECTORY_NAME]) == set()
    assert len(list(store_directory.rglob("report.html"))) == is_resumed
    sent_record_path, _ = store_directory.rglob("model.json")  # the logged model, and the run's copy
    assert load_model(sent_record_path.parent).schema.inputs == bpexp.load(sweep_path).schema.inputs


def test_failure_is_sent_as_its_type_only(sweep_path, store_directory):
    summary = json.loads((sweep_path / "summary.json").read_bytes())
    failed_index = (summary["best"]["index"] + 1) % 3
    summary["failed"] = {failed_index: {"en": f"ValueError: {PLANTED_TEXTS[0]}"}}
    del summary["standings"][failed_index]
    (sweep_path / "summary.json").write_text(json.dumps(summary))
    (sweep_path / "results" / f"{failed_index:05d}.npz").unlink()
    (sweep_path / "model" / "remarks.txt").write_text(PLANTED_TEXTS[0])
    write_report(SweepDirectory(sweep_path))
    log_in_process(sweep_path)
    assert fetch_runs(sweep_path)[failed_index].data.tags["error"] == "ValueError"
    assert find_disclosures(store_directory, PLANTED_TEXTS) == set()
    assert PLANTED_TEXTS[0] in (sweep_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_misclassified_images_are_not_sent(store_directory, tmp_path):
    overrides = ("data=digits", "net.hidden=4", "algo=scg", "train.epochs=5", "repeats=1")
    sweep_path = bpexp.sweep(*overrides, f"out={tmp_path / 'runs'}").folder
    (sent_report_path,) = store_directory.rglob("report.html")
    assert list_figure_names(sweep_path / "report.html") - list_figure_names(sent_report_path) == {"misread"}


def test_paths_in_plugin_options_are_reduced_to_file_names(sweep_path, store_directory):
    plan = json.loads((sweep_path / "sweep.json").read_bytes())
    for index, configuration in enumerate(plan["configurations"]):
        path = f"/{PRIVATE_DIRECTORY_NAME}/costs{index}.csv"
        configuration["config"]["loss"] = {"table": path}
        configuration["settings"]["loss.table"] = path
    plan["axes"].append("loss.table")
    (sweep_path / "sweep.json").write_text(json.dumps(plan))
    write_trials_csv(SweepDirectory(sweep_path))
    write_report(SweepDirectory(sweep_path))
    log_in_process(sweep_path)
    assert fetch_runs(sweep_path)[1].data.params["loss.table"] == "costs1.csv"
    assert find_disclosures(store_directory, [PRIVATE_DIRECTORY_NAME]) == set()


def test_default_store_keeps_complete_report(sweep_path):
    log_in_process(sweep_path)
    (stored_report_path,) = (sweep_path.parent / "mlflow.db-artifacts").rglob("report.html")
    assert stored_report_path.read_bytes() == (sweep_path / "report.html").read_bytes()
