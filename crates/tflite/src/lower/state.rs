//! Variables and hash tables, the subgraph that fills them, and random numbers.

use litemill_ir::{Attr, ElementType, Function, Graph, Module, Op};

use super::prelude::*;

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
        let operands = [table(&b, id), b.constant(keys.clone()), b.constant(Tensor::vector(0..keys.len() as i64))];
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
    Type::Tensor(ElementType::Opaque(text("!tf_type.resource")), Some(shape.into()))
}

fn handle<'b>(b: &'b Builder, variable: &SmolStr) -> Val<'b> {
    // Each subgraph makes its own handles: one that is passed in would be copied.
    let op = foreign(&VAR_HANDLE, attrs! { container: text(""), shared_name: *variable }, Effect::Read);
    b.foreign(op, &[], vec![resource_type(&[])], &[])[0]
}

pub(super) fn read<'b>(s: &Site<'_, 'b>, op: &Read) -> Val<'b> {
    let read = |ty| {
        s.b.foreign(
            foreign(&READ_VARIABLE, Attrs::default(), Effect::Read),
            &[handle(s.b, &op.variable)],
            vec![ty],
            &[],
        )[0]
    };
    if op.ty.static_shape().is_some() {
        return read(s.y().ty());
    }
    // The kernel resizes its result only if that is declared without a rank.
    let value = read(Type::unranked(s.y().dtype()));
    emit(s.b, &RESHAPE, Attrs::default(), &[value, shape_of(value, s.y().rank())], s.y().ty())
}

pub(super) fn write<'b>(op: &Write, value: Val<'b>) -> Vec<Val<'b>> {
    let b = value.builder();
    b.foreign(
        foreign(&ASSIGN_VARIABLE, Attrs::default(), Effect::Write),
        &[handle(b, &op.variable), value],
        Vec::new(),
        &[],
    )
}

fn table(b: &Builder, id: usize) -> Val<'_> {
    let attrs = attrs! { table_id: id as i32, key_dtype: DType::String, value_dtype: DType::I64 };
    b.foreign(foreign(&HASHTABLE, attrs, Effect::Read), &[], vec![resource_type(&[Dim::ONE])], &[])[0]
}

pub(super) fn look_up<'b>(s: &Site<'_, 'b>, op: &Lookup, keys: Val<'b>) -> Val<'b> {
    let id = s.lowering.tables.iter().position(|own| *own == op.keys).unwrap_or_default();
    let operands = [table(s.b, id), keys, s.b.constant(Tensor::vector([-1i64]))];
    s.b.foreign(foreign(&HASHTABLE_FIND, Attrs::default(), Effect::Read), &operands, vec![s.y().ty()], &[])[0]
}

pub(super) fn random<'b>(s: &Site<'_, 'b>, op: &Random, shape: Val<'b>) -> Val<'b> {
    let builtin = if op.normal { &RANDOM_STANDARD_NORMAL } else { &RANDOM_UNIFORM };
    let op = foreign(builtin, attrs! { seed: op.seeds[0], seed2: op.seeds[1] }, Effect::Read);
    s.b.foreign(op, &[int32(shape).flatten()], vec![s.y().ty()], &[])[0]
}
