//! What a type rule may ask about a node, and the checks that many rules share.

use litemill_tensor::DType;

use crate::{Block, Dim, Graph, Result, Type, ensure, error};

pub const MAX_RANK: usize = 32;

/// The most elements whose symbolic values are tracked: enough for a pair for each axis.
pub const MAX_TRACKED: usize = 2 * MAX_RANK;

pub struct Infer<'a> {
    pub operands: &'a [Type],
    pub regions: &'a [RegionType],
    pub(crate) facts: &'a dyn Facts,
}

pub struct RegionType {
    pub arguments: Vec<Type>,
    pub results: Vec<Type>,
}

impl RegionType {
    pub(crate) fn of(graph: &Graph, block: Block) -> RegionType {
        let types = |values: &[crate::Value]| values.iter().map(|&value| graph[value].ty.clone()).collect();
        RegionType { arguments: types(graph[block].arguments()), results: types(graph.yielded(block)) }
    }
}

/// What is known beyond the types.
pub(crate) trait Facts {
    /// The `count` elements of an integer operand. If `sizes`, a negative one would be an error at run time.
    fn integers(&self, operand: usize, count: usize, sizes: bool) -> Vec<Dim>;

    /// Learns that the node runs only if two sizes are equal.
    fn equate(&self, _a: &Dim, _b: &Dim) {}
}

/// An operand that is a tensor of known rank.
#[derive(Clone, Copy)]
pub struct Ranked<'a> {
    pub dtype: DType,
    pub shape: &'a [Dim],
}

impl<'a> Infer<'a> {
    pub fn all_tensors(&self) -> Result<Vec<Ranked<'a>>> {
        self.operands.iter().map(Ranked::of).collect()
    }

    /// The operands, which must be `N` tensors.
    pub fn tensors<const N: usize>(&self) -> Result<[Ranked<'a>; N]> {
        self.all_tensors()?.try_into().map_err(|_| error!("expected {N} operands, but found {}", self.operands.len()))
    }

    /// The elements of an operand that holds positions or amounts.
    pub fn integers(&self, operand: usize) -> Result<Vec<Dim>> {
        Ok(self.facts.integers(operand, tracked_len(&self.operands[operand])?, false))
    }

    /// The elements of an operand that holds sizes.
    pub fn sizes(&self, operand: usize) -> Result<Vec<Dim>> {
        let sizes = self.facts.integers(operand, tracked_len(&self.operands[operand])?, true);
        ensure!(sizes.iter().all(|size| size.bounds().1 >= 0), "the sizes {sizes:?} include a negative one");
        Ok(sizes)
    }

    /// Requires two sizes to be equal, and gives the simpler.
    pub fn unify(&self, a: &Dim, b: &Dim, what: &str) -> Result<Dim> {
        if a != b {
            ensure!(a.equals(b) != Some(false), "{what} must be equal, but are {a} and {b}");
            self.facts.equate(a, b);
        }
        Ok(if *a == Dim::Unknown || (*b != Dim::Unknown && b.weight() < a.weight()) { b.clone() } else { a.clone() })
    }

    pub fn unify_all(&self, a: &[Dim], b: &[Dim], what: &str) -> Result<Vec<Dim>> {
        let unified = a.iter().zip(b).map(|(a, b)| self.unify(a, b, what).ok()).collect::<Option<_>>();
        unified.filter(|_| a.len() == b.len()).ok_or_else(|| error!("{what} must be equal, but are {a:?} and {b:?}"))
    }
}

/// How many integers a small tensor of indices holds.
pub(crate) fn tracked_len(ty: &Type) -> Result<usize> {
    let (dtype, shape) = ty.ranked()?;
    let count = shape.iter().product::<Dim>().as_size().filter(|&count| count <= MAX_TRACKED && dtype.is_integer());
    count.ok_or_else(|| error!(Unknown: "expected a fixed number of integers, at most {MAX_TRACKED}, but found {ty}"))
}

impl<'a> Ranked<'a> {
    pub fn of(ty: &'a Type) -> Result<Ranked<'a>> {
        ty.ranked().map(|(dtype, shape)| Ranked { dtype, shape })
    }

    pub fn rank(self) -> usize {
        self.shape.len()
    }

    pub fn ty(self) -> Type {
        Type::tensor(self.dtype, self.shape)
    }

    /// The one result of an op that keeps this element type.
    pub fn result(self, shape: impl IntoIterator<Item = impl Into<Dim>>) -> Result<Vec<Type>> {
        Ok(vec![Type::tensor(self.dtype, shape)])
    }

    pub fn require(self, allowed: impl Fn(DType) -> bool) -> Result<Self> {
        ensure!(allowed(self.dtype), Unsupported: "an operand cannot be {}", self.dtype);
        Ok(self)
    }

    pub fn require_dtype_of(self, other: Ranked) -> Result<Self> {
        ensure!(
            self.dtype == other.dtype,
            MixedTypes: "the operands must have one type, but are {} and {}",
            other.dtype,
            self.dtype
        );
        Ok(self)
    }

    pub fn require_rank(self, rank: usize) -> Result<Self> {
        ensure!(self.rank() == rank, "expected an operand of rank {rank}, but found {}", self.ty());
        Ok(self)
    }

    /// Checks that each is an axis of this operand, and that none comes twice.
    pub fn require_axes(self, axes: &[usize]) -> Result<Self> {
        let valid = axes.iter().enumerate().all(|(i, axis)| *axis < self.rank() && !axes[..i].contains(axis));
        ensure!(valid, "{axes:?} are not distinct axes of {}", self.ty());
        Ok(self)
    }
}

/// The shape that two shapes broadcast to, as in NumPy.
pub fn broadcast_shapes(a: &[Dim], b: &[Dim]) -> Result<Vec<Dim>> {
    let rank = a.len().max(b.len());
    let size =
        |shape: &[Dim], axis: usize| (axis + shape.len()).checked_sub(rank).map_or(Dim::ONE, |i| shape[i].clone());
    let shape = (0..rank).map(|axis| size(a, axis).broadcast(&size(b, axis))).collect::<Option<_>>();
    shape.ok_or_else(|| error!("the shapes {a:?} and {b:?} do not broadcast"))
}

/// Whether arithmetic is defined on the type.
pub fn is_number(dtype: DType) -> bool {
    !matches!(dtype, DType::Bool | DType::String)
}

/// Whether values of the type have an order.
pub fn is_ordered(dtype: DType) -> bool {
    dtype != DType::String && !dtype.is_complex()
}
