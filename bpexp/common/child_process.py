"""The environment of a child process that runs a module of bpexp."""

import os
from pathlib import Path


def build_child_environment() -> dict[str, str]:
    """Return this process's environment, with this copy of bpexp on PYTHONPATH.

    Children run with -P, which keeps a user's random.py or mlflow.py off sys.path, and a checkout too.
    """
    package_parent = str(Path(__file__).resolve().parents[2])
    python_path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), package_parent]))
    return os.environ | {"PYTHONPATH": python_path}
