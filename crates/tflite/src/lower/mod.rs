//! Replaces each core op by LiteRT builtins.

mod aliases;
mod arithmetic;
mod composites;
mod control;
mod gpu;
mod index;
mod integers;
mod layout;
mod legalize;
mod linear;
mod lstm;
mod micro;
mod quantized;
mod reduce;
mod shapes;
mod signal;
mod state;
mod substitutes;
mod xnnpack;

use std::cell::RefCell;

use litemill_ir::ops::Terminator;
use litemill_ir::{
    Builder, Effect, Foreign, Graph, Loc, Lower, Module, Node, Op, Refusal, Result, Value, attrs, bail, rebuild,
};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::builtins::{CONSTANT, YIELD};
use crate::targets::{Runtime, Target};
use prelude::*;

/// In some old releases, XNNPACK takes over ops of a higher rank, and then fails.
const MAX_XNNPACK_RANK: usize = 6;

#[derive(Default)]
pub struct Lowered {
    /// In the `tfl` dialect, if nothing was refused.
    pub module: Module,
    /// Those of each function.
    pub refusals: Vec<Vec<Refusal>>,
    /// The nodes whose float64 arithmetic is done in float32.
    pub narrowed: Vec<Loc>,
}

/// Lowers a module of core ops that does no arithmetic on complex numbers.
pub fn lower(module: &Module, runtime: Runtime) -> Result<Lowered> {
    let tables = state::tables(module);
    let initializer = state::initializer(module, &tables);
    let functions: Vec<_> = module.functions.iter().chain(&initializer).collect();
    let each = functions.par_iter().map(|function| {
        let b = rebuild(module, function, &())?;
        let lowering = Lowering::new(&b, module, &tables, Reader::Runtime(runtime));
        if initializer.is_some() && function.signature.is_some() {
            state::call_initializer(&b);
        }
        if runtime.target == Target::Gpu {
            gpu::fold_constants(&b);
        }
        let mut refusals = b.lower(&lowering);
        b.edit(Graph::remove_dead_code);
        quantized::fuse(&b);
        restore_kept_ops(&b);
        if runtime.target == Target::Micro {
            micro::finish(&b);
        }
        aliases::merge_reshapes(&b);
        state::merge_handles(&b);
        b.merge_duplicates();
        b.edit(Graph::remove_dead_code);
        control::finish_blocks(&b, runtime);
        aliases::protect_shared_memory(&b, runtime.target);
        if runtime.target == Target::Gpu {
            gpu::finish(&b);
        }
        let narrowed = lowering.narrowed.into_inner();
        let graph = b.finish();
        if refusals.is_empty() {
            refusals = runtime.refusals(&graph);
        }
        Ok((function.with_graph(graph), refusals, narrowed))
    });
    let mut all = Lowered::default();
    for (function, refusals, narrowed) in each.collect::<Result<Vec<_>>>()? {
        all.module.functions.push(function);
        all.refusals.push(refusals);
        all.narrowed.extend(narrowed.into_iter().rev());
    }
    Ok(all)
}

/// Lowers the core ops of a function that is being built, to the dialect as LiteRT's tools spell it. Gives the nodes
/// that it has no op for. Nothing here is shaped by a fault of the runtime: converting the result sees to those.
pub fn lower_in_place(b: &Builder) -> Vec<Refusal> {
    let refusals = b.lower(&Lowering::new(b, &Module::default(), &[], Reader::Tools));
    b.edit(Graph::remove_dead_code);
    quantized::fuse(b);
    aliases::merge_reshapes(b);
    b.merge_duplicates();
    b.edit(crate::spelling::respell_as_text);
    refusals
}

/// Ops that went through the core untouched are builtins again, now that nothing can be fused into them.
fn restore_kept_ops(b: &Builder) {
    b.edit(|graph| {
        for node in graph.walk(Graph::ENTRY) {
            if let Op::Opaque(kept) = &graph[node].op {
                let effect = graph[node].op.effect();
                graph[node].op = Foreign { name: kept.op.clone(), attrs: kept.settings.clone(), effect }.into();
            }
        }
    });
}

/// Who the builtins are for.
#[derive(Clone, Copy, PartialEq)]
enum Reader {
    /// It needs guards where a kernel differs from its op, and its delegates need weights that are constants.
    Runtime(Runtime),
    /// Other passes, which take each builtin at its word.
    Tools,
}

struct Lowering<'b> {
    b: &'b Builder,
    reader: Reader,
    module: &'b Module,
    /// The keys of each hash table, by its number.
    tables: &'b [Tensor],
    /// In the order of lowering, which is last to first.
    narrowed: RefCell<Vec<Loc>>,
    /// The casts that were added only because a kernel lacks a float type.
    widenings: RefCell<FxHashSet<Value>>,
}

impl<'b> Lowering<'b> {
    fn new(b: &'b Builder, module: &'b Module, tables: &'b [Tensor], reader: Reader) -> Self {
        Lowering { b, reader, module, tables, narrowed: Default::default(), widenings: Default::default() }
    }
}

/// The node that is being lowered.
struct Site<'a, 'b> {
    lowering: &'a Lowering<'b>,
    b: &'b Builder,
    node: Node,
    op: &'a Op,
    operands: &'a [Val<'b>],
    results: &'a [Val<'b>],
}

impl<'b> Lower<'b> for Lowering<'b> {
    fn lower(&self, node: Node) -> Result<Option<Vec<Val<'b>>>> {
        let b = self.b;
        let (op, operands, results) = (b.graph()[node].op.clone(), b.operands(node), b.results(node));
        Site { lowering: self, b, node, op: &op, operands: &operands, results: &results }.lower()
    }

    fn replaced(&self, new: Val<'b>) {
        legalize::skip_round_trips(self, new);
    }
}

impl<'b> Site<'_, 'b> {
    fn lower(&self) -> Result<Option<Vec<Val<'b>>>> {
        let own = match self.runtime().target {
            Target::Cpu => xnnpack::lower(self).map(|y| vec![y]),
            Target::Gpu => gpu::lower(self)?,
            Target::Micro => micro::lower(self)?,
        };
        if own.is_some() {
            return Ok(own);
        }
        if let Some(fused) = composites::recognized(self).or_else(|| linear::fused(self).filter(|&y| self.would_run(y)))
        {
            return Ok(Some(vec![fused]));
        }
        let one = match (self.op, self.operands) {
            (Op::Const(op), []) => match layout::compress(self, &op.value) {
                Some(compressed) => compressed,
                None => return self.become_foreign(CONSTANT, attrs! { value: op.value }, Effect::None),
            },
            (Op::Terminator(Terminator::Return) | Op::Opaque(_), _) => return Ok(None),
            (Op::Terminator(Terminator::Yield), _) => {
                return self.become_foreign(YIELD, Attrs::default(), Effect::Write);
            }
            (Op::If(_), _) => return self.become_foreign(IF.name, Attrs::default(), Effect::None),
            (Op::While(_), _) => return self.become_foreign(WHILE.name, Attrs::default(), Effect::None),
            (Op::Write(op), &[value]) => return state::write(self, op, value).map(Some),
            (Op::TopK(_), &[x, k]) => return self.builtin_all(&TOPK_V2, Attrs::default(), &[x, int32(k)]).map(Some),
            (Op::Unique(_), _) => {
                return self.builtin_all(&UNIQUE, attrs! { idx_out_type: DType::I32 }, self.operands).map(Some);
            }

            (Op::Dims(op), _) => shapes::dims(self, op)?,
            (Op::Iota(op), &[count]) => shapes::iota(op, count),
            (Op::Unary(op), &[x]) => arithmetic::unary(self, *op, x)?,
            (Op::Binary(op), &[a, b]) => arithmetic::binary(self, *op, a, b)?,
            (Op::Compare(op), _) => arithmetic::compare(self, *op)?,
            (Op::Select(_), _) => self.elementwise(&SELECT_V2, Attrs::default())?,
            (Op::Cast(op), &[x]) => arithmetic::cast(self, x, op.to)?,
            (Op::Bitcast(op), &[x]) if [op.to, x.dtype()].iter().any(|dtype| dtype.bits() < 8) => {
                bail!("LiteRT reads only whole bytes")
            }
            (Op::Bitcast(_), _) => self.builtin(&BITCAST, Attrs::default(), self.operands)?,
            (Op::Activation(op), _) => arithmetic::activation(self, *op)?,
            (Op::Clamp(op), _) => arithmetic::clamp(self, op)?,
            (Op::LeakyRelu(op), _) => self.builtin(&LEAKY_RELU, attrs! { alpha: op.slope.0 as f32 }, self.operands)?,
            (Op::Softmax(op), &[x]) => reduce::softmax(self, op, x)?,
            (Op::Reshape(_), &[x, shape]) => layout::reshape(self, x, shape),
            (Op::Broadcast(_), &[x, shape]) => layout::broadcast(self, x, shape)?,
            (Op::Transpose(op), &[x]) => layout::transpose(self, op, x)?,
            (Op::Slice(op), &[x, starts, _]) => layout::slice(self, op, x, &starts.to_dims())?,
            (Op::Concat(op), _) => layout::concat(self, op)?,
            (Op::Pad(_), &[x, value, amounts]) => layout::pad(self, x, value, amounts)?,
            (Op::Reverse(op), &[x]) => layout::reverse(self, op, x)?,
            (Op::Gather(op), &[x, indices]) => index::gather(self, op, x, indices)?,
            (Op::GatherNd(_), &[x, indices]) => index::gather_nd(self, x, indices)?,
            (Op::Scatter(op), &[x, updates, indices]) => index::scatter(self, op, x, updates, indices)?,
            (Op::UpdateSlice(_), &[x, update, starts]) => index::update_slice(self, x, update, starts)?,
            (Op::NonZero(_), &[x]) => index::non_zero(self, x)?,
            (Op::Reduce(op), &[x]) => reduce::reduce(self, op, x)?,
            (Op::ArgReduce(op), &[x]) => reduce::arg_reduce(self, op, x)?,
            (Op::CumSum(op), &[x]) => reduce::cumsum(self, op, x)?,
            (Op::MatMul(op), &[a, b]) => linear::matmul(self, op, a, b)?,
            (Op::Conv(_) | Op::ConvTranspose(_) | Op::Pool(_), _) if self.dtype() != DType::F32 => self.widened()?,
            (Op::Conv(op), &[x, filter]) if op.window.rank() == 3 && !self.runtime().takes(&CONV_3D, DType::F32) => {
                let sum = substitutes::by_planes(op, x, filter, &self.y().shape());
                sum.ok_or_else(|| litemill_ir::error!("the filter's depth must be fixed for this runtime"))?
            }
            (Op::Resize(op), &[x, size]) => signal::resize(self, op, x, size)?,
            (Op::Rfft(_), &[x]) => signal::rfft(self, x)?,
            (Op::Lookup(op), &[keys]) => state::look_up(self, op, keys),
            (Op::Random(op), &[shape]) => state::random(self, op, shape),
            (Op::Quantize(op), &[x]) => quantized::quantize(self, &op.to, x)?,
            (Op::Dequantize(op), &[x]) => quantized::dequantize(self, &op.from, x)?,
            (Op::Read(op), []) => state::read(self, op)?,
            _ => return self.decomposed().map(Some),
        };
        Ok(Some(vec![one]))
    }

    fn become_foreign(&self, name: &'static str, attrs: Attrs, effect: Effect) -> Result<Option<Vec<Val<'b>>>> {
        self.b.edit(|graph| graph[self.node].op = Foreign { name: SmolStr::new_static(name), attrs, effect }.into());
        Ok(None)
    }

    fn decomposed(&self) -> Result<Vec<Val<'b>>> {
        match self.op.core().and_then(|core| core.decompose(self.operands)) {
            Some(results) => results,
            None => bail!("LiteRT has no kernel for it"),
        }
    }

    fn is_for_runtime(&self) -> bool {
        self.lowering.reader != Reader::Tools
    }

    fn runtime(&self) -> Runtime {
        if let Reader::Runtime(runtime) = self.lowering.reader { runtime } else { Runtime::default() }
    }

    fn max_rank(&self, builtin: &Builtin) -> usize {
        self.runtime().max_rank(builtin)
    }

    /// Whether the runtime has the builtin that computes `y`. A delegate's own rules see to what it takes.
    fn would_run(&self, y: Val) -> bool {
        let runtime = self.runtime();
        runtime.target == Target::Gpu || y.node().is_none_or(|node| runtime.objection(&self.b.graph(), node).is_none())
    }

    /// The first result.
    fn y(&self) -> Val<'b> {
        self.results[0]
    }

    /// The same op on other operands.
    fn again(&self, operands: &[Val<'b>]) -> Val<'b> {
        self.b.emit(self.op.clone(), operands)
    }

    /// A builtin with this node's result, or the same op in a type that the builtin has.
    fn builtin(&self, builtin: &'static Builtin, attrs: Attrs, operands: &[Val<'b>]) -> Result<Val<'b>> {
        Ok(self.builtin_all(builtin, attrs, operands)?[0])
    }

    /// The same, for an op with several results.
    fn builtin_all(&self, builtin: &'static Builtin, attrs: Attrs, operands: &[Val<'b>]) -> Result<Vec<Val<'b>>> {
        if !builtin.takes(self.dtype()) {
            return self.widened_all();
        }
        let is_pointwise = matches!(self.op, Op::Unary(_) | Op::Activation(_) | Op::Clamp(_) | Op::LeakyRelu(_));
        if is_pointwise && self.runtime().release.is_some() && self.y().rank() > MAX_XNNPACK_RANK {
            return Ok(vec![self.again(&[self.operands[0].flatten()]).reshape(&self.y().shape())]);
        }
        // If nothing stands in for a kernel that this runtime lacks, the last check will say so.
        if !self.runtime().takes(builtin, self.dtype())
            && self.dtype() != DType::String
            && let Some(results) = substitutes::find(self).or_else(|| self.widened_all().ok())
        {
            return Ok(results);
        }
        let types = self.results.iter().map(|result| result.ty()).collect();
        Ok(self.b.foreign(foreign(builtin, attrs, Effect::None), operands, types, &[]))
    }
}

/// What every family uses.
mod prelude {
    pub use litemill_ir::ops::*;
    pub use litemill_ir::{
        Attrs, Builder, Dim, Effect, Foreign, Operand, Result, Type, Val, attrs, bail, dims, ensure,
    };
    pub use litemill_tensor::{DType, Tensor};
    pub use smol_str::SmolStr;

    pub(super) use super::Site;
    pub use crate::builtins::*;

    pub fn foreign(builtin: &'static Builtin, attrs: Attrs, effect: Effect) -> Foreign {
        Foreign { name: SmolStr::new_static(builtin.name), attrs, effect }
    }

    /// Adds a builtin that has one result and no effect.
    pub fn emit<'b>(
        b: &'b Builder,
        builtin: &'static Builtin,
        attrs: Attrs,
        operands: &[Val<'b>],
        ty: Type,
    ) -> Val<'b> {
        b.foreign(foreign(builtin, attrs, Effect::None), operands, vec![ty], &[])[0]
    }

    /// Lowers a constant at once and as it is, which is how delegates want their weights.
    pub fn whole(x: Val) -> Val {
        x.constant().map_or(x, |value| constant(x.builder(), value, x.ty()))
    }

    pub fn constant(b: &Builder, value: Tensor, ty: Type) -> Val<'_> {
        let op = Foreign { name: text(CONSTANT), attrs: attrs! { value: value }, effect: Effect::None };
        b.foreign(op, &[], vec![ty], &[])[0]
    }

    /// The shape of `x`, for a reshape that changes nothing.
    pub fn own_shape(x: Val) -> Val {
        let Some(shape) = x.ty().shape().cloned() else { return shape_of(x, Dim::Unknown) };
        super::layout::constant_shape(x.builder(), &shape).map_or_else(|| shape_of(x, x.rank()), whole)
    }

    /// Whether an op of this name computes `x`.
    pub fn is(x: Val, op: &str) -> bool {
        x.node().is_some_and(|node| x.builder().graph()[node].op.name() == op)
    }

    pub fn shape_of(x: Val, rank: impl Into<Dim>) -> Val {
        emit(x.builder(), &SHAPE, Attrs::default(), &[x], Type::tensor(DType::I32, [rank]))
    }

    pub fn text(text: &'static str) -> SmolStr {
        SmolStr::new_static(text)
    }

    /// Sizes and positions go to kernels as int32.
    pub fn int32(x: Val) -> Val {
        x.cast(DType::I32)
    }

    pub fn axes<'b>(b: &'b Builder, axes: &[usize]) -> Val<'b> {
        b.dims(&Vec::from_iter(axes.iter().map(Dim::from)))
    }

    /// Does `apply` to axis 1 of `x` seen as `[outer, axis, inner]`: how an op on one axis escapes a limit on rank.
    pub fn on_middle_axis<'b>(x: Val<'b>, axis: usize, apply: impl FnOnce(Val<'b>) -> Val<'b>) -> Val<'b> {
        let result = apply(as_three_axes(x, axis));
        result.reshape(&x.shape_with(axis, result.dim(1)))
    }

    /// `x` with all axes but the last made into one.
    pub fn as_rows(x: Val) -> Val {
        let (shape, last) = (x.shape(), x.rank().saturating_sub(1));
        x.reshape(&[shape[..last].iter().product(), x.dim(last)])
    }

    pub fn as_three_axes(x: Val, axis: usize) -> Val {
        let shape = x.shape();
        x.reshape(&[shape[..axis].iter().product(), shape[axis].clone(), shape[axis + 1..].iter().product()])
    }
}
