// passes: fuse-tpu-compile

!text = tensor<!tf_type.string>
!key = tensor<3x!tf_type.string>

// The host's side needs the key, so it moves after the fused op.
func.func @opaque_bounds(%w: tensor<4xf32>, %x: tensor<?xf32>, %most: tensor<1xi32>) -> (tensor<?xf32>, tensor<f32>) {
  %bounded = "tf.SetStaticDimensionBounds"(%x, %most) : (tensor<?xf32>, tensor<1xi32>) -> tensor<?xf32>
  %shape = "tf.Shape"(%bounded) : (tensor<?xf32>) -> tensor<1xi64>
  %status, %key = "tf._TPUCompileMlir"(%shape) {metadata = "m", mlir_module = "p"} : (tensor<1xi64>) -> (!text, !key)
  "tf.TPUCompileSucceededAssert"(%status) : (!text) -> ()
  %heard = "tf._XlaRecvAtHost"(%key) {device_ordinal = 0, key = "out"} : (!key) -> tensor<f32>
  %loud = "tf.Square"(%heard) : (tensor<f32>) -> tensor<f32>
  %late = "tf.Neg"(%w) : (tensor<4xf32>) -> tensor<4xf32>
  %y = "tf.TPUExecute"(%late, %bounded, %key) {_producer_name = "step"} : (tensor<4xf32>, tensor<?xf32>, !key) -> tensor<?xf32>
  return %y, %loud : tensor<?xf32>, tensor<f32>
}

// The second split is among the cores. The first is the model's own, and stays.
func.func @opaque_cores(%x: tensor<8xf32>) -> tensor<f32> {
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %status, %keys:2 = "tf._TPUCompileMlir"() {metadata = "m", mlir_module = "p"} : () -> (!text, !key, !key)
  %own:2 = "tf.Split"(%axis, %x) : (tensor<i32>, tensor<8xf32>) -> (tensor<4xf32>, tensor<4xf32>)
  %part:2 = "tf.Split"(%axis, %own#1) : (tensor<i32>, tensor<4xf32>) -> (tensor<2xf32>, tensor<2xf32>)
  %a = "tf.TPUExecute"(%own#0, %part#0, %keys#0) : (tensor<4xf32>, tensor<2xf32>, !key) -> tensor<f32>
  %b = "tf.TPUExecute"(%own#0, %part#1, %keys#1) : (tensor<4xf32>, tensor<2xf32>, !key) -> tensor<f32>
  return %b : tensor<f32>
}
