// passes: break-up-islands

!var = tensor<!tf_type.resource<tensor<f32>>>

func.func @chain(%x: tensor<2xf32>) -> tensor<2xf32> {
  %r = tf_executor.graph {
    %a:2, %first = tf_executor.island {
      %p = "tf.Abs"(%x) : (tensor<2xf32>) -> tensor<2xf32>
      %q = "tf.Neg"(%x) : (tensor<2xf32>) -> tensor<2xf32>
      tf_executor.yield %p, %q : tensor<2xf32>, tensor<2xf32>
    }
    %b, %second = tf_executor.island {
      tf_executor.yield %a#1 : tensor<2xf32>
    }
    %c, %third = tf_executor.island(%first) {
      %p = "tf.Square"(%x) : (tensor<2xf32>) -> tensor<2xf32>
      %q = "tf.Sub"(%p, %b) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
      tf_executor.yield %q : tensor<2xf32>
    }
    tf_executor.fetch %c : tensor<2xf32>
  }
  return %r : tensor<2xf32>
}

// The switch took its data from the whole island, so it waits for the write too.
func.func @opaque_switch(%v: !var, %x: tensor<f32>, %test: tensor<i1>) -> tensor<f32> {
  %r = tf_executor.graph {
    %old, %swapped = tf_executor.island {
      %p = "tf.ReadVariableOp"(%v) : (!var) -> tensor<f32>
      "tf.AssignVariableOp"(%v, %x) : (!var, tensor<f32>) -> ()
      tf_executor.yield %p : tensor<f32>
    }
    %no, %yes, %chosen = tf_executor.Switch %old, %test : tensor<f32>
    tf_executor.fetch %yes : tensor<f32>
  }
  return %r : tensor<f32>
}
