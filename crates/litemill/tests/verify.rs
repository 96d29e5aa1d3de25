//! Wrong rewrites are planted among the passes. `convert` must notice each, say where, and write nothing.

use litemill::{Error, Options, Verdict};
use litemill_ir::ops::*;
use litemill_ir::{Module, Op, Real, Result, Site, Translate, Val, rebuild};

/// A layer, a normalization, a lookup, a loop and a counter that lasts from call to call.
const MODEL: &str = r#"
"mill.variable"() {name = "total", type = tensor<f32>, value = dense<0.0> : tensor<f32>} : () -> ()
func.func @main(%x: tensor<?x3x3xf32>, %ids: tensor<?xi32>) -> (tensor<?x3x3xf32>, tensor<?xf32>, tensor<f32>) {
  %w = "tf.Const"() {value = dense<[[0.3, -1.2, 0.5], [0.7, 0.1, -0.4], [1.1, 0.2, 0.9]]> : tensor<3x3xf32>} : () -> tensor<3x3xf32>
  %b = "tf.Const"() {value = dense<[0.1, -0.2, 0.3]> : tensor<3xf32>} : () -> tensor<3xf32>
  %0 = "tf.BatchMatMulV2"(%x, %w) : (tensor<?x3x3xf32>, tensor<3x3xf32>) -> tensor<?x3x3xf32> loc("dense")
  %1 = "tf.AddV2"(%0, %b) : (tensor<?x3x3xf32>, tensor<3xf32>) -> tensor<?x3x3xf32> loc("bias")
  %2 = "tf.Relu"(%1) : (tensor<?x3x3xf32>) -> tensor<?x3x3xf32> loc("relu")
  %3 = "mill.transpose"(%2) {perm = [0, 2, 1]} : (tensor<?x3x3xf32>) -> tensor<?x3x3xf32> loc("turn")
  %4 = "mill.reduce"(%3) {kind = "mean", axes = [0], keep_dims = true} : (tensor<?x3x3xf32>) -> tensor<1x3x3xf32> loc("mean")
  %5 = "tf.Sub"(%3, %4) : (tensor<?x3x3xf32>, tensor<1x3x3xf32>) -> tensor<?x3x3xf32> loc("centre")
  %6 = "mill.gelu"(%5) : (tensor<?x3x3xf32>) -> tensor<?x3x3xf32> loc("gelu")
  %7 = "tf.Mul"(%6, %x) : (tensor<?x3x3xf32>, tensor<?x3x3xf32>) -> tensor<?x3x3xf32> loc("gate")

  %8 = "mill.gather"(%b, %ids) {axis = 0, batch_dims = 0} : (tensor<3xf32>, tensor<?xi32>) -> tensor<?xf32> loc("lookup")
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %9:2 = "mill.while"(%zero, %8) ({
  ^bb0(%i: tensor<i32>, %y: tensor<?xf32>):
    %go = "tf.LessEqual"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "mill.yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: tensor<i32>, %y: tensor<?xf32>):
    %next = "tf.AddV2"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %c = "tf.Cos"(%y) : (tensor<?xf32>) -> tensor<?xf32> loc("cosine")
    %e = "tf.Exp"(%c) : (tensor<?xf32>) -> tensor<?xf32> loc("power")
    "mill.yield"(%next, %e) : (tensor<i32>, tensor<?xf32>) -> ()
  }) : (tensor<i32>, tensor<?xf32>) -> (tensor<i32>, tensor<?xf32>) loc("loop")

  %old = "mill.read"() {variable = "total", ty = tensor<f32>} : () -> tensor<f32> loc("read")
  %sum = "mill.reduce"(%x) {kind = "sum", axes = [0, 1, 2], keep_dims = false} : (tensor<?x3x3xf32>) -> tensor<f32> loc("sum")
  %new = "tf.AddV2"(%old, %sum) : (tensor<f32>, tensor<f32>) -> tensor<f32> loc("count")
  "mill.write"(%new) {variable = "total"} : (tensor<f32>) -> () loc("write")
  return %7, %9#1, %new : tensor<?x3x3xf32>, tensor<?xf32>, tensor<f32>
}"#;

struct Rewrite(for<'b> fn(&Op, &[Val<'b>]) -> Option<Vec<Val<'b>>>);

impl Translate for Rewrite {
    fn translate<'b>(&self, site: &Site<'_, 'b>) -> Option<Result<Vec<Val<'b>>>> {
        self.0(site.op, site.operands).map(Ok)
    }
}

fn rewritten(module: &Module, rewrite: Rewrite) -> Result<Module> {
    let functions = module.functions.iter().map(|own| Ok(own.with_graph(rebuild(module, own, &rewrite)?.finish())));
    Ok(Module { functions: functions.collect::<Result<_>>()?, ..module.clone() })
}

fn convert(pass: fn(&Module) -> Result<Module>, extension: &str) -> Result<Verdict, Error> {
    let folder = tempfile::tempdir().unwrap();
    let (model, output) = (folder.path().join("model.mlir"), folder.path().join("out").with_extension(extension));
    std::fs::write(&model, MODEL).and_then(|()| std::fs::write(&output, "old")).unwrap();
    let summary = litemill::convert(&model, &output, &Options { passes: vec![pass], ..Options::default() });
    assert_eq!(summary.is_err(), std::fs::read(&output).unwrap() == b"old");
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    summary.map(|summary| summary.verdict)
}

macro_rules! planted {
    ($($name:ident: $pattern:pat, $x:ident => $wrong:expr, $message:literal;)*) => {$(
        #[test]
        fn $name() {
            for extension in ["mlirbc", "tflite"] {
                let pass = |module: &Module| rewritten(module, Rewrite(|op, $x| matches!(op, $pattern).then(|| $wrong)));
                let message = convert(pass, extension).unwrap_err().to_string();
                assert!(message.contains("nothing was written") && message.contains($message), "{message}");
            }
        }
    )*};
}

planted! {
    swapped_operands: Op::Binary(Binary::Sub), x => vec![x[1] - x[0]], "diverge is node 'centre'";
    an_approximation: Op::Activation(_), x => vec![x[0] * (x[0] * 1.702).sigmoid()], "diverge is node 'gelu'";
    another_bound: Op::Clamp(_), x => vec![x[0].apply(Clamp { low: Real(0.0), high: Real(1.0) })], "diverge is node 'relu'";
    transposed_weights: Op::MatMul(_), x => vec![x[0].matmul(x[1].transposed_if(true))], "node 'dense'";
    // By then the transpose has been moved to just before the last product.
    the_same_numbers_in_other_places: Op::Transpose(_), x => vec![x[0].reverse(&[1])], "diverge is node 'gate'";
    right_only_for_a_batch_of_one: Op::Reduce(Reduce { kind: Reduction::Mean, .. }), x => vec![x[0].narrow(0, 0, 1)], "diverge is node 'mean'";
    inside_a_loop: Op::Unary(Unary::Cos), x => vec![x[0].sin()], "diverge is node 'cosine'";
    an_index_out_of_range: Op::Gather(_), x => vec![x[0].gather(x[1] + 2, 0)], "node 'lookup'";
    a_write_that_is_lost: Op::Write(_), _x => Vec::new(), "in call 2 of 3";
}

#[test]
fn a_right_rewrite_passes_in_every_format() {
    let pass = |module: &Module| {
        rewritten(
            module,
            Rewrite(|op, x| {
                matches!(op, Op::Unary(Unary::Cos)).then(|| vec![(x[0] + std::f64::consts::FRAC_PI_2).sin()])
            }),
        )
    };
    for extension in ["tflite", "mlirbc", "mlir"] {
        let verdict = convert(pass, extension).unwrap();
        assert!(matches!(verdict, Verdict::Verified { calls: 3, largest_error: 1e-12..1e-5 }), "{verdict}");
    }
}
