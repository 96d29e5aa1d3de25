//! Gives each op its own copy of the constants that XLA must know to find a shape.
//!
//! A later pass may then turn a shared constant into a variable, and leave the shapes known.

use std::sync::LazyLock;

use litemill_ir::{Graph, Module, Node, Place, Result, Value, ValueMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{each_function, is_constant};

/// Operands by position, where -1 is the last, and the ops that need just those while they are compiled.
///
/// The lifts cannot tell: they need ranks, and many take a shape that is computed.
const NEEDED: &[(&[isize], &str)] = &[
    (
        &[0],
        "AvgPool3DGrad AvgPoolGrad Concat Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput \
         Empty Fill ParameterizedTruncatedNormal RandomStandardNormal RandomUniform RandomUniformInt Split StackV2 \
         StatelessParameterizedTruncatedNormal StatelessRandomNormal StatelessRandomNormalV2 StatelessRandomUniform \
         StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2 StatelessRandomUniformInt \
         StatelessRandomUniformIntV2 StatelessRandomUniformV2 StatelessTruncatedNormal StatelessTruncatedNormalV2 \
         TensorArrayV3 TruncatedNormal CollectiveAssignGroupV2",
    ),
    (
        &[1],
        "All AllToAll Any ArgMax ArgMin BatchToSpace Bincount BroadcastTo Conv2DBackpropFilter Conv3DBackpropFilterV2 \
         CrossReplicaSum Cumprod Cumsum CumulativeLogsumexp DenseBincount DepthwiseConv2dNativeBackpropFilter \
         ExpandDims IRFFT IRFFT2D IRFFT3D Max Mean Min MirrorPad MirrorPadGrad Multinomial OneHot Pad PadV2 Prod RFFT \
         RFFT2D RFFT3D Reshape ResizeBilinear ResizeNearestNeighbor ResizeNearestNeighborGrad ReverseV2 SpaceToBatch \
         SparseToDense StatelessMultinomial Sum TensorListFromTensor Tile TopKV2 Transpose \
         XlaRemoveDynamicDimensionSize XlaSetBound XlaSetDynamicDimensionSize",
    ),
    (
        &[2],
        "GatherV2 InTopKV2 LinSpace MatrixSetDiagV2 MatrixSetDiagV3 NonMaxSuppressionV3 NonMaxSuppressionV4 ScatterNd \
         SegmentProdV2 SegmentSumV2 TensorArraySplitV3 UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd \
         UnsortedSegmentSum XlaBroadcastHelper XlaDynamicSlice XlaGather",
    ),
    (&[-1], "ConcatV2 XlaVariadicSort"),
    (&[0, 1], "BroadcastArgs BroadcastGradientArgs ConcatOffset EmptyTensorList ListDiff TensorListReserve"),
    (&[0, 2], "XlaRngBitGenerator"),
    (
        &[1, 2],
        "BatchToSpaceND MatrixDiagPartV2 MatrixDiagPartV3 MaxPoolV2 Slice SpaceToBatchND SplitV TensorListSplit \
         XlaReduceScatter",
    ),
    (&[3, 4], "MaxPoolGradGradV2 MaxPoolGradV2"),
    (&[0, 1, 2], "Range"),
    (
        &[1, 2, 3],
        "MatrixDiagV2 MatrixDiagV3 ResourceStridedSliceAssign StridedSlice TensorStridedSliceUpdate XlaSelectAndScatter",
    ),
    (&[2, 3, 4], "XlaPad"),
    (&[0, 1, 2, 3], "StridedSliceGrad"),
    (&[2, 3, 4, 5, 6], "XlaConv XlaConvV2 XlaReduceWindow"),
];

static BY_NAME: LazyLock<FxHashMap<&str, &[isize]>> = LazyLock::new(|| {
    NEEDED.iter().flat_map(|&(positions, names)| names.split(' ').map(move |name| (name, positions))).collect()
});

pub fn duplicate_shape_constants(module: &mut Module) -> Result<()> {
    each_function(module, |function| {
        let graph = &mut function.graph;
        // The nodes that compute a needed value, and so need all their operands.
        let mut needed = FxHashSet::default();
        for node in graph.walk(Graph::ENTRY).into_iter().rev() {
            let name = graph[node].op.name().strip_prefix("tf.").unwrap_or_default();
            let needs_all = needed.contains(&node) && !matches!(name, "Shape" | "ShapeN" | "Rank" | "Size");
            let (listed, count) =
                (BY_NAME.get(name).copied().unwrap_or_default(), graph[node].operands().len() as isize);
            for position in (0..count).filter(|at| needs_all || listed.contains(at) || listed.contains(&(at - count))) {
                let operand = graph[node].operands()[position as usize];
                match graph[operand].node() {
                    Some(maker) if !is_constant(graph, maker) => needed.extend([maker]),
                    Some(constant) if graph[operand].users().len() > 1 => {
                        let copy = copy_of(graph, constant);
                        graph.set_operand(node, position as usize, copy);
                    }
                    _ => (),
                }
            }
        }
        Ok(())
    })
}

fn copy_of(graph: &mut Graph, constant: Node) -> Value {
    let copy = graph.duplicate(Place::Before(constant), &[constant], &mut ValueMap::default())[0];
    graph.move_node(constant, Place::Before(copy));
    graph[copy].results()[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_op_exists_and_is_listed_once() {
        assert_eq!(NEEDED.iter().flat_map(|(_, names)| names.split(' ')).count(), BY_NAME.len());
        BY_NAME.keys().for_each(|name| assert!(crate::spec::Spec::of(name).is_some(), "{name}"));
    }
}
