//! Arithmetic, activations and reductions.

use litemill_ir::Real;

use super::prelude::*;

fn l2_normalize(x: Val) -> Result<Val> {
    Ok(x / x.square().reduce(Reduction::Sum, &[x.axis(-1)?], true).sqrt().maximum(1e-6))
}

lifts!(match op {
    add => |n, [a, b]| n.fused(a + b)?,
    sub => |n, [a, b]| n.fused(a - b)?,
    mul => |n, [a, b]| n.fused(a * b)?,
    div => |n, [a, b]| n.fused(a / b)?,
    add_n | floor_div | floor_mod | maximum | minimum | pow | atan2 | squared_difference => |n, [..]| n.namesake()?,
    equal | not_equal | less | less_equal | greater | greater_equal | select | select_v2 => |n, [..]| n.namesake()?,
    logical_and | logical_or | logical_not | bitwise_xor | right_shift => |n, [..]| n.namesake()?,
    neg | abs | sign | square | floor | ceil | round | exp | log | sqrt | rsqrt | sin | cos => |n, [_]| n.namesake()?,
    real | imag | complex_abs | cast | bitcast | bucketize => |n, [_]| n.namesake()?,
    // The operand is real already, and the result is quantized as its type says.
    quantize => |_, [x]| x,
    dequantize => |n, [x]| {
        ensure!(x.dtype().is_float(), "its operand has no scale");
        x.cast(n.dtype()?)
    },
    fake_quant => |n, [_]| n.same_as("FakeQuantWithMinMaxArgs")?,

    relu | relu6 | elu | tanh | log_softmax => |n, [_]| n.namesake()?,
    logistic => |_, [x]| x.sigmoid(),
    relu_n1_to_1 => |_, [x]| x.clamp(-1.0, 1.0),
    relu_0_to_1 => |_, [x]| x.clamp(0.0, 1.0),
    leaky_relu => |n, [x]| x.apply(LeakyRelu { slope: Real(n.attr("alpha")?) }),
    prelu => |_, [x, slope]| x.greater_equal(0).select(x, x * slope),
    gelu => |n, [x]| x.apply(if n.flag("approximate") { Activation::GeluTanh } else { Activation::Gelu }),
    hard_swish => |_, [x]| x.apply(Activation::HardSwish),
    softmax => |n, [x]| match n.attr::<f64>("beta")? {
        1.0 => x.apply(Softmax { log: false }),
        beta => (x * beta).apply(Softmax { log: false }),
    },
    l2_normalization => |n, [x]| n.fused(l2_normalize(x)?)?,
    local_response_normalization => |n, [x]| {
        let mut attrs = n.attrs.clone();
        attrs.set("depth_radius", n.attr::<usize>("radius")?);
        n.tf("LRN", attrs, &[x])?
    },

    sum | mean | cumsum | arg_max | arg_min => |n, [_, _]| n.namesake()?,
    reduce_prod => |n, [_, _]| n.same_as("Prod")?,
    reduce_max | reduce_any => |n, [_, _]| n.same_as("Max")?,
    reduce_min | reduce_all => |n, [_, _]| n.same_as("Min")?,
    segment_sum | unsorted_segment_sum | unsorted_segment_prod | unsorted_segment_max | unsorted_segment_min =>
        |n, [..]| n.namesake()?,
    topk_v2 => |n, [_, _]| n.same_as("TopKV2")?,
    unique => |n, [_]| n.namesake()?,
    non_max_suppression_v4 =>
        |n, [..]| n.tf("NonMaxSuppressionV4", attrs! { pad_to_max_output_size: true }, n.operands)?,
    non_max_suppression_v5 =>
        |n, [..]| n.tf("NonMaxSuppressionV5", attrs! { pad_to_max_output_size: true }, n.operands)?,
    rfft2d => |n, [_, _]| n.same_as("RFFT2D")?,
    random_uniform | random_standard_normal | multinomial => |n, [..]| n.namesake()?,
});
