//! Sets of element types.

use std::fmt;

use litemill_tensor::DType;
use smol_str::SmolStr;

use crate::{ElementType, Result, bail};

/// An element type, as far as a table tells them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind<'a> {
    Plain(DType),
    /// With what it is stored as, unless that has an odd width.
    Quantized(Option<DType>),
    /// Without its dialect: `resource`.
    Named(&'a str),
}

impl Kind<'_> {
    pub fn of(element: &ElementType) -> Kind<'_> {
        match element {
            ElementType::Plain(dtype) => Kind::Plain(*dtype),
            ElementType::Quantized(quantization) => Kind::Quantized(Some(quantization.storage)),
            ElementType::Holding(name, _) | ElementType::Opaque(name) => {
                let name = name.split('<').next().unwrap_or_default();
                Kind::Named(name.rsplit('.').next().unwrap_or_default())
            }
        }
    }

    /// Whether both are stored alike.
    pub fn agrees(self, other: Kind) -> bool {
        match (self, other) {
            (Kind::Plain(a) | Kind::Quantized(Some(a)), Kind::Plain(b) | Kind::Quantized(Some(b))) => a == b,
            _ => self == other,
        }
    }
}

/// Some element types: `f32|int|qi8|!resource`.
pub struct Elements(Vec<Class>);

enum Class {
    Plain(DType),
    Family(&'static str, fn(Kind) -> bool),
    Quantized(DType),
    Named(SmolStr),
}

const FAMILIES: [(&str, Class); 6] = [
    ("tensor", Class::Family("any type", |_| true)),
    ("float", Class::Family("floats", |kind| matches!(kind, Kind::Plain(own) if own.is_float()))),
    ("int", Class::Family("signed integers", |kind| matches!(kind, Kind::Plain(own) if own.is_signed()))),
    ("uint", Class::Family("unsigned integers", |kind| matches!(kind, Kind::Plain(own) if own.is_unsigned()))),
    ("complex", Class::Family("complex numbers", |kind| matches!(kind, Kind::Plain(own) if own.is_complex()))),
    ("quantized", Class::Family("quantized numbers", |kind| matches!(kind, Kind::Quantized(Some(_))))),
];

impl Elements {
    pub fn parse(text: &str) -> Result<Elements> {
        text.split('|').map(Class::parse).collect::<Result<_>>().map(Elements)
    }

    pub fn contains(&self, kind: Kind) -> bool {
        self.0.iter().any(|class| match class {
            Class::Plain(dtype) => kind == Kind::Plain(*dtype),
            Class::Family(_, has) => has(kind),
            Class::Quantized(storage) => kind == Kind::Quantized(Some(*storage)),
            Class::Named(name) => kind == Kind::Named(name),
        })
    }
}

impl Class {
    fn parse(word: &str) -> Result<Class> {
        let dtype = |word: &str| DType::ALL.iter().copied().find(|own| format!("{own:?}").eq_ignore_ascii_case(word));
        let family = FAMILIES.into_iter().find(|(name, _)| *name == word).map(|(_, family)| family);
        let class = family
            .or_else(|| dtype(word).map(Class::Plain))
            .or_else(|| dtype(word.strip_prefix('q')?).map(Class::Quantized))
            .or_else(|| Some(Class::Named(word.strip_prefix('!')?.into())));
        let Some(class) = class else { bail!("'{word}' is no element type") };
        Ok(class)
    }
}

impl fmt::Display for Elements {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, class) in self.0.iter().enumerate() {
            match index {
                0 => (),
                _ if index + 1 == self.0.len() => f.write_str(" or ")?,
                _ => f.write_str(", ")?,
            }
            match class {
                Class::Plain(dtype) => write!(f, "{dtype}"),
                Class::Family(name, _) => f.write_str(name),
                Class::Quantized(storage) => write!(f, "quantized {storage}"),
                Class::Named(name) => f.write_str(name),
            }?;
        }
        Ok(())
    }
}
