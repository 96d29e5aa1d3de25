"""The passes on control flow and executor graphs, against TensorFlow's own and against the models' values."""

import json
import re
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
from oracle import assert_same, litemill, run

TO_REGIONS, TO_FUNCTIONS = "tf-functional-control-flow-to-regions", "tf-region-control-flow-to-functional"
ENTER, LEAVE = "tf-functional-to-executor-conversion", "tf-executor-to-functional-conversion"
SPLIT, UPDATE = "tf-executor-split-into-island-per-op", "tf-executor-update-control-dependencies"
BREAK_UP, DUPLICATE = "tf-executor-break-up-islands", "quant-duplicate-shape-determining-constants"
PER_FUNCTION = {ENTER, LEAVE, SPLIT, DUPLICATE}


def ours(text, *passes):
    done = litemill("opt", *(f"--{name}" for name in passes), input=text)
    assert done.returncode == 0, done.stderr
    return done.stdout


def theirs(text, *passes):
    pipeline = ",".join(f"func.func({name})" if name in PER_FUNCTION else name for name in passes)
    return tf.mlir.experimental.run_pass_pipeline(text, pipeline)


def ops(text):
    """How many there are of each op, once TensorFlow has checked the text."""
    return Counter(re.findall(r'"tf\.\w+"|call @|func\.func|tf_executor\.(?:graph|island)', theirs(text)))


def awaited(text):
    """For each island and fetch in turn, the islands that it comes after, by data or by control."""
    after, found = {}, []
    for results, rest in re.findall(r"^(.*?)tf_executor\.(?:island|fetch)(.*)", theirs(text), re.MULTILINE):
        found.append(set().union(*(after[name] for name in re.findall(r"%(?:outputs|control)\w*", rest))))
        after |= dict.fromkeys(re.findall(r"%\w+", results), found[-1] | {len(found) - 1})
    return found


def condition(n, x):
    return tf.cond(n > 1, lambda: x * 2 + tf.cast(n, tf.float32), lambda: -x)


def case(n, x):
    return tf.switch_case(n, [lambda: x + 1, lambda: tf.square(x), lambda: tf.tanh(x)])


def growing_loop(n, x):
    shapes = (tf.TensorShape([]), tf.TensorShape([None]))
    return tf.while_loop(lambda i, s: i < n, lambda i, s: (i + 1, tf.concat([s * 2, x], 0)), (0, x), shapes)[1]


def nested(n, x):
    return tf.while_loop(lambda i, s: i < n, lambda i, s: (i + 1, condition(i, s) - case(i, x)), (0, x))[1]


def shared_axis(n, x):
    zero = tf.constant(0)
    return tf.reduce_sum(tf.expand_dims(x, zero), zero) * tf.cast(tf.maximum(n, zero), tf.float32)


each_model = pytest.mark.parametrize("model", [condition, case, growing_loop, nested, shared_axis])


def traced(model):
    return tf.function(model, autograph=False).get_concrete_function(tf.TensorSpec([], tf.int32), tf.TensorSpec([3]))


def text_of(model):
    return tf.mlir.experimental.convert_function(traced(model), "")


def assert_computes(text, model, tmp_path):
    path, x = tmp_path / "model.mlir", np.array([0.5, -1, 2], np.float32)
    path.write_text(text)
    for n in map(np.int32, [0, 1, 4]):
        assert_same(run(path, [n, x])[0], traced(model)(n, x))


@each_model
@pytest.mark.parametrize(
    ("before", "name"),
    [
        ([], LEAVE),
        ([LEAVE], ENTER),
        ([LEAVE], TO_REGIONS),
        ([LEAVE, TO_REGIONS, "inline", "canonicalize"], TO_FUNCTIONS),
        ([LEAVE, ENTER], SPLIT),
        ([LEAVE, ENTER], BREAK_UP),
        ([LEAVE, "cse"], DUPLICATE),
    ],
)
def test_same_ops_and_values(model, before, name, tmp_path):
    text = theirs(text_of(model), *before)
    result = ours(text, name)
    assert ops(result) == ops(theirs(text, name))
    assert_computes(result, model, tmp_path)


@each_model
def test_regions_that_only_call_give_back_their_functions(model):
    text = theirs(text_of(model), LEAVE)
    functions = re.compile(r"func\.func (?:private )?@\w+")
    assert functions.findall(ours(text, TO_REGIONS, TO_FUNCTIONS)) == functions.findall(text)
    assert ops(ours(text, TO_REGIONS, TO_FUNCTIONS))["call @"] == 0


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("name", "upstream"), [(SPLIT, [SPLIT, UPDATE]), (BREAK_UP, [BREAK_UP])])
def test_order_of_effects(seed, name, upstream):
    rng, variables = np.random.default_rng(seed), [tf.Variable(0.0) for _ in range(3)]

    def steps(x):
        values = [x]
        for _ in range(20):
            handle, value = variables[rng.integers(3)].handle, values[rng.integers(len(values))]
            match rng.integers(8):
                case 0 | 1 | 2:
                    values.append(tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32))
                case 3 | 4:
                    tf.raw_ops.AssignAddVariableOp(resource=handle, value=value)
                case 5:
                    tf.raw_ops.Print(input=value, data=[value])
                case _:
                    values.append(value * values[-1])
        return values[-1]

    function = tf.function(steps, autograph=False).get_concrete_function(tf.TensorSpec([]))
    text = theirs(tf.mlir.experimental.convert_function(function, ""), LEAVE, ENTER)
    assert awaited(ours(text, name)) == awaited(theirs(text, *upstream))


def test_control_flow_of_tf1_is_an_error_at_its_line():
    with tf.Graph().as_default() as graph:
        tf.raw_ops.Switch(data=tf.constant(1.0), pred=tf.compat.v1.placeholder(tf.bool, []))
    text = tf.mlir.experimental.convert_graph_def(graph.as_graph_def(), "")
    line = text[: text.index("tf_executor.Switch")].count("\n") + 1
    done = litemill("opt", f"--{LEAVE}", input=text)
    assert done.returncode == 1
    assert re.search(rf":{line}:\d+: error: .*tf_executor\.Switch", done.stderr), done.stderr
    assert ops(ours(text, BREAK_UP)) == ops(text)


COMPILE = '%s, %k:2 = "tf._TPUCompileMlir"() : () -> (T, T, T)\n'


@pytest.mark.parametrize(
    ("name", "body", "message"),
    [
        (TO_FUNCTIONS, '"tf.IfRegion"(%x) : (T) -> ()', "must have 2 regions, not 0"),
        (TO_FUNCTIONS, '"tf.CaseRegion"() ({ "tf.Yield"() : () -> () }) : () -> ()', "takes one operand, not 0"),
        (TO_REGIONS, '"tf.If"() : () -> ()', "has no operands"),
        (TO_REGIONS, '"tf.While"() {cond = @gone, body = @gone} : () -> ()', "there is no function 'gone'"),
        (TO_REGIONS, '"tf.Case"(%x) {branches = [@f]} : (T) -> ()', "'f' takes 2 arguments, not 0"),
        (LEAVE, '"tf_executor.graph"() : () -> ()', "must have one region"),
        (SPLIT, "", "must be one tf_executor.graph"),
        ("fuse-tpu-compile", '"tf.TPUExecute"(%x) : (T) -> ()', "must come from tf._TPUCompileMlir"),
        (
            "fuse-tpu-compile",
            COMPILE + '"tf.TPUExecute"(%x, %k#0) : (T, T) -> ()\n"tf.TPUExecute"(%y, %k#1) : (T, T) -> ()',
            "argument 0 differs between cores",
        ),
    ],
)
def test_malformed_ops(name, body, message):
    text = re.sub(r"\bT\b", "tensor<i32>", f"func.func @f(%x: T, %y: T) {{\n{body}\nreturn\n}}")
    done = litemill("opt", "--no-verify", f"--{name}", input=text)
    assert done.returncode == 1
    assert message in done.stderr


COSTS = """
func.func private @product(%a: tensor<2x3xf32>, %b: tensor<3x5xf32>) -> tensor<2x5xf32> {
  // expected-remark @+1 {{Cost: 30 multiply-adds, 124 bytes}}
  %y = "tf.MatMul"(%a, %b) : (tensor<2x3xf32>, tensor<3x5xf32>) -> tensor<2x5xf32>
  return %y : tensor<2x5xf32> // expected-remark {{Cost: 0 multiply-adds, 0 bytes}}
}
func.func @main(%a: tensor<2x3xf32>, %b: tensor<3x5xf32>, %rows: tensor<?x3xf32>) {
  // expected-remark @+1 {{Cost: 30 multiply-adds, 124 bytes}}
  %0 = call @product(%a, %b) : (tensor<2x3xf32>, tensor<3x5xf32>) -> tensor<2x5xf32>
  // expected-remark @+1 {{Cost: not known, since tf.Mystery was not lifted}}
  %1 = "tf.Mystery"(%0) : (tensor<2x5xf32>) -> tensor<4xf32>
  // expected-remark @+1 {{Cost: 0 multiply-adds, 32 bytes}}
  %2 = "tf.Neg"(%1) : (tensor<4xf32>) -> tensor<4xf32>
  // expected-remark @+1 {{Cost: 15 multiply-adds, 92 bytes, if each open size is 1}}
  %3 = "tf.MatMul"(%rows, %b) : (tensor<?x3xf32>, tensor<3x5xf32>) -> tensor<?x5xf32>
  return // expected-remark {{Cost: 0}}
}
"""


def test_a_cost_for_every_op():
    ours(COSTS, "cost", "verify-diagnostics")


def test_branches_that_do_not_agree_have_no_cost():
    text = """func.func @f(%p: tensor<i1>) {
      %0 = "tf.IfRegion"(%p) ({ "tf.Yield"() : () -> () }, { "tf.Yield"(%p) : (T) -> () }) : (T) -> T
      return
    }"""
    done = litemill("opt", "--no-verify", "--cost", input=re.sub(r"\bT\b", "tensor<i1>", text))
    assert "Cost: not known, since tf.IfRegion was not lifted" in done.stderr


@pytest.mark.parametrize("before", [[], [LEAVE], [LEAVE, TO_REGIONS, "inline"]])
def test_a_loop_costs_what_inspect_says(before, tmp_path):
    def powers(_, x):
        outer = x[:, None] * x
        return tf.while_loop(lambda i, s: i < 7, lambda i, s: (i + 1, s @ outer), (0, outer))[1]

    path = tmp_path / "model.mlir"
    path.write_text(theirs(text_of(powers), *before))
    [signature] = json.loads(litemill("inspect", path, "--json").stdout)["signatures"]
    remarks = litemill("opt", path, "--cost").stderr
    assert "not known" not in remarks
    most = max(map(int, re.findall(r"Cost: (\d+) multiply-adds", remarks)))
    assert most == sum(op["multiply_adds"] for op in signature["ops"]) == 7 * 27
