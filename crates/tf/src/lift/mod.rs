//! The meaning of each TensorFlow op, in core ops.

mod arithmetic;
mod colour;
mod control;
mod convolution;
mod creation;
mod detection;
mod einsum;
mod executor;
mod fourier;
mod gradients;
mod image;
mod indexing;
mod layout;
mod list;
mod lists;
mod matrices;
mod nn;
mod node;
mod patches;
mod quantization;
mod random;
mod reduction;
mod segments;
mod slicing;
mod sparse;
mod special;
mod stacks;
mod state;
mod supposing;
mod tables;
mod unconverted;
mod xla;

use std::sync::LazyLock;

use litemill_ir::{Attr, Module, Op, Result, Site, Traces, Translate, Val, error, rebuild, refusals};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::read::INITIALIZER;
use node::{Lift, Node, Row};
use state::State;

/// Each family with its title in the manual.
const FAMILIES: &[(&str, &[Row])] = &[
    ("Arithmetic and logic", arithmetic::LIFTS),
    ("Reductions and sorting", reduction::LIFTS),
    ("Constants and shapes", creation::LIFTS),
    ("Layout", layout::LIFTS),
    ("Slicing", slicing::LIFTS),
    ("Gathering and scattering", indexing::LIFTS),
    ("Matrix products", einsum::LIFTS),
    ("Convolution and pooling", convolution::LIFTS),
    ("Activations, normalization and losses", nn::LIFTS),
    ("Patches", patches::LIFTS),
    ("Special functions", special::LIFTS),
    ("Diagonals and linear algebra", matrices::LIFTS),
    ("Segments and counting", segments::LIFTS),
    ("Sparse tensors", sparse::LIFTS),
    ("Fourier transforms", fourier::LIFTS),
    ("Resizing and cropping", image::LIFTS),
    ("Colour", colour::LIFTS),
    ("Non-max suppression", detection::LIFTS),
    ("Simulated quantization", quantization::LIFTS),
    ("XLA", xla::LIFTS),
    ("Random numbers", random::LIFTS),
    ("Gradients", gradients::LIFTS),
    ("Tensor lists and arrays", lists::LIFTS),
    ("Stacks", stacks::LIFTS),
    ("Tables and assets", tables::LIFTS),
    ("Calls and control flow", control::LIFTS),
    ("Variables", state::LIFTS),
];

static BY_NAME: LazyLock<FxHashMap<&str, Lift>> = LazyLock::new(|| {
    let rows = FAMILIES.iter().flat_map(|(_, rows)| *rows);
    rows.flat_map(|&(names, lift)| names.iter().map(move |&name| (name, lift))).collect()
});

/// The ops that can be lifted, by family.
pub fn supported_ops() -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
    FAMILIES.iter().map(|(title, rows)| (*title, rows.iter().flat_map(|(names, _)| *names).copied().collect()))
}

/// An op's name without its dialect, and its lift.
fn find(name: &str, is_for_types: bool) -> Option<(&'static str, Lift)> {
    let (dialect, op) = name.split_once('.')?;
    let within = |rows: &'static [Row]| {
        rows.iter().find_map(|&(names, lift)| Some((*names.iter().find(|&&own| own == op)?, lift)))
    };
    match dialect {
        "tf" => match BY_NAME.get_key_value(op) {
            Some((&name, &lift)) => Some((name, lift)),
            None => within(unconverted::LIFTS).filter(|_| is_for_types),
        },
        "tf_executor" | "tf_device" => within(executor::LIFTS),
        _ => None,
    }
}

pub fn is_lifted(op: &str) -> bool {
    BY_NAME.contains_key(op)
}

/// Lifts TensorFlow's ops during a rebuild, and asks `others` about each op that has no lift here.
pub struct Lifter<T> {
    state: State,
    others: T,
}

impl<T> Lifter<T> {
    /// For some nodes of a module whose other nodes may write any variable.
    pub fn new(module: &Module, others: T) -> Lifter<T> {
        Lifter { state: State::new(module).all_changing(), others }
    }
}

impl<T: Translate> Translate for Lifter<T> {
    fn translate<'b>(&self, site: &Site<'_, 'b>) -> Option<Result<Vec<Val<'b>>>> {
        let (state, Op::Foreign(op)) = (&self.state, site.op) else {
            self.state.observe(site.op);
            return None;
        };
        match find(&op.name, state.is_for_types) {
            Some((name, lift)) => {
                Some(lift(&Node { b: site.b, name, attrs: &op.attrs, operands: site.operands, site, state }))
            }
            None => self.others.translate(site),
        }
    }

    fn traces(&self) -> Option<&Traces> {
        self.others.traces()
    }
}

/// Lifts the entries of a module, with every call inlined. A variable that none of them writes becomes a constant.
pub fn lift(module: &Module, others: impl Translate + Sync) -> Result<Module> {
    let mut lifter = Lifter { state: State::new(module), others };
    if let Some(Attr::Function(name)) = module.attrs.find(INITIALIZER) {
        let initializer = module.function(name).ok_or_else(|| error!("there is no function '{name}'"))?;
        lifter.state.initializing(true);
        let graph = rebuild(module, initializer, &lifter)?.finish();
        lifter.state.initializing(false).set_failed_initializers(refusals(&graph));
    }
    // Each variable is taken to be constant until a write to it turns up.
    let entries: Vec<_> = module.entries().map(|(function, _)| function).collect();
    loop {
        let lifted =
            entries.par_iter().map(|function| Ok(function.with_graph(rebuild(module, function, &lifter)?.finish())));
        let functions = lifted.collect::<Result<_>>()?;
        if !lifter.state.adopt_writes() {
            return Ok(Module { variables: lifter.state.into_written_variables(), functions, ..Module::default() });
        }
    }
}

/// What every family uses.
mod prelude {
    pub use litemill_ir::ops::*;
    pub use litemill_ir::recipes::numbers::together;
    pub use litemill_ir::{Dim, Operand, Result, Val, bail, broadcast_shapes, dims, ensure, error, lifts};
    pub use litemill_tensor::{DType, Tensor};

    pub use super::node::{Node, Row};

    /// The axes of `x` that a constant operand names, each once.
    pub fn axes_of(x: Val, indices: Val) -> Result<Vec<usize>> {
        let mut axes =
            indices.to_ints("the axes")?.into_iter().map(|index| x.axis(index)).collect::<Result<Vec<_>>>()?;
        axes.sort_unstable();
        axes.dedup();
        Ok(axes)
    }

    pub fn axis_of(x: Val, index: Val) -> Result<usize> {
        x.axis(index.to_int("the axis")?)
    }

    /// The one element of an operand that is a size.
    pub fn as_size(x: Val) -> Dim {
        x.reshape(&[]).to_sizes().pop().unwrap_or(Dim::Unknown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_op_has_two_lifts() {
        assert_eq!(supported_ops().map(|(_, names)| names.len()).sum::<usize>(), BY_NAME.len());
    }
}
