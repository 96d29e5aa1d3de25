//! Knows a model's format by its content, and reads it.

use std::path::Path;

use litemill_ir::{Context, Module, Result, bail, ensure};
use litemill_mlir::bytecode::MAGIC;
use litemill_stablehlo::{is_jax_export, read_bytecode, read_jax_export};
use litemill_tf::{DEFAULT_SIGNATURE, Model, Selection, map_file, read_graph_def, read_saved_model};

pub fn read(path: &Path, selection: &Selection) -> Result<Model> {
    if path.is_dir() {
        return read_saved_model(path, selection);
    }
    let (bytes, name) = (map_file(path)?, path.display());
    if path.file_stem().is_some_and(|stem| stem == "saved_model")
        && path.extension().is_some_and(|e| e == "pb" || e == "pbtxt")
    {
        return read_saved_model(path.parent().unwrap_or(path), selection);
    }
    let first_word = str::from_utf8(&bytes).ok().and_then(|text| {
        let mut lines = text.trim_start_matches('\u{feff}').split(['\r', '\n']).map(str::trim_start);
        let line = lines.find(|line| !line.is_empty() && !line.starts_with(['#', '!']) && !line.starts_with("//"))?;
        line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()
    });
    let selected = |module: Result<Module>| {
        Ok(Model { module: module.and_then(|module| select(module, selection)).context(&name)?, ..Model::default() })
    };
    match (&bytes[..], first_word) {
        _ if bytes.starts_with(MAGIC) => selected(read_bytecode(bytes)),
        _ if is_jax_export(&bytes) => selected(read_jax_export(bytes)),
        (_, Some("module" | "func")) => selected(Ok(parse_mlir(path, &bytes)?)),
        (_, Some("node" | "library" | "versions")) => read_graph_def(path, true, selection),
        ([], _) => bail!("{name}: the file is empty"),
        ([b'P', b'K', 3, 4, ..] | [0x89, b'H', b'D', b'F', ..], _) => {
            bail!(
                "{name}: an archive or a Keras file holds no graph; unpack it, or save one with `model.export(folder)`"
            )
        }
        ([0x0a | 0x12 | 0x22, ..], _) => read_graph_def(path, false, selection),
        _ => bail!("{name}: this is not a SavedModel, a GraphDef, MLIR or a file of jax.export"),
    }
}

pub fn parse_mlir(path: &Path, bytes: &[u8]) -> Result<Module> {
    str::from_utf8(bytes).context("the text is not UTF-8").and_then(litemill_mlir::parse).context(path.display())
}

/// A public function is a signature, and `main` is the default one.
fn select(mut module: Module, selection: &Selection) -> Result<Module> {
    ensure!(
        selection.inputs.is_empty() && selection.outputs.is_empty(),
        "only a TensorFlow graph can be cut with --input or --output"
    );
    let has_default = module.function(DEFAULT_SIGNATURE).is_some();
    for function in module.functions.iter_mut().filter(|function| function.signature.is_some()) {
        if function.name == "main" && !has_default {
            function.name = DEFAULT_SIGNATURE.into();
        }
    }
    if let Some(missing) =
        selection.signatures.iter().find(|&name| module.entries().all(|(function, _)| function.name != *name))
    {
        bail!("there is no signature '{missing}'");
    }
    for function in module.functions.iter_mut().filter(|_| !selection.signatures.is_empty()) {
        function.signature.take_if(|_| !selection.signatures.iter().any(|name| function.name == *name));
    }
    ensure!(module.entries().next().is_some(), "there is no public function");
    Ok(module)
}
