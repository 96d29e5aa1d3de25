// passes: lift cse
!f = tensor<*xf32>
!handle = tensor<*x!tf_type.resource>

"mill.variable"() {name = "gain", type = tensor<2xf32>, value = dense<[2.0, 3.0]> : tensor<2xf32>} : () -> ()
"mill.variable"() {name = "total", type = tensor<2xf32>, value = dense<1.0> : tensor<2xf32>} : () -> ()

// A variable that nothing writes is a constant. Reads on either side of a write stay apart.
func.func @accumulate(%x: tensor<2xf32>) -> (!f, !f) {
  %gain = "tf.VarHandleOp"() {variable = "gain"} : () -> !handle
  %total = "tf.VarHandleOp"() {variable = "total"} : () -> !handle
  %factor = "tf.ReadVariableOp"(%gain) : (!handle) -> !f
  %before = "tf.ReadVariableOp"(%total) : (!handle) -> !f
  %step = "tf.Mul"(%x, %factor) : (tensor<2xf32>, !f) -> !f
  "tf.AssignAddVariableOp"(%total, %step) : (!handle, !f) -> ()
  %after = "tf.ReadVariableOp"(%total) : (!handle) -> !f
  return %before, %after : !f, !f
}
