// passes: lift simplify shrink-buffers simplify
!f = tensor<*xf32>
!i = tensor<*xi32>
!b = tensor<*xi1>
!list = tensor<*x!tf_type.variant>

func.func private @running_sums(%x: !f) -> !f {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> !i
  %any = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> !i
  %start = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> !f
  %count = "tf.Size"(%x) : (!f) -> !i
  %empty = "tf.TensorListReserve"(%any, %count) {element_dtype = f32} : (!i, !i) -> !list
  %end:3 = "tf.WhileRegion"(%zero, %start, %empty) ({
  ^bb0(%k: !i, %sum: !f, %sums: !list):
    %more = "tf.Less"(%k, %count) : (!i, !i) -> !b
    "tf.Yield"(%more) : (!b) -> ()
  }, {
  ^bb0(%k: !i, %sum: !f, %sums: !list):
    %item = "tf.GatherV2"(%x, %k, %zero) : (!f, !i, !i) -> !f
    %new = "tf.AddV2"(%sum, %item) : (!f, !f) -> !f
    %written = "tf.TensorListSetItem"(%sums, %k, %new) : (!list, !i, !f) -> !list
    %one = "tf.OnesLike"(%k) : (!i) -> !i
    %next = "tf.AddV2"(%k, %one) : (!i, !i) -> !i
    "tf.Yield"(%next, %new, %written) : (!i, !f, !list) -> ()
  }) : (!i, !f, !list) -> (!i, !f, !list)
  %all = "tf.TensorListStack"(%end#2, %any) : (!list, !i) -> !f
  return %all : !f
}

// A list that may be long is filled in blocks.
func.func @whole(%x: tensor<?xf32, "t">) -> !f {
  %all = call @running_sums(%x) : (tensor<?xf32, "t">) -> !f
  return %all : !f
}

// A list of which one element is read shrinks to that element.
func.func @last(%x: tensor<?xf32, "t">) -> !f {
  %all = call @running_sums(%x) : (tensor<?xf32, "t">) -> !f
  %at = "tf.Const"() {value = dense<-1> : tensor<1xi32>} : () -> !i
  %step = "tf.Const"() {value = dense<1> : tensor<1xi32>} : () -> !i
  %last = "tf.StridedSlice"(%all, %at, %at, %step) {shrink_axis_mask = 1} : (!f, !i, !i, !i) -> !f
  return %last : !f
}
