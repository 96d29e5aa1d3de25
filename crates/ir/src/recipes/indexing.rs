//! XLA's gather and scatter, which read and write a window of a tensor for each of a batch of starts.

use super::prelude::*;

/// A slice whose starts are moved as far as it takes to fit.
pub fn clamped_slice<'b>(x: Val<'b>, starts: &[Dim], sizes: &[Dim]) -> Val<'b> {
    let clamp = |(axis, (start, size)): (usize, (&Dim, &Dim))| match x.dim(axis) - size {
        Dim::Const(0) => Dim::ZERO,
        room => start.smaller(room).larger(0),
    };
    x.slice(&Vec::from_iter(starts.iter().zip(sizes).enumerate().map(clamp)), sizes)
}

/// Positions in an index type. One that is too large for the type stays too large.
pub fn as_positions(x: Val) -> Val {
    match x.dtype() {
        DType::I32 | DType::I64 => x,
        DType::U32 => x.cast(DType::I64),
        DType::U64 => x.cast(DType::I64).less(0).select(i32::MAX.like(x.cast(DType::I64)), x.cast(DType::I64)),
        _ => x.cast(DType::I32),
    }
}

/// How the axes of a tensor, of the starts and of all the windows side by side go together.
#[derive(Default)]
pub struct Windows {
    /// The axes of the windows that run within one window. The others are those of the starts.
    pub offsets: Vec<usize>,
    /// The axes of the tensor on which a window has size 1, and no axis of its own.
    pub collapsed: Vec<usize>,
    /// Axes of the tensor, and the axes of the starts whose positions they share.
    pub batching: [Vec<usize>; 2],
    /// The axis of the tensor that each element of a start is for.
    pub indexed: Vec<usize>,
    /// The axis of the starts that runs through one start.
    pub vector: usize,
}

/// Where the windows are, as rows of the tensor once the axes that they move along are merged.
pub struct Rows<'b> {
    /// The axes that are merged, and the others.
    axes: [Vec<usize>; 2],
    /// An int32 for each start, and for each place that a window has on the merged axes.
    pub rows: Val<'b>,
    /// Whether the window was inside the tensor before its start was clamped. It broadcasts to the rows.
    pub is_inside: Val<'b>,
    /// The axis of the windows that each axis of the rows is, and that each of the other axes is.
    places: [Vec<usize>; 2],
}

impl Windows {
    /// The axes of a tensor of `rank` that a window keeps.
    fn kept(&self, rank: usize) -> Vec<usize> {
        (0..rank).filter(|axis| !self.collapsed.contains(axis) && !self.batching[0].contains(axis)).collect()
    }

    /// The size of a window on each axis of the tensor, from the shape of all the windows.
    pub fn sizes(&self, rank: usize, windows: Val) -> Vec<Dim> {
        let kept = self.kept(rank);
        let size = |axis| Some(windows.dim(*self.offsets.get(kept.iter().position(|&own| own == axis)?)?));
        (0..rank).map(|axis| size(axis).unwrap_or(Dim::ONE)).collect()
    }

    pub fn locate<'b>(&self, shape: &[Dim], starts: Val<'b>, sizes: &[Dim]) -> Result<Rows<'b>> {
        let (b, kept) = (starts.builder(), self.kept(shape.len()));
        let starts = as_positions(if self.vector == starts.rank() { starts.expand(self.vector) } else { starts });
        let batch_rank = starts.rank().saturating_sub(1);
        let batch_places = Vec::from_iter((0..batch_rank + kept.len()).filter(|axis| !self.offsets.contains(axis)));
        let is_valid = sizes.len() == shape.len()
            && (kept.len(), batch_rank) == (self.offsets.len(), batch_places.len())
            && self.batching[0].len() == self.batching[1].len()
            && self.indexed.iter().all(|&axis| axis < shape.len())
            && starts.dim(self.vector).equals(self.indexed.len()) != Some(false);
        ensure!(
            is_valid,
            "the dimension numbers do not suit {shape:?}, the starts {} and the sizes {sizes:?}",
            starts.ty()
        );

        let moves = |axis: &usize| self.indexed.contains(axis) && sizes[*axis] != shape[*axis] || !kept.contains(axis);
        let (merged, others): (Vec<usize>, Vec<usize>) = (0..shape.len()).partition(moves);
        let stride = |axis: usize| merged.iter().filter(|&&later| later > axis).map(|&i| &shape[i]).product::<Dim>();
        let (mut terms, mut is_inside) = (Vec::new(), b.scalar(DType::Bool, true));
        for (index, &axis) in self.indexed.iter().enumerate() {
            let start = starts.pick(self.vector, index);
            let clamped = start.minimum(&shape[axis] - &sizes[axis]).maximum(0);
            is_inside = if index == 0 { clamped.equal(start) } else { is_inside & clamped.equal(start) };
            terms.extend(merged.contains(&axis).then(|| clamped.cast(DType::I32) * stride(axis)));
        }
        for (&axis, &own) in self.batching[0].iter().zip(&self.batching[1]) {
            let positions = b.iota(starts.dim(own), DType::I32).along(own - usize::from(own > self.vector), batch_rank);
            terms.push(positions * stride(axis));
        }
        let mut batch = starts.shape().to_vec();
        b.check().map(|()| batch.remove(self.vector))?;
        let mut rows = terms.into_iter().reduce(|sum, term| sum + term).unwrap_or_else(|| b.dim(0)).broadcast(&batch);
        let mut places = [batch_places, Vec::new()];
        for (&axis, &place) in kept.iter().zip(&self.offsets) {
            places[usize::from(!moves(&axis))].push(place);
            if moves(&axis) {
                rows = rows.expand(rows.rank()) + b.iota(&sizes[axis], DType::I32) * stride(axis);
                is_inside = is_inside.expand(is_inside.rank());
            }
        }
        Ok(Rows { axes: [merged, others], rows, is_inside, places })
    }

    /// The windows of `x`, with their starts clamped.
    pub fn gather<'b>(&self, x: Val<'b>, starts: Val<'b>, sizes: &[Dim]) -> Result<Val<'b>> {
        let found = self.locate(&x.shape(), starts, sizes)?;
        let ([merged, others], [of_rows, of_others]) = (&found.axes, &found.places);
        let x = others.iter().fold(x, |x, &axis| x.narrow(axis, 0, &sizes[axis]));
        // The rows stay where the first of their axes is, so that a gather on one axis needs no transpose.
        let at = merged.first().copied().unwrap_or(0);
        let perm = [&of_others[..at], of_rows, &of_others[at..]].concat();
        Ok(found.table(x, at).gather(found.rows, at).transpose(&Transpose { perm }.inverse()))
    }
}

impl<'b> Rows<'b> {
    /// The tensor with the merged axes as axis `at`.
    pub fn table(&self, x: Val<'b>, at: usize) -> Val<'b> {
        let [merged, others] = &self.axes;
        let mut shape = Vec::from_iter(others.iter().map(|&axis| x.dim(axis)));
        shape.insert(at, merged.iter().map(|&axis| x.dim(axis)).product());
        x.transpose(&[&others[..at], merged, &others[at..]].concat()).reshape(&shape)
    }

    /// Undoes [`Rows::table`] with the rows first.
    pub fn untabled(&self, table: Val<'b>, shape: &[Dim]) -> Val<'b> {
        let perm = self.axes.concat();
        table
            .reshape(&Vec::from_iter(perm.iter().map(|&axis| shape[axis].clone())))
            .transpose(&Transpose { perm }.inverse())
    }

    /// The windows as one row of the table for each of the rows in turn.
    pub fn listed(&self, windows: Val<'b>) -> Val<'b> {
        let shape = [self.rows.count()].into_iter().chain(self.places[1].iter().map(|&axis| windows.dim(axis)));
        windows.transpose(&self.places.concat()).reshape(&Vec::from_iter(shape))
    }
}
