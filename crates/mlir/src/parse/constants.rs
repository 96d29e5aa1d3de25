//! Reads constants: `dense<...>` and `dense_resource<...>`.

use litemill_ir::{Attr, Result, Type, ensure, error};
use litemill_tensor::{Bytes, Complex64, DType, Scalar, Tensor};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use crate::spelling;

/// What one thread decodes at a time.
const PIECE_BYTES: usize = 256 << 10;
/// A resource starts with its alignment.
const ALIGNMENT_BYTES: usize = 4;

/// An element of a constant, whose type comes later in the text.
enum Literal<'t> {
    Number(&'t str),
    Complex(&'t str, &'t str),
    String(Vec<u8>),
}

impl<'t> Cursor<'t> {
    pub(super) fn constant(&mut self) -> Result<(Attr, Type)> {
        if self.eat("dense_resource<") {
            return self.resource();
        }
        self.expect("dense<")?;
        let (mut literals, digits) = (Vec::new(), self.hex_string());
        let given = match self.peek() {
            Some(b'>') if digits.is_some() => Vec::new(),
            Some(b'>') => vec![0],
            _ => self.literals(&mut literals)?,
        };
        let (ty, dtype, shape) = self.constant_type()?;
        let tensor = match digits {
            Some(digits) if dtype == DType::String => Tensor::strings(&[], vec![format!("0x{digits}").into()]),
            Some(digits) => from_hex(digits, 0, dtype, &shape)
                .ok_or_else(|| error!("the string is not the bytes of {ty} in hexadecimal"))?,
            None if literals.is_empty() && shape.contains(&0) => Tensor::scalar(dtype, 0),
            None => from_literals(literals, dtype, &given)?,
        };
        ensure!(
            tensor.rank() == 0 || tensor.shape() == shape,
            "the elements have the shape {given:?}, but the type is {ty}"
        );
        Ok((Attr::Tensor(tensor.broadcast(&shape)), ty))
    }

    /// The end of a constant's brackets, and its type.
    fn constant_type(&mut self) -> Result<(Type, DType, Vec<usize>)> {
        self.expect(">")?;
        self.expect(":")?;
        let ty = self.ty()?;
        let dtype = if let Type::Tensor(element, _) = &ty { spelling::stored(element) } else { None };
        let sized = dtype.zip(ty.static_shape()).filter(|(dtype, shape)| Tensor::size_of(*dtype, shape).is_some());
        let (dtype, shape) = sized.ok_or_else(|| error!("a constant cannot be {ty}"))?;
        Ok((ty, dtype, shape))
    }

    /// One whose data was left out of the text stays as it is spelled.
    fn resource(&mut self) -> Result<(Attr, Type)> {
        let name = self.name()?;
        let start = self.position();
        let (ty, dtype, shape) = self.constant_type()?;
        if self.resources.is_none() {
            self.resources = Some(self.last_from("{-#").map(Cursor::resources).unwrap_or_default());
        }
        let Some(digits) = self.resources.as_ref().and_then(|resources| resources.get(&name)) else {
            return Ok((Attr::Opaque(format!("dense_resource<{name}{}", self.since(start)).into()), ty));
        };
        let tensor = from_hex(digits, ALIGNMENT_BYTES, dtype, &shape);
        Ok((
            Attr::Tensor(
                tensor.ok_or_else(|| error!("the resource '{name}' is not the bytes of {ty}"))?.broadcast(&shape),
            ),
            ty,
        ))
    }

    /// Each name in the section at the end of a file that stands for hexadecimal digits.
    fn resources(mut self) -> FxHashMap<smol_str::SmolStr, &'t str> {
        let mut found = FxHashMap::default();
        while ["{-#", "{", "}", ","].into_iter().any(|mark| self.eat(mark)) {
            while let Ok(name) = self.name().and_then(|name| self.expect(":").map(|()| name)) {
                found.extend(self.hex_string().map(|digits| (name, digits)));
            }
        }
        found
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
}

fn from_hex(digits: &str, skipped: usize, dtype: DType, shape: &[usize]) -> Option<Tensor> {
    let digits = digits.as_bytes().get(2 * skipped..).filter(|digits| digits.len() % 2 == 0)?;
    let mut bytes = vec![0; digits.len() / 2];
    let pieces = bytes.par_chunks_mut(PIECE_BYTES).zip(digits.par_chunks(2 * PIECE_BYTES));
    pieces.try_for_each(|(bytes, digits)| hex::decode_to_slice(digits, bytes)).ok()?;
    spelling::from_raw(dtype, shape, bytes.into())
}

fn from_literals(literals: Vec<Literal>, dtype: DType, shape: &[usize]) -> Result<Tensor> {
    if dtype == DType::String {
        let string = |literal| if let Literal::String(text) = literal { Some(Bytes::from(text)) } else { None };
        let strings = literals.into_iter().map(string).collect::<Option<_>>();
        return Ok(Tensor::strings(shape, strings.ok_or_else(|| error!("expected strings"))?));
    }
    let values = literals.iter().map(|literal| match *literal {
        Literal::Number(text) if !dtype.is_complex() => scalar(text, dtype),
        Literal::Complex(re, im) if dtype.is_complex() => {
            Ok(Complex64::new(scalar(re, dtype.real())?.to(), scalar(im, dtype.real())?.to()).into())
        }
        _ => Err(error!("an element is not {dtype}")),
    });
    Ok(Tensor::from_scalars(dtype, shape, &values.collect::<Result<Vec<Scalar>>>()?))
}

/// A hexadecimal float is its bits. MLIR's integers have no sign of their own, so each fits if either reading does.
pub fn scalar(text: &str, dtype: DType) -> Result<Scalar> {
    let integer = match text {
        "true" | "false" => Some(i128::from(text == "true")),
        _ => text.strip_prefix("0x").map_or_else(|| text.parse().ok(), |digits| i128::from_str_radix(digits, 16).ok()),
    };
    let value = match dtype {
        DType::F32 if !text.starts_with("0x") => text.parse::<f32>().ok().map(Scalar::from),
        _ if dtype.is_float() && !text.starts_with("0x") => text.parse().ok().map(Scalar::Float),
        _ if dtype.is_complex() || dtype == DType::String => None,
        _ => integer.filter(|value| (-1 << (dtype.bits() - 1)..1 << dtype.bits()).contains(value)).and_then(|value| {
            Some(Tensor::from_bytes(dtype, &[], Bytes::copy_from_slice(&value.to_le_bytes()[..dtype.size()]))?.get(0))
        }),
    };
    value.ok_or_else(|| error!("'{text}' is not {dtype}"))
}
