//! Numbers of at most 8 bits that Rust has no type for. Each is stored in a byte, and computed on as a wider one.

use crate::Scalar;

#[derive(Clone, Copy)]
pub enum Narrow {
    Integer { bits: u32, signed: bool },
    Float(FloatFormat),
}

#[derive(Clone, Copy)]
pub struct FloatFormat {
    pub bits: u32,
    pub exponent_bits: u32,
    pub bias: i32,
    pub specials: Specials,
}

/// Which bit patterns are not finite numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Specials {
    /// The highest exponent is for infinities and NaN.
    Ieee,
    LastIsNan,
    MinusZeroIsNan,
    AllFinite,
}

impl Narrow {
    pub fn decode(self, byte: u8) -> Scalar {
        match self {
            Narrow::Integer { bits, signed: true } => Scalar::Int(((byte as i8) << (8 - bits) >> (8 - bits)).into()),
            Narrow::Integer { bits, .. } => Scalar::UInt((byte % (1 << bits)).into()),
            Narrow::Float(format) => Scalar::Float(format.decode(byte.into())),
        }
    }

    /// As `as` does for wider types: integers wrap, and floats saturate on their way to one.
    pub fn encode(self, value: Scalar) -> u8 {
        match (self, value) {
            (Narrow::Float(format), _) => format.encode(value.to()) as u8,
            (Narrow::Integer { bits, .. }, Scalar::Int(_) | Scalar::UInt(_)) => value.to::<u8>() % (1 << bits),
            (Narrow::Integer { bits, signed }, _) => {
                let lowest = if signed { -1 << (bits - 1) } else { 0 };
                self.encode(Scalar::Int(value.to::<i64>().clamp(lowest, lowest + (1 << bits) - 1)))
            }
        }
    }
}

impl FloatFormat {
    pub const fn fraction_bits(self) -> u32 {
        (self.bits - 1).saturating_sub(self.exponent_bits)
    }

    /// A format that is all exponent has no sign, no zero and no subnormal numbers.
    fn is_all_exponent(self) -> bool {
        self.exponent_bits == self.bits
    }

    /// The sign's bit, which is also how many magnitudes there are.
    fn sign(self) -> u32 {
        1 << (self.exponent_bits + self.fraction_bits())
    }

    /// The pattern of the largest finite number.
    fn largest(self) -> u32 {
        match self.specials {
            Specials::Ieee => self.sign() - (1 << self.fraction_bits()) - 1,
            Specials::LastIsNan => self.sign() - 2,
            Specials::MinusZeroIsNan | Specials::AllFinite => self.sign() - 1,
        }
    }

    fn decode(self, pattern: u32) -> f64 {
        let (magnitude, is_negative) = (pattern % self.sign(), pattern & self.sign() != 0);
        let (exponent, one) = (magnitude >> self.fraction_bits(), 1 << self.fraction_bits());
        let scaled =
            |digits: u32, exponent: u32| f64::from(digits) / f64::from(one) * 2f64.powi(exponent as i32 - self.bias);
        let value = match self.specials {
            Specials::Ieee if magnitude == self.largest() + 1 => f64::INFINITY,
            Specials::MinusZeroIsNan if pattern == self.sign() => f64::NAN,
            _ if magnitude > self.largest() => f64::NAN,
            _ if exponent == 0 && !self.is_all_exponent() => scaled(magnitude, 1),
            _ => scaled(one + magnitude % one, exponent),
        };
        if is_negative { -value } else { value }
    }

    /// Rounds to the nearest, and halves to the even one.
    fn encode(self, value: f64) -> u32 {
        let sign = if value.is_sign_negative() { self.sign() } else { 0 };
        let nan = match self.specials {
            Specials::Ieee => sign | (self.largest() + 1) | 1 << (self.fraction_bits() - 1),
            Specials::LastIsNan => sign | (self.sign() - 1),
            Specials::MinusZeroIsNan | Specials::AllFinite => self.sign(),
        };
        if value.is_nan() || self.is_all_exponent() && value <= 0.0 {
            return nan;
        }
        let lowest = i32::from(!self.is_all_exponent()) - self.bias;
        let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(lowest, 256);
        let digits = (value.abs() * 2f64.powi(self.fraction_bits() as i32 - exponent)).round_ties_even();
        let magnitude = (f64::from((exponent + self.bias - 1) << self.fraction_bits()) + digits) as u32;
        match self.specials {
            Specials::MinusZeroIsNan if magnitude == 0 => 0,
            _ if magnitude <= self.largest() => sign | magnitude,
            Specials::Ieee => sign | (self.largest() + 1),
            Specials::AllFinite => sign | self.largest(),
            _ => nan,
        }
    }
}
