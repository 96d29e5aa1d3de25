//! Where each symbol's value can be read at run time.

use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use crate::ops::Source;
use crate::{Atom, Dim, Graph, Symbol, Term, Type, Value};

#[derive(Default)]
pub(super) struct Symbols {
    origins: FxHashMap<SmolStr, (Value, Source)>,
    by_origin: FxHashMap<Value, Vec<Symbol>>,
    /// Pairs of sizes that are equal whenever the function runs to its end.
    equalities: Vec<(Dim, Dim)>,
    /// Likewise, what symbols are at least.
    minimums: FxHashMap<SmolStr, i64>,
    fresh: usize,
}

impl Symbols {
    pub fn origin(&self, symbol: &Symbol) -> Option<(Value, Source)> {
        self.origins.get(&symbol.name).copied()
    }

    pub fn has_origin_in(&self, value: Value) -> bool {
        self.by_origin.contains_key(&value)
    }

    /// Gives a symbol its origin, unless it has one.
    pub fn define(&mut self, symbol: &Symbol, value: Value, source: Source) {
        if !symbol.name.is_empty() && !self.origins.contains_key(&symbol.name) {
            self.origins.insert(symbol.name.clone(), (value, source));
            self.by_origin.entry(value).or_default().push(symbol.clone());
        }
    }

    fn fresh(&mut self, make: impl Fn(SmolStr) -> Symbol, value: Value, source: Source) -> Dim {
        let name = (self.fresh..).map(|n| format_smolstr!("s{n}")).find(|name| !self.origins.contains_key(name));
        self.fresh += 1;
        let symbol = make(name.unwrap_or_default());
        self.define(&symbol, value, source);
        symbol.into()
    }

    pub fn name_unknowns(&mut self, value: Value, ty: &mut Type) {
        if ty.dims().any(|dim| *dim == Dim::Unknown || dim.as_bound().is_some()) {
            *ty = ty.map_dims(|axis, dim| match (dim, dim.as_bound()) {
                (Dim::Unknown, _) => self.fresh(Symbol::size, value, Source::Axis(axis)),
                (_, Some(max)) => self.fresh(|name| Symbol { max, ..Symbol::size(name) }, value, Source::Axis(axis)),
                (known, _) => known.clone(),
            });
        }
    }

    /// The symbol for one element of a tensor: the same each time.
    pub fn element(&mut self, value: Value, position: usize, is_size: bool) -> Dim {
        let source = Source::Element(position);
        let mut own = self.by_origin.get(&value).into_iter().flatten();
        match own.find(|symbol| (symbol.min == 0) == is_size && self.origins[&symbol.name].1 == source) {
            Some(symbol) => symbol.clone().into(),
            None => self.fresh(if is_size { Symbol::size } else { Symbol::integer }, value, source),
        }
    }

    pub fn forward(&mut self, old: Value, new: Value) {
        for symbol in self.by_origin.remove(&old).unwrap_or_default() {
            self.origins.entry(symbol.name.clone()).and_modify(|origin| origin.0 = new);
            self.by_origin.entry(new).or_default().push(symbol);
        }
    }

    /// Makes unknown each size that needs a symbol whose origin does not pass the test.
    pub fn restrict(&self, ty: &Type, visible: impl Fn(Value) -> bool) -> Type {
        ty.map_dims(|_, dim| {
            let mut symbols = Vec::new();
            dim.collect_symbols(&mut symbols);
            let known = symbols.iter().all(|symbol| self.origin(symbol).is_some_and(|(value, _)| visible(value)));
            if known || dim.as_bound().is_some() { dim.clone() } else { Dim::Unknown }
        })
    }

    pub fn equate(&mut self, a: &Dim, b: &Dim) {
        self.equalities.push((a.clone(), b.clone()));
    }

    pub fn assume_at_least(&mut self, size: &Dim, minimum: i64) {
        let (constant, rest): (Vec<_>, _) = size.terms().into_iter().partition(|term| term.atoms.is_empty());
        if let [Term { atoms, factor: factor @ 1.. }] = &rest[..]
            && let [Atom::Symbol(symbol)] = &atoms[..]
            && let Some(least) = (Dim::from(minimum) - constant.into_iter().sum::<Dim>()).ceil_div(factor).as_const()
        {
            let known = self.minimums.entry(symbol.name.clone()).or_default();
            *known = least.min(symbol.max).max(*known);
        }
    }

    /// Applies the facts that fix an input's size, bound it, or tie it to another's.
    pub fn refine_inputs(self, graph: &mut Graph) {
        let inputs = graph[Graph::ENTRY].arguments().to_vec();
        let is_free = |dim: &Dim| {
            let origin = dim.as_symbol().and_then(|symbol| self.origin(symbol));
            origin.is_some_and(|(value, source)| inputs.contains(&value) && matches!(source, Source::Axis(_)))
        };
        let mut solved: Vec<(Dim, Dim)> = Vec::new();
        let solve = |solved: &[(Dim, Dim)], dim: &Dim| {
            solved.iter().fold(dim, |dim, (from, to)| if dim == from { to } else { dim }).clone()
        };
        for (a, b) in &self.equalities {
            let mut pair = [a, b].map(|dim| solve(&solved, dim));
            pair.sort_by_key(|dim| (dim.as_const().is_none(), dim.bounds().1));
            let [kept, dropped] = pair;
            if kept != dropped && is_free(&dropped) && (is_free(&kept) || kept.as_const().is_some()) {
                solved.push((dropped, kept));
            }
        }
        let bounded = |symbol: &Symbol| {
            let min = self.minimums.get(&symbol.name).map_or(symbol.min, |&min| min.max(symbol.min));
            Dim::from(Symbol { min, ..symbol.clone() })
        };
        for input in inputs {
            graph[input].ty = graph[input].ty.map_dims(|_, dim| solve(&solved, dim).substitute(&bounded));
        }
    }
}
