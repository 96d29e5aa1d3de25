// passes: infer-shapes

// Sizes travel through shape arithmetic, and a call takes the types that it is given.
func.func @through_a_call(%x: tensor<?x6x4xf32>) -> tensor<*xf32> {
  %0 = "tf.PartitionedCall"(%x) {f = @flatten} : (tensor<?x6x4xf32>) -> tensor<*xf32>
  %1 = "tf.Tanh"(%0) : (tensor<*xf32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}

func.func private @flatten(%x: tensor<*xf32>) -> tensor<*xf32> {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %rest = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
  %shape = "tf.Shape"(%x) : (tensor<*xf32>) -> tensor<?xi32>
  %batch = "tf.GatherV2"(%shape, %zero, %zero) : (tensor<?xi32>, tensor<i32>, tensor<i32>) -> tensor<*xi32>
  %sizes = "tf.Pack"(%batch, %rest) : (tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
  %y = "tf.Reshape"(%x, %sizes) : (tensor<*xf32>, tensor<*xi32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// A func.call has just the types of its function, which must suit both calls.
func.func @two_calls(%x: tensor<2x3xf32>, %y: tensor<5x3xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %0 = "tf.Cast"(%x) : (tensor<2x3xf32>) -> tensor<*xf32>
  %1 = "tf.Cast"(%y) : (tensor<5x3xf32>) -> tensor<*xf32>
  %2 = func.call @negate(%0) : (tensor<*xf32>) -> tensor<*xf32>
  %3 = func.call @negate(%1) : (tensor<*xf32>) -> tensor<*xf32>
  return %2, %3 : tensor<*xf32>, tensor<*xf32>
}

func.func private @negate(%x: tensor<*xf32>) -> tensor<*xf32> {
  %0 = "tf.Neg"(%x) : (tensor<*xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// The first axis grows, the second does not; and the list learns its elements from the loop.
func.func @a_loop(%x: tensor<1x3xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %count = "tf.Const"() {value = dense<4> : tensor<i32>} : () -> tensor<i32>
  %any = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
  %list = "tf.TensorListReserve"(%any, %count) : (tensor<i32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<*xf32>>>
  %loop:3 = "tf.WhileRegion"(%zero, %x, %list) ({
  ^bb0(%i: tensor<*xi32>, %rows: tensor<*xf32>, %sums: tensor<!tf_type.variant>):
    %more = "tf.Less"(%i, %count) : (tensor<*xi32>, tensor<i32>) -> tensor<i1>
    "tf.Yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: tensor<*xi32>, %rows: tensor<*xf32>, %sums: tensor<!tf_type.variant>):
    %next = "tf.AddV2"(%i, %one) : (tensor<*xi32>, tensor<i32>) -> tensor<*xi32>
    %longer = "tf.ConcatV2"(%rows, %x, %zero) : (tensor<*xf32>, tensor<1x3xf32>, tensor<i32>) -> tensor<*xf32>
    %sum = "tf.Sum"(%longer, %zero) : (tensor<*xf32>, tensor<i32>) -> tensor<*xf32>
    %set = "tf.TensorListSetItem"(%sums, %i, %sum) : (tensor<!tf_type.variant>, tensor<*xi32>, tensor<*xf32>) -> tensor<!tf_type.variant>
    "tf.Yield"(%next, %longer, %set) : (tensor<*xi32>, tensor<*xf32>, tensor<!tf_type.variant>) -> ()
  }) {is_stateless = true, shape_invariant} : (tensor<i32>, tensor<1x3xf32>, tensor<!tf_type.variant<tensor<*xf32>>>) -> (tensor<*xi32>, tensor<*xf32>, tensor<!tf_type.variant>)
  %all = "tf.TensorListStack"(%loop#2, %any) : (tensor<!tf_type.variant>, tensor<i32>) -> tensor<*xf32>
  return %loop#1, %all : tensor<*xf32>, tensor<*xf32>
}

// Bounds follow the sizes that they bound.
func.func @bounds(%x: tensor<?x3xf32>) -> tensor<*xf32> {
  %most = "tf.Const"() {value = dense<[200, 3]> : tensor<2xi32>} : () -> tensor<2xi32>
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.SetStaticDimensionBounds"(%x, %most) : (tensor<?x3xf32>, tensor<2xi32>) -> tensor<*xf32>
  %1 = "tf.ConcatV2"(%0, %0, %zero) : (tensor<*xf32>, tensor<*xf32>, tensor<i32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}

// An op may tell a rank that its operands lack. A shape of unknown length tells none.
func.func @opaque_ranks(%x: tensor<*xf32>, %w: tensor<7x5xf32>, %shape: tensor<*xi32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %0 = "tf.MatMul"(%x, %w) : (tensor<*xf32>, tensor<7x5xf32>) -> tensor<*xf32>
  %1 = "tf.Reshape"(%w, %shape) : (tensor<7x5xf32>, tensor<*xi32>) -> tensor<*xf32>
  return %0, %1 : tensor<*xf32>, tensor<*xf32>
}

// What is read before the assignment may have any shape. An unknown op gets the type that it was written for.
func.func @opaque_variables(%table: tensor<!tf_type.resource<tensor<9x4xf32>>>, %ids: tensor<2xi32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %rows = "tf.ResourceGather"(%table, %ids) : (tensor<!tf_type.resource<tensor<9x4xf32>>>, tensor<2xi32>) -> tensor<*xf32>
  %fresh = "tf.VarHandleOp"() {container = "", shared_name = "fresh"} : () -> tensor<!tf_type.resource<tensor<*xf32>>>
  "tf.AssignVariableOp"(%fresh, %rows) : (tensor<!tf_type.resource<tensor<*xf32>>>, tensor<*xf32>) -> ()
  %after = "tf.ReadVariableOp"(%fresh) : (tensor<!tf_type.resource<tensor<*xf32>>>) -> tensor<*xf32>
  %old = "tf.VarHandleOp"() {container = "", shared_name = "old"} : () -> tensor<!tf_type.resource<tensor<*xf32>>>
  %before = "tf.ReadVariableOp"(%old) : (tensor<!tf_type.resource<tensor<*xf32>>>) -> tensor<*xf32>
  "tf.AssignVariableOp"(%old, %rows) : (tensor<!tf_type.resource<tensor<*xf32>>>, tensor<*xf32>) -> ()
  "other.sink"(%rows) : (tensor<*xf32>) -> ()
  return %after, %before : tensor<*xf32>, tensor<*xf32>
}
