//! Ops that make a tensor without reading one.

use super::prelude::*;
use crate::{Attr, AttrValue, Symbol};

op! {
    Const = "mill.const" { value: Tensor }
}

impl CoreOp for Const {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [] = cx.tensors()?;
        Ok(vec![Type::of(&self.value)])
    }

    fn eval(&self, _: &[Tensor], _: &[usize]) -> Evaluated {
        one(self.value.clone())
    }
}

/// Which integer of a tensor a symbol stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// The size of an axis.
    Axis(usize),
    /// The element at a row-major position.
    Element(usize),
}

/// An axis is written as itself, and element `i` as `-1 - i`.
impl AttrValue for Source {
    fn to_attr(&self) -> Attr {
        match *self {
            Source::Axis(axis) => axis.to_attr(),
            Source::Element(position) => (!(position as i64)).to_attr(),
        }
    }

    fn from_attr(attr: &Attr) -> Option<Source> {
        i64::from_attr(attr).map(|i| if i < 0 { Source::Element(!i as usize) } else { Source::Axis(i as usize) })
    }
}

op! {
    /// A small integer tensor whose elements are expressions: all arithmetic on shapes ends as one of these.
    Dims = "mill.dims" {
        /// The symbol `d0` is the first source, read from the first operand, and so on.
        sources: Vec<Source>,
        values: Vec<Dim>,
        shape: Vec<usize>,
        dtype: DType,
    }
}

impl Dims {
    /// The symbol that stands for a source.
    pub fn placeholder(index: usize) -> Symbol {
        Symbol::integer(smol_str::format_smolstr!("d{index}"))
    }

    /// Which source a symbol stands for.
    pub fn source_index(symbol: &Symbol) -> Option<usize> {
        symbol.name.strip_prefix('d')?.parse().ok()
    }

    /// The elements, given what each source is.
    pub fn bind(&self, sources: &[Dim]) -> Vec<Dim> {
        let value =
            |symbol: &Symbol| Dims::source_index(symbol).and_then(|i| sources.get(i)).map_or(Dim::Unknown, Dim::clone);
        self.values.iter().map(|dim| dim.substitute(&value)).collect()
    }
}

impl CoreOp for Dims {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        ensure!(self.sources.len() == cx.operands.len(), "there must be one source for each operand");
        for (source, ty) in self.sources.iter().zip(cx.operands) {
            let valid = match *source {
                Source::Axis(axis) => axis < ty.dims().count(),
                Source::Element(position) => position < crate::infer::tracked_len(ty)?,
            };
            ensure!(valid, "{ty} has no {source:?}");
        }
        let mut symbols = Vec::new();
        self.values.iter().for_each(|dim| dim.collect_symbols(&mut symbols));
        let bound = symbols.iter().all(|symbol| Dims::source_index(symbol).is_some_and(|i| i < self.sources.len()));
        ensure!(bound && !self.values.contains(&Dim::Unknown), "{:?} are not expressions of the sources", self.values);
        let ty = Type::tensor(self.dtype, &self.shape);
        ensure!(crate::infer::tracked_len(&ty)? == self.values.len(), "{:?} do not fill {ty}", self.values);
        Ok(vec![ty])
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        let sources = self.sources.iter().zip(x).map(|(source, x)| match *source {
            Source::Axis(axis) => x.shape()[axis].into(),
            Source::Element(position) => x.get(position).to::<i64>().into(),
        });
        let values: Option<Vec<i64>> = self.bind(&sources.collect::<Vec<_>>()).iter().map(Dim::as_const).collect();
        attempt(|| {
            let values = values.ok_or_else(|| error!("the sizes {:?} have no value", self.values))?;
            Ok(Tensor::new(shape, values).cast(self.dtype))
        })
    }
}

op! {
    /// `iota(n)` counts from 0 to `n - 1`.
    Iota = "mill.iota" { dtype: DType }
}

impl CoreOp for Iota {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [count] = cx.tensors()?;
        count.require_rank(0)?;
        ensure!(is_number(self.dtype), Unsupported: "cannot count in {}", self.dtype);
        Ok(vec![Type::tensor(self.dtype, cx.sizes(0)?)])
    }

    fn eval(&self, _: &[Tensor], shape: &[usize]) -> Evaluated {
        one(Tensor::vector(0..shape[0] as i64).cast(self.dtype))
    }
}
