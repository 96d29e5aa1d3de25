//! Reads regions, and keeps track of the values and the labels in them.

use std::ops::{Deref, DerefMut};

use litemill_ir::{Attrs, BLOCKS, Block, Graph, Loc, Node, Op, Place, Result, SUCCESSORS, Type, Value, ensure, error};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::cursor::{Cursor, Position};
use super::scope::{Key, Scope};
use crate::Syntax;

/// A cursor that also knows the values of the function that it is in.
pub struct Parser<'c, 't> {
    pub(super) cursor: &'c mut Cursor<'t>,
    pub(super) syntax: &'c [Syntax],
    pub graph: Graph,
    pub(super) scope: Scope<'t>,
    /// The labels that the op in hand has named.
    pub(super) successors: Vec<(&'t str, Position)>,
    /// The nodes of the open regions that name labels.
    pub(super) branches: Vec<(Node, Vec<(&'t str, Position)>)>,
    /// The name in the location of the op that the op in hand wraps.
    pub(super) wrapped_name: Option<SmolStr>,
    /// Whether the region in hand has defined a value after a use of it.
    is_out_of_order: bool,
}

impl<'t> Deref for Parser<'_, 't> {
    type Target = Cursor<'t>;

    fn deref(&self) -> &Cursor<'t> {
        self.cursor
    }
}

impl<'t> DerefMut for Parser<'_, 't> {
    fn deref_mut(&mut self) -> &mut Cursor<'t> {
        self.cursor
    }
}

/// The type of a stand-in until the text states one.
const UNSTATED: Type = Type::Bare(litemill_ir::ElementType::Opaque(SmolStr::new_static("")));

impl<'c, 't> Parser<'c, 't> {
    pub(super) fn new(cursor: &'c mut Cursor<'t>, syntax: &'c [Syntax]) -> Self {
        let (graph, scope, successors, branches) = Default::default();
        Parser { cursor, syntax, graph, scope, successors, branches, wrapped_name: None, is_out_of_order: false }
    }

    pub(super) fn finish(mut self) -> Result<Graph> {
        self.link_branches(0, &FxHashMap::default())?;
        self.graph.shrink_to_fit();
        self.scope.finish().map(|()| self.graph)
    }

    /// A region in braces. Its arguments are given here, or after a label.
    pub fn region(&mut self, arguments: Vec<(&'t str, Type)>) -> Result<Block> {
        let block = self.graph.add_block();
        let start = self.loc();
        if let Some(later) = self.blocks(block, arguments)? {
            self.wrap(block, later, Vec::new(), start)?;
        }
        Ok(block)
    }

    /// The same, but it sees no value from outside.
    pub fn isolated_region(&mut self, arguments: Vec<(&'t str, Type)>) -> Result<Block> {
        let outer = std::mem::take(&mut self.scope);
        let block = self.region(arguments)?;
        std::mem::replace(&mut self.scope, outer).finish().map(|()| block)
    }

    /// The same as [`Parser::region`], for an op whose terminator is left out when it has no operands.
    pub fn region_ending_in(&mut self, terminator: &str, arguments: Vec<(&'t str, Type)>) -> Result<Block> {
        let (start, block) = (self.loc(), self.region(arguments)?);
        let is_end =
            |name: &str| [terminator, BLOCKS].contains(&name) || name.ends_with("yield") || name.ends_with("return");
        if !self.graph[block].last().is_some_and(|last| is_end(self.graph[last].op.name())) {
            self.append(block, terminator, &[], Vec::new(), start)?;
        }
        Ok(block)
    }

    /// Adds a node that the text implies.
    pub fn append(&mut self, block: Block, op: &str, operands: &[Value], results: Vec<Type>, loc: Loc) -> Result<Node> {
        Ok(self.graph.add_node(
            Place::End(block),
            Op::from_spelling(op, Attrs::default())?,
            operands,
            results,
            &[],
            loc,
        ))
    }

    /// Fills the first block of a region. Unless that block can stand for the region, gives the later ones.
    pub(super) fn blocks(&mut self, entry: Block, arguments: Vec<(&'t str, Type)>) -> Result<Option<Vec<Block>>> {
        self.expect("{")?;
        self.descend()?;
        // The names in the body of a function end with its scope.
        if entry != Graph::ENTRY {
            self.scope.open_region();
        }
        let outer = (self.branches.len(), std::mem::take(&mut self.is_out_of_order));
        let (mut block, mut later, mut labels) = (entry, Vec::new(), FxHashMap::default());
        self.add_arguments(entry, arguments)?;
        if self.peek() == Some(b'^') {
            labels.insert(self.block_header(entry)?, 0);
        }
        while !self.eat("}") {
            let start = self.start();
            if self.peek() != Some(b'^') {
                self.node(block).map_err(|error| error.at(&start.loc()))?;
                continue;
            }
            block = self.graph.add_block();
            later.push(block);
            let label = self.block_header(block)?;
            if labels.insert(label, later.len()).is_some() {
                return Err(error!("^{label} is defined twice").at(&start.loc()));
            }
        }
        self.ascend();
        self.link_branches(outer.0, &labels)?;
        if entry != Graph::ENTRY {
            self.scope.close_region();
        }
        let is_out_of_order = std::mem::replace(&mut self.is_out_of_order, outer.1);
        Ok((is_out_of_order || !later.is_empty()).then_some(later))
    }

    /// Moves the nodes of a region's first block into a [`BLOCKS`] node, with its later blocks.
    pub(super) fn wrap(&mut self, entry: Block, later: Vec<Block>, results: Vec<Type>, loc: Loc) -> Result<Node> {
        let first = self.graph.add_block();
        for node in Vec::from_iter(self.graph.nodes(entry)) {
            self.graph.move_node(node, Place::End(first));
        }
        let (op, blocks) = (litemill_ir::Foreign::unknown(BLOCKS, Attrs::default()), [vec![first], later].concat());
        Ok(self.graph.add_node(Place::End(entry), op.into(), &[], results, &blocks, loc))
    }

    /// `^label(%argument: type, ...):`
    fn block_header(&mut self, block: Block) -> Result<&'t str> {
        let label = self.label()?;
        if self.eat("(") {
            let arguments = self.list(")", |cursor| Ok(cursor.argument()?.0))?;
            self.add_arguments(block, arguments)?;
        }
        self.expect(":").map(|()| label)
    }

    fn add_arguments(&mut self, block: Block, arguments: Vec<(&'t str, Type)>) -> Result<()> {
        arguments.into_iter().try_for_each(|(name, ty)| {
            if name.is_empty() {
                return Err(self.error("an argument has no name"));
            }
            let value = self.graph.add_argument(block, ty);
            self.define((name, 0), value)
        })
    }

    /// `^label`, where the op in hand may go next.
    pub fn successor(&mut self) -> Result<()> {
        let (start, label) = (self.start(), self.label()?);
        self.successors.push((label, start));
        Ok(())
    }

    fn link_branches(&mut self, first: usize, labels: &FxHashMap<&str, usize>) -> Result<()> {
        for (node, successors) in self.branches.drain(first..) {
            let numbers = successors.into_iter().map(|(label, at)| match labels.get(label) {
                Some(0) => Err(error!("nothing may branch to ^{label}, the first block").at(&at.loc())),
                number => number.copied().ok_or_else(|| error!("^{label} is not defined").at(&at.loc())),
            });
            let (numbers, data) = (numbers.collect::<Result<Vec<usize>>>()?, &mut self.graph[node]);
            let Op::Foreign(op) = &mut data.op else { return Err(error!("this op does not branch").at(&data.loc)) };
            op.attrs.set(SUCCESSORS, numbers);
        }
        Ok(())
    }

    pub(super) fn define(&mut self, key: Key<'t>, value: Value) -> Result<()> {
        ensure!(self.scope.define(key, value), "%{} is defined twice", key.0);
        if !self.scope.awaited.is_empty()
            && let Some((stand_in, used)) = self.scope.awaited.remove(&key)
        {
            let stated = Some(self.graph[stand_in].ty.clone()).filter(|ty| *ty != UNSTATED);
            stated.map_or(Ok(()), |ty| self.require_type(value, &ty)).map_err(|error| error.at(&used.loc()))?;
            self.graph.replace_uses(stand_in, value);
            self.is_out_of_order = true;
        }
        Ok(())
    }

    /// `%name` or `%name#1`.
    #[inline]
    pub(super) fn key(&mut self) -> Result<Key<'t>> {
        Ok((self.value_name()?, if self.rest().starts_with(b"#") && self.eat("#") { self.count()? } else { 0 }))
    }

    pub fn operand(&mut self) -> Result<Value> {
        let (start, key) = (self.start(), self.key()?);
        if let Some(value) = self.scope.get(key) {
            return Ok(value);
        }
        let stand_in = || {
            let nowhere = self.graph.add_block();
            (self.graph.add_argument(nowhere, UNSTATED), start)
        };
        Ok(self.scope.awaited.entry(key).or_insert_with(stand_in).0)
    }

    /// Checks the type that the text repeats for an operand.
    pub fn require_type(&mut self, operand: Value, stated: &Type) -> Result<()> {
        let own = &mut self.graph[operand].ty;
        if own != stated {
            ensure!(*own == UNSTATED, "an operand is {own}, not {stated}");
            *own = stated.clone();
        }
        Ok(())
    }
}
