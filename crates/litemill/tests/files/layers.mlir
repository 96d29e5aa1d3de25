// passes: lift simplify
!f = tensor<*xf32>
!i = tensor<*xi32>

// A scale and a shift go into the weights and the bias.
func.func @batch_norm(%x: tensor<?x2xf32, "b">) -> !f {
  %w = "tf.Const"() {value = dense<[[1.0, 2.0], [3.0, -4.0]]> : tensor<2x2xf32>} : () -> !f
  %c = "tf.Const"() {value = dense<[2.0, -0.5]> : tensor<2xf32>} : () -> !f
  %p = "tf.MatMul"(%x, %w) : (tensor<?x2xf32, "b">, !f) -> !f
  %q = "tf.BiasAdd"(%p, %c) : (!f, !f) -> !f
  %r = "tf.Mul"(%c, %q) : (!f, !f) -> !f
  %y = "tf.Sub"(%r, %c) : (!f, !f) -> !f
  return %y : !f
}

// A product that something else reads keeps its weights.
func.func @shared(%x: tensor<3x2xf32>) -> (!f, !f) {
  %w = "tf.Const"() {value = dense<[[1.0, 2.0], [3.0, -4.0]]> : tensor<2x2xf32>} : () -> !f
  %c = "tf.Const"() {value = dense<[2.0, -0.5]> : tensor<2xf32>} : () -> !f
  %p = "tf.MatMul"(%x, %w) : (tensor<3x2xf32>, !f) -> !f
  %y = "tf.Mul"(%p, %c) : (!f, !f) -> !f
  return %p, %y : !f, !f
}

// A scale of the rows is not a scale of the weights.
func.func @rows(%x: tensor<2x2xf32>) -> !f {
  %w = "tf.Const"() {value = dense<[[1.0, 2.0], [3.0, -4.0]]> : tensor<2x2xf32>} : () -> !f
  %c = "tf.Const"() {value = dense<[[2.0], [3.0]]> : tensor<2x1xf32>} : () -> !f
  %p = "tf.MatMul"(%x, %w) : (tensor<2x2xf32>, !f) -> !f
  %y = "tf.Mul"(%p, %c) : (!f, !f) -> !f
  return %y : !f
}

// Division stays division, since a reciprocal rounds differently.
func.func @division(%x: tensor<3xf32>) -> !f {
  %c = "tf.Const"() {value = dense<49.0> : tensor<f32>} : () -> !f
  %y = "tf.RealDiv"(%x, %c) : (tensor<3xf32>, !f) -> !f
  return %y : !f
}

// Blocks moved into the batch and back are a dilation.
func.func @dilation(%x: tensor<1x6x1x1xf32>) -> !f {
  %w = "tf.Const"() {value = dense<[[[[1.0, -2.0]]], [[[0.5, 3.0]]]]> : tensor<2x1x1x2xf32>} : () -> !f
  %block = "tf.Const"() {value = dense<[2, 1]> : tensor<2xi32>} : () -> !i
  %padding = "tf.Const"() {value = dense<[[1, 1], [0, 0]]> : tensor<2x2xi32>} : () -> !i
  %crops = "tf.Const"() {value = dense<0> : tensor<2x2xi32>} : () -> !i
  %a = "tf.SpaceToBatchND"(%x, %block, %padding) : (tensor<1x6x1x1xf32>, !i, !i) -> !f
  %b = "tf.Conv2D"(%a, %w) {padding = "VALID", strides = [1, 1, 1, 1]} : (!f, !f) -> !f
  %y = "tf.BatchToSpaceND"(%b, %block, %crops) : (!f, !i, !i) -> !f
  return %y : !f
}

// Transposes between layers cancel.
func.func @channels_first(%x: tensor<?x1x4x3xf32, "b">) -> !f {
  %w = "tf.Const"() {value = dense<[[[[1.0, -2.0]]], [[[0.5, 3.0]]]]> : tensor<2x1x1x2xf32>} : () -> !f
  %c = "tf.Const"() {value = dense<[2.0, -0.5]> : tensor<2xf32>} : () -> !f
  %a = "tf.Conv2D"(%x, %w) {data_format = "NCHW", padding = "SAME", strides = [1, 1, 1, 1]} : (tensor<?x1x4x3xf32, "b">, !f) -> !f
  %b = "tf.BiasAdd"(%a, %c) {data_format = "NCHW"} : (!f, !f) -> !f
  %r = "tf.Relu"(%b) : (!f) -> !f
  %axes = "tf.Const"() {value = dense<[2, 3]> : tensor<2xi32>} : () -> !i
  %y = "tf.Mean"(%r, %axes) : (!f, !i) -> !f
  return %y : !f
}
