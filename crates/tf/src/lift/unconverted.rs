//! Ops that are not converted, but pass types on to their functions or results. These lifts serve only inference.

use litemill_ir::{Attr, Op, Shape, Type};

use super::prelude::*;

/// The types of the elements of the node's first operand, if the op that made it says.
fn elements(n: &Node) -> Option<Vec<Type>> {
    let (graph, mut node) = n.site.source();
    loop {
        node = graph[*graph[node].operands().first()?].node()?;
        let Op::Foreign(op) = &graph[node].op else { return None };
        if op.name != "tf.Identity" {
            let types: Vec<Type> = op.attrs.get("output_types").ok()?;
            let shapes: Vec<Option<Shape>> = op.attrs.get("output_shapes").ok()?;
            let tensor =
                |(ty, shape)| if let Type::Bare(element) = ty { Some(Type::Tensor(element, shape)) } else { None };
            return types.into_iter().zip(shapes).map(tensor).collect();
        }
    }
}

/// Runs a function on some state, an element and the captured operands.
fn run<'b>(n: &Node<'_, 'b>, function: &str, state: &[Val<'b>], captured: &[Val<'b>]) -> Result<Vec<Val<'b>>> {
    let name = n.attr::<Attr>(function)?.function().cloned().unwrap_or_default();
    let callee = n.site.module().function(&name).ok_or_else(|| error!("there is no function '{name}'"))?;
    let count = callee.input_types().len().saturating_sub(state.len() + captured.len());
    let declared = || callee.input_types().skip(state.len()).take(count).map(Type::without_symbols).collect();
    let element = elements(n).filter(|types| types.len() == count).unwrap_or_else(declared);
    let element = Vec::from_iter(element.into_iter().map(|ty| n.b.unknown(ty)));
    n.site.call(&name, &[state, &element, captured].concat())
}

/// An op that makes a dataset of another, with a function.
fn transform<'b>(n: &Node<'_, 'b>, function: &str, captured: &[Val<'b>]) -> Result<Val<'b>> {
    run(n, function, &[], captured).map(|_| n.b.unknown(super::list::list_type(None)))
}

/// The state has the types that the function takes, or more precise ones if the function keeps those.
fn reduce<'b>(n: &Node<'_, 'b>, operands: &[Val<'b>]) -> Result<Vec<Val<'b>>> {
    let (initial, captured) = operands.split_at(n.result_count().min(operands.len()));
    n.b.while_loop(initial, |_| Ok(n.b.unknown(Type::scalar(DType::Bool))), |state| run(n, "f", state, captured))
}

/// Runs each function of an op of XLA on scalars.
fn combine<'b>(n: &Node<'_, 'b>) -> Result<Vec<Val<'b>>> {
    for function in n.attrs.functions().into_iter().filter_map(|name| n.site.module().function(name)) {
        let scalars = function.input_types().filter_map(Type::dtype).map(|dtype| n.b.unknown(Type::scalar(dtype)));
        n.site.call(&function.name, &Vec::from_iter(scalars))?;
    }
    Ok(n.site.declared().map(|ty| n.b.unknown(ty.without_symbols())).collect())
}

lifts!(match op {
    XlaReduce | XlaReduceWindow | XlaVariadicReduceV2 | XlaVariadicSort | XlaScatter | XlaSelectAndScatter =>
        |n, [..]| combine(n)?,
    TPUPartitionedCall => |n, [ref arguments @ .., _]| n.call(&n.attr("f")?, arguments)?,
    TPUReplicatedInput => |n, [first, ref others @ ..]| {
        let common = others.iter().try_fold(first.ty(), |all, x| all.join(&x.ty()))?;
        n.b.unknown(common)
    },
    TPUReplicatedOutput => |n, [x]| vec![x; n.result_count()],
    MapDataset | FlatMapDataset => |n, [_, ref captured @ ..]| transform(n, "f", captured)?,
    ParallelMapDataset | ParallelMapDatasetV2 => |n, [_, ref captured @ .., _]| transform(n, "f", captured)?,
    TakeWhileDataset | FilterDataset => |n, [_, ref captured @ ..]| transform(n, "predicate", captured)?,
    ReduceDataset => |n, [_, ref operands @ ..]| reduce(n, operands)?,
});
