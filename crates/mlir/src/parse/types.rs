//! Reads types.

use litemill_ir::{Attr, Attrs, Dim, ElementType, MAX_RANK, Quantization, Real, Result, Shape, Symbol, Type};
use litemill_tensor::DType;

use super::cursor::Cursor;
use crate::spelling;

impl<'t> Cursor<'t> {
    pub fn ty(&mut self) -> Result<Type> {
        if self.eat("tensor<") {
            let start = self.loc();
            let ty = self.tensor_type()?;
            ty.quantization()
                .zip(ty.shape())
                .map_or(Ok(()), |(own, shape)| own.check(shape).map_err(|error| error.at(&start)))?;
            return Ok(ty);
        }
        if self.eat("tuple<") {
            return Ok(Type::Tuple(self.list(">", Self::ty)?.into()));
        }
        let text = self.verbatim("a type")?;
        Ok(match self.aliases.get(text) {
            Some(Attr::Type(ty)) => ty.clone(),
            _ if text == spelling::HANDLE => Type::Handle,
            _ => Type::Bare(self.element_type_of(text)),
        })
    }

    fn element_type(&mut self) -> Result<ElementType> {
        self.verbatim("a type").map(|text| self.element_type_of(text))
    }

    fn element_type_of(&self, text: &'t str) -> ElementType {
        let plain = plain_type(text).map(ElementType::Plain);
        let quantized = || {
            Some(ElementType::Quantized(self.within(text.strip_prefix(spelling::QUANTIZED)?)?.quantization()?.into()))
        };
        let aliased =
            || if let Attr::Type(Type::Bare(element)) = self.aliases.get(text)? { Some(element.clone()) } else { None };
        plain.or_else(quantized).or_else(aliased).unwrap_or_else(|| ElementType::Opaque(text.into()))
    }

    /// `<i8<-127:127>:f32:3, {0.5:-1, 0.25}>`, where the range, the axis and the zero points may be left out.
    fn quantization(&mut self) -> Option<Quantization> {
        let integer = |cursor: &mut Self| cursor.number()?.parse::<i64>().map_err(|_| cursor.expected("an integer"));
        let name = self.expect("<").ok().map(|()| self.word())?;
        let storage = DType::integer(name.trim_start_matches(['s', 'u', 'i']).parse().ok()?, !name.starts_with('u'))?;
        let mut range = Quantization::full_range(storage);
        if self.eat("<") {
            range = [integer(self).ok()?, self.expect(":").and_then(|()| integer(self)).ok()?];
            self.expect(">").ok()?;
        }
        let expressed = self.expect(":").ok().and_then(|()| plain_type(self.word()))?;
        let axis = if self.eat(":") { Some(self.count().ok()?) } else { None };
        self.expect(",").ok()?;
        let pairs = self.list(if axis.is_some() { "}" } else { ">" }, |cursor| {
            cursor.eat("{");
            let scale = super::constants::scalar(cursor.number()?, DType::F64)?;
            Ok((Real(scale.to()), if cursor.eat(":") { integer(cursor)? } else { 0 }))
        });
        let (scales, zero_points) = pairs.ok()?.into_iter().unzip();
        Some(Quantization { storage, expressed, range, axis, scales, zero_points })
    }

    fn tensor_type(&mut self) -> Result<Type> {
        let mut ty = match self.shape()? {
            None => self.expect("x").and_then(|()| Ok(Type::Tensor(self.element_type()?, None)))?,
            shape => Type::Tensor(self.element_type()?, shape),
        };
        let is_encoded = self.eat(",");
        if is_encoded && self.peek() == Some(b'#') {
            let bounds = self.bounds()?;
            ty = ty
                .map_dims(|axis, dim| if *dim == Dim::Unknown { bounds.get(axis).unwrap_or(dim) } else { dim }.clone());
        } else if is_encoded {
            let mut named = self.symbolic_sizes()?.into_iter();
            if named.len() != ty.dims().filter(|dim| **dim == Dim::Unknown).count() {
                return Err(self.error("there must be one symbolic size for each '?'"));
            }
            ty = ty.map_dims(|_, dim| dim.as_const().map(Dim::Const).or_else(|| named.next()).unwrap_or(Dim::Unknown));
        }
        self.expect(">")?;
        Ok(ty)
    }

    /// `#stablehlo.bounds<4, ?>`, or `#mhlo.type_extensions<bounds = [4, ?]>`.
    fn bounds(&mut self) -> Result<Vec<Dim>> {
        let (start, encoding) = (self.loc(), self.attr()?);
        let list = match &encoding {
            Attr::Record(_, fields) => {
                fields.get::<Vec<i64>>("bounds").ok().map(|all| all.into_iter().map(Dim::up_to).collect())
            }
            Attr::Opaque(text) if text.contains("bounds") => {
                let bounds = text.split(|c: char| !c.is_ascii_digit() && c != '?').filter(|bound| !bound.is_empty());
                Some(bounds.map(|bound| bound.parse().map_or(Dim::Unknown, Dim::up_to)).collect())
            }
            _ => None,
        };
        list.ok_or_else(|| litemill_ir::error!("the only encodings of a tensor that are known are bounds").at(&start))
    }

    fn symbolic_sizes(&mut self) -> Result<Vec<Dim>> {
        let start = self.loc();
        Dim::parse_list(&String::from_utf8_lossy(&self.string()?), |name| Symbol::size(name))
            .map_err(|error| error.at(&start))
    }

    /// `*`, or sizes that each may end in an `x`.
    pub fn shape(&mut self) -> Result<Option<Shape>> {
        if self.eat("*") {
            return Ok(None);
        }
        let mut sizes = Vec::new();
        while let Some(first @ (b'0'..=b'9' | b'?')) = self.peek() {
            sizes.push(if first == b'?' && self.eat("?") { Dim::Unknown } else { self.count()?.into() });
            self.eat("x");
        }
        if sizes.len() > MAX_RANK {
            return Err(self.error(format_args!("a tensor cannot have more than {MAX_RANK} axes")));
        }
        Ok(Some(sizes.into()))
    }

    /// A type with the attributes that may follow it in a function's signature.
    pub(super) fn annotated(&mut self) -> Result<(Type, Attrs)> {
        Ok((self.ty()?, self.optional_dict()?))
    }

    /// `%name: type {attributes} loc(...)`. A function that is only declared has no names.
    pub fn argument(&mut self) -> Result<((&'t str, Type), Attrs)> {
        let name = if self.peek() == Some(b'%') {
            self.value_name().and_then(|name| self.expect(":").map(|()| name))?
        } else {
            ""
        };
        let (ty, attrs) = self.annotated()?;
        self.location().map(|_| ((name, ty), attrs))
    }

    pub fn result_types(&mut self) -> Result<Vec<Type>> {
        if self.eat("(") { self.list(")", Self::ty) } else { Ok(vec![self.ty()?]) }
    }

    pub fn function_type(&mut self) -> Result<(Vec<Type>, Vec<Type>)> {
        self.expect("(")?;
        let operands = self.list(")", Self::ty)?;
        self.expect("->")?;
        Ok((operands, self.result_types()?))
    }
}

/// An integer may also say that it is signed.
fn plain_type(text: &str) -> Option<DType> {
    let text = if text.starts_with("si") { &text[1..] } else { text };
    DType::ALL.iter().copied().find(|&dtype| spelling::dtype(dtype) == text)
}
