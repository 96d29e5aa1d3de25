//! Does arithmetic on complex numbers with their real and imaginary parts, since devices have no kernels for it.

use litemill_ir::ops::*;
use litemill_ir::{Module, Op, Result, Site, Translate, Val, bail, rebuild};
use litemill_tensor::DType;

use crate::each_entry;

/// Afterwards a complex tensor is only made, taken apart, or passed along whole.
pub fn split_complex(module: &Module) -> Result<Module> {
    each_entry(module, |function| Ok(rebuild(module, function, &Splitter)?.finish()))
}

pub fn has_complex(module: &Module) -> bool {
    module.functions.iter().map(|function| &function.graph).any(|graph| {
        let mut values = graph.nodes_since(0).flat_map(|node| graph[node].operands());
        values.any(|&value| graph[value].ty.dtype().is_some_and(DType::is_complex))
    })
}

struct Splitter;

type Parts<'b> = [Val<'b>; 2];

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

/// Any product that is linear in each operand.
fn product<'b>([a, b]: Parts<'b>, [c, d]: Parts<'b>, times: impl Fn(Val<'b>, Val<'b>) -> Val<'b>) -> Parts<'b> {
    [times(a, c) - times(b, d), times(a, d) + times(b, c)]
}

impl Translate for Splitter {
    fn translate<'b>(&self, site: &Site<'_, 'b>) -> Option<Result<Vec<Val<'b>>>> {
        let makes_complex = matches!(site.op, Op::Cast(Cast { to }) if to.is_complex());
        let passes_along =
            matches!(site.op, Op::If(_) | Op::While(_) | Op::Write(_) | Op::Dims(_) | Op::Bitcast(_) | Op::Foreign(_));
        (makes_complex || !passes_along && site.operands.iter().any(is_complex)).then(|| Ok(vec![split(site)?]))
    }
}

fn split<'b>(site: &Site<'_, 'b>) -> Result<Val<'b>> {
    let (op, x) = (site.op, site.operands);
    let again = |operands: &[Val<'b>]| site.b.emit(op.clone(), operands);
    let each_part = || {
        [0, 1].map(|part| again(&Vec::from_iter(x.iter().map(|x| if is_complex(x) { parts(*x)[part] } else { *x }))))
    };
    Ok(match op {
        Op::Unary(Unary::Real) => parts(x[0])[0],
        Op::Unary(Unary::Imag) => parts(x[0])[1],
        Op::Cast(Cast { to }) if !is_complex(&x[0]) => join([x[0].cast(to.real()), site.b.scalar(to.real(), 0)]),
        Op::Cast(Cast { to }) if to.is_complex() => join(parts(x[0]).map(|part| part.cast(to.real()))),
        Op::Cast(Cast { to: DType::Bool }) => each_part()[0] | each_part()[1],
        Op::Cast(_) => each_part()[0],
        Op::Compare(Compare::Equal) => each_part()[0] & each_part()[1],
        Op::Compare(_) => each_part()[0] | each_part()[1],
        Op::Unary(Unary::Square) => join(product(parts(x[0]), parts(x[0]), |a, b| a * b)),
        Op::Binary(Binary::Mul) | Op::MatMul(_) | Op::Conv(_) => {
            join(product(parts(x[0]), parts(x[1]), |a, b| again(&[a, b])))
        }
        Op::Binary(Binary::Div) => {
            // Scaled first, so that the squares neither overflow nor vanish.
            let [c, d] = parts(x[1]);
            let size = c.abs().maximum(d.abs());
            let [c, d] = [c / size, d / size];
            join(product(parts(x[0]), [c, -d], |a, b| a * b).map(|part| part / ((c.square() + d.square()) * size)))
        }
        Op::Unary(Unary::Neg)
        | Op::Binary(Binary::Add | Binary::Sub)
        | Op::Reduce(Reduce { kind: Reduction::Sum | Reduction::Mean, .. })
        | Op::Scatter(Scatter { combine: Reduction::Sum })
        | Op::CumSum(_)
        | Op::SpaceToBatch(_)
        | Op::BatchToSpace(_) => join(each_part()),
        _ if op.core().is_some_and(|core| !core.moved(x.len()).is_empty()) => join(each_part()),
        _ => bail!("this op is not supported on complex numbers"),
    })
}
