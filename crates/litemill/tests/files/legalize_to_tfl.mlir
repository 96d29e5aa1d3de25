// passes: legalize-to-tfl
func.func @both_dialects(%x: tensor<?x3xf32>, %bias: tensor<3xf32>) -> tensor<?x3xf32> {
  %sum = "tf.BiasAdd"(%x, %bias) : (tensor<?x3xf32>, tensor<3xf32>) -> tensor<?x3xf32>
  %relu = "tf.Relu"(%sum) : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %top = stablehlo.maximum %relu, %x : tensor<?x3xf32>
  %twice = func.call @twice(%top) : (tensor<?x3xf32>) -> tensor<?x3xf32>
  return %twice : tensor<?x3xf32>
}

func.func private @twice(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %two = "tf.Const"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %y = "tf.Mul"(%x, %two) : (tensor<?x3xf32>, tensor<f32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// LiteRT has no float64, and the constant is of another dialect.
func.func @what_does_not_lower(%x: tensor<2x3xf64>) -> tensor<3x2xf32> {
  %order = arith.constant dense<[1, 0]> : tensor<2xi32>
  %sine = "tf.Sin"(%x) : (tensor<2x3xf64>) -> tensor<2x3xf64>
  %narrow = "tf.Cast"(%sine) : (tensor<2x3xf64>) -> tensor<2x3xf32>
  %y = "tf.Transpose"(%narrow, %order) : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

func.func @loop(%x: tensor<3xf32>) -> tensor<3xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %last:2 = "stablehlo.while"(%zero, %x) ({
  ^bb0(%i: tensor<i32>, %y: tensor<3xf32>):
    %count = stablehlo.constant dense<3> : tensor<i32>
    %goes_on = stablehlo.compare LT, %i, %count : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %goes_on : tensor<i1>
  }, {
  ^bb0(%i: tensor<i32>, %y: tensor<3xf32>):
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    %sum = stablehlo.add %y, %x : tensor<3xf32>
    stablehlo.return %next, %sum : tensor<i32>, tensor<3xf32>
  }) : (tensor<i32>, tensor<3xf32>) -> (tensor<i32>, tensor<3xf32>)
  return %last#1 : tensor<3xf32>
}

func.func @opaque_effects(%x: tensor<2xf32>, %variable: tensor<!tf_type.resource<tensor<2xf32>>>, %ok: tensor<i1>) {
  %old = "tf.ReadVariableOp"(%variable) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<2xf32>
  "tf.Assert"(%ok, %x) : (tensor<i1>, tensor<2xf32>) -> ()
  %new = "tf.Sub"(%old, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<?xf32>
  %checked = "tf.CheckNumerics"(%new) {message = "new"} : (tensor<?xf32>) -> tensor<?xf32>
  "tf.AssignVariableOp"(%variable, %checked) : (tensor<!tf_type.resource<tensor<2xf32>>>, tensor<?xf32>) -> ()
  return
}

// Only the transpose needs a rank.
func.func @opaque_unranked(%x: tensor<*xf32>, %scale: tensor<4xf32>, %order: tensor<?xi32>) -> tensor<*xf32> {
  %scaled = "tf.Mul"(%x, %scale) : (tensor<*xf32>, tensor<4xf32>) -> tensor<*xf32>
  %moved = "tf.Transpose"(%scaled, %order) : (tensor<*xf32>, tensor<?xi32>) -> tensor<*xf32>
  %y = "tf.Softsign"(%moved) : (tensor<*xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// A device's region is code. That of a reduction is a part of the op.
func.func @opaque_regions(%x: tensor<4xf32>, %start: tensor<f32>) -> tensor<f32> {
  %y = "tf_device.launch"() ({
    %negated = "tf.Neg"(%x) : (tensor<4xf32>) -> tensor<4xf32>
    "tf_device.return"(%negated) : (tensor<4xf32>) -> ()
  }) {device = "cpu"} : () -> tensor<4xf32>
  %all = "stablehlo.reduce"(%y, %start) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    %blend = "other.blend"(%sum) : (tensor<f32>) -> tensor<f32>
    stablehlo.return %blend : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  return %all : tensor<f32>
}
