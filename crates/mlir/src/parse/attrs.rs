//! Reads attributes.

use litemill_ir::{Attr, Attrs, ElementType, Result, Type};
use litemill_tensor::{DType, Tensor};

use super::constants::scalar;
use super::cursor::Cursor;
use crate::spelling;

impl<'t> Cursor<'t> {
    /// The attributes of a module or a function.
    pub fn attributes(&mut self) -> Result<Attrs> {
        if self.eat_word("attributes") { self.dict() } else { Ok(Attrs::default()) }
    }

    pub fn dict(&mut self) -> Result<Attrs> {
        self.expect("{")?;
        self.entries("}")
    }

    pub fn optional_dict(&mut self) -> Result<Attrs> {
        if self.peek() == Some(b'{') { self.dict() } else { Ok(Attrs::default()) }
    }

    fn entries(&mut self, end: &str) -> Result<Attrs> {
        let entry = |c: &mut Self| Ok((c.name()?, if c.eat("=") { c.attr()? } else { Attr::Unit }));
        Ok(self.list(end, entry)?.into_iter().collect())
    }

    /// `<{...}>`, if it is there.
    pub(super) fn properties(&mut self) -> Result<Attrs> {
        if self.eat("<") {
            self.dict().and_then(|attrs| self.expect(">").map(|()| attrs))
        } else {
            Ok(Attrs::default())
        }
    }

    /// The end of an op in the generic form: more attributes, and the types of its operands and results.
    pub fn end_generic(&mut self, attrs: &mut Attrs) -> Result<(Vec<Type>, Vec<Type>)> {
        attrs.extend(self.optional_dict()?);
        self.expect(":")?;
        self.function_type()
    }

    pub fn attr(&mut self) -> Result<Attr> {
        Ok(match self.peek() {
            Some(b'"') => Attr::String(self.string()?.into()),
            Some(b'{') => Attr::Dict(self.dict()?),
            Some(b'@') => Attr::Function(self.symbol()?),
            Some(b'(') => Attr::Opaque(self.spanned(Self::function_type)?.into()),
            Some(b'-' | b'0'..=b'9' | b'd') => self.typed_attr()?.0,
            _ if self.eat("[") => Attr::Array(self.list("]", Self::attr)?.into()),
            _ if self.eat("array<") => self.dense_array()?,
            _ if self.eat_word("true") => Attr::Bool(true),
            _ if self.eat_word("false") => Attr::Bool(false),
            _ if self.eat_word("unit") => Attr::Unit,
            _ if self.eat_word(spelling::SHAPE) => {
                self.expect("<")?;
                let shape = self.shape()?;
                self.expect(">")?;
                Attr::Shape(shape)
            }
            Some(b'#' | b'a') => self.dialect_attr()?,
            _ => Attr::Type(self.ty()?),
        })
    }

    /// A number or a constant, and the type that follows it.
    pub fn typed_attr(&mut self) -> Result<(Attr, Type)> {
        let start = self.loc();
        if self.peek() == Some(b'd') { self.constant() } else { self.number_attr() }.map_err(|error| error.at(&start))
    }

    pub(super) fn number(&mut self) -> Result<&'t str> {
        self.peek();
        let text = self.take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
        if text.is_empty() { Err(self.expected("a number")) } else { Ok(text) }
    }

    /// A number with no type after it.
    pub fn bare_number(&mut self) -> Result<Attr> {
        let (start, text) = (self.loc(), self.number()?);
        Ok(Attr::number(scalar(text, implied(text)).map_err(|error| error.at(&start))?, implied(text)))
    }

    fn number_attr(&mut self) -> Result<(Attr, Type)> {
        let text = self.number()?;
        let ty = if self.eat(":") { self.ty()? } else { Type::Bare(ElementType::Plain(implied(text))) };
        let dtype = if let Type::Bare(element) = &ty { spelling::stored(element) } else { None };
        Ok(match dtype {
            Some(dtype) => (Attr::number(scalar(text, dtype)?, dtype), ty),
            None => (Attr::Opaque(format!("{text} : {ty}").into()), ty),
        })
    }

    fn dense_array(&mut self) -> Result<Attr> {
        let Type::Bare(ElementType::Plain(dtype)) = self.ty()? else {
            return Err(self.error("an array holds numbers"));
        };
        self.eat(":");
        let values = self.list(">", |cursor| scalar(cursor.number()?, dtype))?;
        Ok(Attr::DenseArray(Tensor::from_scalars(dtype, &[values.len()], &values)))
    }

    fn dialect_attr(&mut self) -> Result<Attr> {
        let text = self.verbatim("an attribute")?;
        let structured = || {
            let (name, body) = text.strip_prefix('#')?.split_once('<')?;
            let mut cursor = self.within(body)?;
            if name.contains('.') {
                let is_integer = |attr: &Attr| matches!(attr, Attr::Int(_, DType::I64));
                let is_plain =
                    |attr: &Attr| is_integer(attr) || matches!(attr, Attr::Array(all) if all.iter().all(is_integer));
                return Some(Attr::Record(
                    name.into(),
                    cursor.entries(">").ok().filter(|fields| fields.iter().all(|(_, attr)| is_plain(attr)))?,
                ));
            }
            let [kind, word] = [cursor.word(), cursor.word()];
            (!word.is_empty() && cursor.eat(">")).then(|| Attr::Keyword(format!("{name}.{kind}").into(), word.into()))
        };
        Ok(self.aliases.get(text).cloned().or_else(structured).unwrap_or_else(|| Attr::Opaque(text.into())))
    }
}

fn implied(number: &str) -> DType {
    match number {
        "true" | "false" => DType::Bool,
        _ if number.contains('.') => DType::F64,
        _ => DType::I64,
    }
}
