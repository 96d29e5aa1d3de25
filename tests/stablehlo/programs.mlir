// Ops and spellings that JAX does not write. XLA is the oracle for each public function.

!vector = tensor<3xf32>

func.func @batch_norm(%x: tensor<2x3x4xf32>, %scale: !vector, %offset: !vector, %g: tensor<2x3x4xf32>)
    -> (tensor<2x3x4xf32>, tensor<2x3x4xf32>, tensor<2x3x4xf32>, !vector, !vector) {
  %y, %mean, %variance = "stablehlo.batch_norm_training"(%x, %scale, %offset) {epsilon = 0.01 : f32, feature_index = 1 : i64}
    : (tensor<2x3x4xf32>, !vector, !vector) -> (tensor<2x3x4xf32>, !vector, !vector)
  %z = "stablehlo.batch_norm_inference"(%g, %scale, %offset, %mean, %variance) {epsilon = 0.1 : f32, feature_index = 1 : i64}
    : (tensor<2x3x4xf32>, !vector, !vector, !vector, !vector) -> tensor<2x3x4xf32>
  %d:3 = "stablehlo.batch_norm_grad"(%x, %scale, %mean, %variance, %g) {epsilon = 0.01 : f32, feature_index = 1 : i64}
    : (tensor<2x3x4xf32>, !vector, !vector, !vector, tensor<2x3x4xf32>) -> (tensor<2x3x4xf32>, !vector, !vector)
  return %y, %z, %d#0, %d#1, %d#2 : tensor<2x3x4xf32>, tensor<2x3x4xf32>, tensor<2x3x4xf32>, !vector, !vector
}

// -----

func.func @old_ops(%a: tensor<2x3xf32>, %b: tensor<3xf32>) -> (tensor<2xf32>, tensor<4x3xf32>, tensor<3xf32>, tensor<2x3xf32>) {
  %0 = stablehlo.dot %a, %b, precision = [HIGHEST, HIGHEST] : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2xf32>
  %1 = stablehlo.broadcast %b, sizes = [4] : (tensor<3xf32>) -> tensor<4x3xf32>
  %2 = stablehlo.logistic %b : tensor<3xf32>
  %3 = "stablehlo.map"(%a, %a) ({
  ^bb0(%p: tensor<f32>, %q: tensor<f32>):
    %two = stablehlo.constant dense<2.0> : tensor<f32>
    %r = stablehlo.multiply %p, %two : tensor<f32>
    %s = stablehlo.atan2 %r, %q : tensor<f32>
    stablehlo.return %s : tensor<f32>
  }) {dimensions = array<i64: 0, 1>} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %0, %1, %2, %3 : tensor<2xf32>, tensor<4x3xf32>, tensor<3xf32>, tensor<2x3xf32>
}

// -----

func.func @unordered_broadcast(%x: tensor<2x1x3xf32>) -> tensor<3x4x5x2xf32> {
  %0 = stablehlo.broadcast_in_dim %x, dims = [3, 1, 0] : (tensor<2x1x3xf32>) -> tensor<3x4x5x2xf32>
  return %0 : tensor<3x4x5x2xf32>
}

// -----

func.func @reversed_window(%x: tensor<5x2x6x1xf32>, %k: tensor<2x3x2x2xf32>) -> tensor<3x1x3x7xf32> {
  %0 = stablehlo.convolution(%x, %k) dim_numbers = [0, f, 1, b]x[1, o, i, 0]->[f, b, 0, 1],
    window = {stride = [2, 1], pad = [[1, 0], [1, 1]], reverse = [true, false]}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<5x2x6x1xf32>, tensor<2x3x2x2xf32>) -> tensor<3x1x3x7xf32>
  return %0 : tensor<3x1x3x7xf32>
}

// -----

func.func @control_flow(%x: tensor<3xf32>, %n: tensor<i32>) -> tensor<3xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %end:2 = stablehlo.while(%i = %zero, %y = %x) : tensor<i32>, tensor<3xf32> cond {
    %go = stablehlo.compare LE, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %first = stablehlo.compare EQ, %i, %zero, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %z = "stablehlo.if"(%first) ({
      %c = stablehlo.cosine %y : tensor<3xf32>
      stablehlo.return %c : tensor<3xf32>
    }, {
      %s = stablehlo.add %y, %x : tensor<3xf32>
      stablehlo.return %s : tensor<3xf32>
    }) : (tensor<i1>) -> tensor<3xf32>
    stablehlo.return %next, %z : tensor<i32>, tensor<3xf32>
  }
  return %end#1 : tensor<3xf32>
}

// -----

func.func @bounded(%x: tensor<6xf32>, %n: tensor<i32>) -> (tensor<f32>, tensor<i32>) {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.set_dimension_size %x, %n, dim = 0 : (tensor<6xf32>, tensor<i32>) -> tensor<?xf32, #stablehlo.bounds<6>>
  %1 = stablehlo.exponential %0 : tensor<?xf32, #stablehlo.bounds<6>>
  %2 = stablehlo.reduce(%1 init: %zero) applies stablehlo.add across dimensions = [0]
    : (tensor<?xf32, #stablehlo.bounds<6>>, tensor<f32>) -> tensor<f32>
  %3 = stablehlo.get_dimension_size %1, dim = 0 : (tensor<?xf32, #stablehlo.bounds<6>>) -> tensor<i32>
  return %2, %3 : tensor<f32>, tensor<i32>
}

// -----

func.func @mhlo(%x: tensor<4x3xf32>) -> tensor<2xf32> {
  %0 = "mhlo.transpose"(%x) <{permutation = dense<[1, 0]> : tensor<2xi64>}> : (tensor<4x3xf32>) -> tensor<3x4xf32>
  %1 = "mhlo.slice"(%0) {start_indices = dense<0> : tensor<2xi64>, limit_indices = dense<[3, 4]> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>}
    : (tensor<3x4xf32>) -> tensor<2x2xf32>
  %low = mhlo.constant dense<0xFF800000> : tensor<f32>
  %2 = mhlo.reduce(%1 init: %low) across dimensions = [1] : (tensor<2x2xf32>, tensor<f32>) -> tensor<2xf32>
    reducer(%a: tensor<f32>, %b: tensor<f32>) {
      %larger = mhlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %3 = mhlo.select %larger, %a, %b : tensor<i1>, tensor<f32>
      mhlo.return %3 : tensor<f32>
    }
  return %2 : tensor<2xf32>
}
