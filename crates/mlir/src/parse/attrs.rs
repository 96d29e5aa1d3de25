//! Reads attributes, constants among them.

use litemill_ir::{Attr, Attrs, ElementType, Real, Result, Type, ensure, error};
use litemill_tensor::{Bytes, Complex64, DType, Scalar, Tensor};

use super::cursor::Cursor;
use crate::spelling;

/// An element of a constant, whose type comes later in the text.
enum Literal<'t> {
    Number(&'t str),
    Complex(&'t str, &'t str),
    String(Vec<u8>),
}

impl<'t> Cursor<'t> {
    /// The attributes of a module or a function.
    pub fn attributes(&mut self) -> Result<Attrs> {
        if self.eat_word("attributes") { self.dict() } else { Ok(Attrs::default()) }
    }

    pub fn dict(&mut self) -> Result<Attrs> {
        self.expect("{")?;
        let entry = |c: &mut Self| Ok((c.name()?, if c.eat("=") { c.attr()? } else { Attr::Unit }));
        Ok(self.list("}", entry)?.into_iter().collect())
    }

    fn attr(&mut self) -> Result<Attr> {
        let start = self.loc();
        Ok(match self.peek() {
            Some(b'"') => Attr::String(self.string()?.into()),
            Some(b'{') => Attr::Dict(self.dict()?),
            Some(b'@') => Attr::Function(self.symbol()?),
            Some(b'-' | b'0'..=b'9') => self.number_attr().map_err(|error| error.at(&start))?,
            _ if self.eat("[") => Attr::Array(self.list("]", Self::attr)?.into()),
            _ if self.eat("dense<") => Attr::Tensor(self.dense().map_err(|error| error.at(&start))?),
            _ if self.eat_word("true") => Attr::Bool(true),
            _ if self.eat_word("false") => Attr::Bool(false),
            _ if self.eat_word("unit") => Attr::Unit,
            _ if self.eat_word(spelling::SHAPE) => {
                self.expect("<")?;
                let shape = self.shape()?;
                self.expect(">")?;
                Attr::Shape(shape)
            }
            Some(b'#' | b'a') => Attr::Opaque(self.verbatim("an attribute")?.into()),
            _ => Attr::Type(self.ty()?),
        })
    }

    fn number(&mut self) -> Result<&'t str> {
        self.peek();
        let text = self.take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
        if text.is_empty() { Err(self.expected("a number")) } else { Ok(text) }
    }

    fn number_attr(&mut self) -> Result<Attr> {
        let text = self.number()?;
        let implied = ElementType::Plain(if text.contains('.') { DType::F64 } else { DType::I64 });
        Ok(match if self.eat(":") { self.ty()? } else { Type::Bare(implied) } {
            Type::Bare(ElementType::Plain(dtype)) if dtype.is_float() => {
                Attr::Float(Real(scalar(text, dtype)?.to()), dtype)
            }
            Type::Bare(ElementType::Plain(dtype)) => Attr::Int(scalar(text, dtype)?.to(), dtype),
            other => Attr::Opaque(format!("{text} : {other}").into()),
        })
    }

    /// Collects the elements, and gives the shape of their brackets.
    fn literals(&mut self, all: &mut Vec<Literal<'t>>) -> Result<Vec<usize>> {
        if self.eat("[") {
            let rows = self.list("]", |cursor| cursor.literals(all))?;
            ensure!(rows.windows(2).all(|pair| pair[0] == pair[1]), "the rows of a constant differ in length");
            return Ok([vec![rows.len()], rows.into_iter().next().unwrap_or_default()].concat());
        }
        all.push(match self.peek() {
            Some(b'"') => Literal::String(self.string()?),
            _ if self.eat("(") => match self.list(")", Self::number)?[..] {
                [real, imaginary] => Literal::Complex(real, imaginary),
                _ => return Err(self.error("a complex number has two parts")),
            },
            _ => Literal::Number(self.number()?),
        });
        Ok(Vec::new())
    }

    fn dense(&mut self) -> Result<Tensor> {
        let mut literals = Vec::new();
        let given = if self.peek() == Some(b'>') { vec![0] } else { self.literals(&mut literals)? };
        self.expect(">")?;
        self.expect(":")?;
        let ty = self.ty()?;
        let sized = ty.dtype().zip(ty.static_shape()).filter(|(dtype, shape)| Tensor::size_of(*dtype, shape).is_some());
        let (dtype, shape) = sized.ok_or_else(|| error!("a constant cannot be {ty}"))?;
        if literals.is_empty() && shape.contains(&0) {
            return Ok(Tensor::scalar(dtype, 0).broadcast(&shape));
        }
        ensure!(given.is_empty() || given == shape, "the elements have the shape {given:?}, but the type is {ty}");

        let tensor = match &literals[..] {
            [Literal::String(text)] if dtype != DType::String => {
                let bytes = Bytes::from(
                    text.strip_prefix(b"0x").and_then(|digits| hex::decode(digits).ok()).unwrap_or_default(),
                );
                let fitting =
                    Tensor::from_bytes(dtype, &shape, bytes.clone()).or_else(|| Tensor::from_bytes(dtype, &[], bytes));
                fitting.ok_or_else(|| error!("the string is not the bytes of {ty} in hexadecimal"))?
            }
            _ if dtype == DType::String => {
                let string = |literal| if let Literal::String(text) = literal { Some(Bytes::from(text)) } else { None };
                Tensor::strings(
                    &given,
                    literals
                        .into_iter()
                        .map(string)
                        .collect::<Option<_>>()
                        .ok_or_else(|| error!("expected strings"))?,
                )
            }
            _ => {
                let values = literals.iter().map(|literal| match *literal {
                    Literal::Number(text) if !dtype.is_complex() => scalar(text, dtype),
                    Literal::Complex(re, im) if dtype.is_complex() => {
                        Ok(Complex64::new(scalar(re, dtype.real())?.to(), scalar(im, dtype.real())?.to()).into())
                    }
                    _ => Err(error!("an element is not {dtype}")),
                });
                let values = values.collect::<Result<Vec<Scalar>>>()?;
                Tensor::from_scalars(dtype, &given, &values)
            }
        };
        Ok(tensor.broadcast(&shape))
    }
}

/// A hexadecimal float is its bits. MLIR's integers have no sign of their own, so each fits if either reading does.
fn scalar(text: &str, dtype: DType) -> Result<Scalar> {
    let integer = match text {
        "true" | "false" => Some(i128::from(text == "true")),
        _ => text.strip_prefix("0x").map_or_else(|| text.parse().ok(), |digits| i128::from_str_radix(digits, 16).ok()),
    };
    let value = match dtype {
        DType::F32 if !text.starts_with("0x") => text.parse::<f32>().ok().map(Scalar::from),
        _ if dtype.is_float() && !text.starts_with("0x") => text.parse().ok().map(Scalar::Float),
        _ if dtype.is_complex() || dtype == DType::String => None,
        _ => integer.filter(|value| (-1 << (8 * dtype.size() - 1)..1 << (8 * dtype.size())).contains(value)).and_then(
            |value| {
                Some(
                    Tensor::from_bytes(dtype, &[], Bytes::copy_from_slice(&value.to_le_bytes()[..dtype.size()]))?
                        .get(0),
                )
            },
        ),
    };
    value.ok_or_else(|| error!("'{text}' is not {dtype}"))
}
