"""Stop real commands at random moments, and check that nothing is lost. POSIX only."""

import fnmatch
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import zipfile
from collections import Counter
from contextlib import closing, suppress

import pandas as pd
import psutil

from bpexp.common.files import TEMPORARY_PREFIX_GLOB
from tests.studies.running import TEMPORARY_DIRECTORY, print_row

KILL_COUNT = 8  # of each command
SWEEP = ["data=spirals", "algo=gd", "net.hidden=4:7", "train.epochs=10000", "train.max_fail=0", "repeats=3"]
COMMANDS = {
    "sweep": SWEEP,
    "extend": ["extend", "latest", "net.hidden=8,9", "repeats=4"],
    "report": ["report", "latest", "--lang", "zh"],
    "export": ["export", "latest", "-o", "model.xlsx"],
}
INTERRUPT_METHODS = (
    "ctrl-c",
    "kill",
    "both",
    "logger",
)  # the last two kill the logging process too, or alone


def start_command(directory, *argv):
    command = [sys.executable, "-m", "bpexp", *argv]
    return psutil.Popen(command, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def run_command(directory, *argv):
    process = start_command(directory, *argv)
    _, err = process.communicate()
    assert process.returncode == 0 and "resume" not in err, err


def create_working_directory(name, with_sweep):
    """Return a new directory: empty, or with a finished sweep and an earlier export."""
    if with_sweep:
        return shutil.copytree(TEMPORARY_DIRECTORY / "sweep", TEMPORARY_DIRECTORY / name)
    (TEMPORARY_DIRECTORY / name).mkdir()
    return TEMPORARY_DIRECTORY / name


def interrupt_command(process, method):
    """Signal the command or its children. Return False if it had already finished."""
    if process.poll() is not None:
        return False
    children = process.children(recursive=True)
    targets = children if method == "logger" else [process, *children] if method == "both" else [process]
    for target in targets:
        with suppress(psutil.NoSuchProcess):
            target.send_signal(signal.SIGINT if method == "ctrl-c" else signal.SIGKILL)
    process.communicate()
    _, alive = psutil.wait_procs(children, timeout=3)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    return method == "logger" or process.returncode != 0


def list_temporary_files(directory):
    return [
        name
        for _, _, names in os.walk(directory)
        for name in fnmatch.filter(names, TEMPORARY_PREFIX_GLOB + "*")
    ]


def list_sweeps(directory):
    return sorted(path.parent for path in directory.glob("runs/[!.]*/sweep.json"))


def assert_nothing_lost(directory, name, method):
    assert not (method == "ctrl-c" and list_temporary_files(directory))
    if name != "sweep":  # each existing file is unchanged, or completely replaced
        (before,) = list_sweeps(TEMPORARY_DIRECTORY / "sweep")
        for file in (path for path in before.rglob("*") if path.is_file()):
            current_file = list_sweeps(directory)[0] / file.relative_to(before)
            redrawn = name == "report" and (
                file.stem in ("report", "tables") or file.parent.name == "figures"
            )
            assert (
                current_file.stat().st_size if redrawn else current_file.read_bytes() == file.read_bytes()
            ), current_file
        assert zipfile.ZipFile(directory / "model.xlsx").testzip() is None
    run_command(directory, *(COMMANDS["export"] if name == "export" else ["resume", "latest"]))
    assert not list_temporary_files(directory)
    actual, expected = (
        [pd.read_csv(path / "trials.csv") for path in list_sweeps(root)]
        for root in (directory, TEMPORARY_DIRECTORY / name)
    )
    for actual_trials, expected_trials in zip(actual, expected, strict=True):
        pd.testing.assert_frame_equal(
            actual_trials.drop(columns="seconds"), expected_trials.drop(columns="seconds"), check_exact=True
        )
    for path in list_sweeps(directory):
        assert (path / "report.html").read_bytes().rstrip().endswith(b"</html>")
        assert zipfile.ZipFile(path / "tables.xlsx").testzip() is None
    with closing(sqlite3.connect(directory / "runs/mlflow.db")) as store:
        states = store.execute("SELECT status FROM runs").fetchall()
    assert states == [("FINISHED",)] * sum(trials.configuration.nunique() for trials in expected), states


def main():
    rng = random.Random(0)
    for name, argv in COMMANDS.items():
        reference_directory = create_working_directory(name, name != "sweep")
        start_time = time.perf_counter()
        run_command(reference_directory, *argv)
        duration = time.perf_counter() - start_time
        counts = Counter()
        if name == "sweep":
            run_command(reference_directory, *COMMANDS["export"])
        while counts.total() < KILL_COUNT:
            directory = create_working_directory(f"{rng.getrandbits(40):x}", name != "sweep")
            method = INTERRUPT_METHODS[counts.total() % (4 if name in ("sweep", "extend") else 2)]
            process = start_command(directory, *argv)
            if (
                name == "export" or rng.random() < 0.3
            ):  # while a file is half written, which chance would miss
                delay = rng.uniform(0, duration)
                time.sleep(0 if name == "export" else delay)
                while process.poll() is None and not list_temporary_files(directory):
                    time.sleep(0.002)
            else:
                time.sleep(rng.uniform(0, duration))
            if interrupt_command(process, method) and len(list_sweeps(directory)) == len(
                list_sweeps(reference_directory)
            ):
                assert_nothing_lost(directory, name, method)
                counts[method] += 1
        print_row(name, dict(counts), "nothing lost")
