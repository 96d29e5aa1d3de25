//! Ops that look at each element of a sliding window by itself.

use super::convolution::{spatial, window};
use super::prelude::*;

/// Each element of a window becomes ops of its own.
const MAX_TAPS: usize = 4096;

/// A window over an input of known shape.
pub struct Patches {
    window: Window,
    input: Vec<Dim>,
    /// The padding of every axis.
    amounts: Vec<Dim>,
    output: Vec<Dim>,
    /// Each position within the window, in row-major order.
    positions: Vec<Vec<usize>>,
}

impl Patches {
    pub fn new(window: Window, input: &[Dim], sizes: &[Dim]) -> Result<Patches> {
        let spatial = window.output(input, sizes)?;
        let count = sizes.iter().product::<Dim>().as_size().filter(|&count| count <= MAX_TAPS);
        let count =
            count.ok_or_else(|| error!("the window {sizes:?} must be fixed, with at most {MAX_TAPS} elements"))?;
        let coordinate = |tap: usize, axis: usize| {
            Dim::from(tap)
                .floor_div(sizes[axis + 1..].iter().product::<Dim>())
                .floor_mod(&sizes[axis])
                .as_size()
                .unwrap_or_default()
        };
        let positions = (0..count).map(|tap| (0..sizes.len()).map(|axis| coordinate(tap, axis)).collect()).collect();
        let output = [&input[..1], &spatial, &input[input.len() - 1..]].concat();
        Ok(Patches { amounts: window.all_amounts(input, sizes), window, input: input.to_vec(), output, positions })
    }

    /// The window of a pool, from a node's attributes or operands.
    pub fn of_pool(n: &Node, input: &[Dim], sizes: Vec<usize>, strides: Vec<usize>) -> Result<Patches> {
        let sizes = Vec::from_iter(spatial(n, "window sizes", sizes, 1)?.iter().map(Dim::from));
        Patches::new(window(n, strides)?, input, &sizes)
    }

    fn starts(&self, position: &[usize]) -> Vec<Dim> {
        let spatial = position.iter().zip(&self.window.dilations).map(|(&at, &dilation)| Dim::from(at) * dilation);
        [Dim::ZERO].into_iter().chain(spatial).chain([Dim::ZERO]).collect()
    }

    /// For each position in the window, what is there as the window slides.
    pub fn taps<'b>(&self, x: Val<'b>, padding: impl Operand<'b>) -> Vec<Val<'b>> {
        let (padded, steps) = (x.pad(&self.amounts, padding), [&[1], &self.window.strides[..], &[1]].concat());
        self.positions
            .iter()
            .map(|position| padded.strided_slice(&self.starts(position), &self.output, &steps))
            .collect()
    }

    /// The adjoint of [`Patches::taps`]: adds up what each position sends back to the input.
    pub fn gather_back<'b>(&self, taps: &[Val<'b>]) -> Val<'b> {
        let before = Vec::from_iter(self.amounts.iter().step_by(2).cloned());
        let padded = Vec::from_iter(
            self.input.iter().zip(self.amounts.chunks(2)).map(|(size, pair)| size + &pair[0] + &pair[1]),
        );
        let placed = self.positions.iter().zip(taps).map(|(position, &tap)| {
            let spread = (1..).zip(&self.window.strides).fold(tap, |tap, (axis, &stride)| tap.spread(axis, stride));
            let borders = self
                .starts(position)
                .into_iter()
                .enumerate()
                .flat_map(|(i, start)| [start.clone(), &padded[i] - start - spread.dim(i)]);
            spread.pad(&Vec::from_iter(borders), 0)
        });
        placed.reduce(|sum, next| sum + next).unwrap_or(taps[0]).slice(&before, &self.input)
    }

    /// The largest of each window, and for each position whether it is the first to hold that.
    pub fn winners<'b>(&self, x: Val<'b>) -> (Val<'b>, Vec<Val<'b>>) {
        let taps = self.taps(x, litemill_tensor::Scalar::lowest(x.dtype()));
        let stacked = x.builder().stack(&Vec::from_iter(taps.iter().map(|tap| tap.flatten())), 1);
        let first = stacked.apply(ArgReduce { largest: true, axis: 1 }).reshape(&self.output);
        let largest = stacked.reduce(Reduction::Max, &[1], false).reshape(&self.output);
        (largest, (0..taps.len()).map(|tap| first.equal(tap as i32)).collect())
    }
}

lifts!(match op {
    ExtractImagePatches | ExtractVolumePatches => |n, [x]| {
        let patches = Patches::of_pool(n, &x.shape(), n.attr("ksizes")?, n.attr("strides")?)?;
        n.b.concat(&patches.taps(x, 0), x.rank() - 1)
    },
    Dilation2D => |n, [x, filter]| {
        let [height, width, depth] = filter.dims()?;
        let patches = Patches::new(window(n, n.attr("strides")?)?, &x.shape(), &[height.clone(), width.clone()])?;
        let (taps, heights) =
            (patches.taps(x, litemill_tensor::Scalar::lowest(x.dtype())), filter.reshape(&[height * width, depth]));
        taps.iter().enumerate().map(|(i, &tap)| tap + heights.pick(0, i)).reduce(Val::maximum).unwrap_or(x)
    },
    MaxPoolWithArgmax => |n, [x]| {
        let patches = Patches::of_pool(n, &x.shape(), n.attr("ksize")?, n.attr("strides")?)?;
        let numbered = if n.flag("include_batch_in_index")? { x.shape().to_vec() } else { x.shape_with(0, 1) };
        let numbers = n.b.iota(numbered.iter().product::<Dim>(), DType::I32).reshape(&numbered).broadcast(&x.shape());
        let (largest, wins) = patches.winners(x);
        let chosen = wins
            .iter()
            .zip(patches.taps(numbers, 0))
            .fold(n.b.dim(0), |rest, (wins, number)| wins.select(number, rest));
        [largest, chosen.cast(n.dtype(1)?)]
    },
});
