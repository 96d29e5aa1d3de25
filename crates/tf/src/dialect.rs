//! The roles and effects of TensorFlow's ops.

use litemill_ir::{Dialect, Effect, Role};

use crate::lift::is_lifted;
use crate::spec::Spec;

pub const DIALECTS: &[Dialect] = &[Dialect {
    names: &["tf", "tf_executor", "tf_device"],
    classify,
    constant: "tf.Const",
    cast: "tf.Cast",
    is_lenient: true,
}];

fn classify(name: &str) -> (Role, Effect) {
    match name.strip_prefix("tf.").unwrap_or(name) {
        "PartitionedCall" | "StatefulPartitionedCall" | "LegacyCall" => (Role::Call("f"), Effect::None),
        "If" | "StatelessIf" | "IfRegion" | "Case" | "StatelessCase" | "CaseRegion" => (Role::Branch, Effect::None),
        "While" | "StatelessWhile" | "WhileRegion" => (Role::Scope, Effect::None),
        "tf_executor.graph" | "tf_executor.island" | "tf_executor.ControlTrigger" => (Role::Scope, Effect::None),
        "tf_device.launch" | "tf_device.cluster" => (Role::Scope, Effect::None),
        "tf_device.launch_func" | "tf_device.cluster_func" => (Role::Scope, Effect::None),
        "StopGradient"
        | "PreventGradient"
        | "DebugGradientIdentity"
        | "GuaranteeConst"
        | "Snapshot"
        | "DeepCopy"
        | "XlaSharding"
        | "XlaOptimizationBarrier"
        | "SetStaticDimensionBounds"
        | "XlaSetDynamicDimensionSize" => (Role::Mark, Effect::None),
        // Each can be fed a value of its own.
        "Placeholder" | "PlaceholderV2" | "PlaceholderWithDefault" => (Role::Mark, Effect::Read),
        "VarHandleOp" | "ReadVariableOp" | "ResourceGather" | "ResourceGatherNd" | "VariableShape"
        | "VarIsInitializedOp" | "LookupTableFindV2" | "LookupTableSizeV2" => (Role::Plain, Effect::Read),
        "MapDataset"
        | "FlatMapDataset"
        | "ParallelMapDataset"
        | "ParallelMapDatasetV2"
        | "TakeWhileDataset"
        | "FilterDataset"
        | "ReduceDataset"
        | "TPUPartitionedCall"
        | "XlaReduce"
        | "XlaReduceWindow"
        | "XlaVariadicReduceV2"
        | "XlaVariadicSort"
        | "XlaScatter"
        | "XlaSelectAndScatter" => (Role::Scope, Effect::Write),
        "tf_executor.NextIteration.Sink" => (Role::Exact, Effect::Write),
        "Empty" => (Role::Plain, Effect::None),
        // TensorFlow calls many ops stateless that talk to a device or a file, so only those with a lift are trusted.
        op => {
            let is_pure = |spec: &Spec| !spec.stateful && !spec.takes_reference && !spec.outputs.is_empty();
            let is_pure = is_lifted(op) && Spec::of(op).is_some_and(is_pure);
            (Role::Plain, if is_pure { Effect::None } else { Effect::Write })
        }
    }
}
