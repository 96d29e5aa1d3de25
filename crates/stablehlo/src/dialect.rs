//! The roles and effects of the ops of StableHLO, and of the dialects around it.

use litemill_ir::{Dialect, Effect, Role};

use crate::lift::is_lifted;

const fn dialect(names: &'static [&'static str], constant: &'static str, cast: &'static str) -> Dialect {
    Dialect { names, classify, constant, cast, is_lenient: true }
}

pub const DIALECTS: &[Dialect] = &[
    dialect(&["stablehlo", "chlo"], "stablehlo.constant", "stablehlo.convert"),
    dialect(&["mhlo"], "mhlo.constant", "mhlo.convert"),
    dialect(&["tensor", "shape"], "arith.constant", "tensor.cast"),
    Dialect { is_lenient: false, ..dialect(&["arith", "builtin"], "arith.constant", "tensor.cast") },
];

fn classify(name: &str) -> (Role, Effect) {
    match name.split_once('.').unwrap_or_default().1 {
        "if" | "case" => (Role::Branch, Effect::None),
        "while" => (Role::Scope, Effect::None),
        "composite" | "optimization_barrier" | "copy" | "replica_id" | "partition_id" => (Role::Mark, Effect::None),
        "rng" | "create_token" | "after_all" => (Role::Mark, Effect::Read),
        "custom_call" => (Role::Mark, Effect::Write),
        _ => (Role::Plain, if is_lifted(name) { Effect::None } else { Effect::Write }),
    }
}
