//! Asks an op's lift whether a node is invalid.

use std::cell::{Cell, RefCell};

use litemill_ir::allowed::{Held, Use};
use litemill_ir::{
    Builder, ElementType, Error, Fault, Function, Graph, Module, Node, Place, Result, Site, Translate, Type, Val,
    ValueMap, ensure, error, probe,
};
use litemill_tensor::{DType, Tensor};

/// With more operands of no rank, or beside a higher rank, the ranks that are supposed might all be too low.
const MAX_UNRANKED: usize = 2;
const MAX_RANK_BESIDE_UNRANKED: usize = 5;

/// Whether the op is of `tf` or `tfl`, where only the table speaks of element types.
fn is_tensorflow(op: &Use) -> bool {
    op.op.name.starts_with("tf")
}

/// The value of an operand, if the dialect looks at it. StableHLO keeps in attributes what must be constant.
pub fn constant<'a>(op: &Use<'a>, operand: usize) -> Option<&'a Tensor> {
    is_tensorflow(op).then(|| op.constant(operand))?
}

fn condemns(op: &Use, error: &Error) -> bool {
    error.fault == Fault::Invalid || error.fault == Fault::MixedTypes && !is_tensorflow(op)
}

/// A node is invalid only if it is for every rank that its operands may have.
pub fn check(op: &Use, held: Held, lifter: &dyn Translate) -> Result<()> {
    let Some((function, node)) = (held > Held::Not && can_be_decided(op)).then(|| isolate(op)).flatten() else {
        return Ok(());
    };
    let declared = Vec::from_iter(function.graph[node].results().iter().map(|&result| &function.graph[result].ty));
    let (is_acquitted, lifted) = (Cell::new(false), RefCell::new(Vec::new()));
    let outcomes = probe(
        (&Module::default(), &function, node),
        lifter,
        |b| operands(b, op, &function),
        |site| {
            site.suppose_ranks(|site| {
                ensure!(!is_acquitted.get(), "there is no need to go on");
                let outcome = lift(site, lifter).and_then(|results| {
                    let types = Vec::from_iter(results.iter().map(|y| y.ty()));
                    lifted.borrow_mut().push(Vec::from_iter(types.iter().map(|ty| ty.without_symbols())));
                    if held == Held::ToResults { conform(&types, &declared) } else { Ok(()) }
                });
                is_acquitted.set(outcome.as_ref().err().is_none_or(|error| !condemns(op, error)));
                outcome.map(|()| Vec::new())
            })
        },
    );
    // Results that follow the rank might fit at a higher one.
    if is_acquitted.get() || lifted.borrow().windows(2).any(|pair| pair[0] != pair[1]) {
        return Ok(());
    }
    most_telling(outcomes.into_iter().filter_map(Result::err).collect()).map_or(Ok(()), Err)
}

fn can_be_decided(op: &Use) -> bool {
    let unranked = op.operands().filter(|ty| matches!(ty, Type::Tensor(_, None))).count();
    let is_low = |ty: &Type| ty.dims().count() <= MAX_RANK_BESIDE_UNRANKED;
    let is_short = |index| constant(op, index).is_none_or(|value| value.len() <= MAX_RANK_BESIDE_UNRANKED);
    unranked == 0
        || unranked <= MAX_UNRANKED
            && op.operands().chain(op.results()).all(is_low)
            && (0..op.operands().len()).all(is_short)
}

/// The node in a function of its own, on real numbers in place of quantized ones. The table has checked those.
fn isolate(op: &Use) -> Option<(Function, Node)> {
    let plain = |ty: &Type| match ty.without_symbols() {
        Type::Tensor(ElementType::Quantized(_), shape) => Some(Type::Tensor(ElementType::Plain(DType::F32), shape)),
        ty => ty.dtype().map(|_| ty),
    };
    let (mut graph, operands) = (Graph::default(), op.graph[op.node].operands());
    let arguments = op.operands().map(|ty| Some(graph.add_argument(Graph::ENTRY, plain(ty)?)));
    let mut map = ValueMap::from_iter(operands.iter().copied().zip(arguments.collect::<Option<Vec<_>>>()?));
    op.graph.captures(op.regions()).is_empty().then_some(())?;
    let node = graph.copy_nodes(Place::End(Graph::ENTRY), op.graph, &[op.node], &mut map).pop()?;
    for result in graph[node].results().to_vec() {
        graph[result].ty = plain(&graph[result].ty)?;
    }
    Some((Function { graph, ..Function::default() }, node))
}

fn operands<'b>(b: &'b Builder, op: &Use, function: &Function) -> Vec<Val<'b>> {
    let build = |(index, ty): (usize, &Type)| match constant(op, index) {
        Some(value) => b.constant(value.clone()),
        None => b.unknown(ty.clone()),
    };
    function.input_types().enumerate().map(build).collect()
}

fn lift<'b>(site: &Site<'_, 'b>, lifter: &dyn Translate) -> Result<Vec<Val<'b>>> {
    let results = site.b.attempt(|| lifter.translate(site).unwrap_or(Err(error!(Unsupported: "it has no lift"))))?;
    let expected = site.declared().len();
    ensure!(results.len() == expected, "it has {expected} results, but should have {}", results.len());
    Ok(results)
}

/// Element types are the table's concern.
fn conform(lifted: &[Type], declared: &[&Type]) -> Result<()> {
    for (index, (lifted, declared)) in lifted.iter().zip(declared).enumerate() {
        let (Some(found), Some(stated)) = (lifted.shape(), declared.shape()) else { continue };
        let mut pairs = found.iter().zip(stated.iter()).filter_map(|(found, size)| Some((found, size.as_const()?)));
        let fits = found.len() == stated.len() && pairs.all(|(found, size)| found.equals(size) != Some(false));
        ensure!(fits, "result {index} is {declared}, but its operands give {}", lifted.without_symbols());
    }
    Ok(())
}

/// An error that comes at several ranks is not about the rank.
fn most_telling(errors: Vec<Error>) -> Option<Error> {
    let count = |error: &Error| errors.iter().filter(|other| other.message == error.message).count();
    errors.iter().max_by_key(|error| count(error)).cloned()
}
