//! The same ops as the `mhlo` dialect spells them.

use litemill_ir::{Graph, Op};

use super::prelude::*;

/// Changes a function that was lowered to StableHLO.
pub fn respell_as_mhlo(graph: &mut Graph) {
    for node in graph.walk(Graph::ENTRY) {
        if let Op::Foreign(op) = &mut graph[node].op {
            op.name = renamed(&op.name);
            op.attrs = op.attrs.iter().map(|(name, attr)| (name.clone(), respelled(attr))).collect();
        }
    }
}

fn renamed(text: &str) -> SmolStr {
    text.replacen("stablehlo.", "mhlo.", 1).into()
}

fn respelled(attr: &Attr) -> Attr {
    match attr {
        Attr::DenseArray(numbers) => Attr::Tensor(numbers.clone()),
        Attr::Keyword(kind, word) if kind.ends_with(".rng_distribution") => {
            Attr::Opaque(format_smolstr!("#{}<{word}>", renamed(kind)))
        }
        Attr::Keyword(kind, word) => Attr::Keyword(renamed(kind), word.clone()),
        Attr::Record(name, fields) => Attr::Record(renamed(name), fields.clone()),
        Attr::Opaque(text) => Attr::Opaque(renamed(text)),
        other => other.clone(),
    }
}
