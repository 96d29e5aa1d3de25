//! Reads `loc(...)`. All that is kept of one is the name that it starts with.

use litemill_ir::Result;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::cursor::Cursor;
use crate::spelling::is_word;

impl Cursor<'_> {
    /// Passes a location, if there is one, and gives its name, if it has one.
    pub fn location(&mut self) -> Result<Option<SmolStr>> {
        if !self.eat_word("loc") {
            return Ok(None);
        }
        self.expect("(")?;
        let name = if self.peek() == Some(b'#') {
            let (alias, text) = (self.marked_word(), self.text);
            self.locations.get_or_init(|| named_locations(text)).get(alias).cloned()
        } else {
            self.location_name()
        };
        if self.eat(")") { Ok(name) } else { self.skip_to_close().map(|()| name) }
    }

    /// A string that no line number follows.
    fn location_name(&mut self) -> Option<SmolStr> {
        self.peek().filter(|&first| first == b'"')?;
        self.attempt(|cursor| cursor.name().ok()).filter(|_| !self.eat(":")).map(SmolStr::new)
    }
}

/// Finds each `#alias = loc("name" ...)` ahead of its turn, since most come after their uses.
fn named_locations(text: &str) -> FxHashMap<&str, SmolStr> {
    let mut cursor = Cursor::new(text, 1);
    let definition = |at: usize| {
        let before = text[..at].trim_end_matches(' ').strip_suffix('=')?.trim_end_matches(' ');
        let mark = before.bytes().rposition(|byte| !is_word(byte))?;
        let alias = before.get(mark..).filter(|alias| alias.starts_with('#'))?;
        cursor.at.offset = at + "loc(".len();
        Some((alias, cursor.location_name()?))
    };
    memchr::memmem::find_iter(text.as_bytes(), "loc(\"").filter_map(definition).collect()
}
