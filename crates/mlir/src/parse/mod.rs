//! Reads a module from text: its functions, regions and ops.

mod attrs;
mod cursor;
mod types;

use litemill_ir::ops::Terminator;
use litemill_ir::{
    Attr, Attrs, Block, Function, Graph, Loc, Module, Op, Place, Result, Signature, Type, Value, Variable,
};
use litemill_ir::{ensure, verify};
use rustc_hash::FxHashMap;

use crate::spelling;
use cursor::Cursor;

/// Parses and verifies a module. An error carries its line and column.
pub fn parse(text: &str) -> Result<Module> {
    let mut cursor = Cursor::new(text);
    let mut module = Module::default();
    while cursor.peek() == Some(b'!') {
        let name = cursor.verbatim("a name")?;
        cursor.expect("=")?;
        let ty = cursor.ty()?;
        cursor.aliases.insert(name, ty);
    }
    if cursor.eat_word("module") {
        module.attrs = cursor.attributes()?;
        cursor.expect("{")?;
        while !cursor.eat("}") {
            item(&mut cursor, &mut module)?;
        }
        cursor.location()?;
    }
    while cursor.peek().is_some() {
        item(&mut cursor, &mut module)?;
    }
    verify(&module)?;
    Ok(module)
}

/// Parses a dictionary of attributes, with its braces.
pub fn parse_attrs(text: &str) -> Result<Attrs> {
    Cursor::new(text).dict()
}

fn item(cursor: &mut Cursor, module: &mut Module) -> Result<()> {
    let start = cursor.loc();
    if cursor.eat_word("func.func") {
        let parser = FunctionParser { cursor, graph: Graph::default(), values: FxHashMap::default() };
        module.functions.push(parser.function().map_err(|error| error.at(&start))?);
    } else if cursor.eat(&format!("\"{}\"()", spelling::VARIABLE)) {
        let attrs = cursor.dict()?;
        cursor.expect(":")?;
        cursor.function_type()?;
        let read = || Ok(Variable { name: attrs.get("name")?, ty: attrs.get("type")?, initial: attrs.get("value")? });
        module.variables.push(read().map_err(|error: litemill_ir::Error| error.at(&start))?);
    } else {
        return Err(cursor.expected("a function"));
    }
    Ok(())
}

struct FunctionParser<'c, 't> {
    cursor: &'c mut Cursor<'t>,
    graph: Graph,
    /// The values in scope, by name and result number.
    values: FxHashMap<(&'t str, usize), Value>,
}

/// A node as the text gives it.
struct Parsed {
    op: Op,
    operands: Vec<Value>,
    operand_types: Vec<Type>,
    results: Vec<Type>,
    regions: Vec<Block>,
}

impl<'t> FunctionParser<'_, 't> {
    fn function(mut self) -> Result<Function> {
        let public = self.cursor.eat_word("public") || !self.cursor.eat_word("private");
        let name = self.cursor.symbol()?;
        self.cursor.expect("(")?;
        self.arguments(Graph::ENTRY)?;
        let declared = if self.cursor.eat("->") { self.cursor.result_types()? } else { Vec::new() };
        let mut attrs = self.cursor.attributes()?;
        self.cursor.expect("{")?;
        self.nodes(Graph::ENTRY)?;
        self.cursor.location()?;

        let returned = self.graph.yielded(Graph::ENTRY).iter().map(|&value| &self.graph[value].ty);
        ensure!(returned.eq(&declared), "'{name}' does not return the types that it declares");
        let mut signature = Signature::numbered(self.graph[Graph::ENTRY].arguments().len(), declared.len());
        let Signature { inputs, outputs, aliases } = &mut signature;
        for (key, names) in [(spelling::INPUTS, inputs), (spelling::OUTPUTS, outputs), (spelling::ALIASES, aliases)] {
            if let Some(given) = attrs.remove(key) {
                *names = given.read(key)?;
            }
        }
        Ok(Function { name, signature: public.then_some(signature), attrs, graph: self.graph })
    }

    fn define(&mut self, name: &'t str, values: &[Value]) -> Result<()> {
        for (index, &value) in values.iter().enumerate() {
            if self.values.insert((name, index), value).is_some() {
                return Err(self.cursor.error(format_args!("%{name} is defined twice")));
            }
        }
        Ok(())
    }

    fn arguments(&mut self, block: Block) -> Result<()> {
        let arguments = self.cursor.list(")", |cursor| {
            let name = cursor.value_name()?;
            cursor.expect(":")?;
            let ty = cursor.ty()?;
            cursor.location()?;
            Ok((name, ty))
        })?;
        arguments.into_iter().try_for_each(|(name, ty)| {
            let value = self.graph.add_argument(block, ty);
            self.define(name, &[value])
        })
    }

    fn nodes(&mut self, block: Block) -> Result<()> {
        while !self.cursor.eat("}") {
            let start = self.cursor.loc();
            self.node(block, start.clone()).map_err(|error| error.at(&start))?;
        }
        Ok(())
    }

    fn region(&mut self) -> Result<Block> {
        self.cursor.expect("{")?;
        self.cursor.descend()?;
        let (block, outer) = (self.graph.add_block(), self.graph.value_count());
        if self.cursor.eat("^") {
            self.cursor.word();
            if self.cursor.eat("(") {
                self.arguments(block)?;
            }
            self.cursor.expect(":")?;
        }
        self.nodes(block)?;
        self.values.retain(|_, value| value.index() < outer);
        self.cursor.ascend();
        Ok(block)
    }

    fn node(&mut self, block: Block, start: Loc) -> Result<()> {
        let names = match self.cursor.peek() {
            Some(b'%') => self.cursor.list("=", |c| Ok((c.value_name()?, if c.eat(":") { c.count()? } else { 1 })))?,
            _ => Vec::new(),
        };
        let parsed = if self.cursor.eat_word("return") || self.cursor.eat_word("func.return") {
            self.return_op()?
        } else if self.cursor.eat_word("call") || self.cursor.eat_word("func.call") {
            let callee = Attr::Function(self.cursor.symbol()?);
            self.generic_op("func.call", litemill_ir::attrs! { callee: callee })?
        } else if self.cursor.peek() == Some(b'"') {
            let name = self.cursor.name()?;
            self.generic_op(&name, Attrs::default())?
        } else {
            return Err(self.cursor.expected("an op in the generic form, with its name in quotes"));
        };

        let (given, named) = (parsed.operands.len(), names.iter().map(|(_, count)| count).sum::<usize>());
        ensure!(
            given == parsed.operand_types.len(),
            "there are {given} operands but {} types",
            parsed.operand_types.len()
        );
        for (&operand, stated) in parsed.operands.iter().zip(&parsed.operand_types) {
            ensure!(self.graph[operand].ty == *stated, "an operand is {}, not {stated}", self.graph[operand].ty);
        }
        ensure!(
            names.is_empty() || named == parsed.results.len(),
            "{named} names for {} results",
            parsed.results.len()
        );
        let loc = self.cursor.location()?.unwrap_or(start);
        let node =
            self.graph.add_node(Place::End(block), parsed.op, &parsed.operands, parsed.results, &parsed.regions, loc);
        let mut results = self.graph[node].results().to_vec();
        names.into_iter().try_for_each(|(name, count)| self.define(name, &Vec::from_iter(results.drain(..count))))
    }

    fn operands(&mut self, end: &str) -> Result<Vec<Value>> {
        self.cursor.list(end, |cursor| {
            let start = cursor.loc();
            let (name, index) = (cursor.value_name()?, if cursor.eat("#") { cursor.count()? } else { 0 });
            self.values
                .get(&(name, index))
                .copied()
                .ok_or_else(|| litemill_ir::error!("%{name} is not defined").at(&start))
        })
    }

    fn return_op(&mut self) -> Result<Parsed> {
        let operands = if self.cursor.peek() == Some(b'%') { self.operands(":")? } else { Vec::new() };
        let mut operand_types = Vec::new();
        while !operands.is_empty() && (operand_types.is_empty() || self.cursor.eat(",")) {
            operand_types.push(self.cursor.ty()?);
        }
        Ok(Parsed { op: Terminator::Return.into(), operands, operand_types, results: Vec::new(), regions: Vec::new() })
    }

    fn generic_op(&mut self, name: &str, mut attrs: Attrs) -> Result<Parsed> {
        self.cursor.expect("(")?;
        let operands = self.operands(")")?;
        if self.cursor.eat("<") {
            attrs = self.cursor.dict()?;
            self.cursor.expect(">")?;
        }
        let mut regions = Vec::new();
        if self.cursor.eat("(") {
            while regions.is_empty() || self.cursor.eat(",") {
                regions.push(self.region()?);
            }
            self.cursor.expect(")")?;
        }
        if self.cursor.peek() == Some(b'{') {
            self.cursor.dict()?.iter().for_each(|(name, attr)| attrs.set(name.clone(), attr.clone()));
        }
        self.cursor.expect(":")?;
        let (operand_types, results) = self.cursor.function_type()?;
        Ok(Parsed { op: Op::from_spelling(name, attrs)?, operands, operand_types, results, regions })
    }
}
