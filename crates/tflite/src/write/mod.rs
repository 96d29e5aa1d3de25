//! Writes the `tfl` dialect as a `.tflite` file.
//!
//! The FlatBuffer's tables are built in memory, but not its weights. Offsets point only forward, so the weights can
//! simply follow the tables, and go from their source to the file in one pass.

mod buffers;
mod model;
mod source;
pub(crate) mod subgraphs;
mod tables;
mod tensors;

use std::io::{self, Seek, SeekFrom, Write};
use std::sync::Mutex;

use litemill_ir::{Module, Result, error};
use litemill_tensor::{Bytes, Tensor};
use rayon::prelude::*;

use crate::{archive, dialect};
pub use source::Source;

/// What one thread prepares and writes at a time: small enough to stay in its cache.
const PIECE_BYTES: usize = 1 << 20;

/// A file that is laid out, and ready to be written.
pub struct Image {
    /// Each part with its position. The gaps between them are zeros.
    parts: Vec<(usize, Tensor)>,
    pub operators: usize,
}

impl Image {
    pub fn new(module: &Module) -> Result<Image> {
        let subgraphs = subgraphs::collect(module)?;
        let operators = subgraphs.iter().map(|subgraph| subgraph.operators.len()).sum();
        let mut image = Image { parts: model::lay_out(module, &subgraphs)?, operators };
        if let Ok(files) = module.attrs.get::<Bytes>(dialect::APPENDED_FILES) {
            let files = archive::placed(&files, image.byte_len())
                .ok_or_else(|| error!("the appended files are no ZIP archive"))?;
            image.parts.push((image.byte_len(), Tensor::vector(files)));
        }
        Ok(image)
    }

    pub fn byte_len(&self) -> usize {
        self.parts.last().map_or(0, |(position, part)| position + part.byte_len())
    }

    pub fn write(&self, out: impl Write + Seek + Send) -> io::Result<()> {
        let mut batches: Vec<Vec<(usize, Tensor)>> = Vec::new();
        for (position, part) in &self.parts {
            let mut position = *position;
            for piece in part.pieces(PIECE_BYTES) {
                let end = position + piece.byte_len();
                match batches.last_mut().filter(|batch| end - batch[0].0 <= PIECE_BYTES) {
                    Some(batch) => batch.push((position, piece)),
                    None => batches.push(vec![(position, piece)]),
                }
                position = end;
            }
        }
        let out = Mutex::new(out);
        batches.par_iter().try_for_each_init(Vec::new, |scratch, batch| {
            let bytes = match &batch[..] {
                [(_, only)] if only.as_bytes().is_some() => only.as_bytes().unwrap_or_default(),
                _ => fill(scratch, batch),
            };
            let mut out = out.lock().map_err(|_| io::Error::other("another thread failed while writing"))?;
            out.seek(SeekFrom::Start(batch[0].0 as u64))?;
            out.write_all(bytes)
        })
    }
}

fn fill<'s>(scratch: &'s mut Vec<u8>, batch: &[(usize, Tensor)]) -> &'s [u8] {
    let (first, mut filled) = (batch[0].0, 0);
    for (position, piece) in batch {
        let range = position - first..position - first + piece.byte_len();
        scratch.resize(scratch.len().max(range.end), 0);
        scratch[filled..range.start].fill(0);
        filled = range.end;
        piece.copy_to(&mut scratch[range]);
    }
    &scratch[..filled]
}
