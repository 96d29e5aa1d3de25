//! Replaces each core op by TensorFlow's.

mod layers;
mod names;

use litemill_ir::ops::*;
use litemill_ir::{
    Attr, Attrs, Builder, Dim, Effect, Foreign, Lower, Node, Op, Refusal, Result, Type, Val, attrs, error,
};
use litemill_tensor::DType;
use smol_str::format_smolstr;

/// Lowers the core ops of a function that is being built, and gives those that TensorFlow has no op for.
pub fn lower_in_place(b: &Builder) -> Vec<Refusal> {
    let refusals = b.lower(&Lowering(b));
    b.merge_duplicates();
    refusals
}

fn foreign(name: &str, attrs: Attrs) -> Foreign {
    Foreign { name: format_smolstr!("tf.{name}"), attrs, effect: Effect::None }
}

/// Adds an op that has one result and no effect.
fn emit<'b>(b: &'b Builder, name: &str, attrs: Attrs, operands: &[Val<'b>], ty: Type) -> Val<'b> {
    b.foreign(foreign(name, attrs), operands, vec![ty], &[])[0]
}

struct Lowering<'b>(&'b Builder);

impl<'b> Lower<'b> for Lowering<'b> {
    fn lower(&self, node: Node) -> Result<Option<Vec<Val<'b>>>> {
        let b = self.0;
        let (op, operands, results) = (b.graph()[node].op.clone(), b.operands(node), b.results(node));
        let is_stateless = !b.graph().has_effect(node, Effect::Read);
        let in_place = match op {
            Op::Terminator(Terminator::Return) => return Ok(None),
            Op::Terminator(Terminator::Yield) => Foreign { effect: Effect::Write, ..foreign("Yield", attrs! {}) },
            Op::If(_) => foreign("IfRegion", attrs! { is_stateless: is_stateless }),
            Op::While(_) => {
                let mut attrs = attrs! { is_stateless: is_stateless, parallel_iterations: 10i64 };
                // Without this, the values must keep the shapes that they start with.
                if operands.iter().zip(&results).any(|(x, y)| x.ty() != y.ty()) {
                    attrs.set("shape_invariant", Attr::Unit);
                }
                foreign("WhileRegion", attrs)
            }
            _ => {
                let &y = results.first().ok_or_else(unknown)?;
                let is_quantized = |x: &Val| x.ty().quantization().is_some();
                if operands.iter().chain(&results).any(is_quantized) {
                    return Err(error!("TensorFlow has no quantized types"));
                }
                return Site { b, op: &op, operands: &operands, results: &results, y }.lower().map(Some);
            }
        };
        b.edit(|graph| graph[node].op = in_place.into());
        Ok(None)
    }
}

fn unknown() -> litemill_ir::Error {
    error!("TensorFlow has no op for it")
}

/// The node that is being lowered.
struct Site<'a, 'b> {
    b: &'b Builder,
    op: &'a Op,
    operands: &'a [Val<'b>],
    results: &'a [Val<'b>],
    /// The first result.
    y: Val<'b>,
}

impl<'b> Site<'_, 'b> {
    fn lower(&self) -> Result<Vec<Val<'b>>> {
        let (b, none) = (self.b, Attrs::default());
        let numbers = |all: &[usize]| b.dims(&Vec::from_iter(all.iter().map(Dim::from)));
        let dtype = self.operands.first().unwrap_or(&self.y).dtype();
        if let Some(name) = names::namesake(self.op, dtype) {
            return Ok(vec![self.emit(name, none, self.operands)]);
        }
        Ok(vec![match (self.op, self.operands) {
            (Op::Const(op), []) => self.constant(op),
            (Op::Dims(op), _) => self.dims(op)?,
            (Op::Iota(op), &[count]) => {
                let ty = Type::tensor(DType::I32, self.y.shape().iter());
                emit(b, "Range", none, &[b.dim(0), count.cast(DType::I32).reshape(&[]), b.dim(1)], ty).cast(op.dtype)
            }
            (Op::Binary(Binary::Xor), &[x, y]) => x.not_equal(y),
            (Op::LeakyRelu(op), _) => self.emit("LeakyRelu", attrs! { alpha: op.slope.0 as f32 }, self.operands),
            (Op::Reshape(_), &[x, shape]) => self.emit("Reshape", none, &[x, shape.flatten()]),
            (Op::Broadcast(_), &[x, shape]) => self.emit("BroadcastTo", none, &[x, shape.flatten()]),
            (Op::Transpose(op), &[x]) => self.emit("Transpose", none, &[x, numbers(&op.perm)]),
            (Op::Reverse(op), &[x]) => self.emit("ReverseV2", none, &[x, numbers(&op.axes)]),
            (Op::Concat(_), &[x]) => x,
            (Op::Concat(op), parts) => self.emit("ConcatV2", none, &[parts, &[b.dim(op.axis)]].concat()),
            (Op::Slice(op), &[x, starts, _]) => self.slice(op, x, &starts.to_dims()),
            (Op::Pad(_), &[x, value, amounts]) => {
                self.emit("PadV2", none, &[x, b.dims_as(&amounts.to_sizes(), &[x.rank(), 2], DType::I32), value])
            }
            (Op::Gather(op), &[x, indices]) => {
                self.emit("GatherV2", attrs! { batch_dims: op.batch_dims }, &[x, indices, b.dim(op.axis)])
            }
            (Op::Scatter(op), &[x, updates, indices]) => {
                self.emit(names::scatter(op.combine).ok_or_else(unknown)?, none, &[x, indices, updates])
            }
            (Op::TopK(_), &[x, k]) => {
                return Ok(self.emit_all("TopKV2", attrs! { sorted: true }, &[x, k.cast(DType::I32).reshape(&[])]));
            }
            (Op::Unique(_), _) => return Ok(self.emit_all("Unique", none, self.operands)),
            (Op::Reduce(op), &[x]) => {
                let name = names::reduction(op.kind, dtype).ok_or_else(unknown)?;
                self.emit(name, attrs! { keep_dims: op.keep_dims }, &[x, numbers(&op.axes)])
            }
            (Op::ArgReduce(op), &[x]) => {
                self.emit(if op.largest { "ArgMax" } else { "ArgMin" }, none, &[x, b.dim(op.axis)])
            }
            (Op::CumSum(op), &[x]) => {
                self.emit("Cumsum", attrs! { exclusive: op.exclusive, reverse: op.reverse }, &[x, b.dim(op.axis)])
            }
            (Op::MatMul(op), _) => {
                self.emit("BatchMatMulV3", attrs! { adj_x: op.transpose_a, adj_y: op.transpose_b }, self.operands)
            }
            _ => return layers::lower(self).map_or_else(|| self.decomposed(), |y| Ok(vec![y])),
        }])
    }

    fn decomposed(&self) -> Result<Vec<Val<'b>>> {
        self.op.core().and_then(|core| core.decompose(self.operands)).ok_or_else(unknown)?
    }

    /// An op with this node's result.
    fn emit(&self, name: &str, attrs: Attrs, operands: &[Val<'b>]) -> Val<'b> {
        emit(self.b, name, attrs, operands, self.y.ty())
    }

    fn emit_all(&self, name: &str, attrs: Attrs, operands: &[Val<'b>]) -> Vec<Val<'b>> {
        self.b.foreign(foreign(name, attrs), operands, self.results.iter().map(|y| y.ty()).collect(), &[])
    }

    /// One that only repeats along an axis is written once.
    fn constant(&self, Const { value }: &Const) -> Val<'b> {
        match value.compact() {
            stored if stored.len() <= 1 || stored.len() == value.len() => {
                self.emit("Const", attrs! { value: *value }, &[])
            }
            stored => self.emit("BroadcastTo", attrs! {}, &[self.b.constant(stored), self.b.dims(&self.y.shape())]),
        }
    }

    fn dims(&self, op: &Dims) -> Result<Val<'b>> {
        let b = self.b;
        let read = |x: Val<'b>, source| match source {
            Source::Axis(axis) => emit(b, "Shape", attrs! {}, &[x], Type::tensor(DType::I32, [x.rank()])).pick(0, axis),
            Source::Element(_) if x.rank() == 0 => x,
            Source::Element(position) => x.flatten().pick(0, position),
        };
        let values = op.values.iter().map(|value| op.compute(value, &[], self.operands, &read));
        Ok(match &values.collect::<Result<Vec<_>>>()?[..] {
            [only] => only.reshape(&self.y.shape()),
            all => emit(b, "Pack", attrs! { axis: 0i64 }, all, Type::tensor(op.dtype, [all.len()]))
                .reshape(&self.y.shape()),
        })
    }

    fn slice(&self, op: &Slice, x: Val<'b>, starts: &[Dim]) -> Val<'b> {
        let (b, sizes) = (self.b, self.y.shape());
        if op.steps.iter().all(|&step| step == 1) {
            return self.emit("Slice", attrs! {}, &[x, b.dims(starts), b.dims(&sizes)]);
        }
        let ends = Vec::from_iter((0..x.rank()).map(|axis| &starts[axis] + &sizes[axis] * op.steps[axis]));
        let steps = Vec::from_iter(op.steps.iter().map(Dim::from));
        self.emit("StridedSlice", attrs! {}, &[x, b.dims(starts), b.dims(&ends), b.dims(&steps)])
    }
}
