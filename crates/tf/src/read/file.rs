//! Getting a file's bytes, and a message out of them.

use std::fs::File;
use std::path::Path;

use litemill_ir::{Context, Error, Loc, Result, ensure};
use litemill_tensor::Bytes;
use miette::Diagnostic;
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage};

/// The bytes of a file, which are read only as they are touched.
pub fn map_file(path: &Path) -> Result<Bytes> {
    let file = File::open(path).context(path.display())?;
    // SAFETY: the bytes are only read, and a model is not rewritten while it is being converted.
    let map = unsafe { memmap2::Mmap::map(&file) }.context(path.display())?;
    // A hint, which may be declined: a file that is not in memory yet then comes in large pieces.
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
    let bytes = Bytes::from_owner(map);
    let is_pointer = bytes.starts_with(b"version https://git-lfs");
    ensure!(!is_pointer, "{}: this is a Git LFS pointer, not the file itself; run `git lfs pull`", path.display());
    Ok(bytes)
}

pub fn decode<M: Message + Default>(bytes: Bytes) -> Result<M> {
    M::decode(bytes).context("the file is damaged or cut short")
}

/// Reads the text format of the message that `model.proto` calls `name`.
pub fn decode_text<M: Message + Default>(name: &str, bytes: &[u8]) -> Result<M> {
    let pool =
        DescriptorPool::decode(&include_bytes!(concat!(env!("OUT_DIR"), "/model.bin"))[..]).map_err(Error::new)?;
    let descriptor = pool.get_message_by_name(&format!("model.{name}")).expect("the message is declared");
    let text = str::from_utf8(bytes).context("the text is not UTF-8")?.trim_start_matches('\u{feff}');
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let message = DynamicMessage::parse_text_format(descriptor, &text).map_err(|error| {
        let offset = error.labels().and_then(|mut labels| labels.next()).map_or(text.len(), |label| label.offset());
        let lines = text.get(..offset).unwrap_or_default().split('\n');
        let (line, column) = lines.zip(1..).last().map_or((1, 1), |(start, line)| (line, start.len() as u32 + 1));
        Error::new(error).at(&Loc::Line { line, column })
    })?;
    decode(message.encode_to_vec().into())
}
