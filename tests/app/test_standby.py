from importlib.util import find_spec

import psutil
import pytest

import bpexp
from bpexp.app.standby import StandbyProcess
from bpexp.cli.standby_runner import _PRELOADED_MODULES

pytestmark = pytest.mark.slow

TIMEOUT_SECONDS = 120


def test_preloaded_modules_exist():
    assert all(map(find_spec, _PRELOADED_MODULES))


def start_standby():
    """Return a started `StandbyProcess`, and its process."""
    earlier_children = set(psutil.Process().children())
    standby = StandbyProcess()
    standby.ensure_started()
    standby.ensure_started()
    (process,) = set(psutil.Process().children()) - earlier_children
    return standby, process


def run_job(job, arguments, standby):
    job.start(arguments, standby=standby)
    psutil.Process(job.load_record().process_id).wait(TIMEOUT_SECONDS)


def test_standby_process_runs_one_job_with_its_output_and_status(workspace):
    standby, process = start_standby()
    first_job, second_job = map(workspace.jobs.get_job, ["first", "second"])
    run_job(first_job, ["report", "无此目录"], standby)
    assert first_job.load_record().process_id == process.pid
    assert first_job.load_status().exit_code == 2
    assert "无此目录" in first_job.read_stderr()

    run_job(second_job, ["--version"], standby)
    assert second_job.load_record().process_id != process.pid
    assert bpexp.__version__ in second_job.read_stdout()


def test_job_gets_a_new_process_if_the_standby_process_has_died(workspace):
    standby, process = start_standby()
    process.kill()
    process.wait(TIMEOUT_SECONDS)
    job = workspace.jobs.get_job("job")
    run_job(job, ["--version"], standby)
    assert job.load_status().exit_code == 0


def test_standby_process_exits_when_its_stdin_closes():
    standby, process = start_standby()
    standby._process.stdin.close()
    assert standby._process.wait(TIMEOUT_SECONDS) == 0
    assert not process.is_running()
