// passes: functions-to-regions symbol-dce

func.func private @halve(%x: tensor<?xf32>) -> tensor<?xf32> {
  %half = "tf.Const"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %y = "tf.Mul"(%x, %half) : (tensor<?xf32>, tensor<f32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

func.func private @negate(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = "tf.Neg"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// A number is a condition too.
func.func private @whole_part(%x: tensor<?xf32>) -> tensor<i32> {
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %most = "tf.Max"(%x, %axis) : (tensor<?xf32>, tensor<i32>) -> tensor<f32>
  %n = "tf.Cast"(%most) : (tensor<f32>) -> tensor<i32>
  return %n : tensor<i32>
}

// Only each other names these two.
func.func private @ping() {
  call @pong() : () -> ()
  return
}

func.func private @pong() {
  call @ping() : () -> ()
  return
}

func.func @all(%n: tensor<i32>, %x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
  %a = "tf.If"(%n, %x) {then_branch = @halve, else_branch = @negate, is_stateless = true, _note} : (tensor<i32>, tensor<2xf32>) -> tensor<2xf32>
  %b = "tf.Case"(%n, %x) {branches = [@negate, @halve, @negate], is_stateless = false} : (tensor<i32>, tensor<2xf32>) -> tensor<2xf32>
  %c = "tf.StatelessWhile"(%x) {cond = @whole_part, body = @halve, device = "/CPU:0"} : (tensor<2xf32>) -> tensor<2xf32>
  return %a, %b, %c : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
}
