//! A position in the text, and the tokens that can be read there.

use std::fmt::Display;

use litemill_ir::{Attr, Error, Loc, Result};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::spelling::is_word;

/// Deeper brackets could overflow the stack.
const MAX_DEPTH: usize = 200;

pub struct Cursor<'t> {
    text: &'t str,
    position: usize,
    line: u32,
    line_start: usize,
    depth: usize,
    /// What the text has given names to, as in `!name = type` or `#name = attribute`.
    pub(super) aliases: FxHashMap<&'t str, Attr>,
    /// The hexadecimal digits of each resource, once one is needed.
    pub(super) resources: Option<FxHashMap<SmolStr, &'t str>>,
}

/// What matters of a `loc(...)`.
pub(super) enum Location<'t> {
    Name(SmolStr),
    Alias(&'t str),
    Other,
}

impl<'t> Cursor<'t> {
    pub(super) fn new(text: &'t str, line: u32) -> Cursor<'t> {
        let text = text.trim_start_matches('\u{feff}');
        Cursor { text, position: 0, line, line_start: 0, depth: 0, aliases: FxHashMap::default(), resources: None }
    }

    /// A cursor on a part of the text that was skipped. Such parts do not nest, or each would be read many times.
    pub(super) fn within(&self, part: &'t str) -> Option<Cursor<'t>> {
        (!part.contains('#')).then(|| Cursor { depth: self.depth, ..Cursor::new(part, self.line) })
    }

    /// A cursor at the last place that has this mark.
    pub(super) fn last_from(&self, mark: &str) -> Option<Cursor<'t>> {
        memchr::memmem::rfind(self.text.as_bytes(), mark.as_bytes()).map(|start| Cursor::new(&self.text[start..], 1))
    }

    pub(super) fn position(&self) -> usize {
        self.position
    }

    pub(super) fn since(&self, start: usize) -> &'t str {
        &self.text[start..self.position]
    }

    /// The text that `read` passes.
    pub fn spanned<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<&'t str> {
        self.peek();
        let start = self.position;
        read(self).map(|_| self.since(start))
    }

    fn rest(&self) -> &'t [u8] {
        &self.text.as_bytes()[self.position..]
    }

    fn advance(&mut self) {
        self.position += 1;
        if self.text.as_bytes()[self.position - 1] == b'\n' {
            (self.line, self.line_start) = (self.line + 1, self.position);
        }
    }

    /// The next byte that is neither space nor comment.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.rest() {
                [b' ' | b'\t' | b'\r' | b'\n', ..] => self.advance(),
                [b'/', b'/', ..] => drop(self.take_while(|byte| !matches!(byte, b'\r' | b'\n'))),
                rest => return rest.first().copied(),
            }
        }
    }

    pub fn loc(&mut self) -> Loc {
        self.peek();
        Loc::Line { line: self.line, column: (self.position - self.line_start + 1) as u32 }
    }

    pub fn error(&mut self, message: impl Display) -> Error {
        Error::new(message).at(&self.loc())
    }

    pub fn expected(&mut self, what: &str) -> Error {
        self.peek();
        let found: String = self.text[self.position..].chars().take_while(|c| !c.is_whitespace()).take(24).collect();
        match found.is_empty() {
            true => self.error(format_args!("expected {what}, but the text ends")),
            false => self.error(format_args!("expected {what}, but found '{found}'")),
        }
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.peek().is_some() && self.rest().starts_with(token.as_bytes());
        self.position += if found { token.len() } else { 0 };
        found
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.peek();
        !self.rest().get(word.len()).is_some_and(|&next| is_word(next)) && self.eat(word)
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("'{token}'"))) }
    }

    /// `accept` must treat all bytes past ASCII alike, and refuse a line's end.
    pub fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'t str {
        let start = self.position;
        self.position += self.rest().iter().position(|&byte| !accept(byte)).unwrap_or(self.rest().len());
        &self.text[start..self.position]
    }

    pub fn word(&mut self) -> &'t str {
        self.peek();
        self.take_while(is_word)
    }

    pub fn count(&mut self) -> Result<usize> {
        self.peek();
        self.take_while(|byte| byte.is_ascii_digit())
            .parse::<u32>()
            .map(|n| n as usize)
            .map_err(|_| self.expected("a count"))
    }

    pub fn value_name(&mut self) -> Result<&'t str> {
        self.expect("%")?;
        Ok(self.take_while(|byte| is_word(byte) || byte == b'-'))
    }

    pub fn symbol(&mut self) -> Result<SmolStr> {
        self.expect("@")?;
        self.name()
    }

    /// A word, or a string in its place.
    pub fn name(&mut self) -> Result<SmolStr> {
        if self.peek() == Some(b'"') {
            return Ok(String::from_utf8_lossy(&self.string()?).into());
        }
        Some(self.word()).filter(|word| !word.is_empty()).map(SmolStr::from).ok_or_else(|| self.expected("a name"))
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        self.expect("\"")?;
        let mut bytes = Vec::new();
        loop {
            bytes.extend_from_slice(self.take_while(|byte| !matches!(byte, b'"' | b'\\' | b'\n')).as_bytes());
            let (byte, length) = match *self.rest() {
                [b'"', ..] => (None, 1),
                [b'\\', b'n', ..] => (Some(b'\n'), 2),
                [b'\\', b't', ..] => (Some(b'\t'), 2),
                [b'\\', byte @ (b'"' | b'\\'), ..] => (Some(byte), 2),
                [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                    (hex::decode([high, low]).ok().map(|byte| byte[0]), 3)
                }
                _ => return Err(self.error("a string has a bad escape, or does not end on its line")),
            };
            self.position += length;
            let Some(byte) = byte else { return Ok(bytes) };
            bytes.push(byte);
        }
    }

    /// The digits of a string that starts with `0x` and has no escapes. It may be most of the text.
    pub(super) fn hex_string(&mut self) -> Option<&'t str> {
        self.peek();
        let digits = self.rest().strip_prefix(b"\"0x")?;
        let length = memchr::memchr3(b'"', b'\\', b'\n', digits).filter(|&end| digits[end] == b'"')?;
        self.position += length + 4;
        Some(&self.text[self.position - 1 - length..self.position - 1])
    }

    pub fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            Err(self.error(format_args!("brackets nest more than {MAX_DEPTH} deep")))
        } else {
            Ok(())
        }
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    /// Items that commas separate, through the token that ends them.
    pub fn list<T>(&mut self, end: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.descend()?;
        let mut items = Vec::new();
        while !self.eat(end) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("',' or '{end}'")));
            }
            // The fields of a dialect's attribute may end in a comma.
            if end == ">" && !items.is_empty() && self.eat(end) {
                break;
            }
            items.push(item(self)?);
        }
        self.ascend();
        Ok(items)
    }

    /// A name, with the brackets that follow it and all that they hold.
    pub fn verbatim(&mut self, what: &str) -> Result<&'t str> {
        self.peek();
        let start = self.position;
        self.take_while(|byte| is_word(byte) || matches!(byte, b'!' | b'#'));
        if self.position == start {
            return Err(self.expected(what));
        }
        if self.rest().starts_with(b"<") {
            self.advance();
            self.skip_to_close()?;
        }
        Ok(&self.text[start..self.position])
    }

    /// Passes the bracket that closes the one that was opened last.
    pub fn skip_to_close(&mut self) -> Result<()> {
        let mut open = 1;
        while open > 0 {
            match self.rest() {
                [] => return Err(self.error("a bracket is not closed")),
                [b'"', ..] if self.hex_string().is_some() => (),
                [b'"', ..] => drop(self.string()?),
                [b'-', b'>', ..] => self.position += 2,
                &[byte, ..] => {
                    open += i32::from(b"<([{".contains(&byte)) - i32::from(b">)]}".contains(&byte));
                    self.advance();
                }
            }
        }
        Ok(())
    }

    /// Reads a `loc(...)`, if there is one.
    pub(super) fn location(&mut self) -> Result<Option<Location<'t>>> {
        if !self.eat("loc(") {
            return Ok(None);
        }
        let location = match self.peek() {
            Some(b'"') => Some(self.name()?).filter(|_| !self.eat(":")).map_or(Location::Other, Location::Name),
            Some(b'#') => Location::Alias(self.verbatim("an alias")?),
            _ => Location::Other,
        };
        self.skip_to_close().map(|()| Some(location))
    }
}
