//! The values of variables. A tensor is a view of its mapped shard, and its checksum is verified apart from reading it.

use std::path::{Path, PathBuf};

use crc_fast::{CrcAlgorithm, checksum_combine, crc32_iscsi};
use litemill_ir::{Context, Result, ensure, error};
use litemill_tensor::{Bytes, DType, Tensor, kernels};
use prost::encoding::decode_varint;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::file::{decode, map_file};
use super::proto::{CheckpointEntry, CheckpointHeader, checkpoint_entry::Slice};
use super::{table, values};

/// One thread sums this many bytes at a time.
const CHUNK: usize = 4 << 20;

pub struct Checkpoint {
    prefix: PathBuf,
    entries: FxHashMap<Vec<u8>, Bytes>,
    shard_count: i32,
    shards: FxHashMap<i32, Bytes>,
    pub checksums: Checksums,
}

/// The checksums of the tensors that were read. They take as long to verify as the model takes to compile.
#[derive(Default)]
pub struct Checksums(Vec<Checksum>);

struct Checksum {
    bytes: Bytes,
    expected: u32,
    key: String,
    shard: PathBuf,
}

impl Checksums {
    pub fn verify(&self) -> Result<()> {
        let is_damaged = |sum: &&Checksum| {
            let parts = sum.bytes.par_chunks(CHUNK).map(|chunk| (u64::from(crc32_iscsi(chunk)), chunk.len() as u64));
            let whole =
                parts.reduce_with(|a, b| (checksum_combine(CrcAlgorithm::Crc32Iscsi, a.0, b.0, b.1), a.1 + b.1));
            table::masked(whole.map_or(0, |(crc, _)| crc as u32)) != sum.expected
        };
        self.0.par_iter().find_first(is_damaged).map_or(Ok(()), |Checksum { key, shard, .. }| {
            Err(error!("{}: the variable '{key}' is damaged: its checksum does not match", shard.display()))
        })
    }
}

impl Checkpoint {
    /// Opens `<prefix>.index`. The shards are opened as they are needed.
    pub fn open(prefix: &Path) -> Result<Checkpoint> {
        let path = prefix.with_extension("index");
        let entries = table::read(&map_file(&path)?).context(path.display())?;
        let header: CheckpointHeader =
            decode(entries.get(&b""[..]).cloned().unwrap_or_default()).context(path.display())?;
        ensure!(header.endianness == 0, "{}: big-endian checkpoints are not supported", path.display());
        let (shards, checksums) = Default::default();
        Ok(Checkpoint { prefix: prefix.into(), entries, shard_count: header.num_shards, shards, checksums })
    }

    pub fn tensor(&mut self, key: &str) -> Result<Tensor> {
        let entry = self.entry(key, key.as_bytes())?;
        if entry.slices.is_empty() {
            return self.stored(key, &entry);
        }
        let (dtype, shape) = values::layout(entry.dtype, entry.shape.as_ref()).context(self.subject(key))?;
        let read = |slice: &Slice| {
            let part = self.entry(key, &slice_key(key, slice)).and_then(|entry| self.stored(key, &entry))?;
            Ok((slice.extent.iter().map(|extent| extent.start).collect(), part))
        };
        let parts = entry.slices.iter().map(read).collect::<Result<Vec<(Vec<i64>, Tensor)>>>()?;
        let fits =
            parts.iter().all(|(start, part)| part.dtype() == dtype && [start.len(), part.rank()] == [shape.len(); 2]);
        let whole = fits.then(|| assemble(parts, &shape)).flatten();
        whole.ok_or_else(|| error!("{}: its slices do not make up a {dtype}{shape:?}", self.subject(key)))
    }

    fn subject(&self, key: &str) -> String {
        format!("{}: the variable '{key}'", self.prefix.with_extension("index").display())
    }

    fn entry(&self, name: &str, key: &[u8]) -> Result<CheckpointEntry> {
        decode(self.entries.get(key).ok_or_else(|| error!("{} is missing", self.subject(name)))?.clone())
    }

    fn stored(&mut self, key: &str, entry: &CheckpointEntry) -> Result<Tensor> {
        let (dtype, shape) =
            values::layout(entry.dtype, entry.shape.as_ref()).map_err(|e| error!("{}: {e}", self.subject(key)))?;
        let shard = self.prefix.with_extension(format!("data-{:05}-of-{:05}", entry.shard_id, self.shard_count));
        let file = match self.shards.get(&entry.shard_id) {
            Some(file) => file,
            None => self.shards.entry(entry.shard_id).or_insert(map_file(&shard)?),
        };
        let range = entry.offset as usize..(entry.offset as usize).saturating_add(entry.size as usize);
        ensure!(range.end <= file.len(), "{}: the file is cut short, within the variable '{key}'", shard.display());
        let bytes = file.slice(range);
        let read = match dtype {
            DType::String => strings(&shape, bytes),
            _ => Tensor::from_bytes(dtype, &shape, bytes.clone()).map(|tensor| (tensor, bytes)),
        };
        let (tensor, bytes) = read.ok_or_else(|| error!("{}: the variable '{key}' is damaged", shard.display()))?;
        self.checksums.0.push(Checksum { bytes, expected: entry.crc32c, key: key.into(), shard });
        Ok(tensor)
    }
}

/// A tensor of strings, and the bytes that its checksum covers: those stored, but with each length in 32 bits.
fn strings(shape: &[usize], mut stored: Bytes) -> Option<(Tensor, Bytes)> {
    let lengths = (0..shape.iter().product()).map(|_: usize| u32::try_from(decode_varint(&mut stored).ok()?).ok());
    let lengths: Vec<u32> = lengths.collect::<Option<_>>()?;
    let covered = lengths.iter().flat_map(|length| length.to_le_bytes()).chain(stored.iter().copied()).collect();
    let mut take = |length: usize| (length <= stored.len()).then(|| stored.split_to(length));
    let _checksum_of_lengths = take(4)?;
    Some((Tensor::strings(shape, lengths.iter().map(|&length| take(length as usize)).collect::<Option<_>>()?), covered))
}

/// Joins boxes, each with its corner, by cutting the whole in two where no box is in the way.
fn assemble(mut parts: Vec<(Vec<i64>, Tensor)>, shape: &[usize]) -> Option<Tensor> {
    if parts.len() <= 1 {
        return parts.pop().map(|(_, only)| only).filter(|only| only.shape() == shape);
    }
    let (axis, cut, low) = (0..shape.len()).find_map(|axis| {
        let mut starts: Vec<i64> = parts.iter().map(|(start, _)| start[axis]).collect();
        starts.sort_unstable();
        starts.dedup();
        let crosses = |cut: i64| {
            parts.iter().any(|(start, part)| start[axis] < cut && cut - start[axis] < part.shape()[axis] as i64)
        };
        let middle_first = starts[starts.len().div_ceil(2)..].iter().chain(&starts[1..]);
        middle_first.copied().find(|&cut| starts[0] >= 0 && !crosses(cut)).map(|cut| (axis, cut, starts[0]))
    })?;
    let (before, after) = parts.into_iter().partition(|(start, _)| start[axis] < cut);
    let sized = |size: usize| [&shape[..axis], &[size], &shape[axis + 1..]].concat();
    let first = (cut - low) as usize;
    let halves = [assemble(before, &sized(first))?, assemble(after, &sized(shape[axis].checked_sub(first)?))?];
    Some(kernels::concat(&halves, axis))
}

/// The key of one slice of a variable, in a code that sorts as its parts do.
fn slice_key(name: &str, slice: &Slice) -> Vec<u8> {
    let mut key = vec![0];
    key.extend(name.bytes().flat_map(|byte| if byte == 0 { vec![0, 0xff] } else { vec![byte] }));
    key.extend([0, 1]);
    key.extend(if slice.extent.is_empty() { vec![0] } else { vec![1, slice.extent.len() as u8] });
    for number in slice.extent.iter().flat_map(|extent| [extent.start, extent.length.unwrap_or(-1)]) {
        let magnitude = if number < 0 { !number } else { number } as u128;
        let size = (1..10).find(|size| magnitude >> (7 * size - 1) == 0).unwrap_or(10);
        let code = ((1u128 << size) - 1) << (7 * size) | magnitude;
        key.extend_from_slice(&(if number < 0 { !code } else { code }).to_be_bytes()[16 - size..]);
    }
    key
}
