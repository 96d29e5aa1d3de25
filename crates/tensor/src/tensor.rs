//! The tensor: how one is made, and how its elements are read.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use bytes::Bytes;

use crate::element::with_element;
use crate::memory::{Buffer, Dense};
use crate::strides::{self, Sizes, Strides, Walk};
use crate::{DType, Element, Scalar, copy};

/// An immutable array. Cloning it is cheap. Two tensors are equal when their types, shapes and bits are.
#[derive(Clone)]
pub struct Tensor(pub(crate) Arc<Parts>);

#[derive(Clone)]
pub(crate) struct Parts {
    pub dtype: DType,
    pub shape: Sizes,
    pub data: View,
    /// A float32 factor for each element that has not been applied yet.
    pub scale: Option<View>,
    /// What the elements of a string tensor index.
    pub pool: Option<Arc<[Bytes]>>,
}

/// Elements in shared bytes, which need not be aligned.
#[derive(Clone)]
pub(crate) struct View {
    pub bytes: Bytes,
    pub offset: usize,
    pub strides: Strides,
}

struct Owned<T>(Vec<T>);

impl<T: Element> AsRef<[u8]> for Owned<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl Tensor {
    /// Wraps little-endian, row-major bytes without copying them, if they are as many as the shape needs.
    pub fn from_bytes(dtype: DType, shape: &[usize], bytes: Bytes) -> Option<Tensor> {
        let fits = dtype != DType::String && Tensor::size_of(dtype, shape) == Some(bytes.len());
        fits.then(|| Tensor::wrap(dtype, shape, bytes, None))
    }

    /// The bytes that a tensor would take, unless the number is absurd: strides must fit even if it is empty.
    pub fn size_of(dtype: DType, shape: &[usize]) -> Option<usize> {
        let bound = shape.iter().try_fold(dtype.size(), |bytes, &size| bytes.checked_mul(size.max(1)))?;
        (bound <= isize::MAX as usize).then_some(if shape.contains(&0) { 0 } else { bound })
    }

    pub fn new<T: Element>(shape: &[usize], values: Vec<T>) -> Tensor {
        assert_eq!(values.len(), shape.iter().product::<usize>(), "the values must fill the shape");
        Tensor::wrap(T::DTYPE, shape, Bytes::from_owner(Owned(values)), None)
    }

    pub fn vector<T: Element>(values: impl IntoIterator<Item = T>) -> Tensor {
        let values: Vec<T> = values.into_iter().collect();
        Tensor::new(&[values.len()], values)
    }

    /// A tensor of rank 0. There is only one string that a number can give: the empty one.
    pub fn scalar(dtype: DType, value: impl Into<Scalar>) -> Tensor {
        match dtype {
            DType::String => Tensor::strings(&[], vec![Bytes::new()]),
            _ => Tensor::from_scalars(dtype, &[], &[value.into()]),
        }
    }

    /// Converts each number as `as` would.
    pub fn from_scalars(dtype: DType, shape: &[usize], values: &[Scalar]) -> Tensor {
        match dtype.narrow() {
            Some(narrow) => Tensor::wrap(dtype, shape, values.iter().map(|&x| narrow.encode(x)).collect(), None),
            None => with_element!(dtype, T => Tensor::new(shape, values.iter().map(|x| x.to::<T>()).collect())),
        }
    }

    pub fn strings(shape: &[usize], values: Vec<Bytes>) -> Tensor {
        let indices = Tensor::new(shape, (0..values.len() as u32).collect());
        Tensor::wrap(DType::String, shape, indices.to_bytes(), Some(values.into()))
    }

    pub(crate) fn wrap(dtype: DType, shape: &[usize], bytes: Bytes, pool: Option<Arc<[Bytes]>>) -> Tensor {
        let data = View { bytes, offset: 0, strides: strides::row_major(shape) };
        Tensor(Arc::new(Parts { dtype, shape: shape.into(), data, scale: None, pool }))
    }

    /// A new tensor. `fill` must write every element.
    pub(crate) fn build<T: Element>(shape: &[usize], fill: impl FnOnce(&mut [T])) -> Tensor {
        let mut buffer = Buffer::new(shape.iter().product::<usize>() * size_of::<T>());
        fill(buffer.elements());
        Tensor::wrap(T::DTYPE, shape, Bytes::from_owner(buffer), None)
    }

    /// A new tensor with this one's type and strings. `fill` must write every byte.
    pub(crate) fn fill_like(&self, shape: &[usize], fill: impl FnOnce(&mut [u8])) -> Tensor {
        let mut buffer = Buffer::new(shape.iter().product::<usize>() * self.dtype().size());
        fill(buffer.elements());
        Tensor::wrap(self.dtype(), shape, Bytes::from_owner(buffer), self.0.pool.clone())
    }

    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    pub fn rank(&self) -> usize {
        self.0.shape.len()
    }

    pub fn len(&self) -> usize {
        self.0.shape.iter().product()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn byte_len(&self) -> usize {
        self.len() * self.dtype().size()
    }

    /// The row-major bytes, if they already lie somewhere in that order.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        let Parts { dtype, shape, data, scale, .. } = &*self.0;
        if self.is_empty() {
            return Some(&[]);
        }
        let mut walk = Walk::new(shape, [&data.strides]);
        let in_order = walk.take_row().strides == [1] && walk.axes.is_empty() && scale.is_none();
        in_order.then(|| &data.bytes[data.offset * dtype.size()..][..self.byte_len()])
    }

    /// The row-major bytes, copied only if they must be.
    pub fn to_bytes(&self) -> Bytes {
        match self.as_bytes() {
            Some(bytes) => self.0.data.bytes.slice_ref(bytes),
            None => self.fill_like(self.shape(), |out| self.copy_to(out)).0.data.bytes.clone(),
        }
    }

    /// Writes the row-major bytes, doing all deferred work in one pass.
    pub fn copy_to(&self, out: &mut [u8]) {
        assert_eq!(out.len(), self.byte_len(), "the buffer must fit the tensor");
        if out.is_empty() {
            return;
        }
        copy::gather(&self.0.data, self.shape(), self.dtype().size(), out);
        if let Some(scale) = &self.0.scale {
            copy::multiply(scale, self.shape(), out);
        }
    }

    /// The elements, if they already lie somewhere as a slice of `T`.
    pub(crate) fn as_slice<T: Element>(&self) -> Option<&[T]> {
        bytemuck::try_cast_slice(self.as_bytes().filter(|_| self.dtype() == T::DTYPE)?).ok()
    }

    /// Writes the elements in row-major order, converted to `T`.
    fn convert_to<T: Element>(&self, out: &mut [T]) {
        if self.dtype() == T::DTYPE {
            return self.copy_to(bytemuck::cast_slice_mut(out));
        }
        let bytes = self.to_bytes();
        if let Some(narrow) = self.dtype().narrow() {
            let meanings: [T; 256] = std::array::from_fn(|byte| narrow.decode(byte as u8).to());
            return out.iter_mut().zip(&bytes).for_each(|(out, &byte)| *out = meanings[usize::from(byte)]);
        }
        with_element!(self.dtype(), Stored => {
            let stored = bytes.chunks_exact(size_of::<Stored>()).map(bytemuck::pod_read_unaligned::<Stored>);
            out.iter_mut().zip(stored).for_each(|(out, x)| *out = x.to_scalar().to());
        })
    }

    /// The elements in row-major order, converted to `T`.
    pub fn values<T: Element>(&self) -> Cow<'_, [T]> {
        self.as_slice().map(Cow::Borrowed).unwrap_or_else(|| {
            let mut values = vec![T::zeroed(); self.len()];
            self.convert_to(&mut values);
            Cow::Owned(values)
        })
    }

    /// The same for a kernel, which copies into recycled memory.
    pub(crate) fn dense<T: Element>(&self) -> Dense<T> {
        Dense::new(match self.as_slice::<T>() {
            Some(values) => self.0.data.bytes.slice_ref(bytemuck::cast_slice(values)),
            None => Tensor::build::<T>(self.shape(), |out| self.convert_to(out)).0.data.bytes.clone(),
        })
    }

    /// The elements of a string tensor; a tensor of numbers has none.
    pub fn string_values(&self) -> Vec<Bytes> {
        let Some(pool) = &self.0.pool else { return Vec::new() };
        self.values::<u32>().iter().map(|&index| pool[index as usize].clone()).collect()
    }

    /// The index on each axis of a row-major position.
    pub fn coordinates(&self, position: usize) -> Vec<usize> {
        let strides = strides::row_major(self.shape());
        strides.iter().zip(self.shape()).map(|(&stride, &size)| position / stride as usize % size).collect()
    }

    /// The number at a row-major position.
    pub fn get(&self, position: usize) -> Scalar {
        let read = |view: &View| {
            let (mut rest, mut offset) = (position, view.offset);
            for (&size, &stride) in self.shape().iter().zip(&view.strides).rev() {
                offset = strides::step(offset, rest % size, stride);
                rest /= size;
            }
            let bytes = &view.bytes[offset * self.dtype().size()..][..self.dtype().size()];
            match self.dtype().narrow() {
                Some(narrow) => narrow.decode(bytes[0]),
                None => with_element!(self.dtype(), T => bytemuck::pod_read_unaligned::<T>(bytes).to_scalar()),
            }
        };
        match &self.0.scale {
            Some(scale) => (read(&self.0.data).to::<f32>() * read(scale).to::<f32>()).into(),
            None => read(&self.0.data),
        }
    }

    /// The number that every element is, if there is one.
    pub fn splat(&self) -> Option<Scalar> {
        if self.is_empty() || self.dtype() == DType::String {
            return None;
        }
        let stored = self.compact();
        let bits = |position| match stored.get(position) {
            Scalar::Int(x) => [x as u64, 0],
            Scalar::UInt(x) => [x, 0],
            other => bytemuck::cast(other.to::<crate::Complex64>()),
        };
        let first = bits(0);
        (1..stored.len()).all(|position| bits(position) == first).then(|| stored.get(0))
    }

    /// Converts each number as `as` would. A broadcast tensor stays one.
    pub fn cast(&self, dtype: DType) -> Tensor {
        if dtype == self.dtype() {
            return self.clone();
        }
        let stored = self.compact();
        if dtype.is_narrow() {
            let values = crate::with_number!(self.dtype(), T => Vec::from_iter(stored.values::<T>().iter().map(|x| x.to_scalar())));
            return Tensor::from_scalars(dtype, stored.shape(), &values).broadcast(self.shape());
        }
        with_element!(dtype, T => Tensor::build::<T>(stored.shape(), |out| stored.convert_to(out)))
            .broadcast(self.shape())
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?} ", self.dtype(), self.shape())?;
        f.debug_list().entries((0..self.len().min(16)).map(|position| self.get(position))).finish()
    }
}
