// passes: inline cse

func.func @nested(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = func.call @twice(%x) : (tensor<3xf32>) -> tensor<3xf32>
  %1 = "tf.PartitionedCall"(%0) {f = @square, device = "/CPU:0"} : (tensor<3xf32>) -> tensor<3xf32>
  %2 = "tf.PartitionedCall"(%1) {f = @kept} : (tensor<3xf32>) -> tensor<3xf32>
  return %2 : tensor<3xf32>
}

func.func private @twice(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = "tf.PartitionedCall"(%x) {f = @square} : (tensor<3xf32>) -> tensor<?xf32>
  %1 = "tf.PartitionedCall"(%x) {f = @square} : (tensor<3xf32>) -> tensor<?xf32>
  %2 = "tf.AddV2"(%0, %1) : (tensor<?xf32>, tensor<?xf32>) -> tensor<3xf32>
  return %2 : tensor<3xf32>
}

func.func private @square(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tf.Square"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

func.func private @kept(%x: tensor<3xf32>) -> tensor<3xf32> attributes {tf._noinline = true} {
  return %x : tensor<3xf32>
}

// Two draws differ, and so do two splits into different numbers of parts.
func.func @opaque_distinct(%shape: tensor<1xi32>, %x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.RandomUniform"(%shape) : (tensor<1xi32>) -> tensor<?xf32>
  %1 = "tf.RandomUniform"(%shape) : (tensor<1xi32>) -> tensor<?xf32>
  %2:2 = "tf.Split"(%axis, %x) : (tensor<i32>, tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>)
  %3:3 = "tf.Split"(%axis, %x) : (tensor<i32>, tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>)
  return %0, %1, %2#0, %3#0 : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}

func.func @opaque_recursive(%x: tensor<f32>) -> tensor<f32> {
  %0 = func.call @opaque_recursive(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
