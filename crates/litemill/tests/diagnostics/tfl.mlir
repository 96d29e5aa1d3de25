func.func @f(%a0: tensor<2xf32>, %a1: tensor<2xf32>) {
  // expected-error @+1 {{the attribute 'fused_activation_function' is "ELU", but must be one of}}
  %y = "tfl.add"(%a0, %a1) {fused_activation_function = "ELU"} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

// No kernel takes it, but a pass may yet change it.
func.func @f(%a0: tensor<2xf64>, %a1: tensor<2xf64>) {
  %y = "tfl.add"(%a0, %a1) {fused_activation_function = "NONE"} : (tensor<2xf64>, tensor<2xf64>) -> tensor<2xf64>
  return
}

// -----

func.func @f(%a0: tensor<2xi64>) {
  // expected-error @+1 {{must hold floats or quantized numbers}}
  %y = "tfl.logistic"(%a0) : (tensor<2xi64>) -> tensor<2xi64>
  return
}

// -----

func.func @f(%a0: tensor<2x3xf32>, %a1: tensor<3x2xi32>) {
  // expected-error @+1 {{the size of its axis 0 must be 2, the rank of operand 0}}
  %y = "tfl.pad"(%a0, %a1) : (tensor<2x3xf32>, tensor<3x2xi32>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%a0: tensor<2x3xf32>) {
  // expected-error @+1 {{'num' is the int32 3, but must be 2, the number of results}}
  %y:2 = "tfl.unpack"(%a0) {axis = 0 : i32, num = 3 : i32} : (tensor<2x3xf32>) -> (tensor<3xf32>, tensor<3xf32>)
  return
}

// -----

func.func @f(%a0: tensor<2x!quant.uniform<i8:f32,0.5>>, %a1: tensor<2x!quant.uniform<i8:f32,0.5>>) {
  // expected-error @+1 {{result 0 is}}
  %y = "tfl.concatenation"(%a0, %a1) {axis = 0 : i32, fused_activation_function = "NONE"} : (tensor<2x!quant.uniform<i8:f32,0.5>>, tensor<2x!quant.uniform<i8:f32,0.5>>) -> tensor<5x!quant.uniform<i8:f32,0.5>>
  return
}

// -----

func.func @f(%a0: tensor<2x!quant.uniform<i8:f32,0.5>>, %a1: tensor<2x!quant.uniform<i8:f32,0.25>>) {
  // expected-error @+1 {{a part is int8(0.25, 0)[2], but must be quantized as the result}}
  %y = "tfl.concatenation"(%a0, %a1) {axis = 0 : i32, fused_activation_function = "NONE"} : (tensor<2x!quant.uniform<i8:f32,0.5>>, tensor<2x!quant.uniform<i8:f32,0.25>>) -> tensor<4x!quant.uniform<i8:f32,0.5>>
  return
}

// -----

func.func @f(%a0: tensor<2x3x4xf32>, %a1: tensor<5x4xf32>, %a2: none) {
  %y = "tfl.fully_connected"(%a0, %a1, %a2) {fused_activation_function = "NONE"} : (tensor<2x3x4xf32>, tensor<5x4xf32>, none) -> tensor<30xf32>
  return
}

// -----

func.func @f(%a0: tensor<2x3x4xf32>, %a1: tensor<5x4xf32>, %a2: none) {
  // expected-error @+1 {{must hold 6 rows of 5}}
  %y = "tfl.fully_connected"(%a0, %a1, %a2) {fused_activation_function = "NONE"} : (tensor<2x3x4xf32>, tensor<5x4xf32>, none) -> tensor<2x5xf32>
  return
}
