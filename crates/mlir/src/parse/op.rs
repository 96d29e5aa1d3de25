//! Reads one op, and the parts that the short forms of ops are made of.

use std::borrow::Cow;

use litemill_ir::{Attrs, Block, Loc, Node, Op, Place, Result, Type, Value, ensure, error};
use smallvec::SmallVec;

use super::region::Parser;
use super::repeats::Repeat;
use crate::syntax;

/// A node as the text gives it, but for its name.
#[derive(Default)]
pub struct Parsed {
    pub attrs: Attrs,
    pub operands: Vec<Value>,
    pub results: Vec<Type>,
    pub regions: Vec<Block>,
}

impl<'t> Parser<'_, 't> {
    /// Reads an op, with the names of its results, into the end of a block.
    pub(super) fn node(&mut self, block: Block) -> Result<Node> {
        let (start, mut names) = (self.loc(), SmallVec::<[_; 3]>::new());
        if self.peek() == Some(b'%') {
            self.each("=", |c| {
                names.push((c.value_name()?, if c.eat(":") { c.count()? } else { 1 }));
                Ok(())
            })?;
        }
        let named = names.iter().map(|(_, count)| count).sum::<usize>();
        let node = self.repeated_node(block, named, start)?;
        let count = self.graph[node].results().len();
        ensure!(names.is_empty() || named == count, "{named} names for {count} results");
        let keys = names.iter().flat_map(|&(name, count)| (0..count).map(move |index| (name, index)));
        keys.enumerate().try_for_each(|(index, key)| self.define(key, self.graph[node].results()[index]))?;
        Ok(node)
    }

    /// Reads an op, unless one like it was read before.
    fn repeated_node(&mut self, block: Block, named: usize, start: Loc) -> Result<Node> {
        let Some(line) = self.line(named) else { return self.unnamed_node(block, named, start).map(|(node, _)| node) };
        let Parser { cursor, graph, .. } = self;
        if let Some(Repeat { op, results, .. }) = cursor.repeats.find(&line, graph) {
            let node =
                graph.add_node(Place::End(block), op.clone(), &line.operands, results.iter().cloned(), &[], start);
            cursor.at.offset = line.end;
            cursor.location()?.into_iter().for_each(|name| graph[node].loc = Loc::Name(name));
            return Ok(node);
        }
        let (first, branches) = (self.at, self.branches.len());
        let (node, end) = self.unnamed_node(block, named, start)?;
        let after = std::mem::replace(&mut self.at, first);
        self.at.offset = line.end;
        if self.start().offset == end && self.branches.len() == branches {
            self.cursor.repeats.learn(&line, &self.graph, node);
        }
        self.at = after;
        Ok(node)
    }

    /// Also gives the offset of what follows the op, which may be its location.
    fn unnamed_node(&mut self, block: Block, named: usize, start: Loc) -> Result<(Node, usize)> {
        let (is_generic, outer) = (self.peek() == Some(b'"'), self.successors.len());
        let mut name = if is_generic { self.name()? } else { Cow::from(self.word()) };
        let parsed = if is_generic {
            self.generic_op(&name, Attrs::default())?
        } else if name.is_empty() {
            return Err(self.expected("an op"));
        } else {
            if let Some(full) = syntax::full_name(&name) {
                name = full.into();
            }
            let read = syntax::find(self.syntax, &name).and_then(|syntax| (syntax.read)(self, &name, named));
            read.ok_or_else(|| error!("the syntax of '{name}' is not known; write the op in the generic form"))??
        };
        let (Parsed { attrs, operands, results, regions }, end) = (parsed, self.start().offset);
        let (op, loc) =
            (Op::from_spelling(&name, attrs)?, self.location()?.or(self.wrapped_name.take()).map_or(start, Loc::Name));
        let node = self.graph.add_node(Place::End(block), op, &operands, results, &regions, loc);
        if self.successors.len() > outer {
            self.branches.push((node, self.successors.split_off(outer)));
        }
        Ok((node, end))
    }

    /// The region that holds the op that comes next, and a terminator that passes its results on. The op in
    /// hand shares its name.
    pub fn wrapped(&mut self, terminator: &str) -> Result<Block> {
        let (start, block) = (self.loc(), self.graph.add_block());
        if self.peek() != Some(b'"') {
            return Err(self.expected("an op in the generic form"));
        }
        let (node, _) = self.unnamed_node(block, 0, start)?;
        let (results, loc) = (self.graph[node].results().to_vec(), self.graph[node].loc.clone());
        self.wrapped_name = if let Loc::Name(name) = &loc { Some(name.clone()) } else { None };
        self.append(block, terminator, &results, Vec::new(), loc).map(|_| block)
    }

    /// What follows the name of an op in the generic form.
    pub fn generic_op(&mut self, name: &str, mut attrs: Attrs) -> Result<Parsed> {
        let operands = self.bracketed(Self::operands)?;
        if self.eat("[") {
            self.several(Self::successor).and_then(|_| self.expect("]"))?;
        }
        let properties = self.properties()?;
        self.note_properties(name, properties.iter().map(|(name, _)| name));
        attrs.extend(properties);
        let mut regions = Vec::new();
        if self.peek() == Some(b'(') {
            regions = self.bracketed(|p| p.several(|p| p.region(Vec::new())))?;
        }
        attrs.extend(self.optional_dict()?);
        self.expect(":")?;
        Ok(Parsed { attrs, results: self.signature(&operands)?, operands, regions })
    }

    /// `(types) -> types`, which repeats the types of the operands, and gives those of the results.
    pub fn signature(&mut self, operands: &[Value]) -> Result<Vec<Type>> {
        let (stated, results) = self.function_type()?;
        self.require_types(operands, &stated).map(|()| results)
    }

    /// Checks the types that the text repeats for operands.
    pub fn require_types(&mut self, operands: &[Value], stated: &[Type]) -> Result<()> {
        ensure!(operands.len() == stated.len(), "there are {} operands but {} types", operands.len(), stated.len());
        operands.iter().zip(stated).try_for_each(|(&operand, stated)| self.require_type(operand, stated))
    }

    /// Checks one type that the text gives for several operands.
    pub fn require_all(&mut self, operands: &[Value], stated: &Type) -> Result<()> {
        operands.iter().try_for_each(|&operand| self.require_type(operand, stated))
    }

    /// Something in round brackets.
    pub fn bracketed<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let inside = self.expect("(").and_then(|()| read(self))?;
        self.expect(")").map(|()| inside)
    }

    /// One or more items that commas separate.
    pub fn several<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while items.is_empty() || self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Operands that commas separate, if there are any.
    pub fn operands(&mut self) -> Result<Vec<Value>> {
        if self.is_at_operand() { self.several(Self::operand) } else { Ok(Vec::new()) }
    }

    /// The same, between two brackets if they are there.
    pub fn optional_operands(&mut self, [open, close]: [&str; 2]) -> Result<Vec<Value>> {
        if self.eat(open) { self.operands().and_then(|all| self.expect(close).map(|()| all)) } else { Ok(Vec::new()) }
    }

    fn is_at_operand(&mut self) -> bool {
        self.peek() == Some(b'%')
    }

    /// `(%argument = %operand, ...)`
    pub fn assignments(&mut self) -> Result<(Vec<&'t str>, Vec<Value>)> {
        let assignment = |p: &mut Self| Ok((p.value_name()?, p.expect("=").and_then(|()| p.operand())?));
        let all = self.bracketed(|p| if p.is_at_operand() { p.several(assignment) } else { Ok(Vec::new()) })?;
        Ok(all.into_iter().unzip())
    }

    /// `%a, %b : type, type`, or nothing.
    pub fn typed_operands(&mut self) -> Result<Vec<Value>> {
        let operands = self.operands()?;
        if !operands.is_empty() {
            let stated = self.expect(":").and_then(|()| self.types())?;
            self.require_types(&operands, &stated)?;
        }
        Ok(operands)
    }

    /// `%a, %b : type, type`, or nothing. Dialects put the attributes before the operands, after them, or last.
    pub fn terminator(&mut self) -> Result<Parsed> {
        let (mut attrs, operands) = (self.optional_dict()?, self.operands()?);
        if !operands.is_empty() {
            attrs.extend(self.optional_dict()?);
            let stated = self.expect(":").and_then(|()| self.types())?;
            self.require_types(&operands, &stated)?;
            attrs.extend(self.optional_dict()?);
        }
        Ok(Parsed { attrs, operands, ..Parsed::default() })
    }
}
