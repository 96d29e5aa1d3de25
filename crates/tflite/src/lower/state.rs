//! Variables and hash tables, the subgraph that fills them, and random numbers.

use litemill_ir::{Attr, ElementType, Function, Graph, Module, Op, error};
use rustc_hash::FxHashMap;

use super::prelude::*;
use crate::dialect::RESOURCE;

const INITIALIZER: &str = "litemill.initialize";

/// The keys of each table that any function looks into.
pub(super) fn tables(module: &Module) -> Vec<Tensor> {
    let ops =
        module.functions.iter().flat_map(|function| function.graph.nodes_since(0).map(|node| &function.graph[node].op));
    let keys: indexmap::IndexSet<_> =
        ops.filter_map(|op| if let Op::Lookup(op) = op { Some(&op.keys) } else { None }).collect();
    keys.into_iter().cloned().collect()
}

pub(super) fn initializer(module: &Module, tables: &[Tensor]) -> Option<Function> {
    let b = Builder::default();
    for (id, keys) in tables.iter().enumerate() {
        let operands =
            [table(&b, module, id), b.constant(keys.clone()), b.constant(Tensor::vector(0..keys.len() as i64))];
        b.foreign(foreign(&HASHTABLE_IMPORT, Attrs::default(), Effect::Write), &operands, Vec::new(), &[]);
    }
    for variable in &module.variables {
        b.emit_all(Write { variable: variable.name.clone() }, &[b.constant(variable.initial.clone())]).ok()?;
    }
    let is_needed = b.graph().node_count() > 0;
    b.ret(&[]);
    is_needed.then(|| Function { name: INITIALIZER.into(), graph: b.finish(), ..Function::default() })
}

pub(super) fn call_initializer(b: &Builder) {
    let first = b.graph().nodes(Graph::ENTRY).next();
    first.inspect(|&first| b.move_before(first));
    b.foreign(
        foreign(&CALL_ONCE, attrs! { session_init_function: Attr::Function(INITIALIZER.into()) }, Effect::Write),
        &[],
        Vec::new(),
        &[],
    );
}

fn resource_type(shape: &[Dim]) -> Type {
    Type::Tensor(ElementType::Opaque(text(RESOURCE)), Some(shape.into()))
}

fn handle<'b>(b: &'b Builder, variable: &SmolStr) -> Val<'b> {
    let op = foreign(&VAR_HANDLE, attrs! { container: text(""), shared_name: *variable }, Effect::Read);
    b.foreign(op, &[], vec![resource_type(&[])], &[])[0]
}

/// Leaves one handle for each variable in each subgraph. XNNPACK takes two handles for two variables.
pub(super) fn merge_handles(b: &Builder) {
    let (nodes, mut first) = (b.graph().walk(Graph::ENTRY), FxHashMap::default());
    for node in nodes.into_iter().filter(|&node| b.graph()[node].op.name() == VAR_HANDLE.name) {
        let (key, own) = ((b.graph()[node].block(), b.graph()[node].op.clone()), b.results(node)[0]);
        b.replace(own, *first.entry(key).or_insert(own));
    }
}

/// The type that a variable is kept in. XNNPACK takes over variables of floats, but cannot change their shapes.
fn stored_type(s: &Site, variable: &str) -> Result<DType> {
    let declared = &s.lowering.module.variable(variable).ok_or_else(|| error!("there is no variable '{variable}'"))?.ty;
    Ok(match (declared.ranked()?.0, declared.static_shape()) {
        (DType::String, _) => bail!("LiteRT cannot keep strings in a variable"),
        (DType::F32, None) => DType::I32,
        (DType::F16 | DType::BF16, None) => DType::I16,
        (dtype, _) => dtype,
    })
}

pub(super) fn read<'b>(s: &Site<'_, 'b>, op: &Read) -> Result<Val<'b>> {
    let (builtin, stored) = (foreign(&READ_VARIABLE, Attrs::default(), Effect::Read), stored_type(s, &op.variable)?);
    let read = |ty| s.b.foreign(builtin, &[handle(s.b, &op.variable)], vec![ty], &[])[0];
    if op.ty.static_shape().is_some() {
        return Ok(read(s.y().ty()));
    }
    // The kernel resizes its result only if that is declared without a rank.
    let (value, ty) = (read(Type::unranked(stored)), Type::tensor(stored, s.y().shape().iter()));
    let ranked = emit(s.b, &RESHAPE, Attrs::default(), &[value, shape_of(value, s.y().rank())], ty);
    Ok(ranked.apply(Bitcast { to: s.y().dtype() }))
}

pub(super) fn write<'b>(s: &Site<'_, 'b>, op: &Write, value: Val<'b>) -> Result<Vec<Val<'b>>> {
    let stored = value.apply(Bitcast { to: stored_type(s, &op.variable)? });
    let builtin = foreign(&ASSIGN_VARIABLE, Attrs::default(), Effect::Write);
    Ok(s.b.foreign(builtin, &[handle(s.b, &op.variable), stored], Vec::new(), &[]))
}

/// The runtime numbers variables from 0, and keeps them in one map with the tables.
fn table<'b>(b: &'b Builder, module: &Module, index: usize) -> Val<'b> {
    let id = module.variables.len() + index;
    let attrs = attrs! { table_id: id as i32, key_dtype: DType::String, value_dtype: DType::I64 };
    b.foreign(foreign(&HASHTABLE, attrs, Effect::Read), &[], vec![resource_type(&[Dim::ONE])], &[])[0]
}

pub(super) fn look_up<'b>(s: &Site<'_, 'b>, op: &Lookup, keys: Val<'b>) -> Val<'b> {
    let id = s.lowering.tables.iter().position(|own| *own == op.keys).unwrap_or_default();
    let operands = [table(s.b, s.lowering.module, id), keys, s.b.constant(Tensor::vector([-1i64]))];
    s.b.foreign(foreign(&HASHTABLE_FIND, Attrs::default(), Effect::Read), &operands, vec![s.y().ty()], &[])[0]
}

pub(super) fn random<'b>(s: &Site<'_, 'b>, op: &Random, shape: Val<'b>) -> Val<'b> {
    let builtin = if op.normal { &RANDOM_STANDARD_NORMAL } else { &RANDOM_UNIFORM };
    // With any other seed, the kernel starts its sequence again whenever a shape changes.
    let op = foreign(builtin, attrs! { seed: 0i64, seed2: 0i64 }, Effect::Read);
    s.b.foreign(op, &[int32(shape).flatten()], vec![s.y().ty()], &[])[0]
}
