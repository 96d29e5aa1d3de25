//! Where a file may run, and which operators each of those runtimes does not take.

pub(crate) mod gpu;
mod micro;

use std::str::FromStr;

use litemill_ir::{Attrs, Dim, Graph, Node, Op, Refusal, Result, Type, Value, ensure, error};
use litemill_tensor::DType;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use crate::builtins::{Builtin, CONSTANT};
use crate::dialect::UNFIT;
use crate::releases::Release;
use gpu::GPU;
use micro::MICRO;
pub(crate) use micro::{MAX_JOINED, resolver_method};

/// What a file is made for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Runtime {
    pub target: Target,
    /// The oldest release that must run it, if it is not the current one.
    pub release: Option<Release>,
}

impl Runtime {
    /// The highest rank that a builtin's kernel takes.
    pub(crate) fn max_rank(self, builtin: &Builtin) -> usize {
        let own = self.release.map_or(builtin.max_rank, |release| release.max_rank(builtin));
        match self.target {
            Target::Cpu => own,
            Target::Gpu => own.min(gpu::MAX_RANK),
            Target::Micro => own.min(micro::max_rank(builtin)),
        }
    }

    /// Whether a builtin has a kernel for data of this type.
    pub(crate) fn takes(self, builtin: &Builtin, dtype: DType) -> bool {
        builtin.takes(dtype)
            && self.release.is_none_or(|release| release.takes(builtin, dtype))
            && (self.target != Target::Gpu || !gpu::needs_widening(builtin, dtype))
            && (self.target != Target::Micro || micro::takes(builtin, dtype))
    }

    /// Why a node of the `tfl` dialect would not run, and which flag would help.
    pub(crate) fn objection(self, graph: &Graph, node: Node) -> Option<String> {
        let of_target = (self.target != Target::Cpu).then(|| self.target.objection(graph, node)).flatten();
        of_target.map(|reason| self.explain(&reason, graph, node)).or_else(|| self.release?.objection(graph, node))
    }

    fn explain(self, reason: &str, graph: &Graph, node: Node) -> String {
        let hint = if Target::Cpu.objection(graph, node).is_none() { "; it runs with --target cpu" } else { "" };
        format!("on the target {}, {reason}{hint}", self.target.name())
    }

    /// The operators that the CPU runs before the target starts.
    pub fn prefix(self, graph: &Graph) -> FxHashSet<Node> {
        if self.target == Target::Gpu { gpu::prefix(graph) } else { FxHashSet::default() }
    }

    /// The operators of a function in the `tfl` dialect that would not run.
    pub fn refusals(self, graph: &Graph) -> Vec<Refusal> {
        let is_open = |&value: &Value| graph[value].ty.dtype().is_some() && graph[value].ty.static_shape().is_none();
        let prefix = self.prefix(graph);
        let (mut is_tainted, mut tainted_blocks) = (vec![false; graph.value_count()], FxHashSet::default());
        let mut refusal = |node: Node| {
            let data = &graph[node];
            // All that follows from an open size would be refused too, and would hide the cause.
            let follows = data.operands().iter().any(|operand| is_tainted[operand.index()])
                || data.block().is_some_and(|block| tainted_blocks.contains(&block));
            let is_open = self.target != Target::Cpu && data.results().iter().any(is_open);
            if follows || is_open {
                data.results().iter().for_each(|value| is_tainted[value.index()] = true);
                tainted_blocks.extend(data.regions().iter().copied());
            }
            let reason = match () {
                () if follows => None,
                () if is_open => Some(self.explain("sizes are fixed, but the data decides one here", graph, node)),
                () if prefix.contains(&node) => None,
                () => self.objection(graph, node),
            };
            Some(Refusal::of(graph, node, reason?))
        };
        graph.walk(Graph::ENTRY).into_iter().filter_map(&mut refusal).collect()
    }

    /// Marks the operators that would not run, so that a rewrite replaces them.
    pub fn mark_unfit(self, graph: &mut Graph) {
        for node in graph.walk(Graph::ENTRY) {
            if self.objection(graph, node).is_some()
                && let Op::Foreign(op) = &mut graph[node].op
            {
                op.attrs.set(UNFIT, true);
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    /// LiteRT's stock interpreter.
    #[default]
    Cpu,
    /// LiteRT's GPU accelerator. It leaves to the CPU what it does not take.
    Gpu,
    /// LiteRT for microcontrollers, with all of its kernels.
    Micro,
}

/// The names are separated by spaces, and a builtin's is without its dialect.
struct Kernels {
    /// Absent if it has them all.
    builtins: Option<&'static str>,
    stablehlo: &'static str,
    custom: &'static str,
}

const CPU: Kernels = Kernels {
    builtins: None,
    stablehlo: "add and case composite gather maximum minimum multiply pad reduce_window rng_bit_generator scatter \
        shift_left",
    custom: "AudioSpectrogram Mfcc NumericVerify TFLite_Detection_PostProcess",
};

/// Whether a node of the dialect is an operator in the file, unlike a constant or the end of a region.
pub fn is_operator(op: &Op) -> bool {
    Builtin::named(op.name()).is_some()
}

impl FromStr for Target {
    type Err = litemill_ir::Error;

    fn from_str(name: &str) -> Result<Target> {
        Target::ALL.into_iter().find(|own| own.name() == name).ok_or_else(|| error!("expected cpu, gpu or micro"))
    }
}

impl Target {
    pub const ALL: [Target; 3] = [Target::Cpu, Target::Gpu, Target::Micro];

    pub fn name(self) -> &'static str {
        ["cpu", "gpu", "micro"][self as usize]
    }

    /// Why the target would not take a node of the `tfl` dialect.
    pub fn objection(self, graph: &Graph, node: Node) -> Option<String> {
        let operator = Operator::of(graph, node)?;
        let verdict = match self {
            Target::Cpu => operator.is_among(&CPU),
            Target::Gpu => operator.is_among(&GPU).and_then(|()| operator.suits_gpu()),
            Target::Micro => operator.is_among(&MICRO).and_then(|()| operator.suits_micro()),
        };
        verdict.err().map(|error| error.message)
    }
}

struct Operator<'a> {
    graph: &'a Graph,
    node: Node,
    dialect: &'a str,
    name: &'a str,
    attrs: &'a Attrs,
}

fn has(names: &str, name: &str) -> bool {
    names.split(' ').any(|own| own == name && !own.is_empty())
}

impl<'a> Operator<'a> {
    fn of(graph: &'a Graph, node: Node) -> Option<Self> {
        let Op::Foreign(op) = &graph[node].op else { return None };
        let (dialect, name) = op.name.split_once('.').filter(|_| is_operator(&graph[node].op))?;
        Some(Operator { graph, node, dialect, name, attrs: &op.attrs })
    }

    fn is_among(&self, kernels: &Kernels) -> Result<()> {
        if self.name == "custom" {
            let code: SmolStr = self.attrs.get("custom_code")?;
            ensure!(!code.starts_with("Flex"), "{code} needs TensorFlow's own kernels");
            ensure!(has(kernels.custom, &code), "the custom op '{code}' is not registered");
        } else {
            let names = if self.dialect == "tfl" { kernels.builtins } else { Some(kernels.stablehlo) };
            ensure!(names.is_none_or(|names| has(names, self.name)), "there is no kernel for it");
        }
        Ok(())
    }

    /// A file has 1 for each open size, and a runtime that cannot resize keeps it. For a batch, that is of use.
    fn is_static(&self) -> Result<()> {
        let is_open = |size: &Dim| size.as_const().is_none();
        let has_open_size = self.activations().any(|(_, ty)| ty.dims().skip(1).any(is_open));
        ensure!(!has_open_size, "a size other than the batch is open");
        Ok(())
    }

    /// The tensors that it reads or writes at run time.
    fn activations(&self) -> impl Iterator<Item = (DType, &Type)> {
        let data = &self.graph[self.node];
        let values = data.operands().iter().chain(data.results()).filter(|&&value| !self.is_constant(value));
        values.map(|&value| &self.graph[value].ty).filter_map(|ty| Some((ty.dtype()?, ty)))
    }

    fn operand(&self, position: usize) -> Option<&Type> {
        self.graph[self.node].operands().get(position).map(|&operand| &self.graph[operand].ty)
    }

    fn is_constant_at(&self, position: usize) -> bool {
        self.graph[self.node].operands().get(position).is_some_and(|&operand| self.is_constant(operand))
    }

    fn is_constant(&self, value: Value) -> bool {
        self.graph[value].node().is_some_and(|node| self.graph[node].op.name() == CONSTANT)
    }
}
