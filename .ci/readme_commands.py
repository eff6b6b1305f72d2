"""Paste each of the README's commands into this system's shell, in a copy of the project.

Arguments pick the commands that contain any of them. The dependencies must be installed already.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

PROJECT = Path(__file__).resolve().parents[1]


def extract_commands() -> list[str]:
    text = (PROJECT / "README.md").read_text(encoding="utf-8")
    commands = re.findall(r"(?:^|\| `)(python -m [^`\n]+)", text, flags=re.M)
    offline_commands = [line for line in commands if " uv " not in line]
    return sorted(offline_commands, key=lambda line: "pytest" in line)


def write_example_workbooks(directory: Path) -> None:
    rng = np.random.default_rng(0)
    mixes = pd.DataFrame(rng.uniform(100, 400, (240, 3)).round(), columns=["水泥", "水", "砂"])
    mixes["龄期"] = rng.choice([7, 28, 90], len(mixes))
    mixes.head().to_excel(directory / "新配比.xlsx", index=False)
    mixes["抗压强度(MPa)"] = 20 * mixes["水泥"] / mixes["水"] + rng.normal(size=len(mixes))
    mixes.to_excel(directory / "混凝土.xlsx", index=False)


def run_command(line: str, directory: Path) -> bool:
    return subprocess.call(line, shell=True, cwd=directory) == 0


def check_dashboard_command(line: str, directory: Path) -> bool:
    server = psutil.Popen(line, shell=True, cwd=directory, stdout=subprocess.PIPE, text=True)
    try:
        home = server.stdout.readline().partition("#")[0]
        fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        script = re.search(r'src="(.+?\.js)"', fetch(home, timeout=120).read().decode())[1]
        return "javascript" in fetch(home + script, timeout=120).headers["Content-Type"]
    finally:
        for process in (server, *server.children(recursive=True)):
            process.kill()


def main(directory: Path, keywords: list[str]) -> int:
    shutil.copytree(
        PROJECT, directory, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "runs", "__pycache__")
    )
    write_example_workbooks(directory)
    os.environ.update(PIP_NO_INDEX="1", PIP_QUIET="1", PIP_NO_BUILD_ISOLATION="0")  # 0 turns isolation off
    failed = []
    for line in (line for line in extract_commands() if any(word in line for word in keywords or [""])):
        print(">", line, flush=True)
        check = check_dashboard_command if line.endswith(" ui") else run_command
        if not check(line, directory):
            failed.append(line)
    print(*(f"Failed: {line}" for line in failed), f"{len(failed)} commands failed.", sep="\n")
    return len(failed)


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        sys.exit(main(Path(scratch) / "数据 #1", sys.argv[1:]))
