//! The `tfl` dialect: the roles and effects of its ops, and the attributes that hold what a file says beside its
//! operators, so that it can be written as it was read.

use litemill_ir::{Attrs, Dialect, Effect, ElementType, Graph, Module, Node, Op, Role, Type, Value};
use smol_str::SmolStr;

use crate::builtins::{Builtin, CONSTANT};
use crate::lift::is_lifted;

pub const DIALECTS: &[Dialect] =
    &[Dialect { names: &["tfl"], classify, constant: CONSTANT, cast: "tfl.cast", is_lenient: true }];

fn classify(name: &str) -> (Role, Effect) {
    match name.trim_start_matches("tfl.") {
        "if" => (Role::Branch, Effect::None),
        "while" => (Role::Scope, Effect::None),
        // They keep weights small in the file.
        "dequantize" | "densify" => (Role::Mark, Effect::None),
        "pseudo_tensor" | "var_handle" | "read_variable" | "hashtable_find" | "hashtable_size" => {
            (Role::Mark, Effect::Read)
        }
        "random_uniform" | "random_standard_normal" | "multinomial" => (Role::Mark, Effect::Read),
        "custom" | "call_once" | "assign_variable" | "hashtable" | "hashtable_import" | "svdf" => {
            (Role::Mark, Effect::Write)
        }
        // These change the operands that hold their state.
        op if op.ends_with("rnn") || op.ends_with("lstm") => (Role::Mark, Effect::Write),
        op => (Role::Plain, if is_lifted(op) { Effect::None } else { Effect::Write }),
    }
}

/// That of a builtin by its name. A node that was read from a file claims every effect.
pub fn effect(name: &str) -> Effect {
    classify(name).1
}

/// Of a module.
pub const SCHEMA_VERSION: &str = "tfl.schema_version";
pub const DESCRIPTION: &str = "tfl.description";
pub const METADATA: &str = "tfl.metadata";
pub const APPENDED_FILES: &str = "tfl.appended_files";

/// Of a function: the name of its subgraph, the notes on its inputs and outputs, and that it is called without a key.
pub const SUBGRAPH_NAME: &str = "tfl.name";
pub const INPUT_NOTES: &str = "tfl.inputs";
pub const OUTPUT_NOTES: &str = "tfl.outputs";
pub const NO_SIGNATURE: &str = "tfl.no_signature";

/// Of an op: its version, unless that follows from its operands, and the notes on its results.
pub const VERSION: &str = "tfl.version";
pub const RESULT_NOTES: &str = "tfl.results";
/// Of an op that the runtime would not take, so that a rewrite must not keep it.
pub const UNFIT: &str = "tfl.unfit";
pub const CUSTOM_CODE: &str = "custom_code";
pub const CUSTOM_OPTION: &str = "custom_option";

pub const RESOURCE: &str = "!tf_type.resource";
pub const VARIANT: &str = "!tf_type.variant";

/// The type of an operand that is left out.
pub const NONE: Type = Type::Bare(ElementType::Opaque(SmolStr::new_static("none")));

/// Whether the module was read from a `.tflite` file, or from the text of one.
pub fn is_from_file(module: &Module) -> bool {
    module.attrs.find(SCHEMA_VERSION).is_some()
}

/// The fields of a result's tensor that its type and its location do not tell: its sparsity, for one.
pub fn notes(graph: &Graph, value: Value) -> Attrs {
    let find = || {
        let node = &graph[graph[value].node()?];
        let Op::Foreign(op) = &node.op else { return None };
        let all: Vec<Attrs> = op.attrs.find(RESULT_NOTES)?.read(RESULT_NOTES).ok()?;
        node.results().iter().zip(all).find_map(|(&result, notes)| (result == value).then_some(notes))
    };
    find().unwrap_or_default()
}

/// Whether a tensor keeps its contents from call to call, and may be changed by the ops that read it.
pub fn is_variable(graph: &Graph, value: Value) -> bool {
    notes(graph, value).get("is_variable").unwrap_or(false)
}

/// The version of a node's builtin: the one that it was read with, or else the lowest that will do.
pub fn version(builtin: &Builtin, graph: &Graph, node: Node) -> i32 {
    let Op::Foreign(op) = &graph[node].op else { return 1 };
    let operands = Vec::from_iter(graph[node].operands().iter().map(|&operand| graph[operand].ty.clone()));
    op.attrs.get(VERSION).unwrap_or_else(|_| builtin.version(&op.attrs, &operands))
}
