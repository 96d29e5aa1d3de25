//! Diagonals and bands, and small dense linear algebra.

use litemill_ir::recipes::complex::conjugate;
use litemill_ir::recipes::linalg::*;
use smol_str::SmolStr;

use super::prelude::*;

/// Some neighbouring diagonals, packed one to a row from the highest down. The shorter are aligned left or right.
struct Band {
    low: i32,
    high: i32,
    /// Whether those above the main one are aligned right, and whether those below are.
    right: [bool; 2],
}

impl Band {
    fn new(n: &Node, k: Option<&Val>) -> Result<Band> {
        let bounds = k.map_or(Ok(vec![0]), |k| k.to_ints("the diagonals"))?;
        let [low, high] = [bounds.first(), bounds.last()]
            .map(|bound| bound.and_then(|&bound| i16::try_from(bound).ok()).map(i32::from));
        let (low, high) =
            low.zip(high).filter(|(low, high)| low <= high).ok_or_else(|| error!("{bounds:?} are not diagonals"))?;
        let align = n.attr_or("align", SmolStr::from("LEFT_LEFT"))?;
        Ok(Band { low, high, right: [align.starts_with("RIGHT"), align.ends_with("RIGHT")] })
    }

    fn longest(&self, [rows, columns]: &[Dim; 2]) -> Dim {
        (rows + self.high.min(0)).smaller(columns - self.low.max(0))
    }

    /// Where in its row each of these diagonals starts, and its length.
    fn extent<'b>(&self, diagonal: Val<'b>, sides: &[Dim; 2]) -> [Val<'b>; 2] {
        let length = (diagonal.minimum(0) + &sides[0]).minimum(-diagonal.maximum(0) + &sides[1]);
        let is_right = (diagonal.greater_equal(0) & i32::from(self.right[0]))
            | (diagonal.less_equal(0) & i32::from(self.right[1]));
        [is_right.select(-length + self.longest(sides), 0), length]
    }

    /// The axes of a packed band that are not its own.
    fn batch(&self, packed: Val) -> Result<Vec<Dim>> {
        Ok(packed.shape()[..packed.axis(if self.low == self.high { -1 } else { -2 })?].to_vec())
    }

    fn take<'b>(&self, x: Val<'b>, padding: Val<'b>) -> Result<Val<'b>> {
        let (batch, sides) = matrix_shape(x)?;
        let [row, place] = grid(x.builder(), &[(self.high - self.low + 1).into(), self.longest(&sides)]);
        let diagonal = -row + self.high;
        let [start, length] = self.extent(diagonal, &sides);
        let step = place - start;
        let (is_real, source) = (
            step.greater_equal(0) & step.less(length),
            (step - diagonal.minimum(0)) * &sides[1] + step + diagonal.maximum(0),
        );
        let flat = x.reshape(&[&batch[..], &[&sides[0] * &sides[1]]].concat());
        let band = is_real.select(flat.gather(is_real.select(source, 0), batch.len()), padding);
        Ok(if self.low == self.high { band.squeeze(batch.len()) } else { band })
    }

    fn put<'b>(&self, packed: Val<'b>, sides: &[Dim; 2], elsewhere: Val<'b>) -> Result<Val<'b>> {
        let ([row, column], batch) = (grid(packed.builder(), sides), self.batch(packed)?);
        let (diagonal, longest) = (column - row, packed.dim(packed.rank() - 1));
        let is_inside = diagonal.greater_equal(self.low) & diagonal.less_equal(self.high);
        let source = (-diagonal + self.high) * &longest + row.minimum(column) + self.extent(diagonal, sides)[0];
        let flat = packed.reshape(&[&batch[..], &[longest * (self.high - self.low + 1)]].concat());
        Ok(is_inside.select(flat.gather(is_inside.select(source, 0), batch.len()), elsewhere))
    }
}

fn pivots(a: Val) -> Result<Val> {
    Ok(eliminate(a, a.narrow(a.axis(-1)?, 0, 1))?[1])
}

fn solve<'b>(n: &Node, a: Val<'b>, rhs: Val<'b>) -> Result<Val<'b>> {
    let (batch, sides) =
        (broadcast_shapes(&matrix_shape(a)?.0, &matrix_shape(rhs)?.0)?, [matrix_shape(a)?.1, matrix_shape(rhs)?.1]);
    let a = if n.flag("adjoint")? { conjugate(a).transposed_if(true) } else { a };
    Ok(eliminate(a.broadcast(&[&batch[..], &sides[0]].concat()), rhs.broadcast(&[&batch[..], &sides[1]].concat()))?[0])
}

lifts!(match op {
    MatrixBandPart => |n, [x, below, above]| {
        let [row, column] = grid(n.b, &matrix_shape(x)?.1);
        let sides = [(row - column, below), (column - row, above)];
        let [lower, upper] =
            sides.map(|(distance, limit)| distance.cast(limit.dtype()).less_equal(limit) | limit.less(0));
        (lower & upper).select(x, 0)
    },
    MatrixDiagPart | MatrixDiagPartV2 | MatrixDiagPartV3 => |n, [x, ref rest @ ..]| {
        Band::new(n, rest.first())?.take(x, rest.get(1).copied().unwrap_or_else(|| 0.like(x)))?
    },
    MatrixSetDiag | MatrixSetDiagV2 | MatrixSetDiagV3 =>
        |n, [x, packed, ref rest @ ..]| Band::new(n, rest.first())?.put(packed, &matrix_shape(x)?.1, x)?,
    MatrixDiag | MatrixDiagV2 | MatrixDiagV3 => |n, [packed, ref rest @ ..]| {
        let (band, longest) = (Band::new(n, rest.first())?, packed.dim(packed.axis(-1)?));
        let least = [&longest - band.high.min(0), longest + band.low.max(0)];
        let sides = match [1, 2].map(|i| rest.get(i).map(|side| side.to_dim()).filter(|side| *side != Dim::Const(-1))) {
            [None, None] => [0, 1].map(|_| least[0].larger(&least[1])),
            given => [0, 1].map(|i| given[i].clone().unwrap_or(least[i].clone())),
        };
        band.put(packed, &sides, rest.get(3).copied().unwrap_or_else(|| 0.like(packed)))?
    },
    Diag => |n, [x]| {
        let [row, column] = grid(n.b, &[x.count(), x.count()]);
        row.equal(column).select(x.flatten(), 0).reshape(&[x.shape(), x.shape()].concat())
    },
    DiagPart => |n, [x]| {
        let half = &x.shape()[..x.rank() / 2];
        let count: Dim = half.iter().product();
        x.flatten().gather(n.b.iota(&count, DType::I32) * (count + 1), 0).reshape(half)
    },
    Cross => |n, [a, b]| {
        let (last, [next, previous]) = (a.axis(-1)?, [dims![1, 2, 0], dims![2, 0, 1]].map(|order| n.b.dims(&order)));
        a.gather(next, last) * b.gather(previous, last) - a.gather(previous, last) * b.gather(next, last)
    },

    MatrixSolve => |n, [a, rhs]| solve(n, a, rhs)?,
    MatrixTriangularSolve => |n, [a, rhs]| {
        let (adjoint, lower) = (n.flag("adjoint")?, n.flag("lower")?);
        solve_triangular(if adjoint { conjugate(a) } else { a }.transposed_if(adjoint), rhs, lower != adjoint, false)?
    },
    MatrixInverse => |n, [a]| {
        let [row, column] = grid(n.b, &matrix_shape(a)?.1);
        solve(n, a, row.equal(column).cast(a.dtype()))?
    },
    MatrixDeterminant => |_, [a]| pivots(a)?.reduce(Reduction::Product, &[a.axis(-2)?], false),
    LogMatrixDeterminant => |_, [a]| {
        let (pivots, last) = (pivots(a)?, [a.axis(-2)?]);
        [pivots.sign().reduce(Reduction::Product, &last, false), pivots.abs().log().sum(&last)]
    },
    Cholesky => |_, [a]| cholesky(a)?,
});
