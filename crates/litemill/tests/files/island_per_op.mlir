// passes: enter-executor island-per-op

!var = tensor<!tf_type.resource<tensor<f32>>>

func.func @pure(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %a = "tf.Abs"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %b = "tf.Sub"(%a, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %b, %x : tensor<2xf32>, tensor<2xf32>
}

// Reads do not wait for one another, a handle is known by its name, and an op that is not known waits for all.
func.func @opaque_effects(%other: !var, %x: tensor<f32>) -> tensor<f32> {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  %again = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !var
  %copy = "tf.Identity"(%again) : (!var) -> !var
  %a = "tf.ReadVariableOp"(%v) : (!var) -> tensor<f32>
  %b = "tf.ReadVariableOp"(%v) : (!var) -> tensor<f32>
  "tf.AssignVariableOp"(%other, %x) : (!var, tensor<f32>) -> ()
  "tf.AssignVariableOp"(%copy, %x) : (!var, tensor<f32>) -> ()
  "tf.Mystery"() : () -> ()
  "tf.AssignAddVariableOp"(%v, %a) : (!var, tensor<f32>) -> ()
  %c = "tf.ReadVariableOp"(%v) : (!var) -> tensor<f32>
  "tf.AssignVariableOp"(%other, %b) : (!var, tensor<f32>) -> ()
  return %c : tensor<f32>
}

func.func @opaque_one_resource(%a: !var {tf._resource_arg_unique_id = 7}, %b: !var {tf._resource_arg_unique_id = 7}, %x: tensor<f32>) {
  "tf.AssignVariableOp"(%a, %x) : (!var, tensor<f32>) -> ()
  "tf.AssignVariableOp"(%b, %x) : (!var, tensor<f32>) -> ()
  return
}

// Replicas do not wait for one another.
func.func @opaque_replicas() {
  "tf.Start"() : () -> ()
  "tf.Talk"() {_parallel_execution_ids = "r0:0"} : () -> ()
  "tf.Talk"() {_parallel_execution_ids = "r0:1"} : () -> ()
  "tf.Stop"() : () -> ()
  return
}
