"""Runs the binary that $LITEMILL names, or else the debug build, and makes the tests' oracles importable."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
LITEMILL = os.environ.get("LITEMILL", str(ROOT / "target/debug/litemill"))
sys.path.insert(0, str(ROOT / "tests"))


def call(*arguments: object, text: str = "") -> "subprocess.CompletedProcess[str]":
    command = [LITEMILL, *map(str, arguments)]
    return subprocess.run(command, input=text, capture_output=True, text=True, errors="replace")


def litemill(*arguments: object) -> str:
    """The error, if there is one. A crash is none."""
    done = call(*arguments)
    assert done.returncode in (0, 1), done.stderr
    return " ".join(done.stderr.split())
