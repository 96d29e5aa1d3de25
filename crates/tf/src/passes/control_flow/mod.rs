//! The two forms of control flow: ops that name functions, and ops that hold regions.

mod to_functions;
mod to_regions;

use litemill_ir::Attrs;

pub use to_functions::control_flow_to_functions;
pub use to_regions::control_flow_to_regions;

/// One construct in both forms.
struct Pair {
    functional: &'static str,
    regional: &'static str,
    kind: Kind,
    parts: Parts,
    /// The attributes that both forms declare.
    shared: &'static [&'static str],
}

/// How values reach the functions or regions.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The first operand chooses one. Each function takes the other operands, which regions capture instead.
    Branch {
        /// Whether that operand is a condition, which must be a boolean scalar in the form with regions.
        is_tested: bool,
    },
    /// A test and a body, which take the operands. The body gives them anew.
    Loop,
    /// Each has a list of operands of its own, which are its last arguments.
    Stages,
}

enum Parts {
    /// For each region, the attribute that names its function, and a word for it in names.
    Each(&'static [(&'static str, &'static str)]),
    /// Any number of regions, whose functions one attribute lists.
    Listed(&'static str, &'static str),
}

const PAIRS: &[Pair] = &[
    Pair {
        functional: "tf.If",
        regional: "tf.IfRegion",
        kind: Kind::Branch { is_tested: true },
        parts: Parts::Each(&[("then_branch", "then"), ("else_branch", "else")]),
        shared: &[IS_STATELESS],
    },
    Pair {
        functional: "tf.Case",
        regional: "tf.CaseRegion",
        kind: Kind::Branch { is_tested: false },
        parts: Parts::Listed("branches", "branch"),
        shared: &[IS_STATELESS],
    },
    Pair {
        functional: "tf.While",
        regional: "tf.WhileRegion",
        kind: Kind::Loop,
        parts: Parts::Each(&[("cond", "cond"), ("body", "body")]),
        shared: &[IS_STATELESS, "parallel_iterations", "shape_invariant"],
    },
    Pair {
        functional: "tf.GeneratorDataset",
        regional: "tf.GeneratorDatasetRegion",
        kind: Kind::Stages,
        parts: Parts::Each(&[("init_func", "init"), ("next_func", "next"), ("finalize_func", "finalize")]),
        shared: &["metadata", "output_shapes", "output_types", super::SEGMENTS],
    },
];

pub(super) const IS_STATELESS: &str = "is_stateless";

impl Pair {
    /// The attributes that carry over from an op to its other form.
    fn carry_over(&self, name: &str, attrs: &Attrs) -> Attrs {
        let stays = |key: &str| key.starts_with('_') || key == "device" || self.shared.contains(&key);
        let kept = attrs.iter().filter(|(key, _)| stays(key)).map(|(key, attr)| (key.clone(), attr.clone()));
        let mut kept = Attrs::from_iter(kept);
        // A GraphDef says this in the op's name.
        if self.shared.contains(&IS_STATELESS) && kept.find(IS_STATELESS).is_none() {
            kept.set(IS_STATELESS, name.starts_with("tf.Stateless"));
        }
        kept
    }
}

/// The attribute in which a condition with regions remembers the name of a function.
fn remembered_name(word: &str) -> String {
    format!("_{word}_func_name")
}
