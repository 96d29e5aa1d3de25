// passes: optimize-tfl
func.func @weights_as_arguments(%x: tensor<1x5x5x2xf32>, %filter: tensor<3x2x2x2xf32>, %bias: tensor<3xf32>) -> tensor<1x4x4x3xf32> {
  %conv = "tfl.conv_2d"(%x, %filter, %bias) {dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "NONE", padding = "VALID", stride_h = 1 : i32, stride_w = 1 : i32}
    : (tensor<1x5x5x2xf32>, tensor<3x2x2x2xf32>, tensor<3xf32>) -> tensor<1x4x4x3xf32>
  %y = "tfl.relu6"(%conv) : (tensor<1x4x4x3xf32>) -> tensor<1x4x4x3xf32>
  return %y : tensor<1x4x4x3xf32>
}

func.func @around_a_dense_layer(%x: tensor<?x2x2xf32>) -> tensor<?x2x3xf32> {
  %none = "tfl.no_value"() {value} : () -> none
  %pair = arith.constant dense<[0.5, -2.0]> : tensor<2xf32>
  %weights = arith.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]> : tensor<3x2xf32>
  %bias = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %scaled = "tfl.mul"(%x, %pair) {fused_activation_function = "NONE"} : (tensor<?x2x2xf32>, tensor<2xf32>) -> tensor<?x2x2xf32>
  %shifted = "tfl.add"(%scaled, %pair) {fused_activation_function = "NONE"} : (tensor<?x2x2xf32>, tensor<2xf32>) -> tensor<?x2x2xf32>
  %dense = "tfl.fully_connected"(%shifted, %weights, %none) {fused_activation_function = "NONE", keep_num_dims = true, weights_format = "DEFAULT"}
    : (tensor<?x2x2xf32>, tensor<3x2xf32>, none) -> tensor<?x2x3xf32>
  %y = "tfl.sub"(%dense, %bias) {fused_activation_function = "RELU"} : (tensor<?x2x3xf32>, tensor<3xf32>) -> tensor<?x2x3xf32>
  return %y : tensor<?x2x3xf32>
}

// The padding is not shifted, so only the first offset can become a bias.
func.func @before_convolutions(%x: tensor<1x4x4x2xf32>) -> tensor<1x3x3x2xf32> {
  %pair = arith.constant dense<[0.5, -2.0]> : tensor<2xf32>
  %filter = arith.constant dense<[[[[1.0, 2.0], [3.0, 4.0]], [[0.5, -1.0], [2.0, 0.25]]]]> : tensor<1x2x2x2xf32>
  %a = "tfl.add"(%x, %pair) {fused_activation_function = "NONE"} : (tensor<1x4x4x2xf32>, tensor<2xf32>) -> tensor<1x4x4x2xf32>
  %b = "tfl.depthwise_conv_2d"(%a, %filter, %pair) {depth_multiplier = 1 : i32, dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "RELU", padding = "VALID", stride_h = 1 : i32, stride_w = 1 : i32}
    : (tensor<1x4x4x2xf32>, tensor<1x2x2x2xf32>, tensor<2xf32>) -> tensor<1x3x3x2xf32>
  %c = "tfl.add"(%b, %pair) {fused_activation_function = "NONE"} : (tensor<1x3x3x2xf32>, tensor<2xf32>) -> tensor<1x3x3x2xf32>
  %d = "tfl.depthwise_conv_2d"(%c, %filter, %pair) {depth_multiplier = 1 : i32, dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "NONE", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32}
    : (tensor<1x3x3x2xf32>, tensor<1x2x2x2xf32>, tensor<2xf32>) -> tensor<1x3x3x2xf32>
  return %d : tensor<1x3x3x2xf32>
}

func.func @broadcasts(%a: tensor<3x2xf32>, %b: tensor<4x2x3xf32>) -> (tensor<4x3x3xf32>, tensor<4x3xf32>) {
  %shape = arith.constant dense<[4, 3, 2]> : tensor<3xi32>
  %last = arith.constant dense<2> : tensor<1xi32>
  %wide = "tfl.broadcast_to"(%a, %shape) : (tensor<3x2xf32>, tensor<3xi32>) -> tensor<4x3x2xf32>
  %product = "tfl.batch_matmul"(%wide, %b) : (tensor<4x3x2xf32>, tensor<4x2x3xf32>) -> tensor<4x3x3xf32>
  %sums = "tfl.sum"(%wide, %last) {keep_dims = false} : (tensor<4x3x2xf32>, tensor<1xi32>) -> tensor<4x3xf32>
  return %product, %sums : tensor<4x3x3xf32>, tensor<4x3xf32>
}

func.func @needless_ones(%x: tensor<3xf32>) -> tensor<1x12xf32> {
  %tall = arith.constant dense<[1, 1, 3, 1, 1]> : tensor<5xi32>
  %full = arith.constant dense<[1, 1, 3, 4, 1]> : tensor<5xi32>
  %flat = arith.constant dense<[1, 12]> : tensor<2xi32>
  %a = "tfl.reshape"(%x, %tall) : (tensor<3xf32>, tensor<5xi32>) -> tensor<1x1x3x1x1xf32>
  %b = "tfl.broadcast_to"(%a, %full) : (tensor<1x1x3x1x1xf32>, tensor<5xi32>) -> tensor<1x1x3x4x1xf32>
  %c = "tfl.reshape"(%b, %flat) : (tensor<1x1x3x4x1xf32>, tensor<2xi32>) -> tensor<1x12xf32>
  return %c : tensor<1x12xf32>
}

// As core ops, each of the first three would come back as several. The tile is not needed.
func.func @no_more_ops(%x: tensor<2x3xf32>, %row: tensor<1x7xf32>, %slope: tensor<7xf32>) -> tensor<2x2x7xf32> {
  %amounts = arith.constant dense<[[0, 0], [2, 2]]> : tensor<2x2xi32>
  %times = arith.constant dense<[2, 1]> : tensor<2xi32>
  %mirrored = "tfl.mirror_pad"(%x, %amounts) {mode = #tfl<mirror_pad_attr REFLECT>} : (tensor<2x3xf32>, tensor<2x2xi32>) -> tensor<2x7xf32>
  %bent = "tfl.prelu"(%mirrored, %slope) : (tensor<2x7xf32>, tensor<7xf32>) -> tensor<2x7xf32>
  %both = "tfl.pack"(%mirrored, %bent) {axis = 0 : i32, values_count = 2 : i32} : (tensor<2x7xf32>, tensor<2x7xf32>) -> tensor<2x2x7xf32>
  %rows = "tfl.tile"(%row, %times) : (tensor<1x7xf32>, tensor<2xi32>) -> tensor<2x7xf32>
  %y = "tfl.maximum"(%both, %rows) : (tensor<2x2x7xf32>, tensor<2x7xf32>) -> tensor<2x2x7xf32>
  return %y : tensor<2x2x7xf32>
}

func.func @builtins_for_several_ops(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %slope = arith.constant dense<[-0.1, -0.2, -0.3]> : tensor<3xf32>
  %last = arith.constant dense<1> : tensor<1xi32>
  %least = arith.constant dense<1.0e-12> : tensor<f32>
  %above = "tfl.relu"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %negated = "tfl.neg"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %depth = "tfl.relu"(%negated) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %below = "tfl.mul"(%slope, %depth) {fused_activation_function = "NONE"} : (tensor<3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  %bent = "tfl.add"(%above, %below) {fused_activation_function = "NONE"} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  %squares = "tfl.square"(%bent) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %sum = "tfl.sum"(%squares, %last) {keep_dims = true} : (tensor<2x3xf32>, tensor<1xi32>) -> tensor<2x1xf32>
  %safe = "tfl.maximum"(%sum, %least) : (tensor<2x1xf32>, tensor<f32>) -> tensor<2x1xf32>
  %factor = "tfl.rsqrt"(%safe) : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %y = "tfl.mul"(%bent, %factor) {fused_activation_function = "NONE"} : (tensor<2x3xf32>, tensor<2x1xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

func.func @small_rules(%x: tensor<4x2xf32>, %y: tensor<4x2xf32>) -> tensor<4xf32> {
  %rows = arith.constant dense<[[1], [2]]> : tensor<2x1xi32>
  %flat = arith.constant dense<4> : tensor<1xi32>
  %yes = arith.constant dense<true> : tensor<i1>
  %a = "tfl.gather_nd"(%x, %rows) : (tensor<4x2xf32>, tensor<2x1xi32>) -> tensor<2x2xf32>
  %b = "tfl.gather_nd"(%y, %rows) : (tensor<4x2xf32>, tensor<2x1xi32>) -> tensor<2x2xf32>
  %less = "tfl.less"(%a, %b) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xi1>
  %not = "tfl.logical_not"(%less) : (tensor<2x2xi1>) -> tensor<2x2xi1>
  %same = "tfl.logical_and"(%yes, %not) : (tensor<i1>, tensor<2x2xi1>) -> tensor<2x2xi1>
  %top = "tfl.select_v2"(%same, %a, %b) : (tensor<2x2xi1>, tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %c = "tfl.reshape"(%top, %flat) : (tensor<2x2xf32>, tensor<1xi32>) -> tensor<4xf32>
  %d = "tfl.reshape"(%b, %flat) : (tensor<2x2xf32>, tensor<1xi32>) -> tensor<4xf32>
  %gap = "tfl.squared_difference"(%c, %d) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %z = "tfl.relu"(%gap) : (tensor<4xf32>) -> tensor<4xf32>
  return %z : tensor<4xf32>
}

// Another kernel would round otherwise.
func.func @quantized_weights(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %none = "tfl.no_value"() {value} : () -> none
  %stored = "tfl.pseudo_qconst"() {qtype = tensor<2x2x!quant.uniform<u8:f32, 0.5:128>>, value = dense<[[-126, 120], [127, -128]]> : tensor<2x2xi8>}
    : () -> tensor<2x2x!quant.uniform<u8:f32, 0.5:128>>
  %weights = "tfl.dequantize"(%stored) : (tensor<2x2x!quant.uniform<u8:f32, 0.5:128>>) -> tensor<2x2xf32>
  %dense = "tfl.fully_connected"(%x, %weights, %none) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"}
    : (tensor<1x2xf32>, tensor<2x2xf32>, none) -> tensor<1x2xf32>
  %y = "tfl.relu"(%dense) : (tensor<1x2xf32>) -> tensor<1x2xf32>
  return %y : tensor<1x2xf32>
}
