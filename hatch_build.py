"""A build hook that rejects an unsupported Python, and records the commit in a wheel or an sdist."""

import json
import runpy
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._validate_python_version()
        if version != "editable":  # an editable install asks git when it runs
            self._include_git_state(build_data["force_include"])

    def _include_git_state(self, included_files: dict[str, str]) -> None:
        """Add the checkout's state to `included_files`. A wheel that is built from an sdist inherits it."""
        git_module = runpy.run_path(str(Path(self.root, "bpexp/common/git.py")))
        if state := git_module["read_checkout_state"](Path(self.root)):
            self._staging_directory = TemporaryDirectory()  # deleted when the build's process exits
            path = Path(self._staging_directory.name, git_module["BUILD_STATE_FILE_NAME"])
            path.write_text(json.dumps(vars(state)))
            included_files[str(path)] = f"bpexp/{path.name}"

    def _validate_python_version(self) -> None:
        """Reject every Python but the one in .python-version, before any dependency starts to compile."""
        required_version = (Path(self.root) / ".python-version").read_text().strip()
        running_version = f"{sys.version_info.major}.{sys.version_info.minor}"
        if running_version != required_version:
            raise SystemExit(
                f"bpexp needs Python {required_version}, and this is Python {running_version}. "
                f"This line gets Python {required_version}, installs bpexp and runs the first sweep:\n"
                "  python -m pip install uv && python -m uv run bpexp +sweep=hidden_units"
            )
