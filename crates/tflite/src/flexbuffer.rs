//! Reads the FlexBuffer that holds the options of a custom op, as far as one level of numbers and strings.

use litemill_ir::{Attr, AttrValue, Attrs};
use litemill_tensor::Bytes;

const INT: u8 = 1;
const UINT: u8 = 2;
const FLOAT: u8 = 3;
const STRING: u8 = 5;
const MAP: u8 = 9;
const VECTOR: u8 = 10;
const BOOL: u8 = 26;

const MAX_KEY: usize = 256;

/// A place that holds a number or an offset, in so many bytes.
#[derive(Clone, Copy)]
struct Slot<'f> {
    file: &'f Bytes,
    at: usize,
    width: usize,
}

impl<'f> Slot<'f> {
    fn number(self) -> Option<usize> {
        Some(self.file.get(self.at..)?.get(..self.width)?.iter().rfold(0, |high, &byte| high << 8 | usize::from(byte)))
    }

    /// The slot that is so many further on.
    fn step(self, count: isize) -> Option<Slot<'f>> {
        Some(Slot { at: self.at.checked_add_signed(count.checked_mul(self.width as isize)?)?, ..self })
    }

    /// Offsets point backwards.
    fn follow(self, width: usize) -> Option<Slot<'f>> {
        (width <= 8).then_some(Slot { at: self.at.checked_sub(self.number()?)?, width, ..self })
    }

    /// A byte for each value gives its kind, and the width of what it points to.
    fn value(self, packed: u8) -> Option<Attr> {
        let (bits, unused) = (self.number()? as u64, 64 - 8 * self.width);
        Some(match (packed >> 2, self.width) {
            (INT, _) => ((bits as i64) << unused >> unused).to_attr(),
            (UINT, _) => (bits as i64).to_attr(),
            (FLOAT, 4) => f32::from_bits(bits as u32).to_attr(),
            (FLOAT, 8) => f64::from_bits(bits).to_attr(),
            (BOOL, _) => Attr::Bool(bits != 0),
            (STRING, _) => {
                let first = self.follow(1 << (packed & 3))?;
                Attr::String(self.file.slice_ref(self.file.get(first.at..)?.get(..first.step(-1)?.number()?)?))
            }
            _ => Attr::Unit,
        })
    }

    /// The items of the vector or the map that starts here.
    fn items(self) -> Option<Vec<Attr>> {
        let count = self.step(-1)?.number()?;
        let kinds = self.file.get(self.step(count.try_into().ok()?)?.at..)?.get(..count)?;
        (0..).zip(kinds).map(|(index, &packed)| self.step(index)?.value(packed)).collect()
    }
}

/// The first item of the root, which must be of this kind.
fn root(file: &Bytes, kind: u8) -> Option<Slot<'_>> {
    let &[ref rest @ .., packed, width @ 1..=8] = &file[..] else { return None };
    let slot = Slot { file, at: rest.len().checked_sub(width.into())?, width: width.into() };
    slot.follow(1 << (packed & 3)).filter(|_| packed >> 2 == kind)
}

pub fn vector(file: &Bytes) -> Option<Vec<Attr>> {
    root(file, VECTOR)?.items()
}

pub fn map(file: &Bytes) -> Option<Attrs> {
    let values = root(file, MAP)?;
    let keys = values.step(-3)?.follow(values.step(-2)?.number()?)?;
    let entry = |(index, value)| {
        let text = file.get(keys.step(index)?.follow(1)?.at..)?;
        let length = text.iter().take(MAX_KEY).position(|&byte| byte == 0)?;
        Some((str::from_utf8(&text[..length]).ok()?.into(), value))
    };
    (0..).zip(values.items()?).map(entry).collect()
}
