//! JAX's floor division of sizes. It is a function of a dozen ops, through which a size would not stay symbolic.

use super::prelude::*;

/// Lifts a call to `divmod`, `floor_divide` or `remainder` of sizes, if the function is what its name says.
pub fn lift<'b>(n: &Node<'_, 'b>) -> Option<Vec<Val<'b>>> {
    let (Some(Attr::Function(callee)), [sizes @ .., a, b]) = (n.attrs.find("callee"), n.operands) else { return None };
    let ops: &[Binary] = match callee.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_') {
        "divmod" => &[Binary::FloorDiv, Binary::FloorMod],
        "floor_divide" => &[Binary::FloorDiv],
        "remainder" => &[Binary::FloorMod],
        _ => return None,
    };
    let meaning = |a: Val<'b>, b: Val<'b>| Vec::from_iter(ops.iter().map(|&op| a.binary(op, b)));
    a.known().zip(b.known()).filter(|(_, divisor)| a.ty() == b.ty() && a.rank() == 0 && divisor[0].bounds().0 > 0)?;
    let agrees = || {
        let (dividends, divisors) = ((n.b.iota(31, a.dtype()) - 15).expand(1), n.b.iota(7, a.dtype()) + 1);
        let [dividends, divisors] = litemill_ir::recipes::numbers::together([dividends, divisors])?;
        let (found, expected) =
            (n.site.call(callee, &[sizes, &[dividends, divisors]].concat())?, meaning(dividends, divisors));
        Ok(found.iter().map(|x| x.constant()).eq(expected.iter().map(|x| x.constant())))
    };
    let mark = n.b.graph().node_count();
    let is_meant = n.b.attempt(agrees).unwrap_or(false);
    n.b.erase_since(mark);
    is_meant.then(|| meaning(*a, *b))
}
