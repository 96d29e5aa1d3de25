//! Reads a subgraph as the body of a function, or as a region.

use std::cell::Cell;

use litemill_ir::flatbuffer::Spot;
use litemill_ir::ops::Terminator;
use litemill_ir::{
    Attrs, Block, Context, Effect, Foreign, Function, Graph, Loc, Op, Place, Result, Signature, Value, attrs, ensure,
    error,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::tensors::Described;
use super::{File, Port, item};
use crate::builtins::{BLANK, Builtin, CONSTANT, CUSTOM, NO_VALUE, SECOND_UNION, YIELD};
use crate::dialect::*;
use crate::schema::{Field, OPERATOR, OPTIONS_SLOTS};

/// How deep control flow may be nested. A subgraph that runs itself goes past any depth.
const MAX_DEPTH: usize = 32;

/// The position of a tensor that is left out.
const OMITTED: usize = u32::MAX as usize;

pub struct Subgraph<'a, 'f> {
    pub(super) file: &'a File<'f>,
    pub(super) tensors: Vec<Spot<'f>>,
    pub(super) is_in_extra: Cell<bool>,
    table: Spot<'f>,
    depth: usize,
    /// What each tensor holds by now.
    values: FxHashMap<usize, Value>,
}

impl<'a, 'f> Subgraph<'a, 'f> {
    pub(super) fn new(file: &'a File<'f>, index: usize, depth: usize) -> Result<Self> {
        ensure!(depth < MAX_DEPTH, "it runs itself, or is nested more than {MAX_DEPTH} deep");
        let table = item(&file.subgraphs, index, "subgraph")?;
        file.is_read[index].set(true);
        let tensors = file.list(table, 0, Spot::follow)?;
        Ok(Subgraph { file, tensors, is_in_extra: false.into(), table, depth, values: FxHashMap::default() })
    }

    fn positions(&self, table: Spot<'f>, slot: usize) -> Result<Vec<usize>> {
        self.file.list(table, slot, |position| position.number(4))
    }

    pub(super) fn function(mut self, ports: &[Vec<Port>]) -> Result<(Function, Signature)> {
        let (mut function, mut ends) =
            (Function::default(), [self.positions(self.table, 1)?, self.positions(self.table, 2)?]);
        let mut names = [Vec::new(), Vec::new()];
        for (side, key) in [INPUT_NOTES, OUTPUT_NOTES].into_iter().enumerate() {
            let mut unmatched = ports.get(side).cloned().unwrap_or_default();
            self.file.spend(unmatched.len() * ends[side].len())?;
            let mut named = |&end: &usize| Some(unmatched.remove(unmatched.iter().position(|port| port.1 == end)?).0);
            let mut given = Vec::from_iter(ends[side].iter().map(&mut named));
            // A signature may also name a tensor that its subgraph does not list.
            for (name, tensor) in unmatched {
                ensure!(side == 1, "the input '{name}' of its signature is not one of its own");
                given.push(Some(name));
                ends[side].push(tensor);
            }
            let tensors = ends[side].iter().map(|&end| self.tensor(end, side == 1)).collect::<Result<Vec<_>>>()?;
            let notes = |tensor: &Described| {
                if side == 0 {
                    tensor.named_notes()
                } else {
                    attrs! { name: tensor.name }
                }
            };
            function.attrs.set(key, Vec::from_iter(tensors.iter().map(notes)));
            names[side].extend(given.into_iter().zip(tensors).map(|(given, tensor)| given.unwrap_or(tensor.name)));
        }
        function.attrs.set(SUBGRAPH_NAME, self.file.name(self.table, 4)?);
        self.fill(&mut function.graph, Graph::ENTRY, &ends[1], Terminator::Return.into())?;

        let numbered = Signature::numbered(ends[0].len(), ends[1].len());
        let usable = |names: Vec<SmolStr>, otherwise| {
            let distinct = FxHashSet::from_iter(names.iter().filter(|name| !name.is_empty())).len();
            if distinct == names.len() { names } else { otherwise }
        };
        let [inputs, outputs] = names;
        let (inputs, outputs) = (usable(inputs, numbered.inputs), usable(outputs, numbered.outputs));
        Ok((function, Signature { inputs, outputs, aliases: Vec::new() }))
    }

    fn region(&self, graph: &mut Graph, index: usize, owner: &Builtin) -> Result<Block> {
        let (block, last) =
            (graph.add_block(), if owner.name.starts_with("tfl.") { YIELD } else { "stablehlo.return" });
        let mut inner = Subgraph::new(self.file, index, self.depth + 1)?;
        inner.fill(graph, block, &inner.positions(inner.table, 2)?, foreign(last, Attrs::default(), Effect::Write))?;
        Ok(block)
    }

    fn fill(&mut self, graph: &mut Graph, block: Block, outputs: &[usize], last: Op) -> Result<()> {
        for input in self.positions(self.table, 1)? {
            let tensor = self.tensor(input, false).context("an input")?;
            self.values.insert(input, graph.add_argument(block, tensor.ty));
        }
        for (index, operator) in self.file.list(self.table, 3, Spot::follow)?.into_iter().enumerate() {
            self.operator(graph, block, operator).context(format_args!("operator {index}"))?;
        }
        let results = self.operands(graph, block, outputs).context("an output")?;
        graph.add_node(Place::End(block), last, &results, [], &[], Loc::Unknown);
        Ok(())
    }

    /// A tensor that nothing has computed gets a node when it is first used.
    fn operands(&mut self, graph: &mut Graph, block: Block, positions: &[usize]) -> Result<Vec<Value>> {
        for &position in positions {
            if self.values.contains_key(&position) {
                continue;
            }
            let tensor = match position {
                OMITTED => Described { name: SmolStr::default(), ty: NONE, value: None, notes: Attrs::default() },
                _ => self.tensor(position, false)?,
            };
            let (name, attrs) = match &tensor.value {
                Some(value) => (CONSTANT, attrs! { value: *value }),
                None => (if position == OMITTED { NO_VALUE } else { BLANK }, Attrs::default()),
            };
            let op = Foreign { name: SmolStr::new_static(name), attrs, effect: Effect::Read };
            self.add(graph, block, op, &[], &[], vec![(position, tensor)]);
        }
        Ok(positions.iter().map(|position| self.values[position]).collect())
    }

    fn add(
        &mut self,
        graph: &mut Graph,
        block: Block,
        mut op: Foreign,
        operands: &[Value],
        regions: &[Block],
        results: Vec<(usize, Described)>,
    ) {
        let name = results.first().map(|(_, first)| first.name.clone()).filter(|name| !name.is_empty());
        let notes =
            results.iter().enumerate().map(|(i, (_, own))| if i == 0 { own.notes.clone() } else { own.named_notes() });
        let notes = Vec::from_iter(notes);
        if !notes.iter().all(Attrs::is_empty) {
            op.attrs.set(RESULT_NOTES, notes);
        }
        let (positions, types): (Vec<_>, Vec<_>) =
            results.into_iter().map(|(position, own)| (position, own.ty)).unzip();
        let node = graph.add_node(
            Place::End(block),
            op.into(),
            operands,
            types,
            regions,
            name.map_or(Loc::Unknown, Loc::Name),
        );
        self.values.extend(positions.into_iter().zip(graph[node].results().iter().copied()));
    }

    fn operator(&mut self, graph: &mut Graph, block: Block, table: Spot<'f>) -> Result<()> {
        let code = item(&self.file.codes, table.scalar(0, 4)?, "operator code")?;
        let number = (code.scalar(3, 4)? as i32).max((code.scalar(0, 1)? as i8).into());
        let builtin = Builtin::numbered(number).ok_or_else(|| error!("the builtin {number} is not known"))?;
        let (mut attrs, regions) = self.options(graph, builtin, table).context(builtin.name)?;
        if *builtin == CUSTOM {
            attrs.set(CUSTOM_CODE, self.file.name(code, 1)?);
        }
        let operands = self.operands(graph, block, &self.positions(table, 1)?)?;
        let version = code.field(2)?.map_or(Ok(1), |version| version.number(4))? as i32;
        if version != builtin.version(&attrs, &Vec::from_iter(operands.iter().map(|&x| graph[x].ty.clone()))) {
            attrs.set(VERSION, version);
        }
        let result = |position: usize| {
            let (tensor, holder) =
                (self.tensor(position, true)?, self.values.get(&position).and_then(|&x| graph[x].node()));
            let is_state = holder.is_some_and(|node| graph[node].op.name() == BLANK);
            ensure!(!is_state, "it writes the tensor '{}', which an earlier operator reads", tensor.name);
            Ok((position, tensor))
        };
        let results = self.positions(table, 2)?.into_iter().map(result).collect::<Result<_>>()?;
        let op = Foreign { name: SmolStr::new_static(builtin.name), attrs, effect: Effect::Write };
        self.add(graph, block, op, &operands, &regions, results);
        Ok(())
    }

    fn options(&self, graph: &mut Graph, builtin: &Builtin, table: Spot<'f>) -> Result<(Attrs, Vec<Block>)> {
        let (kind, fields) = builtin.options;
        let slot = OPTIONS_SLOTS[usize::from(kind / SECOND_UNION)];
        let is_own = kind != 0 && table.scalar(slot, 1)? == usize::from(kind % SECOND_UNION);
        let options = table.field(slot + 1)?.filter(|_| is_own).map(Spot::follow).transpose()?;
        let mut attrs = self.attrs(Some(table), OPERATOR)?;
        attrs.extend(self.attrs(options, fields)?);
        self.file.outside(table, 9)?.into_iter().for_each(|large| attrs.set(CUSTOM_OPTION, large));

        let mut subgraphs = Vec::new();
        for (slot, (_, field)) in fields.iter().enumerate() {
            let options = || options.ok_or_else(|| error!("its options are missing"));
            match field {
                Field::Region(_) => subgraphs.push(options()?.scalar(slot, 4)?),
                Field::Regions => subgraphs.extend(self.positions(options()?, slot)?),
                _ => (),
            }
        }
        let region = |index| self.region(graph, index, builtin).context(format_args!("subgraph {index}"));
        Ok((attrs, subgraphs.into_iter().map(region).collect::<Result<_>>()?))
    }
}

fn foreign(name: &'static str, attrs: Attrs, effect: Effect) -> Op {
    Foreign { name: SmolStr::new_static(name), attrs, effect }.into()
}
