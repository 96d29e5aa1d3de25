// passes: unfuse-batch-norm legalize-to-mhlo
func.func @norm(%x: tensor<?x3xf32>, %scale: tensor<3xf32>, %offset: tensor<3xf32>) -> tensor<?x3xf32> {
  %mean = stablehlo.constant dense<[0.5, 1.0, -1.0]> : tensor<3xf32>
  %variance = stablehlo.constant dense<[1.0, 4.0, 9.0]> : tensor<3xf32>
  %y = "stablehlo.batch_norm_inference"(%x, %scale, %offset, %mean, %variance) {epsilon = 0.001 : f32, feature_index = 1 : i64}
    : (tensor<?x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<?x3xf32>
  %z = stablehlo.tanh %y : tensor<?x3xf32>
  return %z : tensor<?x3xf32>
}

func.func @training(%x: tensor<4x2xf32>, %scale: tensor<2xf32>) -> (tensor<4x2xf32>, tensor<2xf32>) {
  %y:3 = "mhlo.batch_norm_training"(%x, %scale, %scale) {epsilon = 0.001 : f32, feature_index = 1 : i64}
    : (tensor<4x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<4x2xf32>, tensor<2xf32>, tensor<2xf32>)
  return %y#0, %y#2 : tensor<4x2xf32>, tensor<2xf32>
}

// The sum cannot have that type, so neither it nor what follows is legalized.
func.func @opaque_mistyped(%x: tensor<2x3xf32>) -> tensor<3xf32> {
  %axis = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %sum = "tf.Sum"(%x, %axis) : (tensor<2x3xf32>, tensor<i32>) -> tensor<3xf32>
  %y = "tf.Exp"(%sum) : (tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// The call needs the very type that it had.
func.func @cast(%x: tensor<5xf32>) -> tensor<?x1xi64> {
  %negated = "tf.Neg"(%x) : (tensor<5xf32>) -> tensor<?xf32>
  %places = func.call @where(%negated) : (tensor<?xf32>) -> tensor<?x1xi64>
  return %places : tensor<?x1xi64>
}

// HLO has no op that finds the true elements.
func.func private @where(%x: tensor<?xf32>) -> tensor<?x1xi64> {
  %zero = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %is_positive = "tf.Greater"(%x, %zero) : (tensor<?xf32>, tensor<f32>) -> tensor<?xi1>
  %places = "tf.Where"(%is_positive) : (tensor<?xi1>) -> tensor<?x1xi64>
  return %places : tensor<?x1xi64>
}
