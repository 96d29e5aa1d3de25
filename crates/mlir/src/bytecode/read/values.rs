//! The forms of attributes and types that dialects share, each under a code of its own.

use std::sync::Arc;

use litemill_ir::{Attr, Dim, ElementType, MAX_RANK, Quantization, Real, Result, Shape, Type, bail, ensure, error};
use litemill_tensor::{Bytes, DType, Tensor};
use smol_str::SmolStr;

use super::Entry;
use crate::bytecode::DYNAMIC;

fn is_index(element: &ElementType) -> bool {
    matches!(element, ElementType::Opaque(name) if name == "index")
}

impl Entry<'_> {
    /// A reference to a string attribute.
    pub fn name(&mut self) -> Result<SmolStr> {
        self.attr()?.ok_or_else(|| error!("expected a name"))?.read("name")
    }

    /// An array is unknown if one of its items is.
    pub fn array(&mut self) -> Result<Option<Attr>> {
        Ok(self.list(Self::attr)?.into_iter().collect::<Option<_>>().map(Attr::Array))
    }

    /// A dictionary leaves out what is unknown.
    pub fn dict(&mut self) -> Result<Attr> {
        let entries = self.list(|entry| Ok(Some(entry.name()?).zip(entry.attr()?)))?;
        Ok(Attr::Dict(entries.into_iter().flatten().collect()))
    }

    /// An integer or a float, after its type.
    pub fn number(&mut self) -> Result<Option<Attr>> {
        let element = self.element()?;
        if is_index(&element) {
            return Ok(Some(Attr::Int(self.signed()?, DType::I64).typed(Type::Bare(element))));
        }
        let Some(dtype) = element.dtype().filter(|dtype| dtype.size() <= 8) else { return Ok(None) };
        let bits = if dtype.size() == 1 { self.byte()?.into() } else { self.signed()? };
        let stored = Tensor::from_bytes(dtype, &[], Bytes::copy_from_slice(&bits.to_le_bytes()[..dtype.size()]));
        Ok(stored.map(|stored| Attr::number(stored.get(0), dtype)))
    }

    /// A constant's type and its bytes.
    pub fn constant(&mut self) -> Result<Attr> {
        let (ty, bytes) = (self.ty()?, self.blob()?.share());
        if !matches!(&ty, Type::Tensor(element, Some(_)) if is_index(element)) {
            return self.elements(&ty, bytes).map(Attr::Tensor);
        }
        let indices = self.elements(&Type::tensor(DType::I64, ty.dims().cloned()), bytes)?;
        Ok(Attr::Tensor(indices).typed(ty))
    }

    /// Views the bytes of all elements, or of one that all are. Only booleans are copied: they may be a bit each.
    pub(super) fn elements(&self, ty: &Type, bytes: Bytes) -> Result<Tensor> {
        let (dtype, shape) = sized(ty)?;
        let length = bytes.len();
        if dtype == DType::Bool {
            self.spend_bytes(length.saturating_mul(8).min(shape.iter().product()))?;
        }
        let tensor = crate::spelling::from_raw(dtype, &shape, bytes);
        tensor.ok_or_else(|| error!("a constant of {length} bytes cannot be {ty}"))
    }

    pub(super) fn strings(&mut self) -> Result<Tensor> {
        let ((_, shape), is_splat) = (sized(&self.ty()?)?, self.varint()? != 0);
        let stored: &[usize] = if is_splat { &[] } else { &shape };
        let strings = (0..stored.iter().product()).map(|_| self.spend(1).and_then(|()| self.string()));
        Ok(Tensor::strings(stored, strings.collect::<Result<_>>()?).broadcast(&shape))
    }

    pub(super) fn element(&mut self) -> Result<ElementType> {
        match self.ty()? {
            Type::Bare(element) => Ok(element),
            other => bail!("{other} is not a type of elements"),
        }
    }

    fn dtype(&mut self) -> Result<DType> {
        let element = self.element()?;
        element.dtype().ok_or_else(|| error!("{element} is not a supported type of numbers"))
    }

    pub fn complex(&mut self) -> Result<Type> {
        match self.dtype()? {
            DType::F32 => Ok(DType::C64),
            DType::F64 => Ok(DType::C128),
            other => bail!("complex numbers of {other} are not supported"),
        }
        .map(|dtype| Type::Bare(ElementType::Plain(dtype)))
    }

    pub fn tuple(&mut self) -> Result<Type> {
        Ok(Type::Tuple(self.list(Self::ty)?.into()))
    }

    pub fn function_type(&mut self) -> Result<Type> {
        Ok(Type::Tuple([self.tuple()?, self.tuple()?].into()))
    }

    pub fn shape(&mut self) -> Result<Shape> {
        let sizes = self.list(|entry| match entry.signed()? {
            DYNAMIC => Ok(Dim::Unknown),
            size @ 0.. => Ok(Dim::Const(size)),
            size => bail!("a size cannot be {size}"),
        })?;
        ensure!(sizes.len() <= MAX_RANK, "a tensor cannot have more than {MAX_RANK} axes");
        Ok(sizes.into())
    }

    pub fn unranked(&mut self) -> Result<Type> {
        Ok(Type::Tensor(self.element()?, None))
    }

    pub fn ranked(&mut self) -> Result<Type> {
        let (shape, element) = (self.shape()?, self.element()?);
        if let ElementType::Quantized(quantization) = &element {
            quantization.check(&shape)?;
        }
        Ok(Type::Tensor(element, Some(shape)))
    }

    /// A tensor type after its encoding. An encoding that decodes as a shape holds the bounds of the sizes.
    pub fn encoded(&mut self) -> Result<Type> {
        let (encoding, ty) = (self.attr()?, self.ranked()?);
        let Some(Attr::Shape(Some(bounds))) = encoding else { return Ok(ty) };
        ensure!(bounds.len() == ty.dims().count(), "there are {} bounds for {ty}", bounds.len());
        Ok(ty.map_dims(|axis, dim| match (dim, &bounds[axis]) {
            (Dim::Unknown, Dim::Const(bound)) => Dim::up_to(*bound),
            _ => dim.clone(),
        }))
    }

    pub fn quantized(&mut self, per_axis: bool) -> Result<Type> {
        let (is_signed, storage, expressed) = (self.varint()? & 1 == 1, self.dtype()?, self.dtype()?);
        let storage = DType::integer(storage.bits(), is_signed).unwrap_or(storage);
        let scale = |entry: &mut Self| entry.float().map(Real);
        let (axis, range, scales, zero_points);
        if per_axis {
            (axis, range) = (Some(self.varint()? as usize), [self.signed()?, self.signed()?]);
            (scales, zero_points) = (self.list(scale)?, self.list(|entry| entry.signed())?);
        } else {
            (scales, zero_points) = (vec![scale(self)?], vec![self.signed()?]);
            (axis, range) = (None, [self.signed()?, self.signed()?]);
        }
        let quantization = Quantization { storage, expressed, range, axis, scales, zero_points };
        quantization.check(&[const { Dim::Unknown }; MAX_RANK])?;
        Ok(Type::Bare(ElementType::Quantized(Arc::new(quantization))))
    }
}

fn sized(ty: &Type) -> Result<(DType, Vec<usize>)> {
    let sized = ty.dtype().zip(ty.static_shape()).filter(|(dtype, shape)| Tensor::size_of(*dtype, shape).is_some());
    sized.ok_or_else(|| error!("a constant cannot be {ty}"))
}
