//! Reads constants: `dense<...>` and `dense_resource<...>`.

use litemill_ir::{Attr, ElementType, Result, Type, ensure, error};
use litemill_tensor::{Bytes, DType, Scalar, Tensor};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use super::cursor::{Cursor, Position};
use crate::spelling;

/// What one thread decodes at a time.
const PIECE_BYTES: usize = 256 << 10;
/// A resource starts with its alignment.
const ALIGNMENT_BYTES: usize = 4;
/// How many numbers are encoded at a time.
const BATCH: usize = 4096;

impl<'t> Cursor<'t> {
    /// What follows `dense`. The type comes last, so the elements are skipped and then read as what they are.
    pub(super) fn dense(&mut self) -> Result<Attr> {
        self.expect("<")?;
        let start = self.at;
        let digits = self.attempt(|cursor| cursor.hex_string().filter(|_| cursor.eat(">")));
        if digits.is_none() {
            self.skip_to_close()?;
        }
        let (text, (ty, dtype, shape)) = (self.since(start), self.constant_type()?);
        let tensor = match (dtype, digits) {
            (None, _) => return Ok(Attr::Opaque(format_smolstr!("dense<{}", self.detached(text)?)).typed(ty)),
            (Some(dtype), Some(digits)) if dtype != DType::String => from_hex(digits, 0, dtype, &shape)
                .ok_or_else(|| error!("the string is not the bytes of {ty} in hexadecimal"))?,
            (Some(dtype), _) => {
                let end = std::mem::replace(&mut self.at, start);
                let is_empty = shape.contains(&0) && self.eat(">");
                let tensor = if is_empty { Tensor::scalar(dtype, 0) } else { self.elements(dtype)? };
                self.at = end;
                tensor
            }
        };
        let given = tensor.shape();
        ensure!(given.is_empty() || given == shape, "the elements have the shape {given:?}, but the type is {ty}");
        Ok(constant(tensor, &shape, ty))
    }

    /// What follows `dense_resource`. One whose data was left out of the text stays as it is spelled.
    pub(super) fn resource(&mut self, start: Position) -> Result<Attr> {
        let name = self.expect("<").and_then(|()| self.name())?;
        self.expect(">")?;
        let (text, (ty, dtype, shape)) = (self.since(start), self.constant_type()?);
        let resources = self.resources.get_or_init(|| resources(self.text));
        let Some((digits, dtype)) = resources.get(&*name).zip(dtype) else {
            return Ok(Attr::Opaque(self.detached(text)?).typed(ty));
        };
        let tensor = from_hex(digits, ALIGNMENT_BYTES, dtype, &shape);
        Ok(constant(tensor.ok_or_else(|| error!("the resource '{name}' is not the bytes of {ty}"))?, &shape, ty))
    }

    /// The type, with what a tensor of it would store, if one can.
    fn constant_type(&mut self) -> Result<(Type, Option<DType>, Vec<usize>)> {
        let ty = self.expect(":").and_then(|()| self.ty())?;
        let Type::Tensor(element, _) = &ty else { return Ok((ty, None, Vec::new())) };
        let dtype = spelling::stored(element);
        let fits = |shape: &Vec<usize>| dtype.is_none_or(|dtype| Tensor::size_of(dtype, shape).is_some());
        let shape = ty.static_shape().filter(fits).ok_or_else(|| error!("a constant cannot be {ty}"))?;
        Ok((ty, dtype, shape))
    }

    fn hex_string(&mut self) -> Option<&'t str> {
        self.attempt(|cursor| cursor.plain_string()?.strip_prefix("0x"))
    }

    /// The elements in their brackets, and the end of the constant's own.
    fn elements(&mut self, dtype: DType) -> Result<Tensor> {
        let mut all = Elements {
            dtype,
            shape: Vec::new(),
            rank: None,
            strings: Vec::new(),
            batch: Vec::new(),
            bytes: Vec::new(),
        };
        self.nested(&mut all, 0)?;
        self.expect(">")?;
        all.encode();
        let Elements { shape, strings, bytes, .. } = all;
        let shape = Vec::from_iter(shape.into_iter().flatten());
        match dtype {
            DType::String => {
                Some(strings).filter(|all| all.len() == shape.iter().product()).map(|all| Tensor::strings(&shape, all))
            }
            _ => Tensor::from_bytes(dtype, &shape, bytes.into()),
        }
        .ok_or_else(|| error!("the rows of a constant differ in depth"))
    }

    fn nested(&mut self, all: &mut Elements, axis: usize) -> Result<()> {
        if self.eat("[") {
            all.shape.resize(all.shape.len().max(axis + 1), None);
            let size = self.each("]", |cursor| cursor.nested(all, axis + 1))?;
            ensure!(*all.shape[axis].get_or_insert(size) == size, "the rows of a constant differ in length");
            return Ok(());
        }
        ensure!(*all.rank.get_or_insert(axis) == axis, "the rows of a constant differ in depth");
        match all.dtype {
            DType::String => all.strings.push(self.string()?.into()),
            DType::C64 | DType::C128 => {
                for before in ["(", ","] {
                    self.expect(before).and_then(|()| self.element(all))?;
                }
                self.expect(")")?;
            }
            _ => self.element(all)?,
        }
        Ok(())
    }

    #[inline]
    fn element(&mut self, all: &mut Elements) -> Result<()> {
        let start = self.start();
        all.push(self.number()?).map_err(|error| error.at(&start.loc()))
    }
}

/// The elements of a constant so far.
struct Elements {
    dtype: DType,
    shape: Vec<Option<usize>>,
    rank: Option<usize>,
    strings: Vec<Bytes>,
    /// The numbers that come after those in `bytes`.
    batch: Vec<Scalar>,
    bytes: Vec<u8>,
}

impl Elements {
    fn push(&mut self, text: &str) -> Result<()> {
        let dtype = self.dtype.real();
        self.batch.push(scalar(text, dtype)?);
        if self.batch.len() == BATCH {
            self.encode();
        }
        // The bits of a NaN do not survive as a number.
        if let Some(bits) = text.strip_prefix("0x").filter(|_| dtype.is_float()) {
            self.encode();
            self.bytes.truncate(self.bytes.len() - dtype.size());
            self.bytes.extend(&u64::from_str_radix(bits, 16).unwrap_or_default().to_le_bytes()[..dtype.size()]);
        }
        Ok(())
    }

    fn encode(&mut self) {
        if !self.batch.is_empty() {
            self.bytes.extend_from_slice(
                &Tensor::from_scalars(self.dtype.real(), &[self.batch.len()], &self.batch).to_bytes(),
            );
            self.batch.clear();
        }
    }
}

fn constant(tensor: Tensor, shape: &[usize], ty: Type) -> Attr {
    let value = Attr::Tensor(if tensor.shape() == shape { tensor } else { tensor.broadcast(shape) });
    if matches!(ty, Type::Tensor(ElementType::Plain(_), _)) { value } else { value.typed(ty) }
}

/// Each name in the section at the end of a file that stands for hexadecimal digits.
fn resources(text: &str) -> FxHashMap<SmolStr, &str> {
    let mut cursor = Cursor::new(memchr::memmem::rfind(text.as_bytes(), b"{-#").map_or("", |start| &text[start..]), 1);
    let mut found = FxHashMap::default();
    while ["{-#", "{", "}", ","].into_iter().any(|mark| cursor.eat(mark)) {
        while let Ok(name) = cursor.name().and_then(|name| cursor.expect(":").map(|()| name)) {
            found.extend(cursor.hex_string().map(|digits| (SmolStr::new(name), digits)));
        }
    }
    found
}

fn from_hex(digits: &str, skipped: usize, dtype: DType, shape: &[usize]) -> Option<Tensor> {
    let digits = digits.as_bytes().get(2 * skipped..).filter(|digits| digits.len() % 2 == 0)?;
    let mut bytes = vec![0; digits.len() / 2];
    let pieces = bytes.par_chunks_mut(PIECE_BYTES).zip(digits.par_chunks(2 * PIECE_BYTES));
    pieces.try_for_each(|(bytes, digits)| hex::decode_to_slice(digits, bytes)).ok()?;
    spelling::from_raw(dtype, shape, bytes.into())
}

/// A hexadecimal float is its bits. MLIR's integers have no sign of their own, so each fits if either reading does.
#[inline]
pub fn scalar(text: &str, dtype: DType) -> Result<Scalar> {
    let value = match dtype {
        // MLIR reads every float as a float64 first.
        DType::F32 if !text.starts_with("0x") => text.parse::<f64>().ok().map(|value| Scalar::from(value as f32)),
        _ if dtype.is_float() && !text.starts_with("0x") => text.parse().ok().map(Scalar::Float),
        DType::C64 | DType::C128 | DType::String => None,
        _ => integer(text).and_then(|value| from_bits(value, dtype)),
    };
    value.ok_or_else(|| error!("'{text}' is not {dtype}"))
}

fn integer(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let magnitude = match digits {
        "true" | "false" => Ok((digits == "true").into()),
        _ => digits.strip_prefix("0x").map_or_else(|| digits.parse(), |digits| u64::from_str_radix(digits, 16)),
    };
    magnitude.ok().map(|magnitude| sign * i128::from(magnitude))
}

fn from_bits(value: i128, dtype: DType) -> Option<Scalar> {
    let bits = dtype.bits() as u32;
    let high = Some(value).filter(|value| (-1 << (bits - 1)..1 << bits).contains(value))? << (128 - bits);
    Some(match dtype {
        DType::Bool => Scalar::Int((value != 0).into()),
        _ if dtype.is_float() => {
            Tensor::from_bytes(dtype, &[], Bytes::copy_from_slice(&value.to_le_bytes()[..dtype.size()]))?.get(0)
        }
        _ if dtype.is_signed() => Scalar::Int((high >> (128 - bits)) as i64),
        _ => Scalar::UInt((high as u128 >> (128 - bits)) as u64),
    })
}
