//! A whole model: its functions and the state that they share.

use litemill_tensor::Tensor;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::ops::Terminator;
use crate::{Attrs, Foreign, Graph, Loc, Place, Type};

/// The op that stands for the body of a function that is only declared.
pub const NO_BODY: &str = "mill.no_body";

/// The op whose regions are the blocks of one region of MLIR that a [`Graph`] cannot hold as it is: one with branches,
/// or with a use before its definition. Those blocks may use one another's values, so no pass may change them.
pub const BLOCKS: &str = "mill.blocks";

/// The attribute of a branch that numbers the regions of a [`BLOCKS`] op that it may go to.
pub const SUCCESSORS: &str = "mill.successors";

/// A function that does not return what it declares has the declared types in this attribute, and does not verify.
pub const FUNCTION_TYPE: &str = "function_type";

#[derive(Clone, Default)]
pub struct Module {
    pub attrs: Attrs,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    /// The ops outside any function, such as `tf_saved_model.global_tensor`. The block has no terminator.
    pub ops: Graph,
    /// The modules within it. Each has names of its own.
    pub modules: Vec<Module>,
    pub layout: Layout,
}

/// How a module's text was laid out. It has no meaning, and need not be kept up to date.
#[derive(Clone, Default)]
pub struct Layout {
    /// The kind of each member, in turn.
    pub order: Vec<Member>,
    /// For each op, the attributes that MLIR keeps as its properties.
    pub properties: FxHashMap<SmolStr, Vec<SmolStr>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Member {
    Op,
    Function,
    Module,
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
    pub loc: Loc,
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

    /// For many look-ups, each of which [`Module::function`] would make in linear time.
    pub fn functions_by_name(&self) -> FxHashMap<&str, &Function> {
        self.functions.iter().map(|function| (function.name.as_str(), function)).collect()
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
    /// A function without a body. To a pass, it has one unknown op that gives the results.
    pub fn declaration(name: SmolStr, inputs: Vec<Type>, outputs: Vec<Type>, loc: Loc) -> Function {
        let (mut graph, end) = (Graph::default(), Place::End(Graph::ENTRY));
        let arguments = Vec::from_iter(inputs.into_iter().map(|ty| graph.add_argument(Graph::ENTRY, ty)));
        let op = Foreign::unknown(NO_BODY, Attrs::default());
        let body = graph.add_node(end, op.into(), &arguments, outputs, &[], loc.clone());
        let results = graph[body].results().to_vec();
        graph.add_node(end, Terminator::Return.into(), &results, [], &[], loc.clone());
        Function { name, graph, loc, ..Function::default() }
    }

    pub fn is_declaration(&self) -> bool {
        self.graph.nodes(Graph::ENTRY).next().is_some_and(|node| self.graph[node].op.name() == NO_BODY)
    }

    /// Whether it has a [`BLOCKS`] op anywhere.
    pub fn has_blocks(&self) -> bool {
        self.graph.nodes_since(0).any(|node| self.graph[node].op.name() == BLOCKS)
    }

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
        let Function { name, signature, attrs, loc, .. } = self;
        Function { name: name.clone(), signature: signature.clone(), attrs: attrs.clone(), graph, loc: loc.clone() }
    }
}

impl Signature {
    /// The names of a function that gives none.
    pub fn numbered(inputs: usize, outputs: usize) -> Signature {
        let names = |prefix: &str, count: usize| (0..count).map(|i| format!("{prefix}_{i}").into()).collect();
        Signature { inputs: names("input", inputs), outputs: names("output", outputs), aliases: Vec::new() }
    }
}
