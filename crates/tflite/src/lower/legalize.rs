//! Gets around the element types and the ranks that a kernel lacks.

use std::ops::Range;

use litemill_ir::{Op, Shape};

use super::Lowering;
use super::prelude::*;

impl<'b> Site<'_, 'b> {
    /// Which operands are data, not sizes or positions.
    fn data(&self) -> Range<usize> {
        let moved = self.op.core().map_or(0..0, |core| core.moved(self.operands.len()));
        match self.op {
            _ if !moved.is_empty() => moved,
            Op::Binary(_) | Op::Compare(_) | Op::MatMul(_) | Op::Conv(_) | Op::ConvTranspose(_) | Op::Scatter(_) => {
                0..2
            }
            _ => 0..self.operands.len().min(1),
        }
    }

    /// The element type that the op works on.
    pub(super) fn dtype(&self) -> DType {
        self.operands.get(self.data().start).unwrap_or(&self.results[0]).dtype()
    }

    /// The same op, on data that is converted to a type with more kernels.
    pub(super) fn widened(&self) -> Result<Val<'b>> {
        Ok(self.widened_all()?[0])
    }

    pub(super) fn widened_all(&self) -> Result<Vec<Val<'b>>> {
        use DType::*;
        let (narrow, data) = (self.dtype(), self.data());
        let only_moves = self.op.core().is_some_and(|core| !core.moved(self.operands.len()).is_empty());
        let ignores_sign = only_moves
            || matches!(
                self.op,
                Op::Binary(Binary::Add | Binary::Sub | Binary::Mul) | Op::Compare(Compare::Equal | Compare::NotEqual)
            );
        let (wide, same_bits) = match narrow {
            String if only_moves => return self.move_strings(data).map(|moved| vec![moved]),
            F64 if only_moves => (I64, true),
            U64 if ignores_sign => (I64, true),
            _ if narrow.is_narrow() => bail!("LiteRT has no {narrow}"),
            F64 if !self.is_for_runtime() => bail!("LiteRT cannot do this on {narrow}"),
            F16 | BF16 | F64 => (F32, false),
            I8 | U8 | I16 | U16 if matches!(self.op, Op::Pool(_) | Op::Resize(_)) => (F32, false),
            Bool | I8 | U8 | I16 | U16 => (I32, false),
            U32 => (I64, false),
            _ => bail!("LiteRT cannot do this on {narrow}"),
        };
        if (narrow, wide) == (F64, F32) {
            let overflows = |x: &f64| x.is_finite() && (*x as f32).is_infinite();
            let mut constants = self.operands[data.clone()].iter().filter_map(|x| x.constant());
            ensure!(
                !constants.any(|x| x.compact().values().iter().any(overflows)),
                "a constant is too large for float32"
            );
            self.lowering.narrowed.borrow_mut().push(self.b.graph()[self.node].loc.clone());
        }
        let convert = |x: Val<'b>, to| match same_bits {
            true => x.apply(Bitcast { to }),
            false if narrow.is_float() && x.dtype() != to => self.convert_float(x, to),
            false => x.cast(to),
        };
        let operands =
            self.operands.iter().enumerate().map(|(i, &x)| if data.contains(&i) { convert(x, wide) } else { x });
        let results = self.b.emit_all(self.op.clone(), &Vec::from_iter(operands))?;
        Ok(results
            .iter()
            .zip(self.results)
            .map(|(&new, old)| if old.dtype() == narrow { convert(new, narrow) } else { new })
            .collect())
    }

    /// Does the op on the positions of the strings, and then picks them from one vector.
    fn move_strings(&self, data: Range<usize>) -> Result<Val<'b>> {
        let strings = &self.operands[data.clone()];
        ensure!(strings.len() == 1 || strings.iter().all(|x| x.is_constant()), "LiteRT cannot join tensors of strings");
        let mut operands = self.operands.to_vec();
        for (index, x) in strings.iter().enumerate() {
            let first: Dim = strings[..index].iter().map(|x| x.count()).sum();
            operands[data.start + index] = (self.b.iota(x.count(), DType::I32) + first).reshape(&x.shape());
        }
        Ok(self.b.concat(&Vec::from_iter(strings.iter().map(|x| x.flatten())), 0).gather(self.again(&operands), 0))
    }

    fn convert_float(&self, x: Val<'b>, to: DType) -> Val<'b> {
        if x.is_constant() {
            return x.cast(to);
        }
        let converted = emit(self.b, &CAST, Attrs::default(), &[x], Type::tensor(to, x.shape().iter()));
        self.lowering.widenings.borrow_mut().insert(converted.id());
        converted
    }

    /// A builtin whose operands broadcast.
    pub(super) fn elementwise(&self, builtin: &'static Builtin, attrs: Attrs) -> Result<Val<'b>> {
        let shape = self.y().shape();
        if shape.len() <= self.max_rank(builtin) {
            return self.builtin(builtin, attrs, self.operands);
        }
        let (operands, merged) = merge_axes(self.operands, &shape);
        let operands = match merged.len() <= self.max_rank(builtin) {
            true => operands,
            false => self
                .operands
                .iter()
                .map(|x| if x.count() == Dim::ONE { x.reshape(&[]) } else { x.broadcast(&shape).flatten() })
                .collect(),
        };
        Ok(self.again(&operands).reshape(&shape))
    }
}

/// Lets one widened op feed the next without going through the narrow type between.
pub(super) fn skip_round_trips(lowering: &Lowering, narrow: Val) {
    let (b, widenings) = (lowering.b, lowering.widenings.borrow());
    let Some(node) = narrow.node().filter(|_| widenings.contains(&narrow.id())) else { return };
    let users = Vec::from_iter(b.graph()[narrow.id()].users());
    for user in users {
        if let [again] = b.results(user)[..]
            && widenings.contains(&again.id())
        {
            b.replace(again, b.operands(node)[0]);
            b.erase(user);
        }
    }
}

/// Merges neighbouring axes along which each operand either always repeats or never does. Also gives the merged shape.
fn merge_axes<'b>(operands: &[Val<'b>], shape: &Shape) -> (Vec<Val<'b>>, Vec<Dim>) {
    let settled = |x: &Val<'b>| {
        // A size that may or may not be 1 is made the full size.
        let x = x.raise_to(shape.len());
        x.broadcast(&Vec::from_iter(
            (0..shape.len()).map(|i| if x.dim(i) == Dim::ONE { Dim::ONE } else { shape[i].clone() }),
        ))
    };
    let operands = Vec::from_iter(operands.iter().map(settled));
    let repeats = |axis: usize| Vec::from_iter(operands.iter().map(|x| x.dim(axis) == Dim::ONE));
    let axes = Vec::from_iter((0..shape.len()).filter(|&axis| shape[axis] != Dim::ONE));
    let runs = Vec::from_iter(axes.chunk_by(|&a, &b| repeats(a) == repeats(b)));
    let merge = |shape: &[Dim]| Vec::from_iter(runs.iter().map(|run| run.iter().map(|&axis| &shape[axis]).product()));
    (operands.iter().map(|x| x.reshape(&merge(&x.shape()))).collect(), merge(shape))
}
