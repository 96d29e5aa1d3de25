//! What can be proved about the order of symbolic integers.

use super::{Atom, Dim, Term};

/// How many atoms a proof may take apart. Each may double its work.
const PROOF_DEPTH: usize = 4;

/// Inclusive bounds. The extremes of `i64` stand for no bound.
type Interval = (i64, i64);

const ANY: Interval = (i64::MIN, i64::MAX);

impl Dim {
    /// The least and the greatest value that this may have.
    pub fn bounds(&self) -> Interval {
        match self {
            Dim::Const(value) => (*value, *value),
            Dim::Unknown => ANY,
            Dim::Sum(terms) => terms.0.iter().map(Term::bounds).fold((0, 0), |sum, term| {
                let add = |a: i64, b: i64, open| if a == open || b == open { open } else { a.saturating_add(b) };
                (add(sum.0, term.0, i64::MIN), add(sum.1, term.1, i64::MAX))
            }),
        }
    }

    /// Whether `self <= other`, if that is the same for all values of the symbols.
    pub fn at_most(&self, other: impl Into<Dim>) -> Option<bool> {
        let other = other.into();
        if let (Dim::Const(a), Dim::Const(b)) = (self, &other) {
            return Some(a <= b);
        }
        let margin = &other - self;
        if self.bounds().1 < other.bounds().0 || margin.is_natural(PROOF_DEPTH) {
            Some(true)
        } else {
            (self.bounds().0 > other.bounds().1 || (-&margin - 1).is_natural(PROOF_DEPTH)).then_some(false)
        }
    }

    /// Whether `self == other`, if that is the same for all values of the symbols.
    pub fn equals(&self, other: impl Into<Dim>) -> Option<bool> {
        let other = other.into();
        if *self == other {
            return (other != Dim::Unknown).then_some(true);
        }
        match (self.at_most(&other), other.at_most(self)) {
            (Some(false), _) | (_, Some(false)) => Some(false),
            (below, above) => below.and(above),
        }
    }

    /// Whether this is proved to be zero or more.
    pub fn is_size(&self) -> bool {
        self.is_natural(PROOF_DEPTH)
    }

    /// Intervals forget that `min(a, b)` and `a` move together, so a failed proof tries again with an atom's operands.
    fn is_natural(&self, depth: usize) -> bool {
        let (low, high) = self.bounds();
        if low >= 0 || high < 0 || depth == 0 {
            return low >= 0;
        }
        let compound = self.terms().into_iter().rev().find(|term| {
            matches!(term.atoms[..], [Atom::Min(..) | Atom::Max(..) | Atom::FloorDiv(_, Dim::Const(1..))])
        });
        let Some(term) = compound else { return false };
        let (rest, rises) = (self - Dim::from(term.clone()), term.factor > 0);
        let with = |operand: &Dim| (&rest + operand * term.factor).is_natural(depth - 1);
        match (&term.atoms[0], rises) {
            (Atom::Max(a, b), true) | (Atom::Min(a, b), false) => with(a) || with(b),
            (Atom::Max(a, b), false) | (Atom::Min(a, b), true) => with(a) && with(b),
            (Atom::FloorDiv(a, n), _) => {
                let worst = if rises { a - n + 1 } else { a.clone() };
                (&rest * n + worst * term.factor + n - 1).is_natural(depth - 1)
            }
            _ => false,
        }
    }
}

impl Term {
    fn bounds(&self) -> Interval {
        self.atoms.iter().map(Atom::bounds).fold((self.factor, self.factor), |a, b| {
            let corners = [(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)].map(|(a, b)| match a.saturating_mul(b) {
                product if product == -i64::MAX => i64::MIN,
                product => product,
            });
            corners.into_iter().fold((i64::MAX, i64::MIN), |(low, high), x| (low.min(x), high.max(x)))
        })
    }
}

impl Atom {
    fn bounds(&self) -> Interval {
        match self {
            Atom::Symbol(symbol) => (symbol.min, symbol.max),
            Atom::Max(a, b) => (a.bounds().0.max(b.bounds().0), a.bounds().1.max(b.bounds().1)),
            Atom::Min(a, b) => (a.bounds().0.min(b.bounds().0), a.bounds().1.min(b.bounds().1)),
            Atom::Broadcast(all) => {
                let (lows, highs) = (all.iter().map(|dim| dim.bounds().0), all.iter().map(|dim| dim.bounds().1));
                (lows.min().unwrap_or(0).max(0), highs.max().unwrap_or(i64::MAX))
            }
            Atom::FloorDiv(a, Dim::Const(n @ 1..)) => {
                let divide = |x: i64| if x == i64::MIN || x == i64::MAX { x } else { x.div_euclid(*n) };
                (divide(a.bounds().0), divide(a.bounds().1))
            }
            Atom::FloorDiv(a, b) if a.bounds().0 >= 0 && b.bounds().0 >= 0 => (0, a.bounds().1),
            Atom::FloorDiv(..) => ANY,
        }
    }
}
