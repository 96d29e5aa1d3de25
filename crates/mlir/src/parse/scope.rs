//! The values that have names at a place in a function.

use litemill_ir::{Result, Value, error};
use rustc_hash::FxHashMap;

use super::cursor::Position;

/// A name, and the number of a result under it.
pub(super) type Key<'t> = (&'t str, usize);

/// How many numbers may be skipped before a number counts as any other name.
const MAX_GAP: usize = 256;

#[derive(Default)]
pub(super) struct Scope<'t> {
    /// MLIR numbers most values in turn, and those need no hashing.
    numbered: Vec<Option<Value>>,
    named: FxHashMap<Key<'t>, Value>,
    /// The keys that each open region has defined.
    regions: Vec<Vec<Key<'t>>>,
    /// What stands in for each value that is used but not yet defined, and its first use.
    pub awaited: FxHashMap<Key<'t>, (Value, Position)>,
}

#[inline]
fn number((name, index): Key) -> Option<usize> {
    let is_plain = index == 0 && name.len() < 10 && (name.len() == 1 || !name.starts_with('0'));
    let append = |number: usize, byte: u8| byte.is_ascii_digit().then(|| 10 * number + usize::from(byte - b'0'));
    name.bytes().try_fold(is_plain.then_some(0)?, append)
}

impl<'t> Scope<'t> {
    #[inline]
    pub fn get(&self, key: Key<'t>) -> Option<Value> {
        number(key).and_then(|number| *self.numbered.get(number)?).or_else(|| self.named.get(&key).copied())
    }

    /// Says whether the key is new.
    pub fn define(&mut self, key: Key<'t>, value: Value) -> bool {
        if let Some(keys) = self.regions.last_mut() {
            keys.push(key);
        }
        let Some(number) = number(key).filter(|&number| number < self.numbered.len() + MAX_GAP) else {
            return self.named.insert(key, value).is_none();
        };
        self.numbered.resize(self.numbered.len().max(number + 1), None);
        self.numbered[number].replace(value).is_none() && !self.named.contains_key(&key)
    }

    pub fn open_region(&mut self) {
        self.regions.push(Vec::new());
    }

    pub fn close_region(&mut self) {
        for key in self.regions.pop().unwrap_or_default() {
            if number(key).and_then(|number| self.numbered.get_mut(number)?.take()).is_none() {
                self.named.remove(&key);
            }
        }
    }

    /// Fails on the first value that was used and never defined.
    pub fn finish(&self) -> Result<()> {
        match self.awaited.iter().min_by_key(|(_, (_, used))| used.offset) {
            Some(((name, 0), (_, used))) => Err(error!("%{name} is not defined").at(&used.loc())),
            Some(((name, index), (_, used))) => Err(error!("%{name}#{index} is not defined").at(&used.loc())),
            None => Ok(()),
        }
    }
}
