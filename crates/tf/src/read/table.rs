//! The sorted table that indexes a checkpoint: LevelDB's file format.

use litemill_ir::{Error, Result, bail, ensure, error};
use litemill_tensor::Bytes;
use prost::encoding::decode_varint;
use rustc_hash::FxHashMap;

const FOOTER: usize = 48;
const MAGIC: [u8; 8] = [0x57, 0xfb, 0x80, 0x8b, 0x24, 0x75, 0x47, 0xdb];

/// A CRC-32C as TensorFlow stores it.
pub fn masked(crc: u32) -> u32 {
    crc.rotate_right(15).wrapping_add(0xa282_ead8)
}

fn damaged() -> Error {
    error!("the index is damaged or cut short")
}

fn number(bytes: &mut Bytes) -> Result<usize> {
    decode_varint(bytes).ok().and_then(|number| number.try_into().ok()).ok_or_else(damaged)
}

fn take(bytes: &mut Bytes, count: usize) -> Result<Bytes> {
    if count <= bytes.len() { Ok(bytes.split_to(count)) } else { Err(damaged()) }
}

/// Every key with its value.
pub fn read(file: &Bytes) -> Result<FxHashMap<Vec<u8>, Bytes>> {
    ensure!(file.len() >= FOOTER && file.ends_with(&MAGIC), "this is not a checkpoint's index, or it is cut short");
    let mut footer = file.slice(file.len() - FOOTER..);
    let _unused_block = (number(&mut footer)?, number(&mut footer)?);
    let blocks = block(file, footer)?.into_iter().map(|(_, handle)| block(file, handle));
    Ok(blocks.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// The entries of the block whose offset and size `handle` starts with.
fn block(file: &Bytes, mut handle: Bytes) -> Result<Vec<(Vec<u8>, Bytes)>> {
    let mut rest = file.clone();
    take(&mut rest, number(&mut handle)?)?;
    let mut stored = take(&mut rest, number(&mut handle)?.saturating_add(1))?;
    ensure!(take(&mut rest, 4)?[..] == masked(crc_fast::crc32_iscsi(&stored)).to_le_bytes(), "{}", damaged());
    let mut body = match stored.split_off(stored.len() - 1)[0] {
        0 => stored,
        1 => snap::raw::Decoder::new().decompress_vec(&stored).map_err(|_| damaged())?.into(),
        other => bail!("the index is compressed by the unknown method {other}"),
    };
    let restarts = u32::from_le_bytes(*body.last_chunk().ok_or_else(damaged)?) as usize;
    body.truncate(body.len().checked_sub(4 * (restarts + 1)).ok_or_else(damaged)?);

    let (mut entries, mut key) = (Vec::new(), Vec::new());
    while !body.is_empty() {
        let (shared, own, size) = (number(&mut body)?, number(&mut body)?, number(&mut body)?);
        key.truncate(shared);
        key.extend_from_slice(&take(&mut body, own)?);
        entries.push((key.clone(), take(&mut body, size)?));
    }
    Ok(entries)
}
