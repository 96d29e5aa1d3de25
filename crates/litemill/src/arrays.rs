//! NumPy's `.npz` files.

use std::fs::File;
use std::io::{BufWriter, Cursor, Read, Write};
use std::path::Path;

use litemill_ir::{Context, Result, ensure, error};
use litemill_tensor::{Bytes, DType, Tensor};
use npyz::{Endianness, NpyHeader, Order, TypeChar};
use smol_str::SmolStr;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

/// The data of an array starts at a multiple of this.
const ALIGNMENT: usize = 64;

pub struct Array {
    pub name: SmolStr,
    pub value: Tensor,
    /// Whether the file has only the bits, as for bfloat16. They are then held as unsigned integers.
    pub is_raw: bool,
}

pub fn read(path: &Path) -> Result<Vec<Array>> {
    let file = Cursor::new(litemill_tf::map_file(path)?);
    let mut archive = ZipArchive::new(file).context(format_args!("{}: this is not an .npz file", path.display()))?;
    let indices = 0..archive.len();
    let entry = |index| {
        let (mut file, mut bytes) = (archive.by_index(index).context(path.display())?, Vec::new());
        let name = SmolStr::from(file.name().context(path.display())?.trim_end_matches(".npy"));
        let place = format!("{}: the array '{name}'", path.display());
        file.read_to_end(&mut bytes).context(&place)?;
        decode(name, bytes.into()).context(place)
    };
    indices.map(entry).collect()
}

fn decode(name: SmolStr, file: Bytes) -> Result<Array> {
    let mut rest = &file[..];
    let header = NpyHeader::from_reader(&mut rest).map_err(|cause| error!("its header cannot be read: {cause}"))?;
    let npyz::DType::Plain(ty) = header.dtype() else { return Err(error!("records are not supported")) };
    let (kind, width, data) = (ty.type_char(), ty.num_bytes().unwrap_or_default(), file.slice_ref(rest));
    ensure!(ty.endianness() != Endianness::Big, "it is big-endian; save it with `.astype('{}')`", &ty.to_string()[1..]);
    let mut shape = Vec::from_iter(header.shape().iter().map(|&size| size as usize));
    if header.order() == Order::Fortran {
        shape.reverse();
    }
    let is_whole = Tensor::size_of(DType::U8, &[&shape[..], &[width]].concat()) == Some(data.len()) && width > 0;
    ensure!(is_whole && shape.len() <= litemill_ir::MAX_RANK, "it is cut short, or holds Python objects");
    let text = |bytes: &[u8]| match kind {
        TypeChar::UnicodeStr => bytes
            .as_chunks()
            .0
            .iter()
            .filter_map(|&unit| char::from_u32(u32::from_le_bytes(unit)))
            .collect::<String>()
            .into_bytes(),
        _ => bytes.to_vec(),
    };
    let unpadded = |bytes: Vec<u8>| {
        Bytes::copy_from_slice(&bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)])
    };
    let value = match kind {
        TypeChar::ByteStr | TypeChar::UnicodeStr => {
            Some(Tensor::strings(&shape, data.chunks(width).map(text).map(unpadded).collect()))
        }
        _ => {
            let letter = if kind == TypeChar::RawData { "u" } else { kind.to_str() };
            let dtype = DType::ALL.iter().find(|&&dtype| code(dtype) == Some((letter, width)));
            dtype.and_then(|&dtype| Tensor::from_bytes(dtype, &shape, data))
        }
    };
    let value = value.ok_or_else(|| error!("its type, {ty}, is not supported"))?;
    let turned = || value.transpose(&Vec::from_iter((0..shape.len()).rev()));
    Ok(Array {
        name,
        value: if header.order() == Order::Fortran { turned() } else { value.clone() },
        is_raw: kind == TypeChar::RawData,
    })
}

/// The letter and the width of a type of numbers that NumPy has.
fn code(dtype: DType) -> Option<(&'static str, usize)> {
    let letter = match dtype {
        DType::Bool => "b",
        _ if dtype.is_narrow() || matches!(dtype, DType::BF16 | DType::String) => return None,
        _ if dtype.is_complex() => "c",
        _ if dtype.is_float() => "f",
        _ if dtype.is_signed() => "i",
        _ => "u",
    };
    Some((letter, dtype.size()))
}

/// Numbers that NumPy lacks are written as float32 or as 8-bit integers, which hold them exactly.
pub fn write(file: &File, arrays: &[(SmolStr, Tensor)]) -> std::io::Result<()> {
    let mut archive = ZipWriter::new(BufWriter::new(file));
    for (name, value) in arrays {
        let (descriptor, data) = encode(value);
        let sizes: String = value.shape().iter().map(|size| format!("{size},")).collect();
        let header = format!("{{'descr': '<{descriptor}', 'fortran_order': False, 'shape': ({sizes})}}");
        let length = (header.len() + 11).next_multiple_of(ALIGNMENT) - 10;
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
        archive.start_file(format!("{name}.npy"), options)?;
        archive.write_all(&[&b"\x93NUMPY\x01\x00"[..], &(length as u16).to_le_bytes()].concat())?;
        writeln!(archive, "{header:0$}", length - 1)?;
        archive.write_all(&data)?;
    }
    archive.finish()?.flush()
}

fn encode(value: &Tensor) -> (String, Bytes) {
    match (code(value.dtype()), value.dtype()) {
        (Some((letter, width)), _) => (format!("{letter}{width}"), value.to_bytes()),
        (None, DType::String) => {
            let strings = value.string_values();
            let width = strings.iter().map(Bytes::len).fold(1, usize::max);
            let padded =
                strings.iter().flat_map(|string| string.iter().copied().chain(std::iter::repeat(0)).take(width));
            (format!("S{width}"), padded.collect())
        }
        (None, dtype) => encode(
            &value.cast(DType::integer(8, dtype.is_signed()).filter(|_| dtype.is_integer()).unwrap_or(DType::F32)),
        ),
    }
}
