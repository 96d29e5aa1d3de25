//! Branches, loops, and the results of blocks.

use litemill_ir::Graph;

use super::layout::constant_shape;
use super::prelude::*;

pub(super) fn with_regions<'b>(s: &Site<'_, 'b>, builtin: &'static Builtin) -> Result<Option<Vec<Val<'b>>>> {
    let regions = s.b.graph()[s.node].regions().to_vec();
    regions.into_iter().for_each(|region| s.lowering.block(region));
    s.become_foreign(builtin.name, Attrs::default(), Effect::None)
}

/// Gives each result of a block a tensor that is computed there and is nothing else.
///
/// A signature's outputs need their own names, and the runtime hands buffers between subgraphs by swapping them.
pub(super) fn own_results(b: &Builder) {
    let nodes = b.graph().walk(Graph::ENTRY);
    let regions = Vec::from_iter(nodes.into_iter().flat_map(|node| b.graph()[node].regions().to_vec()));
    for block in regions.into_iter().chain([Graph::ENTRY]) {
        let Some(last) = b.graph()[block].last() else { continue };
        let (results, arguments) = (b.operands(last), b.graph()[block].arguments().to_vec());
        b.move_before(last);
        let own = Vec::from_iter(results.iter().enumerate().map(|(index, &x)| {
            let is_local = x
                .node()
                .is_some_and(|node| b.graph()[node].block() == Some(block) && b.graph()[node].op.name() != CONSTANT);
            let is_passed_on = block != Graph::ENTRY && results.len() == arguments.len() && arguments[index] == x.id();
            if is_passed_on || is_local && !results[..index].contains(&x) { x } else { copy(x) }.id()
        }));
        b.edit(|graph| graph.set_operands(last, &own));
    }
}

fn copy(x: Val) -> Val {
    let b = x.builder();
    let shape = constant_shape(b, &x.shape()).map(whole);
    let shape = shape.unwrap_or_else(|| emit(b, &SHAPE, Attrs::default(), &[x], Type::tensor(DType::I32, [x.rank()])));
    emit(b, &RESHAPE, Attrs::default(), &[x, shape], x.ty())
}
