//! The tables of a file. Each item is stored once, and is numbered as it is first used.

use std::hash::Hash;
use std::io::{self, BufWriter, Write};

use indexmap::IndexSet;
use litemill_ir::Loc;
use litemill_tensor::Bytes;
use rustc_hash::FxBuildHasher;
use smol_str::SmolStr;

use super::Code;
use crate::bytecode::{MAGIC, VERSION, code, section};

type Table<T> = IndexSet<T, FxBuildHasher>;

/// An attribute or a type.
#[derive(PartialEq, Eq, Hash)]
struct Encoded {
    dialect: u64,
    data: Code,
    is_text: bool,
}

#[derive(Default)]
pub struct Tables {
    strings: Table<Bytes>,
    /// The string of each dialect.
    dialects: Table<u64>,
    /// The dialect and the string of each op.
    op_names: Table<[u64; 2]>,
    attrs: Table<Encoded>,
    types: Table<Encoded>,
    properties: Table<Code>,
}

fn intern<T: Hash + Eq>(table: &mut Table<T>, item: T) -> u64 {
    table.insert_full(item).0 as u64
}

impl Tables {
    pub fn string(&mut self, string: &[u8]) -> u64 {
        intern(&mut self.strings, Bytes::copy_from_slice(string))
    }

    fn dialect(&mut self, name: &str) -> u64 {
        let string = self.string(name.as_bytes());
        intern(&mut self.dialects, string)
    }

    pub fn attr(&mut self, dialect: &str, data: Code) -> u64 {
        let dialect = self.dialect(dialect);
        intern(&mut self.attrs, Encoded { dialect, data, is_text: false })
    }

    pub fn ty(&mut self, dialect: &str, data: Code) -> u64 {
        let dialect = self.dialect(dialect);
        intern(&mut self.types, Encoded { dialect, data, is_text: false })
    }

    /// A builtin attribute, as MLIR spells it.
    pub(super) fn text(&mut self, text: &[u8]) -> u64 {
        let (dialect, data) = (self.dialect("builtin"), Code::default().raw(text).raw(&[0]));
        intern(&mut self.attrs, Encoded { dialect, data, is_text: true })
    }

    pub(super) fn name(&mut self, name: &[u8]) -> u64 {
        let string = self.string(name);
        self.attr("builtin", Code::new(code::STRING).varint(string))
    }

    pub(super) fn dict(&mut self, entries: &[(SmolStr, u64)]) -> u64 {
        let entry = |dict: Code, (name, attr): &(SmolStr, u64)| dict.varints(&[self.name(name.as_bytes()), *attr]);
        let dict = Code::new(code::DICT).list(entries, entry);
        self.attr("builtin", dict)
    }

    pub(super) fn location(&mut self, loc: &Loc) -> u64 {
        let unknown = self.attr("builtin", Code::new(code::UNKNOWN_LOCATION));
        let Loc::Name(name) = loc else { return unknown };
        let name = self.name(name.as_bytes());
        self.attr("builtin", Code::new(code::NAME_LOCATION).varints(&[name, unknown]))
    }

    pub(super) fn op_name(&mut self, name: &str) -> u64 {
        let (dialect, name) = name.split_once('.').unwrap_or_default();
        let pair = [self.dialect(dialect), self.string(name.as_bytes())];
        intern(&mut self.op_names, pair)
    }

    pub(super) fn properties(&mut self, stored: &[u64]) -> u64 {
        intern(&mut self.properties, Code::default().varints(stored))
    }

    pub(super) fn write(&self, producer: &str, ops: &Code, out: &mut dyn Write) -> io::Result<()> {
        let names = Code::default().list(&self.dialects, |names, &string| names.flagged(string, false));
        let names = groups(names.varint(self.op_names.len() as u64), self.op_names.iter().map(|&[d, s]| (d, s, true)));
        let mut sizes = Code::default().varints(&[self.attrs.len() as u64, self.types.len() as u64]);
        for table in [&self.attrs, &self.types] {
            sizes = groups(sizes, table.iter().map(|entry| (entry.dialect, entry.data.len(), !entry.is_text)));
        }
        let lengths =
            Code::default().list(self.strings.iter().rev(), |all, string| all.varint(string.len() as u64 + 1));
        let strings = self.strings.iter().fold(lengths, |all, string| all.raw(string).raw(&[0]));
        let entries = || self.attrs.iter().chain(&self.types).map(|entry| &entry.data);

        let start = Code::default().raw(MAGIC).varint(VERSION).raw(producer.as_bytes()).raw(&[0]);
        let start = start.section(section::DIALECTS, &names).section(section::ENTRY_SIZES, &sizes);
        let start = start.raw(&[section::ENTRIES]).varint(entries().map(Code::len).sum());
        let end = Code::default().section(section::OPS, ops).section(section::STRINGS, &strings);
        let end = end.section(section::PROPERTIES, &Code::default().list(&self.properties, Code::blob));
        let mut out = BufWriter::new(out);
        [&start].into_iter().chain(entries()).chain([&end]).try_for_each(|code| code.write(&mut out))?;
        out.flush()
    }
}

/// Adds flagged numbers, in runs of one dialect.
fn groups(code: Code, items: impl Iterator<Item = (u64, u64, bool)>) -> Code {
    Vec::from_iter(items)
        .chunk_by(|a, b| a.0 == b.0)
        .fold(code, |code, run| code.varint(run[0].0).list(run, |code, &(_, number, flag)| code.flagged(number, flag)))
}
