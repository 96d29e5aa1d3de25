// passes: lift simplify lower
!f = tensor<*xf32>
!i = tensor<*xi32>

// Padding, a bias and an activation all go into the convolution.
func.func @fused(%x: tensor<?x4x3x1xf32, "b">) -> !f {
  %w = "tf.Const"() {value = dense<[[[[1.0, -2.0]]], [[[0.5, 3.0]]]]> : tensor<2x1x1x2xf32>} : () -> !f
  %c = "tf.Const"() {value = dense<[2.0, -0.5]> : tensor<2xf32>} : () -> !f
  %amounts = "tf.Const"() {value = dense<[[0, 0], [0, 1], [0, 0], [0, 0]]> : tensor<4x2xi32>} : () -> !i
  %p = "tf.Pad"(%x, %amounts) : (tensor<?x4x3x1xf32, "b">, !i) -> !f
  %a = "tf.Conv2D"(%p, %w) {padding = "VALID", strides = [1, 1, 1, 1]} : (!f, !f) -> !f
  %b = "tf.BiasAdd"(%a, %c) : (!f, !f) -> !f
  %y = "tf.Relu6"(%b) : (!f) -> !f
  return %y : !f
}

// One unknown size needs no arithmetic at run time.
func.func @constant_shapes(%x: tensor<?x6xf32, "t">) -> !f {
  %begin = "tf.Const"() {value = dense<[1]> : tensor<1xi32>} : () -> !i
  %end = "tf.Const"() {value = dense<[-1]> : tensor<1xi32>} : () -> !i
  %a = "tf.StridedSlice"(%x, %begin, %end, %begin) : (tensor<?x6xf32, "t">, !i, !i, !i) -> !f
  %n = "tf.Size"(%a) : (!f) -> !i
  %shape = "tf.Pack"(%n) : (!i) -> !i
  %y = "tf.Reshape"(%a, %shape) : (!f, !i) -> !f
  return %y : !f
}

// Axes are merged until the kernel takes them.
func.func @high_rank(%a: tensor<2x2x2x1x1x1xf32>, %b: tensor<2x2x2xf32>) -> !f {
  %y = "tf.SquaredDifference"(%a, %b) : (tensor<2x2x2x1x1x1xf32>, tensor<2x2x2xf32>) -> !f
  return %y : !f
}
