!q = tensor<2x4x!quant.uniform<i8:f32, 0.5:3>>
!weights = tensor<4x4x!quant.uniform<i4:f32:0, {0.5, 0.25, 0.125, 1.0}>>
!matrix = tensor<2x4xf32>
module attributes {tfl.schema_version = 3 : i32, tfl.metadata = {about = "a sample"}} {
  func.func @serving_default(%x: !matrix, %count: tensor<i32>) -> (!matrix, tensor<2xi1>) {
    %none = "tfl.no_value"() : () -> none
    %q = "tfl.quantize"(%x) : (!matrix) -> !q
    %w = "tfl.pseudo_const"() {value = dense<3> : tensor<4x4xi4>} : () -> !weights
    %sums = "tfl.fully_connected"(%q, %w, %none) {fused_activation_function = "RELU", keep_num_dims = false, weights_format = "DEFAULT"} : (!q, !weights, none) -> !q
    %real = "tfl.dequantize"(%sums) : (!q) -> !matrix

    %sparse = "tfl.pseudo_const"() {value = dense<[1.0, 2.0]> : tensor<2xf32>, tfl.results = [{sparsity = {traversal_order = [0, 1], block_map = [], dim_metadata = [
      {format = "DENSE", dense_size = 4},
      {format = "SPARSE_CSR", dense_size = 0, segments_type = 1, segments = {values = [0, 1, 1, 2, 2]}, indices_type = 3, indices = {values = [3, 0]}}]}}]} : () -> tensor<4x4xf32>
    %dense = "tfl.densify"(%sparse) : (tensor<4x4xf32>) -> tensor<4x4xf32>
    %bias = "tfl.pseudo_const"() {value = dense<0.5> : tensor<4xf32>} : () -> tensor<4xf32>
    %state = "tfl.pseudo_tensor"() {tfl.results = [{is_variable = true}]} : () -> !matrix
    %step = "tfl.rnn"(%real, %dense, %dense, %bias, %state) {fused_activation_function = "TANH"} : (!matrix, tensor<4x4xf32>, tensor<4x4xf32>, tensor<4xf32>, !matrix) -> !matrix

    %loop:2 = "tfl.while"(%count, %step) ({
    ^bb0(%i: tensor<i32>, %y: !matrix):
      %zero = "tfl.pseudo_const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
      %more = "tfl.greater"(%i, %zero) : (tensor<i32>, tensor<i32>) -> tensor<i1>
      "tfl.yield"(%more) : (tensor<i1>) -> ()
    }, {
    ^bb0(%i: tensor<i32>, %y: !matrix):
      %less = "tfl.neg"(%i) : (tensor<i32>) -> tensor<i32>
      %next = "tfl.softmax"(%y) {beta = 2.0 : f32} : (!matrix) -> !matrix
      "tfl.yield"(%less, %next) : (tensor<i32>, !matrix) -> ()
    }) : (tensor<i32>, !matrix) -> (tensor<i32>, !matrix)

    %words = "tfl.pseudo_const"() {value = dense<["ab", "c"]> : tensor<2x!tf_type.string>} : () -> tensor<2x!tf_type.string>
    %same = "tfl.equal"(%words, %words) : (tensor<2x!tf_type.string>, tensor<2x!tf_type.string>) -> tensor<2xi1>
    return %loop#1, %same : !matrix, tensor<2xi1>
  }
}
