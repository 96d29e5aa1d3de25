//! Tables of what a dialect allows of its ops.
//!
//! A row is `Op Other: clause; clause`, and goes on in the indented lines after it. All rows that name an op must hold.
//! A line `$name = text` abbreviates text, and one that starts with `//` is a comment.
//!
//! | Clause | Says |
//! |---|---|
//! | `T:float[n,_] T[n]? -> T` | the operands and the results: see [`signature`]. `or` separates alternatives |
//! | `padding = SAME\|VALID`, `axis? = i64 0..` | an attribute, which `?` makes optional: see [`attribute`] |
//! | `#1 >= 0`, `#1 != 0` | each element of an operand, if it is constant |
//! | `#1 is ranked` | an operand's rank is known |
//! | `broadcasts` | the operands broadcast together, and to the results |
//! | `broadcasts matrices` | the same, without the last two axes |
//! | `regions 2` | how many regions there are |
//! | `lifts` | the op's lift does not find it invalid |
//! | `lifts exactly` | the results also have the shapes that the lift gives |
//! | `if name is WORD`, `unless name is WORD`, `if #1 is constant` | when the rest of the row applies |

mod attribute;
mod clause;
mod element;
mod shape;
mod signature;
mod usage;

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::{Context, ElementType, Result};
use clause::Clause;
pub use element::Kind;
pub use usage::{Use, listed, require_alike, require_same_count};

/// How far a dialect holds an op to its lift. Most take ops that could never run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Held {
    Not,
    ToOperands,
    ToResults,
}

pub struct Table {
    /// What the dialect takes an element type for.
    kind: fn(&ElementType) -> Kind<'_>,
    abbreviations: Vec<(&'static str, &'static str)>,
    /// A row is parsed when it is first needed.
    rows: Vec<(&'static str, OnceLock<Result<Vec<Clause>>>)>,
    by_op: FxHashMap<&'static str, Vec<usize>>,
}

impl Table {
    pub fn new(texts: &[&'static str], kind: fn(&ElementType) -> Kind<'_>) -> Table {
        let mut table = Table { kind, abbreviations: Vec::new(), rows: Vec::new(), by_op: FxHashMap::default() };
        for entry in texts.iter().flat_map(|text| entries(text)) {
            if entry.starts_with('$') {
                table.abbreviations.extend(entry.split_once(" = "));
            } else if let Some((ops, clauses)) = entry.split_once(':').filter(|_| !entry.starts_with("//")) {
                ops.split_whitespace().for_each(|op| table.by_op.entry(op).or_default().push(table.rows.len()));
                table.rows.push((clauses, OnceLock::new()));
            }
        }
        table
    }

    /// Checks a node against the rows for its op. An op that has none may be used in any way.
    pub fn check(&self, op: &Use) -> Result<Held> {
        let mut held = Held::Not;
        for &row in self.by_op.get(op.short_name()).into_iter().flatten() {
            for clause in self.clauses(row)?.iter().take_while(|clause| clause.lets_through(op)) {
                held = held.max(clause.check(op, self.kind)?);
            }
        }
        Ok(held)
    }

    /// The ops that have rows, or the first mistake in the table.
    pub fn ops(&self) -> Result<impl Iterator<Item = &'static str>> {
        (0..self.rows.len()).try_for_each(|row| self.clauses(row).map(drop))?;
        Ok(self.by_op.keys().copied())
    }

    fn clauses(&self, row: usize) -> Result<&[Clause]> {
        let (text, parsed) = &self.rows[row];
        // A later abbreviation may use an earlier one.
        let expanded =
            || self.abbreviations.iter().rfold(text.to_string(), |text, (name, full)| text.replace(name, full));
        let parse = || expanded().split(';').map(|clause| Clause::parse(clause).context(clause.trim())).collect();
        parsed.get_or_init(parse).as_deref().map_err(Clone::clone)
    }
}

/// Each line that is not indented, with those after it that are.
fn entries(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = text.match_indices('\n').find(|(at, _)| !text[at + 1..].starts_with(' '))?.0;
        let entry = &text[..end];
        text = &text[end + 1..];
        Some(entry.trim_end())
    })
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T> {
    text.parse().map_err(|_| crate::error!("'{text}' is not a number"))
}
