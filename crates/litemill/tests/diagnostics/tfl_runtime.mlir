func.func @f(%a0: tensor<2xf32>, %a1: tensor<2xf32>) {
  %y = "tfl.add"(%a0, %a1) {fused_activation_function = "NONE"} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a0: tensor<2xf64>, %a1: tensor<2xf64>) {
  // expected-error @+1 {{operand 0 is float64[2], but must hold float32}}
  %y = "tfl.add"(%a0, %a1) {fused_activation_function = "NONE"} : (tensor<2xf64>, tensor<2xf64>) -> tensor<2xf64>
  return
}

// -----

func.func @f(%a0: tensor<2x2x2x2x2xf32>, %a1: tensor<2x2x2x2x2xf32>) {
  %y = "tfl.pow"(%a0, %a1) : (tensor<2x2x2x2x2xf32>, tensor<2x2x2x2x2xf32>) -> tensor<2x2x2x2x2xf32>
  return
}

// -----

func.func @f(%a0: tensor<2x2x2x2x2xf32>, %a1: tensor<2xf32>) {
  // expected-error @+1 {{its kernel broadcasts at most 4 axes}}
  %y = "tfl.pow"(%a0, %a1) : (tensor<2x2x2x2x2xf32>, tensor<2xf32>) -> tensor<2x2x2x2x2xf32>
  return
}
