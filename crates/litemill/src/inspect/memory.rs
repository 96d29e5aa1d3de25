//! The most memory that activations need at once, when the ops run in order and none works in place.

use rustc_hash::FxHashMap;

use super::{Region, Role, Signature};

/// The bytes, and the op that runs at the time.
pub fn peak(signature: &Signature) -> (u64, Option<usize>) {
    let (bytes, op) = peak_in(signature, &signature.body);
    (bytes.try_into().unwrap_or(u64::MAX), op)
}

/// Counts only the tensors that the region defines. Each lives from there to its last use.
fn peak_in(signature: &Signature, region: &Region) -> (u128, Option<usize>) {
    let Signature { ops, tensors, .. } = signature;
    let memory_of = |tensor: usize| tensors[tensor].same_as.unwrap_or(tensor);
    let mut last_uses = FxHashMap::default();
    for (time, &op) in region.ops.iter().enumerate() {
        for_each_use(signature, op, &mut |tensor| _ = last_uses.insert(memory_of(tensor), time));
    }
    last_uses.extend(region.results.iter().map(|&tensor| (memory_of(tensor), region.ops.len())));

    // The bytes that are free after each op.
    let mut freed = vec![0; region.ops.len() + 1];
    let allocate = |defined: &[usize], time: usize, freed: &mut [u128]| {
        let own = defined.iter().filter(|&&i| tensors[i].role == Role::Activation && tensors[i].same_as.is_none());
        own.fold(0, |total, tensor| {
            let bytes = u128::from(tensors[*tensor].bytes);
            freed[last_uses.get(tensor).map_or(time, |&last| last)] += bytes;
            total + bytes
        })
    };
    let mut live = allocate(&region.arguments, 0, &mut freed);
    let mut peak = (live, None);
    for (time, &op) in region.ops.iter().enumerate() {
        live += allocate(&ops[op].outputs, time, &mut freed);
        let (inner, inner_op) =
            ops[op].regions.iter().map(|region| peak_in(signature, region)).max().unwrap_or_default();
        if live + inner > peak.0 {
            peak = (live + inner, inner_op.or(Some(op)));
        }
        live -= freed[time];
    }
    peak
}

/// The tensors that an op reads, or that anything in its regions does.
fn for_each_use(signature: &Signature, op: usize, found: &mut impl FnMut(usize)) {
    let op = &signature.ops[op];
    op.inputs.iter().chain(op.regions.iter().flat_map(|region| &region.results)).for_each(|&tensor| found(tensor));
    op.regions.iter().flat_map(|region| &region.ops).for_each(|&inner| for_each_use(signature, inner, found));
}
