//! How a buffer holds the elements of a tensor.

use litemill_ir::{Result, ensure, error};
use litemill_tensor::{Bytes, DType, Tensor};

/// How many elements share a byte. The first is in the lowest bits.
pub fn per_byte(dtype: DType) -> usize {
    if dtype.is_integer() { (8 / dtype.bits()).max(1) } else { 1 }
}

/// A tensor whose bytes are the buffer.
pub fn pack(value: &Tensor) -> Tensor {
    let dtype = value.dtype();
    match per_byte(dtype) {
        _ if dtype == DType::String => pack_strings(&value.string_values()),
        1 => value.reshape_in_place(&[value.len()]).unwrap_or_else(|| value.clone()),
        count => {
            let (bits, mask) = (dtype.bits(), (1 << dtype.bits()) - 1);
            let joined = |group: &[u8]| group.iter().rfold(0, |high, low| high << bits | low & mask);
            Tensor::vector(value.to_bytes().chunks(count).map(joined))
        }
    }
}

/// A count, the offset of each string and of the end, and then the bytes.
fn pack_strings(strings: &[Bytes]) -> Tensor {
    let first = 4 * (strings.len() + 2);
    let ends = strings.iter().scan(first, |end, string| {
        *end += string.len();
        Some(*end)
    });
    let numbers = [strings.len(), first].into_iter().chain(ends).flat_map(|number| (number as u32).to_le_bytes());
    Tensor::vector(numbers.chain(strings.iter().flat_map(|string| string.iter().copied())))
}

/// A view of the buffer, unless elements share bytes. The runtime accepts a buffer that is too long.
pub fn unpack(dtype: DType, shape: &[usize], buffer: &Bytes) -> Result<Tensor> {
    let size = Tensor::size_of(dtype, shape).ok_or_else(|| error!("{dtype}{shape:?} is too large"))?;
    let (count, needed) = (size / dtype.size(), size.div_ceil(per_byte(dtype)));
    if dtype == DType::String {
        let strings =
            unpack_strings(count, buffer).ok_or_else(|| error!("its buffer does not hold {count} strings"))?;
        return Ok(Tensor::strings(shape, strings));
    }
    ensure!(needed <= buffer.len(), "{dtype}{shape:?} takes {needed} bytes, but its buffer has {}", buffer.len());
    let bytes = match per_byte(dtype) {
        1 => buffer.slice(..size),
        group => {
            let (bits, mask) = (dtype.bits(), (1 << dtype.bits()) - 1);
            (0..count).map(|i| buffer[i / group] >> (i % group * bits) & mask).collect()
        }
    };
    Tensor::from_bytes(dtype, shape, bytes).ok_or_else(|| error!("its buffer does not hold {dtype}{shape:?}"))
}

fn unpack_strings(count: usize, buffer: &Bytes) -> Option<Vec<Bytes>> {
    let number = |index: usize| Some(u32::from_le_bytes(*buffer.get(4 * index..)?.first_chunk()?) as usize);
    (number(0).unwrap_or(0) == count).then_some(())?;
    (1..=count).map(|index| Some(buffer.slice_ref(buffer.get(number(index)?..number(index + 1)?)?))).collect()
}
