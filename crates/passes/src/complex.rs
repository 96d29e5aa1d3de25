//! Does arithmetic on complex numbers with their real and imaginary parts, since devices have no kernels for it.

use litemill_ir::ops::*;
use litemill_ir::recipes::complex::{Parts, function, magnitude, power, product, quotient};
use litemill_ir::{Builder, Graph, Module, Op, Refusal, Result, Site, Translate, Val, error, rebuild};
use litemill_tensor::DType;

use crate::each_entry;

/// Afterwards a complex tensor is only made, taken apart, or passed along whole.
pub fn split_complex(module: &Module) -> Result<Module> {
    each_entry(module, |function| Ok(rebuild(module, function, &Splitter)?.finish()))
}

/// The same, for a function that is being built. Gives the nodes that cannot be split.
pub fn split_in_place(b: &Builder) -> Vec<Refusal> {
    let (nodes, mut refused) = (b.graph().walk(Graph::ENTRY), Vec::new());
    for node in nodes.into_iter().filter(|&node| computes_on_complex(&b.graph()[node].op, &b.operands(node))) {
        let op = b.graph()[node].op.clone();
        b.move_before(node);
        match b.attempt(|| split(b, &op, &b.operands(node))) {
            Ok(new) => {
                b.replace(b.results(node)[0], new);
                b.erase(node);
            }
            Err(reason) => refused.push(Refusal::of(&b.graph(), node, reason.message)),
        }
    }
    refused
}

pub fn has_complex(module: &Module) -> bool {
    module.functions.iter().map(|function| &function.graph).any(|graph| {
        let mut values = graph.nodes_since(0).flat_map(|node| graph[node].operands());
        values.any(|&value| graph[value].ty.dtype().is_some_and(DType::is_complex))
    })
}

struct Splitter;

fn is_complex(x: &Val) -> bool {
    x.ty().dtype().is_some_and(DType::is_complex)
}

fn parts(z: Val<'_>) -> Parts<'_> {
    match z.of::<_, 2>(Binary::Complex) {
        Some(parts) => parts.map(|part| part.broadcast(&z.shape())),
        None => [Unary::Real, Unary::Imag].map(|part| z.apply(part)),
    }
}

fn join([re, im]: Parts<'_>) -> Val<'_> {
    re.binary(Binary::Complex, im)
}

impl Translate for Splitter {
    fn translate<'b>(&self, site: &Site<'_, 'b>) -> Option<Result<Vec<Val<'b>>>> {
        computes_on_complex(site.op, site.operands).then(|| Ok(vec![split(site.b, site.op, site.operands)?]))
    }
}

fn computes_on_complex(op: &Op, operands: &[Val]) -> bool {
    let makes_complex = matches!(op, Op::Cast(Cast { to }) if to.is_complex());
    let passes_along = matches!(
        op,
        Op::If(_)
            | Op::While(_)
            | Op::Terminator(_)
            | Op::Write(_)
            | Op::Dims(_)
            | Op::Bitcast(_)
            | Op::Expect(_)
            | Op::Probe(_)
            | Op::Opaque(_)
            | Op::Foreign(_)
    );
    makes_complex || !passes_along && operands.iter().any(is_complex)
}

fn split<'b>(b: &'b Builder, op: &Op, x: &[Val<'b>]) -> Result<Val<'b>> {
    let again = |operands: &[Val<'b>]| b.emit(op.clone(), operands);
    let each_part = || {
        [0, 1].map(|part| again(&Vec::from_iter(x.iter().map(|x| if is_complex(x) { parts(*x)[part] } else { *x }))))
    };
    Ok(match op {
        Op::Unary(Unary::Real) => parts(x[0])[0],
        Op::Unary(Unary::Imag) => parts(x[0])[1],
        Op::Unary(Unary::Abs) => magnitude(parts(x[0])),
        Op::Cast(Cast { to }) if !is_complex(&x[0]) => join([x[0].cast(to.real()), b.scalar(to.real(), 0)]),
        Op::Cast(Cast { to }) if to.is_complex() => join(parts(x[0]).map(|part| part.cast(to.real()))),
        Op::Cast(Cast { to: DType::Bool }) => each_part()[0] | each_part()[1],
        Op::Cast(_) => each_part()[0],
        Op::Compare(Compare::Equal) => each_part()[0] & each_part()[1],
        Op::Compare(_) => each_part()[0] | each_part()[1],
        Op::Unary(Unary::Square) => join(product(parts(x[0]), parts(x[0]), |a, b| a * b)),
        Op::Binary(Binary::Mul) | Op::MatMul(_) | Op::Conv(_) => {
            join(product(parts(x[0]), parts(x[1]), |a, b| again(&[a, b])))
        }
        Op::Binary(Binary::Div) => join(quotient(parts(x[0]), parts(x[1]))),
        Op::Binary(Binary::Pow) => join(power(parts(x[0]), parts(x[1]))),
        Op::Unary(Unary::Neg)
        | Op::Binary(Binary::Add | Binary::Sub)
        | Op::Reduce(Reduce { kind: Reduction::Sum | Reduction::Mean, .. })
        | Op::Scatter(Scatter { combine: Reduction::Sum })
        | Op::CumSum(_)
        | Op::SpaceToBatch(_)
        | Op::BatchToSpace(_) => join(each_part()),
        _ if op.core().is_some_and(|core| !core.moved(x.len()).is_empty()) => join(each_part()),
        _ => join(function(op, parts(x[0])).ok_or_else(|| error!("this op is not supported on complex numbers"))?),
    })
}
