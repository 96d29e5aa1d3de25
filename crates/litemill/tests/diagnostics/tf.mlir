func.func @f(%a0: tensor<6x2xf32>, %a1: tensor<3xf32>) {
  // expected-error @+1 {{tf.Sub: the shapes [6, 2] and [3] do not broadcast}}
  %y = "tf.Sub"(%a0, %a1) : (tensor<6x2xf32>, tensor<3xf32>) -> tensor<6x2xf32>
  return
}

// -----

func.func @f(%a0: tensor<6x1xf32>, %a1: tensor<3xf32>) {
  // expected-error @+1 {{the operands broadcast to [6, 3], but the result is float32[6, 1]}}
  %y = "tf.Sub"(%a0, %a1) : (tensor<6x1xf32>, tensor<3xf32>) -> tensor<6x1xf32>
  return
}

// -----

func.func @f(%a0: tensor<3xf32>, %a1: tensor<3xf64>) {
  // expected-error @+1 {{the element types must agree, but operand 0 is float32[3] and operand 1 is float64[3]}}
  %y = "tf.Sub"(%a0, %a1) : (tensor<3xf32>, tensor<3xf64>) -> tensor<3xf32>
  return
}

// -----

// A reference is its value, and what is not known fits anything.
func.func @f(%a0: tensor<3x!tf_type.f32ref>, %a1: tensor<*xf32>) {
  %y = "tf.Sub"(%a0, %a1) : (tensor<3x!tf_type.f32ref>, tensor<*xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @f(%a0: tensor<3xi32>) {
  // expected-error @+1 {{operand 0 is int32[3], but must hold floats}}
  %y = "tf.Erf"(%a0) : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%a0: tensor<3xf32>, %a1: tensor<3xf32>) {
  // expected-error @+1 {{it must have 1 operand, not 2}}
  %y = "tf.Erf"(%a0, %a1) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%a0: tensor<1x6x2x2xf32>, %a1: tensor<2xf32>) {
  // expected-error @+1 {{the size of its axis 0 must be 6, since operand 0 is float32[1, 6, 2, 2]}}
  %y = "tf.BiasAdd"(%a0, %a1) {data_format = "NCHW"} : (tensor<1x6x2x2xf32>, tensor<2xf32>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%a0: tensor<*xf32>) {
  // expected-error @+1 {{the attribute 'ksize' is [2, 2], but must be a list of int64 with a length of at least 4}}
  %y = "tf.MaxPool"(%a0) {ksize = [2, 2], padding = "SAME", strides = [1, 1, 1, 1]} : (tensor<*xf32>) -> tensor<*xf32>
  return
}

// -----

// It could never run, but the dialect takes it.
func.func @f(%a0: tensor<2x3xf32>, %a1: tensor<5x7xf32>) {
  %y = "tf.MatMul"(%a0, %a1) : (tensor<2x3xf32>, tensor<5x7xf32>) -> tensor<9xf32>
  return
}

// -----

func.func @f(%a0: tensor<2x3xf32>) {
  %a1 = arith.constant dense<[3, 1]> : tensor<2xi32>
  // expected-error @+1 {{result 0 is float32[5, 3], but its operands give float32[6, 3]}}
  %y = "tf.Tile"(%a0, %a1) : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<5x3xf32>
  return
}

// -----

func.func @f(%a0: tensor<*xf32>) {
  %a1 = arith.constant dense<[3, -2]> : tensor<2xi32>
  // expected-error @+1 {{operand 1 holds [3, -2], but none may be below 0}}
  %y = "tf.Tile"(%a0, %a1) : (tensor<*xf32>, tensor<2xi32>) -> tensor<*xf32>
  return
}

// -----

// It is invalid at every rank.
func.func @f(%a0: tensor<*xf32>) {
  %a1 = arith.constant dense<[-1, 3, -1]> : tensor<3xi32>
  // expected-error @+1 {{cannot reshape}}
  %y = "tf.Reshape"(%a0, %a1) : (tensor<*xf32>, tensor<3xi32>) -> tensor<*xf32>
  return
}

// -----

// It is valid at some rank.
func.func @f(%a1: tensor<*xf32>) {
  %a0 = arith.constant dense<3> : tensor<i32>
  %y:2 = "tf.Split"(%a0, %a1) : (tensor<i32>, tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>)
  return
}

// -----

// The lift needs a constant, which is no fault of the op.
func.func @f(%a0: tensor<2x3xf32>, %a1: tensor<2xi32>) {
  %y = "tf.Transpose"(%a0, %a1) : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<7x7xf32>
  return
}

// -----

func.func @f(%a0: tensor<9xf32>) {
  %a1 = arith.constant dense<[2, 3]> : tensor<2xi32>
  %a2 = arith.constant dense<0> : tensor<i32>
  // expected-error @+1 {{parts of the sizes [2, 3] do not make an axis of size 9}}
  %y:2 = "tf.SplitV"(%a0, %a1, %a2) : (tensor<9xf32>, tensor<2xi32>, tensor<i32>) -> (tensor<*xf32>, tensor<*xf32>)
  return
}

// -----

func.func @f(%a0: tensor<2x3xf32>, %a1: tensor<4x5xf32>, %a2: tensor<i32>) {
  // expected-error @+1 {{the parts may differ on one axis}}
  %y = "tf.ConcatV2"(%a0, %a1, %a2) : (tensor<2x3xf32>, tensor<4x5xf32>, tensor<i32>) -> tensor<*xf32>
  return
}

// -----

func.func @f(%a0: tensor<3xf32>) {
  // expected-error @+1 {{there is no function 'h'}}
  %y = "tf.PartitionedCall"(%a0) {f = @h} : (tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%a0: tensor<i1>, %a1: tensor<?xf32>) {
  %y = "tf.If"(%a0, %a1) {then_branch = @g, else_branch = @g} : (tensor<i1>, tensor<?xf32>) -> tensor<*xf32>
  return
}
func.func private @g(tensor<3xf32>) -> tensor<3xf32>

// -----

func.func @f(%a0: tensor<i1>, %a1: tensor<3xf32>) {
  // expected-error @+1 {{its results are (float32[4]), but those of branch 0 are (float32[3])}}
  %y = "tf.If"(%a0, %a1) {then_branch = @g, else_branch = @g} : (tensor<i1>, tensor<3xf32>) -> tensor<4xf32>
  return
}
func.func private @g(tensor<3xf32>) -> tensor<3xf32>

// -----

func.func @f(%a0: tensor<5xf32>) {
  // expected-error @+1 {{its operands are (float32[5]), but the test's arguments are (float32[3])}}
  %y = "tf.While"(%a0) {cond = @g, body = @g} : (tensor<5xf32>) -> tensor<*xf32>
  return
}
func.func private @g(tensor<3xf32>) -> tensor<3xf32>

// -----

func.func @f(%a0: tensor<5xf32>) {
  %y = "tf.While"(%a0) {cond = @g, body = @g, shape_invariant} : (tensor<5xf32>) -> tensor<*xf32>
  return
}
func.func private @g(tensor<3xf32>) -> tensor<3xf32>

// -----

func.func @f(%x: tensor<f32>) {
  tf_executor.graph {
    // expected-error @+1 {{tf.Neg must be in an island}}
    %y = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
    tf_executor.fetch
  }
  return
}

// -----

module attributes {tf_saved_model.semantics} {
  // expected-error @+1 {{@f: there is no global tensor 'weights'}}
  func.func @f(%w: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @weights})
      attributes {tf_saved_model.exported_names = ["serve"]} {
    return
  }
}
