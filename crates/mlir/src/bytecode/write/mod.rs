//! Writes a module as bytecode: its functions, regions and ops.

mod code;
mod tables;

use std::io::{self, Write};

use litemill_ir::bail;
use litemill_ir::{Attr, Attrs, Block, Context, Function, Graph, Loc, Module, Node, Result, Type, Value};
use smol_str::SmolStr;

use super::{FUNCTION, FUNCTION_TYPE, MODULE, VISIBILITY, part, section};
use crate::spelling;
pub use code::Code;
pub use tables::Tables;

/// A dialect that all ops but the module, and all types, are stored in.
pub trait Encode {
    fn tables(&mut self) -> &mut Tables;

    fn ty(&mut self, ty: &Type) -> Result<u64>;

    fn op(&mut self, name: &str, attrs: Attrs, regions: usize) -> Result<Stored>;
}

/// An op as it is stored, with the numbers of its attributes.
pub struct Stored {
    pub name: SmolStr,
    pub properties: Vec<u64>,
    pub attrs: Vec<(SmolStr, u64)>,
}

/// A file that is laid out, and whose constants are still where they were.
pub struct Image {
    tables: Tables,
    ops: Code,
}

impl Image {
    pub fn new(module: &Module, dialect: &mut dyn Encode) -> Result<Image> {
        if let Some(variable) = module.variables.first() {
            bail!("bytecode cannot hold the variable '{}'", variable.name);
        }
        let mut writer = Writer { dialect, numbers: Vec::new() };
        let functions = Code::new(1).varint(0).flagged(module.functions.len() as u64, false);
        let functions = module.functions.iter().try_fold(functions, |code, function| {
            writer.function(code, function).context(format_args!("the function '{}'", function.name))
        })?;

        let (tables, mut attrs) = (dialect.tables(), module.attrs.clone());
        let properties = [spelling::NAME, VISIBILITY].map(|key| match attrs.remove(key) {
            Some(Attr::String(name)) => tables.name(&name) << 1 | 1,
            _ => 0,
        });
        let dict = (!attrs.is_empty()).then(|| tables.text(crate::print::spell(|p| p.dict(&attrs)).as_bytes()));
        let ops =
            header(tables, Code::default().flagged(1, false), MODULE, part::REGIONS, &Loc::Unknown, dict, &properties);
        Ok(Image { ops: isolated(ops, &functions), tables: std::mem::take(tables) })
    }

    pub fn write(&self, producer: &str, out: &mut dyn Write) -> io::Result<()> {
        self.tables.write(producer, &self.ops, out)
    }
}

/// What comes before an op's results. `parts` are those that will follow.
fn header(tables: &mut Tables, code: Code, name: &str, parts: u8, loc: &Loc, dict: Option<u64>, own: &[u64]) -> Code {
    let properties = (!own.is_empty()).then(|| tables.properties(own));
    let parts = parts | dict.map_or(0, |_| part::ATTRS) | properties.map_or(0, |_| part::PROPERTIES);
    let code = code.varint(tables.op_name(name)).raw(&[parts]).varint(tables.location(loc));
    code.varints(dict.as_slice()).varints(properties.as_slice())
}

/// Adds an op's only region, which uses no value from outside.
fn isolated(op: Code, region: &Code) -> Code {
    op.flagged(1, true).section(section::OPS, region)
}

struct Writer<'d> {
    dialect: &'d mut dyn Encode,
    /// The number of each value of the function.
    numbers: Vec<u64>,
}

impl Writer<'_> {
    fn header(&mut self, code: Code, stored: &Stored, parts: u8, loc: &Loc) -> Code {
        let tables = self.dialect.tables();
        let dict = (!stored.attrs.is_empty()).then(|| tables.dict(&stored.attrs));
        header(tables, code, &stored.name, parts, loc, dict, &stored.properties)
    }

    fn function(&mut self, code: Code, function: &Function) -> Result<Code> {
        let mut attrs = spelling::with_signature(function);
        attrs.set(spelling::NAME, function.name.clone());
        attrs.set(FUNCTION_TYPE, super::type_of(function));
        attrs.set(VISIBILITY, SmolStr::from(if function.signature.is_some() { "public" } else { "private" }));
        let stored = self.dialect.op(FUNCTION, attrs, 1)?;
        self.numbers = vec![0; function.graph.value_count()];
        let body = self.region(Code::default(), &function.graph, Graph::ENTRY, 0)?;
        Ok(isolated(self.header(code, &stored, part::REGIONS, &Loc::Unknown), &body))
    }

    fn types(&mut self, graph: &Graph, values: &[Value]) -> Result<Vec<u64>> {
        values.iter().map(|&value| self.dialect.ty(&graph[value].ty)).collect()
    }

    /// The region's own values are numbered from `first`, and those of the regions in it after them all.
    fn region(&mut self, code: Code, graph: &Graph, block: Block, first: u64) -> Result<Code> {
        let (arguments, mut next) = (graph[block].arguments(), first);
        for value in arguments.iter().chain(graph.nodes(block).flat_map(|node| graph[node].results())) {
            (self.numbers[value.index()], next) = (next, next + 1);
        }
        let mut code =
            code.varints(&[1, next - first]).flagged(graph.nodes(block).count() as u64, !arguments.is_empty());
        if !arguments.is_empty() {
            code = code.list(self.types(graph, arguments)?, |code, ty| code.flagged(ty, false)).raw(&[0]);
        }
        let add = |code, node| self.node(code, graph, node, next).map_err(|error| error.at(&graph[node].loc));
        graph.nodes(block).try_fold(code, add)
    }

    fn node(&mut self, code: Code, graph: &Graph, node: Node, next: u64) -> Result<Code> {
        let (data, regions) = (&graph[node], graph[node].regions());
        let stored = self.dialect.op(data.op.name(), data.op.attrs(), regions.len())?;
        let results = self.types(graph, data.results())?;
        let operands = Vec::from_iter(data.operands().iter().map(|operand| self.numbers[operand.index()]));
        let counts = [(part::RESULTS, results.len()), (part::OPERANDS, operands.len()), (part::REGIONS, regions.len())];
        let parts = counts.iter().filter(|(_, count)| *count > 0).map(|(part, _)| part).sum();

        let code = self.header(code, &stored, parts, &data.loc);
        let lists = [results, operands].into_iter().filter(|list| !list.is_empty());
        let code = lists.fold(code, |code, list| code.list(list, Code::varint));
        let code = if regions.is_empty() { code } else { code.flagged(regions.len() as u64, false) };
        regions.iter().try_fold(code, |code, &region| self.region(code, graph, region, next))
    }
}
