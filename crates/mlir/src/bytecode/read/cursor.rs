//! Reads numbers and runs of bytes from a part of the file.

use std::fmt;

use litemill_ir::{Error, Result, error};
use litemill_tensor::Bytes;

const PLACE: &str = "at byte ";

#[derive(Clone, Copy)]
pub struct Cursor<'f> {
    file: &'f Bytes,
    at: usize,
    end: usize,
}

impl<'f> Cursor<'f> {
    pub fn new(file: &'f Bytes) -> Cursor<'f> {
        Cursor { file, at: 0, end: file.len() }
    }

    pub fn error(&self, cause: impl fmt::Display) -> Error {
        error!("{PLACE}{}: {cause}", self.at)
    }

    /// Says that an error happened here, unless it names a closer place.
    pub fn locate(&self, error: Error) -> Error {
        if error.message.contains(PLACE) { error } else { self.error(error) }
    }

    pub fn rest(&self) -> &'f [u8] {
        &self.file[self.at..self.end]
    }

    pub fn is_empty(&self) -> bool {
        self.at == self.end
    }

    /// What is left, as a view of the file.
    pub fn share(&self) -> Bytes {
        self.file.slice(self.at..self.end)
    }

    pub fn take(&mut self, length: u64) -> Result<Cursor<'f>> {
        let (at, left) = (self.at, self.rest().len());
        if length > left as u64 {
            return Err(self.error(format_args!("the data is cut short or damaged: {left} of {length} bytes are left")));
        }
        self.at += length as usize;
        Ok(Cursor { at, end: self.at, ..*self })
    }

    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?.rest()[0])
    }

    /// The zeros at the low end of the first byte count the bytes that follow it.
    pub fn varint(&mut self) -> Result<u64> {
        let first = self.byte()?;
        let more = first.trailing_zeros();
        let bytes = self.take(more.into())?.rest();
        let high = bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
        Ok(if first == 0 { high } else { (high << 8 | u64::from(first)) >> (more + 1) })
    }

    pub fn signed(&mut self) -> Result<i64> {
        self.flagged().map(|(value, negative)| if negative { !value as i64 } else { value as i64 })
    }

    pub fn flagged(&mut self) -> Result<(u64, bool)> {
        self.varint().map(|value| (value >> 1, value & 1 == 1))
    }

    /// A number with a flag if the container's version has one, and else with the flag `assumed`.
    pub fn flagged_if(&mut self, has_flag: bool, assumed: bool) -> Result<(u64, bool)> {
        if has_flag { self.flagged() } else { Ok((self.varint()?, assumed)) }
    }

    pub fn float(&mut self) -> Result<f64> {
        self.signed().map(|bits| f64::from_bits(bits as u64))
    }

    pub fn blob(&mut self) -> Result<Cursor<'f>> {
        let length = self.varint()?;
        self.take(length)
    }

    /// The item of a table that an index in the file names.
    pub fn pick<'t, T>(&self, table: &'t [T], index: u64, kind: &str) -> Result<&'t T> {
        let item = usize::try_from(index).ok().and_then(|index| table.get(index));
        item.ok_or_else(|| self.error(format_args!("there is no {kind} number {index}")))
    }

    /// Reads an index, and gives that item.
    pub fn item<'t, T>(&mut self, table: &'t [T], kind: &str) -> Result<&'t T> {
        let index = self.varint()?;
        self.pick(table, index, kind)
    }

    /// Reads `length` bytes that start at a multiple of `alignment` in the file.
    pub fn aligned(&mut self, alignment: u64, length: u64) -> Result<Cursor<'f>> {
        if !alignment.is_power_of_two() {
            return Err(self.error(format_args!("{alignment} is not an alignment")));
        }
        self.take((self.at as u64).wrapping_neg() % alignment)?;
        self.take(length)
    }

    /// A section's id and its data.
    pub fn section(&mut self) -> Result<(u8, Cursor<'f>)> {
        let (id, length) = (self.byte()?, self.varint()?);
        let alignment = if id & 0x80 == 0 { 1 } else { self.varint()? };
        Ok((id & 0x7f, self.aligned(alignment, length)?))
    }
}
