"""Holds `litemill opt` against the MLIR tests of TensorFlow and LiteRT, which are unpacked in $LITEMILL_CORPUS.

text     each chunk that expects no error prints as text that prints the same, and that TensorFlow takes if it took it
errors   each chunk that expects an error from an op with a lift is rejected at that line
shapes   the types of each function against tf-shape-inference, as they are and with those of its ops erased
passes   no pass crashes or writes invalid text, and each function that can be evaluated gives the same values after it
"""

import argparse
import os
import pickle
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from command import ROOT, call

SEPARATOR = "\n// -----\n"
# They turn all of a model into core ops or builtins, and are no tools for any text.
STEPS_OF_CONVERSION = {"lift", "simplify", "split-complex", "shrink-buffers", "lower"}
LIFTED = set(re.findall(r"\w+", (ROOT / "docs/ops.md").read_text()))
# A name for messages, and some MLIR.
Chunk = tuple[str, str]
# How it went, where, and what was seen.
Finding = tuple[str, str, str]


def chunks(paths: list[Path]) -> Iterator[Chunk]:
    for path in paths:
        line = 1
        for text in re.split(r"(?m)^[ \t]*// -----.*$", path.read_text()):
            yield f"{path.parent.name}/{path.name}:{line}", text
            line += text.count("\n")


def opt(texts: list[str], *flags: str) -> list[tuple[str, str]]:
    """For each text, the output, or else nothing and the error."""
    if not texts:
        return []
    done = call("opt", "--split-input-file", *flags, text=SEPARATOR.join(texts))
    if done.returncode not in (0, 1):
        half = len(texts) // 2
        return opt(texts[:half], *flags) + opt(texts[half:], *flags) if half else [("", f"crash: {done.stderr}")]
    errors = iter(re.findall(r"(?m)^<stdin>\S*: error: .*$", done.stderr))
    return [(out, "") if out else ("", next(errors)) for out in done.stdout.split(SEPARATOR)]


def tensorflow(texts: list[str], passes: str) -> list[str]:
    """What TensorFlow's passes make of each text, or nothing. Some texts abort it, so it runs in a child."""
    import tensorflow as tf

    results: list[str] = []
    while len(results) < len(texts):
        with tempfile.TemporaryFile() as log:
            if not os.fork():
                os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
                for text in texts[len(results) :]:
                    try:
                        pickle.dump(tf.mlir.experimental.run_pass_pipeline(text, passes), log)
                    except (tf.errors.OpError, UnicodeError):
                        pickle.dump("", log)
                    log.flush()
                os._exit(0)
            status, end = os.wait()[1], log.tell()
            log.seek(0)
            while log.tell() < end:
                results.append(pickle.load(log))
            results += [""] * bool(status)
    return results


def functions(all_chunks: list[Chunk]) -> list[Chunk]:
    """Each function, public and first in a module of its own, with those that it names."""
    found = []
    for (where, _), (text, _) in zip(all_chunks, opt([text for _, text in all_chunks], "--no-verify"), strict=True):
        pattern = r'(?ms)^  func\.func (?:private |nested )?@([\w.$]+|"[^"]*")(?:[^\n]*\{\n.*?^  \})?[^\n]*\n'
        bodies = {match[1]: match[0] for match in re.finditer(pattern, text)}
        for name in (name for name, body in bodies.items() if body.count("\n") > 1):
            reached = [name]
            for own in reached:
                reached += sorted(set(re.findall(r'@([\w.$]+|"[^"]*")', bodies[own])) & bodies.keys() - set(reached))
            root = re.sub(r"func\.func (private|nested)", "func.func", bodies[name], count=1)
            found.append((f"{where} @{name}", "".join([root, *(bodies[own] for own in reached[1:])])))
    return found


def is_lifted(op: str) -> bool:
    return op.split(".", 1)[-1] in LIFTED or op.startswith(("funk.", "tfl.", "tf_executor.island", "tf_executor.graph"))


def text(all_chunks: list[Chunk]) -> Iterator[Finding]:
    names, given = zip(*(chunk for chunk in all_chunks if "expected-error" not in chunk[1]), strict=True)
    first, generic = opt(list(given)), opt(list(given), "--generic")
    again = zip(*(opt([out for out, _ in outs], "--generic") for outs in (first, generic)), strict=True)
    # It prints an island in its short form only if all of it has one location.
    theirs = zip(*(tensorflow(own, "strip-debuginfo") for own in (list(given), [out for out, _ in first])), strict=True)
    for name, (_, error), wanted, trips, (before, after) in zip(names, first, generic, again, theirs, strict=True):
        if error:
            yield "rejected", name, error
        elif any(trip != wanted for trip in trips):
            yield "changed by a trip", name, trips[0][1] or trips[1][1]
        elif before != after and before:
            yield "another module to TensorFlow" if after else "refused by TensorFlow", name, ""
        else:
            yield "passed, and the same to TensorFlow" if before else "passed", name, ""


def errors(all_chunks: list[Chunk]) -> Iterator[Finding]:
    for name, given in all_chunks:
        lines, places = given.split("\n"), {}
        for index, line in enumerate(lines):
            if match := re.search(r"expected-error(?:-re)? *(?:@ *([+-]\d+|above|below))?", line):
                step = {"above": -1, "below": 1}.get(match[1], 0)
                target = index + (step or int(match[1] or 0))
                while step and "expected-" in lines[target]:
                    target += step
                places[target + 1] = re.search(r'\b(?:tfl?|mhlo|stablehlo)\.\w+(?="?[ (])', lines[target])
        if any(op and is_lifted(op[0]) for op in places.values()):
            [(_, error)] = opt([given])
            found = re.match(r"<stdin>:(\d+)", error)
            verdict = "accepted" if not error else "passed" if found and int(found[1]) in places else "elsewhere"
            yield verdict, name, error or " ".join(op[0] for op in places.values() if op)


def shapes(all_chunks: list[Chunk]) -> Iterator[Finding]:
    import tf_shapes

    units = [unit for unit in functions(all_chunks) if '"tf.' in unit[1]]
    generic = [(name, out) for (name, _), (out, _) in zip(units, opt([u for _, u in units], "--generic"), strict=True)]
    for erase in (False, True):
        names, given = zip(*((name, tf_shapes.tagged(out, erase)) for name, out in generic if out), strict=True)
        inferred = tensorflow(list(given), "tf-shape-inference")
        theirs, ours = opt(inferred, "--generic", "--no-verify"), opt(list(given), "--generic", "--infer-shapes")
        accepted = tensorflow([out for out, _ in ours], "")
        for name, start, is_taken, (their, _), (our, error), is_valid in zip(
            names, given, inferred, theirs, ours, accepted, strict=True
        ):
            if is_taken and (error or not is_valid):
                yield "failed" if error else "refused by TensorFlow", name, error
            elif is_taken:
                for verdict, seen in tf_shapes.verdicts(start, their, our, is_lifted):
                    yield f"{'erased' if erase else 'as written'}: {verdict}", name, seen


def compare(name: str, before: str, after: str) -> str:
    """Why the two differ, if they do."""
    function = name.split(" @")[1].strip('"')
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, "before.mlir"), Path(folder, "after.mlir")]
        for path, contents in zip(paths, (before, after), strict=True):
            path.write_text(contents)
        done = call("verify", *paths, "--signature", "serving_default" if function == "main" else function)
    return " ".join(done.stderr.replace(folder, "").split()) or ("not verified" if "not verif" in done.stdout else "")


def passes(all_chunks: list[Chunk], chosen: list[str]) -> Iterator[Finding]:
    listed = re.findall(r"(?m)^\S+", call("opt", "--list-passes").stdout)
    units = functions(all_chunks)
    valid = [(name, out) for (name, _), (out, _) in zip(units, opt([u for _, u in units]), strict=True) if out]
    names, given = [name for name, _ in valid], [out for _, out in valid]
    is_taken, evaluates = tensorflow(given, ""), dict[str, bool]()

    def judge(name: str, before: str, after: str) -> tuple[str, str]:
        if name not in evaluates:
            evaluates[name] = not compare(name, before, before)
        difference = compare(name, before, after) if evaluates[name] else ""
        return "DIFFERS" if difference else "same values" if evaluates[name] else "changed, not evaluated", difference

    for own in chosen or [own for own in listed if own not in STEPS_OF_CONVERSION]:
        flag = f"--passes={own}"
        for (name, _), (_, error) in zip(all_chunks, opt([c for _, c in all_chunks], flag, "--no-verify"), strict=True):
            if error.startswith("crash"):
                yield f"{own}: CRASH", name, error
        changed = []
        for name, before, taken, (after, error) in zip(names, given, is_taken, opt(given, flag), strict=True):
            if error:
                yield f"{own}: {'INVALID' if re.search('after the pass|^crash', error) else 'refused'}", name, error
            elif after != before:
                changed.append((name, before, after, bool(taken) and not re.search(r"tfl\.|mhlo\.", after)))
        accepted = tensorflow([after for _, _, after, _ in changed], "")
        with ThreadPoolExecutor(2) as threads:
            judged = threads.map(lambda case: judge(*case[:3]), changed)
            for (name, _, _, must_parse), is_valid, (verdict, seen) in zip(changed, accepted, judged, strict=True):
                yield f"{own}: {'REFUSED BY TENSORFLOW' if must_parse and not is_valid else verdict}", name, seen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=["text", "errors", "shapes", "passes"])
    parser.add_argument("--files", default="*", help="a pattern for the paths, such as 'tf/canon*'")
    parser.add_argument("--passes", default="", help="those to check, with commas")
    arguments = parser.parse_args()
    folder = Path(os.environ["LITEMILL_CORPUS"], "mlir")
    found = list(chunks(sorted(path for path in folder.rglob("*.mlir") if path.match(arguments.files))))
    chosen = [name for name in arguments.passes.split(",") if name]
    checks: dict[str, Callable[[list[Chunk]], Iterator[Finding]]] = {
        "text": text,
        "errors": errors,
        "shapes": shapes,
        "passes": partial(passes, chosen=chosen),
    }
    counts: Counter[str] = Counter()
    for verdict, where, seen in checks[arguments.check](found):
        counts[verdict] += 1
        if not re.search("passed|same|better|only ours|not evaluated", verdict):
            print(f"{verdict}: {where}: {seen[:300]}")
    print("\n".join(f"{count:6} {verdict}" for verdict, count in sorted(counts.items())))


if __name__ == "__main__":
    main()
