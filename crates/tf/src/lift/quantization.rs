//! The rounding that quantization-aware training simulates, computed in floats as TensorFlow does.

use super::prelude::*;

/// A range moved so that zero is one of its steps.
struct Nudged<'b> {
    low: Val<'b>,
    high: Val<'b>,
    step: Val<'b>,
}

fn bits(n: &Node) -> Result<i32> {
    Some(n.attr("num_bits")?)
        .filter(|bits| (1..=31).contains(bits))
        .ok_or_else(|| error!("the number of bits is out of range"))
}

fn half_up(x: Val) -> Val {
    (x + 0.5).floor()
}

impl<'b> Nudged<'b> {
    fn new(n: &Node, min: Val<'b>, max: Val<'b>) -> Result<Nudged<'b>> {
        let (first, last) = (f64::from(u8::from(n.flag("narrow_range")?)), 2f64.powi(bits(n)?) - 1.0);
        let step = (max - min) / (last - first);
        let zero = half_up((first - min / step).clamp(first, last.max(first)));
        Ok(Nudged { low: (first - zero) * step, high: (last - zero) * step, step })
    }

    fn of_attrs(n: &Node, x: Val<'b>) -> Result<Nudged<'b>> {
        Nudged::new(n, n.float("min")?.like(x), n.float("max")?.like(x))
    }

    fn round(&self, x: Val<'b>) -> Val<'b> {
        let steps = half_up((x.minimum(self.high).maximum(self.low) - self.low) * (1.0 / self.step));
        self.step.not_equal(0).select(steps * self.step + self.low, 0)
    }

    /// The gradients of the input, and of the two bounds before they are summed.
    fn gradients(&self, g: Val<'b>, x: Val<'b>) -> [Val<'b>; 3] {
        let [below, above] = [x.less(self.low), x.greater(self.high)].map(|outside| outside & self.step.not_equal(0));
        [(!(below | above)).select(g, 0), below.select(g, 0), above.select(g, 0)]
    }
}

fn quantize_and_dequantize<'b>(n: &Node, x: Val<'b>, range: [Val<'b>; 2], bits: i32) -> Result<Val<'b>> {
    let axis = Some(n.attr::<i64>("axis")?).filter(|&axis| axis != -1).map(|axis| x.axis(axis)).transpose()?;
    let [min, max] = match n.flag("range_given")? {
        true => range.map(|bound| axis.map_or(bound, |axis| bound.along(axis, x.rank()))),
        false => [Reduction::Min, Reduction::Max]
            .map(|kind| x.reduce(kind, &Vec::from_iter((0..x.rank()).filter(|&i| Some(i) != axis)), true)),
    };
    let (first, last) = match (n.flag("signed_input")?, 2f64.powi(bits - 1)) {
        (true, half) => (f64::from(u8::from(n.flag("narrow_range")?)) - half, half - 1.0),
        (false, half) => (0.0, 2.0 * half - 1.0),
    };
    // The side that needs the coarser steps sets them.
    let reach = |end: f64, bound: Val<'b>| (bound * end).greater(0).select(end / bound, f64::from(f32::MAX));
    let low_decides = reach(first, min).less(reach(last, max));
    let (scale, step) = (reach(first, min).minimum(reach(last, max)), low_decides.select(min / first, max / last));
    let (low, high) = (low_decides.select(min, step * first), low_decides.select(step * last, max));
    let scaled = if n.flag("range_given")? { x.minimum(high).maximum(low) } else { x } * scale;
    Ok(if n.is("round_mode", "HALF_UP") { half_up(scaled) } else { scaled.apply(Unary::Round) } * step)
}

lifts!(match op {
    FakeQuantWithMinMaxArgs => |n, [x]| Nudged::of_attrs(n, x)?.round(x),
    FakeQuantWithMinMaxVars | FakeQuantWithMinMaxVarsPerChannel =>
        |n, [x, min, max]| Nudged::new(n, min, max)?.round(x),
    FakeQuantWithMinMaxArgsGradient => |n, [g, x]| Nudged::of_attrs(n, x)?.gradients(g, x)[0],
    FakeQuantWithMinMaxVarsGradient | FakeQuantWithMinMaxVarsPerChannelGradient => |n, [g, x, min, max]| {
        let ([inside, below, above], axes) =
            (Nudged::new(n, min, max)?.gradients(g, x), 0..x.rank().saturating_sub(min.rank()));
        [inside, below.sum(&Vec::from_iter(axes.clone())), above.sum(&Vec::from_iter(axes))]
    },
    QuantizeAndDequantizeV2 | QuantizeAndDequantizeV4 =>
        |n, [x, min, max]| quantize_and_dequantize(n, x, [min, max], bits(n)?)?,
    QuantizeAndDequantizeV3 => |n, [x, min, max, bits]| {
        quantize_and_dequantize(n, x, [min, max], bits.to_int("the number of bits")?.clamp(1, 31) as i32)?
    },
});
