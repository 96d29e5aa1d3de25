//! The figures of a whole signature, from those of its ops and tensors.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Add;

use super::{Counts, OpType, Role, Signature, Storage, memory};

pub fn add_up(mut signature: Signature) -> Signature {
    let mut op_types = BTreeMap::new();
    for op in &signature.ops {
        let all = op_types.entry(&op.op).or_insert(OpType { op: op.op.clone(), count: 0, cost: Counts::default() });
        (all.count, all.cost, signature.cost) = (all.count + 1, all.cost + op.cost, signature.cost + op.cost);
    }
    signature.op_types = op_types.into_values().collect();
    signature.op_types.sort_by_key(|all| Reverse((all.cost, all.count)));

    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for tensor in signature.tensors.iter().filter(|tensor| tensor.same_as.is_none()) {
        if let (Role::Parameter | Role::Activation, Some(format)) = (tensor.role, &tensor.format) {
            groups.entry((tensor.role, format.clone())).or_default().push(tensor);
        }
    }
    signature.storage = Vec::from_iter(groups.into_iter().map(|((role, format), all)| Storage {
        role,
        format,
        tensors: all.len(),
        elements: sum(all.iter().map(|tensor| tensor.elements)),
        bytes: sum(all.iter().map(|tensor| tensor.bytes)),
    }));
    let parameters = || signature.storage.iter().filter(|group| group.role == Role::Parameter);
    signature.parameters = sum(parameters().map(|group| group.elements));
    signature.parameter_bytes = sum(parameters().map(|group| group.bytes));
    (signature.peak_activation_bytes, signature.peak_op) = memory::peak(&signature);
    signature
}

/// A file may declare any sizes, so sums saturate.
pub fn sum(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add)
}

impl Add for Counts {
    type Output = Counts;

    fn add(self, other: Counts) -> Counts {
        Counts {
            multiply_adds: self.multiply_adds.saturating_add(other.multiply_adds),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }
}
