//! Einstein sums as matrix products.

use super::prelude::*;

/// Names an axis. The axes of an ellipsis count down from -1, so that they line up at their ends.
type Label = i32;

struct Labelled<'b> {
    value: Val<'b>,
    labels: Vec<Label>,
}

fn labels(text: &str, ellipsis: usize) -> Vec<Label> {
    let letters = |text: &str| text.chars().map(|letter| letter as Label).collect::<Vec<_>>();
    match text.split_once("...") {
        Some((before, after)) => [letters(before), (-(ellipsis as Label)..0).collect(), letters(after)].concat(),
        None => letters(text),
    }
}

impl<'b> Labelled<'b> {
    fn axis(&self, label: Label) -> Option<usize> {
        self.labels.iter().position(|&own| own == label)
    }

    fn sizes(&self, labels: &[Label]) -> Vec<Dim> {
        labels.iter().map(|&label| self.axis(label).map_or(Dim::ONE, |axis| self.value.dim(axis))).collect()
    }

    /// The value with its axes in this order.
    fn arranged(&self, order: &[Label]) -> Val<'b> {
        self.value.transpose(&Vec::from_iter(order.iter().filter_map(|&label| self.axis(label))))
    }

    /// Takes the diagonal where a label repeats, and sums over the labels that are not `needed`.
    fn reduced(mut self, needed: &[Label]) -> Labelled<'b> {
        while let Some(second) = (0..self.labels.len()).find(|&axis| self.axis(self.labels[axis]) != Some(axis)) {
            let label = self.labels.remove(second);
            let first = self.axis(label).unwrap_or_default();
            let (moved, size) = (self.value.move_axis(second, first + 1), self.value.dim(first));
            let mut shape = moved.shape().to_vec();
            shape.splice(first..(first + 2).min(shape.len()), [&size * &size]);
            self.value = moved.reshape(&shape).gather(moved.builder().iota(&size, DType::I32) * (size + 1), first);
        }
        let dropped = Vec::from_iter((0..self.labels.len()).filter(|&axis| !needed.contains(&self.labels[axis])));
        self.labels.retain(|label| needed.contains(label));
        Labelled { value: self.value.sum(&dropped), labels: self.labels }
    }

    fn times(&self, other: &Labelled<'b>, output: &[Label]) -> Labelled<'b> {
        let pick =
            |from: &[Label], keep: &dyn Fn(Label) -> bool| Vec::from_iter(from.iter().copied().filter(|&l| keep(l)));
        let batch = pick(output, &|label| self.axis(label).is_some() && other.axis(label).is_some());
        let inner = pick(&self.labels, &|label| !output.contains(&label));
        let rows = pick(&self.labels, &|label| other.axis(label).is_none());
        let columns = pick(&other.labels, &|label| self.axis(label).is_none());
        let merged = |side: &Labelled, labels: &[Label]| vec![side.sizes(labels).iter().product::<Dim>()];

        // Without a batch the rows keep their axes, as they would in a dense layer.
        let row_sizes = if batch.is_empty() && !rows.is_empty() { self.sizes(&rows) } else { merged(self, &rows) };
        let left = self.arranged(&[&batch[..], &rows, &inner].concat());
        let left = left.reshape(&[self.sizes(&batch), row_sizes, merged(self, &inner)].concat());
        let right = other.arranged(&[&batch[..], &inner, &columns].concat());
        let right = right.reshape(&[other.sizes(&batch), merged(other, &inner), merged(other, &columns)].concat());
        let product = left.matmul(right);
        let shape =
            [(0..batch.len()).map(|axis| product.dim(axis)).collect(), self.sizes(&rows), other.sizes(&columns)];
        Labelled { value: product.reshape(&shape.concat()), labels: [batch, rows, columns].concat() }
    }
}

pub fn einsum<'b>(equation: &str, operands: &[Val<'b>]) -> Result<Val<'b>> {
    let invalid = || error!("the equation '{equation}' does not suit its operands");
    let compact = equation.replace(' ', "");
    let (inputs, output) = compact.split_once("->").ok_or_else(invalid)?;
    let label = |(text, &value): (&str, &Val<'b>)| {
        let labels = labels(text, value.rank().saturating_sub(labels(text, 0).len()));
        (labels.len() == value.rank()).then_some(Labelled { value, labels })
    };
    let sides: Option<Vec<_>> = inputs.split(',').zip(operands).map(label).collect();
    let mut sides = sides.filter(|sides| sides.len() == inputs.split(',').count()).ok_or_else(invalid)?;
    let lowest = sides.iter().flat_map(|side| &side.labels).fold(0, |lowest, &label| label.min(lowest));
    let output = labels(output, -lowest as usize);
    let result = match (sides.pop(), sides.pop(), sides.len()) {
        (Some(only), None, _) => only.reduced(&output),
        (Some(b), Some(a), 0) => {
            let a = a.reduced(&[&output[..], &b.labels].concat());
            a.times(&b.reduced(&[&output[..], &a.labels].concat()), &output)
        }
        _ => return Err(invalid()),
    };
    ensure!(result.labels.len() == output.len(), "{}", invalid());
    Ok(result.arranged(&output))
}

/// Multiplies two tensors. The result has the `batch` axes, then the free axes of `a`, then those of `b`.
pub fn dot<'b>(operands: [Val<'b>; 2], batch: [&[usize]; 2], contracted: [&[usize]; 2]) -> Result<Val<'b>> {
    let shared = [0, 1].map(|side| [batch[side], contracted[side]].concat());
    ensure!(batch[0].len() == batch[1].len() && shared[0].len() == shared[1].len(), "the axes do not come in pairs");
    let mut fresh = shared[0].len() as Label..;
    let mut output = Vec::from_iter(0..batch[0].len() as Label);
    let [a, b] = [0, 1].map(|side| {
        let label = |axis| shared[side].iter().position(|&own| own == axis).map(|label| label as Label);
        let mut free = || fresh.next().inspect(|&label| output.push(label));
        let labels = (0..operands[side].rank()).filter_map(|axis| label(axis).or_else(&mut free)).collect();
        Labelled { value: operands[side], labels }
    });
    for label in 0..shared[0].len() as Label {
        ensure!(a.axis(label).and(b.axis(label)).is_some(), "{shared:?} are not distinct axes of the operands");
        let [left, right] = [&a, &b].map(|side| side.sizes(&[label]).remove(0));
        ensure!(left.equals(&right) != Some(false), "axes that go together have the sizes {left} and {right}");
    }
    // Weights come second in a dense layer.
    let is_swapped = a.value.is_stored() && !b.value.is_stored();
    Ok(if is_swapped { b.times(&a, &output) } else { a.times(&b, &output) }.arranged(&output))
}
