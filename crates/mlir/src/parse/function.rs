//! Reads a function's name, signature and attributes.

use litemill_ir::ops::Terminator;
use litemill_ir::{Attr, Attrs, Block, FUNCTION_TYPE, Function, Graph, Loc, Op, Place, Result, Type, ensure, error};
use smol_str::SmolStr;

use super::cursor::Cursor;
use super::op::Parsed;
use super::region::Parser;
use crate::print::function_type;
use crate::spelling::{self, NAME, VISIBILITY};

/// All that comes before the body in the short form.
struct Header<'t> {
    attrs: Attrs,
    arguments: Vec<(&'t str, Type)>,
    outputs: Vec<Type>,
}

impl Header<'_> {
    fn inputs(&self) -> Vec<Type> {
        self.arguments.iter().map(|(_, ty)| ty.clone()).collect()
    }
}

impl<'t> Parser<'_, 't> {
    fn header(&mut self) -> Result<Header<'t>> {
        let visibility = ["public", "private", "nested"].into_iter().find(|word| self.eat_word(word));
        let name = self.symbol()?;
        self.expect("(")?;
        let (arguments, of_arguments): (Vec<_>, Vec<_>) = self.list(")", Cursor::argument)?.into_iter().unzip();
        let (outputs, of_results): (Vec<Type>, Vec<_>) = match self.eat("->") {
            true if self.eat("(") => self.list(")", Cursor::annotated)?.into_iter().unzip(),
            true => (vec![self.ty()?], Vec::new()),
            false => Default::default(),
        };
        let mut attrs = self.attributes()?;
        for (key, each) in [(spelling::ARGUMENT_ATTRS, of_arguments), (spelling::RESULT_ATTRS, of_results)] {
            if !each.iter().all(Attrs::is_empty) {
                attrs.set(key, Vec::from_iter(each.into_iter().map(Attr::Dict)));
            }
        }
        attrs.set(NAME, name);
        visibility.into_iter().for_each(|word| attrs.set(VISIBILITY, SmolStr::new_static(word)));
        Ok(Header { attrs, arguments, outputs })
    }

    fn has_body(&mut self) -> bool {
        self.peek() == Some(b'{') && !self.rest().starts_with(b"{-#")
    }

    /// An op that is written as a function is, but that is not one of the module's.
    pub(crate) fn function_like(&mut self) -> Result<Parsed> {
        let mut header = self.header()?;
        header.attrs.set(FUNCTION_TYPE, function_type(&header.inputs(), &header.outputs));
        let body = if self.has_body() { self.isolated_region(header.arguments)? } else { self.graph.add_block() };
        Ok(Parsed { attrs: header.attrs, regions: vec![body], ..Parsed::default() })
    }

    pub(super) fn function(mut self, loc: Loc) -> Result<Function> {
        let header = self.header()?;
        let (inputs, mut later) = (header.inputs(), None);
        if self.has_body() {
            // Arguments without names get them from the label of the first block.
            let arguments = header.arguments.into_iter().filter(|(name, _)| !name.is_empty()).collect();
            later = self.blocks(Graph::ENTRY, arguments)?;
            ensure!(later.is_some() || self.graph[Graph::ENTRY].last().is_some(), "the body of a function is empty");
        }
        self.assemble(header.attrs, [inputs, header.outputs], later, loc)
    }

    pub(super) fn generic_function(mut self, loc: Loc) -> Result<Function> {
        let mut attrs = self.properties()?;
        let later = self.bracketed(|p| p.blocks(Graph::ENTRY, Vec::new()))?;
        self.end_generic(&mut attrs)?;
        let declared: Type = attrs.get(FUNCTION_TYPE)?;
        let spelled = if let Type::Bare(element) = &declared { element.name() } else { None };
        let sides = Cursor::new(spelled.unwrap_or_default(), 1)
            .function_type()
            .map_err(|_| error!("a function cannot have the type {declared}"))?;
        attrs.remove(FUNCTION_TYPE);
        self.assemble(attrs, sides.into(), later, loc)
    }

    fn assemble(
        mut self,
        mut attrs: Attrs,
        sides: [Vec<Type>; 2],
        later: Option<Vec<Block>>,
        loc: Loc,
    ) -> Result<Function> {
        let (name, [inputs, outputs]): (SmolStr, _) = (attrs.get(NAME)?, sides);
        attrs.remove(NAME);
        let last = self.graph[Graph::ENTRY].last().map(|last| &self.graph[last]);
        let has_body = last.is_some() || later.is_some();
        // Any op that may be a terminator can end a function.
        let ends_otherwise = last.is_some_and(|last| {
            matches!(&last.op, Op::Foreign(op) if op.name != "func.return")
                && (last.results().is_empty() || outputs.is_empty())
        });
        if let Some(later) = later.or(ends_otherwise.then(Vec::new)) {
            let blocks = self.wrap(Graph::ENTRY, later, outputs.clone(), loc.clone())?;
            let results = self.graph[blocks].results().to_vec();
            self.graph.add_node(Place::End(Graph::ENTRY), Terminator::Return.into(), &results, [], &[], loc.clone());
        }
        let mut function = Function { name, signature: None, attrs, graph: self.finish()?, loc };
        if !has_body {
            function.graph = Function::declaration(SmolStr::default(), inputs, outputs, function.loc.clone()).graph;
        } else if !function.input_types().eq(&inputs) {
            return Err(error!("the arguments of '{}' do not have the types that it declares", function.name));
        } else if !function.output_types().eq(&outputs) {
            function.attrs.set(FUNCTION_TYPE, outputs);
        }
        let is_public = spelling::take_visibility(&mut function.attrs);
        ensure!(has_body || !is_public, "'{}' has no body, so it cannot be public", function.name);
        function.signature = Some(spelling::take_signature(&mut function)?).filter(|_| is_public);
        Ok(function)
    }
}
