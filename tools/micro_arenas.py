"""Converts models for microcontrollers, and shows the arenas that the real interpreter takes before and after.

    python tools/micro_arenas.py MODEL.tflite ...

It ends with status 1 if an arena grew, or if an estimate is too low.
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from command import call
from runtimes import micro_arena


def arena(model: Path) -> int | None:
    """Nothing if the interpreter does not take the model."""
    try:
        return int(micro_arena(model))
    except AssertionError:
        return None


def is_sound(model: Path, folder: Path) -> bool:
    old, new = Path(shutil.copy(model, folder / "old.tflite")), folder / "new.tflite"
    done = call("convert", model, "-o", new, "--target", "micro")
    before, found = arena(old), re.search(r"an arena of about (\d+)", done.stdout)
    if not found:
        print(f"{model.name:40}{before or '-':>10}  {' '.join(done.stderr.splitlines()[1:2] or [done.stderr])}")
        return before is None
    after, estimate = arena(new), int(found[1])
    print(f"{model.name:40}{before or '-':>10}{after or '-':>10}{estimate:>10}")
    return after is not None and after <= min(before or after, estimate)


if __name__ == "__main__":
    print(f"{'':40}{'before':>10}{'after':>10}{'estimate':>10}")
    with tempfile.TemporaryDirectory() as folder:
        verdicts = [is_sound(Path(model), Path(folder)) for model in sys.argv[1:]]
    sys.exit(not all(verdicts))
