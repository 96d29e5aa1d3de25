//! The operands and the results that an op may have.
//!
//! Each is written as `T:float|i32[n,_]?`, of which any part may be left out, and `_` is anything at all.
//!
//! - Those that have the same capital letter have the same element type.
//! - Then come the element types that are allowed, and the [pattern](super::shape) of the shape.
//! - `?` allows `none`, or at the end of the list nothing. `*` is any number of them, `+` at least one, and `{3}` three.
//!   Where several are repeated, each is repeated as often.

use std::fmt;

use smallvec::SmallVec;

use super::element::{Elements, Kind};
use super::shape::{Bindings, Pattern};
use super::{Use, number};
use crate::{ElementType, Result, Type, bail, ensure, error};

pub struct Signature {
    operands: Vec<Slot>,
    results: Vec<Slot>,
}

struct Slot {
    letter: Option<char>,
    elements: Option<Elements>,
    shape: Option<Pattern>,
    count: Count,
}

#[derive(Clone, Copy, PartialEq)]
enum Count {
    One,
    Optional,
    AtLeast(usize),
}

/// An operand or a result.
#[derive(Clone, Copy)]
pub struct Port<'a> {
    side: &'static str,
    index: usize,
    pub ty: &'a Type,
}

impl fmt::Display for Port<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} is {}", self.side, self.index, self.ty)
    }
}

impl Signature {
    pub fn parse(text: &str) -> Result<Signature> {
        let (operands, results) = text.split_once("->").ok_or_else(|| error!("there is no arrow"))?;
        Ok(Signature { operands: slots(operands)?, results: slots(results)? })
    }

    pub fn check(&self, op: &Use, kind: fn(&ElementType) -> Kind<'_>) -> Result<()> {
        let (mut bindings, mut letters) = (Bindings::default(), SmallVec::<[(char, Kind, Port); 2]>::new());
        let operands = assign("operand", &self.operands, op.operands())?;
        for (slot, port) in operands.chain(assign("result", &self.results, op.results())?) {
            let element = match port.ty {
                Type::Tensor(element, _) => kind(element),
                Type::Bare(element) if slot.count == Count::Optional && element.name() == Some("none") => continue,
                // The lifts have a type of their own for a resource.
                Type::Handle => Kind::Named("resource"),
                _ if slot.letter.is_none() && slot.elements.is_none() && slot.shape.is_none() => continue,
                _ => bail!("{port}, which is not a tensor"),
            };
            if let Some(allowed) = &slot.elements {
                ensure!(allowed.contains(element), "{port}, but must hold {allowed}");
            }
            match letters.iter().find(|(letter, ..)| Some(*letter) == slot.letter) {
                Some((_, wanted, source)) => {
                    ensure!(wanted.agrees(element), "the element types must agree, but {source} and {port}");
                }
                None => letters.extend(slot.letter.map(|letter| (letter, element, port))),
            }
            slot.shape.as_ref().map_or(Ok(()), |shape| shape.check(op, port, &mut bindings))?;
        }
        Ok(())
    }
}

/// Gives each of the types its slot.
fn assign<'s, 'a>(
    side: &'static str,
    slots: &'s [Slot],
    types: impl ExactSizeIterator<Item = &'a Type>,
) -> Result<impl Iterator<Item = (&'s Slot, Port<'a>)>> {
    let least_of = |slot: &Slot| if let Count::AtLeast(least) = slot.count { Some(least) } else { None };
    let (count, repeated) = (types.len(), slots.iter().filter_map(least_of).count());
    let optional = slots.iter().rev().take_while(|slot| slot.count == Count::Optional).count();
    let single = slots.len() - repeated;
    let least = single - optional + slots.iter().filter_map(least_of).sum::<usize>();
    let plural = if least == 1 { "" } else { "s" };
    match (repeated, optional) {
        (0, 0) => ensure!(count == least, "it must have {least} {side}{plural}, not {count}"),
        (0, _) => ensure!((least..=single).contains(&count), "it must have {least} to {single} {side}s, not {count}"),
        _ => ensure!(count >= least, "it must have at least {least} {side}{plural}, not {count}"),
    }
    let each = count.saturating_sub(single).checked_div(repeated).unwrap_or(0);
    ensure!(each * repeated + single >= count, "its {count} {side}s do not make {repeated} lists of one length");
    let slots = slots.iter().flat_map(move |slot| std::iter::repeat_n(slot, least_of(slot).map_or(1, |_| each)));
    Ok(slots.zip(types.enumerate().map(move |(index, ty)| Port { side, index, ty })))
}

fn slots(text: &str) -> Result<Vec<Slot>> {
    let mut slots = Vec::new();
    for word in text.split_whitespace() {
        let (word, times) = word.trim_end_matches('}').split_once('{').unwrap_or((word, "1"));
        for _ in 0..number::<usize>(times)? {
            slots.push(Slot::parse(word)?);
        }
    }
    Ok(slots)
}

impl Slot {
    fn parse(word: &str) -> Result<Slot> {
        let count = match word.chars().last() {
            Some('?') => Count::Optional,
            Some('*') => Count::AtLeast(0),
            Some('+') => Count::AtLeast(1),
            _ => Count::One,
        };
        let word = word.trim_end_matches(['?', '*', '+']);
        let (word, shape) = match word.strip_suffix(']').and_then(|word| word.split_once('[')) {
            Some((word, shape)) => (word, Some(Pattern::parse(shape)?)),
            None => (word, None),
        };
        let letter = word.chars().next().filter(char::is_ascii_uppercase);
        let elements = Some(word[letter.map_or(0, char::len_utf8)..].trim_start_matches([':', '_']));
        let elements = elements.filter(|text| !text.is_empty()).map(Elements::parse).transpose()?;
        Ok(Slot { letter, elements, shape, count })
    }
}
