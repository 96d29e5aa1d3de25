import tensorflow as tf
from tensorflow.python.ops import list_ops as lists

from .table import R, case, f, flags, gradient, i, weights, z


def loop(count, body, *state):
    """`state = body(step, *state)`, `count` times, with no size required to stay the same."""
    loose = [tf.TensorShape([None] * x.shape.rank) if tf.is_tensor(x) else tf.TensorShape(None) for x in state]
    step = lambda k, *state: [k + 1, *body(k, *state)]  # noqa: E731
    return tf.while_loop(lambda k, *_: k < count, step, [0, *state], [tf.TensorShape([]), *loose])[1:]


def rows(x):
    return tf.shape(x)[0]


case(lambda c, x: tf.cond(c, lambda: x + 1, lambda: x * 2), flags(), f("b 3"))
case(
    lambda c, x: tf.cond(c, lambda: [x[1:], x, tf.ones(2)], lambda: [tf.tile(x, [2, 1]), x, tf.zeros(3)]),
    flags(),
    f("n 3"),
)
case(lambda x, y: tf.cond(rows(x) > 4, lambda: [x, x], lambda: [y, x]), f("n"), f("m"))
case(lambda k, x: tf.switch_case(k, [lambda: x, lambda: -x, lambda: x * x]), i("", -1, 5), f("n"))
case(lambda a, b, x: tf.cond(a, lambda: tf.cond(b, lambda: x, lambda: x + 1), lambda: x + 2), flags(), flags(), f("n"))
case(lambda x: tf.cond(tf.rank(x) == 1, lambda: x + 1, lambda: x - 1), f("n"))
case(lambda c, x: tf.cond(c, lambda: x * x, lambda: tf.math.conj(x)), flags(), z("n"))
case(gradient(lambda x: tf.cond(tf.reduce_sum(x) > 0, lambda: tf.tanh(x) * x, lambda: x * 2)), f("m"))
case(lambda c, x: tf.cond(c, lambda: [tf.shape(x) * 2, tf.size(x)], lambda: [tf.range(2), rows(x)]), flags(), f("b 3"))
case(lambda x: tf.cond(rows(x) > 0, lambda: tf.argmax(x), lambda: tf.constant(-1, tf.int64)), f("n"))
case(lambda x: tf.cond(rows(x) % 2 == 0, lambda: tf.reshape(x, [-1, 2]), lambda: x[:, None]), f("b"))
case(lambda c: tf.cond(c, lambda: tf.constant("a long one"), lambda: tf.constant("short")), flags())
case(lambda n: loop(n, lambda k, word: [tf.constant("again")], tf.constant("once")), i("", 0, 3))
case(lambda x: [R.ToBool(input=x), R.ToBool(input=tf.reduce_sum(x))], i("n"))


def viewed_then_overwritten(x):
    shared = tf.exp(x) + 1
    return tf.concat([tf.reshape(tf.reshape(shared, [-1]) * 2, [-1, 3]), shared], 0)


case(viewed_then_overwritten, f("m 3"))


def asserted(x):
    with tf.control_dependencies([tf.debugging.assert_less(x, 9.0), tf.no_op()]):
        return x + 1


case(asserted, f("n"))
case(lambda x: tf.function(lambda y: tf.function(tf.sin)(y) + 1)(x), f("n"))

STEPS = i("", 0, 5)
case(lambda n, x: loop(n, lambda k, x: [tf.tanh(x @ weights(3, 3))], x), STEPS, f("m 3"))
case(lambda n, a, b: loop(n, lambda k, a, b: [b, a], a, b), STEPS, f("n"), f("m"))
case(lambda n, a: loop(n, lambda k, a, b, c: [a + b, a + b, tf.ones(2)], a, a, a), STEPS, f("2"))
case(lambda n, x: loop(n, lambda k, y: [tf.concat([y, x * tf.cast(k, tf.float32)], 0)], x), STEPS, f("n 2"))
case(lambda n, x: loop(n, lambda k, y: loop(k, lambda j, y: [y + x * tf.cast(j, tf.float32)], y), x), STEPS, f("n"))
case(lambda n, x: loop(n, lambda k, y: [tf.cond(k % 2 == 0, lambda: y[1:], lambda: y + 1)], x), STEPS, f("h"))
case(lambda n, x: loop(n, lambda k, y, size: [y[1:], rows(y)], x, tf.constant(0)), STEPS, f("n 2"))
case(lambda x: loop(0, lambda k, y: [y + 1], x), f("n"))
case(lambda x: tf.while_loop(lambda y: tf.reduce_sum(y) < 99, lambda y: [y * 2], [x]), f("m", 1, 2))
case(gradient(lambda x, w: loop(3, lambda k, y: [tf.tanh(y @ w)], x)[0]), f("m 3"), f("3 3", -1, 1))

case(lambda x: tf.map_fn(lambda row: tf.nn.softmax(row) * 2, x), f("h m"))
case(lambda x: tf.map_fn(lambda row: tf.sort(tf.boolean_mask(row, [True, False, True])), x), f("m 3"))
case(lambda x: tf.scan(lambda total, row: tf.tanh(total + row), x, reverse=True), f("h m"))
case(lambda x: tf.scan(lambda total, row: tf.tanh(total + row), x)[-1], f("h m"))
case(lambda x: tf.scan(lambda total, row: total * 0.9 + row, tf.tile(x, [31, 1]))[::7], f("h 2"))
case(lambda x: tf.foldr(lambda total, row: total * 0.5 + row, x), f("h 2"))
case(gradient(lambda x: tf.scan(lambda total, row: tf.tanh(total * row), x)), f("h 2"))


def gated(x, w):
    step = lambda k, y: [tf.cond(x[k, 0] > 0, lambda: tf.tanh(y * w + x[k]), lambda: y * 0.5)]  # noqa: E731
    return loop(rows(x), step, x[0])[0]


case(gradient(gated), f("h 2"), f("2"))
case(gradient(lambda x: tf.cond(x[0, 0] > 0, lambda: tf.map_fn(tf.sin, x), lambda: x * x)), f("h 2"))


def filled(n, item, **options):
    """An array whose element `k` is `item(k)`."""
    size = 0 if options.get("dynamic_size") else n
    return loop(n, lambda k, array: [array.write(k, item(k))], tf.TensorArray(tf.float32, size, **options))[0]


SOME = i("", 1, 6)
case(lambda n, x: filled(n, lambda k: x * tf.cast(k, tf.float32), dynamic_size=True).stack(), SOME, f("m"))
case(lambda n, x: filled(n, lambda k: x[: k + 1], infer_shape=False).concat(), SOME, f("h 2"))
case(lambda n, x: filled(n, lambda k: x[k:], infer_shape=False).read(n // 2), SOME, f("h 2"))
case(lambda n, x: filled(n, lambda k: x[k]).gather([0, n - 1]), SOME, f("h 2"))
case(lambda n, x: filled(n * 70, lambda k: x + tf.cast(k, tf.float32)).stack(), SOME, f("m"))
case(lambda n, x: filled(n, lambda k: x, element_shape=[2]).stack(), STEPS, f("2"))
case(lambda x: tf.TensorArray(tf.float32, 4).write(2, x).stack(), f("m"))
case(lambda x: tf.TensorArray(tf.float32, 4).scatter([3, 1], x).stack(), f("2 m"))
case(lambda x: tf.TensorArray(tf.float32, 3, infer_shape=False).split(x, [1, 0, 4]).read(2), f("5 m"))
case(lambda x: tf.TensorArray(tf.float32, rows(x)).unstack(x).write(0, x[-1]).concat(), f("h 2 m"))


def sometimes(c, x):
    array = tf.TensorArray(tf.float32, 3, element_shape=[2])
    return tf.cond(c, lambda: array.write(1, x), lambda: array).stack()


def stack_machine(n, x):
    empty = lists.empty_tensor_list(None, tf.float32)
    [pushed] = tf.while_loop(
        lambda k, _: k < n, lambda k, s: [k + 1, lists.tensor_list_push_back(s, x[k])], [0, empty]
    )[1:]
    rest, top = lists.tensor_list_pop_back(pushed, tf.float32)
    grown = R.TensorListResize(input_handle=rest, size=n + 1)
    stacked = lists.tensor_list_stack(lists.tensor_list_set_item(grown, n, top), tf.float32)
    return [top, stacked, lists.tensor_list_length(rest)]


def raw_lists(x):
    whole = lists.tensor_list_from_tensor(x, tf.shape(x)[1:])
    scattered = R.TensorListScatter(tensor=x, indices=[2, 0], element_shape=-1)
    sized = lists.tensor_list_scatter(x, [3, 0])
    joined = R.TensorListConcat(input_handle=whole, element_dtype=tf.float32, element_shape=[None])
    shape = lists.tensor_list_element_shape(whole, tf.int32)
    return [shape, *joined, *(lists.tensor_list_stack(each, tf.float32) for each in (scattered, sized))]


case(sometimes, flags(), f("2"))
case(stack_machine, SOME, f("h 2"))
case(raw_lists, f("2 m"))
