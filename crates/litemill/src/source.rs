//! Knows a model's format by its content, and reads it.

use std::path::Path;

use litemill_ir::{Context, Dialects, Function, Module, Result, Signature, Supposing, Translate, bail, ensure, error};
use litemill_mlir::Syntax;
use litemill_mlir::bytecode::MAGIC;
use litemill_stablehlo::{Lifter, flatten_interfaces, is_jax_export, read_bytecode, read_jax_export};
use litemill_tensor::Bytes;
use litemill_tf::{DEFAULT_SIGNATURE, INITIALIZER, Model, Selection, map_file, read_graph_def, read_saved_model};
use litemill_tflite::{Purpose, is_from_file, is_tflite};

pub fn read(path: &Path, selection: &Selection) -> Result<Model> {
    read_with(path, selection, |text| vec![parse(text)]).map(|mut models| models.remove(0))
}

/// The same, but MLIR text may be a file of tests, whose parts are models of their own.
pub fn read_parts(path: &Path, selection: &Selection) -> Result<Vec<Model>> {
    let is_empty =
        |part: &Result<Module>| part.as_ref().is_ok_and(|own| own.functions.is_empty() && own.modules.is_empty());
    read_with(path, selection, |text| litemill_mlir::parse_parts(text, SYNTAX).filter(|part| !is_empty(part)).collect())
}

fn read_with(path: &Path, selection: &Selection, parse: impl Fn(&str) -> Vec<Result<Module>>) -> Result<Vec<Model>> {
    if path.is_dir() {
        return Ok(vec![read_saved_model(path, selection)?]);
    }
    let (bytes, name) = (map_file(path)?, path.display());
    if path.file_stem().is_some_and(|stem| stem == "saved_model")
        && path.extension().is_some_and(|e| e == "pb" || e == "pbtxt")
    {
        return Ok(vec![read_saved_model(path.parent().unwrap_or(path), selection)?]);
    }
    let text = str::from_utf8(&bytes).unwrap_or_default();
    let selected = |module: Result<Module>| {
        Ok(Model { module: module.and_then(|module| select(module, selection)).context(&name)?, ..Model::default() })
    };
    if let Some(read) = binary_reader(&bytes) {
        return Ok(vec![selected(read(bytes.clone()))?]);
    }
    let model = match (&bytes[..], first_word(text)) {
        (_, word) if is_mlir(word) => {
            let modules = Some(parse(text)).filter(|modules| !modules.is_empty());
            return modules.unwrap_or_else(|| vec![Ok(Module::default())]).into_iter().map(selected).collect();
        }
        (_, Some("node" | "library" | "versions")) => read_graph_def(path, true, selection),
        ([], _) => bail!("{name}: the file is empty"),
        ([b'P', b'K', 3, 4, ..] | [0x89, b'H', b'D', b'F', ..], _) => {
            bail!(
                "{name}: an archive or a Keras file holds no graph; unpack it, or save one with `model.export(folder)`"
            )
        }
        _ if text.is_empty() && is_mlir(first_word(&String::from_utf8_lossy(&bytes[..bytes.len().min(1 << 16)]))) => {
            bail!("{name}: the text is not UTF-8")
        }
        ([0xff, 0xfe, ..] | [0xfe, 0xff, ..], _) => bail!("{name}: the text is UTF-16; save it as UTF-8"),
        ([0x0a | 0x12 | 0x22, ..], _) => read_graph_def(path, false, selection),
        _ => bail!("{name}: this is not a SavedModel, a GraphDef, a .tflite file, MLIR or a file of jax.export"),
    };
    Ok(vec![model?])
}

fn is_mlir(first_word: Option<&str>) -> bool {
    matches!(first_word, Some("module" | "builtin" | "func" | "mill" | "sdy"))
}

/// The first word that is in no comment and no alias.
fn first_word(text: &str) -> Option<&str> {
    let mut lines = text.trim_start_matches('\u{feff}').split(['\r', '\n']).map(str::trim_start);
    let line = lines.find(|line| !line.is_empty() && !line.starts_with(['#', '!']) && !line.starts_with("//"))?;
    line.trim_start_matches('"').split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()
}

/// The reader for one of the binary formats that hold a whole module.
fn binary_reader(bytes: &Bytes) -> Option<fn(Bytes) -> Result<Module>> {
    match () {
        () if is_tflite(bytes) => Some(litemill_tflite::read),
        () if bytes.starts_with(MAGIC) => Some(read_bytecode),
        () if is_jax_export(bytes) => Some(read_jax_export),
        () => None,
    }
}

/// The contents of a file, if it is text.
pub fn as_text(bytes: &Bytes) -> Option<&str> {
    binary_reader(bytes).is_none().then(|| str::from_utf8(bytes).ok())?
}

/// A module that is not text, just as it is written: no signature is chosen, and no interface is flattened.
pub fn read_binary(bytes: &Bytes) -> Result<Module> {
    binary_reader(bytes).ok_or_else(|| error!("the text is not UTF-8"))?(bytes.clone())
}

fn parse(text: &str) -> Result<Module> {
    litemill_mlir::parse(text, SYNTAX)
}

/// The names of some ops, under a title.
pub type Family = (&'static str, Vec<&'static str>);

/// The ops that can be lifted, by dialect and family.
pub fn supported_ops() -> [(&'static str, Vec<Family>); 2] {
    [
        ("TensorFlow", litemill_tf::supported_ops().collect()),
        ("StableHLO", litemill_stablehlo::supported_ops().collect()),
    ]
}

/// Turns the ops of every dialect into core ops.
pub fn lift(module: &Module) -> Result<Module> {
    lift_for(module, Purpose::Convert)
}

/// The same. A model that is run also keeps the checks of a test program.
pub fn lift_for(module: &Module, purpose: Purpose) -> Result<Module> {
    lift_with(module, purpose, ())
}

/// The same, with one more translation to ask.
pub fn lift_with(module: &Module, purpose: Purpose, more: impl Translate + Sync) -> Result<Module> {
    let others = (beside_tf(purpose), more);
    let (variables, initializer) = (litemill_tflite::variables(module), litemill_tflite::initializer(module));
    if purpose == Purpose::Rewrite || variables.is_empty() && initializer.is_none() {
        return litemill_tf::lift(module, others);
    }
    let mut module = module.clone();
    module.variables.extend(variables);
    initializer.into_iter().for_each(|function| module.attrs.set(INITIALIZER, function));
    litemill_tf::lift(&module, others)
}

/// The short forms of every dialect's ops.
pub const SYNTAX: &[Syntax] = {
    let [tf, executor, device] = litemill_tf::SYNTAX;
    &[litemill_stablehlo::SYNTAX, tf, litemill_tflite::SYNTAX, executor, device]
};

pub const DIALECTS: Dialects =
    Dialects(&[litemill_tf::DIALECTS, litemill_stablehlo::DIALECTS, litemill_tflite::DIALECTS]);

/// The lifts of every dialect, for a pass that chooses the nodes to lift.
pub fn lifter(module: &Module, purpose: Purpose) -> impl Translate + Sync + use<> {
    litemill_tf::Lifter::new(module, beside_tf(purpose))
}

/// The same, for a pass that only reads back types and constants.
pub fn supposing(module: &Module) -> impl Supposing + use<> {
    litemill_tf::Lifter::for_types(module, beside_tf(Purpose::Run))
}

fn beside_tf(purpose: Purpose) -> impl Translate + Sync {
    let litert = litemill_tflite::Lifter { purpose, read_flex: litemill_tf::read_node_attrs };
    (litert, Lifter { checks: purpose == Purpose::Run })
}

/// Whether the file is a `.tflite` file, by its content.
pub fn is_flatbuffer(path: &Path) -> bool {
    map_file(path).is_ok_and(|bytes| is_tflite(&bytes))
}

/// A public function is a signature, and `main` is the default one.
fn select(mut module: Module, selection: &Selection) -> Result<Module> {
    ensure!(
        selection.inputs.is_empty() && selection.outputs.is_empty(),
        "only a TensorFlow graph can be cut with --input or --output"
    );
    if !is_from_file(&module) {
        // Modules that only group functions are one model.
        while module.entries().next().is_none() && !module.modules.is_empty() {
            for inner in std::mem::take(&mut module.modules) {
                module.attrs.extend(inner.attrs);
                module.variables.extend(inner.variables);
                module.functions.extend(inner.functions);
                module.modules.extend(inner.modules);
            }
            litemill_ir::verify(&module)?;
        }
        flatten_interfaces(&mut module)?;
        let has_default = module.function(DEFAULT_SIGNATURE).is_some();
        for function in module.functions.iter_mut().filter(|function| function.signature.is_some()) {
            if function.name == "main" && !has_default {
                function.name = DEFAULT_SIGNATURE.into();
            }
        }
    }
    let is_known = |name: &&String| module.functions.iter().flat_map(Function::names).any(|own| own == *name);
    if let Some(missing) = selection.signatures.iter().find(|name| !is_known(name)) {
        bail!("there is no signature '{missing}'");
    }
    let (is_flat, wanted) = (is_from_file(&module), &selection.signatures);
    module.functions.retain_mut(|function| {
        let mut names = Vec::from_iter(function.names().filter(|&own| wanted.iter().any(|name| own == name)).cloned());
        let Some(signature) = function.signature.take_if(|_| !wanted.is_empty()) else { return true };
        if !names.is_empty() {
            function.name = names.remove(0);
            function.signature = Some(Signature { aliases: names, ..signature });
        }
        // Nothing calls a signature of LiteRT.
        function.signature.is_some() || !is_flat
    });
    ensure!(module.entries().next().is_some(), "there is no public function");
    Ok(module)
}
