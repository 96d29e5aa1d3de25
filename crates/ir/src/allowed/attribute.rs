//! The values that an attribute may have.
//!
//! | Written | Means |
//! |---|---|
//! | `any`, `bool`, `string`, `float`, `f32`, `function`, `elements` | a value of that kind |
//! | `int`, `i64`, `int 1..`, `int 2..16` | an integer, in a range that includes its ends |
//! | `i64s`, `i64s 4..` | a list of int64, whose length is in a range |
//! | `operands`, `results` | how many of them there are |
//! | `SAME\|VALID`, `"fast"\|""` | one of these strings or keywords |

use std::fmt;

use litemill_tensor::DType;
use smol_str::SmolStr;

use super::{Use, number};
use crate::{Attr, Result, bail, ensure};

pub struct Attribute {
    name: SmolStr,
    is_optional: bool,
    values: Values,
}

enum Values {
    Kind(&'static str, fn(&Attr) -> bool),
    Integer(Option<DType>, Range),
    Integers(Range),
    Operands,
    Results,
    Words(Vec<SmolStr>),
}

#[derive(Clone, Copy)]
struct Range(Option<i64>, Option<i64>);

impl Attribute {
    pub fn parse(name: &str, values: &str) -> Result<Attribute> {
        let (kind, range) = values.split_once(' ').unwrap_or((values, ".."));
        let values = match kind {
            "any" => Values::Kind("given", |_| true),
            "bool" => Values::Kind("a boolean", |attr| matches!(attr, Attr::Bool(_))),
            "string" => Values::Kind("a string", |attr| matches!(attr, Attr::String(_))),
            "float" => Values::Kind("a float", |attr| matches!(attr, Attr::Float(..))),
            "f32" => Values::Kind("a float32", |attr| matches!(attr, Attr::Float(_, DType::F32))),
            "function" => {
                Values::Kind("a function", |attr| attr.function().is_some() || matches!(attr, Attr::Opaque(_)))
            }
            "elements" => Values::Kind("a tensor", |attr| matches!(attr, Attr::Tensor(_) | Attr::Opaque(_))),
            "int" => Values::Integer(None, Range::parse(range)?),
            "i64" => Values::Integer(Some(DType::I64), Range::parse(range)?),
            "i64s" => Values::Integers(Range::parse(range)?),
            "operands" => Values::Operands,
            "results" => Values::Results,
            _ if kind.starts_with(char::is_lowercase) => bail!("'{kind}' is no kind of attribute"),
            _ => Values::Words(values.split('|').map(|word| word.trim().trim_matches('"').into()).collect()),
        };
        Ok(Attribute { name: name.trim_end_matches('?').into(), is_optional: name.ends_with('?'), values })
    }

    pub fn check(&self, op: &Use) -> Result<()> {
        let name = &self.name;
        let Some(attr) = op.op.attrs.find(name).map(Attr::untyped) else {
            ensure!(self.is_optional, "the attribute '{name}' is missing");
            return Ok(());
        };
        let counts = |count: usize| matches!(attr, Attr::Int(value, _) if *value == count as i64);
        let is_i64 = |attr: &Attr| matches!(attr, Attr::Int(_, DType::I64));
        let wanted = match (&self.values, attr) {
            (Values::Kind(_, is), _) if is(attr) => return Ok(()),
            (Values::Integer(dtype, range), Attr::Int(value, own))
                if dtype.is_none_or(|dtype| dtype == *own) && range.contains(*value) =>
            {
                return Ok(());
            }
            (Values::Integers(length), Attr::Array(items))
                if length.contains(items.len() as i64) && items.iter().all(is_i64) =>
            {
                return Ok(());
            }
            (Values::Operands, _) if counts(op.operands().len()) => return Ok(()),
            (Values::Results, _) if counts(op.results().len()) => return Ok(()),
            (Values::Words(words), _) if words.iter().any(|own| word(attr) == Some(own)) => return Ok(()),

            (Values::Kind(kind, _), _) => kind.to_string(),
            (Values::Integer(dtype, range), _) => format!("an {}{range}", dtype.map_or("integer", DType::name)),
            (Values::Integers(Range(None, None)), _) => "a list of int64".into(),
            (Values::Integers(length), _) => format!("a list of int64 with a length{length}"),
            (Values::Operands, _) => format!("{}, the number of operands", op.operands().len()),
            (Values::Results, _) => format!("{}, the number of results", op.results().len()),
            (Values::Words(words), _) => format!("one of {words:?}"),
        };
        bail!("the attribute '{name}' is {}, but must be {wanted}", shown(attr))
    }
}

/// A string, a keyword or a boolean, as a table writes it.
pub fn word(attr: &Attr) -> Option<&str> {
    match attr.untyped() {
        Attr::String(text) => str::from_utf8(text).ok(),
        Attr::Keyword(_, word) => Some(word),
        Attr::Bool(value) => Some(if *value { "true" } else { "false" }),
        Attr::Opaque(text) => text.strip_suffix('>')?.rsplit([' ', '<']).next(),
        _ => None,
    }
}

fn shown(attr: &Attr) -> String {
    match (attr, word(attr)) {
        (Attr::Bool(value), _) => value.to_string(),
        (_, Some(word)) => format!("{word:?}"),
        (Attr::Int(value, DType::I64), _) => value.to_string(),
        (Attr::Int(value, dtype), _) => format!("the {dtype} {value}"),
        (Attr::Float(value, dtype), _) => format!("the {dtype} {}", value.0),
        (Attr::Array(items), _) => format!("[{}]", Vec::from_iter(items.iter().map(shown)).join(", ")),
        _ => "of another kind".into(),
    }
}

impl Range {
    fn parse(text: &str) -> Result<Range> {
        let (low, high) = text.split_once("..").unwrap_or((text, text));
        let end = |text: &str| (!text.is_empty()).then(|| number(text)).transpose();
        Ok(Range(end(low)?, end(high)?))
    }

    fn contains(self, value: i64) -> bool {
        self.0.is_none_or(|low| low <= value) && self.1.is_none_or(|high| value <= high)
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Range(Some(low), Some(high)) if low == high => write!(f, " of {low}"),
            Range(Some(low), Some(high)) => write!(f, " from {low} to {high}"),
            Range(Some(low), None) => write!(f, " of at least {low}"),
            Range(None, Some(high)) => write!(f, " of at most {high}"),
            Range(None, None) => Ok(()),
        }
    }
}
