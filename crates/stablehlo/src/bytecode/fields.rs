//! How an attribute of StableHLO's stands in `vhlo`, which spells out defaults and has fewer kinds of attributes.

use litemill_ir::{Attr, AttrValue, Attrs, ElementType, MAX_RANK, Result, Type, bail};
use litemill_tensor::{DType, Tensor};
use smol_str::{SmolStr, format_smolstr};

use super::structures::{ACCURACY, Structure};

pub struct Field {
    pub name: &'static str,
    pub kind: Kind,
    /// The first version of the op that has it, and the first that no longer does.
    pub versions: [usize; 2],
}

/// Fields, each with its kind and, unless all have it, the versions that do.
macro_rules! fields {
    ($($name:ident: $kind:ident $(($argument:expr))? $([$first:literal.. $($end:literal)?])?),*) => {
        &[$(Field {
            name: stringify!($name),
            kind: $kind $(($argument))?,
            versions: [[$($first,)? 1][0], [$($($end,)?)? usize::MAX][0]],
        }),*]
    };
}
pub(super) use fields;

#[derive(Clone, Copy)]
pub enum Kind {
    // These must be given.
    Plain,
    /// An `array<i64>`, which `vhlo` holds as a tensor.
    List,
    /// The name of a function, which `vhlo` holds as a string.
    Symbol,
    Signature,
    Struct(&'static Structure),

    // These may be absent. `Field::default` gives what they then are.
    Extra(&'static Structure),
    Int(i64),
    Float,
    Flag,
    /// A unit attribute, which `vhlo` holds as a flag.
    Mark,
    Text,
    Items,
    Symbols,
    Entries,
    Layouts,
    Axes,
    Pairs,
    Ones,
    /// The sizes of a window, which are kept even if all are 1.
    Window,
    Padding,
    Reversal,
    Precision,
    Comparison,
    Api,
    Accuracy,
    Mode,
    /// The parts of an algorithm, in place of which `vhlo` holds the type `none`.
    TypeOrNone,
    IntOrNone,
    FlagOrNone,
    /// An operand has taken its place.
    Obsolete,
}

pub fn keyword(kind: &str, word: &str) -> Attr {
    Attr::Keyword(format_smolstr!("stablehlo.{kind}"), word.into())
}

impl Field {
    pub fn is_in(&self, version: usize) -> bool {
        (self.versions[0]..self.versions[1]).contains(&version)
    }

    pub fn is_ever_stored(&self) -> bool {
        self.is_in(self.versions[0])
    }

    pub fn is_optional(&self) -> bool {
        !matches!(self.kind, Kind::Plain | Kind::List | Kind::Symbol | Kind::Signature | Kind::Struct(_))
    }

    pub fn structure(&self) -> Option<&'static Structure> {
        if let Kind::Struct(structure) | Kind::Extra(structure) = self.kind { Some(structure) } else { None }
    }

    pub fn flat_name(&self) -> &'static str {
        match self.name {
            "handle" => "channel_id",
            "type" => "channel_type",
            name => name,
        }
    }

    /// What `vhlo` holds if the attribute is absent from an op that slides a window over so many axes.
    pub fn default(&self, axes: usize) -> Option<Attr> {
        let filled = |dtype, value: i64, shape: &[usize]| Attr::Tensor(Tensor::scalar(dtype, value).broadcast(shape));
        Some(match self.kind {
            Kind::Int(value) => value.to_attr(),
            Kind::Float => 0f64.to_attr(),
            Kind::Flag | Kind::Mark => Attr::Bool(false),
            Kind::Text => Attr::String("".into()),
            Kind::Items | Kind::Symbols | Kind::Layouts => Attr::Array([].into()),
            Kind::Entries => Attr::Dict(Attrs::default()),
            Kind::Axes | Kind::Pairs => filled(DType::I64, 0, &[0]),
            Kind::Ones => filled(DType::I64, 1, &[axes]),
            Kind::Padding => filled(DType::I64, 0, &[axes, 2]),
            Kind::Reversal => filled(DType::Bool, 0, &[axes]),
            Kind::Precision => vec![keyword("precision", "DEFAULT"); 2].to_attr(),
            Kind::Comparison => keyword("comparison_type", "NOTYPE"),
            Kind::Api => keyword("api_version", "1"),
            Kind::Accuracy => ACCURACY.assemble("stablehlo", &Attrs::default()).ok()?,
            Kind::Mode => keyword("result_accuracy_mode", "DEFAULT"),
            Kind::TypeOrNone | Kind::IntOrNone | Kind::FlagOrNone => {
                Attr::Type(Type::Bare(ElementType::Opaque("none".into())))
            }
            _ => return None,
        })
    }

    /// Whether what `vhlo` holds says no more than the attribute's absence would.
    pub fn is_default(&self, flat: &Attr) -> bool {
        match (self.kind, flat) {
            (Kind::Obsolete, _) => true,
            (Kind::Int(default), Attr::Int(value, _)) => *value == default,
            (Kind::Text, Attr::Dict(entries)) => entries.is_empty(),
            (Kind::Precision, Attr::Array(each)) => each.iter().all(|own| *own == keyword("precision", "DEFAULT")),
            (Kind::Pairs, Attr::Tensor(pairs)) => pairs.is_empty(),
            (_, Attr::Tensor(tensor)) => {
                let axes = tensor.shape().first().filter(|&&axes| axes <= MAX_RANK);
                axes.and_then(|&axes| self.default(axes)).as_ref() == Some(flat)
            }
            _ => self.default(0).as_ref() == Some(flat),
        }
    }

    /// StableHLO's form of what `vhlo` holds.
    pub fn raise(&self, flat: Attr) -> Result<Attr> {
        let name = self.name;
        Ok(match (self.kind, flat) {
            (Kind::List | Kind::Axes | Kind::Ones | Kind::Window | Kind::Reversal, flat) => match flat {
                Attr::Tensor(list) if list.rank() <= 1 && list.len() <= MAX_RANK => {
                    Attr::DenseArray(list.reshape(&[list.len()]))
                }
                _ => bail!("the attribute '{name}' is not a list with at most an item for each axis"),
            },
            (Kind::Symbol, flat) => Attr::Function(flat.read(name)?),
            (Kind::Symbols, flat) => {
                Attr::Array(flat.read::<Vec<SmolStr>>(name)?.into_iter().map(Attr::Function).collect())
            }
            (Kind::Mark, _) => Attr::Unit,
            (Kind::Api, Attr::Keyword(_, number)) => Attr::Int(number.parse().unwrap_or_default(), DType::I32),
            (_, flat) => flat,
        })
    }

    /// What `vhlo` holds, where that is not what it would hold for any attribute of that form.
    pub fn flatten(&self, attr: Attr) -> Attr {
        match (self.kind, attr) {
            (Kind::Api, Attr::Int(number, _)) => keyword("api_version", &number.to_string()),
            (_, Attr::DenseArray(list)) => Attr::Tensor(list),
            (Kind::Axes | Kind::List, attr) => {
                Vec::<i64>::from_attr(&attr).map_or(attr, |axes| Attr::Tensor(Tensor::vector(axes)))
            }
            (_, attr) => attr,
        }
    }
}
