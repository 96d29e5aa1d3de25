//! Passes on control flow, executor graphs and devices, and the cost of each op.

use litemill_tf::passes as tf;

use super::{Pass, Run};

pub const PASSES: &[Pass] = &[
    Pass {
        name: "symbol-dce",
        aliases: &[],
        about: "drop the private functions that nothing reaches",
        run: Run::InPlace(|module| {
            litemill_passes::in_place::remove_unused_functions(module);
            Ok(())
        }),
    },
    Pass {
        name: "regions-to-functions",
        aliases: &["tf-region-control-flow-to-functional"],
        about: "make a function of each region of tf's control flow",
        run: Run::InPlace(tf::control_flow_to_functions),
    },
    Pass {
        name: "functions-to-regions",
        aliases: &["tf-functional-control-flow-to-regions"],
        about: "give tf's control flow a region that calls each of its functions",
        run: Run::InPlace(tf::control_flow_to_regions),
    },
    Pass {
        name: "leave-executor",
        aliases: &["tf-executor-to-functional-conversion"],
        about: "put the ops of each executor graph in its place",
        run: Run::InPlace(tf::leave_executor),
    },
    Pass {
        name: "enter-executor",
        aliases: &["tf-functional-to-executor-conversion"],
        about: "make each function an executor graph of one island",
        run: Run::InPlace(tf::enter_executor),
    },
    Pass {
        name: "island-per-op",
        aliases: &["tf-executor-split-into-island-per-op"],
        about: "split a graph's one island into one for each op, with the control edges that effects need",
        run: Run::InPlace(tf::split_into_island_per_op),
    },
    Pass {
        name: "break-up-islands",
        aliases: &["tf-executor-break-up-islands"],
        about: "split every island of any graph so, and keep the order between islands",
        run: Run::InPlace(tf::break_up_islands),
    },
    Pass {
        name: "update-control-edges",
        aliases: &["tf-executor-update-control-dependencies"],
        about: "replace the control edges between islands of one op with those that effects need",
        run: Run::InPlace(tf::update_control_dependencies),
    },
    Pass {
        name: "duplicate-shape-constants",
        aliases: &["quant-duplicate-shape-determining-constants"],
        about: "give each op a private copy of the constants that determine a shape",
        run: Run::InPlace(tf::duplicate_shape_constants),
    },
    Pass {
        name: "fuse-tpu-compile",
        aliases: &["tfrt-fuse-tpu-compile-and-execute-ops"],
        about: "fuse each TPU compile with its executes and their bounds",
        run: Run::InPlace(tf::fuse_tpu_compile_and_execute),
    },
    Pass {
        name: "cost",
        aliases: &["tfrt-test-cost-analysis"],
        about: "remark on the multiply-adds and the bytes of each op",
        run: Run::Remarks(crate::inspect::cost_remarks),
    },
];
