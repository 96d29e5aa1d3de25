//! Matches the arrays of a file to the inputs of a signature.

use std::path::Path;

use litemill_ir::{Context, Function, Result, Signature, Type, ensure, error};
use litemill_tensor::{DType, Tensor};
use smol_str::{SmolStr, format_smolstr};

use crate::arrays::{self, Array};

/// What NumPy calls an array that was saved without a name.
fn positional(index: usize) -> SmolStr {
    format_smolstr!("arr_{index}")
}

pub fn find<'a>(arrays: &'a [Array], name: &str, index: usize) -> Option<&'a Array> {
    [name, &positional(index)].into_iter().find_map(|name| arrays.iter().find(|array| array.name == name))
}

/// What one call is given.
pub struct Feed {
    pub inputs: Vec<Tensor>,
    is_positional: bool,
}

impl Feed {
    pub fn read(function: &Function, file: &Path) -> Result<Feed> {
        Feed::of(function, &arrays::read(file)?).context(file.display())
    }

    pub fn of(function: &Function, arrays: &[Array]) -> Result<Feed> {
        let is_positional = arrays.iter().all(|array| array.name.starts_with("arr_"));
        Ok(Feed { inputs: inputs(function, arrays)?, is_positional })
    }

    /// What to save results as. Those that are only numbered go by position if the inputs did.
    pub fn output_names(&self, signature: &Signature) -> Vec<SmolStr> {
        let count = signature.outputs.len();
        let is_positional = self.is_positional && signature.outputs == Signature::numbered(0, count).outputs;
        if is_positional { (0..count).map(positional).collect() } else { signature.outputs.clone() }
    }
}

/// A tensor for each input, found by name or else by position.
fn inputs(function: &Function, arrays: &[Array]) -> Result<Vec<Tensor>> {
    let names = function.signature.as_ref().map_or(&[][..], |signature| &signature.inputs);
    let mismatch = || {
        let wanted = Vec::from_iter(names.iter().zip(function.input_types()).map(|(name, ty)| format!("{name}: {ty}")));
        let found = Vec::from_iter(arrays.iter().map(|array| format!("{}: {}", array.name, Type::of(&array.value))));
        error!("the model takes ({}), but the arrays are ({})", wanted.join(", "), found.join(", "))
    };
    ensure!(arrays.len() == names.len(), "{}", mismatch());
    let input = |(index, (name, ty)): (usize, (&SmolStr, &Type))| {
        converted(find(arrays, name, index)?, ty.dtype()?).filter(|value| ty.is_compatible(&Type::of(value)))
    };
    names.iter().zip(function.input_types()).enumerate().map(input).collect::<Option<_>>().ok_or_else(mismatch)
}

/// Floats are rounded to the type, since NumPy makes float64 unless told not to. Integers must fit.
pub fn converted(array: &Array, dtype: DType) -> Option<Tensor> {
    let (value, own) = (&array.value, array.value.dtype());
    match () {
        () if array.is_raw => {
            (own.size() == dtype.size()).then(|| Tensor::from_bytes(dtype, value.shape(), value.to_bytes()))?
        }
        () if own == dtype || own.is_float() && dtype.is_float() || own.is_complex() && dtype.is_complex() => {
            Some(value.cast(dtype))
        }
        () if own.is_integer() && dtype.is_integer() => Some(value.cast(dtype))
            .filter(|cast| cast.cast(own) == *value && cast.cast(DType::F64) == value.cast(DType::F64)),
        () => None,
    }
}
