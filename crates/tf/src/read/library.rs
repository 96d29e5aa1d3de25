//! The functions of a graph. Only those that are called are read.

use litemill_ir::{Attr, Context, Function, Graph, Op, Result, Type, error};
use litemill_tensor::Bytes;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::file::decode;
use super::import::{Cut, import};
use super::nodes::{Nodes, Port};
use super::{proto, values};
use crate::spec::Spec;

pub struct Library(FxHashMap<String, Bytes>);

impl Library {
    pub fn new(graph: &proto::Graph) -> Result<Library> {
        let name = |bytes: &Bytes| Ok(decode::<proto::FunctionName>(bytes.clone())?.signature.unwrap_or_default().name);
        let functions = graph.library.iter().flat_map(|library| &library.function);
        functions.map(|bytes| Ok((name(bytes)?, bytes.clone()))).collect::<Result<_>>().map(Library)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn decode(&self, name: &str) -> Result<proto::Function> {
        decode(self.0.get(name).ok_or_else(|| error!("there is no function '{name}'"))?.clone())
    }

    /// Appends every function that those in the list call, at any depth.
    pub fn add_callees(&self, functions: &mut Vec<Function>) -> Result<()> {
        let (mut seen, mut next) = (FxHashSet::default(), 0);
        while let Some(function) = functions.get(next) {
            for name in callees(&function.graph) {
                if self.contains(&name) && seen.insert(name.clone()) {
                    functions.push(self.import(&name).context(format_args!("in the function '{name}'"))?);
                }
            }
            next += 1;
        }
        Ok(())
    }

    fn import(&self, name: &str) -> Result<Function> {
        let function = self.decode(name)?;
        let signature = function.signature.unwrap_or_default();
        let nodes = Nodes::new(&function.node_def, &signature.input_arg, self);
        let argument = |(arg, node): (&proto::op::Arg, _)| {
            (Port { node, output: 0 }, Type::Tensor(values::element_type(arg.r#type), None))
        };
        let result = |arg: &proto::op::Arg| {
            let entry = function.ret.iter().find(|entry| entry.key == arg.name);
            nodes.port(&entry.ok_or_else(|| error!("the result '{}' has no value", arg.name))?.value)
        };
        // TensorFlow runs a function's stateful nodes whether or not a result needs them.
        let mut targets: Vec<usize> =
            function.control_ret.iter().map(|entry| nodes.find(&entry.value)).collect::<Result<_>>()?;
        targets.extend((0..nodes.len()).filter(|&node| Spec::of(nodes.op(node)).is_some_and(|spec| spec.stateful)));
        targets.sort_unstable();
        let cut = Cut {
            inputs: signature.input_arg.iter().zip(nodes.len()..).map(argument).collect(),
            outputs: signature.output_arg.iter().map(result).collect::<Result<_>>()?,
            targets,
        };
        Ok(Function { name: name.into(), graph: import(&nodes, &cut, &Default::default())?, ..Function::default() })
    }
}

fn callees(graph: &Graph) -> Vec<SmolStr> {
    let mut names = Vec::new();
    for node in graph.nodes_since(0) {
        let Op::Foreign(op) = &graph[node].op else { continue };
        for (_, attr) in op.attrs.iter() {
            let items = if let Attr::Array(items) = attr { items } else { std::slice::from_ref(attr) };
            names.extend(
                items.iter().filter_map(|item| if let Attr::Function(name) = item { Some(name.clone()) } else { None }),
            );
        }
    }
    names
}
