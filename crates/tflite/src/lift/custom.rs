//! The custom ops that have a known meaning: TensorFlow's own, and the last step of a detector.

use litemill_tensor::Bytes;

use super::prelude::*;
use crate::dialect::{CUSTOM_CODE, CUSTOM_OPTION};
use crate::flexbuffer;

const DAMAGED: &str = "its options are damaged";

fn custom<'b>(n: &Node<'_, 'b>) -> Values<'b> {
    let (code, options): (SmolStr, Bytes) = (n.attr(CUSTOM_CODE)?, n.attr(CUSTOM_OPTION).unwrap_or_default());
    match (code.as_str(), code.strip_prefix("Flex"), n.operands) {
        (_, Some(op), _) => match flexbuffer::vector(&options).as_deref() {
            Some([_, Attr::String(node)]) => n.tf(op, (n.read_flex)(node.clone())?, n.operands),
            _ => bail!("{DAMAGED}"),
        },
        ("TFLite_Detection_PostProcess", _, &[offsets, scores, anchors]) => {
            let options = flexbuffer::map(&options).ok_or_else(|| error!("{DAMAGED}"))?;
            detect(n, &options, decode(&options, offsets.squeeze(0), anchors)?, scores.squeeze(0))
        }
        _ => bail!("the custom op '{code}' is not known"),
    }
}

/// Some writers make a whole number of a float.
fn number(options: &Attrs, name: &str) -> Result<f32> {
    options.get(name).or_else(|_| options.get(name).map(|whole: i64| whole as f32))
}

/// The corners of boxes, from how far their centres and sizes are from those of the anchors.
fn decode<'b>(options: &Attrs, offsets: Val<'b>, anchors: Val<'b>) -> Result<Val<'b>> {
    let b = offsets.builder();
    let scales = ["y_scale", "x_scale", "h_scale", "w_scale"].into_iter().map(|name| number(options, name));
    let scaled = offsets.narrow(1, 0, 4) / b.constant(Tensor::vector(scales.collect::<Result<Vec<_>>>()?));
    let [[shift, growth], [place, size]] = [scaled, anchors].map(|x| [x.narrow(1, 0, 2), x.narrow(1, 2, 2)]);
    let (centre, half) = (shift * size + place, growth.exp() * size * 0.5);
    Ok(b.concat(&[centre - half, centre + half], 1))
}

/// The boxes that survive, their classes, their scores, and how many they are.
fn detect<'b>(n: &Node<'_, 'b>, options: &Attrs, boxes: Val<'b>, scores: Val<'b>) -> Values<'b> {
    ensure!(options.get::<i64>("max_classes_per_detection")? == 1, Unsupported: "a box with several classes is not supported");
    let (b, classes, most) = (n.b, options.get::<usize>("num_classes")?, options.get::<usize>("max_detections")?);
    // Any class before these is the background. A score may be equal to the threshold, which in TensorFlow it may not.
    let scores = scores.narrow(1, scores.dim(1) - classes, classes);
    let limits = [number(options, "nms_iou_threshold")?, number(options, "nms_score_threshold")?.next_down()];
    let [overlap, lowest] = limits.map(|limit| b.scalar(DType::F32, limit));
    if matches!(options.find("use_regular_nms"), Some(Attr::Bool(true) | Attr::Int(1, _))) {
        let each = b.dim(options.get::<usize>("detections_per_class").unwrap_or(100));
        let operands = [boxes.expand(1).expand(0), scores.expand(0), each, b.dim(most), overlap, lowest];
        let found = n.tf("CombinedNonMaxSuppression", attrs! { clip_boxes: false }, &operands)?;
        return Ok(vec![found[0], found[2], found[1], found[3].cast(DType::F32)]);
    }
    let (best, class) =
        (scores.reduce(Reduction::Max, &[1], false), scores.apply(ArgReduce { largest: true, axis: 1 }));
    let operands = [boxes, best, b.dim(most), overlap, lowest];
    let found = n.tf("NonMaxSuppressionV4", attrs! { pad_to_max_output_size: true }, &operands)?;
    let is_real = b.iota(most, DType::I32).less(found[1]);
    let chosen = |x: Val<'b>| is_real.along(0, x.rank()).select(x.gather(found[0], 0), 0).expand(0);
    Ok(vec![chosen(boxes), chosen(class.cast(DType::F32)), chosen(best), found[1].cast(DType::F32).expand(0)])
}

lifts!(match op {
    custom => |n, [..]| custom(n)?,
});
