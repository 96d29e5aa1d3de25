//! What every family uses: ways to add StableHLO's ops, and the forms of their attributes.

pub use litemill_ir::ops::*;
pub use litemill_ir::{
    Attr, Attrs, Builder, Dim, Effect, Foreign, Operand, Result, Type, Val, attrs, bail, ensure, error,
};
pub use litemill_tensor::{DType, Tensor};
pub use smol_str::{SmolStr, format_smolstr};

pub(super) use super::Site;

pub fn foreign(name: &str, attrs: Attrs) -> Foreign {
    Foreign { name: format_smolstr!("stablehlo.{name}"), attrs, effect: Effect::None }
}

/// Adds an op that has one result and no effect.
pub fn emit<'b>(b: &'b Builder, name: &str, attrs: Attrs, operands: &[Val<'b>], ty: Type) -> Val<'b> {
    b.foreign(foreign(name, attrs), operands, vec![ty], &[])[0]
}

/// Adds an op whose region takes two scalars for each result, and makes one out of the first two.
pub fn emit_with_region<'b>(
    op: Foreign,
    operands: &[Val<'b>],
    types: Vec<Type>,
    combine: impl FnOnce(Val<'b>, Val<'b>) -> Val<'b>,
) -> Result<Vec<Val<'b>>> {
    let b = operands[0].builder();
    let pairs = Vec::from_iter(types.iter().flat_map(Type::dtype).flat_map(|dtype| [dtype; 2]).map(Type::scalar));
    let (region, _) = b.region(&pairs, |x| b.emit_all(Terminator::Yield, &[combine(x[0], x[1])]))?;
    Ok(b.foreign(op, operands, types, &[region]))
}

pub fn array(values: impl IntoIterator<Item = impl std::borrow::Borrow<usize>>) -> Attr {
    Attr::DenseArray(Tensor::vector(values.into_iter().map(|value| *value.borrow() as i64)))
}

pub fn keyword(kind: &str, word: &str) -> Attr {
    Attr::Keyword(format_smolstr!("stablehlo.{kind}"), word.into())
}

/// As MLIR writes it, without the lists that are empty.
pub fn record(name: &str, fields: Attrs) -> Attr {
    let filled = fields.iter().filter(|(_, field)| !matches!(field, Attr::Array(list) if list.is_empty()));
    let fields = filled.map(|(name, field)| (name.clone(), field.clone())).collect();
    Attr::Record(format_smolstr!("stablehlo.{name}"), fields)
}

pub fn list(axes: impl IntoIterator<Item = usize>) -> Vec<usize> {
    axes.into_iter().collect()
}

/// The sizes, if all are constants.
pub fn fixed(sizes: &[Dim]) -> Option<Vec<usize>> {
    sizes.iter().map(Dim::as_size).collect()
}
