//! Writes a module as text.

mod attrs;
mod constants;
mod module;
mod op;
mod types;

use std::io::{self, Write};
use std::sync::LazyLock;

use litemill_ir::{Attr, ElementType, Graph, Layout, Module, Type};

use crate::{Syntax, spelling};

/// How much text is gathered before it is written.
const BUFFER_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Default)]
pub struct Style {
    /// Whether types show their symbolic sizes, which other tools would take for a foreign encoding.
    pub symbols: bool,
    /// Whether every op is in the generic form.
    pub generic: bool,
}

pub fn print(module: &Module, style: Style, syntax: &[Syntax], out: &mut dyn Write) -> io::Result<()> {
    let mut printer =
        Printer { sink: Some(out), style, syntax, root: module, layout: &module.layout, ..Printer::new() };
    printer.module(module);
    printer.flush();
    printer.status
}

/// The text of a type or of an attribute.
pub(crate) fn spell(write: impl FnOnce(&mut Printer)) -> String {
    let mut printer = Printer::new();
    write(&mut printer);
    String::from_utf8_lossy(&printer.out).into_owned()
}

/// The type of a function, which means nothing to the core.
pub(crate) fn function_type(inputs: &[Type], outputs: &[Type]) -> Type {
    Type::Bare(ElementType::Opaque(spell(|p| p.function_type(inputs.iter(), outputs.iter())).into()))
}

pub struct Printer<'a> {
    out: Vec<u8>,
    sink: Option<&'a mut dyn Write>,
    /// After a failure, nothing more goes to the sink.
    status: io::Result<()>,
    style: Style,
    syntax: &'a [Syntax],
    root: &'a Module,
    layout: &'a Layout,
    /// The graph that holds the ops in hand.
    pub graph: &'a Graph,
    names: op::Names,
    indent: usize,
    /// Whether the ops in hand are directly in a function, where those of `func` need no prefix.
    is_in_function: bool,
    /// Whether bounds are spelled as in `mhlo`, once a type has any.
    has_mhlo_bounds: Option<bool>,
}

impl<'a> Printer<'a> {
    fn new() -> Printer<'a> {
        static EMPTY: LazyLock<Module> = LazyLock::new(Module::default);
        Printer {
            out: Vec::new(),
            sink: None,
            status: Ok(()),
            style: Style { symbols: true, generic: false },
            syntax: &[],
            root: &EMPTY,
            layout: &EMPTY.layout,
            graph: &EMPTY.ops,
            names: op::Names::default(),
            indent: 0,
            is_in_function: false,
            has_mhlo_bounds: None,
        }
    }

    fn flush(&mut self) {
        if let Some(sink) = &mut self.sink {
            if self.status.is_ok() {
                self.status = sink.write_all(&self.out);
            }
            self.out.clear();
        }
    }

    fn flush_if_full(&mut self) {
        if self.out.len() >= BUFFER_BYTES {
            self.flush();
        }
    }

    #[inline(always)]
    pub fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    #[inline]
    pub fn integer(&mut self, value: impl itoa::Integer) {
        match itoa::Buffer::new().format(value).as_bytes() {
            &[digit] => self.out.push(digit),
            digits => self.out.extend_from_slice(digits),
        }
    }

    fn start_line(&mut self) {
        self.flush_if_full();
        self.out.resize(self.out.len() + self.indent, b' ');
    }

    /// Items that commas separate, between two pieces of text.
    #[inline(always)]
    pub fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        items: impl IntoIterator<Item = T>,
        mut item: impl FnMut(&mut Self, T),
    ) {
        self.text(open);
        for (index, next) in items.into_iter().enumerate() {
            if index > 0 {
                self.text(", ");
            }
            item(self, next);
        }
        self.text(close);
    }

    fn name(&mut self, name: &str) {
        let is_bare =
            name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && name.bytes().all(spelling::is_word);
        if is_bare { self.text(name) } else { self.string(name.as_bytes()) }
    }

    fn symbol(&mut self, name: &str) {
        self.text("@");
        self.name(name);
    }

    /// The name in an attribute, as a symbol.
    fn symbol_in(&mut self, name: &Attr) {
        self.symbol(&name.read::<smol_str::SmolStr>("").unwrap_or_default());
    }

    pub fn string(&mut self, mut bytes: &[u8]) {
        self.text("\"");
        while let Some(at) = bytes.iter().position(|byte| !matches!(byte, b' '..=b'~') || matches!(byte, b'"' | b'\\'))
        {
            self.out.extend_from_slice(&bytes[..at]);
            self.text("\\");
            self.hex(&bytes[at..=at]);
            bytes = &bytes[at + 1..];
        }
        self.out.extend_from_slice(bytes);
        self.text("\"");
    }

    fn hex(&mut self, bytes: &[u8]) {
        let start = self.out.len();
        self.out.resize(start + 2 * bytes.len(), 0);
        hex::encode_to_slice_upper(bytes, &mut self.out[start..]).expect("there are two digits for each byte");
    }
}
