//! Reads a FlatBuffer without a schema, and checks every read.

use crate::{Context, Result, ensure, error};

/// Any number of places may point to one string, so a long one could take long to check.
const MAX_STRING: usize = 1 << 12;

/// A place in the file.
#[derive(Clone, Copy)]
pub struct Spot<'f> {
    file: &'f [u8],
    pub at: usize,
}

impl<'f> Spot<'f> {
    /// The root table.
    pub fn root(file: &'f [u8]) -> Result<Spot<'f>> {
        Spot { file, at: 0 }.follow()
    }

    pub fn after(self, distance: usize) -> Spot<'f> {
        Spot { at: self.at.saturating_add(distance), ..self }
    }

    pub fn bytes(self, length: usize) -> Result<&'f [u8]> {
        let bytes = self.file.get(self.at..self.after(length).at);
        bytes.ok_or_else(|| error!("at byte {}: the file is cut short or damaged", self.at))
    }

    pub fn number(self, width: usize) -> Result<usize> {
        Ok(self.bytes(width)?.iter().rfold(0, |high, &byte| high << 8 | usize::from(byte)))
    }

    pub fn follow(self) -> Result<Spot<'f>> {
        Ok(self.after(self.number(4)?))
    }

    /// Where the table that starts here lists its fields.
    fn offsets(self) -> Result<Spot<'f>> {
        Ok(Spot { at: self.at.wrapping_sub(self.number(4)? as i32 as usize), ..self })
    }

    /// How many fields the table that starts here may have.
    pub fn slots(self) -> Result<usize> {
        Ok(self.offsets()?.number(2)?.saturating_sub(4) / 2)
    }

    /// A field of the table that starts here, unless it has its default.
    pub fn field(self, slot: usize) -> Result<Option<Spot<'f>>> {
        let offset = if slot < self.slots()? { self.offsets()?.after(4 + 2 * slot).number(2)? } else { 0 };
        Ok((offset > 0).then(|| self.after(offset)))
    }

    /// A table's field that is an unsigned number, and 0 by default.
    pub fn scalar(self, slot: usize, width: usize) -> Result<usize> {
        self.field(slot)?.map_or(Ok(0), |field| field.number(width))
    }

    /// The bytes of the vector that this points to, whose items are `width` each.
    pub fn contents(self, width: usize) -> Result<&'f [u8]> {
        let vector = self.follow()?;
        vector.after(4).bytes(vector.number(4)?.saturating_mul(width))
    }

    pub fn string(self) -> Result<&'f str> {
        let bytes = self.contents(1)?;
        ensure!(bytes.len() <= MAX_STRING, "at byte {}: a name has {} bytes", self.at, bytes.len());
        str::from_utf8(bytes).context(format_args!("at byte {}", self.at))
    }

    /// The items of a table's field that is a vector.
    pub fn vector<T>(self, slot: usize, width: usize, item: impl Fn(Spot<'f>) -> Result<T>) -> Result<Vec<T>> {
        let Some(field) = self.field(slot)? else { return Ok(Vec::new()) };
        let (first, length) = (field.follow()?.after(4), field.contents(width)?.len());
        (0..length).step_by(width).map(|distance| item(first.after(distance))).collect()
    }
}
