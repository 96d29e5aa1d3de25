//! The ZIP archive at the end of a model, which holds its labels or its vocabulary.
//!
//! Its offsets count from the start of the whole file, so they change when the model before it does.

const ENTRY: &[u8] = b"PK\x01\x02";
const ENTRY_BYTES: usize = 46;
const ENTRY_OFFSET: usize = 42;
const END: &[u8] = b"PK\x05\x06";
const END_BYTES: usize = 22;
const END_OFFSET: usize = 16;

/// Where an archive starts in a file, what its offsets say that place is, and where each offset is.
struct Layout {
    start: usize,
    stated_start: usize,
    offsets: Vec<usize>,
}

fn number(file: &[u8], at: usize, width: usize) -> Option<usize> {
    Some(file.get(at..at + width)?.iter().rfold(0, |high, &byte| high << 8 | usize::from(byte)))
}

fn layout(file: &[u8]) -> Option<Layout> {
    // Only a comment follows the last record, which gives its length.
    let is_end =
        |&at: &usize| file[at..].starts_with(END) && number(file, at + 20, 2) == Some(file.len() - at - END_BYTES);
    let end = (0..=file.len().checked_sub(END_BYTES)?).rev().take(1 << 16).find(is_end)?;
    let directory = end.checked_sub(number(file, end + 12, 4)?)?;
    let (mut at, mut offsets) = (directory, vec![end + END_OFFSET]);
    while at < end {
        offsets.push(file[at..].starts_with(ENTRY).then_some(at + ENTRY_OFFSET)?);
        at +=
            ENTRY_BYTES + [28, 30, 32].into_iter().map(|length| number(file, at + length, 2)).sum::<Option<usize>>()?;
    }
    let stated_start = offsets.iter().map(|&at| number(file, at, 4)).min()??;
    let start = (directory + stated_start).checked_sub(number(file, end + END_OFFSET, 4)?)?;
    offsets.iter().all(|&at| at >= start).then_some(Layout { start, stated_start, offsets })
}

/// The archive that ends `file`, if there is one, as it must be to start at `position`.
pub fn placed(file: &[u8], position: usize) -> Option<Vec<u8>> {
    let Layout { start, stated_start, offsets } = layout(file)?;
    let mut archive = file[start..].to_vec();
    for at in offsets {
        let offset = u32::try_from(number(file, at, 4)? - stated_start + position).ok()?;
        archive[at - start..][..4].copy_from_slice(&offset.to_le_bytes());
    }
    Some(archive)
}
