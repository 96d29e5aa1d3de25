// passes:
module attributes {producer = 7 : i32} {
  func.func private @"a name"(%x: tensor<*x!quant.uniform<i8:f32, 0.5:-1>> loc("file":1:2)) -> i1 {
    %pair:2, %flag = "any.op"(%x) <{property = array<i32: 1, 2>}> ({
    ^entry(%inner: tensor<?x?xcomplex<f32>, "2*b + 1, t<=9">):
      "any.end"(%inner) : (tensor<?x?xcomplex<f32>, "2*b + 1, t<=9">) -> ()
    }, {}) {
      flag, "odd key" = @"a name", nested = [{kind = #any<"a > b">}, unit, bf16, #tf_type.shape<?x3>],
      text = "tab\t quote\" \C3\A9", small = 1.0e-7 : f32, infinite = 0xFF800000 : f32, whole = -3,
      bits = dense<"0x0000803F00000040"> : tensor<2xf32>, splat = dense<255> : tensor<9x9xui8>,
      truth = dense<[[true], [false]]> : tensor<2x1xi1>, none = dense<> : tensor<0x3xi64>,
      words = dense<["a", ""]> : tensor<2x!tf_type.string>, turn = dense<(0.0, 1.0)> : tensor<complex<f64>>
    } : (tensor<*x!quant.uniform<i8:f32, 0.5:-1>>) -> (none, tensor<f16>, i1) loc("a node")
    "any.use"(%pair#1) : (tensor<f16>) -> ()
    func.return %flag : i1
  }
}
