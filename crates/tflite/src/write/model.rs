//! The tables of the FlatBuffer.

use flatbuffers::FlatBufferBuilder;
use indexmap::IndexSet;
use litemill_ir::{Attrs, Module, Result, ensure};
use litemill_tensor::{Bytes, Tensor};
use rustc_hash::FxBuildHasher;
use smol_str::SmolStr;

use super::buffers::Buffers;
use super::subgraphs::{Operator, Subgraph};
use super::tables::{Cell, Owner, Table};
use crate::builtins::{CUSTOM, RESHAPE, SECOND_UNION};
use crate::dialect::*;
use crate::releases::{MIN_RUNTIME_VERSION, oldest_runtime};
use crate::schema::{self, OPERATOR, OPTIONS_SLOTS};

/// The first field that held an operator's code has one byte.
const MAX_OLD_CODE: i32 = 127;

/// The custom op whose options hold the position of its code.
const PRECOMPILED: &str = "DISPATCH_OP";

/// Writes a table from its fields, each after its number.
macro_rules! table {
    ($writer:expr; $($slot:literal: $value:expr),*) => {{
        let cells = [$(($slot, Cell::from($value))),*];
        $writer.table(cells)
    }};
}

pub struct Writer<'m> {
    pub out: FlatBufferBuilder<'static>,
    pub module: &'m Module,
    pub buffers: Buffers,
    /// Those of the subgraph that is being written.
    pub tensors: Vec<Option<Table>>,
    /// Each builtin's code with a version of it, and the name of a custom op.
    codes: IndexSet<(i32, i32, Option<SmolStr>), FxBuildHasher>,
}

/// The parts of the file, with their positions.
pub fn lay_out(module: &Module, subgraphs: &[Subgraph]) -> Result<Vec<(usize, Tensor)>> {
    let (out, buffers, codes) = Default::default();
    let mut writer = Writer { out, module, buffers, tensors: Vec::new(), codes };
    let tables = subgraphs.iter().map(|subgraph| writer.subgraph(subgraph)).collect::<Result<Vec<_>>>()?;
    let signatures =
        Vec::from_iter(subgraphs.iter().enumerate().flat_map(|(index, own)| writer.signatures(index, own)));
    let (codes, metadata) = (writer.codes(), writer.metadata()?);
    let buffers = writer.buffers.tables(&mut writer.out);
    let [codes, tables, buffers, metadata, signatures] =
        [codes, tables, buffers, metadata, signatures].map(|all| writer.out.create_vector(&all));
    let description =
        module.attrs.get(DESCRIPTION).unwrap_or(Bytes::from(concat!("litemill ", env!("CARGO_PKG_VERSION"))));
    let (version, description) = (schema::VERSION as usize, writer.text(&description));
    let model = table!(writer; 0: version, 1: codes, 2: tables, 3: description, 4: buffers, 6: metadata, 7: signatures);
    writer.out.finish(model, Some(schema::IDENTIFIER));
    Ok(writer.buffers.place_after(writer.out.finished_data().to_vec()))
}

impl Writer<'_> {
    fn signatures(&mut self, index: usize, subgraph: &Subgraph) -> Vec<Table> {
        let function = subgraph.function;
        let has_key = subgraph.is_body && function.attrs.find(NO_SIGNATURE).is_none();
        let Some(names) = function.signature.as_ref().filter(|_| has_key) else { return Vec::new() };
        let [inputs, outputs] = [(&names.inputs, &subgraph.inputs), (&names.outputs, &subgraph.outputs)].map(|(names, tensors)| {
            let port = |(name, &tensor): (&SmolStr, &i32)| table!(self; 0: self.out.create_string(name), 1: tensor as usize);
            let ports = Vec::from_iter(names.iter().zip(tensors).map(port));
            self.out.create_vector(&ports)
        });
        function
            .names()
            .map(|key| table!(self; 0: inputs, 1: outputs, 2: self.out.create_string(key), 4: index))
            .collect()
    }

    fn codes(&mut self) -> Vec<Table> {
        let codes = std::mem::take(&mut self.codes).into_iter().map(|(code, version, custom)| {
            let numbers = [
                (0, Cell::Byte(code.min(MAX_OLD_CODE) as u8)),
                (2, Cell::Word(version as u32)),
                (3, Cell::Word(code as u32)),
            ];
            let custom = custom.map(|name| (1, self.text(name.as_bytes())));
            self.table(numbers.into_iter().chain(custom))
        });
        codes.collect()
    }

    fn metadata(&mut self) -> Result<Vec<Table>> {
        let (mut all, (name, size)): (Attrs, _) =
            (self.module.attrs.get(METADATA).unwrap_or_default(), MIN_RUNTIME_VERSION);
        all.set(name, Bytes::from(format!("{:\0<size$}", oldest_runtime(self.module))));
        let entries = all.iter().map(|(name, contents)| {
            let buffer = self.buffers.add(&Tensor::vector(contents.read::<Bytes>(name)?));
            Ok(table!(self; 0: self.out.create_string(name), 1: buffer as usize))
        });
        entries.collect()
    }

    fn subgraph(&mut self, subgraph: &Subgraph) -> Result<Table> {
        let function = subgraph.function;
        self.add_tensors(subgraph)?;
        let operator = |operator: &Operator| {
            self.operator(subgraph, operator).map_err(|error| error.at(&function.graph[operator.node].loc))
        };
        let operators = subgraph.operators.iter().map(operator).collect::<Result<Vec<_>>>()?;

        let out = &mut self.out;
        let tensors = out.create_vector(&Vec::from_iter(self.tensors.drain(..).flatten()));
        let (inputs, outputs) = (out.create_vector(&subgraph.inputs), out.create_vector(&subgraph.outputs));
        let name = function.attrs.get(SUBGRAPH_NAME).unwrap_or_else(|_| function.name.clone());
        let name = out.create_string(if subgraph.is_body { &name } else { "region" });
        Ok(table!(self; 0: tensors, 1: inputs, 2: outputs, 3: self.out.create_vector(&operators), 4: name))
    }

    fn operator(&mut self, subgraph: &Subgraph, operator: &Operator) -> Result<Table> {
        let (graph, builtin, attrs) = (&subgraph.function.graph, operator.builtin, &operator.op.attrs);
        let custom: Option<SmolStr> = (*builtin == CUSTOM).then(|| attrs.get(CUSTOM_CODE)).transpose()?;
        ensure!(
            custom.as_deref() != Some(PRECOMPILED),
            "it is compiled for an NPU, whose code cannot move in the file"
        );
        let code = self.codes.insert_full((builtin.code, version(builtin, graph, operator.node), custom)).0;
        let result = graph[operator.node].results().first().map(|&result| &graph[result].ty);
        let (owner, (kind, fields)) = (Owner { result, regions: &operator.regions }, builtin.options);
        let mut cells = self.cells(OPERATOR, attrs, &owner)?;
        let options = self.cells(fields, attrs, &owner)?;
        // Old runtimes take an empty table for a shape that is missing.
        if kind != 0 && (*builtin != RESHAPE || !options.is_empty()) {
            let slot = OPTIONS_SLOTS[usize::from(kind / SECOND_UNION)];
            cells.extend([(slot, Cell::Byte(kind as u8)), (slot + 1, self.table(options).into())]);
        }
        let [inputs, outputs] =
            [&operator.inputs, &operator.outputs].map(|tensors| self.out.create_vector(tensors).into());
        cells.extend([(0, code.into()), (1, inputs), (2, outputs)]);
        Ok(self.table(cells))
    }
}
