//! Adds ops to a graph, inferring their types and folding what is known as it goes.
//!
//! Code that uses the builder reads like NumPy, with no `?` after each step: the first error is kept, each later step
//! gives a poisoned value, and [`Builder::attempt`] reports the error and takes the steps back.

mod cleanup;
mod control;
mod fold;
mod lower;
mod math;
mod movement;
mod quantized;
mod symbolic;
mod symbols;
mod val;

use std::cell::{Cell, Ref, RefCell};

use litemill_tensor::{DType, Scalar, Tensor};
use smallvec::SmallVec;

pub use lower::Lower;
pub use math::Operand;
pub use val::Val;

use crate::infer::{Facts, MAX_RANK, RegionType};
use crate::ops::{Const, Source, Terminator};
use crate::{
    Attrs, Block, Dim, Effect, ElementType, Error, Foreign, Graph, Infer, Loc, Node, Op, Place, Result, Symbol, Type,
    Value, ensure,
};
use symbols::Symbols;

pub struct Builder {
    graph: RefCell<Graph>,
    symbols: RefCell<Symbols>,
    place: Cell<Place>,
    loc: RefCell<Loc>,
    error: RefCell<Option<Error>>,
    poison: Value,
    /// Whether constants fold at any cost, and a failure to fold is an error.
    eager: bool,
}

impl Default for Builder {
    fn default() -> Builder {
        let mut graph = Graph::default();
        let poison = graph.add_value(None, Type::Bare(ElementType::Opaque("none".into())));
        Builder {
            graph: graph.into(),
            symbols: RefCell::default(),
            place: Place::End(Graph::ENTRY).into(),
            loc: RefCell::default(),
            error: None.into(),
            poison,
            eager: false,
        }
    }
}

impl Builder {
    /// A builder that computes each op on its constants, which makes it an evaluator.
    pub(crate) fn eager() -> Builder {
        Builder { eager: true, ..Builder::default() }
    }

    /// The borrow must end before the next op is added.
    pub fn graph(&self) -> Ref<'_, Graph> {
        self.graph.borrow()
    }

    pub fn val(&self, value: Value) -> Val<'_> {
        Val::new(self, value)
    }

    pub fn operands(&self, node: Node) -> Vec<Val<'_>> {
        self.graph()[node].operands().iter().map(|&value| self.val(value)).collect()
    }

    pub fn results(&self, node: Node) -> Vec<Val<'_>> {
        self.graph()[node].results().iter().map(|&value| self.val(value)).collect()
    }

    /// Says where the ops that follow came from.
    pub fn set_loc(&self, loc: Loc) -> Loc {
        self.loc.replace(loc)
    }

    /// Puts the ops that follow in front of `node`, as its stand-ins.
    pub fn move_before(&self, node: Node) {
        self.place.set(Place::Before(node));
        self.set_loc(self.graph()[node].loc.clone());
    }

    /// Ends the function.
    pub fn ret(&self, results: &[Val]) {
        self.append(Terminator::Return.into(), results, Vec::new(), &[]);
    }

    /// The graph, without dead code. Its inputs have the sizes that its ops turned out to require.
    pub fn finish(self) -> Graph {
        let mut graph = self.graph.into_inner();
        self.symbols.into_inner().refine_inputs(&mut graph);
        graph.remove_dead_code();
        graph
    }

    /// Records an error, unless there is one already.
    pub fn fail(&self, error: Error) -> Val<'_> {
        self.error.borrow_mut().get_or_insert(error);
        self.val(self.poison)
    }

    /// The error that is recorded, if any.
    pub fn check(&self) -> Result<()> {
        self.error.borrow().clone().map_or(Ok(()), Err)
    }

    /// Runs `build`, and erases what it added if it, or any step of it, failed.
    pub fn attempt<T>(&self, build: impl FnOnce() -> Result<T>) -> Result<T> {
        let (outer, mark, place) = (self.error.take(), self.graph().node_count(), self.place.get());
        let built = build();
        let result = self.error.replace(outer).map_or(built, Err);
        if result.is_err() {
            self.erase_since(mark);
            self.place.set(place);
        }
        result
    }

    /// Erases all but the first `count` nodes that were added.
    pub fn erase_since(&self, count: usize) {
        let mut graph = self.graph.borrow_mut();
        for node in graph.nodes_since(count).rev().collect::<Vec<_>>() {
            graph.erase(node);
        }
    }

    pub fn constant(&self, value: Tensor) -> Val<'_> {
        let ty = Type::of(&value);
        let node = self.append(Const { value }.into(), &[], vec![ty], &[]);
        self.val(self.graph()[node].results()[0])
    }

    pub fn scalar(&self, dtype: DType, value: impl Into<Scalar>) -> Val<'_> {
        self.constant(Tensor::scalar(dtype, value))
    }

    /// Adds a core op that has one result.
    pub fn emit<'b>(&'b self, op: impl Into<Op>, operands: &[Val<'b>]) -> Val<'b> {
        self.emit_all(op, operands).map_or_else(|error| self.fail(error), |results| results[0])
    }

    /// Adds a core op, or gives what it is known to compute.
    pub fn emit_all<'b>(&'b self, op: impl Into<Op>, operands: &[Val<'b>]) -> Result<Vec<Val<'b>>> {
        self.check()?;
        let op = op.into();
        let types = self.infer(&op, operands, &[])?;
        match self.fold(&op, operands, &types)? {
            Some(known) => Ok(known),
            None => Ok(self.results(self.append(op, operands, types, &[]))),
        }
    }

    /// Adds an op of another dialect, whose results are taken to have the given types.
    pub fn foreign<'b>(
        &'b self,
        op: Foreign,
        operands: &[Val<'b>],
        types: Vec<Type>,
        regions: &[Block],
    ) -> Vec<Val<'b>> {
        self.results(self.append(op.into(), operands, types, regions))
    }

    /// A value of which only the type is known.
    pub fn unknown(&self, ty: Type) -> Val<'_> {
        let op = Foreign { name: "builtin.unknown".into(), attrs: Attrs::default(), effect: Effect::Read };
        self.foreign(op, &[], vec![ty], &[])[0]
    }

    /// The types that a core op's results would have.
    pub fn infer(&self, op: &Op, operands: &[Val], regions: &[Block]) -> Result<Vec<Type>> {
        let core = op.core().ok_or_else(|| crate::error!("{} is not a core op", op.name()))?;
        let types: SmallVec<[Type; 4]> = operands.iter().map(|operand| operand.ty()).collect();
        let regions: Vec<_> = regions.iter().map(|&region| RegionType::of(&self.graph(), region)).collect();
        let results = core.infer(&Infer { operands: &types, regions: &regions, facts: &OperandFacts(operands) })?;
        for ty in &results {
            ensure!(ty.dims().count() <= MAX_RANK, Unsupported: "a tensor cannot have more than {MAX_RANK} axes");
            ensure!(ty.dims().all(|dim| dim.bounds().1 >= 0), "the result, {ty}, has a negative size");
            let fits = |(dtype, shape): (DType, Vec<usize>)| Tensor::size_of(dtype, &shape).is_some();
            ensure!(ty.dtype().zip(ty.static_shape()).is_none_or(fits), Unsupported: "the result, {ty}, is too large");
        }
        Ok(results)
    }

    fn append(&self, op: Op, operands: &[Val], types: Vec<Type>, regions: &[Block]) -> Node {
        let operands: SmallVec<[Value; 4]> = operands.iter().map(|operand| operand.id()).collect();
        let mut graph = self.graph.borrow_mut();
        let node = graph.add_node(self.place.get(), op, &operands, types, regions, self.loc.borrow().clone());
        for index in 0..graph[node].results().len() {
            let result = graph[node].results()[index];
            self.symbols.borrow_mut().name_unknowns(result, &mut graph[result].ty);
        }
        node
    }

    /// Makes every use of `old` a use of `new`, which must be the same tensor and come before them.
    pub fn replace(&self, old: Val, new: Val) {
        self.graph.borrow_mut().replace_uses(old.id(), new.id());
        self.symbols.borrow_mut().forward(old.id(), new.id());
    }

    /// Erases a node whose results are not used.
    pub fn erase(&self, node: Node) {
        self.graph.borrow_mut().erase(node);
    }

    /// Whether nothing would miss the node.
    pub fn is_dead(&self, node: Node) -> bool {
        !self.graph().is_used(node) && !self.graph().has_effect(node, Effect::Write)
    }

    /// Where a symbol is read from at run time.
    pub fn origin(&self, symbol: &Symbol) -> Option<(Val<'_>, Source)> {
        self.symbols.borrow().origin(symbol).map(|(value, source)| (self.val(value), source))
    }

    /// Whether a size is read from one of the node's results. Code that is built after the node may come to need it.
    pub fn defines_symbols(&self, node: Node) -> bool {
        self.graph()[node].results().iter().any(|&result| self.symbols.borrow().has_origin_in(result))
    }

    /// Whether `new` is proved to have the type of `old`. A size that only `old` itself can tell is not compared.
    pub fn can_replace(&self, old: Val, new: Val) -> bool {
        let (symbols, from, to) = (self.symbols.borrow(), old.ty(), new.ty());
        let is_own = |dim: &Dim| {
            dim.as_symbol().and_then(|symbol| symbols.origin(symbol)).is_some_and(|(origin, _)| origin == old.id())
        };
        from.is_compatible(&to) && from.dims().zip(to.dims()).all(|(a, b)| a == b || is_own(a))
    }

    /// Learns that the function runs to its end only if two sizes are equal.
    pub fn equate(&self, a: &Dim, b: &Dim) {
        self.learn(|symbols| symbols.equate(a, b));
    }

    /// Learns likewise that a size is at least `minimum`.
    pub fn assume_at_least(&self, size: &Dim, minimum: i64) {
        self.learn(|symbols| symbols.assume_at_least(size, minimum));
    }

    fn learn(&self, fact: impl FnOnce(&mut Symbols)) {
        // A node in a region may never run, and one put before another may be only a trial.
        if self.place.get() == Place::End(Graph::ENTRY) {
            fact(&mut self.symbols.borrow_mut());
        }
    }

    /// Changes the graph directly. Results that define symbols must stay, or go through [`Builder::replace`].
    pub fn edit<T>(&self, change: impl FnOnce(&mut Graph) -> T) -> T {
        change(&mut self.graph.borrow_mut())
    }
}

struct OperandFacts<'a, 'b>(&'a [Val<'b>]);

impl Facts for OperandFacts<'_, '_> {
    fn integers(&self, operand: usize, _: usize, sizes: bool) -> Vec<Dim> {
        if sizes { self.0[operand].to_sizes() } else { self.0[operand].to_dims() }
    }

    fn equate(&self, a: &Dim, b: &Dim) {
        self.0[0].builder().equate(a, b);
    }
}
