//! Reads a module from bytecode: its functions, regions and ops.

mod builtin;
mod cursor;
mod entry;
mod file;
mod values;

use std::cell::Cell;
use std::mem;

use litemill_ir::{Attr, Attrs, Block, Context, Function, Graph, Module, Op, Place, Result, Type, Value};
use litemill_ir::{bail, ensure, error, verify};
use litemill_tensor::Bytes;
use smol_str::SmolStr;

use super::{FUNCTION, FUNCTION_TYPE, MODULE, VISIBILITY, part};
use crate::spelling;
pub use entry::{Entry, Property};
use file::{File, OpName};

/// How many items may be decoded from any file, and how many more for each of its bytes.
const BUDGET: [u64; 2] = [1 << 22, 32];

/// The dialects that the container does not know. What none of them knows either is `None`.
pub trait Decode {
    fn attr(&self, dialect: &str, entry: &mut Entry) -> Result<Option<Attr>>;

    fn ty(&self, dialect: &str, entry: &mut Entry) -> Result<Option<Type>>;

    fn properties(&self, op: &str, entry: &mut Entry) -> Option<Result<Attrs>>;

    /// The name that a stored op has in memory, to suit which its attributes are changed. An op that has none is left
    /// out, and its operands stand for its results.
    fn op(&self, stored: &SmolStr, attrs: &mut Attrs) -> Result<Option<SmolStr>>;
}

/// Reads and verifies a module, whose constants are views of `bytes`.
pub fn read(bytes: &Bytes, dialects: &dyn Decode) -> Result<Module> {
    let (file, cursor) = File::open(bytes)?;
    let budget = Cell::new(BUDGET[0] + BUDGET[1] * bytes.len() as u64);
    let mut reader = Reader::default();
    reader.block(&mut Entry { file: &file, dialects, budget: &budget, cursor, depth: 0 }, Graph::ENTRY)?;
    verify(&reader.module)?;
    Ok(reader.module)
}

#[derive(Default)]
struct Reader {
    module: Module,
    /// The graph of the function that is being read.
    graph: Graph,
    in_function: bool,
    /// The values in scope, by number. A region takes the numbers for all its own as it starts.
    values: Vec<Option<Value>>,
    next: usize,
}

impl Reader {
    fn define(&mut self, value: Value) -> Result<()> {
        let slot = self.values.get_mut(self.next).ok_or_else(|| error!("a region has more values than it declares"))?;
        (*slot, self.next) = (Some(value), self.next + 1);
        Ok(())
    }

    fn block(&mut self, data: &mut Entry, block: Block) -> Result<()> {
        let ((count, has_arguments), version) = (data.flagged()?, data.file.version);
        if has_arguments {
            let arguments = data.list(|data| {
                let (ty, has_location) = data.flagged_if(version >= 4, true)?;
                if has_location {
                    data.varint()?;
                }
                Ok(self.graph.add_argument(block, data.type_at(ty)?))
            })?;
            arguments.iter().try_for_each(|&argument| self.define(argument)).map_err(|error| data.locate(error))?;
            if version >= 3 && data.byte()? != 0 {
                skip_use_order(data, arguments.len())?;
            }
        }
        (1..=count).try_for_each(|number| {
            let start = data.cursor;
            self.op(data, block, number == count).map_err(|error| start.locate(error))
        })
    }

    fn op(&mut self, data: &mut Entry, block: Block, is_last: bool) -> Result<()> {
        let stored = data.cursor.item(&data.file.op_names, "op")?;
        let (parts, loc) = (data.byte()?, data.location()?);
        let has = |part: u8| parts & part != 0;
        let mut attrs = if has(part::ATTRS) { dict(data)? } else { Attrs::default() };
        if has(part::PROPERTIES) {
            properties(data, stored)?.iter().for_each(|(name, attr)| attrs.set(name.clone(), attr.clone()));
        }
        let results = if has(part::RESULTS) { data.list(Entry::ty)? } else { Vec::new() };
        let operand = |data: &mut Entry| {
            data.item(&self.values, "value")?.ok_or_else(|| error!("an operand is not defined before its use"))
        };
        let operands = if has(part::OPERANDS) { data.list(operand)? } else { Vec::new() };
        ensure!(!has(part::SUCCESSORS), "{} branches to another block, which is not supported", stored.name);
        if has(part::USE_ORDER) {
            skip_use_order(data, results.len())?;
        }
        let regions = if has(part::REGIONS) { data.flagged()? } else { (0, false) };

        let name = data.dialects.op(&stored.name, &mut attrs).context(&stored.name)?;
        let passes_on = operands.iter().map(|&operand| &self.graph[operand].ty).eq(&results);
        let name = match (name.as_deref(), self.in_function, regions.0) {
            // Such a cast joins two dialects' spellings of one type.
            (None | Some("builtin.unrealized_conversion_cast"), _, 0) if passes_on => {
                return operands.into_iter().try_for_each(|operand| self.define(operand));
            }
            (Some(MODULE), false, 1) if data.depth == 0 => {
                self.module.attrs = attrs;
                return self.regions(data, regions, |_| Graph::ENTRY).map(drop);
            }
            (Some(FUNCTION), false, 1) => return self.function(data, regions, attrs),
            // Each dialect's way to end a function.
            (Some(name), true, _) if block == Graph::ENTRY && is_last && name.ends_with(".return") => "func.return",
            (Some(name), true, _) => name,
            _ => bail!("{} is not supported here: expected one module of functions", stored.name),
        };
        let (op, regions) = (Op::from_spelling(name, attrs)?, self.regions(data, regions, Graph::add_block)?);
        let node = self.graph.add_node(Place::End(block), op, &operands, results, &regions, loc);
        (0..self.graph[node].results().len()).try_for_each(|index| self.define(self.graph[node].results()[index]))
    }

    fn regions(
        &mut self,
        data: &mut Entry,
        (count, is_isolated): (u64, bool),
        new_block: fn(&mut Graph) -> Block,
    ) -> Result<Vec<Block>> {
        let has_section = is_isolated && count > 0 && data.file.version >= 2;
        let cursor = if has_section { data.section()?.1 } else { data.cursor };
        let outer = is_isolated.then(|| mem::take(&mut self.values));
        let (blocks, end) = data.enter(cursor, |data| {
            let blocks = (0..count).map(|_| {
                let block = new_block(&mut self.graph);
                self.region(data, block).map(|()| block)
            });
            Ok((blocks.collect::<Result<_>>()?, data.cursor))
        })?;
        if let Some(outer) = outer {
            self.values = outer;
        }
        if !has_section {
            data.cursor = end;
        }
        Ok(blocks)
    }

    fn region(&mut self, data: &mut Entry, block: Block) -> Result<()> {
        match data.varint()? {
            0 => return Ok(()),
            1 => (),
            blocks => bail!("a region has {blocks} blocks, and only one is supported"),
        }
        let (first, count) = (self.values.len(), data.varint()?);
        data.spend(count)?;
        self.values.resize(first + count as usize, None);
        let outer = mem::replace(&mut self.next, first);
        self.block(data, block)?;
        self.values.truncate(first);
        self.next = outer;
        Ok(())
    }

    fn function(&mut self, data: &mut Entry, regions: (u64, bool), mut attrs: Attrs) -> Result<()> {
        let mut body = Reader { in_function: true, ..Reader::default() };
        body.regions(data, regions, |_| Graph::ENTRY)?;
        let (name, declared): (SmolStr, Type) = (attrs.get(spelling::NAME)?, attrs.get(FUNCTION_TYPE)?);
        let mut function = Function { name: name.clone(), graph: body.graph, ..Function::default() };
        ensure!(function.graph[Graph::ENTRY].last().is_some(), "the function '{name}' has no body");
        ensure!(super::type_of(&function) == declared, "'{name}' does not have the types that it declares");

        let is_public = attrs.remove(VISIBILITY).is_none_or(|visibility| visibility == Attr::String("public".into()));
        attrs.remove(spelling::NAME);
        attrs.remove(FUNCTION_TYPE);
        function.attrs = attrs;
        function.signature = Some(spelling::take_signature(&mut function)?).filter(|_| is_public);
        self.module.functions.push(function);
        Ok(())
    }
}

fn dict(data: &mut Entry) -> Result<Attrs> {
    let Some(Attr::Dict(attrs)) = data.attr()? else { bail!("the attributes of an op are not a dictionary") };
    Ok(attrs)
}

/// Only its dialect can decode the properties of an op that the writer knew.
fn properties(data: &mut Entry, OpName { name, is_registered }: &OpName) -> Result<Attrs> {
    let blob = *data.cursor.item(&data.file.properties, "set of properties")?;
    data.enter(blob, |entry| match is_registered {
        true => builtin::properties(name, entry)
            .or_else(|| entry.dialects.properties(name, entry))
            .unwrap_or_else(|| bail!("the properties of this op cannot be decoded; save the module as text"))
            .context(name),
        false => dict(entry),
    })
}

/// Skips the order of the uses of some values, which has no meaning.
fn skip_use_order(data: &mut Entry, values: usize) -> Result<()> {
    for _ in 0..if values > 1 { data.varint()? } else { 1 } {
        if values > 1 {
            data.varint()?;
        }
        (0..data.flagged()?.0).try_for_each(|_| data.varint().map(drop))?;
    }
    Ok(())
}
