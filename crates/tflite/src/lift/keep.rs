//! Chooses the ops that are optimized on the way from LiteRT to LiteRT. The others go through untouched.
//!
//! Another kernel for a quantized op would round otherwise, and another for a fused op would be slower. So an op is
//! lifted only if it is folded away, or if lowering has the same builtin for it.

use litemill_ir::{Builder, Graph, Value};

use super::lift;
use super::prelude::*;
use super::quantized::COPYING;
use crate::builtins::*;
use crate::dialect::{NONE, UNFIT, is_variable, notes};

/// How much larger than its operands a folded constant may be.
const MAX_GROWTH: usize = 1 << 10;

/// Lowering reaches these only through reshapes, casts or guards, and no rule gains from seeing them.
static ADAPTED: [&Builtin; 9] = [
    &ARG_MAX,
    &ARG_MIN,
    &SCATTER_ND,
    &UNSORTED_SEGMENT_PROD,
    &UNSORTED_SEGMENT_MAX,
    &UNSORTED_SEGMENT_MIN,
    &RFFT2D,
    &REAL,
    &IMAG,
];

pub fn opaque<'b>(
    b: &'b Builder,
    op: &str,
    settings: Attrs,
    operands: &[Val<'b>],
    results: Vec<Type>,
    stateful: bool,
) -> Values<'b> {
    b.emit_all(Opaque { op: op.into(), settings, results, stateful }, operands)
}

fn values(graph: &Graph, node: litemill_ir::Node) -> impl Iterator<Item = Value> {
    graph[node].operands().iter().chain(graph[node].results()).copied()
}

/// Whether one of a node's tensors is sparse, or has scales that its type does not tell.
fn is_encoded(graph: &Graph, node: litemill_ir::Node) -> bool {
    let is_scaled = |own: Attrs| own.find("scale").or(own.find("details")).is_some();
    values(graph, node)
        .map(|value| notes(graph, value))
        .any(|notes| notes.get("quantization").is_ok_and(is_scaled) || notes.find("sparsity").is_some())
}

fn is_quantized(graph: &Graph, node: litemill_ir::Node) -> bool {
    values(graph, node).any(|value| graph[value].ty.quantization().is_some())
}

/// Whether a node works on numbers just as they are stored, so that any kernel for it gives the same.
pub fn is_plain(graph: &Graph, node: litemill_ir::Node) -> bool {
    let fills_state = graph[node].results().iter().any(|&result| is_variable(graph, result));
    !is_encoded(graph, node) && !is_quantized(graph, node) && graph[node].op.name() != DEQUANTIZE.name && !fills_state
}

pub fn rewrite<'b>(n: &Node<'_, 'b>) -> Values<'b> {
    let ((graph, node), name) = (n.site.source(), n.site.op.name());
    if name == IF.name || name == WHILE.name {
        return lift(n);
    }
    ensure!(graph[node].regions().is_empty(), "it has regions");
    let (is_encoded, is_quantized) = (is_encoded(graph, node), is_quantized(graph, node));
    let is_plain = is_plain(graph, node) && !n.operands.iter().any(|&x| is_weights(x));
    let stateful = is_stateful(n);
    ensure!(name != RESHAPE.name || !n.operands.is_empty() && n.declared().is_ok(), "it has nothing to reshape");
    if name == CONSTANT && is_plain {
        return lift(n);
    }
    if n.attrs.find(UNFIT).is_some() && !stateful {
        let operands = Vec::from_iter(n.operands.iter().map(|&x| value(x).map_or(x, |value| n.b.constant(value))));
        if let Ok(results) = n.b.attempt(|| lift(&Node { operands: &operands, ..*n })) {
            return Ok(results);
        }
    }
    if let Some(folded) = (is_quantized && !is_encoded).then(|| copied_constants(n)).flatten() {
        return folded;
    }

    let lifted = (!stateful && name != CONSTANT).then(|| n.b.attempt(|| lift(n)).ok()).flatten();
    let lifted = lifted.filter(|results| results.len() == n.site.declared().len());
    if let Some(results) = lifted.clone().filter(|results| is_plain && comes_back(n, results)) {
        return Ok(results);
    }
    // The runtime finds the shapes of results as it runs, so those in the file may be stale.
    let ty = |(index, declared): (usize, &Type)| match (declared, &lifted) {
        (Type::Tensor(element, _), Some(results)) => {
            Type::Tensor(element.clone(), results[index].ty().without_symbols().shape().cloned())
        }
        _ => declared.clone(),
    };
    let whole = |(&x, ty): (&Val<'b>, &Type)| x.constant().map_or(Ok(x), |value| constant(n.b, value, ty));
    let operands = n.operands.iter().zip(n.declared_operands()).map(whole).collect::<Result<Vec<_>>>()?;
    opaque(n.b, name, n.attrs.clone(), &operands, n.site.declared().enumerate().map(ty).collect(), stateful)
}

/// A constant that is written as it is.
fn constant<'b>(b: &'b Builder, value: Tensor, like: &Type) -> Result<Val<'b>> {
    let ty = like.quantization().map_or(Type::of(&value), |grid| Type::of(&value).quantized(grid));
    Ok(opaque(b, CONSTANT, attrs! { value: value }, &[], vec![ty], false)?[0])
}

/// What a constant stores, whether or not it is kept as it was read.
fn value(x: Val) -> Option<Tensor> {
    x.constant().or_else(|| x.def().filter(|(Opaque { op, .. }, [])| op == CONSTANT)?.0.settings.get("value").ok())
}

/// Whether the runtime makes `x` once, from constants. Its users have the kernels that need constant weights.
fn is_weights(x: Val) -> bool {
    x.def_any().is_some_and(|(Opaque { op, .. }, operands)| {
        [DEQUANTIZE.name, DENSIFY.name].contains(&op.as_str())
            && operands
                .iter()
                .all(|x| x.def_any().is_some_and(|(Opaque { op, .. }, _)| op == CONSTANT || op == DENSIFY.name))
    })
}

/// Also true of what only stands for a tensor, so that two are never merged.
fn is_stateful(n: &Node) -> bool {
    let (name, (graph, node)) = (n.site.op.name(), n.site.source());
    let is_state = |x: &Val| x.def().is_some_and(|(Opaque { op, .. }, [])| op == BLANK);
    let is_resource = |ty: &Type| ty.dtype().is_none() && *ty != NONE;
    [BLANK, NO_VALUE, CUSTOM.name, CALL_ONCE.name, RANDOM_UNIFORM.name, RANDOM_STANDARD_NORMAL.name, MULTINOMIAL.name]
        .contains(&name)
        || n.attrs.iter().any(|(_, attr)| matches!(attr, Attr::Function(_)))
        || n.operands.iter().any(is_state)
        || values(graph, node).any(|value| is_variable(graph, value))
        || n.declared_operands().chain(n.site.declared()).any(is_resource)
}

/// Folds an op that only rearranges a quantized constant, such as a gather from a table of int4.
fn copied_constants<'b>(n: &Node<'_, 'b>) -> Option<Values<'b>> {
    let is_per_tensor = |ty: &Type| ty.quantization().is_none_or(|own| own.axis.is_none());
    (COPYING.contains(&n.name) && n.site.declared().all(is_per_tensor)).then_some(())?;
    let operands = n.operands.iter().map(|&x| Some(n.b.constant(value(x)?))).collect::<Option<Vec<_>>>()?;
    let n = &Node { operands: &operands, ..*n };
    let results = n.b.attempt(|| lift(n)).ok().filter(|results| is_folded(n, results))?;
    let results = results.iter().filter_map(|y| y.constant()).zip(n.site.declared());
    Some(results.map(|(value, ty)| constant(n.b, value, ty)).collect())
}

fn is_folded(n: &Node, results: &[Val]) -> bool {
    let bytes =
        |all: &[Val]| all.iter().map(|x| x.constant().map(|value| value.compact().byte_len())).sum::<Option<usize>>();
    bytes(results).is_some_and(|after| after <= bytes(n.operands).unwrap_or(0) + MAX_GROWTH)
}

/// Whether lowering gives these results no worse a kernel than the op has.
fn comes_back(n: &Node, results: &[Val]) -> bool {
    let Some(builtin) = Builtin::named(n.site.op.name()) else { return false };
    if results.iter().all(|y| y.is_constant()) {
        return is_folded(n, results);
    }
    let ((graph, node), data) = (n.site.source(), n.operands.get(builtin.data).map(|x| x.ty()));
    let is_returned = || graph[node].results().iter().any(|result| graph.yielded(Graph::ENTRY).contains(result));
    // Lowering guards these against NaN and infinity, which the model has done without.
    let is_guarded = !n.operands.iter().any(|x| x.is_constant())
        && (*builtin == MAXIMUM || *builtin == MINIMUM || *builtin == DIV && is_returned());
    let has_kernel = builtin.is_lowered_to()
        && data
            .and_then(|ty| ty.dtype())
            .is_some_and(|dtype| builtin.takes(dtype) && dtype != DType::F64 && !dtype.is_complex())
        && results.iter().all(|y| y.ty().dims().count() <= builtin.max_rank);
    has_kernel && !is_guarded && !ADAPTED.contains(&builtin)
        || [&SQUEEZE, &EXPAND_DIMS].contains(&builtin)
        || results.iter().all(|y| y.known().is_some())
}
