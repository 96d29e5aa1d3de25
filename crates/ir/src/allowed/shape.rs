//! Patterns of shapes. What is not known of a shape matches anything.
//!
//! `[n,4,_]` has three sizes. A size is `_`, a number, the rank of an operand (`#0`), at most one of those (`<=5`), the
//! number of `results`, or a letter, which stands for one size in the whole signature. `..` is any number of sizes, and
//! `..s` the same ones throughout. `[rank=#0]` and `[rank<=5]` say only how many sizes there are.

use smallvec::SmallVec;

use super::signature::Port;
use super::{Use, number};
use crate::{Dim, Result, bail, ensure};

pub enum Pattern {
    Rank(Size),
    Sizes { first: Vec<Size>, rest: Option<Rest>, last: Vec<Size> },
}

pub enum Size {
    Any,
    Exactly(i64),
    AtMost(i64),
    RankOf(usize),
    AtMostRankOf(usize),
    Results,
    Letter(char),
}

pub struct Rest(Option<char>);

/// What the letters stand for so far, and where each was found.
#[derive(Default)]
pub struct Bindings<'a> {
    sizes: SmallVec<[(char, i64, Port<'a>); 4]>,
    rests: SmallVec<[(char, &'a [Dim], Port<'a>); 2]>,
}

impl Pattern {
    /// From the text between the brackets.
    pub fn parse(text: &str) -> Result<Pattern> {
        if let Some(rank) = text.strip_prefix("rank") {
            return Size::parse(rank.trim_start_matches('=')).map(Pattern::Rank);
        }
        let (mut first, mut rest, mut last) = (Vec::new(), None, Vec::new());
        for item in text.split_terminator(',') {
            match item.strip_prefix("..") {
                Some(letter) => rest = Some(Rest(letter.chars().next())),
                None if rest.is_some() => last.push(Size::parse(item)?),
                None => first.push(Size::parse(item)?),
            }
        }
        Ok(Pattern::Sizes { first, rest, last })
    }

    pub fn check<'a>(&self, op: &Use, port: Port<'a>, bindings: &mut Bindings<'a>) -> Result<()> {
        let Some(shape) = port.ty.shape() else { return Ok(()) };
        let (first, rest, last) = match self {
            Pattern::Sizes { first, rest, last } => (first, rest, last),
            Pattern::Rank(rank) => match rank.mismatch(op, shape.len() as i64, port, bindings) {
                Some(wanted) => bail!("{port}, but its rank must be {wanted}"),
                None => return Ok(()),
            },
        };
        let (rank, more) = (first.len() + last.len(), if rest.is_some() { "at least " } else { "" });
        ensure!(
            shape.len() == rank || shape.len() > rank && rest.is_some(),
            "{port}, but its rank must be {more}{rank}"
        );
        let end = shape.len() - last.len();
        for (axis, size) in (0..).zip(first).chain((end..).zip(last)) {
            if let Some(wanted) = shape[axis].as_const().and_then(|found| size.mismatch(op, found, port, bindings)) {
                bail!("{port}, but the size of its axis {axis} must be {wanted}");
            }
        }
        match rest {
            Some(Rest(Some(letter))) => bindings.bind_rest(*letter, &shape[first.len()..end], port),
            _ => Ok(()),
        }
    }
}

impl<'a> Bindings<'a> {
    fn bind_rest(&mut self, letter: char, sizes: &'a [Dim], port: Port<'a>) -> Result<()> {
        let mut is_news = true;
        for (_, earlier, source) in self.rests.iter().filter(|(own, ..)| *own == letter) {
            let pairs = || earlier.iter().zip(sizes).map(|(a, b)| (a.as_const(), b.as_const()));
            let agree = earlier.len() == sizes.len() && pairs().all(|(a, b)| a.zip(b).is_none_or(|(a, b)| a == b));
            ensure!(agree, "the shapes must agree, but {source} and {port}");
            is_news &= pairs().any(|(a, b)| a.is_none() && b.is_some());
        }
        self.rests.extend(is_news.then_some((letter, sizes, port)));
        Ok(())
    }
}

impl Size {
    fn parse(text: &str) -> Result<Size> {
        Ok(match text.as_bytes() {
            b"_" => Size::Any,
            b"results" => Size::Results,
            &[letter @ b'a'..=b'z'] => Size::Letter(letter.into()),
            [b'<', b'=', b'#', ..] => Size::AtMostRankOf(number(&text[3..])?),
            [b'<', b'=', ..] => Size::AtMost(number(&text[2..])?),
            [b'#', ..] => Size::RankOf(number(&text[1..])?),
            _ => Size::Exactly(number(text)?),
        })
    }

    /// What is wanted, unless it is what was found.
    fn mismatch<'a>(&self, op: &Use, found: i64, port: Port<'a>, bindings: &mut Bindings<'a>) -> Option<String> {
        let rank_of = |operand: usize| Some(op.operands().nth(operand)?.shape()?.len() as i64);
        match *self {
            Size::Any => None,
            Size::Exactly(size) => (found != size).then(|| size.to_string()),
            Size::AtMost(size) => (found > size).then(|| format!("at most {size}")),
            Size::RankOf(operand) => rank_of(operand)
                .filter(|&rank| found != rank)
                .map(|rank| format!("{rank}, the rank of operand {operand}")),
            Size::AtMostRankOf(operand) => rank_of(operand)
                .filter(|&rank| found > rank)
                .map(|rank| format!("at most {rank}, the rank of operand {operand}")),
            Size::Results => {
                let count = op.results().len();
                (found != count as i64).then(|| format!("{count}, the number of results"))
            }
            Size::Letter(letter) => match bindings.sizes.iter().find(|(own, ..)| *own == letter) {
                Some((_, size, source)) => (found != *size).then(|| format!("{size}, since {source}")),
                None => {
                    bindings.sizes.push((letter, found, port));
                    None
                }
            },
        }
    }
}
