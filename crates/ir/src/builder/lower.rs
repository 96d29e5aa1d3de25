//! Replacing core ops by those of a target, in place.
//!
//! Nodes are taken from last to first. So a rule sees its operands while they are still core ops, and may answer with
//! simpler core ops, which are met next.

use super::{Builder, Val};
use crate::ops::{Dims, Source};
use crate::{Atom, Block, Dim, Graph, Node, Op, Refusal, Result, Term, ensure, error};

/// A bound on the nodes that one function may go through, which only rules that undo one another could reach.
const MAX_NODES: usize = 50_000_000;

/// The rules of a target.
pub trait Lower<'b> {
    /// What replaces a core node's results, or nothing if the node stays or was changed in place.
    fn lower(&self, node: Node) -> Result<Option<Vec<Val<'b>>>>;

    /// Hears of each value that has taken another's place.
    fn replaced(&self, _new: Val<'b>) {}
}

impl Builder {
    /// Lowers every live node, and gives those that the rules refuse, in order.
    pub fn lower<'b>(&'b self, rules: &impl Lower<'b>) -> Vec<Refusal> {
        let mut refusals = Vec::new();
        self.lower_block(Graph::ENTRY, rules, &mut refusals);
        refusals.reverse();
        refusals
    }

    fn lower_block<'b>(&'b self, block: Block, rules: &impl Lower<'b>, refusals: &mut Vec<Refusal>) {
        let mut next = self.graph()[block].last();
        while let Some(node) = next {
            let is_gone = self.is_dead(node)
                || self.lower_node(node, rules).unwrap_or_else(|reason| {
                    refusals.push(Refusal::of(&self.graph(), node, reason.message));
                    false
                });
            next = self.graph()[node].previous();
            if is_gone {
                self.erase(node);
            } else {
                let regions = self.graph()[node].regions().to_vec();
                regions.into_iter().for_each(|region| self.lower_block(region, rules, refusals));
            }
        }
    }

    /// Whether other nodes took this one's place.
    fn lower_node<'b>(&'b self, node: Node, rules: &impl Lower<'b>) -> Result<bool> {
        if matches!(self.graph()[node].op, Op::Foreign(_)) {
            return Ok(false);
        }
        ensure!(self.graph().node_count() < MAX_NODES, "lowering it does not end");
        self.move_before(node);
        let Some(new) = self.attempt(|| rules.lower(node))? else { return Ok(false) };
        for (old, new) in self.results(node).into_iter().zip(new) {
            self.replace(old, new);
            rules.replaced(new);
        }
        Ok(true)
    }
}

impl Dims {
    /// Spells out one of the values as arithmetic on tensors of one element, which have the given shape. `read` gives
    /// such a tensor for a source, and must hide from the builder that it is a size.
    pub fn compute<'b>(
        &self,
        value: &Dim,
        shape: &[usize],
        operands: &[Val<'b>],
        read: &impl Fn(Val<'b>, Source) -> Val<'b>,
    ) -> Result<Val<'b>> {
        let b = operands.first().ok_or_else(|| error!("{value} has no source"))?.builder();
        let constant = |value: i64| b.dims_as(&[value.into()], shape, self.dtype);
        let atom = |atom: &Atom| {
            let x = atom.operands().map(|x| self.compute(x, shape, operands, read)).collect::<Result<Vec<_>>>()?;
            Ok(match atom {
                Atom::Symbol(symbol) => {
                    let index = Dims::source_index(symbol).ok_or_else(|| error!("{} has no source", symbol.name))?;
                    let (x, source) = (operands[index], self.sources[index]);
                    // An int64 position that int32 cannot hold is past any end, and must stay so.
                    let narrows = matches!(source, Source::Element(_)) && x.dtype().size() > self.dtype.size();
                    let x = if narrows { x.minimum(i32::MAX).maximum(i32::MIN).cast(self.dtype) } else { x };
                    read(x, source).cast(self.dtype)
                }
                Atom::FloorDiv(..) => x[0].floor_div(x[1]),
                Atom::Max(..) => x[0].maximum(x[1]),
                Atom::Min(..) => x[0].minimum(x[1]),
                // The larger, unless one is 0.
                Atom::Broadcast(_) => x[1..].iter().fold(x[0], |a, &b| a.maximum(b) * a.minimum(b).minimum(1)),
            })
        };
        let term = |term: &Term| {
            let factor = (term.factor != 1 || term.atoms.is_empty()).then(|| Ok(constant(term.factor)));
            let factors = term.atoms.iter().map(atom).chain(factor).collect::<Result<Vec<_>>>()?;
            Ok(factors[1..].iter().fold(factors[0], |product, &factor| product * factor))
        };
        let terms = value.terms().iter().map(term).collect::<Result<Vec<_>>>()?;
        Ok(terms.into_iter().reduce(|sum, term| sum + term).unwrap_or_else(|| constant(0)))
    }
}
