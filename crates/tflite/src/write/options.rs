//! The options table of an operator, from its attributes.

use flatbuffers::{FlatBufferBuilder, TableFinishedWIPOffset, WIPOffset};
use litemill_ir::{Attr, Module, Result, error};
use smol_str::SmolStr;

use super::subgraphs::{Operator, Subgraph};
use crate::builtins::{Field, type_code};

/// Where a table's field is described.
pub fn slot(field: usize) -> u16 {
    4 + 2 * field as u16
}

/// Every field is written, since the defaults of some are not usable.
pub fn write(
    out: &mut FlatBufferBuilder,
    module: &Module,
    subgraph: &Subgraph,
    operator: &Operator,
) -> Result<WIPOffset<TableFinishedWIPOffset>> {
    let (attrs, fields, graph) = (&operator.op.attrs, operator.builtin.options.1, &subgraph.function.graph);
    let texts = fields.iter().filter(|(_, field)| matches!(field, Field::Text));
    let texts =
        texts.map(|(name, _)| Ok(out.create_string(&attrs.get::<SmolStr>(name)?))).collect::<Result<Vec<_>>>()?;
    let (mut texts, table) = (texts.into_iter(), out.start_table());
    for (index, &(name, field)) in fields.iter().enumerate() {
        let (slot, invalid) = (slot(index), || error!("the attribute '{name}' has no value that the file can hold"));
        match field {
            Field::Unused => (),
            Field::Int => out.push_slot_always(slot, attrs.get::<i32>(name)?),
            Field::Long => out.push_slot_always(slot, attrs.get::<i64>(name)?),
            Field::Float => out.push_slot_always(slot, attrs.get::<f32>(name)?),
            Field::Flag => out.push_slot_always(slot, attrs.get::<bool>(name)?),
            Field::Text => out.push_slot_always(slot, texts.next().ok_or_else(invalid)?),
            Field::Choice(choices) => {
                let chosen: SmolStr = attrs.get(name)?;
                out.push_slot_always(
                    slot,
                    choices.iter().position(|choice| *choice == chosen).ok_or_else(invalid)? as i8,
                );
            }
            Field::ResultType => {
                let dtype = graph[operator.node].results().first().and_then(|&result| graph[result].ty.dtype());
                out.push_slot_always(slot, dtype.and_then(type_code).ok_or_else(invalid)?);
            }
            Field::ElementType => out.push_slot_always(slot, type_code(attrs.get(name)?).ok_or_else(invalid)?),
            Field::Region(region) => {
                out.push_slot_always(slot, *operator.regions.get(region).ok_or_else(invalid)? as i32)
            }
            Field::Function => {
                let is_named =
                    |function: &litemill_ir::Function| attrs.find(name) == Some(&Attr::Function(function.name.clone()));
                out.push_slot_always(slot, module.functions.iter().position(is_named).ok_or_else(invalid)? as i32);
            }
        }
    }
    Ok(out.end_table(table))
}
