// passes: regions-to-functions

// Both branches take what either captures, and each has its own copy of a constant.
func.func @captures(%n: tensor<i32>, %x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %two = "tf.Const"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %test = "tf.ToBool"(%n) : (tensor<i32>) -> tensor<i1>
  %r = "tf.IfRegion"(%test) ({
    %a = "tf.Mul"(%y, %two) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
    "tf.Yield"(%a) : (tensor<3xf32>) -> ()
  }, {
    "tf.Yield"(%x) : (tensor<3xf32>) -> ()
  }) {is_stateless = true, device = "/CPU:0", _note = 3, dropped, _then_func_name = "negate"} : (tensor<i1>) -> tensor<3xf32>
  return %r : tensor<3xf32>
}

// The loop carries what it captures, also for the case within it.
func.func @nested(%n: tensor<i32>, %x: tensor<3xf32>, %step: tensor<3xf32>) -> tensor<3xf32> {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %end = "tf.Square"(%n) : (tensor<i32>) -> tensor<i32>
  %r:2 = "tf.WhileRegion"(%zero, %x) ({
  ^bb0(%i: tensor<i32>, %s: tensor<3xf32>):
    %go = "tf.LessEqual"(%i, %end) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "tf.Yield"(%go, %i, %s) : (tensor<i1>, tensor<i32>, tensor<3xf32>) -> ()
  }, {
  ^bb0(%i: tensor<i32>, %s: tensor<3xf32>):
    %t = "tf.CaseRegion"(%i) ({
      %a = "tf.Sub"(%step, %s) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
      "tf.Yield"(%a) : (tensor<3xf32>) -> ()
    }, {
      %a = "tf.AddV2"(%s, %step) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
      "tf.Yield"(%a) : (tensor<3xf32>) -> ()
    }) {is_stateless = true} : (tensor<i32>) -> tensor<3xf32>
    %j = "tf.AddV2"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "tf.Yield"(%j, %t) : (tensor<i32>, tensor<3xf32>) -> ()
  }) {is_stateless = true, parallel_iterations = 4} : (tensor<i32>, tensor<3xf32>) -> (tensor<i32>, tensor<3xf32>)
  return %r#1 : tensor<3xf32>
}

func.func private @negate(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = "tf.Neg"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// Only the first condition can use the function as it is: the branches of the second pass different values.
func.func @calls(%n: tensor<i32>, %x: tensor<3xf32>) -> tensor<?xf32> {
  %test = "tf.ToBool"(%n) : (tensor<i32>) -> tensor<i1>
  %y = "tf.IfRegion"(%test) ({
    %wide = "tf.Cast"(%x) : (tensor<3xf32>) -> tensor<?xf32>
    %a = func.call @negate(%wide) : (tensor<?xf32>) -> tensor<?xf32>
    "tf.Yield"(%a) : (tensor<?xf32>) -> ()
  }, {
    %wide = "tf.Cast"(%x) : (tensor<3xf32>) -> tensor<?xf32>
    %a = func.call @negate(%wide) : (tensor<?xf32>) -> tensor<?xf32>
    "tf.Yield"(%a) : (tensor<?xf32>) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> tensor<?xf32>
  %z = "tf.IfRegion"(%test) ({
    %a = func.call @negate(%y) : (tensor<?xf32>) -> tensor<?xf32>
    "tf.Yield"(%a) : (tensor<?xf32>) -> ()
  }, {
    %wide = "tf.Cast"(%x) : (tensor<3xf32>) -> tensor<?xf32>
    %a = func.call @negate(%wide) : (tensor<?xf32>) -> tensor<?xf32>
    "tf.Yield"(%a) : (tensor<?xf32>) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> tensor<?xf32>
  return %z : tensor<?xf32>
}

// What the second stage captures comes before the operand of the third.
func.func @opaque_generator(%seed: tensor<i64>, %scale: tensor<i64>, %log: tensor<f32>) -> tensor<!tf_type.variant> {
  %data = "tf.GeneratorDatasetRegion"(%seed, %log) ({
  ^bb0(%s: tensor<i64>):
    "tf.Yield"(%s) : (tensor<i64>) -> ()
  }, {
  ^bb0(%s: tensor<i64>):
    %v = "tf.Mul"(%s, %scale) : (tensor<i64>, tensor<i64>) -> tensor<i64>
    "tf.Yield"(%v) : (tensor<i64>) -> ()
  }, {
  ^bb0(%s: tensor<i64>, %l: tensor<f32>):
    "tf.Yield"(%l) : (tensor<f32>) -> ()
  }) {operandSegmentSizes = array<i32: 1, 0, 1>, output_shapes = [#tf_type.shape<>], output_types = [i64]} : (tensor<i64>, tensor<f32>) -> tensor<!tf_type.variant>
  return %data : tensor<!tf_type.variant>
}
