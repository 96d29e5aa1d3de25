//! XLA's convolution, whose axes come in any order and whose input may be spread out.

use super::prelude::*;

pub struct Convolution {
    /// The axes of the batch, of space and of the channels.
    pub input: Vec<usize>,
    /// The axes of space, of the input channels and of the output channels.
    pub filter: Vec<usize>,
    pub output: Vec<usize>,
    pub strides: Vec<usize>,
    /// Two amounts for each spatial axis. A negative one crops.
    pub padding: Vec<Dim>,
    /// The distance between the elements of the input.
    pub spacing: Vec<usize>,
    pub dilations: Vec<usize>,
    pub groups: usize,
    /// How many parts the batch has, each with its share of the output channels.
    pub batch_groups: usize,
}

impl Convolution {
    pub fn apply<'b>(&self, x: Val<'b>, filter: Val<'b>) -> Result<Val<'b>> {
        let rank = self.strides.len();
        let lengths =
            [self.input.len(), self.filter.len(), self.output.len(), self.spacing.len() + 2, self.dilations.len() + 2];
        ensure!(lengths == [rank + 2; 5] && self.padding.len() == 2 * rank, "the window must describe {rank} axes");
        let counts = [&self.strides[..], &self.spacing, &self.dilations, &[self.groups, self.batch_groups]].concat();
        ensure!(!counts.contains(&0), "strides, dilations and counts of groups cannot be 0");
        let (mut x, filter) = (x.transpose(&self.input), filter.transpose(&self.filter));
        x.builder().check()?;
        if self.batch_groups > 1 {
            // Each part of the batch becomes a group of channels.
            let mut shape = x.shape_with(0, x.dim(0).floor_div(self.batch_groups));
            let parts = x.reshape(&[&dims![self.batch_groups][..], &shape].concat()).move_axis(0, rank + 1);
            shape[rank + 1] = &shape[rank + 1] * self.batch_groups;
            x = parts.reshape(&shape);
        }
        let groups = self.groups * self.batch_groups;
        x.builder().check()?;
        let y = match self.empty(x, filter).or_else(|| self.transposed(x, filter, groups)) {
            Some(y) => y,
            None if rank == 0 => {
                x.expand(1).binary(Conv { window: unit_window(), groups }, filter.expand(0)).squeeze(1)
            }
            None => {
                let x = (1..).zip(&self.spacing).fold(x, |x, (axis, &step)| x.spread(axis, step));
                let (x, window) = self.window(x, &filter.shape());
                x.binary(Conv { window, groups }, filter)
            }
        };
        Ok(y.transpose(&Transpose { perm: self.output.clone() }.inverse()))
    }

    /// The result, if the window does not fit along some axis.
    fn empty<'b>(&self, x: Val<'b>, filter: Val<'b>) -> Option<Val<'b>> {
        let length = |axis: usize| {
            let padded = ((x.dim(axis + 1) - 1) * self.spacing[axis] + 1).larger(0)
                + &self.padding[2 * axis]
                + &self.padding[2 * axis + 1];
            ((padded - (filter.dim(axis) - 1) * self.dilations[axis] - 1).floor_div(self.strides[axis]) + 1).larger(0)
        };
        let lengths = Vec::from_iter((0..self.strides.len()).map(length));
        let shape = [&[x.dim(0)], &lengths[..], &[filter.dim(lengths.len() + 1)]].concat();
        lengths.contains(&Dim::ZERO).then(|| x.builder().zeros(x.dtype(), &shape))
    }

    /// The window, and the input with any padding that a window cannot describe.
    fn window<'b>(&self, x: Val<'b>, sizes: &[Dim]) -> (Val<'b>, Window) {
        let padding = Padding::none(self.strides.len());
        let window = Window { strides: self.strides.clone(), dilations: self.dilations.clone(), padding };
        match x.builder().check().ok().and_then(|()| Padding::with_amounts(&self.padding, &window, &x.shape(), sizes)) {
            Some(padding) => (x, Window { padding, ..window }),
            None => (x.pad_or_crop(&[&dims![0, 0], &self.padding[..], &dims![0, 0]].concat(), 0), window),
        }
    }

    /// On a spread-out input, it is the adjoint of a strided convolution, which does not multiply all those zeros.
    fn transposed<'b>(&self, x: Val<'b>, filter: Val<'b>, groups: usize) -> Option<Val<'b>> {
        let rank = self.strides.len();
        if groups > 1 || self.spacing.iter().all(|&step| step == 1) || self.strides.iter().any(|&stride| stride > 1) {
            return None;
        }
        let mut window =
            Window { strides: self.spacing.clone(), dilations: self.dilations.clone(), padding: Padding::Same };
        let (mut shape, mut amounts) = (x.shape_with(rank + 1, filter.dim(rank + 1)), Vec::new());
        for (axis, pair) in self.padding.chunks(2).enumerate() {
            let (reach, step) = (window.extent(axis, &filter.dim(axis)) - 1, self.spacing[axis]);
            shape[axis + 1] = (x.dim(axis + 1) - 1) * step + 1 + &pair[0] + &pair[1] - &reach;
            // A strided window may leave out less than one stride at the end.
            let after = (&reach - &pair[1]).as_const().filter(|&after| after > -(step as i64))?;
            amounts.push([(reach - &pair[0]).as_size()?, after.max(0) as usize]);
        }
        window.padding = Padding::Explicit(amounts);
        let mirrored = filter.reverse(&Vec::from_iter(0..rank)).transposed_if(true);
        Some(x.builder().emit(ConvTranspose { window, groups: 1 }, &[x, mirrored, x.builder().dims(&shape)]))
    }
}

fn unit_window() -> Window {
    Window { strides: vec![1], dilations: vec![1], padding: Padding::none(1) }
}
