//! Control flow, variables and hash tables.

use indexmap::IndexMap;
use litemill_ir::{Foreign, Graph, Loc, Module, Op, Value, Variable};
use smol_str::format_smolstr;

use super::prelude::*;
use crate::builtins::{ASSIGN_VARIABLE, BLANK, CALL_ONCE, VAR_HANDLE};
use crate::dialect::is_variable;
use crate::spelling::{INIT_FUNCTION, as_in_file};

/// Each node of a module that is an op of this name, with its graph.
fn nodes<'m>(module: &'m Module, name: &'m str) -> impl Iterator<Item = (&'m Graph, litemill_ir::Node)> {
    let graphs = module.functions.iter().map(|function| &function.graph);
    graphs.flat_map(move |graph| {
        graph.nodes_since(0).filter(move |&node| graph[node].op.name() == name).map(move |node| (graph, node))
    })
}

/// The function that fills the variables and the tables.
pub fn initializer(module: &Module) -> Option<Attr> {
    let callee = |attrs: &Attrs| as_in_file("call_once", attrs).find(INIT_FUNCTION).cloned();
    nodes(module, CALL_ONCE.name).find_map(|(graph, node)| callee(&graph[node].op.attrs()))
}

/// The variables that ops assign to, and the variable tensors. They hold zeros until the initializer has run.
pub fn variables(module: &Module) -> Vec<Variable> {
    let assigned = nodes(module, ASSIGN_VARIABLE.name).filter_map(|(graph, node)| {
        let &[handle, value] = graph[node].operands() else { return None };
        let Op::Foreign(Foreign { name, attrs, .. }) = &graph[graph[handle].node()?].op else { return None };
        Some((variable_name(attrs).ok().filter(|_| name == VAR_HANDLE.name)?, &graph[value].ty))
    });
    let tensors = nodes(module, BLANK).filter_map(|(graph, node)| {
        let &value = graph[node].results().first()?;
        Some((state_name(module, graph, value)?, &graph[value].ty))
    });
    let mut types = IndexMap::<SmolStr, Type>::new();
    for (name, ty) in assigned.chain(tensors) {
        let known = types.entry(name).or_insert_with(|| ty.clone());
        *known = known.join(ty).unwrap_or_else(|_| known.clone());
    }
    let variable = |(name, ty): (SmolStr, Type)| {
        let (dtype, shape) = (ty.dtype()?, Vec::from_iter(ty.shape()?.iter().map(|size| size.as_size().unwrap_or(0))));
        let zero = ty.quantization().filter(|_| dtype == DType::I8).map_or(0, |own| own.zero_points[0]);
        Tensor::size_of(dtype, &shape)?;
        Some(Variable {
            name,
            ty: Type::tensor(dtype, ty.dims()),
            initial: Tensor::scalar(dtype, zero).broadcast(&shape),
        })
    };
    types.into_iter().filter_map(variable).collect()
}

fn variable_name(attrs: &Attrs) -> Result<SmolStr> {
    let attrs = as_in_file("var_handle", attrs);
    let [container, name]: [SmolStr; 2] = [attrs.get("container")?, attrs.get("shared_name")?];
    Ok(if container.is_empty() { name } else { format_smolstr!("{container}/{name}") })
}

/// The variable that a variable tensor becomes.
fn state_name(module: &Module, graph: &Graph, value: Value) -> Option<SmolStr> {
    is_variable(graph, value).then_some(())?;
    let function = module.functions.iter().position(|function| std::ptr::eq(&function.graph, graph))?;
    let name = if let Loc::Name(name) = &graph[graph[value].node()?].loc { name } else { "state" };
    Some(format_smolstr!("{name}:{function}:{}", value.index()))
}

fn condition(x: Option<Val<'_>>) -> Result<Val<'_>> {
    Ok(x.ok_or_else(|| error!("the condition is missing"))?.reshape(&[]))
}

fn branch<'b>(n: &Node<'_, 'b>, test: Val<'b>, arguments: &[Val<'b>]) -> Values<'b> {
    n.b.branch(condition(Some(test))?, || n.site.region(0, arguments), || n.site.region(1, arguments))
}

lifts!(match op {
    r#if => |n, [test, ref arguments @ ..]| branch(n, test, arguments)?,
    r#while => |n, [ref initial @ ..]| {
        n.b.while_loop(initial, |state| condition(n.site.region(0, state)?.pop()), |state| n.site.region(1, state))?
    },
    custom_tf => |n, [ref arguments @ ..]| n.site.region(0, arguments)?,
    call_once => |n, []| {
        ensure!(
            initializer(n.site.module()).as_ref() == n.attrs.find(INIT_FUNCTION),
            "a model can have only one initializer"
        )
    },

    pseudo_tensor => |n, []| {
        let (graph, node) = n.site.source();
        let name = graph[node].results().first().and_then(|&value| state_name(n.site.module(), graph, value));
        n.b.emit(Handle { name: name.ok_or_else(|| error!("the tensor is read, but has no value"))? }, &[])
    },
    var_handle => |n, []| n.b.emit(Handle { name: variable_name(n.attrs)? }, &[]),
    read_variable => |n, [_]| n.same_as("ReadVariableOp")?,
    assign_variable => |n, [_, _]| n.same_as("AssignVariableOp")?,

    hashtable => |n, []| {
        let mut attrs = n.attrs.clone();
        attrs.set("shared_name", format_smolstr!("table {}", n.attr::<i64>("table_id")?));
        n.tf("HashTableV2", attrs, &[])?
    },
    hashtable_import => |n, [_, _, _]| n.same_as("LookupTableImportV2")?,
    hashtable_find =>
        |n, [table, keys, default]| n.tf("LookupTableFindV2", Attrs::default(), &[table, keys, default.reshape(&[])])?,
    hashtable_size => |n, [_]| n.same_as("LookupTableSizeV2")?[0].expand(0),
});
