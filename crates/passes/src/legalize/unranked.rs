//! Ops whose operands lack a rank, which core ops need.
//!
//! Such an op is lifted as if they had one. If it then works element by element, as core ops and as the target's, the
//! rank does not matter, and is taken away again.

use std::cell::RefCell;

use litemill_ir::{Attrs, Dim, Effect, Foreign, Graph, Node, Op, Refusal, Result, Site, Type, Val, ensure};
use rustc_hash::FxHashSet;

/// Gives its operand a supposed rank, or takes that away.
pub const RANK_CAST: &str = "mill.rank_cast";

/// The nodes that give a rank.
#[derive(Default)]
pub struct Suppositions(Vec<Node>);

fn lacks_rank(x: &Val) -> bool {
    x.ty().dtype().is_some() && x.ty().shape().is_none()
}

fn with_rank(ty: &Type, rank: Option<usize>) -> Type {
    let Type::Tensor(element, _) = ty else { return ty.clone() };
    Type::Tensor(element.clone(), rank.map(|rank| vec![Dim::Unknown; rank].into()))
}

fn rank_cast(x: Val, rank: Option<usize>) -> Val {
    let op = Foreign { name: RANK_CAST.into(), attrs: Attrs::default(), effect: Effect::Read };
    x.builder().foreign(op, &[x], vec![with_rank(&x.ty(), rank)], &[])[0]
}

fn is_elementwise(op: &Op) -> bool {
    use Op::*;
    matches!(
        op,
        Unary(_) | Binary(_) | Compare(_) | Select(_) | Cast(_) | Special(_) | Activation(_) | Clamp(_) | LeakyRelu(_)
    ) || matches!(op, Const(_))
        || op.name() == RANK_CAST
}

impl Suppositions {
    pub fn are_needed(site: &Site) -> bool {
        let (graph, node) = site.source();
        let calls = matches!(site.op, Op::Foreign(op) if !op.attrs.functions().is_empty());
        site.operands.iter().any(lacks_rank) && graph[node].regions().is_empty() && !calls
    }

    pub fn lift<'b>(
        all: &RefCell<Self>,
        site: &Site<'_, 'b>,
        lift: impl Fn(&Site<'_, 'b>) -> Result<Vec<Val<'b>>>,
    ) -> Result<Vec<Val<'b>>> {
        let b = site.b;
        let suppose = |rank: usize| {
            let first = b.graph().node_count();
            let ranked = |x: &Val<'b>| if lacks_rank(x) { rank_cast(*x, Some(rank)) } else { *x };
            let operands = Vec::from_iter(site.operands.iter().map(ranked));
            all.borrow_mut().0.extend(b.graph().nodes_since(first));
            let results = lift(&site.with_operands(&operands))?;
            let graph = b.graph();
            let ops = Vec::from_iter(graph.nodes_since(first).map(|node| graph[node].op.clone()));
            let keeps_rank = results.iter().all(|y| y.ty().dims().count() == rank);
            ensure!(keeps_rank && ops.iter().all(is_elementwise), "it needs the ranks of its operands");
            Ok((ops, results))
        };
        // With one more axis than any other operand has, a rule can reach the result's shape only by asking for it.
        let rank = site.operands.iter().map(|x| x.ty().dims().count()).max().unwrap_or_default().max(1) + 1;
        let ((other, _), (ops, results)) = (suppose(rank + 1)?, suppose(rank)?);
        ensure!(ops == other, "it needs the ranks of its operands");
        Ok(results.into_iter().map(|y| rank_cast(y, None)).collect())
    }

    /// Takes the ranks away from a lowered function. Gives the nodes that have made use of one.
    pub fn withdraw(self, graph: &mut Graph) -> Vec<Refusal> {
        let is_live = |node: &Node| graph[*node].block().is_some();
        let mut pending = Vec::from_iter(self.0.into_iter().filter(is_live));
        let (mut supposed, mut refused) = (FxHashSet::default(), Vec::new());
        while let Some(node) = pending.pop() {
            for &y in graph[node].results().iter().filter(|&&y| supposed.insert(y)) {
                let rank = graph[y].ty.dims().count();
                for user in graph[y].users().filter(|&user| graph[user].op.name() != RANK_CAST) {
                    match graph[user].results().iter().all(|&next| graph[next].ty.dims().count() == rank) {
                        true => pending.push(user),
                        false => refused.push(Refusal::of(graph, user, "it needs the ranks of its operands")),
                    }
                }
            }
        }
        supposed.into_iter().for_each(|y| graph[y].ty = with_rank(&graph[y].ty, None));
        for node in graph.walk(Graph::ENTRY) {
            if graph[node].op.name() == RANK_CAST {
                let x = graph[node].operands().to_vec();
                graph.replace_node(node, &x);
            }
        }
        refused
    }
}
