//! Turns symbolic sizes into numbers, and remembers what it assumed.

use indexmap::IndexMap;
use litemill_ir::{Dim, Graph, MAX_SIZE, Symbol, Type, Value};
use rustc_hash::FxHashMap;

pub struct Sizes {
    /// What the sizes of the inputs turned out to be: two that must be equal get one name.
    refined: FxHashMap<Symbol, Dim>,
    pub assumed: IndexMap<String, i64>,
}

impl Sizes {
    /// From the inputs of a lifted graph, with the types that they started with.
    pub fn new(lifted: &Graph, inputs: &[(Value, Type)]) -> Sizes {
        let pairs = inputs.iter().flat_map(|(input, first)| first.dims().zip(lifted[*input].ty.dims()));
        let refined = pairs.filter_map(|(first, last)| Some((first.as_symbol()?.clone(), last.clone()))).collect();
        Sizes { refined, assumed: IndexMap::new() }
    }

    pub fn refine(&self, size: &Dim) -> Dim {
        size.substitute(&|symbol| self.refined.get(symbol).cloned().unwrap_or_else(|| symbol.clone().into()))
    }

    /// A count that is too large to tell saturates.
    pub fn count(&mut self, size: &Dim) -> u64 {
        let (size, mut symbols) = (self.refine(size), Vec::new());
        size.collect_symbols(&mut symbols);
        self.assumed.extend(symbols.iter().map(|symbol| (symbol.name.to_string(), assume(symbol))));
        size.substitute(&|symbol| assume(symbol).into()).as_const().map_or(u64::MAX, |count| count.max(0) as u64)
    }

    /// The same type with a number for each size, so that products of them cannot grow too long.
    pub fn fix(&mut self, ty: &Type) -> Type {
        ty.map_dims(|_, size| i64::try_from(self.count(size)).map_or(Dim::ONE, Dim::Const))
    }
}

/// The bound of a size that has one, and else the least that the model takes.
fn assume(symbol: &Symbol) -> i64 {
    if symbol.max < MAX_SIZE { symbol.max } else { symbol.min.max(1) }
}
