//! Where the text of the `tfl` dialect, as LiteRT's tools write it, differs from the options in a file.

use std::borrow::Cow;

use litemill_ir::{Attr, Attrs, Graph, Op, attrs};
use smol_str::{SmolStr, format_smolstr};

use crate::builtins::{CONSTANT, NO_VALUE, STRIDED_SLICE, UNIQUE};

pub const INIT_FUNCTION: &str = "session_init_function";

/// The tensors inside an integer LSTM, in the order of the file.
const INTERMEDIATES: [&str; 5] =
    ["input_to_input", "input_to_forget", "input_to_cell", "input_to_output", "effective_hidden_scale"];

/// What text may leave out, other than flags that are false.
fn defaults(op: &str) -> Attrs {
    match op {
        "gather" => attrs! { batch_dims: 0 },
        "squeeze" => attrs! { squeeze_dims: Vec::<i64>::new() },
        "var_handle" => attrs! { container: SmolStr::default(), shared_name: SmolStr::default() },
        "lstm" | "unidirectional_sequence_lstm" | "bidirectional_sequence_lstm" => {
            attrs! { cell_clip: 0f32, proj_clip: 0f32 }
        }
        _ => Attrs::default(),
    }
}

/// The attributes of an op, which is named without its dialect, as a file would give them.
pub fn as_in_file<'a>(op: &str, given: &'a Attrs) -> Cow<'a, Attrs> {
    let mut attrs = Cow::Borrowed(given);
    for (name, default) in defaults(op).iter().filter(|(name, _)| given.find(name).is_none()) {
        attrs.to_mut().set(name.clone(), default.clone());
    }
    for (name, attr) in given.iter() {
        match attr {
            Attr::Keyword(kind, word) if kind.starts_with("tfl.") => attrs.to_mut().set(name.clone(), word.clone()),
            Attr::String(callee) if name == INIT_FUNCTION => {
                attrs.to_mut().set(INIT_FUNCTION, Attr::Function(String::from_utf8_lossy(callee).into()));
            }
            _ => (),
        }
    }
    if op.ends_with("lstm") {
        let extra = |name| Some(attrs! { tensor_type: given.find(&format_smolstr!("{name}_intermediate"))?.clone() });
        if let Some(extras) = INTERMEDIATES.into_iter().map(extra).collect::<Option<Vec<_>>>() {
            attrs.to_mut().set("intermediates", extras);
        }
    }
    attrs
}

/// Gives the ops that lowering made the names and the attributes that they have in text.
pub fn respell_as_text(graph: &mut Graph) {
    for node in graph.walk(Graph::ENTRY) {
        let result = graph[node].results().first().map(|&result| graph[result].ty.without_symbols());
        let Op::Foreign(op) = &mut graph[node].op else { continue };
        match (op.name.as_str(), result) {
            (CONSTANT, Some(ty)) if ty.quantization().is_some() => {
                op.name = SmolStr::new_static("tfl.pseudo_qconst");
                op.attrs.set("qtype", ty);
            }
            (NO_VALUE, _) => op.attrs.set("value", Attr::Unit),
            (name, _) if name == STRIDED_SLICE.name => op.attrs.set("offset", false),
            (name, _) if name == UNIQUE.name => op.attrs = Attrs::default(),
            _ => (),
        }
    }
}
