//! Division of symbolic integers.

use num_integer::Integer;

use super::{Atom, Dim, Term};

impl Dim {
    /// The quotient, if the division leaves no remainder whatever the symbols are.
    pub fn exact_div(&self, divisor: &Dim) -> Option<Dim> {
        let leading = divisor.terms().into_iter().next()?;
        let (mut quotient, mut rest) = (Dim::ZERO, self.clone());
        while rest != Dim::ZERO {
            let step = Dim::from(rest.terms().first()?.exact_div(&leading)?);
            rest = rest - &step * divisor;
            quotient = quotient + step;
        }
        Some(quotient)
    }

    pub fn floor_div(&self, divisor: impl Into<Dim>) -> Dim {
        match (self, divisor.into()) {
            (Dim::Unknown, _) | (_, Dim::Unknown | Dim::Const(0 | i64::MIN)) => Dim::Unknown,
            (_, Dim::Const(divisor)) if divisor < 0 => (-self).floor_div(-divisor),
            (Dim::Const(value), Dim::Const(divisor)) => Dim::Const(value.div_euclid(divisor)),
            (_, Dim::Const(divisor)) => self.floor_div_positive(divisor),
            (_, divisor) => self.exact_div(&divisor).unwrap_or_else(|| Atom::FloorDiv(self.clone(), divisor).into()),
        }
    }

    /// Rounds up. The divisor must be positive.
    pub fn ceil_div(&self, divisor: impl Into<Dim>) -> Dim {
        let divisor = divisor.into();
        (self + &divisor - 1).floor_div(divisor)
    }

    pub fn floor_mod(&self, divisor: impl Into<Dim>) -> Dim {
        let divisor = divisor.into();
        self - self.floor_div(&divisor) * divisor
    }

    /// Moves whole multiples out of the division, and leaves the rest in lowest terms.
    fn floor_div_positive(&self, divisor: i64) -> Dim {
        // One sign for the dividend, so that rounding up has one form however it is written.
        if self.terms().iter().find(|t| t.factor % divisor != 0).is_some_and(|t| t.factor < 0 && !t.atoms.is_empty()) {
            return -&(-self).ceil_div(divisor);
        }
        let part = |factor: fn(i64, i64) -> i64| {
            Dim::from_terms(self.terms().into_iter().map(|t| Term { factor: factor(t.factor, divisor), ..t }).collect())
        };
        let (whole, rest) = (part(i64::div_euclid), part(i64::rem_euclid));
        let (low, high) = rest.bounds();
        if low >= 0 && high < divisor {
            return whole;
        }
        let terms = rest.terms();
        let common = terms.iter().filter(|t| !t.atoms.is_empty()).fold(divisor, |gcd, t| gcd.gcd(&t.factor));
        let rest = Dim::from_terms(terms.into_iter().map(|t| Term { factor: t.factor / common, ..t }).collect());
        let divisor = divisor / common;

        // (a/m + k)/n is (a + k*m)/(m*n), so a stack of strided layers stays one division.
        let nested = rest.terms().into_iter().map(Dim::from).find_map(|term| match term.as_atom()? {
            Atom::FloorDiv(inner, first @ Dim::Const(1..)) => Some(((&rest - &term) * first + inner, first * divisor)),
            _ => None,
        });
        whole
            + match nested {
                Some((dividend, divisor)) => dividend.floor_div(divisor),
                None => Atom::FloorDiv(rest, Dim::Const(divisor)).into(),
            }
    }
}

impl Term {
    fn exact_div(&self, divisor: &Term) -> Option<Term> {
        let mut atoms = self.atoms.clone();
        for atom in &divisor.atoms {
            atoms.remove(atoms.iter().position(|own| own == atom)?);
        }
        (self.factor.checked_rem(divisor.factor)? == 0).then(|| Term { atoms, factor: self.factor / divisor.factor })
    }
}
