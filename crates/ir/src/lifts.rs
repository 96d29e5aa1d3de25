//! The notation that a dialect writes its tables of lifts in.

use crate::Val;

/// What the body of a lift may end in.
pub trait Results<'b> {
    fn into_vec(self) -> Vec<Val<'b>>;
}

impl<'b> Results<'b> for Val<'b> {
    fn into_vec(self) -> Vec<Val<'b>> {
        vec![self]
    }
}

impl<'b> Results<'b> for Vec<Val<'b>> {
    fn into_vec(self) -> Vec<Val<'b>> {
        self
    }
}

impl<'b, const N: usize> Results<'b> for [Val<'b>; N] {
    fn into_vec(self) -> Vec<Val<'b>> {
        self.into()
    }
}

impl<'b> Results<'b> for () {
    fn into_vec(self) -> Vec<Val<'b>> {
        Vec::new()
    }
}

/// Defines `LIFTS`. Each arm is `Op | Alias => |node, [operands]| results`. As a `match`, it suits rustfmt.
///
/// The dialect has a type `Row` in scope, of names and a function of its node. A node has `operands`.
#[macro_export]
macro_rules! lifts {
    (match op { $($($name:ident)|+ => |$node:pat_param, $operands:pat_param| $body:expr,)* }) => {
        #[allow(irrefutable_let_patterns, clippy::unit_arg, clippy::redundant_at_rest_pattern)]
        pub const LIFTS: &[Row] = &[$((&[$(stringify!($name)),+], |node| {
            let ($node, &$operands) = (node, node.operands) else {
                $crate::bail!("it cannot have {} operands", node.operands.len())
            };
            Ok($crate::Results::into_vec($body))
        })),*];
    };
}
