//! Computes sizes at run time, from the shapes of tensors.

use litemill_ir::{Atom, Term, error};

use super::prelude::*;

pub(super) fn iota<'b>(op: &Iota, count: Val<'b>) -> Val<'b> {
    let (b, size) = (count.builder(), count.to_sizes());
    emit(b, &RANGE, Attrs::default(), &[b.dim(0), int32(count), b.dim(1)], Type::tensor(DType::I32, size))
        .cast(op.dtype)
}

/// Every number is a vector of one element here, so that the results can simply be concatenated.
pub(super) fn dims<'b>(s: &Site<'_, 'b>, op: &Dims) -> Result<Val<'b>> {
    let b = s.b;
    let elements = |x: Val<'b>| match (x.dtype(), op.dtype) {
        (DType::I64, DType::I32) => int32(x.minimum(i32::MAX).maximum(i32::MIN)).flatten(),
        _ => x.flatten(),
    };
    let read = |(source, &x): (&Source, &Val<'b>)| match *source {
        Source::Axis(axis) => part(shape_of(x, x.rank()), axis).cast(op.dtype),
        Source::Element(position) => part(elements(x), position).cast(op.dtype),
    };
    let sources = Sources { b, dtype: op.dtype, values: op.sources.iter().zip(s.operands).map(read).collect() };

    let whole_shape = s.operands.iter().find(|x| s.y().known().is_some_and(|values| *x.shape() == *values));
    let joined = match whole_shape {
        Some(&x) => shape_of(x, x.rank()),
        None => {
            let runs = op.values.chunk_by(|a, b| a.as_const().is_some() && b.as_const().is_some());
            let parts =
                runs.map(
                    |run| if run[0].as_const().is_some() { Ok(sources.constant(run)) } else { sources.value(&run[0]) },
                );
            b.concat(&parts.collect::<Result<Vec<_>>>()?, 0)
        }
    };
    Ok(joined.reshape(&s.y().shape()).cast(op.dtype))
}

/// A strided slice, which the runtime evaluates as soon as shapes are known, so that what follows is not dynamic.
fn part(vector: Val, position: usize) -> Val {
    let b = vector.builder();
    if vector.count() == Dim::ONE {
        return vector;
    }
    let operands = [vector, axes(b, &[position]), axes(b, &[position + 1]), axes(b, &[1])];
    emit(b, &STRIDED_SLICE, super::layout::masks(0), &operands, Type::tensor(vector.dtype(), [1]))
}

struct Sources<'b> {
    b: &'b Builder,
    dtype: DType,
    values: Vec<Val<'b>>,
}

impl<'b> Sources<'b> {
    fn constant(&self, values: &[Dim]) -> Val<'b> {
        self.b.dims_as(values, &[values.len()], self.dtype)
    }

    fn value(&self, dim: &Dim) -> Result<Val<'b>> {
        let terms = dim.terms().iter().map(|term| self.term(term)).collect::<Result<Vec<_>>>()?;
        Ok(terms.into_iter().reduce(|sum, term| sum + term).unwrap_or_else(|| self.constant(&[Dim::ZERO])))
    }

    fn term(&self, term: &Term) -> Result<Val<'b>> {
        let factor = (term.factor != 1 || term.atoms.is_empty()).then(|| Ok(self.constant(&dims![term.factor])));
        let factors = term.atoms.iter().map(|atom| self.atom(atom)).chain(factor).collect::<Result<Vec<_>>>()?;
        Ok(factors[1..].iter().fold(factors[0], |product, &factor| product * factor))
    }

    fn atom(&self, atom: &Atom) -> Result<Val<'b>> {
        let x = atom.operands().map(|operand| self.value(operand)).collect::<Result<Vec<_>>>()?;
        Ok(match atom {
            Atom::Symbol(symbol) => *Dims::source_index(symbol)
                .and_then(|i| self.values.get(i))
                .ok_or_else(|| error!("{} has no source", symbol.name))?,
            Atom::FloorDiv(..) => x[0].floor_div(x[1]),
            Atom::Max(..) => x[0].maximum(x[1]),
            Atom::Min(..) => x[0].minimum(x[1]),
            // The larger, unless one is 0.
            Atom::Broadcast(_) => x[1..].iter().fold(x[0], |a, &b| a.maximum(b) * a.minimum(b).minimum(1)),
        })
    }
}
