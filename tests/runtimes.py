"""LiteRT for microcontrollers and old releases of LiteRT. Each has a Python of its own, which is made on first use."""

import fcntl
import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

HOME = Path(__file__).parent.parent / ".venv/runtimes"
PACKAGES = {
    "micro": ["tflite-micro==0.dev20261023182759"],
    "2.14": ["tflite-runtime==2.14.0", "numpy<2"],
    "1.2": ["ai-edge-litert==1.2.0"],
}


def python(name):
    folder, wanted = HOME / name, " ".join(PACKAGES[name])
    HOME.mkdir(parents=True, exist_ok=True)
    with open(HOME / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        installed = folder / "installed"
        if not installed.exists() or installed.read_text() != wanted:
            subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", folder], check=True)
            pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
            subprocess.run([*pip, "install", "--quiet", "--no-compile", *PACKAGES[name]], check=True)
            installed.write_text(wanted)
    return folder / "bin/python"


@cache
def _server(name):
    command = [python(name), Path(__file__).with_name("interpreter.py")]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def invoke(name, path, feeds, **options):
    """The outputs of the first subgraph for each list of inputs, all from one interpreter."""
    for call, feed in enumerate(feeds):
        np.savez(f"{path}.in{call}.npz", *(x.astype("S") if x.dtype == object else x for x in map(np.asarray, feed)))
    server = _server(name)
    print(json.dumps({"path": str(path), "calls": len(feeds), "options": options}), file=server.stdin, flush=True)
    status = int(server.stdout.readline())
    assert status == 0, f"{name} ended with {status}: {_log(path)[-300:]}"
    return [list(np.load(f"{path}.out{call}.npz").values()) for call in range(len(feeds))]


def _log(path):
    return Path(f"{path}.log").read_text(errors="replace")


def on_micro(path, feeds, arena=64 << 20):
    outputs = schema.Model.GetRootAs(path.read_bytes()).Subgraphs(0).OutputsLength()
    return invoke("micro", path, feeds, outputs=outputs, arena=arena)


def micro_arena(path: Path) -> int:
    """The bytes that the interpreter says it has taken."""
    on_micro(path, [], 512 << 20)
    return int(re.findall(r"Arena allocation total (\d+)", _log(path))[0])
