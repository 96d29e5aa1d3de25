// passes:
#sizes = dense<[2, 3]> : tensor<2xindex>
module @outer attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() <{is_mutable, sym_name = "w", type = tensor<f32>, value = dense<1.5> : tensor<f32>}> : () -> ()
  func.func public @read(%w: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @w})
      attributes {tf_saved_model.exported_names = ["read"]} {
    "tf.Keeps"() {
      far = @inner::@hidden, with = #tf_type.func<@declared, {rate = 0.25 : f32}>, sizes = #sizes, one = 1 : index,
      signed = -2 : si8, huge = 18446744073709551615 : ui64, odd = 5 : i3, quiet = 0x7FC00001 : f32, loud = 0x7F800001 : f32,
      nans = dense<[0x7F800001, 0xFFC00000, 7.038531e-26]> : tensor<3xf32>, splat = dense<0x7C01> : tensor<4xf16>,
      few = sparse<[[1]], [2.0]> : tensor<8xf32>, words = dense<"same"> : tensor<2x!tf_type.string>,
      proto = #tf_type<tensor_proto : "0x6869"> : tensor<!tf_type.qint8>, gone = dense_resource<__elided__> : tensor<9xf32>,
      version = #tf_type.version<producer = 5, min_consumer = 1>, signature = (index) -> ((i1) -> i1)
    } : () -> ()
    return {tf.last}
  }
  module @inner {
    func.func nested @hidden(%x: tensor<?xf32, #stablehlo.bounds<8>>) {
      return
    }
  }
  func.func private @declared(tensor<?xf32, #stablehlo.bounds<8>>)
}
