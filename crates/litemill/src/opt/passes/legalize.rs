//! Passes that turn ops into others, by way of the core. They differ in the ops that they choose, and in their target.

use litemill_ir::{Builder, Effect, Function, Graph, Module, Node, Op, Refusal, Result, Role, Type, Value, error};
use litemill_passes::in_place::retain_reached;
use litemill_passes::{Goal, Legalization, Target};
use litemill_tensor::DType;
use litemill_tflite::{Purpose, is_from_file};
use rustc_hash::FxHashSet;

use super::{Pass, Run};
use crate::source::{DIALECTS, lifter};

const TF: &[&str] = &["tf"];
const HLO: &[&str] = &["mhlo", "stablehlo", "chlo"];

pub const PASSES: &[Pass] = &[
    Pass {
        name: "legalize-to-tfl",
        aliases: &[],
        about: "turn tf, mhlo, stablehlo and chlo ops into tfl ops, where they lift",
        run: Run::InPlace(|module| legalize_to_tfl(module, &[TF, HLO].concat())),
    },
    Pass {
        name: "legalize-tf-to-tfl",
        aliases: &["tfl-legalize-tf"],
        about: "turn only tf ops into tfl ops",
        run: Run::InPlace(|module| legalize_to_tfl(module, TF)),
    },
    Pass {
        name: "legalize-hlo-to-tfl",
        aliases: &["tfl-legalize-hlo"],
        about: "turn only mhlo, stablehlo and chlo ops into tfl ops",
        run: Run::InPlace(|module| legalize_to_tfl(module, HLO)),
    },
    Pass {
        name: "legalize-chlo-to-tfl",
        aliases: &["tfl-legalize-chlo"],
        about: "turn only chlo ops into tfl ops",
        run: Run::InPlace(|module| legalize_to_tfl(module, &["chlo"])),
    },
    Pass {
        name: "legalize-to-stablehlo",
        aliases: &["tf-stablehlo"],
        about: "turn tf ops into stablehlo ops, where they lift",
        run: Run::InPlace(|module| legalize(module, TF, TO_STABLEHLO)),
    },
    Pass {
        name: "legalize-to-mhlo",
        aliases: &["xla-legalize-tf"],
        about: "turn tf ops into mhlo ops, where they lift",
        run: Run::InPlace(|module| legalize(module, TF, TO_MHLO)),
    },
    Pass {
        name: "legalize-to-tf",
        aliases: &["tf-legalize-hlo"],
        about: "turn mhlo, stablehlo and chlo ops into tf ops, where they lift",
        run: Run::InPlace(|module| legalize(module, HLO, TO_TF)),
    },
    Pass {
        name: "optimize-tfl",
        aliases: &["tfl-optimize", "tfl-optimize-broadcast-like"],
        about: "fuse and simplify tfl ops, and fold broadcasts into their consumers",
        run: Run::InPlace(optimize_tfl),
    },
    Pass {
        name: "unfuse-batch-norm",
        aliases: &["unfuse-mhlo-batch-norm-pass", "stablehlo-unfuse-batch-norm"],
        about: "turn the batch norms of mhlo and stablehlo into simpler ops",
        run: Run::InPlace(unfuse_batch_norm),
    },
    Pass {
        name: "decompose-tensor-lists",
        aliases: &["tf-tensor-list-ops-decomposition"],
        about: "turn tensor lists into tf ops on tensors, through loops, branches and calls",
        run: Run::InPlace(decompose_tensor_lists),
    },
];

const TO_TF: Target =
    Target { lower: litemill_tf::lower_in_place, has_complex: true, is_lenient: true, cast: |_, _| "tf.Cast" };

const TO_TFL: Target =
    Target { lower: litemill_tflite::lower_in_place, has_complex: false, is_lenient: true, cast: |_, _| "tfl.cast" };

const TO_STABLEHLO: Target = Target {
    lower: litemill_stablehlo::lower_in_place,
    has_complex: false,
    is_lenient: false,
    cast: |from, to| if are_ranked(from, to) { "stablehlo.convert" } else { "tf.Cast" },
};

const TO_MHLO: Target = Target {
    lower: lower_to_mhlo,
    cast: |from, to| if are_ranked(from, to) { "mhlo.convert" } else { "tf.Cast" },
    ..TO_STABLEHLO
};

fn are_ranked(from: &Type, to: &Type) -> bool {
    from.ranked().is_ok() && to.ranked().is_ok()
}

fn lower_to_mhlo(b: &Builder) -> Vec<Refusal> {
    let refusals = litemill_stablehlo::lower_in_place(b);
    b.edit(litemill_stablehlo::respell_as_mhlo);
    refusals
}

/// The dialect of an op, and the rest of its name.
fn parts(op: &Op) -> (&str, &str) {
    op.name().split_once('.').unwrap_or_default()
}

/// A reducer belongs to its reduction, and LiteRT wraps single ops in regions. Any other region is open to a pass.
fn holds_code(op: &Op) -> bool {
    DIALECTS.role(op).is_control()
        || !HLO.contains(&parts(op).0) && parts(op).0 != "tfl" && !op.name().starts_with("tf.Xla")
}

/// Whether a node's lift says all that it does, in tensors. A call stays one, and so does each effect.
fn is_replaceable(graph: &Graph, node: Node) -> bool {
    let (op, is_data) = (&graph[node].op, |ty: &Type| ty.dtype().is_some() || matches!(ty, Type::Tuple(_)));
    graph[node].results().iter().all(|&result| is_data(&graph[result].ty))
        && match DIALECTS.role(op) {
            Role::Plain => op.effect() == Effect::None,
            Role::Branch | Role::Scope => true,
            Role::Mark => {
                ["composite", "copy", "Snapshot", "DeepCopy", "StopGradient", "PreventGradient"].contains(&parts(op).1)
            }
            Role::Call(_) | Role::Exact => false,
        }
}

type Choice<'a> = &'a (dyn Fn(&Graph, Node) -> bool + Sync);

fn apply(module: &mut Module, chooses: Choice, target: Target, goal: Goal) -> Result<()> {
    module.modules.iter_mut().try_for_each(|inner| apply(inner, chooses, target, goal))?;
    apply_to(module, |_| true, chooses, (target, goal))
}

fn apply_to(
    module: &mut Module,
    is_wanted: impl Fn(&Function) -> bool + Sync,
    chooses: Choice,
    (target, goal): (Target, Goal),
) -> Result<()> {
    let (lifter, trusts_sizes) = (&lifter(module, Purpose::Convert), !is_from_file(module));
    Legalization { lifter, dialects: DIALECTS, chooses, holds_code, trusts_sizes, target, goal }.run(module, is_wanted)
}

fn is_from(dialects: &[&str], graph: &Graph, node: Node) -> bool {
    dialects.contains(&parts(&graph[node].op).0) && is_replaceable(graph, node)
}

fn legalize(module: &mut Module, from: &[&str], target: Target) -> Result<()> {
    apply(module, &|graph, node| is_from(from, graph, node), target, Goal::Replace)
}

/// The `tfl` dialect can take complex numbers apart, but not put them together again.
fn stays_complex(graph: &Graph, node: Node) -> bool {
    let has_complex = |all: &[Value]| all.iter().any(|&x| graph[x].ty.dtype().is_some_and(DType::is_complex));
    has_complex(graph[node].operands()) && has_complex(graph[node].results())
}

fn legalize_to_tfl(module: &mut Module, from: &[&str]) -> Result<()> {
    apply(module, &|graph, node| is_from(from, graph, node) && !stays_complex(graph, node), TO_TFL, Goal::Replace)
}

fn optimize_tfl(module: &mut Module) -> Result<()> {
    let chooses = |graph: &Graph, node: Node| {
        let is_builtin = parts(&graph[node].op).0 == "tfl" && !graph[node].operands().is_empty();
        // LiteRT has no error function, so these stay unless they are a part of a GELU.
        let is_erf = matches!(graph[node].op.name(), "tf.Erf" | "tf.Erfc");
        (is_builtin || is_erf)
            && is_replaceable(graph, node)
            && litemill_tflite::is_plain(graph, node)
            && !stays_complex(graph, node)
    };
    apply(module, &chooses, TO_TFL, Goal::Improve)
}

fn unfuse_batch_norm(module: &mut Module) -> Result<()> {
    [("stablehlo", TO_STABLEHLO), ("mhlo", TO_MHLO)].into_iter().try_for_each(|(dialect, target)| {
        let norms = [(dialect, "batch_norm_inference"), (dialect, "batch_norm_training")];
        apply(module, &|graph, node| norms.contains(&parts(&graph[node].op)), target, Goal::Replace)
    })
}

fn is_list_op(op: &Op) -> bool {
    matches!(parts(op), ("tf", name) if name.starts_with("TensorList") || name == "EmptyTensorList")
}

fn first_list_op(function: &Function) -> Option<Node> {
    function.graph.nodes_since(0).find(|&node| is_list_op(&function.graph[node].op))
}

fn is_variant(ty: &Type) -> bool {
    ty.element_name() == Some("!tf_type.variant")
}

/// Whether a node works on a list, or may pass one on.
fn handles_lists(graph: &Graph, node: Node) -> bool {
    let (op, mut values) = (&graph[node].op, graph[node].operands().iter().chain(graph[node].results()));
    let passes_on = match parts(op) {
        ("tf", "Identity" | "IdentityN" | "StopGradient" | "Snapshot" | "AddN" | "ZerosLike") => true,
        (dialect, _) => matches!(dialect, "tf" | "func") && DIALECTS.role(op).is_control(),
    };
    is_list_op(op) || passes_on && values.any(|&value| is_variant(&graph[value].ty))
}

/// A function that takes or gives a list is inlined into its callers, since only they know how the list is held.
fn decompose_tensor_lists(module: &mut Module) -> Result<()> {
    module.modules.iter_mut().try_for_each(decompose_tensor_lists)?;
    if module.functions.iter().all(|function| first_list_op(function).is_none()) {
        return Ok(());
    }
    let is_open = |function: &Function| function.input_types().chain(function.output_types()).any(is_variant);
    let ops = module.functions.iter().flat_map(|own| own.graph.nodes_since(0).map(|node| own.graph[node].op.attrs()));
    let callees = FxHashSet::from_iter(ops.flat_map(|attrs| Vec::from_iter(attrs.functions().into_iter().cloned())));

    apply_to(module, |function| !is_open(function), &handles_lists, (TO_TF, Goal::Remove))?;
    retain_reached(module, |function| !is_open(function) || !callees.contains(&function.name));
    apply_to(module, |function| first_list_op(function).is_some(), &handles_lists, (TO_TF, Goal::Remove))?;
    match module.functions.iter().find_map(|function| Some(&function.graph[first_list_op(function)?])) {
        Some(left) => Err(error!("{}: its function has several blocks", left.op.name()).at(&left.loc)),
        None => Ok(()),
    }
}
