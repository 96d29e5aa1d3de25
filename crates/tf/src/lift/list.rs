//! A tensor list as dense tensors. It exists only while lifting: what is left is slicing and updating a buffer.

use litemill_ir::{Builder, Effect, ElementType, Foreign, Type, attrs};

use super::prelude::*;

/// Holds a list's tensors together as one value, for the ops that pass it on.
const BUNDLE: &str = "tf.ListBundle";

pub fn list_type(element: Option<Type>) -> Type {
    let name = "!tf_type.variant";
    let variant =
        element.map_or(ElementType::Opaque(name.into()), |held| ElementType::Holding(name.into(), [held].into()));
    Type::Tensor(variant, Some([].into()))
}

#[derive(Clone)]
pub enum List<'b> {
    /// Nothing is known yet of the elements. The operand is the length.
    Unwritten(Val<'b>),
    Dense(Dense<'b>),
}

#[derive(Clone)]
pub struct Dense<'b> {
    /// The elements, one to a row. Those that were never set are zeros.
    pub buffer: Val<'b>,
    /// The axes along which the elements may differ in size. There the buffer is padded to hold the largest.
    ragged: Vec<bool>,
    /// The shape of each element, or -1s for one that was never set. Only ragged axes are read, so mostly it is dead.
    sizes: Val<'b>,
}

/// How a list is held, which must be the same on every path that meets.
#[derive(Clone, PartialEq)]
pub enum Form {
    Unwritten,
    /// The type of an element, with unknown sizes on the ragged axes.
    Dense(Type),
    /// Not a list, or not on every path.
    Other,
}

impl Form {
    pub fn of(value: Val) -> Form {
        match List::of(value) {
            Ok(List::Unwritten(_)) => Form::Unwritten,
            Ok(List::Dense(dense)) => {
                let shape = dense.buffer.shape();
                let sizes = shape
                    .iter()
                    .skip(1)
                    .zip(&dense.ragged)
                    .map(|(size, &ragged)| if ragged { &Dim::Unknown } else { size });
                Form::Dense(Type::tensor(dense.buffer.dtype(), sizes))
            }
            Err(_) => Form::Other,
        }
    }

    /// The form that can hold lists of both. Sizes that need a value past the first `outer_values` become ragged.
    pub fn join(&self, other: &Form, b: &Builder, outer_values: usize) -> Form {
        let joined = match (self, other) {
            (Form::Dense(a), Form::Dense(b)) => a.join(b).map_or(Form::Other, Form::Dense),
            (Form::Unwritten, form) | (form, Form::Unwritten) => form.clone(),
            _ => Form::Other,
        };
        if let Form::Dense(ty) = joined { Form::Dense(b.outside(&ty, outer_values)) } else { joined }
    }

    /// The tensors that hold a value in this form.
    pub fn unpack<'b>(&self, value: Val<'b>) -> Result<Vec<Val<'b>>> {
        Ok(match self {
            Form::Other => vec![value],
            Form::Unwritten => vec![value.builder().dim(List::of(value)?.length())],
            Form::Dense(element) => {
                let (dtype, shape) = element.ranked()?;
                let Dense { buffer, sizes, .. } = List::of(value)?.dense(dtype, shape);
                vec![buffer, sizes]
            }
        })
    }

    /// Undoes [`Form::unpack`], taking as many tensors as that gave.
    pub fn pack<'b>(&self, tensors: &mut impl Iterator<Item = Val<'b>>) -> Option<Val<'b>> {
        let first = tensors.next()?;
        Some(match self {
            Form::Other => first,
            Form::Unwritten => List::Unwritten(first).bundle(),
            Form::Dense(element) => {
                let ragged = element.dims().map(|size| *size == Dim::Unknown).collect();
                List::Dense(Dense { buffer: first, ragged, sizes: tensors.next()? }).bundle()
            }
        })
    }
}

impl<'b> List<'b> {
    pub fn of(value: Val<'b>) -> Result<List<'b>> {
        match value.def_any::<Foreign>().filter(|(op, _)| op.name == BUNDLE) {
            Some((op, operands)) => Ok(match operands[..] {
                [buffer, sizes] => List::Dense(Dense { buffer, ragged: op.attrs.get("ragged")?, sizes }),
                _ => List::Unwritten(operands[0]),
            }),
            None => bail!("an operand is not a list whose origin is known"),
        }
    }

    pub fn bundle(&self) -> Val<'b> {
        self.bundle_as(list_type(None))
    }

    /// The same, with a type that tells more of the elements than they do.
    pub fn bundle_as(&self, ty: Type) -> Val<'b> {
        let (operands, attrs) = match self {
            List::Unwritten(length) => (vec![*length], attrs! {}),
            List::Dense(dense) => (vec![dense.buffer, dense.sizes], attrs! { ragged: dense.ragged }),
        };
        operands[0].builder().foreign(
            Foreign { name: BUNDLE.into(), attrs, effect: Effect::None },
            &operands,
            vec![ty],
            &[],
        )[0]
    }

    /// A list of the rows of a tensor.
    pub fn of_rows(buffer: Val<'b>) -> Result<List<'b>> {
        buffer.axis(0)?;
        let (shape, rank) = (buffer.shape(), buffer.rank() - 1);
        let sizes = buffer.builder().dims(&shape[1..]).broadcast(&dims![&shape[0], rank]);
        Ok(List::Dense(Dense { buffer, ragged: vec![false; rank], sizes }))
    }

    pub fn length(&self) -> Dim {
        match self {
            List::Unwritten(length) => as_size(*length),
            List::Dense(dense) => dense.buffer.dim(0),
        }
    }

    /// The list with a buffer. One that was never written gets elements of this type, whose unknown sizes are ragged.
    pub fn dense(&self, dtype: DType, element: &[Dim]) -> Dense<'b> {
        match self {
            List::Dense(dense) => dense.clone(),
            List::Unwritten(length) => {
                let (b, ragged) = (length.builder(), Vec::from_iter(element.iter().map(|size| *size == Dim::Unknown)));
                let room = Vec::from_iter(
                    element.iter().map(|size| if *size == Dim::Unknown { Dim::ZERO } else { size.clone() }),
                );
                let sizes = b.dim(-1).broadcast(&dims![self.length(), element.len()]);
                Dense { buffer: b.zeros(dtype, &[vec![self.length()], room].concat()), ragged, sizes }
            }
        }
    }

    /// Drops elements from the end, or adds ones that are not set.
    pub fn resize(&self, length: Dim) -> List<'b> {
        let fit =
            |x: Val<'b>, filler: i32| x.pad_axis(0, 0, (&length - x.dim(0)).larger(0), filler).narrow(0, 0, &length);
        match self {
            List::Unwritten(old) => List::Unwritten(old.builder().dim(length)),
            List::Dense(dense) => {
                List::Dense(Dense { buffer: fit(dense.buffer, 0), sizes: fit(dense.sizes, -1), ..dense.clone() })
            }
        }
    }

    pub fn set(&self, index: Dim, item: Val<'b>) -> Result<List<'b>> {
        self.write(item, |whole, row| {
            let corner =
                Vec::from_iter((0..whole.rank()).map(|axis| if axis == 0 { index.clone() } else { Dim::ZERO }));
            whole.builder().emit(UpdateSlice, &[whole, row, whole.builder().dims(&corner)])
        })
    }

    pub fn push(&self, item: Val<'b>) -> Result<List<'b>> {
        self.write(item, |whole, row| whole.builder().concat(&[whole, row], 0))
    }

    /// Pads the buffer and the item to one size, then lets `put` add the item and its shape, each as a row.
    fn write(&self, item: Val<'b>, put: impl Fn(Val<'b>, Val<'b>) -> Val<'b>) -> Result<List<'b>> {
        let (shape, row) = (item.shape(), item.expand(0));
        let Dense { buffer, mut ragged, sizes } = self.dense(item.dtype(), &shape);
        ensure!(
            ragged.len() == shape.len(),
            "the elements of a list must have one rank, but have {} and {}",
            ragged.len(),
            shape.len()
        );
        (0..shape.len()).for_each(|axis| ragged[axis] |= shape[axis] != buffer.dim(axis + 1));
        let grown = |x: Val<'b>, other: Val<'b>| {
            let room = Vec::from_iter(
                (0..x.rank()).map(|axis| if axis == 0 { x.dim(0) } else { x.dim(axis).larger(other.dim(axis)) }),
            );
            x.pad(&Vec::from_iter((0..x.rank()).flat_map(|axis| [Dim::ZERO, &room[axis] - x.dim(axis)])), 0)
        };
        let sizes = put(sizes, item.builder().dims(&shape).expand(0));
        Ok(List::Dense(Dense { buffer: put(grown(buffer, row), grown(row, buffer)), ragged, sizes }))
    }
}

impl<'b> Dense<'b> {
    /// A list of any length, whose elements may differ where their size is unknown.
    pub fn unknown(b: &'b Builder, dtype: DType, element: &[Dim]) -> Dense<'b> {
        let buffer = b.unknown(Type::tensor(dtype, [&[Dim::Unknown], element].concat()));
        let sizes = b.unknown(Type::tensor(DType::I32, dims![buffer.dim(0), element.len()]));
        Dense { buffer, ragged: element.iter().map(|size| size.as_const().is_none()).collect(), sizes }
    }

    pub fn is_ragged(&self) -> bool {
        self.ragged.contains(&true)
    }

    /// The shape of the largest element.
    fn largest(&self) -> Val<'b> {
        self.sizes.pad_axis(0, 1, 0, 0).reduce(Reduction::Max, &[0], false)
    }

    /// Cuts the padding off the last axes of `x`.
    fn trim(&self, x: Val<'b>, sizes: Val<'b>) -> Val<'b> {
        let (first, sizes) = (x.rank().saturating_sub(self.ragged.len()), sizes.to_sizes());
        (0..sizes.len()).filter(|&axis| self.ragged[axis]).fold(x, |x, axis| x.narrow(first + axis, 0, &sizes[axis]))
    }

    pub fn get(&self, index: Val<'b>) -> Val<'b> {
        let (item, own) = (self.buffer.gather(index, 0), self.sizes.gather(index, 0));
        if self.is_ragged() { self.trim(item, own.less(0).select(self.largest(), own)) } else { item }
    }

    /// Some elements as one tensor, or all. They must have one shape.
    pub fn stack(&self, indices: Option<Val<'b>>) -> Val<'b> {
        let pick = |x: Val<'b>| indices.map_or(x, |indices| x.gather(indices, 0));
        let picked = Dense { buffer: pick(self.buffer), sizes: pick(self.sizes), ragged: self.ragged.clone() };
        if self.is_ragged() { picked.trim(picked.buffer, picked.largest()) } else { picked.buffer }
    }

    /// The elements joined along their first axis, and the size of each there.
    pub fn concat(&self) -> Result<[Val<'b>; 2]> {
        let (b, all) = (self.buffer.builder(), self.stack(None));
        let (count, longest) = (all.dim(0), all.dim(all.axis(1)?));
        let rows = all.reshape(&[&[&count * &longest], &all.shape()[2..]].concat());
        if !self.ragged[0] {
            return Ok([rows, b.dim(longest).broadcast(&[count]).cast(DType::I64)]);
        }
        let lengths = self.sizes.pick(1, 0).maximum(0);
        let is_real = b.iota(longest, DType::I32).less(lengths.expand(1));
        Ok([super::indexing::compress(rows, is_real.flatten()), lengths.cast(DType::I64)])
    }

    /// Undoes [`Dense::concat`].
    pub fn split(x: Val<'b>, lengths: Val<'b>) -> Result<List<'b>> {
        let (b, lengths, inner) = (x.builder(), lengths.cast(DType::I32), x.shape()[x.axis(0)? + 1..].to_vec());
        let longest = super::segments::count_of(lengths - 1);
        let starts = lengths.apply(CumSum { axis: 0, exclusive: true, reverse: false });
        let buffer = x.gather((starts.expand(1) + b.iota(longest, DType::I32)).minimum(x.dim(0) - 1), 0);
        let sizes = b.concat(&[lengths.expand(1), b.dims(&inner).broadcast(&dims![lengths.count(), inner.len()])], 1);
        let ragged = (0..x.rank()).map(|axis| axis == 0 && lengths.splat().is_none()).collect();
        Ok(List::Dense(Dense { buffer, ragged, sizes }))
    }
}
