//! Writes modules and functions.

use litemill_ir::{Attr, Attrs, BLOCKS, FUNCTION_TYPE, Function, Graph, Member, Module, Type, attrs};

use super::{Printer, function_type};
use crate::spelling::{self, ARGUMENT_ATTRS, NAME, RESULT_ATTRS, VISIBILITY};

impl<'a> Printer<'a> {
    pub(super) fn module(&mut self, module: &'a Module) {
        let mut attrs = module.attrs.clone();
        self.start_line();
        if self.style.generic {
            self.text("\"builtin.module\"()");
            self.take_properties(&mut attrs, &[NAME, VISIBILITY]);
            self.text(" ({\n");
            let has_ops = module.ops[Graph::ENTRY].last().is_some() || !module.variables.is_empty();
            if !has_ops && module.functions.is_empty() && module.modules.is_empty() {
                self.start_line();
                self.text("^bb0:\n");
            }
        } else {
            self.text("module");
            if let Some(name) = attrs.remove(NAME) {
                self.list([" ", ""], [&name], Self::symbol_in);
            }
            self.attributes(&attrs);
            self.text(" {\n");
        }
        self.indent += 2;
        self.members(module);
        self.indent -= 2;
        self.start_line();
        self.text("}");
        self.end(&attrs);
    }

    /// In the order in which they were read. Those that were added since come last, or first if they are ops.
    fn members(&mut self, module: &'a Module) {
        for variable in &module.variables {
            self.start_line();
            self.text(spelling::QUOTED_VARIABLE);
            self.text("()");
            self.optional_dict(&attrs! { name: variable.name, type: variable.ty, value: variable.initial });
            self.text(" : () -> ()\n");
        }
        let order = &module.layout.order;
        let added = |kind: Member, count: usize| {
            std::iter::repeat_n(kind, count.saturating_sub(order.iter().filter(|&&own| own == kind).count()))
        };
        let kinds = added(Member::Op, module.ops.nodes(Graph::ENTRY).count()).chain(order.iter().copied());
        let kinds = kinds.chain(added(Member::Function, module.functions.len()));
        let (mut ops, mut names) = (module.ops.nodes(Graph::ENTRY), super::op::Names::new(&module.ops));
        let (mut functions, mut modules) = (module.functions.iter(), module.modules.iter());
        for kind in kinds.chain(added(Member::Module, module.modules.len())) {
            match kind {
                Member::Function => functions.next().into_iter().for_each(|function| self.function(function)),
                Member::Module => modules.next().into_iter().for_each(|module| self.module(module)),
                Member::Op => {
                    (self.graph, self.is_in_function) = (&module.ops, false);
                    std::mem::swap(&mut self.names, &mut names);
                    ops.next().into_iter().for_each(|node| self.node(node));
                    std::mem::swap(&mut self.names, &mut names);
                }
            }
        }
    }

    fn function(&mut self, function: &'a Function) {
        (self.graph, self.names, self.is_in_function) = (&function.graph, super::op::Names::new(&function.graph), true);
        let (mut attrs, has_body) = (spelling::with_signature(function), !function.is_declaration());
        attrs.remove(VISIBILITY);
        let visibility = spelling::visibility(function);
        self.start_line();
        if self.style.generic {
            let [inputs, outputs] =
                [Vec::from_iter(function.input_types().cloned()), function.output_types().cloned().collect()];
            attrs.set(FUNCTION_TYPE, function_type(&inputs, &outputs));
            attrs.set(NAME, function.name.clone());
            visibility.into_iter().for_each(|word| attrs.set(VISIBILITY, Attr::String(word.into())));
            self.text("\"func.func\"()");
            self.take_properties(&mut attrs, &[ARGUMENT_ATTRS, FUNCTION_TYPE, RESULT_ATTRS, NAME, VISIBILITY]);
            self.text(" (");
        } else {
            self.text("func.func ");
            visibility.into_iter().for_each(|word| self.list(["", " "], [word], Self::text));
            self.symbol(&function.name);
            self.header(function, &mut attrs, has_body);
            self.text(if has_body { " " } else { "" });
        }
        if has_body {
            // The return after the blocks only stands for theirs.
            let blocks = self.graph.nodes(Graph::ENTRY).next().filter(|&first| self.graph[first].op.name() == BLOCKS);
            self.blocks(Graph::ENTRY, blocks, self.style.generic);
        } else if self.style.generic {
            self.text("{}");
        }
        self.end(&attrs);
    }

    fn header(&mut self, function: &Function, attrs: &mut Attrs, has_body: bool) {
        let [of_arguments, of_results] = [ARGUMENT_ATTRS, RESULT_ATTRS]
            .map(|name| attrs.remove(name).and_then(|each| each.read::<Vec<Attrs>>(name).ok()).unwrap_or_default());
        let annotated = |p: &mut Self, ty: &Type, attrs: Option<&Attrs>| {
            p.ty(ty);
            attrs.into_iter().for_each(|attrs| p.optional_dict(attrs));
        };
        self.list(["(", ")"], function.graph[Graph::ENTRY].arguments().iter().enumerate(), |p, (index, &argument)| {
            if has_body {
                p.list(["", ": "], [argument], Self::value);
            }
            annotated(p, &function.graph[argument].ty, of_arguments.get(index));
        });
        if function.output_types().len() > 0 {
            let is_bare = of_results.iter().all(Attrs::is_empty) && super::types::stands_alone(function.output_types());
            let brackets = if is_bare { [" -> ", ""] } else { [" -> (", ")"] };
            self.list(brackets, function.output_types().enumerate(), |p, (i, ty)| annotated(p, ty, of_results.get(i)));
        }
        self.attributes(attrs);
    }

    fn take_properties(&mut self, attrs: &mut Attrs, names: &[&str]) {
        let taken = Attrs::from_iter(names.iter().filter_map(|&name| Some((name.into(), attrs.remove(name)?))));
        self.entries([" <{", "}>"], taken.iter());
    }

    fn attributes(&mut self, attrs: &Attrs) {
        self.entries([" attributes {", "}"], attrs.iter());
    }

    /// What follows the region of a module or a function.
    fn end(&mut self, attrs: &Attrs) {
        if self.style.generic {
            self.text(")");
            self.optional_dict(attrs);
            self.text(" : () -> ()");
        }
        self.text("\n");
    }
}
