// Ops of StableHLO 0.9, with their defaults and without.
module @sample attributes {mhlo.num_partitions = 1 : i32, jax.uses_shape_polymorphism = true} {
  func.func @main(%x: tensor<2x3xf32> {jax.arg_info = "x"}, %i: tensor<i32>) -> (tensor<2x3xf32> {jax.result_info = "y"}) {
    %0 = func.call @twice(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32> loc("scope/call"("model.py":3:4))
    %1 = stablehlo.tanh %0 {mhlo.sharding = "{replicated}"} : tensor<2x3xf32>
    %2:2 = stablehlo.while(%n = %i, %y = %1) : tensor<i32>, tensor<2x3xf32> cond {
      %c = stablehlo.compare LT, %n, %i, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %c : tensor<i1>
    } do {
      %z = "stablehlo.case"(%n) ({
        %a = stablehlo.add %y, %x : tensor<2x3xf32>
        stablehlo.return %a : tensor<2x3xf32>
      }, {
        stablehlo.return %0 : tensor<2x3xf32>
      }) : (tensor<i32>) -> tensor<2x3xf32>
      stablehlo.return %n, %z : tensor<i32>, tensor<2x3xf32>
    }
    %3 = stablehlo.multiply %2#1, %0 : tensor<2x3xf32>
    return %3 : tensor<2x3xf32>
  }
  func.func private @twice(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %0 = stablehlo.add %x, %x : tensor<2x3xf32>
    return %0 : tensor<2x3xf32>
  }
  func.func @constants() {
    %0 = stablehlo.constant dense<[true, false, true, true, false, false, false, false, true]> : tensor<9xi1>
    %1 = stablehlo.constant dense<true> : tensor<20xi1>
    %2 = stablehlo.constant dense<[true, false]> : tensor<2xi1>
    %3 = stablehlo.constant dense<[1, -2, 7]> : tensor<3xi4>
    %4 = stablehlo.constant dense<[[1.5, 0x7FC0], [0xFF80, -0.0]]> : tensor<2x2xbf16>
    %5 = stablehlo.constant dense<(1.0, -2.0)> : tensor<4xcomplex<f64>>
    %6 = stablehlo.constant dense<> : tensor<0x3xf16>
    %7 = stablehlo.constant dense<[18446744073709551615, 0]> : tensor<2xui64>
    %8 = stablehlo.constant dense<[0.5, -448.0]> : tensor<2xf8E4M3FN>
    %9 = stablehlo.constant dense<2.5> : tensor<100000x100000xf32>
    return
  }
  func.func @types(%b: tensor<?x?xf32, #stablehlo.bounds<8, ?>>, %t: !stablehlo.token, %p: tuple<tensor<ui8>, tuple<>>,
                   %q: tensor<2x!quant.uniform<u8<1:255>:f32, 0.25:128>>) {
    %0 = stablehlo.get_dimension_size %b, dim = 1 : (tensor<?x?xf32, #stablehlo.bounds<8, ?>>) -> tensor<i32>
    %1 = stablehlo.get_tuple_element %p[0] : (tuple<tensor<ui8>, tuple<>>) -> tensor<ui8>
    %2 = stablehlo.uniform_dequantize %q : (tensor<2x!quant.uniform<u8<1:255>:f32, 0.25:128>>) -> tensor<2xf32>
    %3 = stablehlo.after_all %t : !stablehlo.token
    return
  }
  func.func @moves(%x: tensor<4x6xf32>, %s: tensor<f32>, %i: tensor<3x1xi32>, %shape: tensor<2xi32>) {
    %0 = stablehlo.slice %x [1:4:2, 0:6] : (tensor<4x6xf32>) -> tensor<2x6xf32>
    %1 = stablehlo.pad %x, %s, low = [-1, 0], high = [2, 2], interior = [0, 1] : (tensor<4x6xf32>, tensor<f32>) -> tensor<5x13xf32>
    %2 = stablehlo.broadcast_in_dim %s, dims = [] : (tensor<f32>) -> tensor<3x6xf32>
    %3 = stablehlo.dynamic_broadcast_in_dim %x, %shape, dims = [0, 1] {known_nonexpanding_dimensions = array<i64: 1>} : (tensor<4x6xf32>, tensor<2xi32>) -> tensor<?x?xf32>
    %4 = "stablehlo.gather"(%x, %i) {slice_sizes = array<i64: 1, 6>, dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>} : (tensor<4x6xf32>, tensor<3x1xi32>) -> tensor<3x6xf32>
    %5 = "stablehlo.scatter"(%x, %i, %4) ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      stablehlo.return %b : tensor<f32>
    }) {unique_indices = true, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<4x6xf32>, tensor<3x1xi32>, tensor<3x6xf32>) -> tensor<4x6xf32>
    %6 = "stablehlo.sort"(%x) ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %c = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %c : tensor<i1>
    }) {dimension = 0, is_stable = true} : (tensor<4x6xf32>) -> tensor<4x6xf32>
    return
  }
  func.func @sums(%x: tensor<1x8x2xf32>, %w: tensor<3x2x4xf32>, %s: tensor<f32>, %v: tensor<2xf32>) {
    %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1, feature_group_count = 1} : (tensor<1x8x2xf32>, tensor<3x2x4xf32>) -> tensor<1x6x4xf32>
    %1 = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[f, b, 0], window = {stride = [2], pad = [[1, 2]], rhs_dilate = [2], reverse = [true]} {batch_group_count = 1, feature_group_count = 1, precision_config = [#stablehlo<precision HIGH>, #stablehlo<precision DEFAULT>]} : (tensor<1x8x2xf32>, tensor<3x2x4xf32>) -> tensor<4x1x4xf32>
    %2 = stablehlo.dot_general %x, %w, contracting_dims = [2] x [1] : (tensor<1x8x2xf32>, tensor<3x2x4xf32>) -> tensor<1x8x3x4xf32>
    %3 = stablehlo.reduce(%x init: %s) applies stablehlo.add across dimensions = [0, 1] : (tensor<1x8x2xf32>, tensor<f32>) -> tensor<2xf32>
    %4 = "stablehlo.reduce_window"(%x, %s) ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %c = stablehlo.maximum %a, %b : tensor<f32>
      stablehlo.return %c : tensor<f32>
    }) {window_dimensions = array<i64: 1, 2, 1>, window_strides = array<i64: 2, 2, 2>} : (tensor<1x8x2xf32>, tensor<f32>) -> tensor<1x4x1xf32>
    %5 = "stablehlo.batch_norm_inference"(%x, %v, %v, %v, %v) {epsilon = 1.0e-3 : f32, feature_index = 2} : (tensor<1x8x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x8x2xf32>
    %6 = stablehlo.fft %v, type = RFFT, length = [2] : (tensor<2xf32>) -> tensor<2xcomplex<f32>>
    %7 = stablehlo.custom_call @first() {operand_layouts = [], result_layouts = [dense<[0, 1]> : tensor<2xindex>]} : () -> tensor<2x3xf32>
    %8 = stablehlo.custom_call @second(%v) {api_version = 2 : i32, backend_config = "\00\FF", called_computations = [@twice], has_side_effect = true, output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]} : (tensor<2xf32>) -> tensor<2xf32>
    return
  }
}
