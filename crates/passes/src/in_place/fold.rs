//! Replaces results by the constants, or the earlier values, that their lifts show them to be.

use litemill_ir::{
    Block, Dialects, Effect, ElementType, Function, Graph, Module, Node, Place, Result, Role, Supposing, Type, Value,
};
use litemill_tensor::Tensor;
use rustc_hash::FxHashSet;

use super::editor::Editor;
use super::facts::{Facts, Goal, Observer};

/// A constant may be this large, however small those that it is made of.
const FREE_BYTES: usize = 1 << 20;

/// Folds constants, and drops what nothing needs.
pub fn fold(module: &mut Module, dialects: Dialects, lifts: &dyn Supposing) -> Result<()> {
    rewrite(module, dialects, lifts, Goal::Constants)
}

/// The same, and drops ops that change nothing, branches that are not taken, and constants that repeat others.
pub fn canonicalize(module: &mut Module, dialects: Dialects, lifts: &dyn Supposing) -> Result<()> {
    rewrite(module, dialects, lifts, Goal::Shortcuts)?;
    super::merge(module, dialects, |graph, node| graph[node].operands().is_empty());
    Ok(())
}

fn rewrite(module: &mut Module, dialects: Dialects, lifts: &dyn Supposing, goal: Goal) -> Result<()> {
    let observer = Observer::new(module, dialects, lifts, goal);
    (0..module.functions.len()).try_for_each(|number| observer.observe(number))?;
    let facts = observer.facts.into_inner();
    for number in 0..module.functions.len() {
        if !module.functions[number].has_blocks() {
            let mut function = std::mem::take(&mut module.functions[number]);
            let editor = Editor { graph: &mut function.graph, dialects };
            let (functions, visible) = (&module.functions[..], FxHashSet::default());
            Folder { editor, facts: &facts, number, functions, goal, visible }.block(Graph::ENTRY);
            function.graph.remove_dead_code();
            module.functions[number] = function;
        }
    }
    Ok(())
}

struct Folder<'a> {
    editor: Editor<'a>,
    facts: &'a Facts,
    number: usize,
    /// This one is not among them for now.
    functions: &'a [Function],
    goal: Goal,
    visible: FxHashSet<Value>,
}

impl Folder<'_> {
    fn block(&mut self, block: Block) {
        let mut defined = self.editor.graph[block].arguments().to_vec();
        self.visible.extend(&defined);
        for node in self.editor.graph.body(block) {
            self.editor.graph[node].regions().to_vec().into_iter().for_each(|region| self.block(region));
            self.node(node);
            if self.editor.graph[node].block().is_some() {
                defined.extend(self.editor.graph[node].results());
                self.visible.extend(self.editor.graph[node].results());
            }
        }
        defined.iter().for_each(|value| _ = self.visible.remove(value));
    }

    fn node(&mut self, node: Node) {
        let data = &self.editor.graph[node];
        match self.editor.dialects.role(&data.op) {
            Role::Branch if self.goal == Goal::Shortcuts => _ = self.take_branch(node),
            Role::Plain if data.op.effect() == Effect::None && !data.operands().is_empty() => {
                for old in data.results().to_vec() {
                    let is_used = self.editor.graph[old].users().len() > 0;
                    if let Some(new) = is_used.then(|| self.earlier(old).or_else(|| self.constant(node, old))).flatten()
                    {
                        self.editor.substitute(node, old, new);
                    }
                }
                self.skip_producer(node);
            }
            _ => (),
        }
    }

    fn earlier(&self, value: Value) -> Option<Value> {
        let (graph, same) = (&self.editor.graph, self.facts.values.get(&(self.number, value))?.same_as?);
        // Integers are the same under another scale, but stand for other numbers.
        let is_alike =
            |ty: &Type| ty.is_compatible(&graph[same].ty) && ty.quantization() == graph[same].ty.quantization();
        (self.goal == Goal::Shortcuts && self.visible.contains(&same) && is_alike(&graph[value].ty)).then_some(same)
    }

    fn constant(&mut self, node: Node, result: Value) -> Option<Value> {
        let Editor { graph, dialects } = &mut self.editor;
        let value = self.facts.values.get(&(self.number, result))?.constant.clone()?;
        let Type::Tensor(ElementType::Plain(_), _) = graph[result].ty else { return None };
        let bytes = |ty: &Type| Tensor::size_of(ty.dtype()?, &ty.static_shape()?);
        let given: usize = graph[node].operands().iter().filter_map(|&operand| bytes(&graph[operand].ty)).sum();
        let (ty, loc) = (Type::of(&value), graph[node].loc.clone());
        (value.splat().is_some() || value.byte_len() <= FREE_BYTES.max(2 * given)).then_some(())?;
        let op = dialects.constant(&graph[node].op, value);
        let constant = graph.add_node(Place::Before(node), op, &[], [ty], &[], loc);
        Some(graph[constant].results()[0])
    }

    fn skip_producer(&mut self, node: Node) -> Option<()> {
        let earlier = self.facts.skips.get(&(self.number, node))?.filter(|earlier| self.visible.contains(earlier))?;
        let operands = [&[self.earlier(earlier).unwrap_or(earlier)], &self.editor.graph[node].operands()[1..]].concat();
        self.editor.graph.set_operands(node, &operands);
        Some(())
    }

    fn take_branch(&mut self, node: Node) -> Option<()> {
        let key = (self.number, node);
        let ran = self.facts.ran.get(&key).filter(|ran| ran.len() == 1 && !self.facts.failed.contains(&key))?;
        match *ran.iter().next()? {
            (number, Graph::ENTRY) if number == self.number => return None,
            (number, Graph::ENTRY) => _ = self.editor.inline_function(node, &self.functions[number]),
            (_, region) => self.editor.inline_region(node, region),
        }
        Some(())
    }
}
