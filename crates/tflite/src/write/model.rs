//! The tables of the FlatBuffer.

use flatbuffers::{FlatBufferBuilder, TableFinishedWIPOffset, WIPOffset};
use indexmap::IndexSet;
use litemill_ir::{Dim, ElementType, Loc, Module, Result, Signature, Type, error};
use litemill_tensor::Tensor;
use rustc_hash::FxBuildHasher;
use smol_str::SmolStr;

use super::buffers::Buffers;
use super::options::{self, slot};
use super::subgraphs::{Operator, Subgraph, constant};
use crate::builtins::{RESOURCE_TYPE_CODE, type_code};

const SCHEMA_VERSION: u32 = 3;

/// The first field that held an operator's code has one byte.
const MAX_OLD_CODE: i32 = 127;

type Table = WIPOffset<TableFinishedWIPOffset>;

/// Writes a table from its fields, each after its number. One after a `?` is left out if it is `None`.
macro_rules! table {
    ($out:expr; $($slot:literal: $value:expr),* $(; $(? $optional_slot:literal: $optional:expr),*)?) => {{
        let table = $out.start_table();
        $($(if let Some(value) = $optional {
            $out.push_slot_always(slot($optional_slot), value);
        })*)?
        $($out.push_slot_always(slot($slot), $value);)*
        $out.end_table(table)
    }};
}

struct Writer<'m> {
    out: FlatBufferBuilder<'static>,
    module: &'m Module,
    buffers: Buffers,
    /// Each builtin's code with a version of it.
    codes: IndexSet<(i32, i32), FxBuildHasher>,
}

/// The parts of the file, with their positions.
pub fn lay_out(module: &Module, subgraphs: &[Subgraph]) -> Result<Vec<(usize, Tensor)>> {
    let mut writer =
        Writer { out: FlatBufferBuilder::new(), module, buffers: Buffers::default(), codes: IndexSet::default() };
    let tables = subgraphs.iter().map(|subgraph| writer.subgraph(subgraph)).collect::<Result<Vec<_>>>()?;
    let Writer { mut out, mut buffers, codes, .. } = writer;

    let mut signatures = Vec::new();
    for (index, subgraph) in subgraphs.iter().enumerate() {
        let Some(names) = signature(subgraph) else { continue };
        let inputs = tensor_map(&mut out, &names.inputs, &subgraph.inputs);
        let outputs = tensor_map(&mut out, &names.outputs, &subgraph.outputs);
        let (inputs, outputs) = (out.create_vector(&inputs), out.create_vector(&outputs));
        for name in subgraph.function.names() {
            let key = out.create_string(name);
            signatures.push(table!(out; 0: inputs, 1: outputs, 2: key, 4: index as u32));
        }
    }
    let codes = Vec::from_iter(
        codes.iter().map(|&(code, version)| table!(out; 2: version, 3: code, 0: code.min(MAX_OLD_CODE) as i8)),
    );
    let buffer_tables = buffers.tables(&mut out);
    let [codes, tables, buffer_tables, signatures] =
        [codes, tables, buffer_tables, signatures].map(|all| out.create_vector(&all));
    let description = out.create_string(concat!("litemill ", env!("CARGO_PKG_VERSION")));
    let model = table!(out; 0: SCHEMA_VERSION, 1: codes, 2: tables, 3: description, 4: buffer_tables, 7: signatures);
    out.finish(model, Some("TFL3"));
    Ok(buffers.place_after(out.finished_data().to_vec()))
}

fn signature<'m>(subgraph: &Subgraph<'m>) -> Option<&'m Signature> {
    subgraph.function.signature.as_ref().filter(|_| subgraph.is_body)
}

fn tensor_map(out: &mut FlatBufferBuilder, names: &[SmolStr], tensors: &[i32]) -> Vec<Table> {
    let entry = |(name, &tensor): (&SmolStr, &i32)| {
        let name = out.create_string(name);
        table!(out; 0: name, 1: tensor as u32)
    };
    names.iter().zip(tensors).map(entry).collect()
}

impl Writer<'_> {
    fn subgraph(&mut self, subgraph: &Subgraph) -> Result<Table> {
        let graph = &subgraph.function.graph;
        let mut names: Vec<SmolStr> =
            Vec::from_iter(subgraph.tensors.iter().map(
                |&value| match graph[value].node().map(|node| &graph[node].loc) {
                    Some(Loc::Name(name)) => name.clone(),
                    _ => SmolStr::default(),
                },
            ));
        if let Some(signature) = signature(subgraph) {
            let ends =
                subgraph.inputs.iter().zip(&signature.inputs).chain(subgraph.outputs.iter().zip(&signature.outputs));
            ends.for_each(|(&tensor, name)| names[tensor as usize] = name.clone());
        }
        let tensor = |(&value, name): (&litemill_ir::Value, &SmolStr)| {
            self.tensor(name, &graph[value].ty, constant(graph, value))
                .map_err(|error| error.at(&Loc::Name(name.clone())))
        };
        let tensors = subgraph.tensors.iter().zip(&names).map(tensor).collect::<Result<Vec<_>>>()?;
        let operator = |operator: &Operator| {
            self.operator(subgraph, operator).map_err(|error| error.at(&graph[operator.node].loc))
        };
        let operators = subgraph.operators.iter().map(operator).collect::<Result<Vec<_>>>()?;

        let out = &mut self.out;
        let (tensors, operators) = (out.create_vector(&tensors), out.create_vector(&operators));
        let (inputs, outputs) = (out.create_vector(&subgraph.inputs), out.create_vector(&subgraph.outputs));
        let name = out.create_string(if subgraph.is_body { &subgraph.function.name } else { "region" });
        Ok(table!(out; 0: tensors, 1: inputs, 2: outputs, 3: operators, 4: name))
    }

    fn tensor(&mut self, name: &str, ty: &Type, value: Option<Tensor>) -> Result<Table> {
        let code = match ty {
            Type::Tensor(ElementType::Opaque(text), Some(_)) if text == "!tf_type.resource" => Some(RESOURCE_TYPE_CODE),
            _ => ty.dtype().and_then(type_code),
        };
        let code = code.ok_or_else(|| error!("a tensor of LiteRT cannot be {ty}"))?;
        let sizes = |dynamic: i32| -> Result<Vec<i32>> {
            let size = |dim: &Dim| dim.as_const().map_or(Ok(dynamic), i32::try_from);
            ty.dims().map(size).collect::<Result<_, _>>().map_err(|_| error!("{ty} has an axis too long for LiteRT"))
        };
        let (out, buffer) = (&mut self.out, value.map(|value| self.buffers.add(&value)));
        let (concrete, open) = (sizes(1)?, sizes(-1)?);
        let signature = (open != concrete).then(|| out.create_vector(&open));
        let quantization = ty.quantization().map(|own| {
            let scales = out.create_vector_from_iter(own.scales.iter().map(|scale| scale.0 as f32));
            let zero_points = out.create_vector(&own.zero_points);
            table!(out; 2: scales, 3: zero_points, 6: own.axis.unwrap_or_default() as i32)
        });
        let (shape, name) = (out.create_vector(&concrete), out.create_string(name));
        Ok(
            table!(out; 0: shape, 3: name, 1: code, 8: ty.shape().is_some(); ? 2: buffer, ? 4: quantization, ? 7: signature),
        )
    }

    fn operator(&mut self, subgraph: &Subgraph, operator: &Operator) -> Result<Table> {
        let (graph, builtin, out) = (&subgraph.function.graph, operator.builtin, &mut self.out);
        let types = Vec::from_iter(graph[operator.node].operands().iter().map(|&operand| graph[operand].ty.clone()));
        let code = self.codes.insert_full((builtin.code, builtin.version(&operator.op.attrs, &types))).0 as u32;
        let kind = Some(builtin.options.0).filter(|&kind| kind != 0);
        let options = kind.map(|_| options::write(out, self.module, subgraph, operator)).transpose()?;
        let (inputs, outputs) = (out.create_vector(&operator.inputs), out.create_vector(&operator.outputs));
        Ok(table!(out; 0: code, 1: inputs, 2: outputs; ? 4: options, ? 3: kind))
    }
}
