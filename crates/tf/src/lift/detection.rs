//! Non-max suppression, as one loop that serves many sets of boxes at once.
//!
//! LiteRT's own kernel takes one set of boxes and only their overlap, so it could not serve every form.

use litemill_ir::recipes::order::top_k;

use super::prelude::*;

/// The score of a box that is out of the running.
const OUT: f64 = f32::MIN as f64;

struct Limits<'b> {
    count: Dim,
    overlap: Val<'b>,
    score: Val<'b>,
    /// Where it is above zero, an overlap lowers a score instead of ending it.
    sigma: Option<Val<'b>>,
}

/// For scores `[sets, boxes]`: the chosen positions and their scores, both `[sets, count]`, and which of them are real.
///
/// `overlaps` gives, for one position in each set, its overlap with each box of that set.
fn suppress<'b>(scores: Val<'b>, limits: &Limits<'b>, overlaps: impl Fn(Val<'b>) -> Val<'b>) -> Result<[Val<'b>; 3]> {
    let (b, [sets, boxes]) = (scores.builder(), scores.dims()?);
    let (scores, none) = (scores.cast(DType::F32), [sets, limits.count.clone()]);
    let running = |scores: Val<'b>| scores.greater(limits.score.cast(DType::F32)).select(scores, OUT);
    let initial = [b.dim(0), running(scores), b.zeros(DType::I32, &none), OUT.like(scores).broadcast(&none)];
    let goes_on = |state: &[Val<'b>]| {
        Ok(state[0].less(&limits.count)
            & state[1].flatten().pad_axis(0, 0, 1, OUT).reduce_all(Reduction::Max).greater(OUT))
    };
    let choose = |state: &[Val<'b>]| {
        let (step, scores) = (state[0], state[1]);
        // LiteRT refuses to search an empty axis even in a loop that never runs.
        let best =
            scores.pad_axis(1, 0, (-&boxes + 1).larger(0), OUT).apply(ArgReduce { largest: true, axis: 1 }).expand(1);
        let overlap = overlaps(best);
        let mut stays = overlap.less_equal(limits.overlap.cast(DType::F32));
        let mut lowered = scores;
        if let Some(sigma) = limits.sigma.map(|sigma| sigma.cast(DType::F32)) {
            stays = stays | sigma.greater(0);
            lowered = running(scores * (overlap.square() * sigma.greater(0).select(-0.5 / sigma, 0)).exp());
        }
        let rest = (stays & scores.greater(OUT) & b.iota(&boxes, DType::I32).not_equal(best)).select(lowered, OUT);
        let record =
            |all: Val<'b>, column: Val<'b>| b.emit(UpdateSlice, &[all, column, b.dims(&dims![0, step.to_dim()])]);
        Ok(vec![step + 1, rest, record(state[2], best), record(state[3], scores.reduce(Reduction::Max, &[1], true))])
    };
    let end = if boxes == Dim::ZERO { initial.to_vec() } else { b.while_loop(&initial, goes_on, choose)? };
    Ok([end[2], end[3], end[3].greater(OUT)])
}

/// Intersection over union, for boxes `[sets, boxes, 4]` whose corners may come in either order.
fn box_overlaps<'b>(boxes: Val<'b>) -> impl Fn(Val<'b>) -> Val<'b> {
    let corners = [0, 1, 2, 3].map(|i| boxes.cast(DType::F32).pick(2, i));
    let (low, high) =
        ([0, 1].map(|i| corners[i].minimum(corners[i + 2])), [0, 1].map(|i| corners[i].maximum(corners[i + 2])));
    let area = (high[0] - low[0]) * (high[1] - low[1]);
    move |best| {
        let own = |x: Val<'b>| x.binary(Gather { axis: 1, batch_dims: 1 }, best);
        let side = |i: usize| (high[i].minimum(own(high[i])) - low[i].maximum(own(low[i]))).relu();
        let shared = side(0) * side(1);
        area.minimum(own(area)).greater(0).select(shared / (own(area) + area - shared), 0)
    }
}

/// The results of the ops that take one set: the positions, their scores, and how many there are.
fn one_set<'b>(
    n: &Node,
    scores: Val<'b>,
    limits: Limits<'b>,
    overlaps: impl Fn(Val<'b>) -> Val<'b>,
) -> Result<[Val<'b>; 3]> {
    let is_padded = n.flag("pad_to_max_output_size")?;
    let count = if is_padded { limits.count.clone() } else { limits.count.smaller(scores.count()) };
    let [positions, chosen, is_real] =
        suppress(scores.expand(0), &Limits { count, ..limits }, overlaps)?.map(|x| x.squeeze(0));
    let count = is_real.cast(DType::I32).sum(&[0]);
    let finish = |x: Val<'b>| if is_padded { is_real.select(x, 0) } else { x.narrow(0, 0, as_size(count)) };
    Ok([finish(positions), finish(chosen).cast(scores.dtype()), count])
}

fn plain<'b>(
    n: &Node,
    [boxes, scores, count, overlap, score]: [Val<'b>; 5],
    sigma: Option<Val<'b>>,
) -> Result<[Val<'b>; 3]> {
    let limits =
        Limits { count: as_size(count), overlap, score, sigma: sigma.filter(|sigma| sigma.splat() != Some(0.0)) };
    one_set(n, scores, limits, box_overlaps(boxes.expand(0)))
}

fn combined<'b>(n: &Node, [boxes, scores, per_class, total, overlap, score]: [Val<'b>; 6]) -> Result<[Val<'b>; 4]> {
    let ([batch, anchors, classes], (per_class, total)) = (scores.dims()?, (as_size(per_class), as_size(total)));
    let sets = &batch * &classes;
    let boxes = boxes
        .transpose(&[0, 2, 1, 3])
        .broadcast(&dims![&batch, &classes, &anchors, 4])
        .reshape(&dims![&sets, &anchors, 4]);
    let limits = Limits { count: per_class.smaller(&anchors), overlap, score, sigma: None };
    let [positions, chosen, _] =
        suppress(scores.transpose(&[0, 2, 1]).reshape(&[sets, anchors]), &limits, box_overlaps(boxes))?;

    // The best of each image, over all classes. Padding lets there be fewer than are asked for.
    let (found, wanted) =
        (&classes * &limits.count, if n.flag("pad_per_class")? { total.smaller(per_class * &classes) } else { total });
    let [best, order] = top_k(chosen.reshape(&dims![&batch, &found]).pad_axis(1, 0, &wanted, OUT), &wanted)?;
    let kept = boxes
        .binary(Gather { axis: 1, batch_dims: 1 }, positions)
        .reshape(&dims![batch, found, 4])
        .pad_axis(1, 0, wanted, 0);
    let kept = kept.binary(Gather { axis: 1, batch_dims: 1 }, order);
    let (kept, is_real) = (if n.flag("clip_boxes")? { kept.clamp(0.0, 1.0) } else { kept }, best.greater(OUT));
    let class = order.floor_div(limits.count.larger(1)).cast(DType::F32);
    Ok([
        is_real.expand(2).select(kept, 0),
        is_real.select(best, 0),
        is_real.select(class, 0),
        is_real.cast(DType::I32).sum(&[1]),
    ])
}

lifts!(match op {
    NonMaxSuppression => |n, [boxes, scores, count]| {
        plain(n, [boxes, scores, count, n.float("iou_threshold")?.like(scores), OUT.like(scores)], None)?[0]
    },
    NonMaxSuppressionV2 =>
        |n, [boxes, scores, count, overlap]| plain(n, [boxes, scores, count, overlap, OUT.like(scores)], None)?[0],
    NonMaxSuppressionV3 =>
        |n, [boxes, scores, count, overlap, score]| plain(n, [boxes, scores, count, overlap, score], None)?[0],
    NonMaxSuppressionV4 => |n, [boxes, scores, count, overlap, score]| {
        let [positions, _, count] = plain(n, [boxes, scores, count, overlap, score], None)?;
        [positions, count]
    },
    NonMaxSuppressionV5 => |n, [boxes, scores, count, overlap, score, sigma]| {
        plain(n, [boxes, scores, count, overlap, score], Some(sigma))?
    },
    NonMaxSuppressionWithOverlaps => |n, [overlaps, scores, count, overlap, score]| {
        let limits = Limits { count: as_size(count), overlap, score, sigma: None };
        one_set(n, scores, limits, |best| overlaps.gather(best.flatten(), 1).transpose(&[1, 0]))?[0]
    },
    CombinedNonMaxSuppression => |n, [boxes, scores, per_class, total, overlap, score]| {
        combined(n, [boxes, scores, per_class, total, overlap, score])?
    },
});
