//! Ops that reduce a sliding window over any axes.

use litemill_ir::recipes::order::running_totals;

use super::combiner::{Combiner, repeat};
use super::indexing::scatter_rows;
use super::layout::pad;
use super::prelude::*;

/// How a window slides along every axis of a tensor.
pub struct Sliding {
    pub sizes: Vec<Dim>,
    pub strides: Vec<usize>,
    /// The distance between the elements of the input, and between those of the window.
    pub spacing: Vec<usize>,
    pub dilations: Vec<usize>,
    pub padding: Vec<Dim>,
}

impl Sliding {
    fn of(n: &Node, rank: usize) -> Result<Sliding> {
        Ok(Sliding {
            sizes: n.steps("window_dimensions", rank)?.iter().map(Dim::from).collect(),
            strides: n.steps("window_strides", rank)?,
            spacing: n.steps("base_dilations", rank)?,
            dilations: n.steps("window_dilations", rank)?,
            padding: n.padding(rank)?,
        })
    }

    fn check(&self, x: Val) -> Result<()> {
        let steps = [&self.strides, &self.spacing, &self.dilations];
        let is_valid = steps.iter().all(|steps| steps.len() == x.rank() && !steps.contains(&0))
            && [2 * self.sizes.len(), self.padding.len()] == [2 * x.rank(); 2];
        ensure!(is_valid, "the window does not suit {}", x.ty());
        Ok(())
    }

    /// The axes along which the window does anything.
    fn moving_axes(&self) -> Vec<usize> {
        let is_still = |&axis: &usize| {
            self.sizes[axis] == Dim::ONE
                && [self.strides[axis], self.spacing[axis]] == [1, 1]
                && self.padding[2 * axis..][..2] == dims![0, 0]
        };
        (0..self.sizes.len()).filter(|axis| !is_still(axis)).collect()
    }

    fn padded<'b>(&self, x: Val<'b>, value: Val<'b>) -> Result<Val<'b>> {
        let side = |side: usize| self.padding.iter().skip(side).step_by(2).cloned().collect();
        pad(x, value, [side(0), side(1), self.spacing.iter().map(|step| Dim::from(step - 1)).collect()])
    }

    /// What is at one place of the window, counted in row-major order, as the window slides over a padded tensor.
    fn tap<'b>(&self, padded: Val<'b>, place: &Dim) -> Val<'b> {
        let (starts, sizes): (Vec<_>, Vec<_>) = (0..self.sizes.len())
            .map(|axis| {
                let at = place.floor_div(self.sizes[axis + 1..].iter().product::<Dim>()).floor_mod(&self.sizes[axis]);
                let room = padded.dim(axis) - (&self.sizes[axis] - 1) * self.dilations[axis] - 1;
                (
                    (at * self.dilations[axis]).smaller(padded.dim(axis)),
                    (room.floor_div(self.strides[axis]) + 1).larger(0),
                )
            })
            .unzip();
        padded.strided_slice(&starts, &sizes, &self.strides)
    }

    pub fn reduce<'b>(&self, combiner: Combiner<'_, 'b>, inputs: &[Val<'b>], initial: &[Val<'b>]) -> Values<'b> {
        let (inputs, initial) = (combiner.promote(inputs)?, combiner.promote(initial)?);
        self.check(inputs[0])?;
        let kind = combiner.kind_from(&initial);
        if let Some((axis, reverse)) = self.as_scan(inputs[0]).filter(|_| kind == combiner.kind()) {
            if kind == Some(Reduction::Sum) {
                return Ok(vec![inputs[0].apply(CumSum { axis, exclusive: false, reverse })]);
            }
            // The specification lets the initial value take part any number of times.
            let turn =
                |all: &[Val<'b>]| Vec::from_iter(all.iter().map(|x| if reverse { x.reverse(&[axis]) } else { *x }));
            let combine =
                |a: &[Val<'b>], b: &[Val<'b>]| if reverse { combiner.apply(b, a) } else { combiner.apply(a, b) };
            return Ok(turn(&running_totals(&turn(&inputs), axis, &initial, combine)?));
        }
        let poolable = kind.or(combiner.kind().filter(|kind| matches!(kind, Reduction::Max | Reduction::Min)));
        if let Some(pooled) = poolable.and_then(|kind| self.as_pool(kind, inputs[0])) {
            return if kind.is_some() { Ok(vec![pooled]) } else { combiner.apply(&[pooled], &initial) };
        }
        let padded =
            inputs.iter().zip(&initial).map(|(&x, &value)| self.padded(x, value)).collect::<Result<Vec<_>>>()?;
        let taps = |place: &Dim| Vec::from_iter(padded.iter().map(|&x| self.tap(x, place)));
        let first = if kind.is_some() { taps(&Dim::ZERO) } else { combiner.apply(&initial, &taps(&Dim::ZERO))? };
        repeat(self.sizes.iter().product::<Dim>() - 1, &first, |place, totals| {
            combiner.apply(totals, &taps(&(place + 1)))
        })
    }

    /// The axis and the direction, if each window reaches from its element to one end of that axis.
    fn as_scan(&self, x: Val) -> Option<(usize, bool)> {
        let [axis] = self.moving_axes()[..] else { return None };
        let (length, steps) = (x.dim(axis), [self.strides[axis], self.spacing[axis], self.dilations[axis]]);
        let ends = [dims![&length - 1, 0], dims![0, &length - 1]];
        let direction = ends.iter().position(|amounts| self.padding[2 * axis..][..2] == *amounts)?;
        (self.sizes[axis] == length && steps == [1; 3]).then_some((axis, direction == 1))
    }

    fn as_pool<'b>(&self, kind: Reduction, x: Val<'b>) -> Option<Val<'b>> {
        let (axes, shape) = (self.moving_axes(), x.shape());
        let is_plain = self.spacing.iter().chain(&self.dilations).all(|&step| step == 1) && x.dtype().is_float();
        if kind == Reduction::Min && is_plain {
            return self.as_pool(Reduction::Max, -x).map(|y| -y);
        }
        let (&first, &last) = axes.first().zip(axes.last()).filter(|_| is_plain && kind != Reduction::Product)?;
        // Channels that come second go last, as a convolution has them. Otherwise the axes stay in their order.
        let is_channels_first = first == 2 && last + 1 == shape.len();
        let ends = if is_channels_first {
            dims![&shape[0], &shape[1]]
        } else {
            [&shape[..first], &shape[last + 1..]].map(|run| run.iter().product())
        };
        let flat = [&ends[..1], &shape[first..=last], &ends[1..]].concat();
        let mut window = Window {
            strides: self.strides[first..=last].into(),
            dilations: self.dilations[first..=last].into(),
            padding: Padding::Same,
        };
        window.padding =
            Padding::with_amounts(&self.padding[2 * first..=2 * last + 1], &window, &flat, &self.sizes[first..=last])?;
        let op =
            Pool { kind, sizes: self.sizes[first..=last].iter().map(Dim::as_size).collect::<Option<_>>()?, window };
        op.window.output(&flat, &self.sizes[first..=last]).ok().filter(|sizes| !sizes.contains(&Dim::ZERO))?;
        if is_channels_first {
            return Some(x.move_axis(1, last).apply(op).move_axis(last, 1));
        }
        let y = x.reshape(&flat).apply(op);
        Some(y.reshape(&[&shape[..first], y.shape().get(1..flat.len() - 1)?, &shape[last + 1..]].concat()))
    }
}

/// Sends each element of `source` to the element of its window that the first region prefers.
fn select_and_scatter<'b>(n: &Node<'_, 'b>, x: Val<'b>, source: Val<'b>, initial: Val<'b>) -> Result<Val<'b>> {
    let (sliding, combiner) = (Sliding::of(n, x.rank())?, Combiner::Region(n, 1));
    sliding.check(x)?;
    let padded = [
        sliding.padded(x, 0.like(x))?,
        sliding.padded(n.b.iota(x.count(), DType::I32).reshape(&x.shape()), n.b.dim(-1))?,
    ];
    let taps = |place: &Dim| padded.map(|x| sliding.tap(x, place));
    let best = repeat(sliding.sizes.iter().product::<Dim>() - 1, &taps(&Dim::ZERO), |place, best| {
        let [value, position] = taps(&(place + 1));
        let stays = position.less(0) | (best[1].greater_equal(0) & Combiner::Region(n, 0).test(&[best[0], value])?);
        Ok(vec![stays.select(best[0], value), stays.select(best[1], position)])
    })?;
    let (table, rows) = (combiner.promote(&[initial])?[0].broadcast(&[x.count()]), best[1].flatten());
    let sums = scatter_rows(
        combiner,
        &[table],
        rows.maximum(0),
        rows.greater_equal(0),
        &combiner.promote(&[source.flatten()])?,
    )?;
    Ok(sums[0].reshape(&x.shape()))
}

lifts!(match op {
    reduce_window => |n, [ref operands @ ..]| {
        let (inputs, initial) = halves(operands)?;
        Sliding::of(n, inputs[0].rank())?.reduce(Combiner::Region(n, 0), inputs, initial)?
    },
    select_and_scatter => |n, [x, source, initial]| select_and_scatter(n, x, source, initial)?,
});
