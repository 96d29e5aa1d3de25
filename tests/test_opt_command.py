"""The flags and the messages of `litemill opt`."""

import pytest
from oracle import litemill

GOOD = """func.func @main(%x: tensor<2xf32>) -> tensor<*xf32> {
  %0 = "tf.Neg"(%x) : (tensor<2xf32>) -> tensor<*xf32>
  %1 = "tf.Neg"(%0) : (tensor<*xf32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}
"""
BAD = """func.func @main() -> tensor<f32> {
  // BEFORE
\treturn %nothing : tensor<f32> // SAME
  // AFTER
}
"""


def opt(text, *flags):
    return litemill("opt", *flags, input=text)


@pytest.mark.parametrize(
    "flags",
    [
        ["-tf-shape-inference", "-canonicalize"],
        ["--infer-shapes", "--passes", "canonicalize", "-", "-o", "-"],
        ["-pass-pipeline=builtin.module(tf-shape-inference, func.func(canonicalize))", "-allow-unregistered-dialect"],
    ],
)
def test_spellings_of_passes(flags):
    wanted = opt(GOOD, "--passes=infer-shapes,canonicalize").stdout
    assert "tf.Neg" not in wanted and "*" not in wanted
    assert opt(GOOD, *flags).stdout == wanted


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--passes=canonicalise", "did you mean 'canonicalize'?"),
        ("-tf-tpu-rewrite", "there is no such pass"),
        ("-inline=max-iterations=1", "the pass 'inline' has no options"),
    ],
)
def test_wrong_passes(flag, message):
    done = opt(GOOD, flag)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr


def test_every_listed_name_is_a_flag():
    listed = opt("", "--list-passes").stdout.splitlines()
    names = [
        name
        for line in listed
        for name in (line.split("also: ")[1].split(", ") if "also: " in line else line.split()[:1])
    ]
    assert {"cse", "tf-shape-inference"} <= set(names)
    done = opt("", *(f"-{name}" for name in names))
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_an_error_shows_its_line_and_the_other_parts_go_on(start, newline, tmp_path):
    model, out = tmp_path / "un modèle.MLIR", tmp_path / "out.mlir"
    model.write_text(start + "// -----\n".join([GOOD, BAD, GOOD]), newline=newline)
    done = litemill("opt", model, "--split-input-file")
    line = " return %nothing : tensor<f32> // SAME"
    assert done.stderr == f"{model}:9:9: error: %nothing is not defined\n{line}\n        ^\n"
    assert (done.returncode, done.stdout.count("func.func @main"), done.stdout.count("// -----")) == (1, 2, 2)
    out.write_text("earlier")
    assert litemill("opt", model, "--split-input-file", "-o", out).returncode == 1
    assert (out.read_text(), len(list(tmp_path.iterdir()))) == ("earlier", 2)


def test_a_long_line_is_cut_and_stays_text():
    done = opt(f'func.func @f() {{ "a.b"() {{x = "{"é" * 5000}\x1b[2J"}} : () -> () oops{" " * 5000}}}')
    assert done.returncode == 1 and len(done.stderr) < 1000 and "\x1b" not in done.stderr
    _, shown, caret = done.stderr.splitlines()
    assert shown[caret.index("^") :].startswith("oops")


@pytest.mark.parametrize(
    ("place", "comment", "complaints"),
    [
        ("BEFORE", "expected-error @+1 {{is not defined}}", []),
        ("BEFORE", "expected-error@below {{%nothing}}", []),
        ("AFTER", "expected-error @-1 {{}}", []),
        ("AFTER", "expected-error @above {{not}}", []),
        ("SAME", "expected-error-re {{%{{[a-z]+}} is not}}", []),
        ("SAME", "expected-error {{%[a-z]+ is not}}", ["unexpected error", "was not produced"]),
        ("BEFORE", "expected-error {{is not defined}}", ["unexpected error", "was not produced"]),
        ("SAME", "expected-remark {{is not defined}}", ["unexpected error", "expected remark"]),
        ("SAME", "expected-error-re {{a{{(}}}}", ["the pattern is not valid"]),
        ("SAME", "", ["unexpected error: %nothing is not defined"]),
    ],
)
def test_expected_diagnostics(place, comment, complaints):
    done = opt(GOOD + "// -----\n" + BAD.replace(place, comment), "-split-input-file", "-verify-diagnostics")
    assert (done.returncode, done.stderr.count(": error: ")) == (int(bool(complaints)), len(complaints)), done.stderr
    assert all(complaint in done.stderr for complaint in complaints)


def test_printing_after_each_pass_and_timing():
    done = opt(GOOD, "--infer-shapes", "--canonicalize", "--print-after-each", "--timing", "--generic")
    _, inferred, last = done.stderr.split("// after ")
    assert inferred.startswith("infer-shapes") and inferred.count("tf.Neg") == 2 and '"func.return"' in done.stdout
    times = last.removeprefix("canonicalize\n" + done.stdout).splitlines()
    assert sorted(line.split()[0] for line in times) == ["canonicalize", "infer-shapes", "parse", "print", "verify"]
