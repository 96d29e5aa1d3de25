//! The nodes that are kept. They are hidden from the rules and the target, and then get back their ops and their types.

use litemill_ir::{
    Attrs, Builder, Dim, Effect, Foreign, Function, Graph, Loc, MAX_SIZE, Node, Op, Place, Refusal, Role, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::unranked::RANK_CAST;
use super::{Legalization, Target};

const HIDDEN: SmolStr = SmolStr::new_static("mill.kept");

struct Kept {
    op: Op,
    loc: Loc,
    /// A node that was unused in the source stays all the same.
    effect: Effect,
    operands: Vec<Type>,
    /// Of its results, and then of the arguments of its regions.
    defined: Vec<Type>,
}

#[derive(Default)]
pub struct Boundaries(FxHashMap<Node, Kept>);

fn defined(graph: &Graph, node: Node) -> Vec<Value> {
    let arguments = graph[node].regions().iter().flat_map(|&region| graph[region].arguments());
    graph[node].results().iter().chain(arguments).copied().collect()
}

fn types(graph: &Graph, values: &[Value]) -> Vec<Type> {
    values.iter().map(|&value| graph[value].ty.clone()).collect()
}

impl Boundaries {
    /// Notes that a node, with the last nodes of its regions, is a copy of one in the source.
    pub fn add(&mut self, graph: &Graph, copy: Node, source: &Graph, original: Node) {
        let data = &source[original];
        let kept = Kept {
            op: data.op.clone(),
            loc: data.loc.clone(),
            effect: if source.is_used(original) { data.op.effect().max(Effect::Read) } else { Effect::Write },
            operands: types(source, data.operands()),
            defined: types(source, &defined(source, original)),
        };
        self.0.insert(copy, kept);
        for (&new, &old) in graph[copy].regions().iter().zip(data.regions()) {
            graph[new].last().zip(source[old].last()).inspect(|&(new, old)| self.add(graph, new, source, old));
        }
    }

    pub fn hide(&self, b: &Builder) {
        b.edit(|graph| {
            for (&node, kept) in &self.0 {
                graph[node].op = Foreign { name: HIDDEN, attrs: Attrs::default(), effect: kept.effect }.into();
            }
        });
    }

    /// The foreign nodes that a lift made for other lifts to take apart, and that something else needs.
    pub fn strangers(&self, graph: &Graph) -> Vec<Refusal> {
        let is_strange =
            |node: &Node| matches!(&graph[*node].op, Op::Foreign(op) if op.name != HIDDEN && op.name != RANK_CAST);
        let refuse = |node: Node| {
            let mut users = graph[node].results().iter().flat_map(|&result| graph[result].users());
            let user = users.next().map_or("", |user| self.0.get(&user).map_or(&graph[user].op, |own| &own.op).name());
            Refusal { op: user.into(), ..Refusal::of(graph, node, "it needs this list or tuple as one value") }
        };
        graph.nodes_since(0).filter(is_strange).map(refuse).collect()
    }

    /// Also gives each operand of a kept node, and each result of the function, the type that it had in the source.
    pub fn restore(&self, graph: &mut Graph, function: &Function, is_named: bool, pass: &Legalization) -> Vec<Refusal> {
        let nodes = graph.walk(Graph::ENTRY);
        for &node in &nodes {
            let (values, kept) = (defined(graph, node), self.0.get(&node));
            let own = || values.iter().map(|&value| without_names(&graph[value].ty)).collect();
            let types = kept.map_or_else(own, |kept| kept.defined.clone());
            values.into_iter().zip(types).for_each(|(value, ty)| graph[value].ty = ty);
            kept.inspect(|kept| (graph[node].op, graph[node].loc) = (kept.op.clone(), kept.loc.clone()));
        }
        for (input, ty) in graph[Graph::ENTRY].arguments().to_vec().into_iter().zip(function.input_types()) {
            graph[input].ty = ty.clone();
        }

        let mut fitting =
            Fitting { graph, kept: self, target: &pass.target, settled: FxHashSet::default(), refused: Vec::new() };
        for node in nodes {
            match self.0.get(&node) {
                Some(kept) => {
                    let (graph, data) = (&*fitting.graph, &fitting.graph[node]);
                    let is_last = data.block().is_some_and(|block| graph[block].last() == Some(node));
                    let is_plain = pass.dialects.role(&kept.op) == Role::Plain && data.regions().is_empty() && !is_last;
                    fitting.fit(node, kept.operands.iter(), is_plain && pass.dialects.of(&kept.op).is_lenient);
                }
                None if fitting.graph[Graph::ENTRY].last() == Some(node) => {
                    fitting.fit(node, function.output_types(), !is_named);
                }
                None => (),
            }
        }
        fitting.refused
    }
}

/// A type as a dialect can hold it: of a symbol, only its bound is left.
fn without_names(ty: &Type) -> Type {
    ty.map_dims(|_, dim| match dim.as_symbol() {
        Some(symbol) if symbol.max < MAX_SIZE => Dim::up_to(symbol.max),
        _ => dim.as_const().map_or(Dim::Unknown, Dim::Const),
    })
}

struct Fitting<'a> {
    graph: &'a mut Graph,
    kept: &'a Boundaries,
    target: &'a Target,
    /// The values whose types a kept node relies on.
    settled: FxHashSet<Value>,
    refused: Vec<Refusal>,
}

impl Fitting<'_> {
    /// With `may_refine`, a more precise type will do rather than a cast.
    fn fit<'t>(&mut self, user: Node, wanted: impl Iterator<Item = &'t Type>, may_refine: bool) {
        let operands = self.graph[user].operands().to_vec();
        let fitted =
            Vec::from_iter(operands.into_iter().zip(wanted).map(|(x, ty)| self.fitted(x, ty, user, may_refine)));
        self.graph.set_operands(user, &fitted);
    }

    fn fitted(&mut self, x: Value, wanted: &Type, user: Node, may_refine: bool) -> Value {
        let (own, is_free) = (self.graph[x].ty.clone(), self.settled.insert(x));
        let maker = self.graph[x].node();
        let is_same = own.is_compatible(wanted) && own.quantization() == wanted.quantization();
        let is_plain = is_same && own.quantization().is_none();
        if own == *wanted {
            return x;
        }
        if is_plain && is_free && self.may_retype(x) {
            self.graph[x].ty = wanted.clone();
            return x;
        }
        if is_same && may_refine && own.join(wanted).is_ok_and(|joined| joined == *wanted) {
            return x;
        }
        if !is_plain {
            self.refused.push(Refusal::of(self.graph, maker.unwrap_or(user), format!("it gives {own}, not {wanted}")));
        }
        let name = SmolStr::new_static((self.target.cast)(&own, wanted));
        let op = Foreign { name, attrs: Attrs::default(), effect: Effect::None }.into();
        let loc = self.graph[maker.unwrap_or(user)].loc.clone();
        let cast = self.graph.add_node(Place::Before(user), op, &[x], [wanted.clone()], &[], loc);
        self.graph[cast].results()[0]
    }

    /// The type of a constant follows from its value, and that of a loop or a branch from its regions.
    fn may_retype(&self, x: Value) -> bool {
        let (graph, is_kept) = (&*self.graph, |node| self.kept.0.contains_key(&node));
        let is_simple = |node: Node| {
            graph[node].regions().is_empty() && !graph[node].operands().is_empty() && !graph[node].results().is_empty()
        };
        self.target.is_lenient
            && graph[x].node().is_some_and(|node| !is_kept(node) && is_simple(node))
            && graph[x].users().all(|user| is_kept(user) || is_simple(user) || graph[Graph::ENTRY].last() == Some(user))
    }
}
