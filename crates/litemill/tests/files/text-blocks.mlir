// passes:
func.func @choose(%flag: i1, %x: tensor<?xf32>) -> tensor<*xf32> {
  cf.cond_br %flag, ^first, ^join(%x : tensor<?xf32>)
^second:
  cf.br ^join(%twice : tensor<?xf32>)
^first:
  %twice = arith.addf %x, %x fastmath<fast> : tensor<?xf32>
  cf.br ^second
^join(%chosen: tensor<?xf32>):
  %any = tensor.cast %chosen : tensor<?xf32> to tensor<*xf32>
  return %any : tensor<*xf32>
}

func.func @sum(%x: tensor<?xf32>) -> f32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %size = tensor.dim %x, %zero : tensor<?xf32>
  %start = arith.constant 0.0 : f32
  %sum = scf.for %i = %zero to %size step %one iter_args(%so_far = %start) -> f32 {
    %next = tensor.extract %x[%i] : tensor<?xf32>
    %is_less = arith.cmpf olt, %next, %start : f32
    scf.if %is_less {
      cf.assert %is_less, "never"
    }
    %more = arith.addf %so_far, %next : f32
    scf.yield %more : f32
  }
  %self = constant @sum : (tensor<?xf32>) -> f32
  %again = call_indirect %self(%x) : (tensor<?xf32>) -> f32
  return %sum : f32
}
