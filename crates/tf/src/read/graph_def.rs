//! A frozen graph, which has no signature: its ends are named, or else found.

use std::path::Path;

use litemill_ir::{Context, Function, Module, Result, Signature, Type, ensure, error};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::file::{decode, decode_text, map_file};
use super::import::{Bindings, Cut, import};
use super::library::Library;
use super::nodes::{Nodes, Port};
use super::{Model, Selection, proto};
use crate::DEFAULT_SIGNATURE;

/// Up to this version of the graph format, a placeholder's empty shape meant an unknown one.
const LAST_AMBIGUOUS_PRODUCER: i32 = 21;

pub fn read_graph_def(path: &Path, is_text: bool, selection: &Selection) -> Result<Model> {
    let bytes = map_file(path)?;
    let read = || {
        let graph: proto::Graph = if is_text { decode_text("Graph", &bytes)? } else { decode(bytes.clone())? };
        ensure!(!graph.node.is_empty(), "the graph has no nodes");
        let only_default = selection.signatures.iter().all(|name| name == DEFAULT_SIGNATURE);
        ensure!(only_default, "a GraphDef has no signatures; name its --input and --output");
        let library = Library::new(&graph)?;
        let nodes = Nodes::new(&graph.node, &[], &library);
        let (function, mut cut) = entry(&nodes, selection)?;
        if graph.versions.as_ref().is_some_and(|versions| (1..=LAST_AMBIGUOUS_PRODUCER).contains(&versions.producer)) {
            for (_, ty) in &mut cut.inputs {
                if let Type::Tensor(_, shape) = ty {
                    shape.take_if(|shape| shape.is_empty());
                }
            }
        }
        let mut functions = vec![function.with_graph(import(&nodes, &cut, &Bindings::default())?)];
        library.add_callees(&mut functions)?;
        Ok::<_, litemill_ir::Error>(Model { module: Module { functions, ..Module::default() }, ..Model::default() })
    };
    read().context(path.display())
}

/// The type that a node gives one of its outputs. Only a placeholder has a shape.
pub fn declared_type(nodes: &Nodes, port: Port) -> Result<Type> {
    let details = nodes.details(port.node)?;
    let element = details.types().nth(port.output);
    let element =
        element.ok_or_else(|| error!("the type of output {} is not known", port.output).at(&nodes.loc(port.node)))?;
    let shape = details.attrs.get("shape").ok().flatten().filter(|_| nodes.op(port.node).starts_with("Placeholder"));
    Ok(Type::Tensor(element.clone(), shape))
}

/// The function between the selected nodes. By default, from the placeholders to the nodes that nothing uses.
pub fn entry(nodes: &Nodes, selection: &Selection) -> Result<(Function, Cut)> {
    let named = |names: &[String]| {
        names.iter().map(|name| Ok((name.into(), nodes.port(name)?))).collect::<Result<Vec<(SmolStr, _)>>>()
    };
    let whole = |node: usize| (SmolStr::from(nodes.name(node)), Port { node, output: 0 });
    let (mut inputs, mut outputs) = (named(&selection.inputs)?, named(&selection.outputs)?);
    for ends in [&selection.inputs, &selection.outputs] {
        ensure!((0..ends.len()).all(|i| !ends[..i].contains(&ends[i])), "a node is named twice in {ends:?}");
    }
    if outputs.is_empty() {
        let used = (0..nodes.len()).map(|node| Ok(nodes.inputs(node)?.nodes())).collect::<Result<Vec<_>>>()?;
        let used: FxHashSet<usize> = used.into_iter().flatten().collect();
        let is_result = |&node: &usize| {
            let has_value = || declared_type(nodes, Port { node, output: 0 }).is_ok();
            !used.contains(&node) && !matches!(nodes.op(node), "Const" | "Placeholder") && has_value()
        };
        outputs = (0..nodes.len()).filter(is_result).map(whole).collect();
        ensure!(!outputs.is_empty(), "the graph has no plain result; name one with --output");
    }

    let roots = outputs.iter().map(|(_, port)| port.node).collect();
    let seen = nodes.reachable(roots, |node| inputs.iter().any(|(_, port)| port.node == node))?;
    inputs.extend((0..nodes.len()).filter(|&node| seen.contains(&node) && nodes.op(node) == "Placeholder").map(whole));

    let names = |ends: &[(SmolStr, Port)]| ends.iter().map(|(name, _)| name.clone()).collect();
    let signature = Some(Signature { inputs: names(&inputs), outputs: names(&outputs), aliases: Vec::new() });
    let cut = Cut {
        inputs: inputs.iter().map(|&(_, port)| Ok((port, declared_type(nodes, port)?))).collect::<Result<_>>()?,
        outputs: outputs.iter().map(|&(_, port)| port).collect(),
        targets: Vec::new(),
    };
    Ok((Function { name: DEFAULT_SIGNATURE.into(), signature, ..Function::default() }, cut))
}
