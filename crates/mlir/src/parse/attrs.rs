//! Reads attributes.

use litemill_ir::{Attr, Attrs, ElementType, Result, Type, error};
use litemill_tensor::{DType, Tensor};
use smol_str::{SmolStr, format_smolstr};

use super::constants::scalar;
use super::cursor::Cursor;
use crate::spelling;

impl<'t> Cursor<'t> {
    /// The attributes of a module or a function.
    pub fn attributes(&mut self) -> Result<Attrs> {
        if self.eat_word("attributes") { self.dict() } else { Ok(Attrs::default()) }
    }

    /// The name and the attributes that may follow `module`.
    pub(crate) fn module_header(&mut self) -> Result<Attrs> {
        let name = if self.peek() == Some(b'@') { Some(self.symbol()?) } else { None };
        let mut attrs = self.attributes()?;
        name.into_iter().for_each(|name| attrs.set(spelling::NAME, name));
        Ok(attrs)
    }

    /// `!name = type` or `#name = attribute`.
    pub(super) fn alias(&mut self) -> Result<()> {
        let name = self.marked_word();
        self.expect("=")?;
        if self.eat_word("loc") {
            return self.skip_brackets("(");
        }
        let meaning = self.attr()?;
        self.aliases.insert(name, meaning).map_or(Ok(()), |_| Err(error!("{name} is defined twice")))
    }

    pub fn dict(&mut self) -> Result<Attrs> {
        self.expect("{")?;
        let entry = |c: &mut Self| Ok((SmolStr::new(c.name()?), if c.eat("=") { c.attr()? } else { Attr::Unit }));
        Ok(self.list("}", entry)?.into_iter().collect())
    }

    pub fn optional_dict(&mut self) -> Result<Attrs> {
        if self.peek() == Some(b'{') { self.dict() } else { Ok(Attrs::default()) }
    }

    /// `<{...}>`, if it is there.
    pub(super) fn properties(&mut self) -> Result<Attrs> {
        if self.eat("<") {
            self.dict().and_then(|attrs| self.expect(">").map(|()| attrs))
        } else {
            Ok(Attrs::default())
        }
    }

    pub(super) fn note_properties<'n>(&mut self, op: &str, names: impl Iterator<Item = &'n SmolStr>) {
        for name in names {
            if !self.known_properties.get(op).is_some_and(|known| known.contains(name)) {
                self.known_properties.entry(op.into()).or_default().push(name.clone());
            }
        }
    }

    /// The end of an op in the generic form: more attributes, and the types of its operands and results.
    pub fn end_generic(&mut self, attrs: &mut Attrs) -> Result<(Vec<Type>, Vec<Type>)> {
        attrs.extend(self.optional_dict()?);
        self.expect(":")?;
        self.function_type()
    }

    pub fn attr(&mut self) -> Result<Attr> {
        let start = self.start();
        Ok(match self.peek() {
            Some(b'"') => self.string_attr().and_then(|string| self.with_optional_type(string))?,
            Some(b'{') => Attr::Dict(self.dict()?),
            Some(b'@') => self.symbol_attr()?,
            Some(b'#') => self.dialect_attr()?,
            Some(b'-' | b'0'..=b'9') => self.number_attr().map_err(|error| error.at(&start.loc()))?,
            _ if self.eat("[") => Attr::Array(self.list("]", Self::attr)?.into()),
            None => return Err(self.expected("an attribute")),
            _ => match self.word() {
                "true" => Attr::Bool(true),
                "false" => Attr::Bool(false),
                "unit" => Attr::Unit,
                "array" => self.dense_array()?,
                "dense" => self.dense().map_err(|error| error.at(&start.loc()))?,
                "dense_resource" => self.resource(start).map_err(|error| error.at(&start.loc()))?,
                word @ ("sparse" | "affine_map" | "affine_set" | "strided" | "distinct" | "loc") => {
                    if word == "distinct" {
                        self.skip_brackets("[")?;
                    }
                    self.skip_brackets(if word == "loc" { "(" } else { "<" })?;
                    self.with_optional_type(Attr::Opaque(self.detached(self.since(start))?))?
                }
                _ => {
                    self.at = start;
                    Attr::Type(self.ty()?)
                }
            },
        })
    }

    /// A number or a constant, and its type.
    pub fn typed_attr(&mut self) -> Result<(Attr, Type)> {
        let (start, attr) = (self.loc(), self.attr()?);
        let ty = spelling::type_of(&attr).ok_or_else(|| error!("expected a value with a type").at(&start))?;
        Ok((attr, ty))
    }

    /// A string with no type after it.
    pub fn string_attr(&mut self) -> Result<Attr> {
        self.string().map(|bytes| Attr::String(bytes.into()))
    }

    pub(super) fn with_optional_type(&mut self, attr: Attr) -> Result<Attr> {
        Ok(if self.eat(":") { attr.typed(self.ty()?) } else { attr })
    }

    /// `@f`. One in a nested module, `@m::@f`, is no function of this module.
    pub fn symbol_attr(&mut self) -> Result<Attr> {
        let (start, name) = (self.start(), self.symbol()?);
        let mut nested = None;
        while self.eat("::") {
            nested = self.symbol().map(|_| Some(self.since(start)))?;
        }
        nested.map_or(Ok(Attr::Function(name)), |text| self.normalized(text).map(Attr::Opaque))
    }

    #[inline]
    pub(super) fn number(&mut self) -> Result<&'t str> {
        self.peek();
        let text = self.take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.'));
        if text.is_empty() { Err(self.expected("a number")) } else { Ok(text) }
    }

    /// An integer with no type after it. A boolean counts as one.
    pub fn integer(&mut self) -> Result<i64> {
        let (start, text) = (self.start(), self.number()?);
        scalar(text, DType::I64).map(|value| value.to()).map_err(|error| error.at(&start.loc()))
    }

    /// `[1, 2]`
    pub fn integers(&mut self) -> Result<Vec<i64>> {
        self.expect("[").and_then(|()| self.list("]", Self::integer))
    }

    /// A number with no type after it.
    pub fn bare_number(&mut self) -> Result<Attr> {
        let (start, text) = (self.loc(), self.number()?);
        Ok(Attr::number(scalar(text, implied(text)).map_err(|error| error.at(&start))?, implied(text)))
    }

    fn number_attr(&mut self) -> Result<Attr> {
        let text = self.number()?;
        if !self.eat(":") {
            return Ok(Attr::number(scalar(text, implied(text))?, implied(text)));
        }
        let is_signed = self.peek() == Some(b's');
        let (start, ty) = (self.at, self.ty()?);
        let Some(dtype) = (if let Type::Bare(element) = &ty { spelling::stored(element) } else { None }) else {
            return Ok(Attr::Opaque(text.into()).typed(ty));
        };
        let value = scalar(text, dtype)?;
        Ok(match Attr::number(value, dtype) {
            number if is_signed => number.typed(spelling::bare(self.since(start))),
            number if ty != Type::Bare(ElementType::Plain(dtype)) => number.typed(ty),
            // A conversion to float64 changes the bits of some NaNs.
            Attr::Float(real, _) if real.0.is_nan() && !text.eq_ignore_ascii_case(&spelling::bits(real.0, dtype)) => {
                Attr::Opaque(text.into()).typed(ty)
            }
            number => number,
        })
    }

    fn dense_array(&mut self) -> Result<Attr> {
        self.expect("<")?;
        let Type::Bare(ElementType::Plain(dtype)) = self.ty()? else {
            return Err(self.error("an array holds numbers"));
        };
        self.eat(":");
        let values = self.list(">", |cursor| scalar(cursor.number()?, dtype))?;
        Ok(Attr::DenseArray(Tensor::from_scalars(dtype, &[values.len()], &values)))
    }

    fn dialect_attr(&mut self) -> Result<Attr> {
        let (start, word) = (self.at, self.marked_word());
        if !self.rest().starts_with(b"<") {
            let of_dialect = || word.contains('.').then(|| Attr::Opaque(word.into()));
            let found = self.aliases.get(word).cloned().or_else(of_dialect);
            return found.ok_or_else(|| error!("{word} is not defined").at(&start.loc()));
        }
        self.advance();
        let structured = self.attempt(|cursor| match word {
            spelling::SHAPE => cursor.shape().ok().filter(|_| cursor.eat(">")).map(Attr::Shape),
            _ if word.contains('.') => cursor.record(&word[1..]),
            _ => {
                let [kind, value] = [cursor.word(), cursor.word()];
                let is_keyword = !value.is_empty() && cursor.eat(">");
                is_keyword.then(|| Attr::Keyword(format_smolstr!("{}.{kind}", &word[1..]), value.into()))
            }
        });
        let attr = match structured {
            Some(attr) => attr,
            None if word == spelling::FUNCTION_WITH
                && let Some(name) = self.attempt(Self::callee) =>
            {
                Attr::FunctionWith(name, self.dict().and_then(|attrs| self.expect(">").map(|()| attrs))?)
            }
            None => self.skip_to_close().and_then(|()| self.detached(self.since(start))).map(Attr::Opaque)?,
        };
        self.with_optional_type(attr)
    }

    fn callee(&mut self) -> Option<SmolStr> {
        self.symbol().ok().filter(|_| self.eat(","))
    }

    /// Fields that are integers or lists of them. A record sorts them, which not every dialect would read.
    fn record(&mut self, name: &str) -> Option<Attr> {
        let integer = |cursor: &mut Self| {
            let value = cursor.number()?.parse().map_err(|_| cursor.expected("an integer"))?;
            Ok(Attr::Int(value, DType::I64))
        };
        let fields = self.list(">", |c| {
            let key = SmolStr::new(c.word());
            c.expect("=")?;
            Ok((key, if c.eat("[") { Attr::Array(c.list("]", integer)?.into()) } else { integer(c)? }))
        });
        let is_any_order = name.starts_with("stablehlo.") || name.starts_with("mhlo.");
        let fields = fields.ok().filter(|fields| is_any_order || fields.is_sorted_by(|a, b| a.0 < b.0))?;
        Some(Attr::Record(name.into(), fields.into_iter().collect()))
    }
}

fn implied(number: &str) -> DType {
    match number {
        "true" | "false" => DType::Bool,
        _ if number.contains('.') => DType::F64,
        _ => DType::I64,
    }
}
