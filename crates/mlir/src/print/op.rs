//! Writes ops and their regions, and names their values.

use std::borrow::Cow;

use litemill_ir::{Attr, Attrs, BLOCKS, Block, Graph, Loc, Node, Op, SUCCESSORS, Value};
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::Printer;
use crate::syntax;

/// Each value is named when it first appears.
#[derive(Default)]
pub(super) struct Names {
    of_values: Vec<Option<Name>>,
    arguments: u32,
    results: u32,
}

/// `%control_3#1`. Results that share a name each have a position and their count.
#[derive(Clone, Copy)]
struct Name {
    prefix: &'static &'static str,
    number: u32,
    position: u32,
    count: u32,
}

impl Names {
    pub fn new(graph: &Graph) -> Names {
        Names { of_values: vec![None; graph.value_count()], ..Names::default() }
    }

    fn add(&mut self, values: &[Value], prefix: &'static &'static str) {
        for (position, value) in (0..).zip(values) {
            self.of_values[value.index()] =
                Some(Name { prefix, number: self.results, position, count: values.len() as u32 });
        }
        self.results += u32::from(!values.is_empty());
    }
}

impl Printer<'_> {
    pub(super) fn node(&mut self, node: Node) {
        let (data, name) = (&self.graph[node], self.graph[node].op.name());
        self.start_line();
        for (index, &result) in data.results().iter().enumerate() {
            let own = self.name_of(result);
            if own.position == 0 {
                self.text(if index > 0 { ", " } else { "" });
                self.spell_name(own, ":", own.count);
            }
        }
        if !data.results().is_empty() {
            self.text(" = ");
        }
        let start = self.out.len();
        let short = syntax::find(self.syntax, name).filter(|_| !self.style.generic).and_then(|syntax| {
            self.text(name.strip_prefix("func.").filter(|_| self.is_in_function).unwrap_or(name));
            (syntax.write)(self, node)
        });
        if short.is_none() {
            self.out.truncate(start);
            self.generic_op(node);
        }
        self.location(node);
        self.text("\n");
    }

    fn location(&mut self, node: Node) {
        if let Loc::Name(name) = &self.graph[node].loc {
            self.list([" loc(", ")"], [name.as_bytes()], Self::string);
        }
    }

    pub(crate) fn generic_op(&mut self, node: Node) {
        self.string(self.graph[node].op.name().as_bytes());
        self.generic_tail(node, &[]);
    }

    /// What follows the name of an op in the generic form, without some attributes.
    pub fn generic_tail(&mut self, node: Node, omitted: &[&str]) {
        let (data, attrs) = (&self.graph[node], self.attrs_of(node));
        self.values(["(", ")"], data.operands());
        if let Some(Ok(successors)) = attrs.find(SUCCESSORS).map(|all| all.read::<Vec<usize>>(SUCCESSORS)) {
            self.list(["[", "]"], successors, Self::label);
        }
        let (properties, others): (SmallVec<[_; 8]>, SmallVec<[_; 8]>) = attrs
            .iter()
            .filter(|(name, _)| *name != SUCCESSORS && !omitted.contains(&name.as_str()))
            .partition(|(name, _)| self.is_property(data.op.name(), name));
        self.entries([" <{", "}>"], properties.into_iter());
        if !data.regions().is_empty() {
            self.list([" (", ")"], data.regions(), |p, &region| p.region(region, true));
        }
        self.entries([" {", "}"], others.into_iter());
        self.text(" : ");
        self.signature(node);
    }

    fn is_property(&self, op: &str, name: &SmolStr) -> bool {
        match syntax::find(self.syntax, op).and_then(|syntax| (syntax.properties)(op)) {
            Some(known) => known.contains(&name.as_str()),
            None => self.layout.properties.get(op).is_some_and(|learned| learned.contains(name)),
        }
    }

    /// The types of a node's operands and results, as those of a function.
    pub fn signature(&mut self, node: Node) {
        let graph = self.graph;
        let ty = |&value: &Value| &graph[value].ty;
        self.function_type(graph[node].operands().iter().map(ty), graph[node].results().iter().map(ty));
    }

    /// ` %a, %b : type, type`, or nothing.
    pub fn typed_operands(&mut self, node: Node) {
        let (graph, operands) = (self.graph, self.graph[node].operands());
        if !operands.is_empty() {
            self.values([" ", " : "], operands);
            self.list(["", ""], operands, |p, &operand| p.ty(&graph[operand].ty));
        }
    }

    /// A region in braces. Its arguments follow a label, unless the op has shown them.
    pub fn region(&mut self, block: Block, shows_arguments: bool) {
        let outer = std::mem::replace(&mut self.is_in_function, false);
        let blocks = self.graph[block].last().filter(|&last| self.graph[last].op.name() == BLOCKS);
        self.blocks(block, blocks, shows_arguments);
        self.is_in_function = outer;
    }

    pub(super) fn blocks(&mut self, entry: Block, wrapper: Option<Node>, shows_arguments: bool) {
        let (graph, only) = (self.graph, [entry]);
        self.text("{\n");
        for (number, &block) in wrapper.map_or(&only[..], |wrapper| graph[wrapper].regions()).iter().enumerate() {
            let arguments = graph[if number == 0 { entry } else { block }].arguments();
            if number > 0 || shows_arguments && !arguments.is_empty() {
                self.start_line();
                self.label(number);
                if !arguments.is_empty() {
                    self.list(["(", ")"], arguments.iter().copied(), Self::argument);
                }
                self.text(":\n");
            }
            self.indent += 2;
            graph.nodes(block).for_each(|node| self.node(node));
            self.indent -= 2;
        }
        self.start_line();
        self.text("}");
    }

    fn label(&mut self, number: usize) {
        self.text("^bb");
        self.integer(number);
    }

    /// `%name: type`
    pub fn argument(&mut self, argument: Value) {
        self.value(argument);
        self.text(": ");
        self.ty(&self.graph[argument].ty);
    }

    #[inline(always)]
    pub fn values(&mut self, brackets: [&str; 2], values: &[Value]) {
        self.list(brackets, values.iter().copied(), Self::value);
    }

    pub fn value(&mut self, value: Value) {
        let name = self.name_of(value);
        self.spell_name(name, "#", name.position);
    }

    fn spell_name(&mut self, name: Name, mark: &str, part: u32) {
        self.text("%");
        if !name.prefix.is_empty() {
            self.text(name.prefix);
        }
        self.integer(name.number);
        if name.count > 1 {
            self.text(mark);
            self.integer(part);
        }
    }

    fn name_of(&mut self, value: Value) -> Name {
        if let Some(name) = self.names.of_values[value.index()] {
            return name;
        }
        let Some(node) = self.graph[value].node() else {
            let name = Name { prefix: &"arg", number: self.names.arguments, position: 0, count: 1 };
            self.names.arguments += 1;
            return *self.names.of_values[value.index()].insert(name);
        };
        let (op, results) = (self.graph[node].op.name(), self.graph[node].results());
        let syntax = syntax::find(self.syntax, op).filter(|_| !self.style.generic);
        match syntax.map_or(&[][..], |syntax| (syntax.result_names)(op)) {
            [first, others @ ..] if let Some(count) = results.len().checked_sub(others.len()) => {
                self.names.add(&results[..count], first);
                results[count..].iter().zip(others).for_each(|(&result, prefix)| self.names.add(&[result], prefix));
            }
            _ => self.names.add(results, &""),
        }
        *self.names.of_values[value.index()].get_or_insert(Name { prefix: &"erased", number: 0, position: 0, count: 1 })
    }
}

impl<'a> Printer<'a> {
    pub fn attrs_of(&self, node: Node) -> Cow<'a, Attrs> {
        match &self.graph[node].op {
            Op::Foreign(op) => Cow::Borrowed(&op.attrs),
            core => Cow::Owned(core.attrs()),
        }
    }

    /// An attribute of a foreign op.
    pub fn attr_of(&self, node: Node, name: &str) -> Option<&'a Attr> {
        if let Op::Foreign(op) = &self.graph[node].op { op.attrs.find(name) } else { None }
    }

    /// ` {...}` with all but some of a node's attributes, if any are left.
    pub fn other_attrs(&mut self, node: Node, omitted: &[&str]) {
        self.entries([" {", "}"], self.attrs_of(node).iter().filter(|(name, _)| !omitted.contains(&name.as_str())));
    }
}
