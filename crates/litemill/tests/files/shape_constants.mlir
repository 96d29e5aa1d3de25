// passes: duplicate-shape-constants

// The axis of the join is needed, and so is a factor of the shape. What tf.Size measures is not.
func.func @shared(%x: tensor<2x3xi32>) -> (tensor<4x3xi32>, tensor<?xi32>, tensor<2x3xi32>) {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %three = "tf.Const"() {value = dense<3> : tensor<1xi32>} : () -> tensor<1xi32>
  %pair = "tf.Const"() {value = dense<[[5], [6]]> : tensor<2x1xi32>} : () -> tensor<2x1xi32>
  %joined = "tf.ConcatV2"(%x, %x, %zero) : (tensor<2x3xi32>, tensor<2x3xi32>, tensor<i32>) -> tensor<4x3xi32>
  %rows = "tf.Size"(%pair) : (tensor<2x1xi32>) -> tensor<i32>
  %shape = "tf.Mul"(%three, %rows) : (tensor<1xi32>, tensor<i32>) -> tensor<1xi32>
  %flat = "tf.Reshape"(%x, %shape) : (tensor<2x3xi32>, tensor<1xi32>) -> tensor<?xi32>
  %a = "tf.Maximum"(%x, %zero) : (tensor<2x3xi32>, tensor<i32>) -> tensor<2x3xi32>
  %b = "tf.Mul"(%a, %three) : (tensor<2x3xi32>, tensor<1xi32>) -> tensor<2x3xi32>
  %c = "tf.Sub"(%b, %pair) : (tensor<2x3xi32>, tensor<2x1xi32>) -> tensor<2x3xi32>
  return %joined, %flat, %c : tensor<4x3xi32>, tensor<?xi32>, tensor<2x3xi32>
}

// The last user keeps the original.
func.func @only_needed(%x: tensor<2x3xf32>) -> tensor<f32> {
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %a = "tf.Sum"(%x, %axis) : (tensor<2x3xf32>, tensor<i32>) -> tensor<3xf32>
  %b = "tf.Max"(%a, %axis) : (tensor<3xf32>, tensor<i32>) -> tensor<f32>
  return %b : tensor<f32>
}
