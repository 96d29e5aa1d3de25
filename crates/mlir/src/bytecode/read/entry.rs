//! Follows references to strings, attributes and types.
//!
//! An entry is decoded wherever it is used. Entries may refer to one another in a cycle or a bomb, so both the depth
//! and the total of that work are bounded.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

use litemill_ir::{Attr, Attrs, Loc, Result, Type, ensure, error};
use litemill_tensor::Bytes;

use super::cursor::Cursor;
use super::file::{Encoded, File};
use super::{Decode, builtin};
use crate::bytecode::code;

const MAX_DEPTH: usize = 200;
/// So many bytes cost as much as one item of a list.
const BYTES_PER_ITEM: usize = 16;

/// A place in the file, from which numbers and references can be read.
#[derive(Clone, Copy)]
pub struct Entry<'f> {
    pub(super) file: &'f File<'f>,
    pub(super) dialects: &'f dyn Decode,
    /// How many more items may be decoded.
    pub(super) budget: &'f Cell<u64>,
    pub(super) cursor: Cursor<'f>,
    pub(super) depth: usize,
}

/// The name of a property, and whether it may be absent.
pub type Property<'n> = (&'n str, bool);

impl<'f> Deref for Entry<'f> {
    type Target = Cursor<'f>;

    fn deref(&self) -> &Cursor<'f> {
        &self.cursor
    }
}

impl DerefMut for Entry<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.cursor
    }
}

impl<'f> Entry<'f> {
    pub(super) fn spend(&self, items: u64) -> Result<()> {
        let left = self.budget.get().checked_sub(items);
        self.budget.set(left.unwrap_or(0));
        left.map(drop).ok_or_else(|| self.error("the file is damaged: it stands for far more than it can hold"))
    }

    pub(super) fn spend_bytes(&self, bytes: usize) -> Result<()> {
        self.spend((bytes / BYTES_PER_ITEM) as u64)
    }

    /// Reads another part of the file, one level deeper.
    pub(super) fn enter<T>(&self, cursor: Cursor<'f>, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(cursor.error(format_args!("regions, attributes or types nest more than {MAX_DEPTH} deep")));
        }
        self.spend(1)?;
        read(&mut Entry { cursor, depth: self.depth + 1, ..*self }).map_err(|error| cursor.locate(error))
    }

    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.varint()?).map(|_| self.spend(1).and_then(|()| item(self))).collect()
    }

    pub fn string(&mut self) -> Result<Bytes> {
        let string = self.cursor.item(&self.file.strings, "string")?.share();
        self.spend_bytes(string.len())?;
        Ok(string)
    }

    /// Gives nothing for an attribute that only an unknown dialect could decode.
    pub fn attr(&mut self) -> Result<Option<Attr>> {
        let index = self.varint()?;
        self.attr_at(index)
    }

    fn attr_at(&self, index: u64) -> Result<Option<Attr>> {
        let Encoded { dialect, data, is_text } = self.pick(&self.file.attrs, index, "attribute")?;
        self.enter(*data, |entry| match (is_text, dialect.as_str()) {
            (true, _) => entry.text(),
            (_, "builtin") => builtin::attr(entry),
            _ => self.dialects.attr(dialect, entry),
        })
    }

    pub fn ty(&mut self) -> Result<Type> {
        let index = self.varint()?;
        self.type_at(index)
    }

    pub(super) fn type_at(&self, index: u64) -> Result<Type> {
        let Encoded { dialect, data, is_text } = self.pick(&self.file.types, index, "type")?;
        self.enter(*data, |entry| {
            let ty = match (is_text, dialect.as_str()) {
                (true, _) => entry.text()?.and_then(|attr| attr.read("type").ok()),
                (_, "builtin") => builtin::ty(entry)?,
                (_, "quant") => builtin::quantized(entry)?,
                _ => self.dialects.ty(dialect, entry)?,
            };
            ty.ok_or_else(|| error!("a type of the dialect '{dialect}' is not supported"))
        })
    }

    fn text(&self) -> Result<Option<Attr>> {
        self.spend(self.rest().len() as u64)?;
        let text = self.rest().strip_suffix(b"\0").and_then(|text| str::from_utf8(text).ok());
        let text = text.ok_or_else(|| error!("the text of an attribute or a type is damaged"))?;
        Ok(crate::parse_attrs(&format!("{{it = {text}}}")).ok().and_then(|mut attrs| attrs.remove("it")))
    }

    /// The outermost name in a location. A location is only a hint, so one that cannot be read is unknown.
    pub(super) fn location(&mut self) -> Result<Loc> {
        let encoded = self.cursor.item(&self.file.attrs, "attribute")?;
        if encoded.is_text || encoded.dialect != "builtin" {
            return Ok(Loc::Unknown);
        }
        let found = self.enter(encoded.data, |entry| match entry.varint()? {
            code::NAME_LOCATION => entry.name().map(Loc::Name),
            // A call site starts with its callee, and a fusion with its parts.
            10 => entry.location(),
            12 | 13 => {
                Ok(entry.list(Entry::location)?.into_iter().find(|loc| *loc != Loc::Unknown).unwrap_or_default())
            }
            _ => Ok(Loc::Unknown),
        });
        Ok(found.unwrap_or_default())
    }

    /// Reads an op's properties. They have no names, so their number picks one of the layouts that the op has had.
    pub fn properties<'n>(&mut self, layouts: impl IntoIterator<Item = Vec<Property<'n>>>) -> Result<Attrs> {
        let mut stored = Vec::new();
        while !self.is_empty() {
            stored.push(self.spend(1).and_then(|()| self.varint())?);
        }
        let layout = layouts.into_iter().find(|layout| layout.len() == stored.len()).unwrap_or_default();
        ensure!(layout.len() == stored.len(), "no known version of the op has {} properties", stored.len());
        let mut attrs = Attrs::default();
        for ((name, is_optional), index) in layout.into_iter().zip(stored) {
            if (!is_optional || index & 1 == 1)
                && let Some(attr) = self.attr_at(index >> u8::from(is_optional))?
            {
                attrs.set(name, attr);
            }
        }
        Ok(attrs)
    }
}
