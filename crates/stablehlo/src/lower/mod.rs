//! Replaces each core op by StableHLO's.
//!
//! XLA compiles only static shapes. So a dynamic module is written in the forms that become static once the shapes of
//! its inputs are given: see [`shapes`].

mod arithmetic;
mod index;
mod layout;
mod limits;
mod linear;
mod mhlo;
mod prelude;
mod quantized;
mod reduce;
mod shapes;
mod state;

use litemill_ir::recipes::numbers::widened;
use litemill_ir::{Function, Lower, Module, Node, Op, Refusal, Signature, rebuild};
use rayon::prelude::*;

pub use mhlo::respell_as_mhlo;
use prelude::*;
pub use state::INITIAL_STATE;

/// The function that XLA runs.
const MAIN: &str = "main";
const DEFAULT_SIGNATURE: &str = "serving_default";

const UNKNOWN: &str = "StableHLO has no op for it";

pub struct Lowered {
    /// In the `stablehlo` dialect, if nothing was refused.
    pub module: Module,
    /// Those of each function.
    pub refusals: Vec<Vec<Refusal>>,
}

/// Lowers a module of core ops that does no arithmetic on complex numbers.
pub fn lower(module: &Module) -> Result<Lowered> {
    let each = module.functions.par_iter().map(|function| {
        let function = state::make_explicit(module, function)?;
        let refusals = limits::refusals(module, &function)?;
        if !refusals.is_empty() {
            return Ok((function, refusals));
        }
        let b = rebuild(module, &function, &())?;
        let refusals = lower_in_place(&b);
        Ok((function.with_graph(b.finish()), refusals))
    });
    let (functions, refusals) = each.collect::<Result<_>>()?;
    Ok(Lowered { module: Module { functions, variables: module.variables.clone(), ..Module::default() }, refusals })
}

/// Lowers the core ops of a function that is being built, and gives those that StableHLO has no op for.
pub fn lower_in_place(b: &Builder) -> Vec<Refusal> {
    let refusals = b.lower(&Lowering(b));
    b.merge_duplicates();
    shapes::merge_assertions(b);
    refusals
}

/// Gives a lowered module the interface that runtimes see: `main`, and a function in place of the variables.
pub fn publish(module: &mut Module) {
    name_main(&mut module.functions);
    module.functions.extend(state::initial(module));
    module.variables.clear();
}

/// Unless a signature has the name already, the default one gets it, or else the first.
fn name_main(functions: &mut [Function]) {
    let find = |name: &str| functions.iter().position(|function| function.names().any(|own| own == name));
    if let Some(function) = functions.get_mut(find(MAIN).or(find(DEFAULT_SIGNATURE)).unwrap_or(0)) {
        let others = function.names().filter(|&name| name != MAIN && name != DEFAULT_SIGNATURE);
        let aliases = others.cloned().collect();
        function.signature = function.signature.take().map(|signature| Signature { aliases, ..signature });
        function.name = MAIN.into();
    }
}

struct Lowering<'b>(&'b Builder);

impl<'b> Lower<'b> for Lowering<'b> {
    fn lower(&self, node: Node) -> Result<Option<Vec<Val<'b>>>> {
        let b = self.0;
        let (op, operands, results) = (b.graph()[node].op.clone(), b.operands(node), b.results(node));
        let in_place = match op {
            Op::Terminator(Terminator::Return) => return Ok(None),
            _ if !operands.iter().chain(&results).all(|x| limits::is_numbers(&x.ty())) => {
                bail!("StableHLO has only tensors of numbers whose ranks are known")
            }
            Op::Terminator(Terminator::Yield) => Foreign { effect: Effect::Write, ..foreign("return", attrs! {}) },
            Op::If(_) => quantized::require_agreement(b, node).map(|()| foreign("if", attrs! {}))?,
            Op::While(_) => quantized::require_agreement(b, node).map(|()| foreign("while", attrs! {}))?,
            Op::Assert(op) => return shapes::assert(op.message, &operands).map(|()| Some(Vec::new())),
            _ if results.is_empty() => bail!("{UNKNOWN}"),
            _ if quantized::needs_integers(&op, &operands) => {
                return b.emit_all(op, &Vec::from_iter(operands.into_iter().map(quantized::stored))).map(Some);
            }
            _ => return Site { b, op: &op, operands: &operands, y: results[0] }.lower().map(Some),
        };
        b.edit(|graph| graph[node].op = in_place.into());
        Ok(None)
    }
}

/// The node that is being lowered.
struct Site<'a, 'b> {
    b: &'b Builder,
    op: &'a Op,
    operands: &'a [Val<'b>],
    /// The first result.
    y: Val<'b>,
}

impl<'b> Site<'_, 'b> {
    fn lower(&self) -> Result<Vec<Val<'b>>> {
        Ok(vec![match (self.op, self.operands) {
            (Op::Const(op), []) => layout::constant(self.b, &op.value),
            (Op::Dims(op), _) => shapes::dims(self, op)?,
            (Op::Iota(_), _) => self.sized(["iota", "dynamic_iota"], attrs! { iota_dimension: 0usize }, &[]),
            (Op::Random(op), _) => arithmetic::random(self, op),
            (Op::Unary(op), &[x]) => arithmetic::unary(self, *op, x),
            (Op::Special(Special::Log1p), _) => self.elementwise("log_plus_one", attrs! {}),
            (Op::Special(Special::Expm1), _) => self.elementwise("exponential_minus_one", attrs! {}),
            (Op::Special(Special::Tan), _) => self.elementwise("tan", attrs! {}),
            (Op::Special(Special::Cbrt), _) => self.elementwise("cbrt", attrs! {}),
            (Op::Activation(_) | Op::Softmax(_), &[x]) if x.dtype().bits() < 32 => {
                widened(x, |x| x.apply(self.op.clone()))
            }
            (Op::Resize(op), &[x, size]) if !op.nearest && x.dtype().bits() < 32 => {
                widened(x, |x| x.binary(op.clone(), size))
            }
            (Op::Quantize(_), _) => self.same("uniform_quantize", attrs! {}),
            (Op::Dequantize(op), &[x]) => quantized::dequantize(self, op, x),
            (Op::Binary(op), &[a, b]) => arithmetic::binary(self, *op, a, b),
            (Op::Compare(op), &[a, _]) => arithmetic::compare(self, *op, a.dtype()),
            (Op::Select(_), _) => self.elementwise("select", attrs! {}),
            (Op::Cast(_), _) => self.elementwise("convert", attrs! {}),
            (Op::Bitcast(op), &[x]) => arithmetic::bitcast(self, x, op.to),
            (Op::Reshape(_), &[x, shape]) => layout::reshape(self, x, shape),
            (Op::Broadcast(_), &[x, _]) => layout::broadcast(self, x)?,
            (Op::Transpose(op), _) => self.same("transpose", attrs! { permutation: array(&op.perm) }),
            (Op::Reverse(op), _) => self.same("reverse", attrs! { dimensions: array(&op.axes) }),
            (Op::Concat(op), _) => self.same("concatenate", attrs! { dimension: op.axis }),
            (Op::Slice(op), &[x, starts, _]) => layout::slice(self, op, x, &starts.to_dims()),
            (Op::Pad(_), &[x, value, amounts]) => layout::pad(self, x, value, &amounts.to_sizes()),
            (Op::UpdateSlice(_), &[x, update, starts]) => layout::update_slice(self, x, update, starts),
            (Op::Gather(op), &[x, indices]) => index::gather(self, op, x, indices),
            (Op::GatherNd(_), &[x, indices]) => index::gather_nd(self, x, indices),
            (Op::Scatter(op), &[x, updates, indices]) => index::scatter(op, x, updates, indices)?,
            (Op::TopK(_), &[x, _]) => return index::top_k(self, x),
            (Op::Reduce(op), &[x]) => reduce::reduce(self, op, x)?,
            (Op::ArgReduce(op), &[x]) => reduce::arg_reduce(op, x),
            (Op::CumSum(op), &[x]) => reduce::cumsum(op, x)?,
            (Op::Pool(op), &[x]) => reduce::pool(self, op, x)?,
            (Op::MatMul(op), &[a, b]) => linear::matmul(self, op, a, b),
            (Op::Conv(op), &[x, filter]) => linear::conv(self, op, x, filter)?,
            (Op::Rfft(_), &[x]) => return linear::rfft(self, x),
            _ => return self.decomposed(),
        }])
    }

    fn decomposed(&self) -> Result<Vec<Val<'b>>> {
        self.op.core().and_then(|core| core.decompose(self.operands)).ok_or_else(|| error!("{UNKNOWN}"))?
    }

    /// An op with this node's result.
    fn emit(&self, name: &str, attrs: Attrs, operands: &[Val<'b>]) -> Val<'b> {
        emit(self.b, name, attrs, operands, self.y.ty())
    }

    /// An op with this node's operands too.
    fn same(&self, name: &str, attrs: Attrs) -> Val<'b> {
        self.emit(name, attrs, self.operands)
    }

    /// The same, with the operands broadcast: StableHLO does not do that by itself.
    fn elementwise(&self, name: &str, attrs: Attrs) -> Val<'b> {
        self.emit(name, attrs, &Vec::from_iter(self.operands.iter().map(|x| x.broadcast(&self.y.shape()))))
    }

    /// An op whose result has a static shape, or its dynamic twin, which takes that shape as one more operand.
    fn sized(&self, [fixed, dynamic]: [&str; 2], attrs: Attrs, operands: &[Val<'b>]) -> Val<'b> {
        match self.y.ty().static_shape() {
            Some(_) => self.emit(fixed, attrs, operands),
            None => self.emit(dynamic, attrs, &[operands, &[self.b.dims(&self.y.shape())]].concat()),
        }
    }
}
