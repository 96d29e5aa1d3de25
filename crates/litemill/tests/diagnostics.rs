//! Each file in `diagnostics/` must get just the errors that its comments expect.

use std::path::Path;

use litemill::{Pass, Pipeline};

fn check(name: &str, passes: &[&str]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/diagnostics").join(name);
    let passes = passes.iter().map(|name| Pass::named(name).unwrap()).collect();
    let pipeline = Pipeline { passes, split: true, verify_diagnostics: true, ..Pipeline::default() };
    let (text, mut log) = (std::fs::read(&path).unwrap().into(), Vec::new());
    let is_as_expected = pipeline.run(&path, &text, &mut std::io::sink(), &mut log).unwrap();
    assert!(is_as_expected, "{}", String::from_utf8_lossy(&log));
}

#[test]
fn tf() {
    check("tf.mlir", &[]);
}

#[test]
fn tfl() {
    check("tfl.mlir", &[]);
}

#[test]
fn tfl_runtime() {
    check("tfl_runtime.mlir", &["tfl-runtime-verify"]);
}

#[test]
fn stablehlo() {
    check("stablehlo.mlir", &[]);
}

#[test]
fn the_first_error_of_a_large_module_is_the_one_reported() {
    let node = |index: usize| {
        let size = if matches!(index, 7_000 | 11_000) { 9 } else { 4 };
        format!("%{index} = \"tf.Neg\"(%x) : (tensor<4xf32>) -> tensor<{size}xf32>\n")
    };
    let text = format!("func.func @f(%x: tensor<4xf32>) {{\n{}return\n}}", String::from_iter((0..12_000).map(node)));
    let error = Pipeline::default().apply(&text).err().unwrap();
    assert!(error.to_string().starts_with("line 7002,"), "{error}");
}
