//! The short forms of TensorFlow's dialects. `tf` itself and `tf_saved_model` have only the generic form.

mod device;
mod executor;

use litemill_mlir::Syntax;

const TF: Syntax = Syntax {
    result_names: |name| if name == "tf.Const" { &["cst_"] } else { &[] },
    properties: |name| (name == "tf.Const").then_some(&["value"]),
    ..Syntax::reading(&["tf"], |_, _, _| None)
};

pub const SYNTAX: [Syntax; 3] = [TF, executor::SYNTAX, device::SYNTAX];
