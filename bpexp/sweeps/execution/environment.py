"""The software and hardware that can change the last digits of a result."""

import os
import platform
from importlib.metadata import version

import bpexp
from bpexp.i18n import Message, translate


def collect_environment_info() -> dict[str, str]:
    """Return the versions, the system and the processor, as sweep.json records them."""
    from llvmlite import binding

    return {
        "bpexp": bpexp.__version__,
        "python": platform.python_version(),
        **{library: version(library) for library in ("numpy", "scipy", "numba", "llvmlite")},
        "system": f"{platform.system()} {platform.machine()}",
        "processor": os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name(),
        "OPENBLAS_CORETYPE": os.environ.get("OPENBLAS_CORETYPE", "unset"),
    }


def describe_environment_changes(recorded_environment: dict[str, str]) -> list[Message]:
    """Return a clause, without a full stop, for each entry of `recorded_environment` that has changed."""
    current_environment = collect_environment_info()
    return [
        translate(
            "{key} was {recorded}, and is now {current}",
            key=key,
            recorded=value,
            current=current_environment.get(key),
        )
        for key, value in recorded_environment.items()
        if current_environment.get(key) != value
    ]
