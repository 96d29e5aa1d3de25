//! Symbolic integers against plain ones.

use litemill_ir::{Dim, Symbol};

fn dim(text: &str) -> Dim {
    text.parse().unwrap()
}

#[test]
fn equal_expressions_have_one_form() {
    for (a, b) in [
        ("b*t*768/(b*12)", "64*t"),
        ("(a + 1)*(a - 1)", "a*a - 1"),
        ("(t*b + b)/(t + 1)", "b"),
        ("((h + 1)/2 + 1)/2", "(h + 3)/4"),
        ("(2*h + 1)/2", "h"),
        ("(4*h + 6)/8", "(h + 1)/2"),
        ("bcast(a, bcast(b, a), 1)", "bcast(b, a)"),
        ("bcast(a, 3)", "3"),
        ("min(t, 2147483647)", "t"),
        ("min(t<=512, 512)", "t<=512"),
        ("max(min(t, 4), t)", "t"),
        ("max(t - t/2, 0)", "t - t/2"),
    ] {
        assert_eq!(dim(a), dim(b), "{a}");
    }
}

#[test]
fn a_comparison_needs_proof() {
    assert_eq!(dim("a").equals(dim("b")), None);
    assert_eq!(dim("bcast(a, b)").equals(dim("a")), None);
    assert_eq!(dim("?").equals(dim("?")), None);
    assert_eq!(dim("a + 1").equals(dim("a")), Some(false));
    assert_eq!(dim("a - 1").at_most(0), None);
}

#[test]
fn overflow_is_unknown() {
    assert_eq!(Dim::from(i64::MAX) + 1, Dim::Unknown);
    assert_eq!(dim("a") * i64::MAX * 2, Dim::Unknown);
}

/// A random expression, and its value where the symbols `a`, `b` and `c` have `values`.
fn random(rng: &mut fastrand::Rng, depth: u32, values: [i64; 3]) -> (Dim, i64) {
    if depth == 0 {
        let (which, constant) = (rng.usize(..5), rng.i64(-3..7));
        return match ["a", "b", "c"].get(which) {
            Some(name) => (Symbol::size(*name).into(), values[which]),
            None => (constant.into(), constant),
        };
    }
    let ((x, i), (y, j)) = (random(rng, depth - 1, values), random(rng, depth - 1, values));
    match rng.usize(..7) {
        0 => (x + y, i + j),
        1 => (x - y, i - j),
        2 => (x * y, i * j),
        3 => (x.larger(y), i.max(j)),
        4 => (x.smaller(y), i.min(j)),
        5 if j != 0 => (x.floor_div(y), (i as f64 / j as f64).floor() as i64),
        _ => {
            let divisor = rng.i64(1..7);
            (x.floor_div(divisor), i.div_euclid(divisor))
        }
    }
}

#[test]
fn random_expressions_keep_their_values_bounds_and_order() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..4000 {
        let values = [(); 3].map(|()| rng.i64(0..9));
        let ((x, i), (y, j)) = (random(&mut rng, 3, values), random(&mut rng, 2, values));
        if x == Dim::Unknown {
            continue;
        }
        let value = |symbol: &Symbol| Dim::from(values[usize::from(symbol.name.as_bytes()[0] - b'a')]);
        assert_eq!(x.substitute(&value), i.into(), "{x} at {values:?}");
        assert_eq!(dim(&x.to_string()).substitute(&value), i.into(), "{x} at {values:?}, through text");
        assert!((x.bounds().0..=x.bounds().1).contains(&i), "{x} at {values:?}");
        assert!(x.at_most(&y).is_none_or(|answer| answer == (i <= j)), "{x} <= {y} at {values:?}");
    }
}
