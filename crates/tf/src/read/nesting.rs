//! Finds the branches and loops of a TF1 graph, which shows them only by `Switch`, `Merge`, `Enter` and `Exit`.

use litemill_ir::{Result, bail, ensure, error};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::import::Cut;
use super::nodes::{Nodes, Port};

/// What a node does for control flow.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Switch,
    Merge,
    Enter,
    Exit,
    /// Passes on its operand.
    Forward,
    Plain,
}

impl Role {
    pub fn of(op: &str) -> Role {
        match op.strip_prefix("Ref").unwrap_or(op) {
            "Switch" => Role::Switch,
            "Merge" => Role::Merge,
            "Enter" => Role::Enter,
            "Exit" => Role::Exit,
            "LoopCond" | "NextIteration" => Role::Forward,
            _ => Role::Plain,
        }
    }
}

/// One level of nesting.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Level {
    Branch { predicate: Port, taken: bool },
    Loop { frame: SmolStr },
}

/// The `Merge` nodes that end one conditional, each with its input when the predicate is false and when it is true.
pub struct Conditional {
    pub predicate: Port,
    pub merges: Vec<(usize, [Port; 2])>,
}

#[derive(Default)]
pub struct Loop {
    pub condition: Option<Port>,
    /// The `Merge` of each variable, with its first value and its next.
    pub variables: Vec<(usize, [Port; 2])>,
    pub exits: Vec<usize>,
}

#[derive(Default)]
pub struct Nesting {
    /// The levels around each node, outermost first. A `Switch`, an `Enter` and an `Exit` count as outside.
    levels: FxHashMap<usize, Vec<Level>>,
    pub conditionals: Vec<Conditional>,
    pub conditional_of: FxHashMap<usize, usize>,
    pub loops: FxHashMap<SmolStr, Loop>,
    pub loop_of: FxHashMap<usize, SmolStr>,
}

impl Nesting {
    pub fn find(nodes: &Nodes, cut: &Cut) -> Result<Nesting> {
        let mut nesting = Nesting::default();
        if (0..nodes.len()).all(|node| Role::of(nodes.op(node)) == Role::Plain) {
            return Ok(nesting);
        }
        // The edge that closes a loop is left out of the order, and where it starts becomes one more root.
        let is_back_edge = |node: &usize| nodes.op(*node).ends_with("NextIteration");
        let mut roots = cut.roots();
        let order = loop {
            let mut found = Vec::new();
            let order = nodes.order(&roots, |node| {
                let (back, forward): (Vec<_>, _) = cut.needs(nodes, node)?.into_iter().partition(is_back_edge);
                found.extend(back.into_iter().filter(|node| !roots.contains(node)));
                Ok(forward)
            })?;
            if found.is_empty() {
                break order;
            }
            roots.extend(found);
        };
        // How many conditionals lie before each node. Merges that depend on one another cannot share a conditional.
        let mut generations: FxHashMap<usize, FxHashMap<Port, usize>> = FxHashMap::default();
        let mut groups = FxHashMap::default();
        for node in order {
            let mut before: FxHashMap<Port, usize> = FxHashMap::default();
            for (&predicate, &count) in
                cut.needs(nodes, node)?.iter().filter_map(|needed| generations.get(needed)).flatten()
            {
                before.entry(predicate).and_modify(|most| *most = count.max(*most)).or_insert(count);
            }
            let ends = nesting.place(nodes, cut, node).map_err(|error| error.at(&nodes.loc(node)))?;
            if let Some((predicate, sides)) = ends {
                let generation = *before.entry(predicate).and_modify(|count| *count += 1).or_insert(1);
                let group =
                    *groups.entry((predicate, generation, nesting.levels[&node].clone())).or_insert_with(|| {
                        nesting.conditionals.push(Conditional { predicate, merges: Vec::new() });
                        nesting.conditionals.len() - 1
                    });
                nesting.conditionals[group].merges.push((node, sides));
                nesting.conditional_of.insert(node, group);
            }
            generations.insert(node, before);
        }
        Ok(nesting)
    }

    pub fn depth(&self, node: usize) -> usize {
        self.levels.get(&node).map_or(0, Vec::len)
    }

    /// The levels around a value.
    pub fn levels_of(&self, nodes: &Nodes, port: Port) -> Result<Vec<Level>> {
        let Some(mut levels) = self.levels.get(&port.node).cloned() else { return Ok(Vec::new()) };
        match Role::of(nodes.op(port.node)) {
            Role::Enter => levels.push(Level::Loop { frame: nodes.details(port.node)?.attrs.get("frame_name")? }),
            Role::Switch if nodes.op(nodes.input(port.node, 1)?.node) != "LoopCond" => {
                levels.push(Level::Branch { predicate: self.predicate(nodes, port.node)?, taken: port.output == 1 });
            }
            _ => (),
        }
        Ok(levels)
    }

    fn predicate(&self, nodes: &Nodes, switch: usize) -> Result<Port> {
        let mut port = nodes.input(switch, 1)?;
        while nodes.op(port.node) == "Identity" && self.depth(nodes.input(port.node, 0)?.node) == self.depth(port.node)
        {
            port = nodes.input(port.node, 0)?;
        }
        Ok(port)
    }

    /// Records where a node is. For the `Merge` of a conditional, gives the predicate and the two sides.
    fn place(&mut self, nodes: &Nodes, cut: &Cut, node: usize) -> Result<Option<(Port, [Port; 2])>> {
        if cut.feeds(node) {
            return Ok(None);
        }
        let (inputs, role) = (nodes.inputs(node)?, Role::of(nodes.op(node)));
        let is_loop_variable = inputs.data.iter().any(|port| nodes.op(port.node).ends_with("NextIteration"));
        if role == Role::Merge && !is_loop_variable {
            let [a, b] = inputs.data[..] else {
                bail!(
                    "a Merge of {} inputs is neither a branch nor a loop, so its result is not defined",
                    inputs.data.len()
                )
            };
            let (mut levels, mut other) = (self.levels_of(nodes, a)?, self.levels_of(nodes, b)?);
            return match (levels.pop(), other.pop()) {
                (Some(Level::Branch { predicate, taken }), last)
                    if levels == other && last == Some(Level::Branch { predicate, taken: !taken }) =>
                {
                    self.levels.insert(node, levels);
                    Ok(Some((predicate, if taken { [b, a] } else { [a, b] })))
                }
                _ => bail!("this Merge does not join the two sides of one Switch"),
            };
        }

        let mut levels = Vec::new();
        // Waiting for a Switch says nothing of which side is meant.
        let waited = inputs.control.iter().map(|&node| match Role::of(nodes.op(node)) {
            Role::Switch => Ok(self.levels.get(&node).cloned().unwrap_or_default()),
            _ => self.levels_of(nodes, Port { node, output: 0 }),
        });
        for around in inputs.data.iter().map(|&port| self.levels_of(nodes, port)).chain(waited) {
            let around = around?;
            ensure!(
                around.starts_with(&levels) || levels.starts_with(&around),
                "its inputs are in different branches or loops"
            );
            levels = if around.len() > levels.len() { around } else { levels };
        }
        if role == Role::Merge || role == Role::Exit || nodes.op(node) == "LoopCond" {
            let Some(Level::Loop { frame }) = levels.last().cloned() else { bail!("it is not directly inside a loop") };
            let own = self.loops.entry(frame.clone()).or_default();
            match (role, &inputs.data[..]) {
                (Role::Merge, &[a, b]) => {
                    own.variables.push((node, if Role::of(nodes.op(a.node)) == Role::Enter { [a, b] } else { [b, a] }))
                }
                (Role::Exit, _) => {
                    own.exits.push(node);
                    self.loop_of.insert(node, frame);
                    levels.pop();
                }
                (Role::Forward, _) => own.condition = Some(Port { node, output: 0 }),
                _ => return Err(error!("a loop's Merge must have two inputs")),
            }
        }
        self.levels.insert(node, levels);
        Ok(None)
    }
}
