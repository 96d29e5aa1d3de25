//! Ops that find elements by their values.

use litemill_tensor::Bytes;
use rustc_hash::FxHashMap;

use super::prelude::*;

op! {
    /// The distinct numbers of a vector as they first appear, and for each element the int32 position of its own.
    Unique = "mill.unique"
}

impl CoreOp for Unique {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        x.require(is_ordered)?.require_rank(1)?;
        Ok(vec![Type::tensor(x.dtype, [Dim::Unknown]), Type::tensor(DType::I32, x.shape)])
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        let (mut seen, mut firsts) = (FxHashMap::default(), Vec::new());
        let positions = Tensor::vector((0..x[0].len()).map(|i| {
            // Adding zero makes the two zeros one number. No NaN equals another.
            let key = match x[0].get(i) {
                Scalar::Float(number) => ((number + 0.0).to_bits(), number.is_nan().then_some(i)),
                integer => (integer.to::<u64>(), None),
            };
            *seen.entry(key).or_insert_with(|| {
                firsts.push(i);
                firsts.len() as i32 - 1
            })
        }));
        Some(Ok(vec![kernels::take(&x[0], 1, firsts.iter().copied(), &[firsts.len()]), positions]))
    }
}

op! {
    /// The int64 position of each string among distinct `keys`, or -1.
    Lookup = "mill.lookup" { keys: Tensor }
}

impl CoreOp for Lookup {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        ensure!(self.keys.dtype() == DType::String && self.keys.rank() == 1, "the keys must be a vector of strings");
        Ok(vec![Type::tensor(DType::I64, x.require(|dtype| dtype == DType::String)?.shape)])
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        let positions: FxHashMap<Bytes, i64> = self.keys.string_values().into_iter().zip(0..).collect();
        one(Tensor::new(
            shape,
            x[0].string_values().iter().map(|key| positions.get(key).copied().unwrap_or(-1)).collect(),
        ))
    }
}
