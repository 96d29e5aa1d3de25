//! The constants of a model, each stored once, and where they go after the tables.

use flatbuffers::{FlatBufferBuilder, TableFinishedWIPOffset, WIPOffset};
use indexmap::IndexSet;
use litemill_tensor::Tensor;
use rustc_hash::FxBuildHasher;

use super::tables::slot;
use crate::packing::pack;

/// The runtime uses a constant where it lies in the file.
const ALIGNMENT: usize = 16;

/// Offsets within a FlatBuffer cannot reach further. The margin is for the tables.
const MAX_INLINE_BYTES: usize = (1 << 31) - (64 << 20);

const LENGTH_BYTES: usize = 4;

#[derive(Default)]
pub struct Buffers {
    contents: IndexSet<Tensor, FxBuildHasher>,
    /// For each buffer, the distance from the field that will point to it to the end of the tables.
    fields: Vec<usize>,
}

impl Buffers {
    /// The index of the buffer that holds a constant. Buffer 0 is always empty.
    pub fn add(&mut self, value: &Tensor) -> u32 {
        let stored = pack(value);
        if stored.is_empty() { 0 } else { self.contents.insert_full(stored).0 as u32 + 1 }
    }

    /// Whether the buffers are vectors of the FlatBuffer, which every runtime reads, and not ranges of the file.
    fn are_inline(&self) -> bool {
        self.contents.iter().map(|content| content.byte_len() + 2 * ALIGNMENT).sum::<usize>() <= MAX_INLINE_BYTES
    }

    /// Writes the table of each buffer, with a blank where its position will go.
    pub fn tables(&mut self, out: &mut FlatBufferBuilder) -> Vec<WIPOffset<TableFinishedWIPOffset>> {
        let (inline, empty) = (self.are_inline(), out.start_table());
        let mut tables = vec![out.end_table(empty)];
        for content in &self.contents {
            let table = out.start_table();
            if inline {
                out.push_slot_always(slot(0), 0u32);
            } else {
                out.push_slot_always(slot(2), content.byte_len() as u64);
                out.push_slot_always(slot(1), 0u64);
            }
            self.fields.push(out.unfinished_data().len());
            tables.push(out.end_table(table));
        }
        tables
    }

    /// Fills in the blanks, and gives all parts of the file with their positions.
    pub fn place_after(self, mut tables: Vec<u8>) -> Vec<(usize, Tensor)> {
        let (inline, mut end, mut parts) = (self.are_inline(), tables.len(), Vec::new());
        for (content, from_end) in self.contents.into_iter().zip(self.fields) {
            let (field, start) = (tables.len() - from_end, (end + LENGTH_BYTES).next_multiple_of(ALIGNMENT));
            if inline {
                tables[field..][..4].copy_from_slice(&((start - LENGTH_BYTES - field) as u32).to_le_bytes());
                parts.push((start - LENGTH_BYTES, Tensor::vector([content.byte_len() as u32])));
            } else {
                tables[field..][..8].copy_from_slice(&(start as u64).to_le_bytes());
            }
            end = start + content.byte_len();
            parts.push((start, content));
        }
        parts.insert(0, (0, Tensor::new(&[tables.len()], tables)));
        parts
    }
}
