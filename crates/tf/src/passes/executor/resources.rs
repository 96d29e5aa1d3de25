//! Which state each op reads and writes.
//!
//! As in TensorFlow's runtime, two arguments of a function are different resources unless they are marked as one.

use litemill_ir::{Attr, Attrs, Effect, ElementType, Function, Graph, Node, Op, Value};
use litemill_mlir::spelling::ARGUMENT_ATTRS;
use rustc_hash::FxHashMap;

use super::ISLAND;
use crate::passes::control_flow::IS_STATELESS;
use crate::passes::{attr, inside_out};
use crate::spec::Spec;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Resource {
    Argument(Value),
    /// The arguments that have this `tf._resource_arg_unique_id`.
    Marked(Attr),
    /// By its container and its shared name.
    Named([Option<Attr>; 2]),
    /// What the ops that draw random numbers advance.
    Generator,
}

pub enum Access {
    /// These resources, each with whether it may be written. A pure op has none.
    Only(Vec<(Resource, bool)>),
    Anything,
}

/// The resource that each handle of a function names, where that is known.
pub struct Resources(FxHashMap<Value, Resource>);

impl Resources {
    pub fn of(Function { graph, attrs, .. }: &Function) -> Resources {
        let notes: Vec<Attrs> = attrs.get(ARGUMENT_ATTRS).unwrap_or_default();
        let argument = |(position, &value): (usize, &Value)| {
            let mark = notes.get(position).and_then(|notes| notes.find("tf._resource_arg_unique_id"));
            (value, mark.cloned().map_or(Resource::Argument(value), Resource::Marked))
        };
        let mut known = FxHashMap::from_iter(graph[Graph::ENTRY].arguments().iter().enumerate().map(argument));
        for node in inside_out(graph, Graph::ENTRY) {
            let data = &graph[node];
            if opens_resource(graph, node) {
                let text = |key| attr(graph, node, key).filter(|&text| *text != Attr::String("".into())).cloned();
                known.insert(data.results()[0], Resource::Named(["container", "shared_name"].map(text)));
            }
            let passed_on = match (data.op.name(), data.regions()) {
                ("tf.Identity" | "tf.IdentityN" | "tf.Cast", _) => data.operands(),
                (ISLAND | "tf_device.launch" | "tf_device.cluster", &[region]) => graph.yielded(region),
                _ => &[],
            };
            for (&result, source) in data.results().iter().zip(passed_on) {
                known.extend(known.get(source).cloned().map(|resource| (result, resource)));
            }
        }
        Resources(known)
    }

    /// What a node and the nodes in its regions touch. The effects of ops must be marked.
    pub fn access(&self, graph: &Graph, node: Node) -> Access {
        let mut all = Vec::new();
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            let Some(own) = self.own_access(graph, node) else { return Access::Anything };
            all.extend(own);
            pending.extend(graph[node].regions().iter().flat_map(|&region| graph.body(region)));
        }
        Access::Only(all)
    }

    /// Absent if the op may touch anything.
    fn own_access(&self, graph: &Graph, node: Node) -> Option<Vec<(Resource, bool)>> {
        let (op, operands) = (&graph[node].op, graph[node].operands());
        let through = |is_used: fn(&Graph, Value) -> bool, writes: bool| {
            operands.iter().filter(|&&x| is_used(graph, x)).map(|x| Some((self.0.get(x)?.clone(), writes))).collect()
        };
        let (name, writes) = (op.name().strip_prefix("tf.").unwrap_or_default(), op.effect() == Effect::Write);
        if op.effect() == Effect::None || opens_resource(graph, node) {
            return Some(Vec::new());
        }
        if attr(graph, node, IS_STATELESS) == Some(&Attr::Bool(true)) {
            return through(is_handle, writes);
        }
        let spec = Spec::of(name).filter(|_| !runs_functions(op))?;
        if !spec.stateful && !spec.takes_reference && (!spec.outputs.is_empty() || name == "NoOp") {
            // It can only pass a resource on, but a reference is read when it is used.
            through(is_reference, false)
        } else if operands.iter().any(|&operand| is_handle(graph, operand)) {
            through(is_handle, writes)
        } else {
            let is_random = name.starts_with("Random") || matches!(name, "TruncatedNormal" | "Multinomial");
            is_random.then(|| vec![(Resource::Generator, true)])
        }
    }
}

pub fn runs_functions(op: &Op) -> bool {
    matches!(op, Op::Foreign(op) if !op.attrs.functions().is_empty())
}

fn is_handle(graph: &Graph, value: Value) -> bool {
    graph[value].ty.element_name() == Some("!tf_type.resource") || is_reference(graph, value)
}

/// Whether a value is a variable of TF1.
fn is_reference(graph: &Graph, value: Value) -> bool {
    graph[value].ty.element().is_some_and(ElementType::is_reference)
}

/// Whether a node only looks a resource up by its name.
fn opens_resource(graph: &Graph, node: Node) -> bool {
    let gives_handle = matches!(graph[node].results(), &[result] if is_handle(graph, result));
    gives_handle && graph[node].operands().is_empty() && attr(graph, node, "shared_name").is_some()
}
