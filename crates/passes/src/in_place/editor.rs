//! Puts one value in the place of another, with a cast where their types differ and a user would mind.

use litemill_ir::{Block, Dialects, Function, Graph, Node, Op, Place, Type, Value, ValueMap};

pub struct Editor<'g> {
    pub graph: &'g mut Graph,
    pub dialects: Dialects,
}

impl Editor<'_> {
    /// `x` as a compatible type, by a cast before `at` in the dialect of `like`.
    pub fn cast(&mut self, x: Value, ty: &Type, at: Node, like: &Op) -> Value {
        if self.graph[x].ty == *ty {
            return x;
        }
        let (op, loc) = (self.dialects.cast(like), self.graph[at].loc.clone());
        let cast = self.graph.add_node(Place::Before(at), op, &[x], [ty.clone()], &[], loc);
        self.graph[cast].results()[0]
    }

    pub fn is_cast(&self, node: Node) -> bool {
        self.graph[node].op.name() == self.dialects.of(&self.graph[node].op).cast
    }

    /// Whether a node takes more precise types than it has, and no type of its block or function changes with them.
    pub fn is_lenient(&self, node: Node) -> bool {
        let (op, block) = (&self.graph[node].op, self.graph[node].block());
        let is_last = block.is_some_and(|block| self.graph[block].last() == Some(node));
        !is_last && (op.core().is_some() || self.dialects.of(op).is_lenient)
    }

    /// Makes the users of one of a node's results use `new`, which must be defined before the node.
    pub fn substitute(&mut self, node: Node, old: Value, new: Value) {
        let (stated, found) = (self.graph[old].ty.clone(), &self.graph[new].ty);
        if stated == *found {
            return self.graph.replace_uses(old, new);
        }
        if stated.meet(found).as_ref() == Some(found) {
            let lenient =
                rustc_hash::FxHashSet::from_iter(self.graph[old].users().filter(|&user| self.is_lenient(user)));
            self.graph.replace_uses_if(old, new, |user| lenient.contains(&user));
        }
        let like = self.graph[node].op.clone();
        let is_that_cast = self.is_cast(node) && self.graph[node].operands() == [new];
        if self.graph[old].users().len() > 0 && !is_that_cast {
            let cast = self.cast(new, &stated, node, &like);
            self.graph.replace_uses(old, cast);
        }
    }

    fn replace(&mut self, node: Node, values: &[Value]) {
        let like = self.graph[node].op.clone();
        for (old, &new) in self.graph[node].results().to_vec().into_iter().zip(values) {
            let new = self.cast(new, &self.graph[old].ty.clone(), node, &like);
            self.graph.replace_uses(old, new);
        }
        self.graph.erase(node);
    }

    /// Replaces a node by the body of one of its regions, if that takes nothing and gives what the node does.
    pub fn inline_region(&mut self, node: Node, region: Block) {
        let yielded = self.graph.yielded(region).to_vec();
        if self.graph[region].arguments().is_empty() && yielded.len() == self.graph[node].results().len() {
            self.graph.body(region).into_iter().for_each(|inner| self.graph.move_node(inner, Place::Before(node)));
            self.replace(node, &yielded);
        }
    }

    /// Replaces a node by the body of a function, which takes its last operands. Gives the copies of the function's
    /// nodes, or nothing if it cannot be inlined.
    pub fn inline_function(&mut self, node: Node, callee: &Function) -> Option<Vec<Node>> {
        let (data, parameters) = (&self.graph[node], callee.graph[Graph::ENTRY].arguments());
        let operands = data.operands()[data.operands().len().checked_sub(parameters.len())?..].to_vec();
        let suits = |(&value, ty): (&Value, &Type)| self.graph[value].ty.is_compatible(ty);
        let fits = data.results().len() == callee.output_types().len()
            && operands
                .iter()
                .zip(callee.input_types())
                .chain(data.results().iter().zip(callee.output_types()))
                .all(suits);
        let is_forbidden = ["tf._noinline", "no_inline"]
            .iter()
            .any(|name| callee.attrs.find(name).is_some_and(|value| *value != litemill_ir::Attr::Bool(false)));
        if !fits || is_forbidden || callee.is_declaration() || callee.has_blocks() {
            return None;
        }
        let like = data.op.clone();
        let arguments = operands.into_iter().zip(callee.input_types()).map(|(x, ty)| self.cast(x, ty, node, &like));
        let mut map = ValueMap::from_iter(parameters.iter().copied().zip(arguments));
        let copies =
            self.graph.copy_nodes(Place::Before(node), &callee.graph, &callee.graph.body(Graph::ENTRY), &mut map);
        self.replace(node, &Vec::from_iter(callee.graph.yielded(Graph::ENTRY).iter().map(|value| map[value])));
        Some(copies)
    }
}
