//! Custom calls that have a meaning on any device, composites, and modules inside TensorFlow graphs.

use litemill_ir::recipes::linalg;

use super::combiner::Combiner;
use super::linear::{Triangular, cholesky};
use super::prelude::*;
use super::windows::Sliding;
use super::{checks, composites, control, random, sorting};

fn callee<'a>(n: &Node<'a, '_>) -> Result<&'a str> {
    match n.find("called_computations") {
        Some(Attr::Array(all)) if let [Attr::Function(name)] = &all[..] => Ok(name),
        _ => bail!("it must call one function"),
    }
}

fn custom_call<'b>(n: &Node<'_, 'b>) -> Values<'b> {
    let target: SmolStr = n.attr("call_target_name")?;
    // The sizes of dynamic results come last, and follow from the other operands.
    let count = n.operands.len().saturating_sub(n.axes("indices_of_shape_operands")?.len());
    let n = &Node { operands: &n.operands[..count], ..*n };
    let size = |x: &Val| x.to_sizes().pop().unwrap_or(Dim::Unknown);
    Ok(match (target.as_str(), n.operands) {
        // Where data lies means nothing on one device.
        (
            "Sharding"
            | "SPMDFullToShardShape"
            | "SPMDShardToFullShape"
            | "LayoutConstraint"
            | "annotate_device_placement"
            | "MoveToHost"
            | "MoveToDevice"
            | "xla.sdy.FuncResultSharding",
            operands,
        ) => operands.to_vec(),
        ("shape_assertion", [condition, values @ ..]) => {
            checks::assert(n, *condition, values, n.attr("error_message")?)?
        }
        ("mark_tensor", &[x]) => composites::marked(n).unwrap_or(vec![x]),
        ("stablehlo.composite", _) => composites::lift(n, callee(n)?)?,
        ("stablehlo.dynamic_top_k", [x, k]) => sorting::top_k(*x, size(k))?.into(),
        ("stablehlo.dynamic_rng_bit_generator", [state, shape]) => {
            random::generate(n, *state, &shape.to_sizes())?.into()
        }
        ("stablehlo.dynamic_reduce_window", [operands @ .., sizes, strides, spacing, dilations, padding]) => {
            let steps = |x: &Val| {
                Ok(x.to_ints("the steps of a window")?.into_iter().map(|step| step.max(0) as usize).collect())
            };
            let [strides, spacing, dilations]: [Result<_>; 3] = [strides, spacing, dilations].map(steps);
            let sliding = Sliding {
                sizes: sizes.to_sizes(),
                strides: strides?,
                spacing: spacing?,
                dilations: dilations?,
                padding: padding.to_dims(),
            };
            let (inputs, initial) = halves(operands)?;
            sliding.reduce(Combiner::Function(n, callee(n)?), inputs, initial)?
        }
        ("ApproxTopK" | "stablehlo.dynamic_approx_top_k", operands) => {
            ensure!(n.flag("aggregate_to_topk")?, Unsupported: "only the form that aggregates to the top k is supported");
            let k =
                operands.last().filter(|_| operands.len() % 2 == 1).map_or_else(|| n.attr("top_k"), |k| Ok(size(k)))?;
            sorting::sort(
                Combiner::Function(n, callee(n)?),
                &operands[..operands.len() / 2],
                n.attr("reduction_dim")?,
                Some(k),
            )?
        }
        (routine, _)
            if let Some(name) =
                routine.strip_prefix("lapack_").and_then(|name| name.get(1..)?.strip_suffix("_ffi")) =>
        {
            lapack(n, name).unwrap_or_else(|| bail!(Unsupported: "LAPACK's {routine} is not supported"))?
        }
        (name, operands) => {
            let known = n.lift_as(name, operands).filter(|_| !name.ends_with("custom_call"));
            known.unwrap_or_else(|| bail!("the custom call '{name}' has no meaning that is known"))?
        }
    })
}

/// The routines that JAX calls for a Cholesky or an LU decomposition, and for a triangular system.
fn lapack<'b>(n: &Node<'_, 'b>, routine: &str) -> Option<Values<'b>> {
    let is = |name: &str, letter: u8| n.attr::<i64>(name).ok() == Some(letter.into());
    // A status that is not 0 says that the last two axes of `is_bad` have a true.
    let status = |is_bad: Val<'b>| {
        Ok::<_, litemill_ir::Error>(
            is_bad.reduce(Reduction::Max, &[is_bad.axis(-2)?, is_bad.axis(-1)?], false).cast(DType::I32),
        )
    };
    Some(match (routine, n.operands) {
        ("potrf", &[a]) => {
            cholesky(a, is("uplo", b'L')).and_then(|factor| Ok(vec![factor, status(factor.not_equal(factor))?]))
        }
        ("getrf", &[a]) => linalg::lu(a)
            .and_then(|[factors, swaps]| Ok(vec![factors, swaps + 1, status(a.full_like(0).cast(DType::Bool))?])),
        ("trsm", &[a, rhs, ref scale @ ..]) => {
            let (left, lower, unit) = (is("side", b'L'), is("uplo", b'L'), is("diag", b'U'));
            let system =
                Triangular { left, lower, unit, transpose: !is("trans_x", b'N'), conjugate: is("trans_x", b'C') };
            system.solve(a, scale.iter().fold(rhs, |rhs, &scale| rhs * scale)).map(|solution| vec![solution])
        }
        _ => return None,
    })
}

/// Runs the StableHLO that a TensorFlow graph holds, as `jax2tf` and PyTorch/XLA write it.
fn call_module<'b>(n: &Node<'_, 'b>) -> Values<'b> {
    ensure!(
        n.attr_or::<Vec<Attr>>("dim_args_spec", Vec::new())?.is_empty(),
        "its calling convention is older than 2023"
    );
    // TensorFlow's own tools unpack the module into the one around it.
    if let Some(entry) = n.find("_entry_function").and_then(Attr::function) {
        return n.site.call(entry, n.operands);
    }
    let Attr::String(bytes) = n.attr("module")? else { bail!("its module is not a string") };
    let mut module = crate::read_bytecode(bytes).map_err(|error| error!("in its module: {error}"))?;
    let platforms =
        Vec::from_iter(n.attr_or::<Vec<SmolStr>>("platforms", Vec::new())?.iter().map(|name| name.to_lowercase()));
    crate::choose_platform(&mut module, &platforms);
    let main = module.function("main").ok_or_else(|| error!("its module has no function 'main'"))?;
    let (mut operands, is_token) = (n.operands.iter().copied(), |ty: &Type| matches!(ty, Type::Bare(_)));
    let mut arguments = Vec::new();
    for ty in main.input_types() {
        let x = if is_token(ty) {
            control::token(n.b)
        } else {
            operands.next().ok_or_else(|| error!("it has too few operands"))?
        };
        ensure!(is_token(ty) || x.ty().is_compatible(ty), "its module takes {ty}, not {}", x.ty());
        arguments.push(if is_token(ty) { x } else { super::with_sizes_of(x, ty) });
    }
    let results = n.site.call_in(&module, main, &arguments)?;
    Ok(results.into_iter().zip(main.output_types()).filter(|(_, ty)| !is_token(ty)).map(|(y, _)| y).collect())
}

lifts!(match op {
    custom_call => |n, [..]| custom_call(n)?,
    composite => |n, [..]| match n.attr("decomposition")? {
        Attr::Function(name) => composites::lift(n, &name)?,
        _ => bail!("its decomposition is not a function"),
    },
    XlaCallModule => |n, [..]| call_module(n)?,
});
