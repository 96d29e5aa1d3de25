//! An op on quantized tensors is the op on the real numbers that they stand for, whose results are quantized again.

use std::sync::Arc;

use litemill_ir::{Quantization, Real};

use super::node::Lift;
use super::prelude::*;
use crate::dialect::notes;

pub type Grid = Arc<Quantization>;

/// The kernels that copy the elements of their first tensor, or only look at them, whatever they stand for.
pub const COPYING: [&str; 24] = [
    "reshape",
    "squeeze",
    "expand_dims",
    "transpose",
    "slice",
    "strided_slice",
    "gather",
    "gather_nd",
    "tile",
    "broadcast_to",
    "reverse_v2",
    "reverse_sequence",
    "split",
    "split_v",
    "pack",
    "unpack",
    "mirror_pad",
    "space_to_depth",
    "depth_to_space",
    "batch_to_space_nd",
    "dynamic_update_slice",
    "cast",
    "bitcast",
    "shape",
];

pub fn lift<'b>(n: &Node<'_, 'b>, lift: Lift) -> Values<'b> {
    let grids = Vec::from_iter(n.declared_operands().chain(n.site.declared()).filter_map(Type::quantization));
    if COPYING.contains(&n.name) {
        // Between two roundings that change nothing, a target can still tell that the tensors are quantized.
        let is_uniform = n.site.declared().all(|ty| ty.quantization().is_some())
            && grids.len() > n.site.declared().len()
            && grids.iter().all(|own| own == &grids[0] && own.axis.is_none() && own.storage.bits() < 32);
        if !is_uniform || n.operands.iter().all(|x| x.is_constant()) {
            return lift(n);
        }
    }
    let operands = n.operands.iter().enumerate().map(|(index, &x)| real(n, index, x)).collect::<Result<Vec<_>>>()?;
    let results = lift(&Node { operands: &operands, ..*n })?;
    let is_real = operands != n.operands || n.operands.iter().any(|x| x.ty().dtype().is_some_and(DType::is_float));
    let stored = |(y, ty): (Val<'b>, &Type)| match (ty.quantization(), ty.dtype()) {
        (Some(grid), _) if y.dtype().is_float() => Ok(quantize(n, y.cast(DType::F32), grid)),
        (_, Some(dtype)) if dtype != y.dtype() => bail!("it gives {}, not {ty}", y.ty()),
        _ => Ok(y),
    };
    ensure!(is_real || grids.is_empty() || n.name == "fill", "its result is quantized, but its operands are not");
    results.into_iter().zip(n.site.declared()).map(stored).collect()
}

/// How an operand is quantized.
pub fn grid<'a>(n: &Node<'a, '_>, operand: usize) -> Option<&'a Grid> {
    n.declared_operands().nth(operand)?.quantization()
}

/// What the integers of an operand stand for. A bias of 64 bits is left to its layer.
pub fn real<'b>(n: &Node<'_, 'b>, operand: usize, x: Val<'b>) -> Result<Val<'b>> {
    let ((graph, node), Some(dtype)) = (n.site.source(), x.ty().dtype().filter(|dtype| dtype.is_integer())) else {
        return Ok(x);
    };
    let value = graph[node].operands()[operand];
    let fields =
        notes(graph, value).find("quantization").map_or(Ok(Attrs::default()), |own| own.read("quantization"))?;
    match (graph[value].ty.quantization(), fields.find("details")) {
        (_, Some(details)) => blockwise(x, &details.read("details")?, fields.get("details_type")?),
        (Some(grid), _) => Ok(x.dequantize(grid)),
        _ if fields.find("scale").is_some() && dtype.bits() < 32 => {
            bail!("the scales of operand {operand} do not suit it")
        }
        _ => Ok(x),
    }
}

/// Weights that have a scale for each block of their last axis.
fn blockwise<'b>(x: Val<'b>, details: &Attrs, kind: i32) -> Result<Val<'b>> {
    let (b, size) = (x.builder(), details.get::<usize>("block_size").unwrap_or(0));
    ensure!(
        kind == 2 && size > 0 && details.find("block_shape").is_none(),
        Unsupported: "its kind of quantization is not supported"
    );
    let blocks = x.count().floor_div(size);
    let each = |tensor: Attrs| Ok(b.constant(tensor.get("value")?).cast(DType::F32).reshape(&dims![&blocks, 1]));
    let rows = x.cast(DType::F32).reshape(&dims![&blocks, size]);
    let centered: Result<_> = details.get("zero_points").map_or(Ok(rows), |zeros| Ok(rows - each(zeros)?));
    Ok((centered? * each(details.get("scales")?)?).reshape(&x.shape()))
}

/// Halves go away from zero.
pub fn round(x: Val) -> Val {
    (x.abs() + 0.5).floor() * x.sign()
}

pub fn quantize<'b>(n: &Node, x: Val<'b>, grid: &Grid) -> Val<'b> {
    match grid.scales[..] {
        [Real(scale)] if n.purpose == Purpose::Run => round(x / scale).quantize(&unscaled(grid)),
        _ => x.quantize(grid),
    }
}

/// The same zero points, with steps of 1.
fn unscaled(grid: &Quantization) -> Grid {
    Arc::new(Quantization { scales: vec![Real(1.0); grid.scales.len()], ..grid.clone() })
}

/// `product(x, weights) + bias`, for the operands at these positions. The last axis of the product is its channels.
pub fn layer<'b>(
    n: &Node<'_, 'b>,
    [x, weights, bias]: [usize; 3],
    product: impl Fn(Val<'b>, Val<'b>) -> Result<Val<'b>>,
) -> Result<Val<'b>> {
    let (stored, [real, real_weights]) = (n.site.operands, [x, weights].map(|index| n.operands[index]));
    let sums = given(stored.get(bias)).filter(|bias| bias.dtype().is_integer());
    let (Some(input), Some(own), true) =
        (grid(n, x), grid(n, weights), sums.is_some() || given(stored.get(bias)).is_none())
    else {
        let product = product(real, real_weights)?;
        return Ok(given(n.operands.get(bias)).map_or(product, |bias| product + bias));
    };
    // The kernel adds the integers of the bias to its sums, whatever scale they claim to have.
    let steps = |unit: f64| {
        let steps = own.scales.iter().map(|weight| weight.0 as f32 * input.scales[0].0 as f32 / unit as f32);
        n.b.constant(Tensor::vector(steps))
    };
    let sums = sums.map(|sums| sums.cast(DType::F32));
    match n.declared()?.quantization().filter(|_| n.purpose == Purpose::Run) {
        Some(result) => {
            let product = product(stored[x].dequantize(&unscaled(input)), stored[weights].dequantize(&unscaled(own)))?;
            let scale = result.scales[0].0;
            Ok((sums.map_or(product, |sums| product + sums) * steps(scale)).apply(Unary::Round) * scale)
        }
        None => product(real, real_weights).map(|product| sums.map_or(product, |sums| product + sums * steps(1.0))),
    }
}

/// Floats as a hybrid kernel sees them: with quantized weights, it rounds each group of them along `axes` to 8 bits.
pub fn dynamic<'b>(n: &Node<'_, 'b>, x: Val<'b>, weights: usize, axes: &[usize], asymmetric: bool) -> Result<Val<'b>> {
    let is_float = n.declared()?.quantization().is_none() && n.dtype()?.is_float();
    let Some(own) = grid(n, weights).filter(|_| is_float) else { return Ok(x) };
    ensure!(own.storage.is_signed(), Unsupported: "floats with weights of {} are not supported", own.storage);
    if n.purpose != Purpose::Run {
        return Ok(x);
    }
    let end = |kind| x.reduce(kind, axes, true);
    let (low, high) = (end(Reduction::Min).minimum(0), end(Reduction::Max).maximum(0));
    let step = if asymmetric { (high - low) / 255 } else { high.maximum(-low) / 127 };
    let step = step.equal(0).select(step + 1, step);
    if !asymmetric {
        return Ok(round(x / step) * step);
    }
    let zero = round(-128.0 - low / step);
    Ok((round(x / step + zero).clamp(-128.0, 127.0) - zero) * step)
}
