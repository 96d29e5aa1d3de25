//! Reads types.

use litemill_ir::{Attr, Attrs, Dim, ElementType, MAX_RANK, Quantization, Real, Result, Shape, Symbol, Type, error};
use litemill_tensor::DType;

use super::cursor::Cursor;
use crate::print::{function_type, spell};
use crate::spelling;

impl<'t> Cursor<'t> {
    pub fn ty(&mut self) -> Result<Type> {
        let text = self.peek().and_then(|_| tensor_text(self.rest()));
        if let Some((text, ty)) = text.and_then(|text| self.types.get_key_value(text)) {
            self.at.offset += text.len();
            return Ok(ty.clone());
        }
        let start = self.at;
        self.descend()?;
        let ty = self.new_type().map_err(|error| error.at(&start.loc()))?;
        self.ascend();
        if let Some(text) = text.filter(|text| *text == self.since(start).as_bytes()) {
            self.types.insert(text, ty.clone());
        }
        Ok(ty)
    }

    fn new_type(&mut self) -> Result<Type> {
        if self.peek() == Some(b'(') {
            return self.function_type().map(|(inputs, outputs)| function_type(&inputs, &outputs));
        }
        let (start, word) = (self.at, self.marked_word());
        let element = match word {
            "tensor" => {
                let known = self.expect("<").and_then(|()| self.tensor_type())?;
                return known.map_or_else(|| self.normalized(self.since(start)).map(|text| spelling::bare(&text)), Ok);
            }
            "tuple" => return self.expect("<").and_then(|()| Ok(Type::Tuple(self.list(">", Self::ty)?.into()))),
            spelling::HANDLE => return Ok(Type::Handle),
            "!tf_type.resource" | "!tf_type.variant" if self.eat("<") => {
                ElementType::Holding(word.into(), self.list(">", Self::ty)?.into())
            }
            spelling::QUANTIZED if let Some(quantization) = self.attempt(Self::quantization) => {
                ElementType::Quantized(quantization.into())
            }
            _ if let Some(dtype) = plain_type(word) => ElementType::Plain(dtype),
            _ if let Some(Attr::Type(ty)) = self.aliases.get(word) => return Ok(ty.clone()),
            _ => {
                let has_brackets = matches!(word, "complex" | "memref" | "vector")
                    || word.starts_with('!') && self.rest().starts_with(b"<");
                if has_brackets {
                    self.skip_brackets("<")?;
                } else if !is_type_name(word) {
                    self.at = start;
                    return Err(self.expected("a type"));
                }
                let text = self.normalized(self.since(start))?;
                plain_type(&text).map_or(ElementType::Opaque(text), ElementType::Plain)
            }
        };
        Ok(Type::Bare(element))
    }

    /// `<i8<-127:127>:f32:3, {0.5:-1, 0.25}>`, where the range, the axis and the zero points may be left out.
    fn quantization(&mut self) -> Option<Quantization> {
        let name = self.expect("<").ok().map(|()| self.word())?;
        let storage = DType::integer(name.trim_start_matches(['s', 'u', 'i']).parse().ok()?, !name.starts_with('u'))?;
        let mut range = Quantization::full_range(storage);
        if self.eat("<") {
            range = [self.integer().ok()?, self.expect(":").and_then(|()| self.integer()).ok()?];
            self.expect(">").ok()?;
        }
        let expressed = self.expect(":").ok().and_then(|()| plain_type(self.word()))?;
        let axis = if self.eat(":") { Some(self.count().ok()?) } else { None };
        self.expect(",").ok()?;
        let pair = |cursor: &mut Self| {
            let scale = super::constants::scalar(cursor.number()?, DType::F64)?;
            Ok((Real(scale.to()), if cursor.eat(":") { cursor.integer()? } else { 0 }))
        };
        let pairs = match axis {
            Some(_) => self.expect("{").and_then(|()| self.list("}", pair)).ok()?,
            None => vec![pair(self).ok()?],
        };
        let (scales, zero_points) = self.expect(">").ok().map(|()| pairs.into_iter().unzip())?;
        Some(Quantization { storage, expressed, range, axis, scales, zero_points })
    }

    /// What follows `tensor<`. There is no answer if the encoding is not one that a [`Type`] holds.
    fn tensor_type(&mut self) -> Result<Option<Type>> {
        let (start, shape) = (self.loc(), self.shape()?);
        if shape.is_none() {
            self.expect("x")?;
        }
        let element = self.loc();
        let mut ty = match self.ty()? {
            Type::Bare(element) => Type::Tensor(element, shape),
            other => return Err(error!("a tensor cannot hold {other}").at(&element)),
        };
        if self.eat(",") {
            let Some(sized) = self.encoded(&ty)? else { return self.expect(">").map(|()| None) };
            ty = sized;
        }
        if let Type::Tensor(element, Some(shape)) = &mut ty
            && let ElementType::Quantized(quantization) = element
            && quantization.check(shape).is_err()
        {
            quantization.check(&[const { Dim::Unknown }; MAX_RANK]).map_err(|error| error.at(&start))?;
            // MLIR lets scales pass that do not suit the shape, but they mean nothing.
            *element = ElementType::Opaque(spell(|p| p.ty(&Type::Bare(element.clone()))).into());
        }
        self.expect(">").map(|()| Some(ty))
    }

    /// Gives a type the bounds or the symbolic sizes that follow it.
    fn encoded(&mut self, ty: &Type) -> Result<Option<Type>> {
        let (start, encoding) = (self.loc(), self.attr()?);
        if let Attr::String(names) = &encoding {
            let named = Dim::parse_list(&String::from_utf8_lossy(names), |name| Symbol::size(name));
            let mut named = named.map_err(|error| error.at(&start))?.into_iter();
            if named.len() != ty.dims().filter(|dim| **dim == Dim::Unknown).count() {
                return Err(error!("there must be one symbolic size for each '?'").at(&start));
            }
            let size = |_, dim: &Dim| dim.as_const().map(Dim::Const).or_else(|| named.next()).unwrap_or(Dim::Unknown);
            return Ok(Some(ty.map_dims(size)));
        }
        Ok(bounds(&encoding).map(|bounds| {
            ty.map_dims(|axis, dim| if *dim == Dim::Unknown { bounds.get(axis).unwrap_or(dim) } else { dim }.clone())
        }))
    }

    /// `*`, or sizes that each may end in an `x`.
    pub fn shape(&mut self) -> Result<Option<Shape>> {
        if self.eat("*") {
            return Ok(None);
        }
        let mut sizes = Vec::new();
        while let Some(b'0'..=b'9' | b'?') = self.peek() {
            sizes.push(if self.eat("?") { Dim::Unknown } else { self.count()?.into() });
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

    /// One or more types that commas separate.
    pub fn types(&mut self) -> Result<Vec<Type>> {
        let mut types = vec![self.ty()?];
        while self.eat(",") {
            types.push(self.ty()?);
        }
        Ok(types)
    }

    pub fn result_types(&mut self) -> Result<Vec<Type>> {
        if self.eat("(") { self.list(")", Self::ty) } else { Ok(vec![self.ty()?]) }
    }

    /// The types after an arrow, if there is one.
    pub fn optional_results(&mut self) -> Result<Vec<Type>> {
        if self.eat("->") { self.result_types() } else { Ok(Vec::new()) }
    }

    pub fn function_type(&mut self) -> Result<(Vec<Type>, Vec<Type>)> {
        self.expect("(")?;
        let operands = self.list(")", Self::ty)?;
        self.expect("->")?;
        Ok((operands, self.result_types()?))
    }
}

/// The tensor type that the text seems to start with, if it is on one line.
#[inline]
fn tensor_text(text: &[u8]) -> Option<&[u8]> {
    const START: &[u8] = b"tensor<";
    let mut open = 1;
    for (index, byte) in text.strip_prefix(START)?.iter().enumerate() {
        match byte {
            b'>' if open == 1 => return Some(&text[..=START.len() + index]),
            b'>' => open -= 1,
            b'<' => open += 1,
            b'\n' => break,
            _ => (),
        }
    }
    None
}

/// `#stablehlo.bounds<4, ?>`, or `#mhlo.type_extensions<bounds = [4, ?]>`.
fn bounds(encoding: &Attr) -> Option<Vec<Dim>> {
    match encoding {
        Attr::Record(_, fields) => Some(fields.get::<Vec<i64>>("bounds").ok()?.into_iter().map(Dim::up_to).collect()),
        Attr::Opaque(text) if text.contains("bounds") => {
            let bounds = text.split(|c: char| !c.is_ascii_digit() && c != '?').filter(|bound| !bound.is_empty());
            Some(bounds.map(|bound| bound.parse().map_or(Dim::Unknown, Dim::up_to)).collect())
        }
        _ => None,
    }
}

/// An integer may also say that it is signed.
fn plain_type(text: &str) -> Option<DType> {
    let text = if text.starts_with("si") { &text[1..] } else { text };
    DType::ALL.iter().copied().find(|&dtype| spelling::dtype(dtype) == text)
}

/// Whether a word is a type by itself, of a dialect or of MLIR's own.
fn is_type_name(word: &str) -> bool {
    let bits = ["i", "si", "ui", "f", "tf"].iter().find_map(|kind| word.strip_prefix(kind)?.parse::<u32>().ok());
    bits.is_some() || matches!(word, "index" | "none") || word.starts_with('!') && word.contains('.')
}
