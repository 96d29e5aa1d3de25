//! Small integer tensors whose elements are known as expressions, which is how arithmetic on shapes disappears.

use litemill_tensor::{Bool, DType, Tensor, kernels};

use super::{Builder, Val};
use crate::infer::{MAX_TRACKED, tracked_len};
use crate::ops::{Binary, Cast, Concat, Const, Dims, Reduce, Reduction, Reshape, Source, Unary};
use crate::{Atom, Dim, Graph, Op, Place, Result, Term, Type, error};

/// An expression with a larger factor is no size, and is left to ordinary ops.
const MAX_FACTOR: i64 = 1 << 24;

impl Builder {
    /// Adds the function's arguments. A named size is read from the first that has it.
    pub fn inputs(&self, types: impl IntoIterator<Item = Type>) -> Vec<Val<'_>> {
        let (mut graph, mut symbols) = (self.graph.borrow_mut(), self.symbols.borrow_mut());
        let inputs: Vec<_> = types.into_iter().map(|ty| graph.add_argument(Graph::ENTRY, ty)).collect();
        for &input in &inputs {
            for (axis, dim) in graph[input].ty.dims().enumerate() {
                dim.as_symbol().inspect(|symbol| symbols.define(symbol, input, Source::Axis(axis)));
            }
        }
        for &input in &inputs {
            graph[input].ty = symbols.restrict(&graph[input].ty, |_| true);
            symbols.name_unknowns(input, &mut graph[input].ty);
        }
        inputs.into_iter().map(|input| self.val(input)).collect()
    }

    /// An int32 vector.
    pub fn dims(&self, values: &[Dim]) -> Val<'_> {
        self.dims_as(values, &[values.len()], DType::I32)
    }

    /// An int32 scalar.
    pub fn dim(&self, value: impl Into<Dim>) -> Val<'_> {
        self.dims_as(&[value.into()], &[], DType::I32)
    }

    /// The tensor whose elements are these expressions.
    pub fn dims_as(&self, values: &[Dim], shape: &[usize], dtype: DType) -> Val<'_> {
        self.check().and_then(|()| self.materialize(values, shape, dtype)).unwrap_or_else(|error| self.fail(error))
    }

    fn materialize(&self, values: &[Dim], shape: &[usize], dtype: DType) -> Result<Val<'_>> {
        if !dtype.is_index() {
            return Ok(self.materialize(values, shape, DType::I32)?.cast(dtype));
        }
        if let Some(constants) = values.iter().map(Dim::as_const).collect::<Option<Vec<i64>>>() {
            let wide = dtype == DType::I32 && constants.iter().any(|&value| i32::try_from(value).is_err());
            crate::ensure!(!wide, Unsupported: "the sizes {constants:?} do not fit int32");
            return Ok(self.constant(Tensor::new(shape, constants).cast(dtype)));
        }
        let mut symbols = Vec::new();
        values.iter().for_each(|dim| dim.collect_symbols(&mut symbols));
        let origins = symbols.iter().map(|symbol| {
            // What replaces a node cannot ask that node for its size.
            let ready = |&(value, _): &(crate::Value, _)| {
                self.graph()[value].node().map(Place::Before) != Some(self.place.get())
            };
            self.symbols
                .borrow()
                .origin(symbol)
                .filter(ready)
                .ok_or_else(|| error!(Unknown: "{} is not known here", symbol.name))
        });
        let (operands, sources): (Vec<_>, _) =
            origins.map(|origin| origin.map(|(v, s)| (self.val(v), s))).collect::<Result<_>>()?;
        let placeholder = |symbol: &_| {
            symbols.iter().position(|own| own == symbol).map_or(Dim::Unknown, |i| Dims::placeholder(i).into())
        };
        let values = values.iter().map(|dim| dim.substitute(&placeholder)).collect();
        let op = Dims { sources, values, shape: shape.to_vec(), dtype }.into();
        let types = self.infer(&op, &operands, &[])?;
        Ok(self.results(self.append(op, &operands, types, &[]))[0])
    }

    /// Folds an op on tensors whose elements are known as expressions.
    pub(super) fn fold_symbolic<'b>(&'b self, op: &Op, x: &[Val<'b>], ty: &Type) -> Option<Val<'b>> {
        let dtype = ty.dtype().filter(|&dtype| dtype.is_index() || matches!(op, Op::Compare(_)))?;
        let shape = ty.static_shape().filter(|shape| shape.iter().product::<usize>() <= MAX_TRACKED)?;
        let pairs = || Some(spread(x[0], &shape)?.into_iter().zip(spread(x[1], &shape)?));
        let values: Vec<Dim> = match op {
            Op::Dims(dims) => dims.bind(&sources(dims, x)),
            Op::Compare(compare) => {
                let answers = pairs()?.map(|(a, b)| compare.decide(&a, &b).map(Bool::from));
                return Some(self.constant(Tensor::new(&shape, answers.collect::<Option<_>>()?)));
            }
            Op::Binary(binary) => pairs()?.map(|(a, b)| arithmetic(*binary, &a, &b)).collect::<Option<_>>()?,
            Op::Unary(Unary::Neg) => x[0].known()?.iter().map(|dim| -dim).collect(),
            Op::Unary(Unary::Abs) => x[0].known()?.iter().map(|dim| dim.larger(-dim)).collect(),
            Op::Unary(Unary::Sign) => x[0].known()?.iter().map(|dim| dim.larger(-1).smaller(1)).collect(),
            Op::Cast(_) => x[0].known()?,
            Op::Reduce(Reduce { kind, .. }) if shape.iter().all(|&size| size == 1) => {
                let binary = match kind {
                    Reduction::Sum => Binary::Add,
                    Reduction::Product => Binary::Mul,
                    Reduction::Max => Binary::Max,
                    Reduction::Min => Binary::Min,
                    _ => return None,
                };
                vec![x[0].known()?.into_iter().map(Some).reduce(|a, b| arithmetic(binary, &a?, &b?))??]
            }
            _ => rearrange(op, x, &shape)?,
        };
        let tame = |dim: &Dim| {
            let is_small = |term: &Term| {
                term.factor.abs() <= MAX_FACTOR && (dtype == DType::I32 || term.atoms.iter().all(fits_int32))
            };
            *dim != Dim::Unknown && dim.terms().iter().all(is_small)
        };
        let usable = matches!(op, Op::Dims(_)) || values.iter().all(|dim| dim.as_const().is_some() || tame(dim));
        usable.then(|| self.attempt(|| self.materialize(&values, &shape, dtype)).ok())?
    }
}

/// An int64 expression may yet be cast, and then computed in int32. Sums and products wrap as the cast would, but a
/// division or a comparison needs operands that do not overflow.
fn fits_int32(atom: &Atom) -> bool {
    let is_plain = |term: Term| {
        term.atoms.is_empty() || matches!((&term.atoms[..], term.factor), ([atom], -1 | 1) if fits_int32(atom))
    };
    atom.operands().flat_map(Dim::terms).all(is_plain)
}

fn sources(dims: &Dims, operands: &[Val]) -> Vec<Dim> {
    let read = |(source, operand): (&Source, &Val)| match *source {
        Source::Axis(axis) => operand.ty().dims().nth(axis).cloned(),
        Source::Element(position) => operand.to_dims().into_iter().nth(position),
    };
    dims.sources.iter().zip(operands).map(|pair| read(pair).unwrap_or(Dim::Unknown)).collect()
}

fn arithmetic(op: Binary, a: &Dim, b: &Dim) -> Option<Dim> {
    Some(match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Max => a.larger(b),
        Binary::Min => a.smaller(b),
        Binary::FloorDiv => a.floor_div(b),
        Binary::FloorMod => a.floor_mod(b),
        Binary::Div if a.is_size() && b.is_size() => a.floor_div(b),
        _ => return None,
    })
}

/// Appends a value's elements to `pool`, and gives a tensor of their positions there.
fn positions(x: Val, pool: &mut Vec<Dim>) -> Option<Tensor> {
    let first = pool.len() as u32;
    pool.extend(x.known()?);
    Some(Tensor::new(&x.ty().static_shape()?, (first..pool.len() as u32).collect()))
}

fn look_up(positions: &Tensor, pool: &[Dim]) -> Vec<Dim> {
    positions.values::<u32>().iter().map(|&position| pool[position as usize].clone()).collect()
}

/// The elements of a value after broadcasting it.
fn spread(x: Val, shape: &[usize]) -> Option<Vec<Dim>> {
    let mut pool = Vec::new();
    let positions = positions(x, &mut pool)?;
    Some(look_up(&positions.broadcast(&kernels::broadcast_shape(positions.shape(), shape)), &pool))
}

/// An op that only moves elements moves their positions just as well, so its own kernel does the work.
fn rearrange(op: &Op, x: &[Val], shape: &[usize]) -> Option<Vec<Dim>> {
    let (core, mut pool) = (op.core()?, Vec::new());
    let moved = Some(core.moved(x.len())).filter(|moved| !moved.is_empty())?;
    let operands =
        x.iter().enumerate().map(|(i, &x)| if moved.contains(&i) { positions(x, &mut pool) } else { x.constant() });
    let result = core.eval(&operands.collect::<Option<Vec<_>>>()?, shape)?.ok()?;
    Some(look_up(&result[0], &pool))
}

impl Val<'_> {
    /// The elements of a small tensor of indices, if they are constants or expressions of sizes.
    pub fn known(self) -> Option<Vec<Dim>> {
        if let Some((Const { value }, [])) = self.def() {
            let tracked = value.dtype().is_index() && value.len() <= MAX_TRACKED;
            return tracked.then(|| value.values::<i64>().iter().map(Dim::from).collect());
        }
        let (dims, operands) = self.def_any::<Dims>()?;
        Some(dims.bind(&sources(&dims, &operands)))
    }

    /// The elements of a small integer tensor. Those that only data decides become symbols.
    pub fn to_dims(self) -> Vec<Dim> {
        self.elements(false)
    }

    /// The same, for elements that it is an error to be negative.
    pub fn to_sizes(self) -> Vec<Dim> {
        self.elements(true)
    }

    /// The one element of an integer tensor.
    pub fn to_dim(self) -> Dim {
        let [only] = self.to_dims().try_into().unwrap_or_else(|_| {
            self.builder().fail(error!("expected one integer, but found {}", self.ty()));
            [Dim::Unknown]
        });
        only
    }

    fn elements(self, sizes: bool) -> Vec<Dim> {
        let count = tracked_len(&self.ty()).map_err(|error| self.builder().fail(error)).unwrap_or(0);
        let parts = match (self.def_any(), self.def(), self.def()) {
            (Some((Concat { axis: 0 }, parts)), ..) => parts,
            (_, Some((Reshape, [x, _])), _) if tracked_len(&x.ty()).is_ok() => vec![x],
            // A size fits int32, but any other number may wrap.
            (.., Some((Cast { to }, [x])))
                if to.is_index() && (x.dtype() == DType::I32 || x.dtype() == DType::I64 && sizes) =>
            {
                vec![x]
            }
            _ if count == 0 => Vec::new(),
            _ if !self.dtype().is_index() => return self.cast(DType::I32).elements(sizes),
            _ => {
                let element = |position| self.builder().symbols.borrow_mut().element(self.id(), position, sizes);
                return self.known().unwrap_or_else(|| (0..count).map(element).collect());
            }
        };
        parts.into_iter().flat_map(|part| part.elements(sizes)).collect()
    }
}
