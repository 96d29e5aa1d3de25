//! The command, on good and bad input.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

const GRAPH: &str = "saved_model.pb";
const INDEX: &str = "variables/variables.index";
const SHARD: &str = "variables/variables.data-00000-of-00001";

/// A folder that holds a copy of the example as `model`.
struct Scratch(TempDir);

impl Scratch {
    fn new() -> Scratch {
        let scratch = Scratch(TempDir::with_prefix("litemill é ").unwrap());
        fs::create_dir_all(scratch.path("model/variables")).unwrap();
        for file in [GRAPH, INDEX, SHARD] {
            let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/digits");
            fs::copy(example.join(file), scratch.path("model").join(file)).unwrap();
        }
        scratch
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The exit status, and all that was printed.
    fn run(&self, arguments: &str) -> (i32, String) {
        let output = Command::new(env!("CARGO_BIN_EXE_litemill"))
            .args(arguments.split(' '))
            .current_dir(&self.0)
            .output()
            .unwrap();
        (output.status.code().unwrap_or(-1), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    fn convert(&self, arguments: &str) -> Vec<u8> {
        let (status, text) = self.run(&format!("convert {arguments} -o out.tflite"));
        assert_eq!((status, text.lines().count()), (0, 1), "{text}");
        fs::read(self.path("out.tflite")).unwrap()
    }

    /// Checks that a conversion fails with a message, and leaves the old output and nothing else.
    fn refuse(&self, arguments: &str, expected: &str) {
        fs::write(self.path("out.tflite"), "old").unwrap();
        let files = self.0.path().read_dir().unwrap().count();
        let (status, text) = self.run(&format!("convert {arguments} -o out.tflite"));
        assert!(status == 1 && text.contains(expected), "status {status}: {text}");
        assert_eq!(fs::read(self.path("out.tflite")).unwrap(), b"old");
        assert_eq!(self.0.path().read_dir().unwrap().count(), files);
    }
}

#[test]
fn every_route_gives_the_same_bytes() {
    let scratch = Scratch::new();
    let direct = scratch.convert("model");
    assert_eq!(scratch.convert("model/saved_model.pb"), direct);
    assert_eq!(scratch.run("convert model -o tf.MLIR --dialect tf").0, 0);
    assert_eq!(scratch.convert("tf.MLIR"), direct);
    let text = fs::read_to_string(scratch.path("tf.MLIR")).unwrap();
    fs::write(scratch.path("windows.txt"), format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    assert_eq!(scratch.convert("windows.txt"), direct);
}

#[test]
fn a_text_graph_finds_its_own_ends() {
    let scratch = Scratch::new();
    let graph = "# A comment.
        node { name: 'y' op: 'Relu' input: 'x' attr { key: 'T' value { type: DT_FLOAT } } }
        node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }";
    fs::write(scratch.path("plain.pbtxt"), graph).unwrap();
    fs::write(scratch.path("WINDOWS.PBTXT"), format!("\u{feff}{}", graph.replace('\n', "\r\n"))).unwrap();
    scratch.refuse("plain.pbtxt", "its rank is not known; give it one, as in --input-shape x=b,3");
    let named = scratch.convert("plain.pbtxt --input-shape x=b,3 --input x --output y");
    assert_eq!(scratch.convert("WINDOWS.PBTXT --input-shape x=b,3"), named);
    fs::write(scratch.path("bad.pbtxt"), graph.replace("input:", "inptu:").replace('\n', "\r")).unwrap();
    scratch.refuse("bad.pbtxt", "bad.pbtxt: line 2, column 37: field 'inptu' not found");
}

#[test]
fn a_damaged_file_is_named_with_its_fault() {
    type Damage = fn(&mut Vec<u8>);
    let (halve, flip): (Damage, Damage) = (|bytes| bytes.truncate(bytes.len() / 2), |bytes| bytes[100] ^= 1);
    let pointer: Damage = |bytes| *bytes = b"version https://git-lfs.github.com/spec/v1\n".into();
    for (file, damage, fault) in [
        (GRAPH, halve, "the file is damaged or cut short"),
        (GRAPH, Vec::clear, "the file holds no graph"),
        (GRAPH, pointer, "this is a Git LFS pointer"),
        (INDEX, halve, "this is not a checkpoint's index"),
        (INDEX, flip, "the index is damaged"),
        (INDEX, pointer, "this is a Git LFS pointer"),
        (SHARD, halve, "the file is cut short"),
        (SHARD, flip, "the variable 'variables/0/.ATTRIBUTES/VARIABLE_VALUE' is damaged"),
        (SHARD, pointer, "this is a Git LFS pointer"),
    ] {
        let scratch = Scratch::new();
        let mut bytes = fs::read(scratch.path("model").join(file)).unwrap();
        damage(&mut bytes);
        fs::write(scratch.path("model").join(file), bytes).unwrap();
        scratch.refuse("model", &format!("model/{file}: {fault}"));
    }
}

#[test]
fn no_changed_byte_of_the_graph_makes_it_panic() {
    let (scratch, mut rng) = (Scratch::new(), fastrand::Rng::with_seed(0));
    let (model, original) = (scratch.path("model"), fs::read(scratch.path("model").join(GRAPH)).unwrap());
    let mut refused = 0;
    for _ in 0..1500 {
        let mut bytes = original.clone();
        bytes[rng.usize(..original.len())] ^= 1 << rng.u8(..8);
        fs::write(model.join(GRAPH), bytes).unwrap();
        refused += usize::from(litemill::convert(&model, &scratch.path("out.tflite"), &Default::default()).is_err());
    }
    assert!(refused > 0);
}

#[test]
fn a_wrong_choice_lists_the_right_ones() {
    let scratch = Scratch::new();
    scratch.refuse("model --signature predict", "there is no signature 'predict'; the model has: serving_default");
    scratch.refuse("model --input-shape x=1", "there is no input 'x'; the inputs are: image");
    scratch.refuse("model --input-shape image=1,9,9,1", "the input 'image' is float32[?, 8, 8, 1]");
    scratch.refuse("model --input serving_default_image", "give --output too");
    scratch.refuse("model/variables", "there is no saved_model.pb in this folder");
    scratch.refuse("missing", "missing: ");
}

#[test]
fn wrong_usage_has_its_own_status() {
    let scratch = Scratch::new();
    for arguments in [
        "convert model -o out.onnx",
        "convert model -o out.tflite --dialect mhlo",
        "convert model -o out.mlirbc --dialect mhlo",
        "convert model -o a.tflite --input-shape image",
        "opt - --passes unknown",
    ] {
        assert_eq!(scratch.run(arguments).0, 2, "{arguments}");
    }
}

#[test]
fn a_name_cannot_command_the_terminal() {
    let scratch = Scratch::new();
    fs::write(scratch.path("graph.pbtxt"), "node { name: '\\033[2J\\n' op: 'Mystery' }").unwrap();
    scratch.refuse("graph.pbtxt --output \u{1b}[2J\n", "tf.Mystery at node '\\u{1b}[2J\\n': this op is not supported");
}

#[test]
fn bad_text_is_refused_at_its_place() {
    let scratch = Scratch::new();
    for (line, fault) in [
        (r#"%y = "mill.exp"(%z) : (tensor<2xf32>) -> tensor<2xf32>"#, "line 2, column 17: %z is not defined"),
        (
            r#"%y = "mill.exp"(%x) : (tensor<2xf32>) -> tensor<3xf32>"#,
            "line 2, column 1: mill.exp gives float32[2], not float32[3]",
        ),
        (r#"%y = "mill.not"(%x) : (tensor<2xf32>) -> tensor<2xf32>"#, "line 2, column 1: an operand cannot be float32"),
        (r#"%y = "mill.magic"() : () -> tensor<2xf32>"#, "line 2, column 1: there is no op 'mill.magic'"),
        (
            r#"%y = "a.b"() {c = dense<[1, 2]> : tensor<3xi8>} : () -> i1"#,
            "line 2, column 19: the elements have the shape [2]",
        ),
        (&format!(r#""a.b"() {{c = {}"#, "[".repeat(999)), "brackets nest more than 200 deep"),
    ] {
        fs::write(scratch.path("bad.mlir"), format!("func.func @main(%x: tensor<2xf32>) {{\n{line}\nreturn\n}}"))
            .unwrap();
        scratch.refuse("bad.mlir", fault);
    }
}

#[test]
fn no_command_writes_over_its_model() {
    let scratch = Scratch::new();
    let before = scratch.convert("model");
    for arguments in ["convert out.tflite -o", "run out.tflite -o", "inspect out.tflite --html", "opt out.tflite -o"] {
        let (status, text) = scratch.run(&format!("{arguments} ./out.tflite"));
        assert!(status == 2 && text.contains("the output would replace an input"), "{arguments}: {text}");
        assert_eq!(fs::read(scratch.path("out.tflite")).unwrap(), before);
    }
}
