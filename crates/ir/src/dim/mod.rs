//! Symbolic integers: the sizes of axes, and the values of the small tensors that hold such sizes.
//!
//! A [`Dim`] is a polynomial over [`Atom`]s in a normal form, so `==` proves that two are equal. It does not prove
//! that they differ: ask [`Dim::equals`], which may have no answer.

mod bounds;
mod division;
mod text;

use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

use smallvec::SmallVec;
use smol_str::SmolStr;

/// LiteRT stores sizes as int32.
pub const MAX_SIZE: i64 = i32::MAX as i64;

/// An expression with more atoms than this says nothing useful, and could grow without end.
const MAX_WEIGHT: usize = 64;

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Dim {
    Const(i64),
    Sum(Terms),
    /// Nothing is known, not even that it equals itself. The builder gives each such size a fresh symbol.
    Unknown,
}

/// Two or more terms, or one that is not constant; leading term first.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Terms(Arc<[Term]>);

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term {
    /// Sorted. A power is a repeated atom.
    pub atoms: SmallVec<[Atom; 2]>,
    pub factor: i64,
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    Symbol(Symbol),
    FloorDiv(Dim, Dim),
    Max(Dim, Dim),
    Min(Dim, Dim),
    /// The size that these sizes broadcast to. Any of them may be 1, so they need not be equal.
    Broadcast(Arc<[Dim]>),
}

/// A named integer within inclusive bounds.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol {
    pub name: SmolStr,
    pub min: i64,
    pub max: i64,
}

impl Symbol {
    /// A symbol that may be any size.
    pub fn size(name: impl Into<SmolStr>) -> Symbol {
        Symbol { name: name.into(), min: 0, max: MAX_SIZE }
    }

    /// A symbol that may be negative too.
    pub fn integer(name: impl Into<SmolStr>) -> Symbol {
        Symbol { name: name.into(), min: -MAX_SIZE - 1, max: MAX_SIZE }
    }
}

impl Dim {
    pub const ZERO: Dim = Dim::Const(0);
    pub const ONE: Dim = Dim::Const(1);

    /// A size of which only a bound is known. Like [`Dim::Unknown`], it gets a symbol of its own from the builder.
    pub fn up_to(bound: i64) -> Dim {
        Symbol { max: bound.clamp(0, MAX_SIZE), ..Symbol::size("") }.into()
    }

    /// The bound of a size that [`Dim::up_to`] made.
    pub fn as_bound(&self) -> Option<i64> {
        self.as_symbol().filter(|symbol| symbol.name.is_empty()).map(|symbol| symbol.max)
    }

    pub fn as_const(&self) -> Option<i64> {
        if let Dim::Const(value) = self { Some(*value) } else { None }
    }

    pub fn as_size(&self) -> Option<usize> {
        self.as_const()?.try_into().ok()
    }

    pub fn as_atom(&self) -> Option<&Atom> {
        match self {
            Dim::Sum(Terms(terms)) => match &terms[..] {
                [Term { atoms, factor: 1 }] if atoms.len() == 1 => Some(&atoms[0]),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn as_symbol(&self) -> Option<&Symbol> {
        if let Atom::Symbol(symbol) = self.as_atom()? { Some(symbol) } else { None }
    }

    /// The terms that add up to this. Zero has none, and neither has an unknown.
    pub fn terms(&self) -> Vec<Term> {
        match self {
            Dim::Const(0) | Dim::Unknown => Vec::new(),
            Dim::Const(factor) => vec![Term { atoms: SmallVec::new(), factor: *factor }],
            Dim::Sum(Terms(terms)) => terms.to_vec(),
        }
    }

    fn from_terms(mut terms: Vec<Term>) -> Dim {
        terms.sort_unstable_by(|a, b| b.atoms.len().cmp(&a.atoms.len()).then_with(|| a.atoms.cmp(&b.atoms)));
        let mut merged: Vec<Term> = Vec::with_capacity(terms.len());
        for term in terms {
            match merged.last_mut().filter(|last| last.atoms == term.atoms) {
                Some(last) => match last.factor.checked_add(term.factor) {
                    Some(factor) => last.factor = factor,
                    None => return Dim::Unknown,
                },
                None => merged.push(term),
            }
        }
        merged.retain(|term| term.factor != 0);
        match &merged[..] {
            [] => Dim::ZERO,
            [only] if only.atoms.is_empty() => Dim::Const(only.factor),
            _ => Some(Dim::Sum(Terms(merged.into()))).filter(|sum| sum.weight() <= MAX_WEIGHT).unwrap_or(Dim::Unknown),
        }
    }

    fn atoms(&self) -> impl Iterator<Item = &Atom> {
        let terms = if let Dim::Sum(Terms(terms)) = self { &terms[..] } else { &[] };
        terms.iter().flat_map(|term| &term.atoms)
    }

    /// The number of atoms at any depth: a measure of the work to compute this at run time.
    pub fn weight(&self) -> usize {
        self.atoms().map(|atom| 1 + atom.operands().map(Dim::weight).sum::<usize>()).sum()
    }

    /// Adds the symbols that this mentions to `found`, each once.
    pub fn collect_symbols(&self, found: &mut Vec<Symbol>) {
        for atom in self.atoms() {
            match atom {
                Atom::Symbol(symbol) if !found.contains(symbol) => found.push(symbol.clone()),
                _ => atom.operands().for_each(|operand| operand.collect_symbols(found)),
            }
        }
    }

    /// Replaces each symbol, and simplifies.
    pub fn substitute(&self, value: &impl Fn(&Symbol) -> Dim) -> Dim {
        let Dim::Sum(Terms(terms)) = self else { return self.clone() };
        let atom = |atom: &Atom| match atom {
            Atom::Symbol(symbol) => value(symbol),
            Atom::FloorDiv(a, b) => a.substitute(value).floor_div(b.substitute(value)),
            Atom::Max(a, b) => a.substitute(value).larger(b.substitute(value)),
            Atom::Min(a, b) => a.substitute(value).smaller(b.substitute(value)),
            Atom::Broadcast(all) => all
                .iter()
                .try_fold(Dim::ONE, |size, dim| size.broadcast(&dim.substitute(value)))
                .unwrap_or(Dim::Unknown),
        };
        if let Some(only) = self.as_atom() {
            return atom(only);
        }
        terms.iter().map(|term| term.atoms.iter().map(atom).fold(Dim::Const(term.factor), Mul::mul)).sum()
    }

    pub fn larger(&self, other: impl Into<Dim>) -> Dim {
        self.choose(other.into(), Atom::Max, |_, high| high)
    }

    pub fn smaller(&self, other: impl Into<Dim>) -> Dim {
        self.choose(other.into(), Atom::Min, |low, _| low)
    }

    fn choose(&self, other: Dim, atom: fn(Dim, Dim) -> Atom, pick: fn(Dim, Dim) -> Dim) -> Dim {
        let (a, b) = (self.clone().min(other.clone()), self.clone().max(other));
        if a.at_most(&b) == Some(true) {
            pick(a, b)
        } else if b.at_most(&a) == Some(true) {
            pick(b, a)
        } else {
            atom(a, b).into()
        }
    }

    /// The position that this index names on an axis of `size`: a negative one counts from the end.
    pub fn wrap_index(&self, size: &Dim) -> Dim {
        self + size * (-self).larger(0).smaller(1)
    }

    /// The same, but kept within the axis, as for the ends of a slice in Python.
    pub fn clamp_index(&self, size: &Dim) -> Dim {
        self.wrap_index(size).larger(0).smaller(size)
    }

    /// The size that two sizes broadcast to, unless they cannot.
    pub fn broadcast(&self, other: &Dim) -> Option<Dim> {
        Some(match (self, other) {
            (a, b) if a == b => a.clone(),
            (Dim::Const(1), dim) | (dim, Dim::Const(1)) => dim.clone(),
            (Dim::Const(_), Dim::Const(_)) => return None,
            (Dim::Const(size), _) | (_, Dim::Const(size)) => Dim::Const(*size),
            _ => {
                let members = |dim: &Dim| match dim.as_atom() {
                    Some(Atom::Broadcast(all)) => all.to_vec(),
                    _ => vec![dim.clone()],
                };
                let mut all = [members(self), members(other)].concat();
                all.sort_unstable();
                all.dedup();
                Atom::Broadcast(all.into()).into()
            }
        })
    }
}

impl Atom {
    pub fn operands(&self) -> impl Iterator<Item = &Dim> {
        let (pair, rest) = match self {
            Atom::Symbol(_) => (None, &[][..]),
            Atom::FloorDiv(a, b) | Atom::Max(a, b) | Atom::Min(a, b) => (Some([a, b]), &[][..]),
            Atom::Broadcast(all) => (None, &all[..]),
        };
        pair.into_iter().flatten().chain(rest)
    }
}

impl From<Atom> for Dim {
    fn from(atom: Atom) -> Dim {
        if atom.operands().any(|operand| *operand == Dim::Unknown) {
            return Dim::Unknown;
        }
        Term { atoms: [atom].into_iter().collect(), factor: 1 }.into()
    }
}

impl From<Term> for Dim {
    fn from(term: Term) -> Dim {
        Dim::from_terms(vec![term])
    }
}

impl From<Symbol> for Dim {
    fn from(symbol: Symbol) -> Dim {
        Atom::Symbol(symbol).into()
    }
}

impl From<&Dim> for Dim {
    fn from(dim: &Dim) -> Dim {
        dim.clone()
    }
}

macro_rules! from_integers {
    ($($type:ty),*) => {$(
        impl From<$type> for Dim {
            fn from(value: $type) -> Dim {
                i64::try_from(value).map_or(Dim::Unknown, Dim::Const)
            }
        }

        impl From<&$type> for Dim {
            fn from(value: &$type) -> Dim {
                (*value).into()
            }
        }
    )*};
}

from_integers!(i32, i64, usize);

fn add(a: &Dim, b: &Dim) -> Dim {
    match (a, b) {
        (Dim::Const(a), Dim::Const(b)) => a.checked_add(*b).map_or(Dim::Unknown, Dim::Const),
        (Dim::Unknown, _) | (_, Dim::Unknown) => Dim::Unknown,
        (Dim::Const(0), dim) | (dim, Dim::Const(0)) => dim.clone(),
        _ => Dim::from_terms([a.terms(), b.terms()].concat()),
    }
}

fn subtract(a: &Dim, b: &Dim) -> Dim {
    add(a, &-b)
}

fn multiply(a: &Dim, b: &Dim) -> Dim {
    match (a, b) {
        (Dim::Const(a), Dim::Const(b)) => a.checked_mul(*b).map_or(Dim::Unknown, Dim::Const),
        (Dim::Unknown, _) | (_, Dim::Unknown) => Dim::Unknown,
        (Dim::Const(1), dim) | (dim, Dim::Const(1)) => dim.clone(),
        _ => {
            let (a, b) = (a.terms(), b.terms());
            let products = a.iter().flat_map(|a| b.iter().map(move |b| (a, b))).map(|(a, b)| {
                let mut atoms: SmallVec<_> = a.atoms.iter().chain(&b.atoms).cloned().collect();
                atoms.sort_unstable();
                Some(Term { atoms, factor: a.factor.checked_mul(b.factor)? })
            });
            products.collect::<Option<_>>().map_or(Dim::Unknown, Dim::from_terms)
        }
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $function:ident),*) => {$(
        impl<T: Into<Dim>> $trait<T> for Dim {
            type Output = Dim;
            fn $method(self, other: T) -> Dim {
                $function(&self, &other.into())
            }
        }

        impl<T: Into<Dim>> $trait<T> for &Dim {
            type Output = Dim;
            fn $method(self, other: T) -> Dim {
                $function(self, &other.into())
            }
        }
    )*};
}

operators!(Add add add, Sub sub subtract, Mul mul multiply);

impl Neg for &Dim {
    type Output = Dim;
    fn neg(self) -> Dim {
        self * -1
    }
}

impl<T: Into<Dim>> std::iter::Sum<T> for Dim {
    fn sum<I: Iterator<Item = T>>(dims: I) -> Dim {
        dims.fold(Dim::ZERO, Add::add)
    }
}

impl<T: Into<Dim>> std::iter::Product<T> for Dim {
    fn product<I: Iterator<Item = T>>(dims: I) -> Dim {
        dims.fold(Dim::ONE, Mul::mul)
    }
}

/// Collects sizes and integers of mixed types into an array.
#[macro_export]
macro_rules! dims {
    ($($dim:expr),* $(,)?) => { [$($crate::Dim::from($dim)),*] };
}
