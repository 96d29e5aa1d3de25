//! Copying and moving nodes with their regions, for passes that change a graph in place.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Block, Graph, Node, Place, Value};

/// The value that stands for each original one in a copy.
pub type ValueMap = FxHashMap<Value, Value>;

impl Graph {
    /// Copies nodes of another graph. `map` must hold each value that they take from elsewhere, and gains theirs.
    pub fn copy_nodes(&mut self, place: Place, source: &Graph, nodes: &[Node], map: &mut ValueMap) -> Vec<Node> {
        Copier { target: self, source: Some(source), map, copies: Vec::new() }.copy(place, nodes)
    }

    /// Copies a block of another graph but for its last node, and returns the copies of what that one yields.
    /// `map` must hold the block's arguments and what it captures.
    pub fn copy_body(&mut self, place: Place, source: &Graph, block: Block, map: &mut ValueMap) -> Vec<Value> {
        self.copy_nodes(place, source, &source.body(block), map);
        source.yielded(block).iter().map(|value| map[value]).collect()
    }

    /// Copies nodes of this graph. A value from elsewhere that `map` does not hold is shared with the originals.
    pub fn duplicate(&mut self, place: Place, nodes: &[Node], map: &mut ValueMap) -> Vec<Node> {
        Copier { target: self, source: None, map, copies: Vec::new() }.copy(place, nodes)
    }

    pub fn move_node(&mut self, node: Node, place: Place) {
        if place != Place::Before(node) {
            self.unlink(node);
            self.link(node, place);
        }
    }

    /// The nodes of a block but for its last.
    pub fn body(&self, block: Block) -> Vec<Node> {
        self.nodes(block).filter(|&node| self[block].last != Some(node)).collect()
    }

    /// The values from outside these blocks that they use, in the order of first use.
    pub fn captures(&self, blocks: &[Block]) -> Vec<Value> {
        let nodes = Vec::from_iter(blocks.iter().flat_map(|&block| self.walk(block)));
        let inner = blocks.iter().chain(nodes.iter().flat_map(|&node| self[node].regions()));
        let arguments = inner.flat_map(|&block| self[block].arguments());
        let mut seen = FxHashSet::from_iter(arguments.chain(nodes.iter().flat_map(|&node| self[node].results())));
        nodes.iter().flat_map(|&node| self[node].operands()).filter(|&value| seen.insert(value)).copied().collect()
    }

    /// Gives the users of a node's results these values instead, and erases the node.
    pub fn replace_node(&mut self, node: Node, values: &[Value]) {
        for (result, &value) in self[node].results.clone().into_iter().zip(values) {
            self.replace_uses(result, value);
        }
        self.erase(node);
    }
}

struct Copier<'a> {
    target: &'a mut Graph,
    /// Absent if it is the target.
    source: Option<&'a Graph>,
    map: &'a mut ValueMap,
    /// Each original with its copy.
    copies: Vec<(Node, Node)>,
}

impl Copier<'_> {
    fn source(&self) -> &Graph {
        self.source.unwrap_or(self.target)
    }

    /// Operands come last, since one in a [`crate::BLOCKS`] op may be defined after its use.
    fn copy(mut self, place: Place, nodes: &[Node]) -> Vec<Node> {
        let outermost = nodes.iter().map(|&node| self.node(place, node)).collect();
        for (original, copy) in std::mem::take(&mut self.copies) {
            let operand = |value| match self.source {
                Some(_) => self.map[value],
                None => *self.map.get(value).unwrap_or(value),
            };
            let operands = Vec::from_iter(self.source()[original].operands().iter().map(operand));
            self.target.set_operands(copy, &operands);
        }
        outermost
    }

    fn node(&mut self, place: Place, node: Node) -> Node {
        let data = self.source()[node].clone();
        let regions = Vec::from_iter(data.regions.iter().map(|&region| self.block(region)));
        let types = Vec::from_iter(data.results.iter().map(|&result| self.source()[result].ty.clone()));
        let copy = self.target.add_node(place, data.op, &[], types, &regions, data.loc);
        self.map.extend(data.results.into_iter().zip(self.target[copy].results().iter().copied()));
        self.copies.push((node, copy));
        copy
    }

    fn block(&mut self, block: Block) -> Block {
        let copy = self.target.add_block();
        for argument in self.source()[block].arguments.clone() {
            let ty = self.source()[argument].ty.clone();
            self.map.insert(argument, self.target.add_argument(copy, ty));
        }
        for node in Vec::from_iter(self.source().nodes(block)) {
            self.node(Place::End(copy), node);
        }
        copy
    }
}
