//! What `inspect` finds. The JSON is these types, field for field, and `docs/inspecting.md` explains each.

use std::fmt::Write;

use indexmap::IndexMap;
use litemill_ir::{Context, Result};
use serde::Serialize;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub model: String,
    pub signatures: Vec<Signature>,
    /// The nodes that do not lift, or that keep the model from being converted.
    pub refused: Vec<Problem>,
    /// Absent, as the targets are, for a model that does not convert.
    pub oldest_runtime: Option<String>,
    pub targets: IndexMap<&'static str, Vec<Problem>>,
}

#[derive(Debug, Serialize)]
pub struct Problem {
    pub op: String,
    pub name: String,
    pub reason: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Signature {
    pub names: Vec<String>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// The value of each open size in the counts.
    pub assumed: IndexMap<String, i64>,
    pub parameters: u64,
    pub parameter_bytes: u64,
    #[serde(flatten)]
    pub cost: Counts,
    /// In terms of the open sizes, if it has any and is not too long to tell.
    pub multiply_adds_formula: Option<String>,
    pub peak_activation_bytes: u64,
    pub peak_op: Option<usize>,
    /// The tensors that hold real numbers, by how they store them.
    pub storage: Vec<Storage>,
    pub op_types: Vec<OpType>,
    /// In order, each before those of its regions.
    pub ops: Vec<Operation>,
    pub tensors: Vec<Tensor>,
    pub body: Region,
}

#[derive(Debug, Serialize)]
pub struct Port {
    pub name: String,
    pub r#type: String,
}

/// For one call of the signature, over all turns of any loops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Counts {
    pub multiply_adds: u64,
    pub bytes: u64,
}

#[derive(Debug, Serialize)]
pub struct Storage {
    pub role: Role,
    pub format: String,
    pub tensors: usize,
    pub elements: u64,
    pub bytes: u64,
}

#[derive(Debug, Serialize)]
pub struct OpType {
    pub op: String,
    pub count: usize,
    #[serde(flatten)]
    pub cost: Counts,
}

/// Ops and tensors refer to one another by their positions in the signature's lists.
#[derive(Debug, Default, Serialize)]
pub struct Operation {
    pub op: String,
    pub name: String,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    pub attributes: IndexMap<String, String>,
    /// Without those of the ops in its regions.
    #[serde(flatten)]
    pub cost: Counts,
    pub runs: u64,
    /// Whether it is, or holds, a loop whose count of turns is not known, and is taken for 1.
    pub open_loop: bool,
    pub regions: Vec<Region>,
}

#[derive(Debug, Default, Serialize)]
pub struct Region {
    pub arguments: Vec<usize>,
    pub ops: Vec<usize>,
    pub results: Vec<usize>,
}

#[derive(Debug, Serialize)]
pub struct Tensor {
    pub name: String,
    pub role: Role,
    pub r#type: String,
    /// How it stores real numbers, if it holds them.
    pub format: Option<String>,
    pub shape: Option<Vec<Size>>,
    pub elements: u64,
    pub bytes: u64,
    /// The first elements of a tensor that never changes.
    pub values: Option<String>,
    /// The earlier tensor that this is only another name for.
    pub same_as: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Real numbers that the model stores: a variable, or a constant that is not stored as one number.
    Parameter,
    /// Anything else that it stores.
    Constant,
    /// A result that follows from constants and sizes alone.
    Derived,
    Activation,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Size {
    Fixed(i64),
    Open(String),
}

impl Report {
    /// Printable ASCII without `<`, so that no name in it can command a terminal or end a page's script.
    pub fn to_json(&self) -> Result<String> {
        let mut safe = String::new();
        for unit in serde_json::to_string(self).context("the report")?.encode_utf16() {
            match u8::try_from(unit) {
                Ok(plain @ b' '..=b'~') if plain != b'<' => safe.push(plain.into()),
                _ => write!(safe, "\\u{unit:04x}").context("the report")?,
            }
        }
        Ok(safe)
    }
}
