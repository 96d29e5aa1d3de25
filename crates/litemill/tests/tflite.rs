//! Damaged `.tflite` files give errors, and never a panic.

use std::fs;
use std::path::Path;

use litemill::{Options, convert};
use tempfile::TempDir;

/// The bytes of a model that has every kind of table.
fn sample(folder: &TempDir) -> Vec<u8> {
    let file = folder.path().join("sample.tflite");
    convert(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tables.mlir"), &file, &Options::default()).unwrap();
    fs::read(file).unwrap()
}

fn convert_bytes(folder: &TempDir, bytes: &[u8], output: &str) -> Result<(), String> {
    let (model, options) = (folder.path().join("model.tflite"), Options { no_verify: true, ..Options::default() });
    fs::write(&model, bytes).unwrap();
    convert(&model, &folder.path().join(output), &options).map(drop).map_err(|error| error.to_string())
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    let folder = TempDir::new().unwrap();
    let bytes = sample(&folder);
    assert_eq!(convert_bytes(&folder, &bytes, "out.mlir"), Ok(()));
    for length in (8..bytes.len()).step_by(7) {
        let error = convert_bytes(&folder, &bytes[..length], "out.tflite").unwrap_err();
        assert!(error.contains("model.tflite: ") && error.contains("cut short"), "{error}");
    }
}

#[test]
fn no_changed_byte_makes_it_panic() {
    let (folder, mut rng) = (TempDir::new().unwrap(), fastrand::Rng::with_seed(0));
    let (original, mut refused) = (sample(&folder), 0);
    for round in 0..2000 {
        let mut bytes = original.clone();
        let byte = &mut bytes[rng.usize(..original.len())];
        *byte = [*byte ^ 1 << rng.u8(..8), 0, 0xff, rng.u8(..)][round % 4];
        refused += usize::from(convert_bytes(&folder, &bytes, ["out.tflite", "out.mlir"][round / 4 % 2]).is_err());
    }
    assert!((200..1800).contains(&refused), "{refused}");
}
