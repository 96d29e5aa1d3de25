//! A SavedModel's folder: its signatures, its variables and the op that initializes it.

use std::path::Path;

use litemill_ir::{Attr, Context, Effect, Function, Module, Result, Signature, Type, attrs, bail, ensure, error};
use litemill_tensor::Tensor;
use rustc_hash::FxHashSet;

use super::file::{decode, decode_text, map_file};
use super::import::{Bindings, Cut, import, reference_type, tf_op};
use super::library::Library;
use super::nodes::{Nodes, Port};
use super::variables::Restorer;
use super::{Model, Selection, graph_def, proto, values};
use crate::DEFAULT_SIGNATURE;

const INIT_SIGNATURE: &str = "__saved_model_init_op";

/// The attribute of a module that names the function to run once before any other.
pub const INITIALIZER: &str = "tf.initializer";

/// The attribute of a module that gives the folder of its assets.
pub const ASSETS: &str = "tf.assets";

pub fn read_saved_model(folder: &Path, selection: &Selection) -> Result<Model> {
    let path =
        ["saved_model.pb", "saved_model.pbtxt"].map(|name| folder.join(name)).into_iter().find(|path| path.exists());
    let path = path.ok_or_else(|| error!("{}: there is no saved_model.pb in this folder", folder.display()))?;
    let in_file = path.display();
    ensure!(
        selection.inputs.is_empty() || !selection.outputs.is_empty(),
        "{in_file}: to cut it at --input, give --output too"
    );
    let bytes = map_file(&path)?;
    let saved = if path.ends_with("saved_model.pb") { decode(bytes) } else { decode_text("SavedModel", &bytes) };
    let mut meta = saved.and_then(serving_graph).context(&in_file)?;
    let graph = meta.graph_def.take().unwrap_or_default();
    let library = Library::new(&graph).context(&in_file)?;
    let nodes = Nodes::new(&graph.node, &[], &library);

    let mut entries = match selection.outputs.is_empty() {
        true => signatures(&meta, &nodes, &library, &selection.signatures),
        false => graph_def::entry(&nodes, selection).map(|entry| vec![entry]),
    }
    .context(&in_file)?;
    let mut module = Module::default();
    let targets = initializers(&meta)
        .iter()
        .map(|name| Ok(nodes.port(name)?.node))
        .collect::<Result<Vec<_>>>()
        .context(&in_file)?;
    if !targets.is_empty() {
        module.attrs.set(INITIALIZER, Attr::Function(INIT_SIGNATURE.into()));
        entries
            .push((Function { name: INIT_SIGNATURE.into(), ..Function::default() }, Cut { targets, ..Cut::default() }));
    }

    let needed = reachable(&nodes, &entries).context(&in_file)?;
    let mut restorer = Restorer::new(folder.join("variables").join("variables"));
    let restored = match (&meta.object_graph_def, &meta.saver_def) {
        (Some(objects), _) => restorer.by_objects(&nodes, &needed, objects)?,
        (None, Some(saver)) => restorer.by_saver(&nodes, &needed, &saver.restore_op_name)?,
        (None, None) => Vec::new(),
    };
    let mut bindings = assets(&meta, &nodes).context(&in_file)?;
    if !bindings.is_empty() {
        module.attrs.set(ASSETS, smol_str::SmolStr::from(folder.join("assets").to_string_lossy()));
    }
    let mut named = FxHashSet::default();
    for (node, variable) in restored {
        let handle = tf_op("VarHandleOp", attrs! { variable: variable.name }, Effect::None);
        let is_resource = nodes.op(node) == "VarHandleOp";
        let ty = if is_resource {
            Type::Tensor(values::element_type(proto::DataType::DtResource.into()), None)
        } else {
            reference_type()
        };
        bindings.insert(node, (handle, ty));
        module.variables.extend(named.insert(variable.name.clone()).then_some(variable));
    }
    for (function, cut) in entries {
        module.functions.push(function.with_graph(import(&nodes, &cut, &bindings).context(&in_file)?));
    }
    library.add_callees(&mut module.functions).context(&in_file)?;
    Ok(Model { module, checksums: restorer.into_checksums() })
}

/// The graph with the tag `serve` and the fewest others, or the only one.
fn serving_graph(saved: proto::SavedModel) -> Result<proto::MetaGraph> {
    let tags = |meta: &proto::MetaGraph| meta.meta_info_def.as_ref().map(|info| info.tags.clone()).unwrap_or_default();
    let all: Vec<_> = saved.meta_graphs.iter().map(tags).collect();
    ensure!(!all.is_empty(), "the file holds no graph");
    let serving =
        saved.meta_graphs.into_iter().filter(|meta| all.len() == 1 || tags(meta).iter().any(|tag| tag == "serve"));
    serving
        .min_by_key(|meta| tags(meta).len())
        .ok_or_else(|| error!("no graph has the tag 'serve'; the tags are {all:?}"))
}

fn signatures(
    meta: &proto::MetaGraph,
    nodes: &Nodes,
    library: &Library,
    wanted: &[String],
) -> Result<Vec<(Function, Cut)>> {
    let mut all: Vec<_> = meta.signature_def.iter().filter(|entry| !entry.key.starts_with("__saved_model_")).collect();
    all.sort_by_key(|entry| (entry.key != DEFAULT_SIGNATURE, &entry.key));
    ensure!(
        !all.is_empty(),
        "the model has no signature; save it with `signatures=`, or name its --input and --output"
    );
    let names = all.iter().map(|entry| entry.key.as_str()).collect::<Vec<_>>().join(", ");
    if let Some(missing) = wanted.iter().find(|name| all.iter().all(|entry| entry.key != **name)) {
        bail!("there is no signature '{missing}'; the model has: {names}");
    }
    let read = |entry: &&proto::meta_graph::SignatureEntry| {
        let (signature, cut) = signature(&entry.value.clone().unwrap_or_default(), nodes, library)
            .context(format_args!("in the signature '{}'", entry.key))?;
        Ok((Function { name: entry.key.as_str().into(), signature: Some(signature), ..Function::default() }, cut))
    };
    all.iter().filter(|entry| wanted.is_empty() || wanted.contains(&entry.key)).map(read).collect()
}

fn signature(stored: &proto::Signature, nodes: &Nodes, library: &Library) -> Result<(Signature, Cut)> {
    let resolve = |entries: &[proto::signature::EndpointEntry]| {
        let resolved = entries.iter().map(|entry| {
            let endpoint = entry.value.clone().unwrap_or_default();
            ensure!(!endpoint.name.is_empty(), "'{}' is sparse or ragged; LiteRT takes only dense tensors", entry.key);
            let shape = endpoint.tensor_shape.as_ref().map(values::shape).transpose()?.flatten();
            let port = nodes.port(&endpoint.name)?;
            let ty = if shape.is_some() {
                Type::Tensor(values::element_type(endpoint.dtype), shape)
            } else {
                graph_def::declared_type(nodes, port)?
            };
            Ok((entry.key.as_str().into(), (port, ty)))
        });
        let mut resolved: Vec<(smol_str::SmolStr, (Port, Type))> = resolved.collect::<Result<_>>()?;
        resolved.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(resolved)
    };
    let (mut inputs, outputs) = (resolve(&stored.inputs)?, resolve(&stored.outputs)?);
    if let Some(order) = outputs
        .first()
        .filter(|_| inputs.len() > 1)
        .and_then(|(_, (port, _))| declared_order(nodes, library, port.node))
    {
        inputs.sort_by_key(|(_, (port, _))| order.iter().position(|declared| declared == port));
    }
    let ((input_names, inputs), (output_names, outputs)): (_, (_, Vec<_>)) =
        (inputs.into_iter().unzip(), outputs.into_iter().unzip());
    let cut = Cut { inputs, outputs: outputs.into_iter().map(|(port, _)| port).collect(), targets: Vec::new() };
    Ok((Signature { inputs: input_names, outputs: output_names, aliases: Vec::new() }, cut))
}

/// A TF2 signature wraps the user's function. It takes its inputs sorted, and passes them on in the user's order.
fn declared_order(nodes: &Nodes, library: &Library, call: usize) -> Option<Vec<Port>> {
    let Attr::Function(name) = nodes.details(call).ok()?.attrs.find("f")? else { return None };
    let (wrapper, ports) = (library.decode(name).ok()?, nodes.inputs(call).ok()?.data);
    let inner = wrapper.node_def.iter().find(|node| node.op.ends_with("PartitionedCall"))?;
    let arguments = wrapper.signature?.input_arg;
    Some(
        inner
            .input
            .iter()
            .filter_map(|name| ports.get(arguments.iter().position(|arg| arg.name == *name)?))
            .copied()
            .collect(),
    )
}

fn collections<'m>(meta: &'m proto::MetaGraph, keys: &'m [&str]) -> impl Iterator<Item = &'m proto::Collection> {
    meta.collection_def.iter().filter(|entry| keys.contains(&entry.key.as_str())).flat_map(|entry| &entry.value)
}

/// The nodes to run once after loading.
fn initializers(meta: &proto::MetaGraph) -> Vec<String> {
    let current = meta.signature_def.iter().filter(|entry| entry.key == INIT_SIGNATURE).flat_map(|entry| &entry.value);
    let current =
        current.flat_map(|signature| &signature.outputs).flat_map(|entry| &entry.value).map(|endpoint| &endpoint.name);
    let older = collections(meta, &["saved_model_main_op", "legacy_init_op"])
        .flat_map(|c| &c.node_list)
        .flat_map(|list| &list.value);
    current.chain(older).cloned().collect()
}

/// The loader feeds the path of each asset to a node of its own.
fn assets(meta: &proto::MetaGraph, nodes: &Nodes) -> Result<Bindings> {
    let older = collections(meta, &["saved_model_assets"]).flat_map(|c| &c.any_list).flat_map(|list| &list.value);
    let all = meta.asset_file_def.iter().cloned().map(Ok).chain(older.map(|packed| decode(packed.value.clone())));
    let bind = |asset: Result<proto::Asset>| {
        let asset = asset?;
        let path = Tensor::strings(&[], vec![asset.filename.into()]);
        let op = tf_op("Asset", attrs! { filename: path }, Effect::None);
        Ok((nodes.port(&asset.tensor_info.unwrap_or_default().name)?.node, (op, Type::of(&path))))
    };
    all.map(bind).collect()
}

/// The nodes that any of the entries needs, sorted.
fn reachable(nodes: &Nodes, entries: &[(Function, Cut)]) -> Result<Vec<usize>> {
    let mut all = Vec::new();
    for (_, cut) in entries {
        all.extend(nodes.reachable(cut.roots(), |node| cut.feeds(node))?);
    }
    all.sort_unstable();
    all.dedup();
    Ok(all)
}
