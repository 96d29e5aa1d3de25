//! Quantized tensors. They are lowered as floats between `QUANTIZE` and `DEQUANTIZE`, and then each builtin that has
//! an integer kernel for its operands takes them as they are stored.

use std::sync::Arc;

use litemill_ir::{Graph, Node, Op, Quantization, Real};

use super::prelude::*;

/// The ratios of scales that every kernel can apply, XNNPACK's too.
const MAX_RATIO: f64 = 256.0;
const MIN_RATIO: f64 = 1.0 / 1024.0;
const MIN_PRODUCT_RATIO: f64 = 1.0 / 65536.0;
const MIN_LAYER_RATIO: f64 = 1.0 / (1u64 << 31) as f64;

type Grid = Arc<Quantization>;

fn is_stored_natively(grid: &Quantization) -> bool {
    matches!(grid.storage, DType::I8 | DType::U8 | DType::I16) && grid.expressed == DType::F32
}

/// Whether the runtime converts to and from it. Only constants can have a scale for each channel.
fn is_native(grid: &Quantization) -> bool {
    is_stored_natively(grid) && grid.axis.is_none() && (grid.storage != DType::I16 || grid.zero_points == [0])
}

/// The same integers, in a tensor that says what they stand for.
fn labelled<'b>(x: Val<'b>, grid: &Grid) -> Val<'b> {
    let (b, ty) = (x.builder(), x.ty().quantized(grid));
    match x.constant() {
        _ if x.ty() == ty => x,
        Some(value) => constant(b, value, ty),
        None => emit(b, &RESHAPE, Attrs::default(), &[x, own_shape(x)], ty),
    }
}

pub(super) fn quantize<'b>(s: &Site<'_, 'b>, grid: &Grid, x: Val<'b>) -> Result<Val<'b>> {
    if let Some(integers) = x.quantized_now(grid) {
        return Ok(labelled(integers, grid));
    }
    if !is_native(grid) {
        return Ok(labelled(s.decomposed()?[0], grid));
    }
    let [low, high] = grid.range.map(|end| (end - grid.zero_points[0]) as f64 * grid.scales[0].0);
    let x = if grid.range == Quantization::full_range(grid.storage) { x } else { x.clamp(low, high) };
    Ok(emit(s.b, &QUANTIZE, attrs! { qtype: s.y().ty().without_symbols() }, &[x], s.y().ty()))
}

pub(super) fn dequantize<'b>(s: &Site<'_, 'b>, grid: &Grid, x: Val<'b>) -> Result<Val<'b>> {
    if !(is_native(grid) || x.is_constant() && is_stored_natively(grid) && grid.storage != DType::I16) {
        return Ok(s.decomposed()?[0]);
    }
    Ok(dequantized(labelled(x, grid)))
}

fn dequantized(stored: Val) -> Val {
    emit(stored.builder(), &DEQUANTIZE, Attrs::default(), &[stored], Type::tensor(DType::F32, stored.shape().iter()))
}

/// The quantized tensor that `x` is the real numbers of.
fn stored(x: Val<'_>) -> Option<(Val<'_>, Grid)> {
    let source = x.builder().operands(x.node().filter(|_| is(x, DEQUANTIZE.name))?)[0];
    source.ty().quantization().map(|grid| (source, grid.clone()))
}

pub(super) fn value_of(x: Val) -> Option<Tensor> {
    x.def::<Foreign, 0>().filter(|(op, _)| op.name == CONSTANT)?.0.attrs.get("value").ok()
}

/// Gives builtins their integer kernels, from first to last, so that each finds its operands as they will be.
pub(super) fn fuse(b: &Builder) {
    let nodes = b.graph().walk(Graph::ENTRY);
    if !nodes.iter().any(|&node| b.graph()[node].op.name() == DEQUANTIZE.name) {
        return;
    }
    for node in nodes {
        let (Op::Foreign(op), &[y]) = (b.graph()[node].op.clone(), &b.results(node)[..]) else { continue };
        b.move_before(node);
        if let Some(new) = Fusion::of(b, node, &op).and_then(|fusion| fusion.build(op, y)) {
            b.replace(y, new);
        }
    }
}

struct Fusion<'b> {
    builtin: &'static Builtin,
    kernel: Kernel,
    operands: Vec<Val<'b>>,
    /// How the first quantized operand is stored.
    grid: Grid,
}

impl<'b> Fusion<'b> {
    fn of(b: &'b Builder, node: Node, op: &Foreign) -> Option<Self> {
        let (builtin, operands) = (Builtin::named(&op.name)?, b.operands(node));
        let grid = stored(operands[builtin.data..].iter().copied().find(|&x| stored(x).is_some())?)?.1;
        let kernel = builtin.quantized_kernel(grid.storage).filter(|_| grid.axis.is_none())?;
        Some(Fusion { builtin, kernel, operands, grid })
    }

    fn build(&self, op: Foreign, y: Val<'b>) -> Option<Val<'b>> {
        let (b, grid) = (y.builder(), &self.grid);
        if std::ptr::eq(self.builtin, &QUANTIZE) {
            let (x, to) = (stored(self.operands[0])?.0, y.ty().quantization()?.clone());
            let is_rescaled =
                to.storage == grid.storage && (MIN_RATIO..MAX_RATIO / 2.0).contains(&(scale(grid) / scale(&to)));
            return if to == *grid { Some(x) } else { is_rescaled.then(|| b.foreign(op, &[x], vec![y.ty()], &[])[0]) };
        }
        let result = match self.kernel {
            Kernel::Exact => grid.clone(),
            _ => destination(y).filter(|to| to.storage == grid.storage)?,
        };
        let operands = match self.kernel {
            Kernel::Exact => self.on_one_grid()?,
            Kernel::Rounding => self.on_one_grid().filter(|_| result == *grid)?,
            Kernel::Fixed(step, zero) => {
                self.rescaled(&|_| true).filter(|_| (scale(&result), result.zero_points[0]) == (step, zero))?
            }
            Kernel::Sum => self.rescaled(&|scales| {
                scales.iter().all(|own| (MIN_RATIO..MAX_RATIO).contains(&(own / scale(&result))))
            })?,
            Kernel::Product => self.rescaled(&|scales| {
                (MIN_PRODUCT_RATIO..MAX_RATIO).contains(&(scales.iter().product::<f64>() / scale(&result)))
            })?,
            Kernel::Layer(channels) => self.layer(channels, &result)?,
        };
        y.ty().dtype().filter(|&dtype| dtype == DType::F32)?;
        Some(dequantized(b.foreign(op, &operands, vec![y.ty().quantized(&result)], &[])[0]))
    }

    /// The operands, with each float changed by `change`.
    fn map_floats(&self, mut change: impl FnMut(Val<'b>) -> Option<Val<'b>>) -> Option<Vec<Val<'b>>> {
        self.operands.iter().map(|&x| if x.ty().dtype() == Some(DType::F32) { change(x) } else { Some(x) }).collect()
    }

    /// Every operand must be stored alike, or be a constant that can be without a change.
    fn on_one_grid(&self) -> Option<Vec<Val<'b>>> {
        self.map_floats(|x| match stored(x) {
            Some((source, grid)) => (grid == self.grid).then_some(source),
            None => {
                let real = x.builder().constant(value_of(x)?);
                let integers = real.quantized_now(&self.grid)?;
                (integers.dequantize(&self.grid).stored() == real.constant()).then(|| labelled(integers, &self.grid))
            }
        })
    }

    /// Each operand has a scale of its own, and `fits` must accept them.
    fn rescaled(&self, fits: &dyn Fn(&[f64]) -> bool) -> Option<Vec<Val<'b>>> {
        let mut scales = Vec::new();
        let operands = self.map_floats(|x| {
            let (source, grid) =
                stored(x).filter(|(_, grid)| grid.storage == self.grid.storage && grid.axis.is_none())?;
            scales.push(scale(&grid));
            Some(source)
        });
        operands.filter(|_| fits(&scales))
    }

    /// The weights are operand 1, with `channels` as the axis of their outputs, and the bias is the last.
    fn layer(&self, channels: usize, result: &Quantization) -> Option<Vec<Val<'b>>> {
        let (mut operands, (weights, own)) = (self.operands.clone(), stored(self.operands[1])?);
        let is_usable = match own.storage {
            DType::I8 => own.zero_points.iter().all(|&zero| zero == 0) && own.axis.is_none_or(|axis| axis == channels),
            _ => own.axis.is_none(),
        };
        let steps =
            Vec::from_iter(own.scales.iter().map(|weight| Real(f64::from(weight.0 as f32) * scale(&self.grid))));
        let fits = steps.iter().all(|step| (MIN_LAYER_RATIO..MAX_RATIO).contains(&(step.0 / scale(result))));
        value_of(weights).filter(|_| is_usable && fits && own.storage == self.grid.storage)?;
        (operands[self.builtin.data], operands[1]) = (stored(operands[self.builtin.data])?.0, weights);
        if let Some(bias) = operands.last_mut().filter(|bias| !is(**bias, NO_VALUE)) {
            let real = value_of(*bias)?;
            let sums = Vec::from_iter(
                real.values::<f64>().iter().zip(steps.iter().cycle()).map(|(real, step)| (real / step.0).round()),
            );
            let value =
                Some(Tensor::vector(sums)).filter(|sums| sums.values::<f64>().iter().all(|sum| sum.abs() < 1e9))?;
            let (axis, zero_points) = (own.axis.map(|_| 0), vec![0; steps.len()]);
            let grid =
                Quantization { axis, scales: steps, zero_points, ..Quantization::per_tensor(DType::I32, 1.0, 0) };
            *bias = labelled(bias.builder().constant(value.cast(DType::I32)), &grid.into());
        }
        Some(operands)
    }
}

/// A tensor's one scale, as the file will hold it.
fn scale(grid: &Quantization) -> f64 {
    f64::from(grid.scales[0].0 as f32)
}

/// How `y` is quantized, if that is all that becomes of it but for being rearranged first.
fn destination(y: Val) -> Option<Grid> {
    let b = y.builder();
    let user = b.graph()[y.id()].users().next().filter(|_| y.has_one_use())?;
    let (builtin, next) = (Builtin::named(b.graph()[user].op.name())?, *b.results(user).first()?);
    let has_one_float = b.operands(user).iter().filter(|x| x.ty().dtype() == Some(DType::F32)).count() == 1;
    match builtin.quantized_kernel(DType::I8)? {
        _ if std::ptr::eq(builtin, &QUANTIZE) => next.ty().quantization().cloned(),
        Kernel::Exact if has_one_float => destination(next),
        _ => None,
    }
}
