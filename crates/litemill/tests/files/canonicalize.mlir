// passes: canonicalize

func.func @constants(%x: tensor<2x3xf32>) -> (tensor<?xi32>, tensor<2x3xf32>) {
  %shape = "tf.Shape"(%x) : (tensor<2x3xf32>) -> tensor<2xi32>
  %twice = "tf.AddV2"(%shape, %shape) : (tensor<2xi32>, tensor<2xi32>) -> tensor<?xi32>
  %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %again = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "tf.AddV2"(%x, %one) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
  %1 = "tf.Sub"(%again, %0) : (tensor<f32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %twice, %1 : tensor<?xi32>, tensor<2x3xf32>
}

// Each constant is in the dialect of the op that it replaces.
func.func @dialects() -> (tensor<2xf32>, tensor<2xf32>) {
  %0 = "tfl.pseudo_const"() {value = dense<[-1.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %1 = "tfl.mul"(%0, %0) {fused_activation_function = "RELU_N1_TO_1"} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %2 = stablehlo.negate %0 : tensor<2xf32>
  return %1, %2 : tensor<2xf32>, tensor<2xf32>
}

// Adding zeros that broadcast changes the shape, and the gradient must still stop.
func.func @shortcuts(%x: tensor<?x6xf32>, %y: tensor<6xf32>) -> (tensor<?x2x3xf32>, tensor<2x6xf32>, tensor<6xf32>) {
  %zeros = "tf.Const"() {value = dense<0.0> : tensor<2x6xf32>} : () -> tensor<2x6xf32>
  %flat = "tf.Const"() {value = dense<-1> : tensor<1xi32>} : () -> tensor<1xi32>
  %cube = "tf.Const"() {value = dense<[-1, 2, 3]> : tensor<3xi32>} : () -> tensor<3xi32>
  %0 = "tf.Neg"(%x) : (tensor<?x6xf32>) -> tensor<?x6xf32>
  %1 = "tf.Neg"(%0) : (tensor<?x6xf32>) -> tensor<?x6xf32>
  %2 = "tf.Reshape"(%1, %flat) : (tensor<?x6xf32>, tensor<1xi32>) -> tensor<?xf32>
  %3 = "tf.Reshape"(%2, %cube) : (tensor<?xf32>, tensor<3xi32>) -> tensor<?x2x3xf32>
  %4 = "tf.AddV2"(%y, %zeros) : (tensor<6xf32>, tensor<2x6xf32>) -> tensor<2x6xf32>
  %5 = "tf.StopGradient"(%y) : (tensor<6xf32>) -> tensor<6xf32>
  %6 = "tf.Identity"(%5) : (tensor<6xf32>) -> tensor<6xf32>
  return %3, %4, %6 : tensor<?x2x3xf32>, tensor<2x6xf32>, tensor<6xf32>
}

func.func @a_decided_branch(%x: tensor<3xf32>) -> tensor<3xf32> {
  %rank = "tf.Rank"(%x) : (tensor<3xf32>) -> tensor<i32>
  %0 = "tf.Case"(%rank, %x) {branches = [@sine, @cosine, @sine], is_stateless = true} : (tensor<i32>, tensor<3xf32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

func.func private @sine(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tf.Sin"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

func.func private @cosine(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tf.Cos"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// The counter is 0 only in the first step.
func.func @a_loop(%x: tensor<f32>) -> tensor<f32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %0:2 = stablehlo.while(%i = %zero, %sum = %x) : tensor<f32>, tensor<f32> cond {
    %two = stablehlo.add %one, %one : tensor<f32>
    %more = stablehlo.compare LE, %i, %two : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<f32>
    %larger = stablehlo.add %sum, %i : tensor<f32>
    stablehlo.return %next, %larger : tensor<f32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}

// Nothing with an effect goes, nothing that can be fed folds, and no large constant is made of small ones.
func.func @opaque_kept(%x: tensor<f32>) -> (tensor<f32>, tensor<1000x1000x2xf32>) {
  %true = "tf.Const"() {value = dense<true> : tensor<i1>} : () -> tensor<i1>
  %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %pair = "tf.Const"() {value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %large = "tf.Const"() {value = dense<[1000, 1000, 2]> : tensor<3xi32>} : () -> tensor<3xi32>
  "tf.Assert"(%true, %x) : (tensor<i1>, tensor<f32>) -> ()
  %unused = "tf.CheckNumerics"(%x) {message = "x"} : (tensor<f32>) -> tensor<f32>
  %fed = "tf.PlaceholderWithDefault"(%one) : (tensor<f32>) -> tensor<f32>
  %0 = "tf.Exp"(%fed) : (tensor<f32>) -> tensor<f32>
  %1 = "tf.BroadcastTo"(%pair, %large) : (tensor<2xf32>, tensor<3xi32>) -> tensor<1000x1000x2xf32>
  return %0, %1 : tensor<f32>, tensor<1000x1000x2xf32>
}
