//! Attributes and constants as short text.

use indexmap::IndexMap;
use litemill_ir::{Attr, Attrs};
use litemill_tensor::{DType, Tensor};

const MAX_ITEMS: usize = 8;
const MAX_BYTES: usize = 120;

/// The attributes that say what an op does. Those with a leading `_` or a dialect are their writer's own notes.
pub fn settings(attrs: &Attrs) -> IndexMap<String, String> {
    let shown = attrs.iter().filter(|(name, _)| !name.starts_with('_') && !name.contains('.'));
    shown.map(|(name, attr)| (name.to_string(), show(attr))).collect()
}

pub fn elements(tensor: &Tensor) -> String {
    if tensor.dtype() == DType::String && tensor.len() > MAX_ITEMS {
        return format!("({} strings)", tensor.len());
    }
    let strings = tensor.string_values();
    let element = |i: usize| match tensor.dtype() {
        DType::String => text(&strings[i]),
        dtype if dtype.is_complex() => tensor.get(i).to_string(),
        dtype => show(&Attr::number(tensor.get(i), dtype)),
    };
    if tensor.rank() == 0 { element(0) } else { list((0..tensor.len()).map(element)) }
}

fn show(attr: &Attr) -> String {
    match attr {
        Attr::Unit => "true".into(),
        Attr::Bool(value) => value.to_string(),
        Attr::Int(value, _) => value.to_string(),
        Attr::Float(value, DType::F64) => format!("{:?}", value.0),
        Attr::Float(value, _) => format!("{:?}", value.0 as f32),
        Attr::String(bytes) => text(bytes),
        Attr::Type(ty) => ty.to_string(),
        Attr::Shape(shape) => shape.as_ref().map_or("[...]".into(), |shape| format!("{shape:?}")),
        Attr::Tensor(tensor) | Attr::DenseArray(tensor) => elements(tensor),
        Attr::Function(name) | Attr::FunctionWith(name, _) | Attr::Keyword(_, name) | Attr::Opaque(name) => {
            text(name.as_bytes())
        }
        Attr::Typed(_) => show(attr.untyped()),
        Attr::Array(items) => list(items.iter().map(show)),
        Attr::Dict(fields) | Attr::Record(_, fields) => {
            let fields = fields.iter().map(|(name, attr)| format!("{name} = {}", show(attr)));
            format!("{{{}}}", Vec::from_iter(fields).join(", "))
        }
    }
}

fn text(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) if text.len() <= MAX_BYTES => text.into(),
        _ => format!("({} bytes)", bytes.len()),
    }
}

fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let rest = (items.len() > MAX_ITEMS).then(|| "...".into());
    format!("[{}]", Vec::from_iter(items.take(MAX_ITEMS).chain(rest)).join(", "))
}
