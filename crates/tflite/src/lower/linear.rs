//! Dense layers, convolutions and pools, with the bias and the activation that their kernels apply for free.

use litemill_ir::Op;

use super::arithmetic::{fusing, relu};
use super::prelude::*;
use crate::dialect::NONE;

/// What follows an op and may be fused into it.
#[derive(Clone, Copy)]
struct Epilogue<'b> {
    bias: Option<Val<'b>>,
    activation: &'static str,
    /// Whether weights and biases must be constants, as delegates need them.
    needs_constants: bool,
}

/// Lowers the float32 chain `activation(layer + bias)`, or as much of it as ends at this node.
pub(super) fn fused<'b>(s: &Site<'_, 'b>) -> Option<Val<'b>> {
    let &y = s.results.first().filter(|y| y.ty().dtype() == Some(DType::F32))?;
    let (y, activation) = match (s.op, s.operands) {
        (Op::Clamp(op), &[x]) if x.has_one_use() => (x, relu(op)?.1),
        _ => (y, "NONE"),
    };
    let epilogue = Epilogue { bias: None, activation, needs_constants: s.is_for_runtime() };
    for (x, bias) in y.of(Binary::Add).into_iter().flat_map(|[a, b]| [(a, b), (b, a)]) {
        let is_vector = !epilogue.needs_constants && bias.rank() == 1 && x.shape().last() == bias.shape().last();
        let is_bias = (bias.is_constant() || is_vector) && x.has_one_use() && x.ty() == y.ty() && x.rank() > 0;
        let per_channel = is_bias && bias.shape().iter().rev().skip(1).all(|size| *size == Dim::ONE);
        if per_channel && let Some(done) = layer(x, Epilogue { bias: Some(bias), ..epilogue }) {
            return Some(done);
        }
    }
    if let Some((op, operands)) = y.def::<Binary, 2>().filter(|_| activation != "NONE" && y.rank() <= s.max_rank(&ADD))
    {
        return Some(emit(s.b, fusing(op)?, attrs! { fused_activation_function: text(activation) }, &operands, y.ty()));
    }
    layer(y, epilogue)
}

/// The builtin that computes `y` and then the epilogue, if there is one.
fn layer<'b>(y: Val<'b>, epilogue: Epilogue<'b>) -> Option<Val<'b>> {
    if let Some((op, [x, weights])) = y.def::<MatMul, 2>() {
        return dense(y, &op, x, weights, epilogue);
    }
    if let Some((op, [x, filter])) = y.def() {
        return conv(y, &op, x, filter, epilogue);
    }
    if let Some((op, [x, filter, _])) = y.def() {
        return conv_transpose(y, &op, x, filter, epilogue);
    }
    y.def().filter(|_| epilogue.bias.is_none()).and_then(|(op, [x])| pool(y, &op, x, epilogue))
}

impl<'b> Epilogue<'b> {
    /// The bias, or zeros: the kernels of convolutions crash without one.
    fn bias(self, y: Val<'b>) -> Val<'b> {
        whole(self.bias.unwrap_or_else(|| 0.like(y)).flatten().broadcast(&[y.dim(y.rank() - 1)]))
    }

    fn attrs(self, mut attrs: Attrs) -> Attrs {
        attrs.set("fused_activation_function", text(self.activation));
        attrs
    }
}

pub(super) fn no_value(b: &Builder) -> Val<'_> {
    // Its effect keeps it from being shared with another subgraph.
    let op = Foreign { name: text(NO_VALUE), attrs: Attrs::default(), effect: Effect::Read };
    b.foreign(op, &[], vec![NONE], &[])[0]
}

fn dense<'b>(y: Val<'b>, op: &MatMul, x: Val<'b>, weights: Val<'b>, epilogue: Epilogue<'b>) -> Option<Val<'b>> {
    let is_laid_out = !epilogue.needs_constants && op.transpose_b && !op.transpose_a;
    if !(weights.is_stored() || is_laid_out) || weights.rank() != 2 || weights.count() == Dim::ZERO {
        return None;
    }
    let x = x.transposed_if(op.transpose_a);
    let weights = whole(weights.transposed_if(!op.transpose_b));
    let is_too_deep = x.rank() > FULLY_CONNECTED.max_rank;
    let x = if is_too_deep { as_rows(x) } else { x };
    let attrs = epilogue.attrs(attrs! { weights_format: text("DEFAULT"), keep_num_dims: x.rank() > 2 });
    let ty = Type::tensor(y.dtype(), x.shape_with(x.rank() - 1, y.dim(y.rank() - 1)));
    // The builtin cuts its input into rows by itself.
    let is_cut = !epilogue.needs_constants && x.rank() == 2 && weights.dim(1).as_size().is_some_and(|depth| depth > 0);
    let x = x.of(Reshape).filter(|_| is_cut).map_or(x, |[whole, _]| whole);
    let bias = if epilogue.bias.is_some() { epilogue.bias(y) } else { no_value(y.builder()) };
    let product = emit(y.builder(), &FULLY_CONNECTED, attrs, &[x, weights, bias], ty);
    Some(if is_too_deep { product.reshape(&y.shape()) } else { product })
}

pub(super) fn matmul<'b>(s: &Site<'_, 'b>, op: &MatMul, a: Val<'b>, b: Val<'b>) -> Result<Val<'b>> {
    let shape = s.y().shape();
    let (rank, inner) = (shape.len(), a.dim(a.rank() - if op.transpose_a { 2 } else { 1 }));
    if inner == Dim::ZERO {
        return Ok(s.b.zeros(a.dtype(), &shape));
    }
    if a.dtype().is_index() {
        let (a, b) = (a.transposed_if(op.transpose_a), b.transposed_if(op.transpose_b));
        return Ok((a.expand(a.rank()) * b.expand(b.rank() - 2)).sum(&[rank - 1]));
    }
    if rank > s.max_rank(&BATCH_MATMUL) {
        let flat = [a, b].map(|x| {
            let matrix = x.shape()[x.rank() - 2..].to_vec();
            let batch = &shape[..rank - 2];
            x.broadcast(&[batch, &matrix].concat()).reshape(&[vec![batch.iter().product()], matrix].concat())
        });
        return Ok(s.again(&flat).reshape(&shape));
    }
    // XNNPACK does not take a product that transposes its first operand.
    let swapped = a.of(Transpose { perm: MatMul::swap_last(a.rank()) }).filter(|_| !s.is_for_runtime());
    let (a, adj_x) = swapped.map_or((a, op.transpose_a), |[a]| (a, !op.transpose_a));
    s.builtin(&BATCH_MATMUL, attrs! { adj_x: adj_x, adj_y: op.transpose_b }, &[a, b])
}

/// `SAME` or `VALID`, if either pads as the window does.
fn named_padding(window: &Window, input: &[Dim], sizes: &[Dim]) -> Option<&'static str> {
    let same = Window { padding: Padding::Same, ..window.clone() };
    let agrees = |axis: usize| {
        window.amounts(axis, &input[axis + 1], &sizes[axis]) == same.amounts(axis, &input[axis + 1], &sizes[axis])
    };
    if window.padding.is_none() { Some("VALID") } else { (0..window.rank()).all(agrees).then_some("SAME") }
}

/// The input, padded with `value` if the kernel cannot pad it so, and the name of the padding that is left.
fn padded<'b>(x: Val<'b>, window: &Window, sizes: &[Dim], value: f64) -> (Val<'b>, &'static str) {
    match named_padding(window, &x.shape(), sizes) {
        Some(name) => (x, name),
        None => (x.pad(&window.all_amounts(&x.shape(), sizes), value), "VALID"),
    }
}

fn window_attrs(window: &Window, padding: &'static str, dilated: bool) -> Attrs {
    let mut attrs = attrs! { padding: text(padding) };
    for (axis, letter) in (0..window.rank()).rev().zip(['w', 'h', 'd']) {
        attrs.set(smol_str::format_smolstr!("stride_{letter}"), window.strides[axis] as i32);
        if dilated {
            attrs.set(smol_str::format_smolstr!("dilation_{letter}_factor"), window.dilations[axis] as i32);
        }
    }
    attrs
}

/// A filter that is no constant may have come in the layout that the builtin takes.
fn transposed<'b>(filter: Val<'b>, perm: &[usize]) -> Val<'b> {
    let undone = Transpose { perm: Transpose { perm: perm.to_vec() }.inverse() };
    filter.of(undone).map_or_else(|| filter.transpose(perm), |[original]| original)
}

fn conv<'b>(y: Val<'b>, op: &Conv, x: Val<'b>, filter: Val<'b>, epilogue: Epilogue<'b>) -> Option<Val<'b>> {
    let (window, sizes) = (&op.window, filter.shape());
    if !(window.rank() == 2 || window.rank() == 3 && op.groups == 1) {
        return None;
    }
    let (x, padding) = padded(x, window, &sizes, 0.0);
    let mut attrs = epilogue.attrs(window_attrs(window, padding, true));
    let (builtin, filter) = match &sizes[..] {
        [height, width, Dim::Const(1), outputs] if op.groups > 1 => {
            attrs.set("depth_multiplier", outputs.floor_div(op.groups).as_const().unwrap_or_default() as i32);
            (&DEPTHWISE_CONV_2D, filter.reshape(&dims![1, height, width, outputs]))
        }
        [_, _, _, _] => (&CONV_2D, transposed(filter, &[3, 0, 1, 2])),
        _ => (&CONV_3D, filter),
    };
    Some(emit(y.builder(), builtin, attrs, &[x, whole(filter), epilogue.bias(y)], y.ty()))
}

fn conv_transpose<'b>(
    y: Val<'b>,
    op: &ConvTranspose,
    x: Val<'b>,
    filter: Val<'b>,
    epilogue: Epilogue<'b>,
) -> Option<Val<'b>> {
    let (b, window) = (y.builder(), &op.window);
    let padding = named_padding(window, &y.shape(), &filter.shape()).filter(|_| op.groups == 1)?;
    let (builtin, filter) = match window.rank() {
        2 if !window.is_dilated() => (&TRANSPOSE_CONV, transposed(filter, &[2, 0, 1, 3])),
        3 => (&CONV_3D_TRANSPOSE, filter),
        _ => return None,
    };
    let attrs = epilogue.attrs(window_attrs(window, padding, window.rank() == 3));
    Some(emit(b, builtin, attrs, &[b.dims(&y.shape()), whole(filter), x, epilogue.bias(y)], y.ty()))
}

fn pool<'b>(y: Val<'b>, op: &Pool, x: Val<'b>, epilogue: Epilogue<'b>) -> Option<Val<'b>> {
    let [height, width] = op.sizes[..] else { return None };
    let (window, sizes) = (&op.window, dims![height, width]);
    let is_named = named_padding(window, &x.shape(), &sizes).is_some();
    if window.is_dilated() || !(op.kind == Reduction::Max || op.kind == Reduction::Mean && is_named) {
        return None;
    }
    // Padding with zero is faster, and as good where nothing is below it.
    let floor = if x.def().is_some_and(|(Clamp { low, .. }, [_])| low.0 >= 0.0) { 0.0 } else { f64::NEG_INFINITY };
    let (x, padding) = padded(x, window, &sizes, floor);
    let mut attrs = epilogue.attrs(window_attrs(window, padding, false));
    attrs.set("filter_height", height as i32);
    attrs.set("filter_width", width as i32);
    Some(emit(
        y.builder(),
        if op.kind == Reduction::Max { &MAX_POOL_2D } else { &AVERAGE_POOL_2D },
        attrs,
        &[x],
        y.ty(),
    ))
}
