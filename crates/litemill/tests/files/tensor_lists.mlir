// passes: decompose-tensor-lists
!list = tensor<!tf_type.variant<tensor<2xf32>>>

func.func @powers(%x: tensor<2xf32>) -> tensor<?x2xf32> {
  %shape = "tf.Const"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  %count = "tf.Const"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
  %empty = "tf.EmptyTensorList"(%shape, %count) : (tensor<1xi32>, tensor<i32>) -> !list
  %last:3 = "tf.While"(%count, %x, %empty) {cond = @goes_on, body = @step, is_stateless = true}
    : (tensor<i32>, tensor<2xf32>, !list) -> (tensor<i32>, tensor<2xf32>, !list)
  %rows = "tf.TensorListStack"(%last#2, %shape) : (!list, tensor<1xi32>) -> tensor<?x2xf32>
  %y = "tf.PartitionedCall"(%rows) {f = @squash} : (tensor<?x2xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

func.func private @goes_on(%left: tensor<i32>, %x: tensor<2xf32>, %list: !list) -> tensor<i32> {
  return %left : tensor<i32>
}

func.func private @step(%left: tensor<i32>, %x: tensor<2xf32>, %list: !list) -> (tensor<i32>, tensor<2xf32>, !list) {
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %fewer = "tf.Sub"(%left, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %next = "tf.Square"(%x) {device = "cpu"} : (tensor<2xf32>) -> tensor<2xf32>
  %longer = "tf.TensorListPushBack"(%list, %x) : (!list, tensor<2xf32>) -> !list
  return %fewer, %next, %longer : tensor<i32>, tensor<2xf32>, !list
}

func.func private @squash(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %y = "tf.Softsign"(%x) : (tensor<?x2xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

// Only the list's type tells the shape of its elements.
func.func @opaque_never_written(%shape: tensor<*xi32>, %index: tensor<i32>) -> tensor<2xf32> {
  %count = "tf.Const"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
  %list = "tf.TensorListReserve"(%shape, %count) : (tensor<*xi32>, tensor<i32>) -> !list
  %item = "tf.TensorListGetItem"(%list, %index, %shape) : (!list, tensor<i32>, tensor<*xi32>) -> tensor<2xf32>
  return %item : tensor<2xf32>
}
