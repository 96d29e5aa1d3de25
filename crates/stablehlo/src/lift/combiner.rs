//! The regions of reductions, scatters and sorts. Each is written for scalars, and is applied to whole tensors.

use super::node::computed_dtype;
use super::prelude::*;

#[derive(Clone, Copy)]
pub enum Combiner<'a, 'b> {
    Region(&'a Node<'a, 'b>, usize),
    /// A custom call has a function in the place of a region.
    Function(&'a Node<'a, 'b>, &'a str),
}

impl<'b> Combiner<'_, 'b> {
    fn node(&self) -> &Node<'_, 'b> {
        let (Combiner::Region(n, _) | Combiner::Function(n, _)) = self;
        n
    }

    /// The element type of each argument.
    pub fn dtypes(self) -> Result<Vec<DType>> {
        let (graph, block) = match self {
            Combiner::Region(n, index) => {
                let (graph, node) = n.site.source();
                (graph, graph[node].regions().get(index).copied())
            }
            Combiner::Function(n, name) => {
                let function = n.site.module().function(name).ok_or_else(|| error!("there is no function '{name}'"))?;
                (&function.graph, Some(litemill_ir::Graph::ENTRY))
            }
        };
        let block = block.ok_or_else(|| error!("a region is missing"))?;
        graph[block].arguments().iter().map(|&argument| computed_dtype(&graph[argument].ty)).collect()
    }

    /// The operands in the types that the region computes in, which may be wider.
    pub fn promote(self, operands: &[Val<'b>]) -> Values<'b> {
        let dtypes = self.dtypes()?;
        ensure!(dtypes.len() == 2 * operands.len(), "the region must take {} arguments", 2 * operands.len());
        Ok(operands.iter().zip(dtypes).map(|(x, dtype)| x.cast(dtype)).collect())
    }

    fn call(self, arguments: &[Val<'b>]) -> Values<'b> {
        match self {
            Combiner::Region(n, index) => n.site.region(index, arguments),
            Combiner::Function(n, name) => n.site.call(name, arguments),
        }
    }

    /// Applies the region to each position of tensors that broadcast together.
    pub fn map(self, arguments: &[Val<'b>]) -> Values<'b> {
        let shape =
            arguments.iter().try_fold(Vec::new(), |shape, x| litemill_ir::broadcast_shapes(&shape, &x.shape()))?;
        let results = self.call(&Vec::from_iter(arguments.iter().map(|x| x.broadcast(&shape))))?;
        Ok(results.into_iter().map(|y| y.broadcast(&shape)).collect())
    }

    /// Combines the totals so far with the next elements.
    pub fn apply(self, totals: &[Val<'b>], next: &[Val<'b>]) -> Values<'b> {
        let results = self.map(&[totals, next].concat())?;
        ensure!(results.len() == totals.len(), "the region must give {} results", totals.len());
        Ok(results)
    }

    /// Applies a region that gives one boolean.
    pub fn test(self, arguments: &[Val<'b>]) -> Result<Val<'b>> {
        self.map(arguments)?.pop().ok_or_else(|| error!("the region has no result"))
    }

    /// Builds the region on arguments that are not known, only to look at what it computes.
    pub fn inspect<T>(self, look: impl FnOnce(&[Val<'b>], &[Val<'b>]) -> Option<T>) -> Option<T> {
        let (b, types) = (self.node().b, Vec::from_iter(self.dtypes().ok()?.into_iter().map(Type::scalar)));
        let mark = b.graph().node_count();
        let seen = b.attempt(|| b.region(&types, |arguments| Ok(look(arguments, &self.call(arguments)?))));
        b.erase_since(mark);
        seen.ok()?.1
    }

    /// The reduction that the region is, if the core has it.
    pub fn kind(self) -> Option<Reduction> {
        self.inspect(|arguments, results| {
            let (&[total, next], &[y]) = (arguments, results) else { return None };
            if y == next {
                return Some(Reduction::Last);
            }
            let (op, _) =
                y.def::<Binary, 2>().filter(|(_, operands)| [[total, next], [next, total]].contains(operands))?;
            Some(match (op, y.dtype()) {
                (Binary::Add, _) => Reduction::Sum,
                (Binary::Mul, _) => Reduction::Product,
                (Binary::Max, _) | (Binary::Or, DType::Bool) => Reduction::Max,
                (Binary::Min, _) | (Binary::And, DType::Bool) => Reduction::Min,
                _ => return None,
            })
        })
    }

    /// The same, if the initial value is the one that changes nothing.
    pub fn kind_from(self, initial: &[Val<'b>]) -> Option<Reduction> {
        let is_neutral = |kind: &Reduction| {
            let neutral = Tensor::scalar(initial[0].dtype(), kind.identity(initial[0].dtype()));
            initial[0].stored().is_some_and(|value| value.len() == 1 && value.get(0) == neutral.get(0))
        };
        self.kind().filter(|&kind| kind != Reduction::Last).filter(is_neutral)
    }
}

/// Runs `step` for each number below `count`: as straight code if they are few, and else as a loop.
pub fn repeat<'b>(count: Dim, initial: &[Val<'b>], step: impl Fn(Dim, &[Val<'b>]) -> Values<'b>) -> Values<'b> {
    const MAX_UNROLLED: usize = 64;
    let b = initial[0].builder();
    match count.as_size().filter(|&count| count <= MAX_UNROLLED) {
        Some(count) => (0..count).try_fold(initial.to_vec(), |state, index| step(index.into(), &state)),
        None => b.for_loop(b.dim(count), initial, |index, state| step(index.to_sizes().remove(0), state)),
    }
}
