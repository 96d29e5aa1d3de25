//! Reads a function: its regions and ops.

use std::ops::{Deref, DerefMut};

use litemill_ir::{
    Attr, Attrs, Block, Function, Graph, Loc, Node, Op, Place, Result, Type, Value, attrs, ensure, error,
};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::Syntax;
use super::cursor::{Cursor, Location};
use crate::spelling;

/// A cursor that also knows the values of the function that it is in.
pub struct Parser<'c, 't> {
    cursor: &'c mut Cursor<'t>,
    syntax: Syntax,
    pub graph: Graph,
    /// The values in scope, by name and result number, and those keys in the order of their definitions.
    values: FxHashMap<(&'t str, usize), Value>,
    defined: Vec<(&'t str, usize)>,
    /// The nodes whose locations are aliases.
    pub(super) located: Vec<(Node, &'t str)>,
}

/// A node as the text gives it, but for its name.
#[derive(Default)]
pub struct Parsed {
    pub attrs: Attrs,
    pub operands: Vec<Value>,
    pub results: Vec<Type>,
    pub regions: Vec<Block>,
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

impl<'c, 't> Parser<'c, 't> {
    pub(super) fn new(cursor: &'c mut Cursor<'t>, syntax: Syntax) -> Self {
        Parser {
            cursor,
            syntax,
            graph: Graph::default(),
            values: FxHashMap::default(),
            defined: Vec::new(),
            located: Vec::new(),
        }
    }

    /// A function that is only declared gives nothing.
    pub(super) fn function(&mut self) -> Result<Option<Function>> {
        let public = self.eat_word("public") || !(self.eat_word("private") || self.eat_word("nested"));
        let name = self.symbol()?;
        self.expect("(")?;
        let (arguments, of_arguments): (Vec<_>, Vec<_>) = self.cursor.list(")", Cursor::argument)?.into_iter().unzip();
        let (declared, of_results): (Vec<Type>, Vec<_>) = match self.eat("->") {
            true if self.eat("(") => self.cursor.list(")", Cursor::annotated)?.into_iter().unzip(),
            true => (vec![self.ty()?], Vec::new()),
            false => Default::default(),
        };
        let mut attrs = self.attributes()?;
        for (key, each) in [(spelling::ARGUMENT_ATTRS, of_arguments), (spelling::RESULT_ATTRS, of_results)] {
            if !each.iter().all(Attrs::is_empty) {
                attrs.set(key, Vec::from_iter(each.into_iter().map(Attr::Dict)));
            }
        }
        if self.peek() != Some(b'{') && !public {
            return Ok(None);
        }
        self.block(Graph::ENTRY, arguments)?;
        let returned = self.graph.yielded(Graph::ENTRY).iter().map(|&value| &self.graph[value].ty);
        ensure!(returned.eq(&declared), "'{name}' does not return the types that it declares");
        self.finish(name, public, attrs).map(Some)
    }

    pub(super) fn generic_function(&mut self) -> Result<Option<Function>> {
        let mut attrs = self.properties()?;
        self.expect("(")?;
        self.block(Graph::ENTRY, Vec::new())?;
        self.expect(")")?;
        self.end_generic(&mut attrs)?;
        let (name, visibility) = (attrs.get(spelling::NAME)?, attrs.remove("sym_visibility"));
        attrs.remove(spelling::NAME);
        attrs.remove("function_type");
        let public = visibility.is_none_or(|visibility| visibility == Attr::String("public".into()));
        self.graph[Graph::ENTRY].last().map(|_| self.finish(name, public, attrs)).transpose()
    }

    fn finish(&mut self, name: SmolStr, public: bool, attrs: Attrs) -> Result<Function> {
        let mut function =
            Function { name, signature: None, attrs, graph: std::mem::take(&mut self.graph), loc: Loc::Unknown };
        function.signature = Some(spelling::take_signature(&mut function)?).filter(|_| public);
        Ok(function)
    }

    /// A region in braces. Its arguments are given here, or after a label.
    pub fn region(&mut self, arguments: Vec<(&'t str, Type)>) -> Result<Block> {
        let block = self.graph.add_block();
        self.block(block, arguments).map(|()| block)
    }

    fn block(&mut self, block: Block, mut arguments: Vec<(&'t str, Type)>) -> Result<()> {
        self.expect("{")?;
        self.descend()?;
        if self.eat("^") {
            self.word();
            if self.eat("(") {
                arguments.extend(self.cursor.list(")", |cursor| Ok(cursor.argument()?.0))?);
            }
            self.expect(":")?;
        }
        let outer = self.defined.len();
        for (name, ty) in arguments {
            let value = self.graph.add_argument(block, ty);
            self.define(name, &[value])?;
        }
        while !self.eat("}") {
            let start = self.loc();
            self.node(block, start.clone()).map_err(|error| error.at(&start))?;
        }
        for key in self.defined.drain(outer..) {
            self.values.remove(&key);
        }
        self.ascend();
        Ok(())
    }

    fn define(&mut self, name: &'t str, values: &[Value]) -> Result<()> {
        for (index, &value) in values.iter().enumerate() {
            if self.values.insert((name, index), value).is_some() {
                return Err(self.error(format_args!("%{name} is defined twice")));
            }
            self.defined.push((name, index));
        }
        Ok(())
    }

    fn node(&mut self, block: Block, start: Loc) -> Result<()> {
        let names = match self.peek() {
            Some(b'%') => self.list("=", |c| Ok((c.value_name()?, if c.eat(":") { c.count()? } else { 1 })))?,
            _ => Vec::new(),
        };
        let named = names.iter().map(|(_, count)| count).sum::<usize>();
        let (is_generic, name) = (self.peek() == Some(b'"'), self.name().map_err(|_| self.expected("an op"))?);
        let (name, parsed) = match name.as_str() {
            name if is_generic => (name, self.generic_op(Attrs::default())?),
            "return" | "func.return" => ("func.return", self.terminator()?),
            "call" | "func.call" => {
                let callee = Attr::Function(self.symbol()?);
                ("func.call", self.generic_op(attrs! { callee: callee })?)
            }
            name => {
                let unknown = || Err(error!("the syntax of '{name}' is not known; write the op in the generic form"));
                (name, (self.syntax)(self, name, named).unwrap_or_else(unknown)?)
            }
        };
        let Parsed { attrs, operands, results, regions } = parsed;
        ensure!(names.is_empty() || named == results.len(), "{named} names for {} results", results.len());
        let node = self.graph.add_node(
            Place::End(block),
            Op::from_spelling(name, attrs)?,
            &operands,
            results,
            &regions,
            start,
        );
        match self.location()? {
            Some(Location::Name(name)) => self.graph[node].loc = Loc::Name(name),
            Some(Location::Alias(alias)) => self.located.push((node, alias)),
            Some(Location::Other) | None => (),
        }
        let mut results = self.graph[node].results().to_vec();
        names.into_iter().try_for_each(|(name, count)| self.define(name, &Vec::from_iter(results.drain(..count))))
    }

    pub fn operand(&mut self) -> Result<Value> {
        let start = self.loc();
        let (name, index) = (self.value_name()?, if self.eat("#") { self.count()? } else { 0 });
        self.values.get(&(name, index)).copied().ok_or_else(|| error!("%{name} is not defined").at(&start))
    }

    /// One or more items that commas separate.
    pub fn several<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Operands that commas separate, if there are any.
    pub fn operands(&mut self) -> Result<Vec<Value>> {
        if self.peek() == Some(b'%') { self.several(Self::operand) } else { Ok(Vec::new()) }
    }

    /// Checks the types that the text repeats for operands.
    pub fn require_types(&self, operands: &[Value], stated: &[Type]) -> Result<()> {
        ensure!(operands.len() == stated.len(), "there are {} operands but {} types", operands.len(), stated.len());
        for (&operand, stated) in operands.iter().zip(stated) {
            ensure!(self.graph[operand].ty == *stated, "an operand is {}, not {stated}", self.graph[operand].ty);
        }
        Ok(())
    }

    /// `%a, %b : type, type`, or nothing.
    pub fn terminator(&mut self) -> Result<Parsed> {
        let operands = self.operands()?;
        if !operands.is_empty() {
            self.expect(":")?;
            let stated = self.several(|parser| parser.ty())?;
            self.require_types(&operands, &stated)?;
        }
        Ok(Parsed { operands, ..Parsed::default() })
    }

    /// What follows the name of an op in the generic form.
    pub fn generic_op(&mut self, mut attrs: Attrs) -> Result<Parsed> {
        self.expect("(")?;
        let operands = self.operands()?;
        self.expect(")")?;
        attrs.extend(self.properties()?);
        let mut regions = Vec::new();
        if self.eat("(") {
            regions = self.several(|parser| parser.region(Vec::new()))?;
            self.expect(")")?;
        }
        let (stated, results) = self.end_generic(&mut attrs)?;
        self.require_types(&operands, &stated)?;
        Ok(Parsed { attrs, operands, results, regions })
    }
}
