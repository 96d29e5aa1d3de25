//! Ops that slide a window over a tensor laid out as `[batch, spatial axes..., channels]`.

use super::Reduction;
use super::prelude::*;
use crate::{Attr, AttrValue, Attrs, Operand, attrs};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Padding {
    /// Whatever makes the output `ceil(input / stride)` long, with the odd one at the end.
    Same,
    /// `[before, after]` for each spatial axis.
    Explicit(Vec<[usize; 2]>),
}

impl Padding {
    pub fn none(rank: usize) -> Padding {
        Padding::Explicit(vec![[0, 0]; rank])
    }

    /// The padding that has these amounts, two for each spatial axis, in a window that moves as `window` does.
    pub fn with_amounts(amounts: &[Dim], window: &Window, input: &[Dim], sizes: &[Dim]) -> Option<Padding> {
        let fixed = amounts.chunks(2).map(|pair| Some([pair[0].as_size()?, pair[1].as_size()?])).collect::<Option<_>>();
        let same = Window { padding: Padding::Same, ..window.clone() }.all_amounts(input, sizes);
        fixed.map(Padding::Explicit).or((same[2..same.len() - 2] == *amounts).then_some(Padding::Same))
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Padding::Explicit(amounts) if amounts.iter().all(|pair| *pair == [0, 0]))
    }
}

/// How a window moves along each spatial axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub strides: Vec<usize>,
    /// The distance between the elements of one window.
    pub dilations: Vec<usize>,
    pub padding: Padding,
}

impl AttrValue for Window {
    fn to_attr(&self) -> Attr {
        let padding = match &self.padding {
            Padding::Same => Attr::String("same".into()),
            Padding::Explicit(amounts) => amounts.to_attr(),
        };
        Attr::Dict(attrs! { strides: self.strides, dilations: self.dilations, padding: padding })
    }

    fn from_attr(attr: &Attr) -> Option<Window> {
        let attrs: &Attrs = if let Attr::Dict(attrs) = attr { attrs } else { return None };
        let padding = match attrs.find("padding")? {
            Attr::String(text) if text == "same" => Padding::Same,
            amounts => Padding::Explicit(Vec::from_attr(amounts)?),
        };
        Some(Window { strides: attrs.get("strides").ok()?, dilations: attrs.get("dilations").ok()?, padding })
    }
}

impl Window {
    /// The number of spatial axes.
    pub fn rank(&self) -> usize {
        self.strides.len()
    }

    pub fn is_dilated(&self) -> bool {
        self.dilations.iter().any(|&dilation| dilation > 1)
    }

    /// The distance that a window of `size` elements covers.
    pub fn extent(&self, axis: usize, size: &Dim) -> Dim {
        (size - 1) * self.dilations[axis] + 1
    }

    /// The padding before and after a spatial axis.
    pub fn amounts(&self, axis: usize, input: &Dim, size: &Dim) -> [Dim; 2] {
        match &self.padding {
            Padding::Explicit(amounts) => amounts[axis].map(Dim::from),
            Padding::Same => {
                let stride = self.strides[axis];
                let total = ((input.ceil_div(stride) - 1) * stride + self.extent(axis, size) - input).larger(0);
                [total.floor_div(2), &total - total.floor_div(2)]
            }
        }
    }

    /// The padding of every axis of the input, as [`Val::pad`] takes it.
    pub fn all_amounts(&self, input: &[Dim], sizes: &[Dim]) -> Vec<Dim> {
        let spatial = (0..self.rank()).flat_map(|axis| self.amounts(axis, &input[axis + 1], &sizes[axis]));
        [Dim::ZERO; 2].into_iter().chain(spatial).chain([Dim::ZERO; 2]).collect()
    }

    /// A window over two axes that moves as this one does along `axis`, and not at all along the second.
    fn along(&self, axis: usize) -> Window {
        let padding = match &self.padding {
            Padding::Same => Padding::Same,
            Padding::Explicit(amounts) => Padding::Explicit(vec![amounts[axis], [0, 0]]),
        };
        Window { strides: vec![self.strides[axis], 1], dilations: vec![self.dilations[axis], 1], padding }
    }

    /// The spatial sizes of the output, for the whole shape of the input and the sizes of the window.
    pub fn output(&self, input: &[Dim], sizes: &[Dim]) -> Result<Vec<Dim>> {
        let rank = self.rank();
        let padded = if let Padding::Explicit(amounts) = &self.padding { amounts.len() } else { rank };
        ensure!(
            input.len() == rank + 2,
            "a window over {rank} axes needs an input of rank {}, not {input:?}",
            rank + 2
        );
        ensure!([sizes.len(), self.dilations.len(), padded] == [rank; 3], "the window must describe {rank} axes");
        let zero = self.strides.contains(&0) || self.dilations.contains(&0) || sizes.contains(&Dim::ZERO);
        ensure!(!zero, "a window's sizes, strides and dilations cannot be 0");
        let length = |axis: usize| match &self.padding {
            Padding::Same => Ok(input[axis + 1].ceil_div(self.strides[axis])),
            Padding::Explicit(amounts) => {
                let room = &input[axis + 1] + amounts[axis][0] + amounts[axis][1] - self.extent(axis, &sizes[axis]);
                let length = room.floor_div(self.strides[axis]) + 1;
                ensure!(length.bounds().1 >= 0, "a window of {sizes:?} does not fit in {input:?}");
                Ok(length)
            }
        };
        (0..rank).map(length).collect()
    }

    fn for_kernel(&self, input: &[usize], output: &[usize], sizes: &[usize]) -> Vec<kernels::Window> {
        let along = |axis: usize| {
            let (input, output, size) = (input[axis + 1], output[axis + 1], sizes[axis]);
            let before = self.amounts(axis, &input.into(), &size.into())[0].as_size().unwrap_or_default();
            kernels::Window { input, output, size, stride: self.strides[axis], dilation: self.dilations[axis], before }
        };
        (0..self.rank()).map(along).collect()
    }
}

fn with_ends(batch: &Dim, spatial: Vec<Dim>, channels: &Dim) -> Vec<Dim> {
    [vec![batch.clone()], spatial, vec![channels.clone()]].concat()
}

/// A filter is `[window..., input channels of one group, output channels]`.
fn split_filter<'a>(filter: Ranked<'a>) -> Result<(&'a [Dim], &'a [Dim; 2])> {
    filter.shape.split_last_chunk().ok_or_else(|| error!("{} is not a filter", filter.ty()))
}

fn require_groups(outputs: &Dim, groups: usize) -> Result<()> {
    let divides = groups > 0 && outputs.floor_mod(groups).equals(0) != Some(false);
    ensure!(divides, "{outputs} output channels do not make {groups} groups");
    Ok(())
}

op! {
    /// `conv(x, filter)`. The channels are split into `groups` that are convolved apart.
    Conv = "mill.conv" { window: Window, groups: usize }
}

impl Conv {
    pub(crate) fn finished(&self, x: &[Tensor], shape: &[usize], finish: &kernels::Finish) -> Tensor {
        kernels::conv(&x[0], &x[1], &self.window.for_kernel(x[0].shape(), shape, x[1].shape()), self.groups, finish)
    }
}

impl CoreOp for Conv {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x, filter] = cx.tensors()?;
        let (sizes, [inputs, outputs]) = split_filter(filter.require_dtype_of(x)?.require(is_number)?)?;
        let spatial = self.window.output(x.shape, sizes)?;
        require_groups(outputs, self.groups)?;
        cx.unify(&x.shape[x.rank() - 1], &(inputs * self.groups), "the channels of the input and of the filter")?;
        x.result(with_ends(&x.shape[0], spatial, outputs))
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        one(self.finished(x, shape, &kernels::Finish::default()))
    }

    /// Into convolutions over two axes, or without groups.
    fn decompose<'b>(&self, x: &[Val<'b>]) -> Decomposed<'b> {
        let (&[x, filter], Conv { window, groups }) = (x, self) else { return None };
        if window.rank() == 1 {
            return one(x
                .expand(2)
                .binary(Conv { window: window.along(0), groups: *groups }, filter.expand(1))
                .squeeze(2));
        }
        let last = x.rank() - 1;
        let (inputs, outputs) = (filter.dim(last - 1), filter.dim(last).floor_div(*groups));
        let group = |i: usize| {
            let filter = filter.narrow(last, &outputs * i, &outputs);
            x.narrow(last, &inputs * i, &inputs).binary(Conv { window: window.clone(), groups: 1 }, filter)
        };
        (*groups > 1).then(|| Ok(vec![x.builder().concat(&Vec::from_iter((0..*groups).map(group)), last)]))
    }
}

op! {
    /// `conv_transpose(y, filter, shape)`: the adjoint of the [`Conv`] that takes `shape` to that of `y`.
    ConvTranspose = "mill.conv_transpose" { window: Window, groups: usize }
}

impl CoreOp for ConvTranspose {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [y, filter, _] = cx.tensors()?;
        let (sizes, [inputs, outputs]) = split_filter(filter.require_dtype_of(y)?.require(is_number)?)?;
        require_groups(outputs, self.groups)?;
        let mut shape = cx.sizes(2)?;
        let spatial = self.window.output(&shape, sizes)?;
        let forward =
            cx.unify_all(y.shape, &with_ends(&shape[0], spatial, outputs), "the given and the implied input")?;
        shape[0] = forward[0].clone();
        shape[y.rank() - 1] =
            cx.unify(&(inputs * self.groups), &shape[y.rank() - 1], "the channels of the filter and of the output")?;
        y.result(shape)
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        let axes = self.window.for_kernel(shape, x[0].shape(), x[1].shape());
        one(kernels::conv_transpose(&x[0], &x[1], &axes, self.groups))
    }

    /// Into a convolution of the spread-out input with the mirrored filter.
    fn decompose<'b>(&self, x: &[Val<'b>]) -> Decomposed<'b> {
        let (mut y, filter, shape) = (x[0], x[1], x[2].to_sizes());
        let (window, rank, sizes) = (&self.window, self.window.rank(), filter.shape());
        for axis in 0..rank {
            let (extent, [before, _]) =
                (window.extent(axis, &sizes[axis]), window.amounts(axis, &shape[axis + 1], &sizes[axis]));
            let (spread, length) = (y.spread(axis + 1, window.strides[axis]), &shape[axis + 1] + &extent - 1);
            let after = (&before + &shape[axis + 1] - spread.dim(axis + 1)).larger(0);
            y = spread.pad_axis(axis + 1, extent - 1, after, 0).narrow(axis + 1, before, length);
        }
        let (inputs, outputs) = (&sizes[rank], sizes[rank + 1].floor_div(self.groups));
        let grouped = filter.reshape(&[&sizes[..=rank], &[self.groups.into(), outputs.clone()]].concat());
        let swapped = grouped.transpose(&Vec::from_iter((0..rank).chain([rank + 2, rank + 1, rank])));
        let mirrored = swapped
            .reshape(&[&sizes[..rank], &[outputs, inputs * self.groups]].concat())
            .reverse(&Vec::from_iter(0..rank));
        let window =
            Window { strides: vec![1; rank], dilations: window.dilations.clone(), padding: Padding::none(rank) };
        one(y.binary(Conv { window, groups: self.groups }, mirrored))
    }
}

op! {
    /// Reduces each window. Padding takes no part, not even in the count of a mean.
    Pool = "mill.pool" { kind: Reduction, sizes: Vec<usize>, window: Window }
}

impl Pool {
    /// The mean of each window, with the padding counted as zeros.
    pub fn padded_mean<'b>(&self, x: Val<'b>) -> Val<'b> {
        let amounts = self.window.all_amounts(&x.shape(), &Vec::from_iter(self.sizes.iter().map(Dim::from)));
        let window = Window { padding: Padding::none(self.window.rank()), ..self.window.clone() };
        x.pad(&amounts, 0).apply(Pool { kind: Reduction::Mean, sizes: self.sizes.clone(), window })
    }
}

impl CoreOp for Pool {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        let is_known = matches!(self.kind, Reduction::Max | Reduction::Mean | Reduction::Sum);
        ensure!(is_known, "a pool takes the maximum, the mean or the sum");
        x.require(|dtype| dtype.is_float() || dtype.is_integer())?;
        let spatial = self.window.output(x.shape, &self.sizes.iter().map(Dim::from).collect::<Vec<_>>())?;
        x.result(with_ends(&x.shape[0], spatial, &x.shape[x.rank() - 1]))
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        let (kind, dtype) = (self.kind, x[0].dtype());
        let axes = self.window.for_kernel(x[0].shape(), shape, &self.sizes);
        let pooled = with_number!(dtype, T => {
            let start: T = kind.identity(dtype).to();
            match kind {
                Reduction::Max => kernels::pool(&x[0], &axes, start, T::larger, |top, _| top),
                _ => kernels::pool(&x[0], &axes, start, T::plus, move |sum, count| kind.finish(sum, count)),
            }
        });
        one(pooled.cast(dtype))
    }

    /// A sum or a padded mean into plain means, and else into a pool over two axes for each axis in turn.
    fn decompose<'b>(&self, x: &[Val<'b>]) -> Decomposed<'b> {
        if self.kind == Reduction::Sum {
            return x[0]
                .dtype()
                .is_float()
                .then(|| Ok(vec![self.padded_mean(x[0]) * self.sizes.iter().product::<Dim>()]));
        }
        if self.kind == Reduction::Mean && self.window.rank() == 2 && !self.window.padding.is_none() {
            let ones = 1.like(x[0]).broadcast(&crate::dims![1, x[0].dim(1), x[0].dim(2), 1]);
            return one(self.padded_mean(x[0]) / self.padded_mean(ones));
        }
        let along = |x: Val<'b>, axis: usize| {
            let shape = x.shape();
            let (outer, inner) = (&shape[..=axis], &shape[axis + 2..shape.len().max(axis + 3) - 1]);
            let flat =
                x.reshape(&[outer.iter().product(), x.dim(axis + 1), inner.iter().product(), x.dim(shape.len() - 1)]);
            let pooled =
                flat.apply(Pool { kind: self.kind, sizes: vec![self.sizes[axis], 1], window: self.window.along(axis) });
            pooled.reshape(&x.shape_with(axis + 1, pooled.dim(1)))
        };
        (self.window.rank() != 2).then(|| Ok(vec![(0..self.window.rank()).fold(x[0], along)]))
    }
}
