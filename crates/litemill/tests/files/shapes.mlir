// passes: lift fold
!f = tensor<*xf32>
!i = tensor<*xi32>

// Arithmetic on shapes becomes one expression, and a -1 is solved.
func.func @flatten(%x: tensor<?x?x6xf32, "b, t">) -> !f {
  %s = "tf.Shape"(%x) : (tensor<?x?x6xf32, "b, t">) -> !i
  %zero = "tf.Const"() {value = dense<[0]> : tensor<1xi32>} : () -> !i
  %one = "tf.Const"() {value = dense<[1]> : tensor<1xi32>} : () -> !i
  %b = "tf.StridedSlice"(%s, %zero, %one, %one) {shrink_axis_mask = 1} : (!i, !i, !i, !i) -> !i
  %rest = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> !i
  %three = "tf.Const"() {value = dense<3> : tensor<i32>} : () -> !i
  %shape = "tf.Pack"(%b, %rest, %three) : (!i, !i, !i) -> !i
  %y = "tf.Reshape"(%x, %shape) : (tensor<?x?x6xf32, "b, t">, !i) -> !f
  return %y : !f
}

// Strided layers in a row leave one division.
func.func @strides(%x: tensor<1x?x1x1xf32, "h">) -> !f {
  %a = "tf.MaxPool"(%x) {ksize = [1, 2, 1, 1], padding = "SAME", strides = [1, 2, 1, 1]} : (tensor<1x?x1x1xf32, "h">) -> !f
  %y = "tf.MaxPool"(%a) {ksize = [1, 2, 1, 1], padding = "SAME", strides = [1, 2, 1, 1]} : (!f) -> !f
  return %y : !f
}

// Sizes that meet in a broadcast need not be equal; those that meet in a product must be.
func.func @broadcasts(%a: tensor<?x?xf32, "m, k">, %b: tensor<?x2xf32, "n">) -> !f {
  %w = "tf.Const"() {value = dense<[[1.0, 2.0], [3.0, -4.0]]> : tensor<2x2xf32>} : () -> !f
  %p = "tf.MatMul"(%a, %w) : (tensor<?x?xf32, "m, k">, !f) -> !f
  %q = "tf.AddV2"(%p, %b) : (!f, tensor<?x2xf32, "n">) -> !f
  %y = "tf.Mul"(%q, %p) : (!f, !f) -> !f
  return %y : !f
}

// A bound decides a slice.
func.func @bounds(%x: tensor<?xf32, "t<=200">) -> !f {
  %zero = "tf.Const"() {value = dense<[0]> : tensor<1xi32>} : () -> !i
  %end = "tf.Const"() {value = dense<[512]> : tensor<1xi32>} : () -> !i
  %one = "tf.Const"() {value = dense<[1]> : tensor<1xi32>} : () -> !i
  %y = "tf.StridedSlice"(%x, %zero, %end, %one) : (tensor<?xf32, "t<=200">, !i, !i, !i) -> !f
  return %y : !f
}
