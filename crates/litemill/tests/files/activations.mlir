// passes: lift simplify
!f = tensor<*xf32>

// The exact GELU.
func.func @gelu(%x: tensor<9xf32>) -> !f {
  %half = "tf.Const"() {value = dense<0.5> : tensor<f32>} : () -> !f
  %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> !f
  %root = "tf.Const"() {value = dense<1.4142135> : tensor<f32>} : () -> !f
  %a = "tf.RealDiv"(%x, %root) : (tensor<9xf32>, !f) -> !f
  %b = "tf.Erf"(%a) : (!f) -> !f
  %c = "tf.AddV2"(%one, %b) : (!f, !f) -> !f
  %d = "tf.Mul"(%half, %c) : (!f, !f) -> !f
  %y = "tf.Mul"(%x, %d) : (tensor<9xf32>, !f) -> !f
  return %y : !f
}

// Another constant makes another function.
func.func @almost_gelu(%x: tensor<9xf32>) -> !f {
  %half = "tf.Const"() {value = dense<0.5> : tensor<f32>} : () -> !f
  %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> !f
  %root = "tf.Const"() {value = dense<1.41> : tensor<f32>} : () -> !f
  %a = "tf.RealDiv"(%x, %root) : (tensor<9xf32>, !f) -> !f
  %b = "tf.Erf"(%a) : (!f) -> !f
  %c = "tf.AddV2"(%one, %b) : (!f, !f) -> !f
  %d = "tf.Mul"(%half, %c) : (!f, !f) -> !f
  %y = "tf.Mul"(%x, %d) : (tensor<9xf32>, !f) -> !f
  return %y : !f
}

// The approximate GELU.
func.func @gelu_tanh(%x: tensor<9xf32>) -> !f {
  %half = "tf.Const"() {value = dense<0.5> : tensor<f32>} : () -> !f
  %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> !f
  %three = "tf.Const"() {value = dense<3.0> : tensor<f32>} : () -> !f
  %cubic = "tf.Const"() {value = dense<0.044715> : tensor<f32>} : () -> !f
  %slope = "tf.Const"() {value = dense<0.7978846> : tensor<f32>} : () -> !f
  %a = "tf.Pow"(%x, %three) : (tensor<9xf32>, !f) -> !f
  %b = "tf.Mul"(%cubic, %a) : (!f, !f) -> !f
  %c = "tf.AddV2"(%x, %b) : (tensor<9xf32>, !f) -> !f
  %d = "tf.Mul"(%slope, %c) : (!f, !f) -> !f
  %e = "tf.Tanh"(%d) : (!f) -> !f
  %g = "tf.AddV2"(%one, %e) : (!f, !f) -> !f
  %h = "tf.Mul"(%half, %x) : (!f, tensor<9xf32>) -> !f
  %y = "tf.Mul"(%h, %g) : (!f, !f) -> !f
  return %y : !f
}

// Hard swish.
func.func @hard_swish(%x: tensor<9xf32>) -> !f {
  %three = "tf.Const"() {value = dense<3.0> : tensor<f32>} : () -> !f
  %six = "tf.Const"() {value = dense<6.0> : tensor<f32>} : () -> !f
  %a = "tf.AddV2"(%x, %three) : (tensor<9xf32>, !f) -> !f
  %b = "tf.Relu6"(%a) : (!f) -> !f
  %c = "tf.RealDiv"(%b, %six) : (!f, !f) -> !f
  %y = "tf.Mul"(%x, %c) : (tensor<9xf32>, !f) -> !f
  return %y : !f
}

// A bound of a higher rank changes the shape, so this is no plain clamp.
func.func @higher_rank(%x: tensor<4xf32>) -> !f {
  %zero = "tf.Const"() {value = dense<0.0> : tensor<1x1xf32>} : () -> !f
  %y = "tf.Maximum"(%x, %zero) : (tensor<4xf32>, !f) -> !f
  return %y : !f
}
