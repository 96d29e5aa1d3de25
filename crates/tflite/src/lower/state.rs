//! Variables, and the subgraph that gives them their first values.

use litemill_ir::{Attr, ElementType, Function, Graph, Module};

use super::prelude::*;

const INITIALIZER: &str = "litemill.initialize";

pub(super) fn initializer(module: &Module) -> Option<Function> {
    let b = Builder::default();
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
    s.b.foreign(
        foreign(&READ_VARIABLE, Attrs::default(), Effect::Read),
        &[handle(s.b, &op.variable)],
        vec![s.y().ty()],
        &[],
    )[0]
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
