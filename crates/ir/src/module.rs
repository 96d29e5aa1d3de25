//! A whole model: its functions and the state that they share.

use litemill_tensor::Tensor;
use smol_str::SmolStr;

use crate::{Attrs, Graph, Type};

#[derive(Clone, Default)]
pub struct Module {
    pub attrs: Attrs,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
}

/// A tensor that keeps its value from one call to the next.
#[derive(Clone)]
pub struct Variable {
    pub name: SmolStr,
    /// What every value that it may hold has in common.
    pub ty: Type,
    pub initial: Tensor,
}

#[derive(Clone, Default)]
pub struct Function {
    pub name: SmolStr,
    /// Present if users call the function, by its name.
    pub signature: Option<Signature>,
    pub attrs: Attrs,
    pub graph: Graph,
}

/// The names of a function's arguments and results.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub inputs: Vec<SmolStr>,
    pub outputs: Vec<SmolStr>,
    /// More names that users call the function by.
    pub aliases: Vec<SmolStr>,
}

impl Module {
    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name)
    }

    pub fn variable(&self, name: &str) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.name == name)
    }

    /// The functions that users call.
    pub fn entries(&self) -> impl Iterator<Item = (&Function, &Signature)> {
        self.functions.iter().filter_map(|function| Some((function, function.signature.as_ref()?)))
    }
}

impl Function {
    /// The names that users call it by. A private function has none.
    pub fn names(&self) -> impl Iterator<Item = &SmolStr> {
        self.signature.iter().flat_map(|signature| std::iter::once(&self.name).chain(&signature.aliases))
    }

    pub fn input_types(&self) -> impl ExactSizeIterator<Item = &Type> {
        self.graph[Graph::ENTRY].arguments().iter().map(|&argument| &self.graph[argument].ty)
    }

    pub fn output_types(&self) -> impl ExactSizeIterator<Item = &Type> {
        self.graph.yielded(Graph::ENTRY).iter().map(|&result| &self.graph[result].ty)
    }

    /// The same function with another body.
    pub fn with_graph(&self, graph: Graph) -> Function {
        Function { name: self.name.clone(), signature: self.signature.clone(), attrs: self.attrs.clone(), graph }
    }
}

impl Signature {
    /// The names of a function that gives none.
    pub fn numbered(inputs: usize, outputs: usize) -> Signature {
        let names = |prefix: &str, count: usize| (0..count).map(|i| format!("{prefix}_{i}").into()).collect();
        Signature { inputs: names("input", inputs), outputs: names("output", outputs), aliases: Vec::new() }
    }
}
