//! What an op costs, by counting. A size that is open stays a symbol in the count.

use std::iter::Sum;
use std::ops::Add;

use litemill_tensor::DType;

use crate::ops::{Binary, Compare, Source};
use crate::{Dim, Graph, Node, Op, Type, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Cost {
    /// Those of products and convolutions.
    pub multiply_adds: Dim,
    /// What is read and written.
    pub bytes: Dim,
}

impl Type {
    /// The bytes of a tensor. Anything else takes none.
    pub fn bytes(&self) -> Dim {
        let bits = |dtype: DType| if dtype.is_narrow() { dtype.bits() } else { 8 * dtype.size() };
        self.dtype().map_or(Dim::ZERO, |dtype| (self.dims().product::<Dim>() * bits(dtype)).ceil_div(8))
    }
}

impl Cost {
    pub const ZERO: Cost = Cost { multiply_adds: Dim::ZERO, bytes: Dim::ZERO };

    /// One run of a core op, without the ops in its regions.
    pub fn of(op: &Op, operands: &[Type], results: &[Type]) -> Cost {
        let count = |ty: Option<&Type>| ty.map_or(Dim::ZERO, |ty| ty.dims().product());
        let without_axis = |ty: &Type, from_end: usize| {
            let rank = ty.dims().count();
            ty.dims().enumerate().filter(|&(axis, _)| axis + from_end != rank).map(|(_, size)| size).product::<Dim>()
        };
        let multiply_adds = match (op, operands) {
            (Op::MatMul(op), [a, _]) => {
                let inner = a.shape().and_then(|shape| shape.iter().rev().nth(op.transpose_a.into()));
                count(results.first()) * inner.unwrap_or(&Dim::Unknown)
            }
            (Op::Conv(_), [_, filter]) => count(results.first()) * without_axis(filter, 1),
            (Op::ConvTranspose(_), [y, filter, _]) => count(Some(y)) * without_axis(filter, 1),
            _ => Dim::ZERO,
        };
        let bytes = |types: &[Type]| types.iter().map(Type::bytes).sum::<Dim>();
        let bytes = match op {
            Op::Const(_) | Op::Dims(_) | Op::Reshape(_) | Op::Terminator(_) | Op::If(_) | Op::While(_) => Dim::ZERO,
            // These read only what they give.
            Op::Slice(_) | Op::Gather(_) | Op::GatherNd(_) => bytes(results) * 2 + bytes(&operands[1..]),
            _ => bytes(operands) + bytes(results),
        };
        Cost { multiply_adds, bytes }
    }

    pub fn of_node(graph: &Graph, node: Node) -> Cost {
        let types = |values: &[Value]| Vec::from_iter(values.iter().map(|&value| graph[value].ty.clone()));
        Cost::of(&graph[node].op, &types(graph[node].operands()), &types(graph[node].results()))
    }
}

impl Graph {
    /// How often the body of a core loop runs, if its test holds a counter below a known size.
    pub fn trip_count(&self, node: Node) -> Option<Dim> {
        let (Op::While(_), &[test, _]) = (&self[node].op, self[node].regions()) else { return None };
        self.trips_while(*self.yielded(test).first()?, node)
    }

    fn trips_while(&self, condition: Value, node: Node) -> Option<Dim> {
        let &[test, body] = self[node].regions() else { return None };
        match self.definition(condition)? {
            (Op::Reshape(_), &[x, ..]) => self.trips_while(x, node),
            (Op::Binary(Binary::And), &[a, b]) => {
                [a, b].into_iter().filter_map(|side| self.trips_while(side, node)).reduce(|a, b| a.smaller(b))
            }
            (Op::Compare(Compare::Less), &[tested, end]) => {
                // A loop that does several steps in a turn tests the last of them.
                let (counter, ahead) = self.offset(tested).unwrap_or((tested, 0));
                let slot = self[test].arguments().iter().position(|&argument| argument == counter)?;
                let (previous, step) = self.offset(self.yielded(body)[slot])?;
                let distance = self.integer(end)? - self.integer(self[node].operands()[slot])? - Dim::Const(ahead);
                (previous == self[body].arguments()[slot] && step > 0).then(|| distance.ceil_div(step).larger(0))
            }
            _ => None,
        }
    }

    /// A value as another one plus a constant.
    fn offset(&self, value: Value) -> Option<(Value, i64)> {
        let (Op::Binary(Binary::Add), &[a, b]) = self.definition(value)? else { return None };
        [(a, b), (b, a)].into_iter().find_map(|(base, added)| Some((base, self.integer(added)?.as_const()?)))
    }

    /// The op that computes a value, and its operands.
    pub fn definition(&self, value: Value) -> Option<(&Op, &[Value])> {
        self[value].node().map(|node| (&self[node].op, self[node].operands()))
    }

    /// The one element of a constant, or of an expression of sizes.
    fn integer(&self, value: Value) -> Option<Dim> {
        let size = |(source, &operand): (&Source, &Value)| match *source {
            Source::Axis(axis) => self[operand].ty.dims().nth(axis).cloned(),
            Source::Element(_) => None,
        };
        match self.definition(value)? {
            (Op::Const(op), _) if op.value.dtype().is_index() && op.value.len() == 1 => {
                Some(Dim::Const(op.value.get(0).to()))
            }
            (Op::Dims(op), operands) => {
                op.bind(&op.sources.iter().zip(operands).map(size).collect::<Option<Vec<_>>>()?).pop()
            }
            _ => None,
        }
    }
}

impl Add for Cost {
    type Output = Cost;

    fn add(self, other: Cost) -> Cost {
        Cost { multiply_adds: self.multiply_adds + other.multiply_adds, bytes: self.bytes + other.bytes }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Cost>>(costs: I) -> Cost {
        costs.fold(Cost::ZERO, Add::add)
    }
}
