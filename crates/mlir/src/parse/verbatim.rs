//! Reads what is kept as text: the types and the attributes that mean nothing to the core.

use litemill_ir::{Result, ensure, error};
use smol_str::SmolStr;

use super::cursor::Cursor;
use crate::print::spell;
use crate::spelling::is_word;

/// Aliases of aliases could make a short text of any length.
const MAX_EXPANDED: usize = 1 << 24;

impl<'t> Cursor<'t> {
    /// The text that `read` passes.
    pub fn spanned<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<&'t str> {
        let start = self.start();
        read(self).map(|_| self.since(start))
    }

    /// A word, with the `!` or the `#` that it may start with.
    pub(super) fn marked_word(&mut self) -> &'t str {
        let start = self.start();
        self.at.offset += usize::from(matches!(self.rest(), [b'!' | b'#', ..]));
        self.take_while(is_word);
        self.since(start)
    }

    /// Passes an opening bracket, and all that it holds.
    pub fn skip_brackets(&mut self, open: &str) -> Result<()> {
        self.expect(open).and_then(|()| self.skip_to_close())
    }

    /// Passes the bracket that closes the one that was opened last.
    pub fn skip_to_close(&mut self) -> Result<()> {
        let (start, mut open) = (self.at, 1);
        while open > 0 {
            self.take_while(|byte| {
                !matches!(byte, b'"' | b'(' | b')' | b'/' | b'<' | b'>' | b'[' | b']' | b'{' | b'}' | b'\n')
            });
            match self.rest() {
                [] => return Err(error!("a bracket is not closed").at(&start.loc())),
                [b'"', ..] if self.plain_string().is_some() => (),
                [b'"', ..] => drop(self.string()?),
                [b'/' | b'\n', ..] if self.skip_blank() => (),
                // `->` and `>=` are not brackets.
                [b'>', next @ ..] if self.text[..self.at.offset].ends_with('-') || next.starts_with(b"= ") => {
                    self.advance()
                }
                &[byte, ..] => {
                    open += i32::from(b"<([{".contains(&byte)) - i32::from(b">)]}".contains(&byte));
                    self.advance();
                }
            }
        }
        Ok(())
    }

    /// A part of the text as it can stand anywhere: on one line, and without comments or aliases.
    pub fn detached(&self, text: &str) -> Result<SmolStr> {
        if self.aliases.is_empty() && memchr::memchr(b'\n', text.as_bytes()).is_none() {
            return Ok(text.into());
        }
        self.respelled(text, |_, _, was_spaced| was_spaced)
    }

    /// The same, spaced in one way, since types are compared by their text.
    pub(super) fn normalized(&self, text: &str) -> Result<SmolStr> {
        let ends_word = |token: &str| token.bytes().last().is_some_and(is_word);
        self.respelled(text, |last, next, was_spaced| last == "," || was_spaced && ends_word(last) && ends_word(next))
    }

    fn respelled(&self, text: &str, is_spaced: impl Fn(&str, &str, bool) -> bool) -> Result<SmolStr> {
        let (mut tokens, mut spelled, mut last) = (Cursor::new(text, 1), String::new(), "");
        loop {
            let (end, start) = (tokens.at.offset, tokens.start());
            let Some(first) = tokens.text[start.offset..].chars().next() else { return Ok(spelled.into()) };
            match first {
                '"' if tokens.plain_string().is_some() => (),
                '"' => drop(tokens.string()?),
                _ if tokens.marked_word().is_empty() => tokens.at.offset += first.len_utf8(),
                _ => (),
            }
            let token = tokens.since(start);
            spelled.extend(is_spaced(last, token, start.offset > end).then_some(' '));
            match self.aliases.get(token).filter(|_| !tokens.rest().starts_with(b"<")) {
                Some(meaning) => {
                    ensure!(spelled.len() < MAX_EXPANDED, "aliases expand to more than {MAX_EXPANDED} bytes");
                    spelled.push_str(&spell(|p| p.attr(meaning)));
                }
                None => spelled.push_str(token),
            }
            last = token;
        }
    }
}
