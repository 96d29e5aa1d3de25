//! Attributes: the constant settings of an op.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use litemill_tensor::{Bytes, DType, Scalar, Tensor};
use smol_str::SmolStr;

use crate::{Dim, ElementType, Result, Shape, Symbol, Type, error};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attr {
    Unit,
    Bool(bool),
    Int(i64, DType),
    Float(Real, DType),
    /// Not always UTF-8.
    String(Bytes),
    Type(Type),
    /// A shape that may lack a rank.
    Shape(Option<Shape>),
    Tensor(Tensor),
    /// The name of a function.
    Function(SmolStr),
    /// The name of a function, and attributes that go with it: `#tf_type.func<@f, {a = 1}>`.
    FunctionWith(SmolStr, Attrs),
    Array(Arc<[Attr]>),
    Dict(Attrs),
    /// A vector that is no tensor in MLIR: `array<i64: 1, 2>`.
    DenseArray(Tensor),
    /// A dialect's keyword, with the name of its kind: `#stablehlo<precision HIGH>` is `stablehlo.precision`, `HIGH`.
    Keyword(SmolStr, SmolStr),
    /// A dialect's record of integers and lists of them, with its name: `#stablehlo.gather<offset_dims = [1]>`.
    Record(SmolStr, Attrs),
    /// An attribute that means nothing to the core, as MLIR spells it.
    Opaque(SmolStr),
    /// A value whose type in MLIR does not follow from it: `1 : index`. Reading it gives the value.
    Typed(Arc<(Attr, Type)>),
}

/// A float that is compared by its bits, so that ops can be compared and hashed.
#[derive(Clone, Copy, Debug)]
pub struct Real(pub f64);

impl PartialEq for Real {
    fn eq(&self, other: &Real) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Real {}

impl Hash for Real {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

/// Attributes by name, in the order of their names. Copies share them until one is changed, and none take no memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attrs(Option<Arc<Vec<(SmolStr, Attr)>>>);

impl Attrs {
    fn entries(&self) -> &[(SmolStr, Attr)] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }

    fn edit<T>(&mut self, change: impl FnOnce(&mut Vec<(SmolStr, Attr)>) -> T) -> T {
        let answer = change(Arc::make_mut(self.0.get_or_insert_default()));
        self.0.take_if(|entries| entries.is_empty());
        answer
    }

    fn search(&self, name: &str) -> Result<usize, usize> {
        self.entries().binary_search_by(|(own, _)| own.as_str().cmp(name))
    }

    pub fn find(&self, name: &str) -> Option<&Attr> {
        self.search(name).ok().map(|index| &self.entries()[index].1)
    }

    /// Reads an attribute that must be there.
    pub fn get<T: AttrValue>(&self, name: &str) -> Result<T> {
        self.find(name).ok_or_else(|| error!("the attribute '{name}' is missing"))?.read(name)
    }

    pub fn set(&mut self, name: impl Into<SmolStr>, value: impl AttrValue) {
        let name = name.into();
        match self.search(&name) {
            Ok(index) => self.edit(|entries| entries[index].1 = value.to_attr()),
            Err(index) => self.edit(|entries| entries.insert(index, (name, value.to_attr()))),
        }
    }

    /// Takes over other attributes, which replace those of the same names.
    pub fn extend(&mut self, more: Attrs) {
        if self.is_empty() {
            *self = more;
        } else if !more.is_empty() {
            *self = more.entries().iter().chain(self.entries()).cloned().collect();
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<Attr> {
        self.search(name).ok().map(|index| self.edit(|entries| entries.remove(index).1))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&SmolStr, &Attr)> {
        self.entries().iter().map(|(name, attr)| (name, attr))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The functions that these attributes name, at any depth.
    pub fn functions(&self) -> Vec<&SmolStr> {
        self.iter().flat_map(|(_, attr)| attr.functions()).collect()
    }

    /// Gives each function that they name the name that `rename` answers with, if any.
    pub fn rename_functions(&mut self, rename: &impl Fn(&str) -> Option<SmolStr>) {
        if !self.functions().is_empty() {
            self.edit(|entries| entries.iter_mut().for_each(|(_, attr)| attr.rename_functions(rename)));
        }
    }
}

/// Of two with one name, the first stays.
impl FromIterator<(SmolStr, Attr)> for Attrs {
    fn from_iter<I: IntoIterator<Item = (SmolStr, Attr)>>(entries: I) -> Attrs {
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|a, b| a.0 == b.0);
        Attrs((!entries.is_empty()).then(|| Arc::new(entries)))
    }
}

/// Makes [`Attrs`]: `attrs! { axis: 1, keep_dims: true }`.
#[macro_export]
macro_rules! attrs {
    ($($name:ident: $value:expr),* $(,)?) => {
        $crate::Attrs::from_iter([$((stringify!($name).into(), $crate::AttrValue::to_attr(&$value))),*])
    };
}

/// A tensor with more elements is data, and is not read as a list.
const MAX_LISTED: usize = 1 << 16;

impl Attr {
    pub fn number(value: Scalar, dtype: DType) -> Attr {
        match dtype {
            DType::Bool => Attr::Bool(value.to::<u8>() != 0),
            _ if dtype.is_float() => Attr::Float(Real(value.to()), dtype),
            _ => Attr::Int(value.to(), dtype),
        }
    }

    pub fn typed(self, ty: Type) -> Attr {
        Attr::Typed(Arc::new((self, ty)))
    }

    /// The value alone, if a type was given with it.
    pub fn untyped(&self) -> &Attr {
        if let Attr::Typed(pair) = self { &pair.0 } else { self }
    }

    /// The function that it stands for.
    pub fn function(&self) -> Option<&SmolStr> {
        if let Attr::Function(name) | Attr::FunctionWith(name, _) = self { Some(name) } else { None }
    }

    /// The functions that it names, at any depth.
    pub fn functions(&self) -> Vec<&SmolStr> {
        let within = match self {
            Attr::Array(items) => items.iter().flat_map(Attr::functions).collect(),
            Attr::FunctionWith(_, attrs) | Attr::Dict(attrs) => attrs.functions(),
            _ => Vec::new(),
        };
        self.function().into_iter().chain(within).collect()
    }

    /// Gives each function that it names the name that `rename` answers with, if any.
    pub fn rename_functions(&mut self, rename: &impl Fn(&str) -> Option<SmolStr>) {
        if let Attr::Function(name) | Attr::FunctionWith(name, _) = self
            && let Some(new) = rename(name)
        {
            *name = new;
        }
        match self {
            Attr::Array(items) => Arc::make_mut(items).iter_mut().for_each(|item| item.rename_functions(rename)),
            Attr::FunctionWith(_, attrs) | Attr::Dict(attrs) => attrs.rename_functions(rename),
            _ => (),
        }
    }

    /// Converts to a Rust value. The name is for the error.
    pub fn read<T: AttrValue>(&self, name: &str) -> Result<T> {
        T::from_attr(self).ok_or_else(|| match self {
            Attr::String(text) => error!("the attribute '{name}' cannot be \"{}\"", text.escape_ascii()),
            Attr::Keyword(_, word) => error!("the attribute '{name}' cannot be {word}"),
            Attr::Int(value, _) => error!("the attribute '{name}' cannot be {value}"),
            Attr::Opaque(_) => error!(Unsupported: "the attribute '{name}' cannot be read"),
            _ => error!("the attribute '{name}' has a value of the wrong kind"),
        })
    }
}

/// A Rust type that an attribute can hold.
pub trait AttrValue: Sized {
    fn to_attr(&self) -> Attr;
    fn from_attr(attr: &Attr) -> Option<Self>;
}

macro_rules! attr_values {
    ($($type:ty: |$value:ident| $to:expr, $pattern:pat => $from:expr;)*) => {$(
        impl AttrValue for $type {
            fn to_attr(&self) -> Attr {
                let $value = self;
                $to
            }

            #[allow(unreachable_patterns)]
            fn from_attr(attr: &Attr) -> Option<Self> {
                match attr.untyped() {
                    $pattern => $from,
                    _ => None,
                }
            }
        }
    )*};
}

attr_values! {
    Attr: |x| x.clone(), x => Some(x.clone());
    bool: |x| Attr::Bool(*x), Attr::Bool(x) => Some(*x);
    i64: |x| Attr::Int(*x, DType::I64), Attr::Int(x, _) => Some(*x);
    i32: |x| Attr::Int((*x).into(), DType::I32), Attr::Int(x, _) => (*x).try_into().ok();
    // Counts, axes and strides. The limit keeps their products from overflowing.
    usize: |x| Attr::Int(*x as i64, DType::I64), Attr::Int(x @ 0..=crate::MAX_SIZE, _) => Some(*x as usize);
    f32: |x| Attr::Float(Real((*x).into()), DType::F32), Attr::Float(x, _) => Some(x.0 as f32);
    f64: |x| Attr::Float(Real(*x), DType::F64), Attr::Float(x, _) => Some(x.0);
    Real: |x| Attr::Float(*x, DType::F64), Attr::Float(x, _) => Some(*x);
    Tensor: |x| Attr::Tensor(x.clone()), Attr::Tensor(x) => Some(x.clone());
    Attrs: |x| Attr::Dict(x.clone()), Attr::Dict(x) => Some(x.clone());
    Bytes: |x| Attr::String(x.clone()), Attr::String(x) => Some(x.clone());
    Type: |x| Attr::Type(x.clone()), Attr::Type(x) => Some(x.clone());
    Option<Shape>: |x| Attr::Shape(x.clone()), Attr::Shape(x) => Some(x.clone());
    DType: |x| Attr::Type(Type::Bare(ElementType::Plain(*x))),
        Attr::Type(Type::Bare(ElementType::Plain(x))) => Some(*x);
    SmolStr: |x| Attr::String(Bytes::copy_from_slice(x.as_bytes())), Attr::String(x) => {
        Some(String::from_utf8_lossy(x).into())
    };
    Dim: |x| x.as_const().map_or_else(|| SmolStr::from(x.to_string()).to_attr(), |x| x.to_attr()), x => {
        let parse = |text: SmolStr| Dim::parse_list(&text, |name| Symbol::integer(name)).ok()?.pop();
        i64::from_attr(x).map(Dim::Const).or_else(|| parse(SmolStr::from_attr(x)?))
    };
}

impl<T: AttrValue> AttrValue for Vec<T> {
    fn to_attr(&self) -> Attr {
        Attr::Array(self.iter().map(T::to_attr).collect())
    }

    fn from_attr(attr: &Attr) -> Option<Self> {
        match attr.untyped() {
            Attr::Array(items) => items.iter().map(T::from_attr).collect(),
            Attr::DenseArray(numbers) | Attr::Tensor(numbers) if numbers.len() <= MAX_LISTED => {
                (0..numbers.len()).map(|i| T::from_attr(&Attr::number(numbers.get(i), numbers.dtype()))).collect()
            }
            _ => None,
        }
    }
}

impl<T: AttrValue, const N: usize> AttrValue for [T; N] {
    fn to_attr(&self) -> Attr {
        Attr::Array(self.iter().map(T::to_attr).collect())
    }

    fn from_attr(attr: &Attr) -> Option<Self> {
        Vec::from_attr(attr)?.try_into().ok()
    }
}

/// Defines an enum whose variants are spelled as strings in attributes.
#[macro_export]
macro_rules! keywords {
    ($(#[$meta:meta])* $vis:vis enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $vis enum $name { $($(#[$doc])* $variant),* }

        impl $name {
            pub fn keyword(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }

            pub fn from_keyword(text: &[u8]) -> Option<Self> {
                [$(Self::$variant),*].into_iter().find(|variant| variant.keyword().as_bytes() == text)
            }
        }

        impl $crate::AttrValue for $name {
            fn to_attr(&self) -> $crate::Attr {
                $crate::Attr::String(self.keyword().into())
            }

            fn from_attr(attr: &$crate::Attr) -> Option<Self> {
                match attr {
                    $crate::Attr::String(text) => Self::from_keyword(text),
                    $crate::Attr::Keyword(_, word) => Self::from_keyword(word.as_bytes()),
                    _ => None,
                }
            }
        }
    };
}
