//! Builds the bytes of an attribute, a type or a section.

use std::io::{self, Write};

use litemill_ir::{Dim, Quantization};
use litemill_tensor::{DType, Scalar, Tensor};

use crate::bytecode::DYNAMIC;

/// How much of a constant is in memory at once, if it must be computed.
const PIECE: usize = 1 << 20;

#[derive(Default, PartialEq, Eq, Hash)]
pub struct Code {
    pub(super) bytes: Vec<u8>,
    /// Elements that follow the bytes, and stay where they are until the file is written.
    elements: Option<Tensor>,
}

impl Code {
    pub fn new(first: u64) -> Code {
        Code::default().varint(first)
    }

    pub(super) fn raw(mut self, bytes: &[u8]) -> Code {
        self.bytes.extend_from_slice(bytes);
        self
    }

    pub fn varint(self, value: u64) -> Code {
        match (value | 1).ilog2() as usize / 7 {
            more @ ..8 => self.raw(&((value << 1 | 1) << more).to_le_bytes()[..=more]),
            _ => self.raw(&[0]).raw(&value.to_le_bytes()),
        }
    }

    pub fn varints(self, values: &[u64]) -> Code {
        values.iter().copied().fold(self, Code::varint)
    }

    pub fn signed(self, value: i64) -> Code {
        self.varint((value << 1 ^ value >> 63) as u64)
    }

    pub(super) fn flagged(self, value: u64, flag: bool) -> Code {
        self.varint(value << 1 | u64::from(flag))
    }

    pub fn float(self, value: f64) -> Code {
        self.signed(value.to_bits() as i64)
    }

    pub fn list<T>(self, items: impl IntoIterator<Item = T>, item: impl FnMut(Code, T) -> Code) -> Code {
        let items = Vec::from_iter(items);
        let counted = self.varint(items.len() as u64);
        items.into_iter().fold(counted, item)
    }

    pub(super) fn blob(self, data: &Code) -> Code {
        self.varint(data.len()).raw(&data.bytes)
    }

    pub(super) fn section(self, id: u8, data: &Code) -> Code {
        self.raw(&[id]).blob(data)
    }

    /// The bits of an integer or a float of at most 64.
    pub fn number(self, value: Scalar, dtype: DType) -> Code {
        match &Tensor::scalar(dtype, value).to_bytes()[..] {
            byte @ [_] => self.raw(byte),
            bytes => self.signed(bytes.iter().rfold(0, |high, &byte| high << 8 | i64::from(byte))),
        }
    }

    pub fn shape(self, sizes: &[Dim], size: impl Fn(&Dim) -> Option<i64>) -> Code {
        self.list(sizes, |code, dim| code.signed(size(dim).unwrap_or(DYNAMIC)))
    }

    /// `types` are those of the storage and of the real numbers.
    pub fn quantization(self, quantization: &Quantization, types: [u64; 2]) -> Code {
        let Quantization { storage, range: [low, high], axis, scales, zero_points, .. } = quantization;
        let code = self.varint(storage.is_signed().into()).varints(&types);
        let Some(axis) = *axis else {
            return code.float(scales[0].0).signed(zero_points[0]).signed(*low).signed(*high);
        };
        let code = code.varint(axis as u64).signed(*low).signed(*high);
        code.list(scales.iter().map(|scale| scale.0), Code::float).list(zero_points.iter().copied(), Code::signed)
    }

    /// Ends with the elements of a constant: one if all are the same, and a bit for each boolean.
    pub fn elements(self, tensor: &Tensor) -> Code {
        let pack = |bools: &[u8]| bools.iter().rfold(0, |high, &bool| high << 1 | u8::from(bool != 0));
        let stored = match (tensor.dtype(), tensor.splat().is_some()) {
            (DType::Bool, true) => Tensor::vector([pack(&[tensor.get(0).to(); 8])]),
            (DType::Bool, false) => Tensor::vector(tensor.to_bytes().chunks(8).map(pack)),
            (_, true) => (0..tensor.rank()).fold(tensor.clone(), |rest, axis| rest.slice(axis, 0, 1, 1)),
            (_, false) => tensor.clone(),
        };
        Code { bytes: self.varint(stored.byte_len() as u64).bytes, elements: Some(stored) }
    }

    pub(super) fn len(&self) -> u64 {
        (self.bytes.len() + self.elements.as_ref().map_or(0, Tensor::byte_len)) as u64
    }

    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.bytes)?;
        let mut pieces = self.elements.iter().flat_map(|elements| elements.pieces(PIECE));
        pieces.try_for_each(|piece| out.write_all(&piece.to_bytes()))
    }
}
