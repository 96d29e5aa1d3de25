//! The element types of tensors.

use std::fmt;

use crate::narrow::{FloatFormat, Narrow, Specials};

/// What the bits of an element mean.
#[derive(Clone, Copy)]
enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
    /// A float of at most 8 bits: those of its exponent, its bias, and which values are not finite.
    Small(u32, i32, Specials),
    Complex,
    String,
}

macro_rules! dtypes {
    ($($dtype:ident = $name:literal, $bits:literal, $kind:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum DType {
            $($dtype),*
        }

        impl DType {
            pub const ALL: &[DType] = &[$(DType::$dtype),*];

            /// The name that NumPy and JAX use, and so the one that messages use.
            pub const fn name(self) -> &'static str {
                match self {
                    $(DType::$dtype => $name),*
                }
            }

            /// The bits that matter. A string is stored as an index into its tensor's pool.
            pub const fn bits(self) -> usize {
                match self {
                    $(DType::$dtype => $bits),*
                }
            }

            const fn kind(self) -> Kind {
                use {Kind::*, Specials::*};
                match self {
                    $(DType::$dtype => $kind),*
                }
            }
        }
    };
}

dtypes! {
    Bool = "bool", 1, Bool;
    I8 = "int8", 8, Signed;
    I16 = "int16", 16, Signed;
    I32 = "int32", 32, Signed;
    I64 = "int64", 64, Signed;
    U8 = "uint8", 8, Unsigned;
    U16 = "uint16", 16, Unsigned;
    U32 = "uint32", 32, Unsigned;
    U64 = "uint64", 64, Unsigned;
    F16 = "float16", 16, Float;
    BF16 = "bfloat16", 16, Float;
    F32 = "float32", 32, Float;
    F64 = "float64", 64, Float;
    C64 = "complex64", 64, Complex;
    C128 = "complex128", 128, Complex;
    String = "string", 32, String;
    I2 = "int2", 2, Signed;
    I4 = "int4", 4, Signed;
    U2 = "uint2", 2, Unsigned;
    U4 = "uint4", 4, Unsigned;
    F4E2M1FN = "float4_e2m1fn", 4, Small(2, 1, AllFinite);
    F6E2M3FN = "float6_e2m3fn", 6, Small(2, 1, AllFinite);
    F6E3M2FN = "float6_e3m2fn", 6, Small(3, 3, AllFinite);
    F8E3M4 = "float8_e3m4", 8, Small(3, 3, Ieee);
    F8E4M3 = "float8_e4m3", 8, Small(4, 7, Ieee);
    F8E4M3FN = "float8_e4m3fn", 8, Small(4, 7, LastIsNan);
    F8E4M3FNUZ = "float8_e4m3fnuz", 8, Small(4, 8, MinusZeroIsNan);
    F8E4M3B11FNUZ = "float8_e4m3b11fnuz", 8, Small(4, 11, MinusZeroIsNan);
    F8E5M2 = "float8_e5m2", 8, Small(5, 15, Ieee);
    F8E5M2FNUZ = "float8_e5m2fnuz", 8, Small(5, 16, MinusZeroIsNan);
    F8E8M0FNU = "float8_e8m0fnu", 8, Small(8, 127, LastIsNan);
}

impl DType {
    /// Bytes per stored element. One of fewer than 8 bits takes the low end of a byte.
    pub const fn size(self) -> usize {
        self.bits().div_ceil(8)
    }

    pub const fn is_float(self) -> bool {
        matches!(self.kind(), Kind::Float | Kind::Small(..))
    }

    pub const fn is_complex(self) -> bool {
        matches!(self.kind(), Kind::Complex)
    }

    pub const fn is_signed(self) -> bool {
        matches!(self.kind(), Kind::Signed)
    }

    pub const fn is_unsigned(self) -> bool {
        matches!(self.kind(), Kind::Unsigned)
    }

    pub const fn is_integer(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    /// Whether this is a type that shapes and indices come in.
    pub const fn is_index(self) -> bool {
        matches!(self, DType::I32 | DType::I64)
    }

    /// Whether this is a number of at most 8 bits that processors have no instructions for.
    pub const fn is_narrow(self) -> bool {
        self.narrow().is_some()
    }

    /// The type of a complex number's parts; any other type is its own.
    pub const fn real(self) -> DType {
        match self {
            DType::C64 => DType::F32,
            DType::C128 => DType::F64,
            other => other,
        }
    }

    /// The integer type of this many bits.
    pub fn integer(bits: usize, signed: bool) -> Option<DType> {
        DType::ALL.iter().copied().find(|own| own.is_integer() && own.bits() == bits && own.is_signed() == signed)
    }

    /// The bits of a float's exponent, and those of its fraction.
    pub const fn float_layout(self) -> Option<(u32, u32)> {
        Some(match (self, self.narrow()) {
            (DType::F16, _) => (5, 10),
            (DType::BF16, _) => (8, 7),
            (DType::F32, _) => (8, 23),
            (DType::F64, _) => (11, 52),
            (_, Some(Narrow::Float(format))) => (format.exponent_bits, format.fraction_bits()),
            _ => return None,
        })
    }

    pub(crate) const fn narrow(self) -> Option<Narrow> {
        let bits = self.bits() as u32;
        match self.kind() {
            Kind::Signed | Kind::Unsigned if bits < 8 => Some(Narrow::Integer { bits, signed: self.is_signed() }),
            Kind::Small(exponent_bits, bias, specials) => {
                Some(Narrow::Float(FloatFormat { bits, exponent_bits, bias, specials }))
            }
            _ => None,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
