// passes:
func.func @main(%x: tensor<2xf32>, %y: tensor<f32>) -> tensor<2xi1> {
  %sum = tfl.add %x, %x {fused_activation_function = "RELU"} : tensor<2xf32>
  %scaled = tfl.mul(%sum, %y) <{fused_activation_function = "NONE"}> : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %negated, %first = tfl.control_node controls "tfl.neg"(%scaled) : (tensor<2xf32>) -> tensor<2xf32>
  %less, %second = tfl.control_node(%first) {
    %square = "tfl.mul"(%negated, %negated) {fused_activation_function = "NONE"} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %is_less = tfl.less(%square, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
    "tfl.yield"(%is_less) : (tensor<2xi1>) -> ()
  }
  return %less : tensor<2xi1>
}
