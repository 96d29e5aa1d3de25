//! Slices, in all the generality of Python's notation.

use litemill_ir::MAX_SIZE;

use super::prelude::*;

/// What a `StridedSlice` selects: after reversing some axes, a plain slice that is then reshaped.
pub struct Strided {
    reversed: Vec<usize>,
    starts: Vec<Dim>,
    sizes: Vec<Dim>,
    steps: Vec<usize>,
    result: Vec<Dim>,
}

impl Strided {
    pub fn new(n: &Node, shape: &[Dim], [begin, end, strides]: [Val; 3]) -> Result<Strided> {
        let (begin, end, strides) = (begin.to_dims(), end.to_dims(), strides.to_ints("the strides")?);
        let count = strides.len();
        ensure!(
            begin.len() == count && end.len() == count && count < 64,
            "it needs a begin and an end for each stride"
        );
        let mask = |name| n.attr::<i64>(name).map(|bits| move |entry: usize| bits >> entry & 1 == 1);
        let (no_begin, no_end, is_index) = (mask("begin_mask")?, mask("end_mask")?, mask("shrink_axis_mask")?);
        let (is_ellipsis, is_new) = (mask("ellipsis_mask")?, mask("new_axis_mask")?);
        let named = (0..count).filter(|&entry| !is_ellipsis(entry) && !is_new(entry)).count();
        let unnamed =
            shape.len().checked_sub(named).ok_or_else(|| error!("{named} indices are too many for {shape:?}"))?;
        ensure!((0..count).filter(|&entry| is_ellipsis(entry)).count() <= 1, "it has more than one ellipsis");

        let mut own = Strided { reversed: vec![], starts: vec![], sizes: vec![], steps: vec![], result: vec![] };
        for (entry, &stride) in strides.iter().enumerate() {
            let axis = own.starts.len();
            if is_ellipsis(entry) {
                shape[axis..axis + unnamed].iter().for_each(|size| own.range(size, None, None, 1));
            } else if is_new(entry) {
                own.result.push(Dim::ONE);
            } else if is_index(entry) {
                own.push(begin[entry].wrap_index(&shape[axis]), Dim::ONE, 1);
            } else {
                ensure!(stride != 0, "a stride cannot be 0");
                let given =
                    |absent: bool, index: &Dim| (!absent).then(|| index.larger(-MAX_SIZE - 1).smaller(MAX_SIZE));
                own.range(
                    &shape[axis],
                    given(no_begin(entry), &begin[entry]),
                    given(no_end(entry), &end[entry]),
                    stride,
                );
            }
        }
        shape[own.starts.len()..].iter().for_each(|size| own.range(size, None, None, 1));
        Ok(own)
    }

    fn push(&mut self, start: Dim, size: Dim, step: usize) {
        self.starts.push(start);
        self.sizes.push(size);
        self.steps.push(step);
    }

    fn range(&mut self, size: &Dim, begin: Option<Dim>, end: Option<Dim>, stride: i64) {
        self.reversed.extend((stride < 0).then_some(self.starts.len()));
        // On a reversed axis, index `i` is index `-1 - i`.
        let place = |index: Dim| (if stride < 0 { -&index - 1 } else { index }).clamp_index(size);
        let (start, end) = (begin.map_or(Dim::ZERO, place), end.map_or(size.clone(), place));
        let step = stride.unsigned_abs().min(MAX_SIZE as u64) as usize;
        let count = (end - &start).larger(0).ceil_div(step);
        self.result.push(count.clone());
        self.push(start, count, step);
    }

    fn take<'b>(&self, x: Val<'b>) -> Val<'b> {
        x.reverse(&self.reversed).strided_slice(&self.starts, &self.sizes, &self.steps).reshape(&self.result)
    }

    /// The adjoint of taking the slice: zeros, with `part` where the slice is.
    fn spread<'b>(&self, part: Val<'b>, shape: &[Dim]) -> Val<'b> {
        let part = part.broadcast(&self.result).reshape(&self.sizes);
        let spread = self.steps.iter().enumerate().fold(part, |x, (axis, &step)| x.spread(axis, step));
        let borders =
            (0..shape.len()).flat_map(|i| [self.starts[i].clone(), &shape[i] - &self.starts[i] - spread.dim(i)]);
        spread.pad(&Vec::from_iter(borders), 0).reverse(&self.reversed)
    }

    pub fn assign<'b>(&self, x: Val<'b>, part: Val<'b>) -> Result<Val<'b>> {
        let b = x.builder();
        if self.steps.iter().any(|&step| step > 1) {
            return Ok(self.spread(b.dim(1), &x.shape()).equal(1).select(self.spread(part, &x.shape()), x));
        }
        let part = part.broadcast(&self.result).reshape(&self.sizes);
        Ok(b.emit(UpdateSlice, &[x.reverse(&self.reversed), part, b.dims(&self.starts)]).reverse(&self.reversed))
    }
}

lifts!(match op {
    Slice => |_, [x, begin, sizes]| {
        let (shape, starts, sizes) = (x.shape(), begin.to_sizes(), sizes.to_dims());
        ensure!(
            [starts.len(), sizes.len()] == [shape.len(); 2],
            "it needs a start and a size for each axis of {shape:?}"
        );
        // A size of -1 runs to the end.
        x.slice(&starts, &Vec::from_iter((0..shape.len()).map(|i| sizes[i].wrap_index(&(&shape[i] - &starts[i] + 1)))))
    },
    StridedSlice => |n, [x, begin, end, strides]| Strided::new(n, &x.shape(), [begin, end, strides])?.take(x),
    StridedSliceGrad => |n, [shape, begin, end, strides, gradient]| {
        Strided::new(n, &shape.to_sizes(), [begin, end, strides])?.spread(gradient, &shape.to_sizes())
    },
    TensorStridedSliceUpdate =>
        |n, [x, begin, end, strides, value]| Strided::new(n, &x.shape(), [begin, end, strides])?.assign(x, value)?,
});
