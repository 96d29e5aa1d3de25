import tensorflow as tf
from tensorflow.compiler.tf2xla.ops import gen_xla_ops as raw
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2 as data

from .table import case, f, i


def compiled(function, *inputs):
    """TensorFlow has these ops only inside XLA."""
    case(lambda *xs: tf.function(function, jit_compile=True)(*xs), *inputs)


CHANNELS_FIRST = data.ConvolutionDimensionNumbers(
    input_feature_dimension=1,
    input_spatial_dimensions=[2, 3],
    kernel_input_feature_dimension=1,
    kernel_spatial_dimensions=[3, 2],
    output_feature_dimension=3,
    output_spatial_dimensions=[1, 2],
)
WINDOW = [2, 1], [[1, 2], [-1, 0]], [1, 2], [2, 1], CHANNELS_FIRST, 2
for v2 in [False, True]:
    compiled(lambda x, w, v2=v2: xla.conv(x, w, *WINDOW, use_v2=v2), f("m 4 h 5"), f("6 2 2 3"))
ROWS = data.GatherDimensionNumbers(
    offset_dims=[0, 2], collapsed_slice_dims=[1], start_index_map=[2, 1], index_vector_dim=1
)
compiled(lambda x, at: xla.gather(x, at, ROWS, [2, 1, 3]), f("2 4 h"), i("m 2", -2, 8))
compiled(lambda x, at: xla.dynamic_slice(x, at, [2, 3]), f("h 4"), i("2", -2, 8))
compiled(xla.dynamic_update_slice, f("h 4"), f("2 3"), i("2", -2, 8))
compiled(lambda a, b: raw.xla_einsum(a, b, "ab,cb->ca"), f("m 3"), f("2 3"))
compiled(lambda x: [xla.optimization_barrier(x), xla.sharding(x)], f("m"))
compiled(lambda x: tf.math.approx_max_k(x, 2, 0, 1.0), f("h 3"))
compiled(lambda x: tf.math.approx_min_k(x, 2, recall_target=1.0), f("3 h"))
compiled(lambda x, size: tf.reduce_sum(xla.set_dynamic_dimension_size(x, 0, size), 0), f("5 3"), i("", 0, 6))
