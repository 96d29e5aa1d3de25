"""Whole SavedModels: signatures, checkpoints, state, tables, Keras, and TF1."""

from contextlib import contextmanager

import keras
import litert
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from oracle import ROOT, Refused, check_calls, check_saved_model, convert

v1 = tf.compat.v1
RNG = np.random.default_rng(0)


def rand(*shape):
    return RNG.normal(size=shape).astype("float32")


def spec(*shape, dtype="float32"):
    return tf.TensorSpec(shape, dtype)


def save(tmp_path, held, options=None, **signatures):
    """Each signature is a function and the specs of its arguments."""
    module = tf.Module()
    module.held = held
    concrete = {name: tf.function(f).get_concrete_function(*specs) for name, (f, *specs) in signatures.items()}
    tf.saved_model.save(module, str(tmp_path / "model"), concrete, options)
    return tmp_path / "model"


@contextmanager
def tf1_session():
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default(), v1.Session() as session:
            yield session
    finally:
        v1.enable_control_flow_v2()


def default(*feeds):
    return [("serving_default", feed) for feed in feeds]


def test_the_example(tmp_path):
    from sklearn.datasets import load_digits

    digits = load_digits()
    calls = default({"image": digits.images[..., None].astype("float32")})
    file = convert(ROOT / "examples/digits", tmp_path / "digits.tflite")
    [result] = litert.run(file, calls)
    assert (result["probabilities"].argmax(1) == digits.target).mean() > 0.97


def test_inputs_keep_their_names_and_declared_order(tmp_path):
    function = lambda zed, alpha, mid: {"b": zed - alpha, "a": mid, "c": mid}  # noqa: E731
    folder = save(tmp_path, [], serving_default=(function, spec(2), spec(None), spec(3, 1)))
    model = litert.read(check_saved_model(folder, default({"zed": rand(2), "alpha": rand(2), "mid": rand(3, 1)})))
    [graph] = model.subgraphs
    assert [graph.tensors[k].name for k in graph.inputs] == [b"zed", b"alpha", b"mid"]
    assert [graph.tensors[k].name for k in graph.outputs] == [b"a", b"b", b"c"]
    assert list(graph.tensors[graph.inputs[1]].shapeSignature) == [-1]


def test_signatures_share_weights_which_are_aligned(tmp_path):
    w = tf.Variable(rand(64, 64))
    folder = save(tmp_path, [w], once=(lambda x: x @ w, spec(1, 64)), twice=(lambda x: x @ w @ w, spec(None, 64)))
    file = check_saved_model(folder, [("once", {"x": rand(1, 64)}), ("twice", {"x": rand(3, 64)})])
    contents, stored = file.read_bytes(), w.numpy().T.tobytes()
    assert contents.count(stored) == 1
    assert contents.index(stored) % 16 == 0
    only = litert.read(convert(folder, tmp_path / "one.tflite", "--signature=twice"))
    assert [signature.signatureKey for signature in only.signatureDefs] == [b"twice"]


def test_input_shapes_can_be_fixed(tmp_path):
    folder = save(tmp_path, [], serving_default=(lambda x: tf.reshape(x, [tf.shape(x)[1], -1]), tf.TensorSpec(None)))
    with pytest.raises(Refused, match="--input-shape x="):
        convert(folder, tmp_path / "model.tflite")
    assert litert.op_names(check_saved_model(folder, default({"x": rand(4, 2)}), "--input-shape=x=4,2")) == ["RESHAPE"]
    check_saved_model(folder, default({"x": rand(4, 2)}, {"x": rand(1, 3)}), "--input-shape=x=b,t<=8")


def test_a_checkpoint_in_shards_and_slices(tmp_path):
    held = [tf.Variable(rand(80, 90)), tf.Variable(np.arange(7, dtype="int64")), tf.Variable(["a", "bc"])]
    policy = tf.saved_model.SaveOptions(experimental_sharding_callback=tf.train.experimental.MaxShardSizePolicy(5000))
    function = lambda x: [x @ held[0], held[1] + 1, held[2].read_value()]  # noqa: E731
    folder = save(tmp_path, held, policy, serving_default=(function, spec(1, 80)))
    assert len(list(folder.glob("variables/*data*"))) > 4
    check_saved_model(folder, default({"x": rand(1, 80)}))


def test_variables_are_bound_by_object_and_not_by_name(tmp_path):
    a, b = (tf.Variable(rand(2), name="w") for _ in range(2))
    folder = save(tmp_path, [b, a], serving_default=(lambda x: x * a + b, spec(2)))
    check_saved_model(folder, default({"x": rand(2)}))


def test_signatures_share_state(tmp_path):
    total, seen = tf.Variable([1.0, 2.0]), tf.Variable(tf.zeros([0, 2]), shape=[None, 2])

    def add(x):
        before = total.read_value()
        for row in x:
            if row[0] > 0:
                total.assign_add(row)
        seen.assign(tf.concat([seen, x], 0))
        return {"before": before, "after": total.read_value()}

    peek = lambda x: {"total": total * x, "seen": seen.read_value()}  # noqa: E731
    folder = save(tmp_path, [total, seen], add=(add, spec(None, 2)), peek=(peek, spec()))
    look = ("peek", {"x": np.array(2, "float32")})
    check_saved_model(folder, [look, ("add", {"x": rand(4, 2)}), look, ("add", {"x": rand(3, 2)}), look])
    assert "READ_VARIABLE" not in litert.op_names(check_saved_model(folder, [look], "--signature=peek"))


@pytest.mark.parametrize("rows", [1, None])
def test_a_read_does_not_see_a_later_write(tmp_path, rows):
    last = tf.Variable(rand(1, 4), shape=[rows, 4])

    def change(x):
        before = last * 2
        last.assign(x)
        between = last + 1
        last.assign(x * 3)
        return [before, between, last.read_value()]

    folder = save(tmp_path, [last], serving_default=(change, spec(rows, 4)))
    check_saved_model(folder, default(*({"x": rand(rows or n, 4)} for n in (3, 1, 60, 2))))


def test_strings_in_a_variable_are_refused(tmp_path):
    word = tf.Variable("a")
    folder = save(tmp_path, [word], serving_default=(lambda x: word.assign(x) == "b", spec(dtype="string")))
    with pytest.raises(Refused, match="cannot keep strings in a variable"):
        convert(folder, tmp_path / "model.tflite")


def test_a_generator_gives_tensorflows_numbers(tmp_path):
    generator = tf.random.Generator.from_seed(5)
    folder = save(tmp_path, [generator], serving_default=(lambda x: generator.normal(tf.shape(x)), spec(None)))
    check_saved_model(folder, default({"x": rand(3)}, {"x": rand(9)}, {"x": rand(3)}))


def test_a_seeded_loop_does_not_repeat_itself(tmp_path):
    draw = lambda n: {"y": tf.map_fn(lambda _: tf.random.uniform([], seed=3), tf.range(n), "float32")}  # noqa: E731
    file = convert(save(tmp_path, [], serving_default=(draw, spec(dtype="int32"))), tmp_path / "model.tflite")
    assert len(set(litert.run(file, default({"n": np.array(200, "int32")}))[0]["y"])) > 190


def test_updates_of_variables(tmp_path):
    v, R = tf.Variable(rand(4, 2)), tf.raw_ops
    slots = [tf.Variable(tf.ones([4, 2])) for _ in range(4)]

    def update(rows, x):
        at = rows[:, None]
        for method in (v.scatter_update, v.scatter_add, v.scatter_sub, v.scatter_mul, v.scatter_min, v.scatter_max):
            method(tf.IndexedSlices(x + tf.gather(v, [3, 1]) / 2, rows))
        for method in (v.scatter_nd_add, v.scatter_nd_sub, v.scatter_nd_min, v.scatter_nd_max, v.scatter_nd_update):
            method(at, x - v.gather_nd([[1], [2]]) / 2)
        v[::2].assign(v[1::2] + x)
        g, handles = tf.tile(x, [2, 1]), [slot.handle for slot in slots]
        v.assign_sub(g)
        R.ResourceApplyGradientDescent(var=v.handle, alpha=0.1, delta=g)
        for nesterov in (False, True):
            common = {"var": v.handle, "lr": 0.1, "grad": g, "use_nesterov": nesterov}
            R.ResourceApplyMomentum(accum=handles[0], momentum=0.9, **common)
            R.ResourceApplyKerasMomentum(accum=handles[1], momentum=0.9, **common)
            decays = {"beta1_power": 0.8, "beta2_power": 0.9, "beta1": 0.9, "beta2": 0.99, "epsilon": 1e-3}
            R.ResourceApplyAdam(m=handles[2], v=handles[3], **decays, **common)
        return [v.read_value(), R.VariableShape(input=v.handle), R.VarIsInitializedOp(resource=v.handle)]

    folder = save(tmp_path, [v, slots], serving_default=(update, spec(2, dtype="int32"), spec(2, 2)))
    check_saved_model(folder, default(*({"rows": np.int32(rows), "x": rand(2, 2)} for rows in ([0, 2], [3, 1]))))


def test_a_keras_training_step(tmp_path):
    L = keras.layers
    layers = [L.Conv2D(3, 2), L.BatchNormalization(), L.ReLU(), L.Dropout(0.3), L.GlobalAveragePooling2D(), L.Dense(4)]
    model, optimizer = keras.Sequential([keras.Input([5, 5, 2]), *layers]), keras.optimizers.SGD(0.1, momentum=0.9)
    optimizer.build(model.trainable_variables)

    def train(x, labels):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(keras.losses.sparse_categorical_crossentropy(labels, model(x, training=True), True))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    held = [variable.value for variable in model.variables + optimizer.variables]
    folder = save(tmp_path, held, serving_default=(train, spec(None, 5, 5, 2), spec(None, dtype="int32")))
    check_saved_model(
        folder, default(*({"x": rand(n, 5, 5, 2), "labels": np.arange(n, dtype="int32")} for n in (4, 3, 4)))
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_tables_and_assets(tmp_path, newline):
    (tmp_path / "words.txt").write_bytes(newline.join(["the\t7", "café\t8", "mat\t9", ""]).encode())
    table, entries = tf.lookup.StaticHashTable, tf.lookup.KeyValueTensorInitializer
    path, line = str(tmp_path / "words.txt"), tf.lookup.TextFileIndex.LINE_NUMBER
    ids = table(tf.lookup.TextFileInitializer(path, tf.string, 0, tf.int64, 1), -1)
    words = table(tf.lookup.TextFileInitializer(path, tf.int64, line, tf.string, 0), "?")
    weights = table(entries(np.int64([9, -4, 7]), np.float32([0.5, 1.5, 2.5])), 0.0)
    vocabulary = tf.lookup.StaticVocabularyTable(entries(["mat", "the"], np.int64([0, 1])), 1)
    function = lambda text: [ids[text], words[ids[text] - 7], weights[ids[text]], ids.size(), vocabulary[text]]  # noqa: E731
    folder = save(tmp_path, [ids, words, weights, vocabulary], serving_default=(function, spec(None, dtype="string")))
    check_saved_model(folder, default({"text": np.array([b"mat", b"dog", "café".encode(), b"the"])}))


def test_a_table_is_filled_only_from_the_models_own_assets(tmp_path):
    (tmp_path / "private.txt").write_text("secret\n")

    class Table(tf.saved_model.experimental.TrackableResource):
        def _create_resource(self):
            return tf.raw_ops.HashTableV2(key_dtype=tf.int64, value_dtype=tf.string, shared_name="table")

        def _initialize(self):
            path = str(tmp_path / "private.txt")
            tf.raw_ops.InitializeTableFromTextFileV2(
                table_handle=self.resource_handle, filename=path, key_index=-1, value_index=-2
            )

    table = Table()
    find = lambda k: tf.raw_ops.LookupTableFindV2(table_handle=table.resource_handle, keys=k, default_value="")  # noqa: E731
    with pytest.raises(Refused, match="is not among the model's assets"):
        convert(save(tmp_path, [table], serving_default=(find, spec(dtype="int64"))), tmp_path / "model.tflite")


def test_a_refusal_names_every_op_and_the_signatures_that_convert(tmp_path):
    text = lambda x: [tf.strings.as_string(x), tf.strings.as_string(x + 1), tf.linalg.eigh(x)[0]]  # noqa: E731
    folder = save(tmp_path, [], text=(text, spec(2, 2)), fine=(lambda x: x + 1, spec(2)))
    with pytest.raises(Refused) as refusal:
        convert(folder, tmp_path / "model.tflite")
    assert str(refusal.value).splitlines()[1:] == [
        "  tf.AsString at node 'AsString' and 1 more: this op is not supported",
        "  tf.SelfAdjointEigV2 at node 'SelfAdjointEigV2': this op is not supported",
        "the rest converts with: --signature fine",
    ]
    assert not (tmp_path / "model.tflite").exists()


@pytest.mark.parametrize("k", [keras, tf_keras], ids=["keras3", "keras2"])
def test_keras_layers_fuse(k, tmp_path):
    L, varied = k.layers, {"gamma_initializer": "random_normal", "moving_mean_initializer": "random_normal"}
    model = k.Sequential([k.Input([12, 12, 3])])
    for layer in [L.ZeroPadding2D(), L.Conv2D(8, 3), L.BatchNormalization(**varied), L.ReLU(6)]:
        model.add(layer)
    for layer in [L.DepthwiseConv2D(3, dilation_rate=2), L.BatchNormalization(**varied), L.Activation("gelu")]:
        model.add(layer)
    for layer in [L.Dense(4), L.BatchNormalization(**varied), L.ReLU()]:
        model.add(layer)
    folder = save(tmp_path, model, serving_default=(lambda x: model(x), spec(None, 12, 12, 3)))
    file = check_saved_model(folder, default({"x": rand(1, 12, 12, 3)}, {"x": rand(3, 12, 12, 3)}))
    assert litert.op_names(file) == ["CONV_2D", "DEPTHWISE_CONV_2D", "GELU", "FULLY_CONNECTED"]


@pytest.mark.parametrize("k", [keras, tf_keras], ids=["keras3", "keras2"])
@pytest.mark.parametrize("cell", ["LSTM", "GRU", "SimpleRNN"])
def test_recurrent_layers(k, cell, tmp_path):
    L, ids = k.layers, k.Input([None], dtype="int32", name="ids")
    states = L.Bidirectional(getattr(L, cell)(3, return_sequences=True))(L.Embedding(9, 4, mask_zero=True)(ids))
    k.Model(ids, getattr(L, cell)(2)(states)).export(str(tmp_path / "model"))
    feeds = [np.int32([[3, 1, 0]]), RNG.integers(0, 9, (2, 150), "int32"), np.int32([[3, 1, 0]])]
    check_saved_model(tmp_path / "model", default(*({"ids": feed} for feed in feeds)))


def test_a_stateful_keras_layer_remembers(tmp_path):
    model = tf_keras.Sequential([tf_keras.layers.LSTM(3, stateful=True, batch_input_shape=[1, 2, 4])])
    held = [model, model.layers[0].states]
    folder = save(tmp_path, held, serving_default=(lambda x: model(x), spec(1, 2, 4)))
    check_saved_model(folder, default(*[{"x": rand(1, 2, 4)}] * 3))


@pytest.mark.parametrize("resources", [False, True])
def test_tf1_control_flow_arrays_and_partitioned_variables(resources, tmp_path):
    feeds = [{"x": rand(n, 4), "flag": np.array(flag)} for n, flag in [(3, True), (5, False), (1, True)]]
    with tf1_session() as session, v1.variable_scope("", use_resource=resources):
        x, flag = v1.placeholder("float32", [None, 4]), v1.placeholder("bool", [])
        w = tf.convert_to_tensor(v1.get_variable("w", [4, 4], partitioner=v1.fixed_size_partitioner(2)))
        calls = v1.get_variable("calls", [], initializer=v1.zeros_initializer())

        def step(state, row):
            mixed = tf.cond(row[0] > 0, lambda: state + row, lambda: tf.cond(flag, lambda: row, lambda: -row))
            return tf.while_loop(lambda k, _: k < 2, lambda k, y: [k + 1, tf.tanh(y[None] @ w)[0]], [0, mixed])[1]

        first = tf.cond(flag, lambda: [x * 2, tf.constant(1.0)], lambda: [x, tf.constant(2.0)])
        second = tf.cond(flag, lambda: first[0] + first[1], lambda: first[0])
        outputs = {"y": tf.scan(step, second), "calls": tf.identity(v1.assign_add(calls, 1.0))}
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(tmp_path / "model"), {"x": x, "flag": flag}, outputs)
        assert {"Switch", "Enter", "TensorArrayV3"} <= {op.type for op in session.graph.get_operations()}
        expected = [session.run(outputs, {x: feed["x"], flag: feed["flag"]}) for feed in feeds]
    check_calls(convert(tmp_path / "model", tmp_path / "model.tflite"), default(*feeds), expected)


def test_the_gradient_of_a_tf1_loop_uses_stacks(tmp_path):
    feeds = [{"x": rand(n, 3), "steps": np.array(steps, "int32")} for n, steps in [(2, 3), (4, 1), (1, 0)]]
    with tf1_session() as session:
        x, steps, w = v1.placeholder("float32", [None, 3]), v1.placeholder("int32", []), tf.constant(rand(3, 3))
        _, y = tf.while_loop(lambda k, _: k < steps, lambda k, y: [k + 1, tf.tanh(y @ w)], [0, x])
        outputs = dict(zip(["x", "w"], tf.gradients(y, [x, w]), strict=True))
        v1.saved_model.simple_save(session, str(tmp_path / "model"), {"x": x, "steps": steps}, outputs)
        assert "StackPopV2" in {op.type for op in session.graph.get_operations()}
        expected = [session.run(outputs, {x: feed["x"], steps: feed["steps"]}) for feed in feeds]
    check_calls(convert(tmp_path / "model", tmp_path / "model.tflite"), default(*feeds), expected)


def test_op_versions_cover_the_features_used(tmp_path):
    def function(x):
        grouped = tf.nn.conv2d(x, rand(1, 1, 2, 4), 1, "SAME")
        dilated = tf.nn.depthwise_conv2d(grouped, rand(2, 2, 4, 1), [1] * 4, "VALID", dilations=[2, 2])
        return tf.nn.conv2d(dilated @ rand(4, 4), rand(2, 2, 4, 1), 1, "SAME")

    model = litert.read(
        convert(save(tmp_path, [], serving_default=(function, spec(1, 6, 6, 4))), tmp_path / "a.tflite")
    )
    versions = [(litert.BUILTIN_NAMES[code.builtinCode], code.version) for code in model.operatorCodes]
    assert versions == [("CONV_2D", 6), ("DEPTHWISE_CONV_2D", 2), ("FULLY_CONNECTED", 5), ("CONV_2D", 1)]


def test_random_ops_have_their_distributions_and_do_not_repeat(tmp_path):
    def draw(n):
        return {
            "uniform": tf.random.uniform([n]),
            "other": tf.random.uniform([n]),
            "normal": tf.random.normal([n]),
            "truncated": tf.random.truncated_normal([n]),
            "integers": tf.random.uniform([n], -2, 4, tf.int32),
            "shuffled": tf.random.shuffle(tf.range(n)) / n,
            "classes": tf.random.categorical(tf.math.log([[0.1, 0.0, 0.9]]), n)[0],
        }

    file = convert(save(tmp_path, [], serving_default=(draw, spec(dtype="int32"))), tmp_path / "model.tflite")
    first, second = litert.run(file, default(*[{"n": np.array(200_000, "int32")}] * 2))
    for name, want in draw(tf.constant(200_000)).items():
        want, got = want.numpy(), first[name]
        assert got.dtype == want.dtype
        np.testing.assert_allclose([got.mean(), got.std()], [want.mean(), want.std()], atol=0.04, err_msg=name)
        assert not np.array_equal(got, second[name])
    assert np.abs(first["truncated"]).max() <= 2
    assert set(first["integers"]) == set(range(-2, 4))
    assert set(first["classes"]) == {0, 2}
    assert not np.array_equal(first["uniform"], first["other"])
