//! Symbolic integers as text: `b*t`, `(h + 1)/2`, `max(n, 1)`, `t<=512`, `?`. Division rounds down.

use std::fmt;
use std::str::FromStr;

use super::{Atom, Dim, MAX_SIZE, Symbol};
use crate::{Error, Result, bail, ensure, error};

const MAX_NESTING: usize = 64;

/// The alternate form, `{:#}`, shows the upper bound of a symbol that stands alone.
impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.as_symbol()) {
            (Dim::Const(value), _) => return write!(f, "{value}"),
            (Dim::Unknown, _) => return f.write_str("?"),
            (_, Some(Symbol { name, max, .. })) if f.alternate() && *max < MAX_SIZE => {
                return write!(f, "{name}<={max}");
            }
            _ => (),
        }
        for (index, term) in self.terms().iter().enumerate() {
            f.write_str([["", "-"], [" + ", " - "]][usize::from(index > 0)][usize::from(term.factor < 0)])?;
            let factor = term.factor.unsigned_abs();
            let alone = term.atoms.len() == 1 && factor == 1 && (index > 0 || term.factor > 0);
            let atoms = term.atoms.iter().map(|atom| match atom {
                Atom::FloorDiv(..) if !alone => format!("({atom})"),
                _ => atom.to_string(),
            });
            let factor = (factor != 1 || term.atoms.is_empty()).then(|| factor.to_string());
            f.write_str(&factor.into_iter().chain(atoms).collect::<Vec<_>>().join("*"))?;
        }
        Ok(())
    }
}

impl fmt::Debug for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl fmt::Display for Atom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tight = |dim: &Dim| match (dim, dim.as_atom()) {
            (Dim::Sum(_), None | Some(Atom::FloorDiv(..))) => format!("({dim})"),
            _ => dim.to_string(),
        };
        let function = match self {
            Atom::Symbol(symbol) => return f.write_str(&symbol.name),
            Atom::FloorDiv(a, b) => return write!(f, "{}/{}", tight(a), tight(b)),
            Atom::Max(..) => "max",
            Atom::Min(..) => "min",
            Atom::Broadcast(_) => "bcast",
        };
        write!(f, "{function}({})", self.operands().map(Dim::to_string).collect::<Vec<_>>().join(", "))
    }
}

impl Dim {
    /// Parses a list that commas separate, making each name a symbol with `symbol`.
    pub fn parse_list(text: &str, symbol: fn(&str) -> Symbol) -> Result<Vec<Dim>> {
        let mut parser = Parser { rest: text.trim(), depth: 0, symbol };
        let dims = if parser.rest.is_empty() { Vec::new() } else { parser.list()? };
        ensure!(parser.rest.is_empty(), "expected a comma before '{}'", parser.rest);
        Ok(dims)
    }
}

/// Names are read as sizes.
impl FromStr for Dim {
    type Err = Error;

    fn from_str(text: &str) -> Result<Dim> {
        match &Dim::parse_list(text, |name| Symbol::size(name))?[..] {
            [dim] => Ok(dim.clone()),
            _ => bail!("expected one size, but found '{text}'"),
        }
    }
}

struct Parser<'t> {
    rest: &'t str,
    depth: usize,
    symbol: fn(&str) -> Symbol,
}

impl<'t> Parser<'t> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn word(&mut self) -> &'t str {
        let length = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        word
    }

    fn list(&mut self) -> Result<Vec<Dim>> {
        let mut dims = vec![self.sum()?];
        while self.eat(",") {
            dims.push(self.sum()?);
        }
        Ok(dims)
    }

    fn sum(&mut self) -> Result<Dim> {
        let mut sum = self.product()?;
        loop {
            sum = match () {
                () if self.eat("+") => sum + self.product()?,
                () if self.eat("-") => sum - self.product()?,
                () => return Ok(sum),
            };
        }
    }

    fn product(&mut self) -> Result<Dim> {
        let mut product = self.signed()?;
        loop {
            product = match () {
                () if self.eat("*") => product * self.signed()?,
                () if self.eat("/") => product.floor_div(self.signed()?),
                () => return Ok(product),
            };
        }
    }

    fn signed(&mut self) -> Result<Dim> {
        let sign = if self.eat("-") { -1 } else { 1 };
        Ok(self.primary()? * sign)
    }

    fn primary(&mut self) -> Result<Dim> {
        if self.eat("?") {
            return Ok(Dim::Unknown);
        }
        let word = self.word();
        if self.eat("(") {
            return self.call(word);
        }
        if word.starts_with(|c: char| c.is_ascii_digit()) {
            return integer(word).map(Dim::Const);
        }
        ensure!(!word.is_empty(), "expected a number, a name or '?', but found '{}'", self.rest);
        let mut symbol = (self.symbol)(word);
        if self.eat("<=") {
            symbol.max = integer(self.word())?.min(MAX_SIZE);
        }
        Ok(symbol.into())
    }

    fn call(&mut self, function: &str) -> Result<Dim> {
        self.depth += 1;
        ensure!(self.depth <= MAX_NESTING, "a size has more than {MAX_NESTING} levels of brackets");
        let operands = self.list()?;
        ensure!(self.eat(")"), "expected ')' before '{}'", self.rest);
        self.depth -= 1;
        Ok(match (function, &operands[..]) {
            ("", [inner]) => inner.clone(),
            ("max", [a, b]) => a.larger(b),
            ("min", [a, b]) => a.smaller(b),
            ("bcast", all) => all
                .iter()
                .try_fold(Dim::ONE, |size, dim| size.broadcast(dim))
                .ok_or_else(|| error!("the sizes {all:?} do not broadcast"))?,
            _ => bail!("there is no function '{function}' of {} sizes", operands.len()),
        })
    }
}

fn integer(word: &str) -> Result<i64> {
    word.parse().map_err(|_| error!("'{word}' is not a whole number that fits 64 bits"))
}
