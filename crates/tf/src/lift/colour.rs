//! Colour spaces and their adjustments.

use super::prelude::*;

fn channels(x: Val<'_>) -> Result<[Val<'_>; 3]> {
    let last = x.axis(-1)?;
    ensure!(x.dim(last).equals(3) != Some(false), "an image must have 3 channels, but is {}", x.ty());
    Ok([0, 1, 2].map(|channel| x.narrow(last, channel, 1)))
}

fn joined(channels: [Val<'_>; 3]) -> Val<'_> {
    channels[0].builder().concat(&channels, channels[0].rank().saturating_sub(1))
}

/// The hue, the largest channel, and how far the smallest is below it.
fn hue_value_range(x: Val<'_>) -> Result<[Val<'_>; 3]> {
    let [r, g, b] = channels(x)?;
    let value = r.maximum(g).maximum(b);
    let range = value - r.minimum(g).minimum(b);
    let sixths =
        r.equal(value).select((g - b) / range, g.equal(value).select((b - r) / range + 2, (r - g) / range + 4));
    let hue = range.greater(0).select(sixths / 6, 0);
    Ok([hue.less(0).select(hue + 1, hue), value, range])
}

fn to_rgb<'b>(hue: Val<'b>, value: Val<'b>, range: Val<'b>) -> Val<'b> {
    let from = |peak: i32| (hue * 6 - peak).abs();
    joined([from(3) - 1, 2.0 - from(2), 2.0 - from(4)].map(|share| value - range * (1.0 - share.clamp(0.0, 1.0))))
}

fn saturation<'b>(value: Val<'b>, range: Val<'b>) -> Val<'b> {
    value.greater(0).select(range / value, 0)
}

lifts!(match op {
    RGBToHSV => |_, [x]| {
        let [hue, value, range] = hue_value_range(x)?;
        joined([hue, saturation(value, range), value])
    },
    HSVToRGB => |_, [x]| {
        let [hue, saturation, value] = channels(x)?;
        to_rgb(hue, value, saturation * value)
    },
    AdjustHue => |_, [x, shift]| {
        let [hue, value, range] = hue_value_range(x)?;
        let turned = hue + shift.cast(x.dtype());
        to_rgb(turned - turned.floor(), value, range)
    },
    AdjustSaturation => |_, [x, factor]| {
        let [hue, value, range] = hue_value_range(x)?;
        to_rgb(hue, value, (saturation(value, range) * factor.cast(x.dtype())).clamp(0.0, 1.0) * value)
    },
    AdjustContrastv2 => |_, [x, factor]| {
        let mean = x.reduce(Reduction::Mean, &[x.axis(-3)?, x.axis(-2)?], true);
        (x - mean) * factor.cast(x.dtype()) + mean
    },
});
