//! What the evaluator does beyond kernels: fusing nodes, freeing values, remembering types and being observed.

use litemill_ir::ops::Slice;
use litemill_ir::{Builder, Dim, Evaluator, Function, Graph, Module, Op, Result, Type, Val, error};
use litemill_tensor::{DType, Tensor};

/// A function of one float32 matrix.
fn function(build: impl for<'b> Fn(&'b Builder, Val<'b>) -> Result<Vec<Val<'b>>>) -> Function {
    let b = Builder::default();
    let x = b.edit(|graph| graph.add_argument(Graph::ENTRY, Type::tensor(DType::F32, [3usize, 3])));
    b.ret(&build(&b, b.val(x)).unwrap());
    Function { graph: b.finish(), ..Function::default() }
}

fn reals(seed: u64, shape: &[usize]) -> Tensor {
    let mut rng = fastrand::Rng::with_seed(seed);
    Tensor::new(shape, (0..shape.iter().product()).map(|_: usize| rng.f32() - 0.5).collect())
}

fn evaluator() -> Evaluator {
    Evaluator::new(&Module::default())
}

#[test]
fn fusing_a_bias_and_a_clamp_changes_no_bits() {
    let layers = function(|b, x| {
        let (product, bias) = (|| x.matmul(b.constant(reals(1, &[3, 3]))), |shape| b.constant(reals(2, shape)));
        let (shared, biased) = (product(), product() + bias(&[3]));
        let odd_biases = [&[3, 1][..], &[1, 1, 3], &[], &[3, 3]].map(|shape| (product() + bias(shape)).relu());
        let fused = [(bias(&[1, 3]) + product()).clamp(0.0, 0.1), product().relu() + bias(&[3])];
        Ok([&odd_biases[..], &fused, &[shared, shared + bias(&[3]), biased, biased.relu()]].concat())
    });
    let inputs = || vec![reals(0, &[3, 3])];
    let apart = evaluator().call_observed(&layers, inputs(), &mut |_, _, _| Ok(())).unwrap();
    assert_eq!(evaluator().call(&layers, inputs()).unwrap(), apart);
}

/// Sums this many rows, with a value from outside the loop and a slice that starts elsewhere each time.
fn sum_of_rows(count: usize) -> Function {
    function(|b, x| {
        let (outside, row) = (x + x, [Dim::ONE, 3.into()]);
        let zeros = b.scalar(DType::F32, 0).broadcast(&row);
        b.for_loop(b.dim(count), &[zeros], |i, sum| {
            let starts = b.concat(&[i.flatten(), b.dim(0).flatten()], 0);
            Ok(vec![sum[0] + b.emit(Slice { steps: vec![1, 1] }, &[outside, starts, b.dims(&row)])])
        })
    })
}

#[test]
fn a_loop_keeps_what_it_captures_and_checks_every_turn() {
    let inputs = || vec![Tensor::vector((0..9u8).map(f32::from)).reshape(&[3, 3])];
    assert_eq!(*evaluator().call(&sum_of_rows(3), inputs()).unwrap()[0].values::<f32>(), [18.0, 24.0, 30.0]);
    let error = evaluator().call(&sum_of_rows(4), inputs()).unwrap_err();
    assert!(error.to_string().contains("do not fit an axis of size 3"), "{error}");
}

#[test]
fn an_observer_replaces_results_inside_regions_and_stops_a_run() {
    let (sum, inputs) = (sum_of_rows(3), || vec![reals(0, &[3, 3])]);
    let results = evaluator().call_observed(&sum, inputs(), &mut |node, _, results| {
        if let Op::Slice(_) = sum.graph[node].op {
            results[0] = Tensor::new(&[1, 3], vec![1f32, 2.0, 3.0]);
        }
        Ok(())
    });
    assert_eq!(*results.unwrap()[0].values::<f32>(), [3.0, 6.0, 9.0]);
    let stopped = evaluator().call_observed(&sum, inputs(), &mut |_, _, _| Err(error!("enough")));
    assert!(stopped.unwrap_err().to_string().contains("enough"));
}
