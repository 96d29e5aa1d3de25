//! Writes attributes.

use litemill_ir::{Attr, Attrs, Type};
use litemill_tensor::{DType, Scalar};
use smol_str::SmolStr;

use super::Printer;
use crate::spelling;

impl Printer<'_> {
    pub fn attr(&mut self, attr: &Attr) {
        self.untyped(attr);
        match attr {
            Attr::Int(_, dtype) | Attr::Float(_, dtype) => {
                self.list([" : ", ""], [spelling::dtype(*dtype)], Self::text)
            }
            Attr::Tensor(tensor) => self.list([" : ", ""], [&Type::of(tensor)], Self::ty),
            Attr::Typed(pair) => self.list([" : ", ""], [&pair.1], Self::ty),
            _ => (),
        }
    }

    /// In a list, an int64 goes without its type.
    fn item(&mut self, attr: &Attr) {
        if let Attr::Int(value, DType::I64) = attr { self.integer(*value) } else { self.attr(attr) }
    }

    /// An attribute, without the type that may follow it.
    pub fn untyped(&mut self, attr: &Attr) {
        match attr {
            Attr::Unit => self.text("unit"),
            Attr::Bool(value) => self.number(Scalar::Int((*value).into()), DType::Bool),
            Attr::Int(value, DType::U64) => self.integer(*value as u64),
            Attr::Int(value, _) => self.integer(*value),
            Attr::Float(value, dtype) => self.float(value.0, *dtype),
            Attr::String(bytes) => self.string(bytes),
            Attr::Type(ty) => self.ty(ty),
            Attr::Shape(shape) => {
                self.text(spelling::SHAPE);
                self.list(["<", ">"], [shape.as_deref()], Self::shape);
            }
            Attr::Tensor(tensor) => self.list(["dense<", ">"], [tensor], Self::elements),
            Attr::Function(name) => self.symbol(name),
            Attr::FunctionWith(name, attrs) => {
                self.text(spelling::FUNCTION_WITH);
                self.list(["<", ", "], [name.as_str()], Self::symbol);
                self.list(["", ">"], [attrs], Self::dict);
            }
            Attr::Array(items) => self.list(["[", "]"], items.iter(), Self::item),
            Attr::Dict(attrs) => self.dict(attrs),
            Attr::DenseArray(numbers) => {
                self.text("array<");
                self.text(spelling::dtype(numbers.dtype()));
                let brackets = [if numbers.is_empty() { "" } else { ": " }, ">"];
                self.list(brackets, 0..numbers.len(), |p, i| p.number(numbers.get(i), numbers.dtype()));
            }
            Attr::Keyword(kind, word) => {
                let (dialect, kind) = kind.split_once('.').unwrap_or((kind, ""));
                ["#", dialect, "<", kind, " ", word, ">"].into_iter().for_each(|part| self.text(part));
            }
            Attr::Record(name, fields) => {
                self.list(["#", "<"], [name.as_str()], Self::text);
                self.list(["", ">"], fields.iter(), |p, (name, field)| {
                    p.list(["", " = "], [name.as_str()], Self::name);
                    p.item(field);
                });
            }
            Attr::Opaque(text) => self.text(text),
            Attr::Typed(pair) => self.untyped(&pair.0),
        }
    }

    pub(crate) fn dict(&mut self, attrs: &Attrs) {
        self.list(["{", "}"], attrs.iter(), Self::entry);
    }

    /// ` {...}`, unless it is empty.
    pub fn optional_dict(&mut self, attrs: &Attrs) {
        self.entries([" {", "}"], attrs.iter());
    }

    /// Writes nothing if there are none.
    pub(super) fn entries<'e>(&mut self, brackets: [&str; 2], entries: impl Iterator<Item = (&'e SmolStr, &'e Attr)>) {
        let mut entries = entries.peekable();
        if entries.peek().is_some() {
            self.list(brackets, entries, Self::entry);
        }
    }

    fn entry(&mut self, (name, attr): (&SmolStr, &Attr)) {
        self.name(name);
        if !matches!(attr, Attr::Unit) {
            self.text(" = ");
            self.attr(attr);
        }
    }
}
