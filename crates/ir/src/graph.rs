//! The container for the ops of one function, in any dialect.
//!
//! Nodes, values and blocks live in arenas and are named by ids that stay valid for the life of the graph. A region is
//! one block, which sees the values of the blocks around it and ends in the node that yields its results.

mod edit;

use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

pub use self::edit::ValueMap;
use crate::{Loc, Op, Type};

macro_rules! ids {
    ($($(#[$doc:meta])* $id:ident in $arena:ident: $data:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $id(u32);

        impl $id {
            /// A small number for side tables. Later ids have larger ones.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$id> for Graph {
            type Output = $data;
            fn index(&self, id: $id) -> &$data {
                &self.$arena[id.index()]
            }
        }

        impl IndexMut<$id> for Graph {
            fn index_mut(&mut self, id: $id) -> &mut $data {
                &mut self.$arena[id.index()]
            }
        }
    )*};
}

ids! {
    /// One use of an op.
    Node in nodes: NodeData,
    /// A result of a node, or an argument of a block.
    Value in values: ValueData,
    Block in blocks: BlockData
}

#[derive(Clone)]
pub struct Graph {
    nodes: Vec<NodeData>,
    values: Vec<ValueData>,
    blocks: Vec<BlockData>,
}

#[derive(Clone)]
pub struct NodeData {
    pub op: Op,
    pub loc: Loc,
    operands: SmallVec<[Value; 4]>,
    /// Where each operand's list of uses holds this one, so that removing it takes constant time.
    slots: SmallVec<[u32; 4]>,
    results: SmallVec<[Value; 2]>,
    regions: SmallVec<[Block; 2]>,
    /// Absent once the node is erased.
    block: Option<Block>,
    previous: Option<Node>,
    next: Option<Node>,
}

#[derive(Clone)]
pub struct ValueData {
    pub ty: Type,
    node: Option<Node>,
    uses: SmallVec<[(Node, u32); 2]>,
}

#[derive(Clone, Default)]
pub struct BlockData {
    arguments: Vec<Value>,
    first: Option<Node>,
    last: Option<Node>,
}

/// Where a node goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    End(Block),
    Before(Node),
}

impl NodeData {
    pub fn operands(&self) -> &[Value] {
        &self.operands
    }

    pub fn results(&self) -> &[Value] {
        &self.results
    }

    pub fn regions(&self) -> &[Block] {
        &self.regions
    }

    /// The block that holds the node, unless it was erased.
    pub fn block(&self) -> Option<Block> {
        self.block
    }

    pub fn previous(&self) -> Option<Node> {
        self.previous
    }

    pub fn next(&self) -> Option<Node> {
        self.next
    }
}

impl ValueData {
    /// The node that computes the value. An argument has none.
    pub fn node(&self) -> Option<Node> {
        self.node
    }

    /// One node for each use.
    pub fn users(&self) -> impl ExactSizeIterator<Item = Node> {
        self.uses.iter().map(|&(node, _)| node)
    }
}

impl BlockData {
    pub fn arguments(&self) -> &[Value] {
        &self.arguments
    }

    pub fn last(&self) -> Option<Node> {
        self.last
    }
}

impl Default for Graph {
    fn default() -> Graph {
        Graph { nodes: Vec::new(), values: Vec::new(), blocks: vec![BlockData::default()] }
    }
}

impl Graph {
    /// The body of the function.
    pub const ENTRY: Block = Block(0);

    /// How many nodes were ever added.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// Gives back the room for growth, which a module of many small functions would feel.
    pub fn shrink_to_fit(&mut self) {
        self.nodes.shrink_to_fit();
        self.values.shrink_to_fit();
    }

    /// The nodes that were added after `count` others and are not erased, oldest first.
    pub fn nodes_since(&self, count: usize) -> impl DoubleEndedIterator<Item = Node> {
        (count as u32..self.nodes.len() as u32).map(Node).filter(|&node| self[node].block.is_some())
    }

    /// The nodes of one block, in order.
    pub fn nodes(&self, block: Block) -> impl Iterator<Item = Node> {
        std::iter::successors(self[block].first, |&node| self[node].next)
    }

    /// The nodes of a block and of all regions in it, each node before those of its regions.
    pub fn walk(&self, block: Block) -> Vec<Node> {
        let mut all = Vec::new();
        for node in self.nodes(block) {
            all.push(node);
            all.extend(self[node].regions.iter().flat_map(|&region| self.walk(region)));
        }
        all
    }

    /// The operands of a block's last node.
    pub fn yielded(&self, block: Block) -> &[Value] {
        self[block].last.map_or(&[], |last| self[last].operands())
    }

    pub fn is_used(&self, node: Node) -> bool {
        self[node].results.iter().any(|&result| !self[result].uses.is_empty())
    }

    /// Whether the node, or one in its regions, has an effect at least as strong as `effect`.
    pub fn has_effect(&self, node: Node, effect: crate::Effect) -> bool {
        let mut inner = self[node]
            .regions
            .iter()
            .flat_map(|&region| self.nodes(region).filter(move |&inner| self[region].last != Some(inner)));
        self[node].op.effect() >= effect || inner.any(|inner| self.has_effect(inner, effect))
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        Block(self.blocks.len() as u32 - 1)
    }

    pub fn add_argument(&mut self, block: Block, ty: Type) -> Value {
        let value = self.add_value(None, ty);
        self[block].arguments.push(value);
        value
    }

    pub(crate) fn add_value(&mut self, node: Option<Node>, ty: Type) -> Value {
        self.values.push(ValueData { ty, node, uses: SmallVec::new() });
        Value(self.values.len() as u32 - 1)
    }

    pub fn add_node(
        &mut self,
        place: Place,
        op: Op,
        operands: &[Value],
        results: impl IntoIterator<Item = Type>,
        regions: &[Block],
        loc: Loc,
    ) -> Node {
        let node = Node(self.nodes.len() as u32);
        let results = results.into_iter().map(|ty| self.add_value(Some(node), ty)).collect();
        let (none, slots, regions) = (SmallVec::new(), SmallVec::new(), regions.into());
        self.nodes.push(NodeData {
            op,
            loc,
            operands: none,
            slots,
            results,
            regions,
            block: None,
            previous: None,
            next: None,
        });
        self.set_operands(node, operands);
        self.link(node, place);
        node
    }

    pub fn set_operands(&mut self, node: Node, operands: &[Value]) {
        (0..self[node].operands.len()).for_each(|position| self.remove_use(node, position));
        self[node].operands = operands.into();
        self[node].slots = (0..).zip(operands).map(|(position, &value)| self.add_use(value, node, position)).collect();
    }

    pub fn set_operand(&mut self, node: Node, position: usize, value: Value) {
        self.remove_use(node, position);
        self[node].operands[position] = value;
        self[node].slots[position] = self.add_use(value, node, position as u32);
    }

    fn remove_use(&mut self, node: Node, position: usize) {
        let (value, slot) = (self[node].operands[position], self[node].slots[position]);
        self[value].uses.swap_remove(slot as usize);
        if let Some(&(moved, position)) = self[value].uses.get(slot as usize) {
            self[moved].slots[position as usize] = slot;
        }
    }

    fn add_use(&mut self, value: Value, node: Node, position: u32) -> u32 {
        self[value].uses.push((node, position));
        self[value].uses.len() as u32 - 1
    }

    pub fn replace_uses(&mut self, old: Value, new: Value) {
        self.replace_uses_if(old, new, |_| true);
    }

    pub fn replace_uses_if(&mut self, old: Value, new: Value, is_chosen: impl Fn(Node) -> bool) {
        for (node, position) in std::mem::take(&mut self[old].uses) {
            let value = if is_chosen(node) { new } else { old };
            self[node].operands[position as usize] = value;
            self[node].slots[position as usize] = self.add_use(value, node, position);
        }
    }

    /// Removes a node and its regions. Nothing that stays may use its results.
    pub fn erase(&mut self, node: Node) {
        for region in self[node].regions.clone() {
            while let Some(inner) = self[region].last {
                self.erase(inner);
            }
        }
        self.set_operands(node, &[]);
        self.unlink(node);
    }

    /// Keeps the results of a node for which `keep` is true. The others must be unused.
    pub fn retain_results(&mut self, node: Node, keep: &[bool]) {
        let mut keep = keep.iter();
        self[node].results.retain(|_| keep.next() == Some(&true));
    }

    /// The same, for the arguments of a block.
    pub fn retain_arguments(&mut self, block: Block, keep: &[bool]) {
        let mut keep = keep.iter();
        self[block].arguments.retain(|_| keep.next() == Some(&true));
    }

    fn link(&mut self, node: Node, place: Place) {
        let (block, previous, next) = match place {
            Place::End(block) => (block, self[block].last, None),
            Place::Before(next) => (self[next].block.expect("the node is in a block"), self[next].previous, Some(next)),
        };
        self[node].block = Some(block);
        self.chain(block, previous, Some(node));
        self.chain(block, Some(node), next);
    }

    fn unlink(&mut self, node: Node) {
        if let Some(block) = self[node].block.take() {
            self.chain(block, self[node].previous, self[node].next);
        }
    }

    /// Makes two nodes neighbours. An absent one is that end of the block.
    fn chain(&mut self, block: Block, previous: Option<Node>, next: Option<Node>) {
        match previous {
            Some(previous) => self[previous].next = next,
            None => self[block].first = next,
        }
        match next {
            Some(next) => self[next].previous = previous,
            None => self[block].last = previous,
        }
    }
}
