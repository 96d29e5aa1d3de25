//! Reductions, scans and batch normalization.

use litemill_ir::recipes::order::flip;

use super::combiner::{Combiner, repeat};
use super::prelude::*;

fn reduce<'b>(n: &Node<'_, 'b>, inputs: &[Val<'b>], initial: &[Val<'b>]) -> Values<'b> {
    let (combiner, mut axes) = (Combiner::Region(n, 0), n.axes("dimensions")?);
    let (inputs, initial) = (combiner.promote(inputs)?, combiner.promote(initial)?);
    if let Some(kind) = combiner.kind().filter(|&kind| kind != Reduction::Last) {
        let total = [inputs[0].reduce(kind, &axes, false)];
        return if combiner.kind_from(&initial).is_some() {
            Ok(total.into())
        } else {
            combiner.apply(&initial, &total)
        };
    }
    if let Some(found) = arg_reduce(n, &inputs, &initial, &axes) {
        return Ok(found.into());
    }
    axes.sort_unstable();
    let kept = Vec::from_iter((0..inputs[0].rank()).filter(|axis| !axes.contains(axis)));
    let (shape, count) =
        (Vec::from_iter(kept.iter().map(|&axis| inputs[0].dim(axis))), axes.iter().map(|&axis| inputs[0].dim(axis)));
    let rows = [vec![count.product::<Dim>()], shape.clone()].concat();
    let mut rows = Vec::from_iter(inputs.iter().map(|x| x.transpose(&[&axes[..], &kept].concat()).reshape(&rows)));
    // Neighbours are combined in pairs, which keeps their order, until one is left.
    while let Some(count @ 2..) = rows[0].dim(0).as_size() {
        let (pairs, rank) = (count / 2, rows[0].rank());
        let [starts, steps] =
            [0, 1].map(|rest| move |first: usize| Vec::from_iter((0..rank).map(|i| if i == 0 { first } else { rest })));
        let every_other = |x: &Val<'b>, first| {
            x.strided_slice(&Vec::from_iter(starts(first).iter().map(Dim::from)), &x.shape_with(0, pairs), &steps(2))
        };
        let [even, odd] = [0, 1].map(|first| Vec::from_iter(rows.iter().map(|x| every_other(x, first))));
        let joined = combiner.apply(&even, &odd)?.into_iter().zip(&rows);
        rows = joined.map(|(y, x)| n.b.concat(&[y, x.narrow(0, 2 * pairs, count % 2)], 0)).collect();
        n.b.check()?;
    }
    let start = Vec::from_iter(initial.iter().map(|x| x.broadcast(&shape)));
    repeat(rows[0].dim(0), &start, |row, totals| {
        combiner.apply(totals, &Vec::from_iter(rows.iter().map(|x| x.pick(0, &row))))
    })
}

/// The best value along an axis and its first position, if that is what the region finds. NaN is best of all.
fn arg_reduce<'b>(n: &Node<'_, 'b>, inputs: &[Val<'b>], initial: &[Val<'b>], axes: &[usize]) -> Option<[Val<'b>; 2]> {
    let (&[x, positions], &[axis], (graph, node)) = (inputs, axes, n.site.source()) else { return None };
    let counter = &graph[graph[graph[node].operands()[1]].node()?].op;
    let counts_along = counter.name().ends_with("iota") && counter.attrs().get("iota_dimension").ok() == Some(axis);
    // A region that only compares and chooses does the same for any numbers in the same order, so samples prove it.
    let only_chooses = graph.walk(*graph[node].regions().first()?).into_iter().all(|inner| {
        let (name, attrs) = (graph[inner].op.name().rsplit('.').next().unwrap_or_default(), graph[inner].op.attrs());
        let is_total = matches!(attrs.find("compare_type"), Some(Attr::Keyword(_, word)) if word == "TOTALORDER");
        ["compare", "select", "and", "or", "not", "maximum", "minimum", "return"].contains(&name) && !is_total
    });
    let starts_neutral =
        |kind: Reduction| initial[0].constant() == Some(Tensor::scalar(x.dtype(), kind.identity(x.dtype())));
    let kind = [Reduction::Max, Reduction::Min].into_iter().find(|&kind| starts_neutral(kind))?;
    let applies = counts_along && only_chooses && initial[1].splat() == Some(0.0) && positions.dtype().is_index();
    (applies && x.dim(axis) != Dim::ZERO && picks_first_best(Combiner::Region(n, 0), kind, [x, positions])).then(|| {
        let first = |x: Val<'b>, largest| x.apply(ArgReduce { largest, axis });
        let mut best = first(x, kind == Reduction::Max);
        if x.dtype().is_float() {
            let is_nan = x.not_equal(x);
            best = is_nan.reduce(Reduction::Max, axes, false).select(first(is_nan, true), best);
        }
        [x.reduce(kind, axes, false), best.cast(positions.dtype())]
    })
}

fn picks_first_best<'b>(combiner: Combiner<'_, 'b>, kind: Reduction, [x, positions]: [Val<'b>; 2]) -> bool {
    let b = x.builder();
    let samples = b.constant(Tensor::vector([-2.0, -1.0, 0.0, 1.0, 2.0, 3.0, f64::NAN]).cast(x.dtype()));
    let [a, c, i] = [samples.along(0, 3), samples.along(1, 3), b.iota(2, positions.dtype())];
    let [key_a, key_c] = [a, c].map(|x| if kind == Reduction::Max { x } else { flip(x) });
    let beats = |a: Val<'b>, c: Val<'b>| a.greater(c) | (a.not_equal(a) & c.equal(c));
    // Of two NaNs, JAX keeps the left one, which comes first in any order that keeps the positions in theirs.
    let is_open = a.not_equal(a) & c.not_equal(c) & i.equal(1);
    let expected = beats(key_a, key_c).select(i, beats(key_c, key_a).select(1.0 - i, 0));
    let agrees = |found: Vec<Val<'b>>| {
        let value = expected.equal(i).select(a, c);
        let is_right = found[1].equal(expected)
            & (found[0].equal(value) | (found[0].not_equal(found[0]) & value.not_equal(value)));
        (is_right | is_open).splat() == Some(1.0)
    };
    b.attempt(|| combiner.apply(&[a, i], &[c, 1.0 - i]).map(agrees)).unwrap_or(false)
}

/// Carries values along an axis. The region takes a slice of each input and the carries, and gives outputs and carries.
fn scan<'b>(n: &Node<'_, 'b>, operands: &[Val<'b>]) -> Values<'b> {
    let (axis, [count, _]): (usize, [usize; 2]) = (n.attr("dimension")?, n.attr("operandSegmentSizes")?);
    let (inputs, carries) =
        operands.split_at_checked(count).filter(|_| count > 0).ok_or_else(|| error!("it needs an input"))?;
    let (length, is_reverse) = (inputs[0].dim(axis), n.flag("is_reverse")?);
    let step = |at: &Dim, carries: &[Val<'b>]| {
        n.site.region(0, &[&Vec::from_iter(inputs.iter().map(|x| x.pick(axis, at)))[..], carries].concat())
    };
    let mut state = step(&Dim::ZERO, carries)?;
    let outputs = state.len().checked_sub(carries.len()).ok_or_else(|| error!("the region must give each carry"))?;
    state = state[..outputs].iter().map(|y| n.b.zeros(y.dtype(), &y.expand(axis).shape_with(axis, &length))).collect();
    state.extend(carries);
    n.b.for_loop(n.b.dim(&length), &state, |index, state| {
        let at = if is_reverse { &length - 1 - index.to_dim() } else { index.to_dim() };
        let mut next = step(&at, &state[outputs..])?;
        for (y, &buffer) in next.iter_mut().zip(&state[..outputs]) {
            let starts = Vec::from_iter((0..buffer.rank()).map(|i| if i == axis { at.clone() } else { Dim::ZERO }));
            *y = n.b.emit(UpdateSlice, &[buffer, y.expand(axis), n.b.dims(&starts)]);
        }
        Ok(next)
    })
}

/// Batch normalization's view of a tensor: one axis of features, and the rest.
struct Features<'b> {
    x: Val<'b>,
    axis: usize,
    others: Vec<usize>,
    epsilon: f64,
}

impl<'b> Features<'b> {
    fn of(n: &Node, x: Val<'b>) -> Result<Self> {
        let axis = x.axis(n.attr("feature_index")?)?;
        Ok(Features {
            x,
            axis,
            others: (0..x.rank()).filter(|&other| other != axis).collect(),
            epsilon: n.attr("epsilon")?,
        })
    }

    fn spread(&self, vector: Val<'b>) -> Val<'b> {
        vector.along(self.axis, self.x.rank())
    }

    fn mean(&self, x: Val<'b>) -> Val<'b> {
        x.reduce(Reduction::Mean, &self.others, false)
    }

    fn normalized(&self, scale: Val<'b>, mean: Val<'b>, variance: Val<'b>) -> Val<'b> {
        (self.x - self.spread(mean)) * self.spread(scale * (variance + self.epsilon).rsqrt())
    }
}

lifts!(match op {
    reduce => |n, [ref operands @ ..]| halves(operands).and_then(|(inputs, initial)| reduce(n, inputs, initial))?,
    map => |n, [ref operands @ ..]| Combiner::Region(n, 0).map(operands)?,
    scan => |n, [ref operands @ ..]| scan(n, operands)?,
    batch_norm_inference => |n, [x, scale, offset, mean, variance]| {
        let features = Features::of(n, x)?;
        features.normalized(scale, mean, variance) + features.spread(offset)
    },
    batch_norm_training => |n, [x, scale, offset]| {
        let features = Features::of(n, x)?;
        let mean = features.mean(x);
        let variance = features.mean((x - features.spread(mean)).square());
        [features.normalized(scale, mean, variance) + features.spread(offset), mean, variance]
    },
    batch_norm_grad => |n, [x, scale, mean, variance, gradient]| {
        let features = Features::of(n, x)?;
        let (normal, average) = (features.normalized(1.like(x), mean, variance), |x| features.spread(features.mean(x)));
        let centred = gradient - average(gradient) - normal * average(gradient * normal);
        let factor = features.spread(scale * (variance + features.epsilon).rsqrt());
        [centred * factor, (gradient * normal).sum(&features.others), gradient.sum(&features.others)]
    },
});
