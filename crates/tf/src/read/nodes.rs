//! The nodes of a graph or a function, with the names in their inputs resolved.

use std::cell::OnceCell;

use litemill_ir::{Attrs, ElementType, Error, Loc, Result, error};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{proto, values};
use crate::spec::Spec;

/// One output of one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Port {
    pub node: usize,
    pub output: usize,
}

pub struct Nodes<'p> {
    all: &'p [proto::Node],
    /// The arguments of a function are named like nodes, and numbered after them.
    by_name: FxHashMap<&'p str, usize>,
    details: Vec<OnceCell<Result<Details>>>,
    library: &'p super::library::Library,
}

/// What takes work to learn about a node.
pub struct Details {
    pub attrs: Attrs,
    /// Each named group of results. Absent for an op that TensorFlow does not have.
    pub outputs: Option<Vec<(smol_str::SmolStr, Vec<ElementType>)>>,
}

impl Details {
    /// The element type of each result.
    pub fn types(&self) -> impl Iterator<Item = &ElementType> {
        self.outputs.iter().flatten().flat_map(|(_, types)| types)
    }
}

#[derive(Default)]
pub struct Inputs {
    pub data: Vec<Port>,
    /// Nodes that must run first.
    pub control: Vec<usize>,
}

impl Inputs {
    pub fn nodes(&self) -> Vec<usize> {
        self.data.iter().map(|port| port.node).chain(self.control.iter().copied()).collect()
    }
}

impl<'p> Nodes<'p> {
    pub fn new(
        all: &'p [proto::Node],
        arguments: &'p [proto::op::Arg],
        library: &'p super::library::Library,
    ) -> Nodes<'p> {
        let names = all.iter().map(|node| node.name.as_str()).chain(arguments.iter().map(|arg| arg.name.as_str()));
        Nodes {
            all,
            by_name: names.zip(0..).collect(),
            details: all.iter().map(|_| OnceCell::new()).collect(),
            library,
        }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn name(&self, node: usize) -> &'p str {
        self.all.get(node).map_or("", |node| &node.name)
    }

    /// Empty for an argument.
    pub fn op(&self, node: usize) -> &'p str {
        self.all.get(node).map_or("", |node| &node.op)
    }

    pub fn is_call(&self, node: usize) -> bool {
        self.library.contains(self.op(node))
    }

    pub fn loc(&self, node: usize) -> Loc {
        Loc::Name(self.name(node).into())
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        self.by_name.get(name).copied().ok_or_else(|| error!("there is no node '{name}'"))
    }

    pub fn details(&self, node: usize) -> Result<&Details> {
        let cell = self.details.get(node).ok_or_else(|| error!("an argument is used as a node"))?;
        let details = cell.get_or_init(|| {
            let attrs = values::attrs(&self.all[node])?;
            let outputs = match Spec::of(self.op(node)) {
                _ if self.is_call(node) => {
                    let results = self.library.decode(self.op(node))?.signature.unwrap_or_default().output_arg;
                    Some(
                        results
                            .iter()
                            .map(|arg| (arg.name.as_str().into(), vec![values::element_type(arg.r#type)]))
                            .collect(),
                    )
                }
                Some(spec) => Some(
                    spec.outputs.iter().map(|o| Ok((o.name.into(), spec.types(o, &attrs)?))).collect::<Result<_>>()?,
                ),
                None => None,
            };
            Ok(Details { attrs, outputs })
        });
        details.as_ref().map_err(|error| error.clone().at(&self.loc(node)))
    }

    /// Resolves `node`, `node:1` or, within a function, `node:group:1`.
    pub fn port(&self, text: &str) -> Result<Port> {
        let bad = || error!("'{text}' does not name an output");
        let Some((name, rest)) = text.split_once(':') else { return Ok(Port { node: self.find(text)?, output: 0 }) };
        let (node, (group, index)) = (self.find(name)?, rest.split_once(':').unwrap_or(("", rest)));
        let mut output = usize::from(index.parse::<u16>().map_err(|_| bad())?);
        if let Some(groups) =
            (!group.is_empty()).then(|| self.details(node)).transpose()?.and_then(|d| d.outputs.as_ref())
        {
            let position =
                groups.iter().position(|(name, types)| name == group && output < types.len()).ok_or_else(bad)?;
            output += groups[..position].iter().map(|(_, types)| types.len()).sum::<usize>();
        }
        Ok(Port { node, output })
    }

    pub fn inputs(&self, node: usize) -> Result<Inputs> {
        let mut inputs = Inputs::default();
        for text in self.all.get(node).map_or(&[][..], |node| &node.input) {
            let here = |error: Error| error.at(&self.loc(node));
            match text.strip_prefix('^') {
                Some(name) => inputs.control.push(self.find(name).map_err(here)?),
                None => inputs.data.push(self.port(text).map_err(here)?),
            }
        }
        Ok(inputs)
    }

    pub fn input(&self, node: usize, index: usize) -> Result<Port> {
        self.inputs(node)?
            .data
            .get(index)
            .copied()
            .ok_or_else(|| error!("input {index} is missing").at(&self.loc(node)))
    }

    /// The nodes that `roots` need, short of those that are fed. Unlike [`Nodes::order`], it allows cycles.
    pub fn reachable(&self, roots: Vec<usize>, is_fed: impl Fn(usize) -> bool) -> Result<FxHashSet<usize>> {
        let (mut seen, mut stack) = (FxHashSet::default(), roots);
        while let Some(node) = stack.pop() {
            if !is_fed(node) && seen.insert(node) {
                stack.extend(self.inputs(node)?.nodes());
            }
        }
        Ok(seen)
    }

    /// The nodes that `roots` need, each after those that it needs.
    pub fn order(&self, roots: &[usize], mut needs: impl FnMut(usize) -> Result<Vec<usize>>) -> Result<Vec<usize>> {
        let mut finished: FxHashMap<usize, bool> = FxHashMap::default();
        let (mut order, mut stack) = (Vec::new(), Vec::from_iter(roots.iter().rev().map(|&root| (root, false))));
        while let Some((node, is_ready)) = stack.pop() {
            match finished.get(&node) {
                Some(true) => (),
                _ if is_ready => {
                    finished.insert(node, true);
                    order.push(node);
                }
                Some(false) => return Err(error!("the node depends on itself").at(&self.loc(node))),
                None => {
                    finished.insert(node, false);
                    stack.push((node, true));
                    stack.extend(needs(node)?.into_iter().rev().map(|needed| (needed, false)));
                }
            }
        }
        Ok(order)
    }
}
