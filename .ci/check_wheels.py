"""On every platform that the README names, what pip would pick must need no compiler. Needs uv.

pip takes the newest version even if it has no wheel, so each of those is asked for again, as a wheel.
"""

import os
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
PYTHON = (PROJECT / ".python-version").read_text().strip()
PLATFORMS = (
    *("x86_64-pc-windows-msvc", "aarch64-apple-darwin"),
    *("x86_64-manylinux_2_28", "aarch64-manylinux_2_28"),
)
PURE_PYTHON = ("antlr4-python3-runtime", "liac-arff")  # published as source, with nothing to compile


def resolve_requirements(
    platform: str, *arguments: str, requirements: str = ""
) -> subprocess.CompletedProcess[str]:
    command = ["uv", "pip", "compile", "-q", f"--python-platform={platform}", f"--python-version={PYTHON}"]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "13.0"}
    return subprocess.run(
        [*command, *arguments], input=requirements, capture_output=True, text=True, env=environment
    )


def main() -> int:
    wheel_options = [
        "--no-deps",
        "--only-binary=:all:",
        *(f"--no-binary={name}" for name in PURE_PYTHON),
        "-",
    ]
    error_count = 0
    for platform in PLATFORMS:
        resolution = resolve_requirements(platform, "--extra=cluster", str(PROJECT / "pyproject.toml"))
        error = (
            resolution.stderr
            or resolve_requirements(platform, *wheel_options, requirements=resolution.stdout).stderr
        )
        print(platform, error or "has wheels", flush=True)
        error_count += bool(error)
    return error_count


if __name__ == "__main__":
    sys.exit(main())
