//! How far one output is from another.

use litemill_ir::Type;
use litemill_tensor::{Complex64, DType, Tensor};
use smol_str::SmolStr;

use super::Named;

/// What floats of 32 bits or more may differ by, as a share of the largest element.
const TOLERANCE: f64 = 1e-4;

/// The tensors that have these names, or if some name is missing, all of them as they come.
pub fn in_order(names: &[SmolStr], tensors: &Named) -> Option<Vec<Tensor>> {
    let named = |name: &SmolStr| tensors.iter().find(|(own, _)| own == name).map(|(_, tensor)| tensor.clone());
    let by_position = || tensors.iter().map(|(_, tensor)| tensor.clone()).collect();
    (names.len() == tensors.len()).then(|| names.iter().map(named).collect::<Option<_>>().unwrap_or_else(by_position))
}

/// What was found for each output that is wanted.
pub fn paired(wanted: &Named, found: &Named) -> Result<Vec<Tensor>, String> {
    let names = Vec::from_iter(wanted.iter().map(|(name, _)| name.clone()));
    in_order(&names, found).ok_or_else(|| format!("there are {} outputs, not {}", found.len(), wanted.len()))
}

/// Whether outputs have anything to compare: all their elements, if `wholly`, or else some.
pub fn is_telling(outputs: &Named, wholly: bool) -> bool {
    let is_number = |x: &Tensor| -> (bool, bool) {
        let values = x.values::<f64>();
        (!x.is_empty() && values.iter().all(|x| !x.is_nan()), values.iter().any(|x| !x.is_nan()))
    };
    let mut each = outputs.iter().map(|(_, x)| is_number(x));
    outputs.is_empty() || if wholly { each.all(|(all, _)| all) } else { each.any(|(_, some)| some) }
}

/// The spacing of a float type's numbers near 1. Nothing is computed more finely than in float32.
pub fn precision(dtype: DType) -> f64 {
    0.5f64.powi(dtype.real().float_layout().map_or(23, |(_, fraction)| fraction.min(23) as i32))
}

/// What may differ besides rounding.
#[derive(Clone, Copy, PartialEq)]
pub enum Leeway {
    None,
    /// A rewrite may avoid an overflow. So anything will do for NaN, and any number of its sign for an infinity.
    Overflows,
    /// Quantized numbers may be neighbours.
    OneStep,
}

impl Leeway {
    pub fn of(ty: &Type) -> Leeway {
        if ty.quantization().is_some() { Leeway::OneStep } else { Leeway::Overflows }
    }
}

pub struct Difference<'t> {
    found: &'t Tensor,
    wanted: &'t Tensor,
    /// For floats, the largest difference as a share of the largest element. For the rest, the share of elements that
    /// differ. Another shape or type is as far off as anything can be.
    pub error: f64,
    pub tolerance: f64,
    worst: usize,
}

impl<'t> Difference<'t> {
    pub fn of(found: &'t Tensor, wanted: &'t Tensor, leeway: Leeway) -> Self {
        let (dtype, mut difference) =
            (wanted.dtype(), Difference { found, wanted, error: 1.0, tolerance: 0.0, worst: 0 });
        if Type::of(found) != Type::of(wanted) {
            return difference;
        }
        if dtype.real().is_float() {
            let [found, wanted] = [found, wanted].map(parts);
            let largest = wanted.iter().filter(|x| x.is_finite()).fold(0.0, |largest: f64, x| largest.max(x.abs()));
            let distance = |(&found, &wanted): (&f64, &f64)| match wanted {
                _ if found == wanted || found.is_nan() && wanted.is_nan() => 0.0,
                _ if leeway != Leeway::None && (wanted.is_nan() || wanted.is_infinite() && found * wanted > 0.0) => 0.0,
                _ if (found - wanted).is_nan() => f64::INFINITY,
                _ => (found - wanted).abs(),
            };
            let distances = found.iter().zip(&wanted).map(distance).enumerate();
            let (worst, distance) = distances.fold((0, 0.0), |worst, next| if next.1 > worst.1 { next } else { worst });
            difference.worst = worst / (1 + usize::from(dtype.is_complex()));
            difference.error = if distance == 0.0 { 0.0 } else { (distance / largest).min(1.0) };
            difference.tolerance = TOLERANCE.max(4.0 * precision(dtype));
        } else {
            let (strings, numbers) =
                ([found, wanted].map(Tensor::string_values), [found, wanted].map(Tensor::values::<i64>));
            let differs = |&i: &usize| match dtype {
                DType::String => strings[0][i] != strings[1][i],
                _ => numbers[0][i].abs_diff(numbers[1][i]) > (leeway == Leeway::OneStep).into(),
            };
            difference.worst = (0..wanted.len()).find(differs).unwrap_or_default();
            difference.error = (0..wanted.len()).filter(differs).count() as f64 / wanted.len().max(1) as f64;
        }
        difference
    }

    pub fn describe(&self) -> String {
        let (found, wanted) = (Type::of(self.found), Type::of(self.wanted));
        if found != wanted {
            return format!("is {found}, not {wanted}");
        }
        let [found, wanted] = [self.found, self.wanted].map(|x| crate::run::show(x, self.worst));
        format!("has {found} at {:?}, not {wanted}", self.wanted.coordinates(self.worst))
    }
}

fn parts(x: &Tensor) -> Vec<f64> {
    match x.dtype().is_complex() {
        true => x.values::<Complex64>().iter().flat_map(|z| [z.re, z.im]).collect(),
        false => x.values().into_owned(),
    }
}
