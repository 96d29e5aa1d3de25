//! The numbers by which bytecode knows element types and keywords.

use litemill_ir::ElementType;
use litemill_tensor::DType::{self, *};

use super::Release;

/// `vhlo`'s code for each type of numbers, and the release that brought it.
const DTYPES: [(DType, u64, Release); 28] = {
    macro_rules! rows {
        ($($release:literal: $($dtype:ident $code:literal),*;)*) => { [$($(($dtype, $code, $release)),*),*] };
    }
    rows! {
        0: Bool 0, BF16 2, F16 3, F32 4, F64 5;
        0: I4 10, I8 11, I16 12, I32 13, I64 14, U4 15, U8 16, U16 17, U32 18, U64 19;
        0: F8E4M3FN 6, F8E5M2 7, F8E4M3FNUZ 27, F8E5M2FNUZ 28, F8E4M3B11FNUZ 29;
        2: I2 31, U2 32;
        7: F8E4M3 35, F8E3M4 36;
        8: F4E2M1FN 37, F6E2M3FN 38, F6E3M2FN 39, F8E8M0FNU 40;
    }
};

pub const TOKEN: &str = "!stablehlo.token";
const OPAQUE_TYPES: [(&str, u64, Release); 5] =
    [("index", 9, 0), (TOKEN, 22, 0), ("!shape.witness", 26, 0), ("none", 33, 6), ("tf32", 34, 6)];

/// The types that are no more than a code in `vhlo`.
pub fn simple_types() -> impl Iterator<Item = (ElementType, u64, Release)> {
    let plain = DTYPES.iter().map(|&(dtype, code, release)| (ElementType::Plain(dtype), code, release));
    plain.chain(OPAQUE_TYPES.iter().map(|&(name, code, release)| (ElementType::Opaque(name.into()), code, release)))
}

/// The codes of `vhlo`'s other types.
pub mod ty {
    pub const COMPLEX: u64 = 1;
    pub const FUNCTION: u64 = 8;
    pub const RANKED: u64 = 20;
    pub const BOUNDED: u64 = 21;
    pub const TUPLE: u64 = 23;
    pub const QUANTIZED: u64 = 24;
    pub const UNRANKED: u64 = 25;
    pub const QUANTIZED_PER_AXIS: u64 = 30;
    pub const BUFFER: u64 = 41;
    pub const FUTURE: u64 = 42;
}

/// The codes of `vhlo`'s attributes, other than keywords.
pub mod attr {
    pub const ARRAY: u64 = 1;
    pub const BOOL: u64 = 2;
    pub const DICT: u64 = 6;
    pub const FLOAT: u64 = 8;
    pub const INT: u64 = 9;
    pub const ALIAS: u64 = 10;
    pub const STRING: u64 = 14;
    pub const TENSOR: u64 = 15;
    pub const TYPE: u64 = 17;
    pub const BOUNDS: u64 = 18;
    pub const ACCURACY: u64 = 20;
}

pub struct Keywords {
    pub kind: &'static str,
    /// The code in each of `vhlo`, `stablehlo`, `mhlo` and `chlo`.
    codes: [Option<u64>; 4],
    /// By their numbers.
    pub words: &'static [&'static str],
}

macro_rules! keywords {
    ($($kind:ident [$($code:tt),*] { $($word:tt)* })*) => {
        &[$(Keywords { kind: stringify!($kind), codes: [$(keywords!($code)),*], words: &[$(stringify!($word)),*] }),*]
    };
    (_) => { None };
    ($code:literal) => { Some($code) };
}

pub const KEYWORDS: &[Keywords] = keywords! {
    comparison_direction [3, 2, 2, 0] { EQ NE GE GT LE LT }
    comparison_type [4, 3, 3, 1] { NOTYPE FLOAT TOTALORDER SIGNED UNSIGNED }
    api_version [5, _, _, _] { 0 1 2 3 4 }
    fft_type [7, 6, 6, _] { FFT IFFT RFFT IRFFT }
    precision [11, 8, 8, _] { DEFAULT HIGH HIGHEST }
    rng_algorithm [12, 9, 9, _] { DEFAULT THREE_FRY PHILOX }
    rng_distribution [13, 10, 10, _] { INVALID UNIFORM NORMAL }
    transpose [16, 12, 12, _] { TRANSPOSE_INVALID NO_TRANSPOSE TRANSPOSE ADJOINT }
    result_accuracy_mode [19, 16, 17, _] { DEFAULT HIGHEST TOLERANCE }
};

impl Keywords {
    pub fn code(&self, dialect: &str) -> Option<u64> {
        self.codes[["vhlo", "stablehlo", "mhlo", "chlo"].iter().position(|own| *own == dialect)?]
    }
}
