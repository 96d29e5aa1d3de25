//! A position in the text, and the tokens that can be read there.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use litemill_ir::{Attr, Error, Loc, Result, Type};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::ahead::Ahead;
use super::repeats::Repeats;
use crate::spelling::is_word;

/// Deeper brackets could overflow the stack.
const MAX_DEPTH: usize = 200;

#[derive(Default)]
pub struct Cursor<'t> {
    pub(super) text: &'t str,
    pub(super) at: Position,
    depth: usize,
    /// What the text has given names to, as in `!name = type` or `#name = attribute`.
    pub(super) aliases: FxHashMap<&'t str, Attr>,
    /// The tensor types so far, by their text. A module has few, and repeats them on every line.
    pub(super) types: FxHashMap<&'t [u8], Type>,
    /// The hexadecimal digits of each resource, once one is needed.
    pub(super) resources: Arc<OnceLock<FxHashMap<SmolStr, &'t str>>>,
    /// The name that each alias of a location stands for, once one is needed.
    pub(super) locations: Arc<OnceLock<FxHashMap<&'t str, SmolStr>>>,
    pub(super) known_properties: Properties,
    pub(super) repeats: Repeats,
    pub(super) ahead: Option<Ahead>,
}

/// The attributes that were given as properties, by op.
pub(super) type Properties = FxHashMap<SmolStr, Vec<SmolStr>>;

#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub offset: usize,
    line: u32,
    line_start: usize,
}

impl<'t> Cursor<'t> {
    pub(crate) fn new(text: &'t str, line: u32) -> Cursor<'t> {
        let at = Position { line, ..Position::default() };
        Cursor { text: text.trim_start_matches('\u{feff}'), at, ..Cursor::default() }
    }

    /// Another cursor on the same text, for another thread.
    pub(super) fn fork(&self, at: Position) -> Cursor<'t> {
        let (aliases, resources, locations) = (self.aliases.clone(), self.resources.clone(), self.locations.clone());
        Cursor { text: self.text, at, depth: self.depth, aliases, resources, locations, ..Cursor::default() }
    }

    /// Tries to read something, and stays where it was if that fails.
    pub(super) fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = (self.at, self.depth);
        let found = read(self);
        if found.is_none() {
            (self.at, self.depth) = start;
        }
        found
    }

    pub(super) fn since(&self, start: Position) -> &'t str {
        &self.text[start.offset..self.at.offset]
    }

    #[inline]
    pub(super) fn rest(&self) -> &'t [u8] {
        &self.text.as_bytes()[self.at.offset..]
    }

    #[inline]
    pub(super) fn advance(&mut self) {
        self.at.offset += 1;
        if self.text.as_bytes()[self.at.offset - 1] == b'\n' {
            (self.at.line, self.at.line_start) = (self.at.line + 1, self.at.offset);
        }
    }

    /// The next byte that is neither space nor comment.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at.offset)? {
                byte @ (b'!'..=b'.' | b'0'..) => return Some(byte),
                b' ' => self.at.offset += 1,
                byte if !self.skip_blank() => return Some(byte),
                _ => (),
            }
        }
    }

    /// Passes a comment, or a byte of space.
    pub(super) fn skip_blank(&mut self) -> bool {
        match self.rest() {
            [b' ' | b'\t' | b'\r' | b'\n', ..] => self.advance(),
            rest @ [b'/', b'/', ..] => self.at.offset += memchr::memchr2(b'\r', b'\n', rest).unwrap_or(rest.len()),
            _ => return false,
        }
        true
    }

    /// Where the next token starts.
    pub(super) fn start(&mut self) -> Position {
        self.peek();
        self.at
    }

    pub fn loc(&mut self) -> Loc {
        self.start().loc()
    }

    pub fn error(&mut self, message: impl Display) -> Error {
        Error::new(message).at(&self.loc())
    }

    #[cold]
    pub fn expected(&mut self, what: &str) -> Error {
        self.peek();
        let found: String = self.text[self.at.offset..].chars().take_while(|c| !c.is_whitespace()).take(24).collect();
        match found.is_empty() {
            true => self.error(format_args!("expected {what}, but the text ends")),
            false => self.error(format_args!("expected {what}, but found '{found}'")),
        }
    }

    #[inline(always)]
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token.bytes().next() && self.rest().starts_with(token.as_bytes());
        self.at.offset += if found { token.len() } else { 0 };
        found
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.peek() == word.bytes().next()
            && !self.rest().get(word.len()).is_some_and(|&next| is_word(next))
            && self.eat(word)
    }

    #[inline(always)]
    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.missing(token)) }
    }

    #[cold]
    fn missing(&mut self, token: &str) -> Error {
        self.expected(&format!("'{token}'"))
    }

    pub fn expect_all(&mut self, tokens: &[&str]) -> Result<()> {
        tokens.iter().try_for_each(|token| self.expect(token))
    }

    /// `accept` must treat all bytes past ASCII alike, and refuse a line's end.
    #[inline]
    pub fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'t str {
        let (start, rest) = (self.at, self.rest());
        self.at.offset += rest.iter().position(|&byte| !accept(byte)).unwrap_or(rest.len());
        self.since(start)
    }

    pub fn word(&mut self) -> &'t str {
        self.peek();
        self.take_while(is_word)
    }

    pub fn count(&mut self) -> Result<usize> {
        let digits = |cursor: &mut Self| cursor.take_while(|byte| byte.is_ascii_digit()).parse::<u32>().ok();
        self.peek();
        self.attempt(digits).map(|count| count as usize).ok_or_else(|| self.expected("a count"))
    }

    #[inline]
    pub fn value_name(&mut self) -> Result<&'t str> {
        self.expect("%").and_then(|()| self.suffix())
    }

    pub(super) fn label(&mut self) -> Result<&'t str> {
        self.expect("^").and_then(|()| self.suffix())
    }

    #[inline]
    fn suffix(&mut self) -> Result<&'t str> {
        let name = self.take_while(|byte| is_word(byte) || byte == b'-');
        if name.is_empty() { Err(self.expected("a name")) } else { Ok(name) }
    }

    pub fn symbol(&mut self) -> Result<SmolStr> {
        self.expect("@")?;
        self.name().map(SmolStr::new)
    }

    /// A word, or a string in its place.
    pub fn name(&mut self) -> Result<Cow<'t, str>> {
        if self.peek() != Some(b'"') {
            return Some(self.word())
                .filter(|word| !word.is_empty())
                .map(Cow::from)
                .ok_or_else(|| self.expected("a name"));
        }
        Ok(match self.plain_string() {
            Some(plain) => plain.into(),
            None => String::from_utf8_lossy(&self.string()?).into_owned().into(),
        })
    }

    /// A string that has no escapes. It may be most of the text.
    pub(super) fn plain_string(&mut self) -> Option<&'t str> {
        self.peek();
        let inside = self.rest().strip_prefix(b"\"")?;
        let length = memchr::memchr3(b'"', b'\\', b'\n', inside).filter(|&end| inside[end] == b'"')?;
        self.at.offset += length + 2;
        Some(&self.text[self.at.offset - 1 - length..self.at.offset - 1])
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        self.expect("\"")?;
        let mut bytes = Vec::new();
        loop {
            bytes.extend_from_slice(self.take_while(|byte| !matches!(byte, b'"' | b'\\' | b'\n')).as_bytes());
            let digit = |digit: u8| char::from(digit).to_digit(16);
            let (byte, length) = match *self.rest() {
                [b'"', ..] => (None, 1),
                [b'\\', b'n', ..] => (Some(b'\n'), 2),
                [b'\\', b't', ..] => (Some(b'\t'), 2),
                [b'\\', byte @ (b'"' | b'\\'), ..] => (Some(byte), 2),
                [b'\\', high, low, ..] if let Some((high, low)) = digit(high).zip(digit(low)) => {
                    (Some((high * 16 + low) as u8), 3)
                }
                _ => {
                    return Err(Error::new("a string has a bad escape, or does not end on its line").at(&self.at.loc()));
                }
            };
            self.at.offset += length;
            let Some(byte) = byte else { return Ok(bytes) };
            bytes.push(byte);
        }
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

    /// Passes items that commas separate, through the token that ends them, and counts them.
    #[inline(always)]
    pub fn each(&mut self, end: &str, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<usize> {
        self.descend()?;
        let mut count = 0;
        while !self.eat(end) {
            if count > 0 && !self.eat(",") {
                return Err(self.expected(&format!("',' or '{end}'")));
            }
            // The fields of a dialect's attribute may end in a comma.
            if end == ">" && count > 0 && self.eat(end) {
                break;
            }
            item(self)?;
            count += 1;
        }
        self.ascend();
        Ok(count)
    }

    /// The same, and collects them.
    #[inline(always)]
    pub fn list<T>(&mut self, end: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.each(end, |cursor| item(cursor).map(|next| items.push(next))).map(|_| items)
    }
}

impl Position {
    /// A later place in the text.
    pub fn moved_to(self, offset: usize, text: &[u8]) -> Position {
        let passed = &text[self.offset..offset];
        let line_start = memchr::memrchr(b'\n', passed).map_or(self.line_start, |end| self.offset + end + 1);
        Position { offset, line: self.line + memchr::memchr_iter(b'\n', passed).count() as u32, line_start }
    }

    pub fn loc(self) -> Loc {
        Loc::Line { line: self.line, column: (self.offset - self.line_start + 1) as u32 }
    }
}
