//! Reads a tensor as a type, a value, and notes on what neither tells.

use litemill_ir::{
    Attr, Attrs, Context, Dim, ElementType, MAX_RANK, Quantization, Real, Result, Type, bail, ensure, error,
};
use litemill_tensor::{DType, Tensor};
use smol_str::SmolStr;

use super::item;
use super::subgraph::Subgraph;
use super::tables::element_type;
use crate::packing::{per_byte, unpack};
use crate::schema::TENSOR;

pub struct Described {
    pub name: SmolStr,
    pub ty: Type,
    /// Of a sparse tensor, only the elements that are stored.
    pub value: Option<Tensor>,
    pub notes: Attrs,
}

impl Described {
    /// The notes, for a tensor whose name has no other place.
    pub fn named_notes(&self) -> Attrs {
        let mut notes = self.notes.clone();
        notes.set("name", self.name.clone());
        notes
    }
}

fn take_numbers(attrs: &mut Attrs, name: &str) -> Option<Tensor> {
    if let Attr::DenseArray(numbers) = attrs.remove(name)? { Some(numbers).filter(|all| !all.is_empty()) } else { None }
}

impl Subgraph<'_, '_> {
    /// Old files do not say whether an empty shape is a scalar's. It is, but for a tensor that an operator computes.
    pub(super) fn tensor(&self, index: usize, is_computed: bool) -> Result<Described> {
        let table = item(&self.tensors, index, "tensor")?;
        let name = self.file.name(table, 3).context(format_args!("tensor {index}"))?;
        let described =
            self.attrs(Some(table), TENSOR).and_then(|notes| self.describe(name.clone(), notes, is_computed));
        described.context(format_args!("tensor {index} '{name}'"))
    }

    /// A tensor that is no operand, as an attribute.
    pub(super) fn extra_tensor(&self, index: usize) -> Result<Attrs> {
        ensure!(!self.is_in_extra.replace(true), "the scales of a tensor have scales of their own");
        let tensor = self.tensor(index, false)?;
        self.is_in_extra.set(false);
        let mut attrs = tensor.named_notes();
        attrs.set("tensor_type", tensor.ty);
        tensor.value.into_iter().for_each(|value| attrs.set("value", value));
        Ok(attrs)
    }

    fn describe(&self, name: SmolStr, mut notes: Attrs, is_computed: bool) -> Result<Described> {
        ensure!(notes.get("external_buffer").unwrap_or(0) == 0, "its data is in another file");
        let mut element = element_type(notes.get("type")?)?;
        let buffer = self.file.buffer(notes.get::<i32>("buffer").unwrap_or(0) as u32 as usize)?;
        let (has_rank, is_variable) =
            (notes.get("has_rank").unwrap_or(false), notes.get("is_variable").unwrap_or(false));
        let [stated, open] = ["shape", "shape_signature"].map(|name| take_numbers(&mut notes, name));
        let [sizes, open] =
            [&stated, &open].map(|sizes| sizes.as_ref().map_or(Vec::new(), |all| all.values::<i32>().into()));
        ensure!(sizes.len() <= MAX_RANK, "a tensor cannot have more than {MAX_RANK} axes");
        let shape = sizes.iter().map(|&size| usize::try_from(size)).collect::<Result<Vec<_>, _>>();
        let shape = shape.map_err(|_| error!("its shape cannot be {sizes:?}"))?;
        let is_open = |axis: usize| buffer.is_empty() && open.len() == shape.len() && open[axis] < 0;
        let dims = Vec::from_iter((0..shape.len()).map(|i| if is_open(i) { Dim::Unknown } else { shape[i].into() }));

        for name in ["type", "buffer", "name", "has_rank", "external_buffer"]
            .into_iter()
            .chain((!is_variable).then_some("is_variable"))
        {
            notes.remove(name);
        }
        if let Some(stated) = stated.filter(|_| (0..shape.len()).any(|axis| is_open(axis) && shape[axis] != 1)) {
            notes.set("shape", Attr::DenseArray(stated));
        }
        if let Some(Attr::Dict(mut fields)) = notes.remove("quantization") {
            if let Some((own, rest)) = element.dtype().and_then(|storage| quantization(storage, &dims, fields.clone()))
            {
                (element, fields) = (ElementType::Quantized(own.into()), rest);
            }
            let says_something = |attr: &Attr| {
                !matches!(attr, Attr::Int(0, _)) && !matches!(attr, Attr::DenseArray(all) if all.is_empty())
            };
            let rest =
                fields.iter().filter(|(_, attr)| says_something(attr)).map(|(name, attr)| (name.clone(), attr.clone()));
            Some(Attrs::from_iter(rest))
                .filter(|rest| !rest.is_empty())
                .into_iter()
                .for_each(|rest| notes.set("quantization", rest));
        }

        let is_empty = !is_computed && !is_variable && dims.contains(&Dim::ZERO) && !dims.contains(&Dim::Unknown);
        let value = match element.dtype() {
            Some(dtype) if !buffer.is_empty() || is_empty => {
                let is_copied = per_byte(dtype) > 1 || dtype == DType::String;
                self.file.spend(if is_copied { buffer.len() } else { 0 })?;
                let stored = [buffer.len() * per_byte(dtype) / dtype.size()];
                Some(unpack(dtype, if notes.find("sparsity").is_some() { &stored } else { &shape }, &buffer)?)
            }
            None if !buffer.is_empty() => bail!("a constant cannot be {element}"),
            _ => None,
        };
        let is_ranked = has_rank || !is_computed || !dims.is_empty();
        Ok(Described { name, ty: Type::Tensor(element, is_ranked.then(|| dims.into())), value, notes })
    }
}

/// The quantization that the fields give, if a type can hold it, and the fields that are left.
fn quantization(storage: DType, shape: &[Dim], mut fields: Attrs) -> Option<(Quantization, Attrs)> {
    storage.is_integer().then_some(())?;
    let scales = Vec::from_iter(take_numbers(&mut fields, "scale")?.values().iter().map(|&scale| Real(scale)));
    let zero_points = take_numbers(&mut fields, "zero_point")?.values().into_owned();
    let stated = fields.remove("quantized_dimension").map_or(Ok(0), |axis| axis.read("")).ok()?;
    // Old converters gave a bias the axis of its weights.
    let axis = (scales.len() > 1).then_some(if shape.len() == 1 { 0 } else { stated });
    let own = Quantization { axis, scales, zero_points, ..Quantization::per_tensor(storage, 1.0, 0) };
    own.check(shape).ok().map(|()| (own, fields))
}
