//! The codes of the dialects `builtin`, `quant` and `func`.

use litemill_ir::{Attr, Attrs, Dim, ElementType, Result, Type, bail, ensure};
use litemill_tensor::DType::{self, *};
use smol_str::format_smolstr;

use super::Entry;
use crate::bytecode::{FUNCTION, MODULE, code};

pub fn attr(entry: &mut Entry) -> Result<Option<Attr>> {
    Ok(Some(match entry.varint()? {
        0 => return entry.array(),
        code::DICT => entry.dict()?,
        code::STRING | 3 => Attr::String(entry.string()?),
        4 => Attr::Function(entry.name()?),
        6 => Attr::Type(entry.ty()?),
        7 => Attr::Unit,
        8 | 9 => return entry.number(),
        16 => {
            let (ty, mut resource) = (entry.ty()?, *entry.cursor.item(&entry.file.resources, "resource")?);
            ensure!(!resource.is_empty(), "the elements of a constant were left out of the file");
            let (alignment, length) = (resource.varint()?, resource.varint()?);
            Attr::Tensor(entry.elements(&ty, resource.aligned(alignment, length)?.share())?)
        }
        17 => {
            let (element, count, bytes) = (entry.element()?, entry.varint()?, entry.blob()?.share());
            ensure!(count <= bytes.len() as u64, "an array of {} bytes cannot have {count} items", bytes.len());
            Attr::DenseArray(entry.elements(&Type::Tensor(element, Some([Dim::Const(count as i64)].into())), bytes)?)
        }
        18 => entry.constant()?,
        19 => Attr::Tensor(entry.strings()?),
        _ => return Ok(None),
    }))
}

pub fn ty(entry: &mut Entry) -> Result<Option<Type>> {
    const SMALL_FLOATS: [DType; 11] = [
        F8E5M2,
        F8E4M3,
        F8E4M3FN,
        F8E5M2FNUZ,
        F8E4M3FNUZ,
        F8E4M3B11FNUZ,
        F8E3M4,
        F4E2M1FN,
        F6E2M3FN,
        F6E3M2FN,
        F8E8M0FNU,
    ];
    let plain = |dtype| Type::Bare(ElementType::Plain(dtype));
    let opaque = |name: &str| Type::Bare(ElementType::Opaque(name.into()));
    Ok(Some(match entry.varint()? {
        0 => {
            let layout = entry.varint()?;
            let (bits, sign) = ((layout >> 2) as usize, ["", "s", "u", ""][layout as usize & 3]);
            let dtype = if bits == 1 { Some(Bool) } else { DType::integer(bits, sign != "u") };
            dtype.map_or_else(|| opaque(&format_smolstr!("{sign}i{bits}")), plain)
        }
        1 => opaque("index"),
        2 => entry.function_type()?,
        code @ 3..=6 => plain([BF16, F16, F32, F64][code as usize - 3]),
        9 => entry.complex()?,
        10 | 11 | 16 | 17 => bail!("buffers (memref) are not supported"),
        12 => opaque("none"),
        13 => entry.ranked()?,
        14 => entry.encoded()?,
        15 => entry.tuple()?,
        18 => entry.unranked()?,
        21 => opaque("tf32"),
        code @ 22..=32 => plain(SMALL_FLOATS[code as usize - 22]),
        _ => return Ok(None),
    }))
}

pub fn quantized(entry: &mut Entry) -> Result<Option<Type>> {
    let code = entry.varint()?;
    matches!(code, 4 | 5).then(|| entry.quantized(code == 5)).transpose()
}

/// The properties of an op, if it is one of these dialects'. A `?` marks one that may be absent.
pub fn properties(op: &str, entry: &mut Entry) -> Option<Result<Attrs>> {
    let layouts: &[&str] = match op {
        MODULE => &["sym_name? sym_visibility?"],
        FUNCTION => &[
            "arg_attrs? function_type res_attrs? sym_name sym_visibility?",
            "arg_attrs? function_type no_inline? res_attrs? sym_name sym_visibility?",
        ],
        "func.call" => &["callee", "arg_attrs? callee res_attrs?", "arg_attrs? callee no_inline? res_attrs?"],
        _ => return None,
    };
    let property = |word: &'static str| (word.trim_end_matches('?'), word.ends_with('?'));
    Some(entry.properties(layouts.iter().map(|layout| layout.split(' ').map(property).collect())))
}
