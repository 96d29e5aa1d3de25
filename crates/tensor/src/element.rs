//! The Rust types that hold elements, and the conversions between them.

use bytemuck::{Pod, Zeroable};
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use crate::DType;
use crate::narrow::Narrow;

/// One number of any type, held without loss.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Int(i64),
    UInt(u64),
    Float(f64),
    Complex(Complex64),
}

impl Scalar {
    pub fn to<T: Element>(self) -> T {
        T::from_scalar(self)
    }

    /// The value that no element of `dtype` is below.
    pub fn lowest(dtype: DType) -> Scalar {
        match dtype {
            _ if dtype.is_float() => Scalar::extreme(dtype, f64::NEG_INFINITY, f64::min),
            _ if dtype.is_signed() => Scalar::Int(i64::MIN >> (64 - dtype.bits())),
            _ => Scalar::Int(0),
        }
    }

    /// The value that no element of `dtype` is above.
    pub fn highest(dtype: DType) -> Scalar {
        match dtype {
            _ if dtype.is_float() => Scalar::extreme(dtype, f64::INFINITY, f64::max),
            _ if dtype.is_signed() => Scalar::Int(i64::MAX >> (64 - dtype.bits())),
            _ if dtype.is_unsigned() => Scalar::UInt(u64::MAX >> (64 - dtype.bits())),
            _ => Scalar::Int(1),
        }
    }

    /// Not every narrow float has infinities.
    fn extreme(dtype: DType, infinity: f64, pick: fn(f64, f64) -> f64) -> Scalar {
        let search = |narrow: Narrow| (0..=u8::MAX).map(|byte| narrow.decode(byte).to()).fold(f64::NAN, pick);
        Scalar::Float(dtype.narrow().map_or(infinity, search))
    }
}

impl std::fmt::Display for Scalar {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Scalar::Int(x) => write!(f, "{x}"),
            Scalar::UInt(x) => write!(f, "{x}"),
            Scalar::Float(x) if f64::from(x as f32) == x => write!(f, "{:?}", x as f32),
            Scalar::Float(x) => write!(f, "{x:?}"),
            Scalar::Complex(z) => write!(f, "({}, {})", Scalar::Float(z.re), Scalar::Float(z.im)),
        }
    }
}

impl<T: Element> From<T> for Scalar {
    fn from(value: T) -> Scalar {
        value.to_scalar()
    }
}

impl From<bool> for Scalar {
    fn from(value: bool) -> Scalar {
        Scalar::Int(value.into())
    }
}

/// A boolean as tensors store it. Unlike `bool`, any byte read from a file is a valid one.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Bool(u8);

impl From<bool> for Bool {
    fn from(value: bool) -> Bool {
        Bool(value.into())
    }
}

impl From<Bool> for bool {
    fn from(value: Bool) -> bool {
        value.0 != 0
    }
}

/// The Rust type of a numeric [`DType`]. Conversions follow `as`: integers wrap, floats truncate and saturate.
pub trait Element: Pod + Send + Sync {
    const DTYPE: DType;
    fn to_scalar(self) -> Scalar;
    fn from_scalar(scalar: Scalar) -> Self;
}

macro_rules! elements {
    ($($type:ty: $dtype:ident, |$x:ident| $to:expr, |$s:ident| $from:expr;)*) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;

            #[inline]
            fn to_scalar(self) -> Scalar {
                let $x = self;
                $to
            }

            #[inline]
            fn from_scalar($s: Scalar) -> Self {
                $from
            }
        }
    )*};
}

macro_rules! primitive_elements {
    ($($type:ty: $dtype:ident as $wide:ident),*) => {
        elements! {$(
            $type: $dtype, |x| Scalar::$wide(x.into()), |s| match s {
                Scalar::Int(x) => x as $type,
                Scalar::UInt(x) => x as $type,
                Scalar::Float(x) => x as $type,
                Scalar::Complex(x) => x.re as $type,
            };
        )*}
    };
}

primitive_elements! {
    i8: I8 as Int, i16: I16 as Int, i32: I32 as Int, i64: I64 as Int,
    u8: U8 as UInt, u16: U16 as UInt, u32: U32 as UInt, u64: U64 as UInt,
    f32: F32 as Float, f64: F64 as Float
}

elements! {
    Bool: Bool, |x| bool::from(x).into(), |s| (s.to::<Complex64>() != Complex64::ZERO).into();
    f16: F16, |x| Scalar::Float(x.into()), |s| f16::from_f32(s.to());
    bf16: BF16, |x| Scalar::Float(x.into()), |s| bf16::from_f32(s.to());
    Complex32: C64, |x| Scalar::Complex(Complex64::new(x.re.into(), x.im.into())), |s| {
        let wide: Complex64 = s.to();
        Complex32::new(wide.re as f32, wide.im as f32)
    };
    Complex64: C128, |x| Scalar::Complex(x), |s| match s {
        Scalar::Complex(x) => x,
        real => Complex64::new(real.to(), 0.0),
    };
}

/// Evaluates `$body` with `$T` naming the stored type of `$dtype`: an index for a string, a byte for a narrow number.
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::with_type!($dtype, $T, $body;
            Bool => $crate::Bool, I8 => i8, I16 => i16, I32 => i32, I64 => i64,
            U16 => u16, U32 | String => u32, U64 => u64,
            F16 => $crate::f16, BF16 => $crate::bf16, F32 => f32, F64 => f64,
            C64 => $crate::Complex32, C128 => $crate::Complex64; u8)
    };
}
pub(crate) use with_element;

#[doc(hidden)]
#[macro_export]
macro_rules! with_type {
    ($dtype:expr, $T:ident, $body:expr; $($($variant:ident)|+ => $type:ty),*; $otherwise:ty) => {
        match $dtype {
            $($($crate::DType::$variant)|+ => {
                type $T = $type;
                $body
            })*
            _ => {
                type $T = $otherwise;
                $body
            }
        }
    };
}

/// Evaluates `$body` with `$T` naming the [`Number`] that `$dtype` is computed in.
///
/// Narrow types widen, and casting the result back rounds or wraps it, so a kernel is compiled five times, not fifteen.
#[macro_export]
macro_rules! with_number {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::with_type!($dtype, $T, $body;
            I2 | I4 | I8 | I16 | I32 | I64 => i64,
            Bool | U2 | U4 | U8 | U16 | U32 | U64 | String => u64,
            F64 => f64, C64 | C128 => $crate::Complex64; f32)
    };
}

/// An element that kernels do arithmetic in. Integers wrap, and a NaN wins a maximum or a minimum.
pub trait Number: Element + PartialEq {
    const ZERO: Self;
    const ONE: Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    /// Integer division truncates; dividing an integer by zero gives zero.
    fn over(self, other: Self) -> Self;
    /// Complex numbers are ordered by their real parts, then their imaginary ones.
    fn less(self, other: Self) -> bool;

    /// Clamps to bounds that are not NaN.
    #[inline(always)]
    fn within(self, low: Self, high: Self) -> Self {
        let below = if high.less(self) { high } else { self };
        if below.less(low) { low } else { below }
    }

    #[allow(clippy::eq_op)]
    fn is_nan(self) -> bool {
        self != self
    }

    fn larger(self, other: Self) -> Self {
        if self.less(other) || other.is_nan() { other } else { self }
    }

    fn smaller(self, other: Self) -> Self {
        if other.less(self) || other.is_nan() { other } else { self }
    }
}

macro_rules! numbers {
    ($($($type:ty),+ => $zero:expr, $one:expr, |$a:ident, $b:ident| $arithmetic:tt)*) => {
        $($(numbers!(@one $type, $zero, $one, $a, $b, $arithmetic);)+)*
    };
    (@one $type:ty, $zero:expr, $one:expr, $a:ident, $b:ident, { $($name:ident -> $result:ty: $body:expr,)* }) => {
        impl Number for $type {
            const ZERO: Self = $zero;
            const ONE: Self = $one;
            $(
                #[inline]
                fn $name(self, $b: Self) -> $result {
                    let $a = self;
                    $body
                }
            )*
        }
    };
}

numbers! {
    i64, u64 => 0, 1, |a, b| {
        plus -> Self: a.wrapping_add(b),
        minus -> Self: a.wrapping_sub(b),
        times -> Self: a.wrapping_mul(b),
        over -> Self: if b == 0 { 0 } else { a.wrapping_div(b) },
        less -> bool: a < b,
    }
    f32, f64 => 0.0, 1.0, |a, b| {
        plus -> Self: a + b,
        minus -> Self: a - b,
        times -> Self: a * b,
        over -> Self: a / b,
        less -> bool: a < b,
    }
    Complex64 => Complex64::new(0.0, 0.0), Complex64::new(1.0, 0.0), |a, b| {
        plus -> Self: a + b,
        minus -> Self: a - b,
        times -> Self: a * b,
        over -> Self: a / b,
        less -> bool: (a.re, a.im) < (b.re, b.im),
    }
}
