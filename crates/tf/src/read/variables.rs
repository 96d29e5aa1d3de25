//! Finds which tensor of the checkpoint each variable of the graph holds. Their names do not tell.

use std::path::PathBuf;

use litemill_ir::{Attr, Result, Type, Variable, ensure, error};
use litemill_tensor::Tensor;

use super::checkpoint::{Checkpoint, Checksums};
use super::file::decode;
use super::nodes::Nodes;
use super::{proto, values};

const OBJECTS_KEY: &str = "_CHECKPOINTABLE_OBJECT_GRAPH";
const VALUE_SUFFIX: &str = "/.ATTRIBUTES/VARIABLE_VALUE";

/// A checkpoint that is opened if a variable turns out to be needed.
pub struct Restorer {
    prefix: PathBuf,
    checkpoint: Option<Checkpoint>,
}

impl Restorer {
    pub fn new(prefix: PathBuf) -> Restorer {
        Restorer { prefix, checkpoint: None }
    }

    fn tensor(&mut self, key: &str) -> Result<Tensor> {
        match &mut self.checkpoint {
            Some(checkpoint) => checkpoint.tensor(key),
            None => self.checkpoint.insert(Checkpoint::open(&self.prefix)?).tensor(key),
        }
    }

    pub fn into_checksums(self) -> Checksums {
        self.checkpoint.map(|checkpoint| checkpoint.checksums).unwrap_or_default()
    }

    /// TF2: the last inputs of a call are the objects that its function captured.
    pub fn by_objects(
        &mut self,
        nodes: &Nodes,
        needed: &[usize],
        objects: &proto::Objects,
    ) -> Result<Vec<(usize, Variable)>> {
        let mut captured = Vec::new();
        for &call in needed.iter().filter(|&&node| nodes.op(node).ends_with("PartitionedCall")) {
            let Some(Attr::Function(name)) = nodes.details(call)?.attrs.find("f") else { continue };
            let function = objects.concrete_functions.iter().find(|entry| entry.key == *name);
            let ids =
                function.and_then(|entry| entry.value.as_ref()).map_or(&[][..], |captures| &captures.bound_inputs);
            for (port, &id) in nodes.inputs(call)?.data.iter().rev().zip(ids.iter().rev()) {
                let variable = objects.nodes.get(id as usize).and_then(|object| object.variable.as_ref());
                captured.extend(variable.map(|variable| (port.node, id as usize, variable)));
            }
        }
        if captured.is_empty() {
            return Ok(Vec::new());
        }
        captured.sort_by_key(|&(node, id, _)| (id, node));
        captured.dedup_by_key(|(node, ..)| *node);
        let saved: proto::CheckpointObjects =
            decode(self.tensor(OBJECTS_KEY)?.string_values().pop().unwrap_or_default())?;
        let mut bound: Vec<(usize, Variable)> = Vec::new();
        for (node, id, declared) in captured {
            let mut attributes = saved.nodes.get(id).into_iter().flat_map(|object| &object.attributes);
            let Some(key) = attributes.find(|saved| saved.name == "VARIABLE_VALUE").map(|saved| &saved.checkpoint_key)
            else {
                continue;
            };
            let shape = declared.shape.as_ref().map(values::shape).transpose()?.flatten();
            let ty = Type::Tensor(values::element_type(declared.dtype), shape);
            bound.push((node, variable(key.trim_end_matches(VALUE_SUFFIX), ty, self.tensor(key)?)?));
        }
        Ok(bound)
    }

    /// TF1: follow what the saver would assign to each variable back to the op that reads the checkpoint.
    pub fn by_saver(&mut self, nodes: &Nodes, needed: &[usize], restore: &str) -> Result<Vec<(usize, Variable)>> {
        let mut bound = Vec::new();
        for assign in nodes.order(&[nodes.port(restore)?.node], |node| Ok(nodes.inputs(node)?.nodes()))? {
            if !matches!(nodes.op(assign), "Assign" | "AssignVariableOp") {
                continue;
            }
            let (target, mut source) = (nodes.input(assign, 0)?.node, nodes.input(assign, 1)?);
            while nodes.op(source.node) == "Identity" {
                source = nodes.input(source.node, 0)?;
            }
            if nodes.op(source.node) != "RestoreV2" || !needed.contains(&target) {
                continue;
            }
            let text = |input: usize| {
                let all: Tensor = nodes.details(nodes.input(source.node, input)?.node)?.attrs.get("value")?;
                let own = all
                    .string_values()
                    .into_iter()
                    .nth(source.output)
                    .ok_or_else(|| error!("a restored tensor has no name"))?;
                Ok(String::from_utf8_lossy(&own).into_owned())
            };
            let (key, part): (String, String) = (text(1)?, text(2)?);
            let value = slice(self.tensor(&key)?, &part)
                .ok_or_else(|| error!("'{part}' is not a slice of the variable '{key}'"))?;
            let shape = nodes
                .details(target)?
                .attrs
                .get("shape")
                .ok()
                .flatten()
                .filter(|shape: &litemill_ir::Shape| !shape.is_empty());
            let ty = Type::Tensor(litemill_ir::ElementType::Plain(value.dtype()), shape);
            bound.push((target, variable(nodes.name(target), ty, value)?));
        }
        Ok(bound)
    }
}

fn variable(name: &str, declared: Type, initial: Tensor) -> Result<Variable> {
    let found = Type::of(&initial);
    ensure!(
        declared.is_compatible(&found),
        "the variable '{name}' is {declared} in the graph, but {found} in the checkpoint"
    );
    Ok(Variable { name: name.into(), ty: if declared.shape().is_some() { declared } else { found }, initial })
}

/// Takes a part written as the whole shape and then, for each axis, `start,length` or `-`: `4 2 0,2:-`.
fn slice(whole: Tensor, part: &str) -> Option<Tensor> {
    let mut extents =
        part.rsplit(' ').next()?.split(':').enumerate().filter(|(_, extent)| !matches!(*extent, "" | "-"));
    extents.try_fold(whole, |tensor, (axis, extent)| {
        let (start, length) = extent.split_once(',')?;
        let (start, length): (usize, usize) = (start.parse().ok()?, length.parse().ok()?);
        (start.checked_add(length)? <= *tensor.shape().get(axis)?).then(|| tensor.slice(axis, start, length, 1))
    })
}
