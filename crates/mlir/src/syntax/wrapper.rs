//! The short form of an op that gives what its region yields, and a control token that other such ops can wait for.

use litemill_ir::{Loc, Node, Result, Value};

use crate::{Parsed, Parser, Printer, spelling};

/// `(%waited, ...) {region} {attributes}`, or `(%waited, ...) keyword "op"(...)` for a region of one op.
pub struct Wrapper {
    pub keyword: &'static str,
    pub terminator: &'static str,
    /// The type of the tokens.
    pub control: &'static str,
}

impl Wrapper {
    pub fn read(&self, p: &mut Parser) -> Result<Parsed> {
        let (operands, control) = (p.optional_operands(["(", ")"])?, spelling::bare(self.control));
        p.require_all(&operands, &control)?;
        let is_short = p.eat_word(self.keyword);
        let region =
            if is_short { p.wrapped(self.terminator) } else { p.region_ending_in(self.terminator, Vec::new()) }?;
        let yielded = p.graph.yielded(region).iter().map(|&value| p.graph[value].ty.clone());
        let results = yielded.chain([control]).collect();
        Ok(Parsed { attrs: p.optional_dict()?, operands, results, regions: vec![region] })
    }

    pub fn write(&self, p: &mut Printer, node: Node) -> Option<()> {
        let (graph, data) = (p.graph, &p.graph[node]);
        let (&[region], [outputs @ .., token]) = (data.regions(), data.results()) else { return None };
        let end = graph[region].last().filter(|&last| graph[last].op.name() == self.terminator)?;
        let is_token = |&value: &Value| spelling::is_bare(&graph[value].ty, self.control);
        let ty = |&value: &Value| &graph[value].ty;
        let gives_yielded = outputs.iter().map(ty).eq(graph[end].operands().iter().map(ty));
        (gives_yielded && is_token(token) && data.operands().iter().all(is_token)).then_some(())?;
        if !data.operands().is_empty() {
            p.values(["(", ")"], data.operands());
        }
        p.text(" ");
        let is_plain =
            p.attrs_of(node).is_empty() && p.attrs_of(end).is_empty() && graph[region].arguments().is_empty();
        let is_all = |&only: &Node| {
            let name = |node: Node| Some(&graph[node].loc).filter(|loc| matches!(loc, Loc::Name(_)));
            let shares_name = name(node) == name(only) && name(end) == name(only);
            graph[only].previous().is_none() && graph[only].results() == graph[end].operands() && shares_name
        };
        match graph[end].previous().filter(|only| is_plain && is_all(only)) {
            Some(only) => {
                p.text(self.keyword);
                p.text(" ");
                p.generic_op(only);
            }
            None => {
                p.region(region, true);
                p.other_attrs(node, &[]);
            }
        }
        Some(())
    }
}
