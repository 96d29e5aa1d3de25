//! Assertions, and the ops with which StableHLO's test programs check their results.

use litemill_ir::Real;

use super::prelude::*;

/// The defaults of StableHLO's interpreter.
const TOLERANCE: f64 = 1e-4;
const MAX_STEPS: usize = 3;

/// An assertion that can never hold is an error now. One about sizes also tells what they are.
pub fn assert<'b>(n: &Node<'_, 'b>, condition: Val<'b>, values: &[Val<'b>], message: SmolStr) -> Values<'b> {
    let assertion = Assert { message };
    match (condition.splat(), condition.def::<Compare, 2>()) {
        (Some(0.0), _) => return Err(assertion.explain(values.iter().map(|value| value.to_dim()))),
        (Some(_), _) => return Ok(Vec::new()),
        (_, Some((op, [a, b]))) if let (Some([a]), Some([b])) = (a.known().as_deref(), b.known().as_deref()) => {
            match op {
                Compare::Equal => n.b.equate(a, b),
                Compare::GreaterEqual => n.b.assume_at_least(&(a - b), 0),
                _ => (),
            }
        }
        _ => (),
    }
    if n.lifter.checks { n.b.emit_all(assertion, &[&[condition], values].concat()) } else { Ok(Vec::new()) }
}

fn expect<'b>(n: &Node<'_, 'b>, operands: &[Val<'b>], tolerance: f64, steps: [usize; 2]) -> Values<'b> {
    let stated = n.find("value").map(|value| value.read("value").map(|value| n.b.constant(value))).transpose()?;
    let op = Expect { tolerance: Real(tolerance), steps };
    if n.lifter.checks { n.b.emit_all(op, &[operands, stated.as_slice()].concat()) } else { Ok(Vec::new()) }
}

lifts!(match op {
    expect_eq | expect_eq_const => |n, [ref operands @ ..]| expect(n, operands, 0.0, [0, 0])?,
    expect_almost_eq | expect_almost_eq_const =>
        |n, [ref operands @ ..]| expect(n, operands, n.attr_or("tolerance", TOLERANCE)?, [0, 0])?,
    expect_close => |n, [ref operands @ ..]| {
        expect(n, operands, 0.0, [n.attr_or("min_ulp_difference", 0)?, n.attr_or("max_ulp_difference", MAX_STEPS)?])?
    },
    eq => |n, [ref operands @ ..]| expect(n, operands, TOLERANCE, [0, 0]).map(|_| n.b.scalar(DType::Bool, true))?,
    expect_serialized_eq => |n, [x]| {
        let recall = Recall { probe: n.attr("probe_id")?, index: n.attr_or("iteration", 0)?, ty: x.ty() };
        expect(n, &[n.b.emit(recall, &[]), x], 0.0, [0, 0])?
    },
    probe => |n, [x]| {
        if n.lifter.checks {
            n.b.emit_all(Probe { name: n.attr("probe_id")? }, &[x])?;
        }
        x
    },
    print => |_, [_]| (),
});
