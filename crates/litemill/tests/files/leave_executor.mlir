// passes: leave-executor

func.func @islands(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %before = "tf.Square"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %r:2 = tf_executor.graph {
    %a:2, %first = tf_executor.island {
      %p = "tf.Neg"(%before) : (tensor<2xf32>) -> tensor<2xf32>
      tf_executor.yield %x, %p : tensor<2xf32>, tensor<2xf32>
    }
    %b, %second = tf_executor.island(%first) wraps "tf.Sub"(%a#0, %a#1) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    tf_executor.fetch %b, %a#0, %second : tensor<2xf32>, tensor<2xf32>, !tf_executor.control
  }
  return %r#1, %r#0 : tensor<2xf32>, tensor<2xf32>
}
