//! Ops that treat each position alone. Their operands broadcast, as in NumPy.

use litemill_tensor::Complex64;
use litemill_tensor::kernels::{map_real, math};
use num_integer::Integer;

use super::prelude::*;

/// A weight with at least this many elements is scaled when it is written, not when the product is folded.
const DEFERRED_SCALE_LEN: usize = 256;

op_family! {
    Unary {
        Neg = "mill.neg",
        Abs = "mill.abs",
        Sign = "mill.sign",
        Square = "mill.square",
        Floor = "mill.floor",
        Ceil = "mill.ceil",
        /// Halves go to the even neighbour.
        Round = "mill.round",
        Exp = "mill.exp",
        Log = "mill.log",
        Sqrt = "mill.sqrt",
        Rsqrt = "mill.rsqrt",
        Sin = "mill.sin",
        Cos = "mill.cos",
        Tanh = "mill.tanh",
        Sigmoid = "mill.sigmoid",
        /// Logical on booleans, bitwise on integers.
        Not = "mill.not",
        Real = "mill.real",
        Imag = "mill.imag",
    }
}

impl Unary {
    fn on_complex(self, z: Complex64) -> Complex64 {
        match self {
            Unary::Neg => -z,
            Unary::Abs => z.norm().into(),
            Unary::Sign if z != Complex64::ZERO => z / z.norm(),
            Unary::Square => z * z,
            Unary::Exp => z.exp(),
            Unary::Log => z.ln(),
            Unary::Sqrt => z.sqrt(),
            Unary::Rsqrt => z.sqrt().finv(),
            Unary::Sin => z.sin(),
            Unary::Cos => z.cos(),
            // Far from the imaginary axis, the usual quotient is infinity over infinity.
            Unary::Tanh if z.re.abs() > 300.0 => z.re.signum().into(),
            Unary::Tanh => z.tanh(),
            Unary::Sigmoid => ((-z).exp() + 1.0).finv(),
            Unary::Imag => z.im.into(),
            Unary::Real | Unary::Sign | Unary::Floor | Unary::Ceil | Unary::Round | Unary::Not => z,
        }
    }
}

impl CoreOp for Unary {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        x.require(|dtype| match self {
            Unary::Neg | Unary::Square | Unary::Abs | Unary::Sign => is_number(dtype),
            Unary::Not => dtype == DType::Bool || dtype.is_integer(),
            Unary::Real | Unary::Imag => dtype.is_complex(),
            Unary::Floor | Unary::Ceil | Unary::Round => dtype.is_float(),
            _ => dtype.is_float() || dtype.is_complex(),
        })?;
        let parts = matches!(self, Unary::Real | Unary::Imag | Unary::Abs);
        Ok(vec![Type::tensor(if parts { x.dtype.real() } else { x.dtype }, x.shape)])
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        let (x, dtype) = (&x[0], x[0].dtype());
        let float = |f: fn(f64) -> f64| map_real(x, f);
        let result = match self {
            Unary::Real | Unary::Imag | Unary::Abs if dtype.is_complex() => {
                return one(kernels::map(x, |z| self.on_complex(z)).cast(dtype.real()));
            }
            _ if dtype.is_complex() => kernels::map(x, |z| self.on_complex(z)),
            Unary::Real | Unary::Imag => return None,
            Unary::Not if dtype == DType::Bool => kernels::map(x, |x: Bool| Bool::from(!bool::from(x))),
            Unary::Not => kernels::map(x, |x: i64| !x),
            Unary::Neg if dtype.is_float() => map_real(x, |x| -x),
            Unary::Abs if dtype.is_float() => map_real(x, f64::abs),
            Unary::Neg => with_number!(dtype, T => kernels::map(x, |x: T| T::ZERO.minus(x))),
            Unary::Abs => with_number!(dtype, T => kernels::map(x, |x: T| x.times(sign(x)))),
            Unary::Sign => with_number!(dtype, T => kernels::map(x, sign::<T>)),
            Unary::Square => with_number!(dtype, T => kernels::map(x, |x: T| x.times(x))),
            Unary::Floor => map_real(x, f64::floor),
            Unary::Ceil => map_real(x, f64::ceil),
            Unary::Round => map_real(x, f64::round_ties_even),
            Unary::Exp if dtype != DType::F64 => map_real(x, math::exp),
            Unary::Tanh if dtype != DType::F64 => map_real(x, math::tanh),
            Unary::Sigmoid if dtype == DType::F32 => kernels::map(x, math::sigmoid),
            Unary::Exp => float(libm::exp),
            Unary::Log => float(libm::log),
            Unary::Sqrt => map_real(x, f64::sqrt),
            Unary::Rsqrt => map_real(x, |x| 1.0 / x.sqrt()),
            Unary::Sin => float(libm::sin),
            Unary::Cos => float(libm::cos),
            Unary::Tanh => float(libm::tanh),
            Unary::Sigmoid => float(|x| 1.0 / (1.0 + libm::exp(-x))),
        };
        one(result.cast(dtype))
    }
}

/// Zero and NaN are their own signs.
fn sign<T: Number>(x: T) -> T {
    match (x.less(T::ZERO), T::ZERO.less(x)) {
        (true, _) => T::ZERO.minus(T::ONE),
        (_, true) => T::ONE,
        _ => x,
    }
}

op_family! {
    Binary {
        Add = "mill.add",
        Sub = "mill.sub",
        Mul = "mill.mul",
        /// On integers, rounds toward zero.
        Div = "mill.div",
        FloorDiv = "mill.floor_div",
        /// Has the sign of the divisor.
        FloorMod = "mill.floor_mod",
        Max = "mill.max",
        Min = "mill.min",
        Pow = "mill.pow",
        Atan2 = "mill.atan2",
        SquaredDifference = "mill.squared_difference",
        And = "mill.and",
        Or = "mill.or",
        Xor = "mill.xor",
        /// The distance is clamped to the width of the type, less one.
        ShiftLeft = "mill.shift_left",
        /// Keeps the sign of a signed number. The distance is clamped likewise.
        ShiftRight = "mill.shift_right",
        /// Joins a real and an imaginary part.
        Complex = "mill.complex",
    }
}

impl Binary {
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | Max | Min | SquaredDifference | And | Or | Xor)
    }

    /// A product of constants that is left to whoever asks for its bytes, if one is a weight and the other its scale.
    pub(crate) fn deferred(self, a: &Tensor, b: &Tensor) -> Option<Tensor> {
        let (large, small) = if a.len() < b.len() { (b, a) } else { (a, b) };
        let is_scaling = self == Binary::Mul
            && a.dtype() == DType::F32
            && large.shape() == kernels::broadcast_shape(a.shape(), b.shape())
            && large.compact().len() >= DEFERRED_SCALE_LEN.max(2 * small.len());
        is_scaling.then(|| large.scale(small))
    }

    fn on_integers<T: Number + Integer>(self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let divisors = b.compact();
        let has = |bad: fn(T) -> bool| divisors.values::<T>().iter().any(|&x| bad(x));
        let is_minus_one = |x: T| x.less(T::ZERO) && x.plus(T::ONE) == T::ZERO;
        if self == Binary::Pow {
            ensure!(!has(|x| x.less(T::ZERO)), "an integer is raised to a negative power");
        } else {
            ensure!(!has(|x| x == T::ZERO), "an integer is divided by zero");
        }
        Ok(kernels::zip(a, b, |a: T, b: T| match self {
            Binary::FloorDiv if !is_minus_one(b) => a.div_floor(&b),
            Binary::FloorMod if is_minus_one(b) => T::ZERO,
            Binary::FloorMod => a.mod_floor(&b),
            Binary::Pow => {
                let exponent = b.to_scalar().to::<u64>();
                let step =
                    |power: T, bit: u32| power.times(power).times(if exponent >> bit & 1 == 1 { a } else { T::ONE });
                (0..64).rev().fold(T::ONE, step)
            }
            _ => a.over(b),
        }))
    }
}

impl CoreOp for Binary {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        use Binary::*;
        let [a, b] = cx.tensors()?;
        b.require_dtype_of(a)?.require(|dtype| match self {
            Add | Sub | Mul | Div | Pow => is_number(dtype),
            FloorDiv | FloorMod | Max | Min | SquaredDifference => dtype.is_float() || dtype.is_integer(),
            Atan2 => dtype.is_float(),
            And | Or | Xor => dtype == DType::Bool || dtype.is_integer(),
            ShiftLeft | ShiftRight => dtype.is_integer(),
            Complex => matches!(dtype, DType::F32 | DType::F64),
        })?;
        let dtype = match (self, a.dtype) {
            (Complex, DType::F32) => DType::C64,
            (Complex, _) => DType::C128,
            (_, dtype) => dtype,
        };
        Ok(vec![Type::tensor(dtype, broadcast_shapes(a.shape, b.shape)?)])
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        use Binary::*;
        let (a, b, dtype) = (&x[0], &x[1], x[0].dtype());
        let float = |f: fn(f64, f64) -> f64| kernels::zip(a, b, f);
        let bits = |f: fn(i64, i64) -> i64| kernels::zip(a, b, f);
        let distance = |by: i64| {
            let widest = dtype.bits() as i64 - 1;
            if by < 0 && dtype.is_unsigned() { widest } else { by.clamp(0, widest) }
        };
        attempt(|| {
            let result = match self {
                Div | FloorDiv | FloorMod | Pow if dtype.is_signed() => self.on_integers::<i64>(a, b)?,
                Div | FloorDiv | FloorMod | Pow if dtype.is_unsigned() => self.on_integers::<u64>(a, b)?,
                Add => with_number!(dtype, T => kernels::zip(a, b, T::plus)),
                Sub => with_number!(dtype, T => kernels::zip(a, b, T::minus)),
                Mul => with_number!(dtype, T => kernels::zip(a, b, T::times)),
                Div => with_number!(dtype, T => kernels::zip(a, b, T::over)),
                Max => with_number!(dtype, T => kernels::zip(a, b, T::larger)),
                Min => with_number!(dtype, T => kernels::zip(a, b, T::smaller)),
                SquaredDifference => {
                    with_number!(dtype, T => kernels::zip(a, b, |a: T, b| a.minus(b).times(a.minus(b))))
                }
                // The quotient is rounded to its own type first, as TensorFlow and LiteRT do.
                FloorDiv => kernels::map(&float(|a, b| a / b).cast(dtype), f64::floor),
                FloorMod => float(|a, b| if a % b != 0.0 && (a < 0.0) != (b < 0.0) { a % b + b } else { a % b }),
                Pow if dtype.is_complex() => kernels::zip(a, b, Complex64::powc),
                // Networks square and cube whole activations.
                Pow if dtype == DType::F32 && matches!(b.splat(), Some(Scalar::Float(2.0 | 3.0))) => {
                    let cube = |a: f64, b: f32| a * a * if b == 3.0 { a } else { 1.0 };
                    kernels::zip(a, b, |a: f32, b| cube(a.into(), b) as f32)
                }
                Pow => float(libm::pow),
                Atan2 => float(libm::atan2),
                And => bits(|a, b| a & b),
                Or => bits(|a, b| a | b),
                Xor => bits(|a, b| a ^ b),
                ShiftLeft => kernels::zip(a, b, |a: i64, b| a << distance(b)),
                ShiftRight if dtype.is_signed() => kernels::zip(a, b, |a: i64, b| a >> distance(b)),
                ShiftRight => kernels::zip(a, b, |a: u64, b| a >> distance(b as i64)),
                Complex => {
                    let joined = kernels::zip(a, b, Complex64::new);
                    return Ok(if dtype == DType::F32 { joined.cast(DType::C64) } else { joined });
                }
            };
            Ok(result.cast(dtype))
        })
    }
}

op_family! {
    Compare {
        Equal = "mill.equal",
        NotEqual = "mill.not_equal",
        Less = "mill.less",
        LessEqual = "mill.less_equal",
        Greater = "mill.greater",
        GreaterEqual = "mill.greater_equal",
    }
}

impl Compare {
    fn holds<T: Number>(self, a: T, b: T) -> Bool {
        Bool::from(match self {
            Compare::Equal => a == b,
            Compare::NotEqual => a != b,
            Compare::Less => a.less(b),
            Compare::LessEqual => a.less(b) || a == b,
            Compare::Greater => b.less(a),
            Compare::GreaterEqual => b.less(a) || a == b,
        })
    }

    /// The answer, if it is the same for all values of the symbols.
    pub fn decide(self, a: &Dim, b: &Dim) -> Option<bool> {
        match self {
            Compare::Equal => a.equals(b),
            Compare::NotEqual => a.equals(b).map(|equal| !equal),
            Compare::Less => b.at_most(a).map(|at_most| !at_most),
            Compare::LessEqual => a.at_most(b),
            Compare::Greater => Compare::Less.decide(b, a),
            Compare::GreaterEqual => b.at_most(a),
        }
    }
}

impl CoreOp for Compare {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [a, b] = cx.tensors()?;
        b.require_dtype_of(a)?
            .require(|dtype| matches!(self, Compare::Equal | Compare::NotEqual) || is_ordered(dtype))?;
        Ok(vec![Type::tensor(DType::Bool, broadcast_shapes(a.shape, b.shape)?)])
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        if x[0].dtype() == DType::String {
            let [a, b] = [0, 1].map(|i| x[i].broadcast(shape).string_values());
            let answers = a.iter().zip(&b).map(|(a, b)| Bool::from((a == b) == (*self == Compare::Equal)));
            return one(Tensor::new(shape, answers.collect()));
        }
        one(with_number!(x[0].dtype(), T => kernels::zip(&x[0], &x[1], |a: T, b| self.holds(a, b))))
    }
}

op! {
    /// `select(condition, if_true, if_false)`.
    Select = "mill.select"
}

impl CoreOp for Select {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [condition, a, b] = cx.tensors()?;
        condition.require(|dtype| dtype == DType::Bool)?;
        b.require_dtype_of(a)?.result(broadcast_shapes(condition.shape, &broadcast_shapes(a.shape, b.shape)?)?)
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        if x[1].dtype() == DType::F32 {
            return one(kernels::zip_all(
                [&x[0], &x[1], &x[2]],
                |[holds, a, b]: [f32; 3]| if holds != 0.0 { a } else { b },
            ));
        }
        let condition = x[0].broadcast(shape);
        let count = condition.len();
        let both = kernels::concat(&[1, 2].map(|i| x[i].broadcast(shape).reshape(&[count])), 0);
        let chosen = condition.values::<Bool>();
        one(kernels::take(&both, 1, (0..count).map(|i| if chosen[i].into() { i } else { count + i }), shape))
    }

    fn moved(&self, _: usize) -> Range<usize> {
        1..3
    }
}

op! {
    /// Converts each number. Floats truncate to integers, and integers wrap.
    Cast = "mill.cast" { to: DType }
}

impl CoreOp for Cast {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        ensure!((x.dtype == DType::String) == (self.to == DType::String), Unsupported: "cannot cast {} to {}", x.dtype, self.to);
        Ok(vec![Type::tensor(self.to, x.shape)])
    }

    fn eval(&self, x: &[Tensor], _: &[usize]) -> Evaluated {
        one(x[0].cast(self.to))
    }

    fn is_identity_if_type_is_kept(&self) -> bool {
        true
    }
}

op! {
    /// Reads the same bits as another type. The narrower type has one more axis, the last.
    Bitcast = "mill.bitcast" { to: DType }
}

impl CoreOp for Bitcast {
    fn infer(&self, cx: &Infer) -> Result<Vec<Type>> {
        let [x] = cx.tensors()?;
        ensure!(
            x.dtype == self.to || ![x.dtype, self.to].contains(&DType::String),
            "cannot read {} as {}",
            x.dtype,
            self.to
        );
        let (mut shape, from, to) = (x.shape.to_vec(), x.dtype.bits(), self.to.bits());
        ensure!(from.max(to) % from.min(to) == 0, "{from} bits do not divide into {to}");
        if from > to {
            shape.push((from / to).into());
        } else if from < to {
            let last = shape.pop().ok_or_else(|| error!("one {} is too small to read as {}", x.dtype, self.to))?;
            cx.unify(&last, &(to / from).into(), "the last axis and the ratio of the widths")?;
        }
        Ok(vec![Type::tensor(self.to, shape)])
    }

    fn eval(&self, x: &[Tensor], shape: &[usize]) -> Evaluated {
        one(kernels::reinterpret(&x[0], self.to, shape)?)
    }

    fn is_identity_if_type_is_kept(&self) -> bool {
        true
    }
}
