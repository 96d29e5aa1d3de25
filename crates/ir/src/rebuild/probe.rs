//! Asking a lift what it would make of a node, to read back the error or the types.

use super::{Frame, Site, Translate};
use crate::{Builder, Dim, Function, Module, Node, Result, Type, Val};

/// The highest rank that is supposed, by how many different operands have none.
const HIGHEST_RANKS: [usize; 5] = [0, 7, 6, 5, 2];

/// Calls `ask` with a node on its own, outside its function. `operands` builds what stands for its operands.
pub fn probe<T>(
    (module, function, node): (&Module, &Function, Node),
    translate: &dyn Translate,
    operands: impl for<'b> FnOnce(&'b Builder) -> Vec<Val<'b>>,
    ask: impl FnOnce(&Site) -> T,
) -> T {
    let b = Builder::default();
    let frame = Frame::new(&b, module, translate, function, None);
    ask(&Site { b: &b, op: &function.graph[node].op, operands: &operands(&b), node, frame: &frame })
}

impl<'b> Site<'_, 'b> {
    /// The types that `lift` gives the results, once for each way to give ranks to the operands that have none.
    /// Nothing stays built. With too many such operands there is no answer.
    ///
    /// An op that takes the highest rank that is tried is taken to treat still higher ones alike.
    pub fn suppose_ranks(&self, lift: impl Fn(&Site<'_, 'b>) -> Result<Vec<Val<'b>>>) -> Vec<Result<Vec<Type>>> {
        let mut unranked = Vec::new();
        for x in self.operands.iter().filter(|x| x.ty().dtype().is_some() && x.ty().shape().is_none()) {
            unranked.extend((!unranked.contains(x)).then_some(*x));
        }
        let Some(choices) = HIGHEST_RANKS.get(unranked.len()).map(|highest| highest + 1) else { return Vec::new() };
        let (b, mark, outer_values) = (self.b, self.b.graph().node_count(), self.b.graph().value_count());
        let attempt = |choice: usize| {
            let ranked = Vec::from_iter((0..).zip(&unranked).map(|(place, x)| {
                b.unknown(Type::tensor(x.dtype(), vec![Dim::Unknown; choice / choices.pow(place) % choices]))
            }));
            let supposed = |x: &Val<'b>| unranked.iter().position(|own| own == x).map_or(*x, |place| ranked[place]);
            let results = lift(&self.with_operands(&Vec::from_iter(self.operands.iter().map(supposed))))?;
            Ok(results.iter().map(|y| b.outside(&y.ty(), outer_values)).collect())
        };
        // What is built in a region teaches the builder nothing about the function.
        let apart = |choice| b.attempt(|| b.region(&[], |_| attempt(choice))).map(|(_, types)| types);
        let outcomes = (0..choices.pow(unranked.len() as u32)).map(apart).collect();
        b.erase_since(mark);
        outcomes
    }
}
