//! Runs the passes that the first line of each `files/*.mlir` names, and compares the result with its `.out` file.
//!
//! Each public function is also evaluated before and after, so a blessed result cannot be a wrong one. `BLESS=1`
//! rewrites the `.out` files, and the manual's table of ops.

use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};
use litemill::{Pass, Pipeline};
use litemill_ir::{Dim, Evaluator, Function, Module, Symbol};
use litemill_mlir::Style;
use litemill_tensor::Tensor;

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let paths = root.join("tests/files").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut trials = Vec::from_iter(paths.filter(|path| path.extension().unwrap() == "mlir").map(|path| {
        Trial::test(path.file_stem().unwrap().to_string_lossy().into_owned(), move || check_passes(&path))
    }));
    trials.push(Trial::test("table of ops", || compare(&root.join("../../docs/ops.md"), &table_of_ops())));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn compare(path: &Path, actual: &str) -> Result<(), Failed> {
    if std::env::var_os("BLESS").is_some() {
        return Ok(std::fs::write(path, actual)?);
    }
    let expected = std::fs::read_to_string(path)?;
    match expected.lines().chain([""]).zip(actual.lines().chain([""])).find(|(expected, actual)| expected != actual) {
        Some((expected, actual)) => Err(format!("{}\nexpected: {expected}\nactual:   {actual}", path.display()).into()),
        None => Ok(()),
    }
}

fn print(module: &Module) -> String {
    let mut text = Vec::new();
    litemill_mlir::print(module, Style { symbols: true, generic: false }, litemill::SYNTAX, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn pipeline(passes: &[&str]) -> Pipeline {
    Pipeline { passes: passes.iter().map(|name| Pass::named(name).expect(name)).collect(), ..Pipeline::default() }
}

fn check_passes(path: &Path) -> Result<(), Failed> {
    let text = std::fs::read_to_string(path)?;
    let names = text.lines().next().and_then(|line| line.strip_prefix("// passes:")).ok_or("no '// passes:' line")?;
    let passes = Vec::from_iter(names.split_whitespace());
    let run = |passes: &[&str]| pipeline(passes).apply(&text);

    let printed = print(&run(&passes)?);
    compare(&path.with_extension("out"), &printed)?;
    assert_eq!(print(&pipeline(&[]).apply(&printed)?), printed, "the text must parse to what it was printed from");

    if passes.is_empty() {
        return Ok(());
    }
    let (before, after) = (run(&["lift"])?, run(&[&passes[..], &["lift"]].concat())?);
    let (mut old_state, mut new_state) = (Evaluator::new(&before), Evaluator::new(&after));
    // A function named so shows what a pass does with ops that have no meaning here.
    for old in before.functions.iter().filter(|function| !function.name.starts_with("opaque_")) {
        let new = after.function(&old.name).ok_or("a function is gone")?;
        for size in [4, 7, 150] {
            let inputs = inputs(new, size);
            for (want, got) in old_state.call(old, inputs.clone())?.iter().zip(new_state.call(new, inputs)?) {
                assert_eq!((got.dtype(), got.shape()), (want.dtype(), want.shape()), "{}", old.name);
                let is_close = |(want, got): (&f64, &f64)| (want - got).abs() <= 1e-5 * want.abs().max(1.0);
                assert!(
                    want.values().iter().zip(got.values().iter()).all(is_close),
                    "{}: {want:?} became {got:?}",
                    old.name
                );
            }
        }
    }
    Ok(())
}

/// Random inputs whose symbolic sizes are all `size`.
fn inputs(function: &Function, size: usize) -> Vec<Tensor> {
    let mut rng = fastrand::Rng::with_seed(size as u64);
    let sized = |dim: &Dim| dim.substitute(&|_: &Symbol| size.into()).as_size().unwrap();
    Vec::from_iter(function.input_types().map(|ty| {
        let shape = Vec::from_iter(ty.dims().map(sized));
        let values = Vec::from_iter((0..shape.iter().product()).map(|_: usize| rng.f64() * 8.0 - 4.0));
        Tensor::new(&shape, values).cast(ty.dtype().unwrap())
    }))
}

fn table_of_ops() -> String {
    let sections = litemill::supported_ops().map(|(dialect, families)| {
        let count: usize = families.iter().map(|(_, names)| names.len()).sum();
        let rows = families.into_iter().map(|(family, mut names)| {
            names.sort_unstable();
            format!("| {family} | {} |\n", names.join(", "))
        });
        format!("\n## {dialect}: {count} ops\n\n| Family | Ops |\n|---|---|\n{}", String::from_iter(rows))
    });
    format!(
        "# Supported ops\n\n\
         litemill converts these ops, and TF1's `Switch`, `Merge`, `Enter` and `Exit`. Some uses of them are refused: see\n\
         the limits for [TensorFlow](converting.md#limits) and for [StableHLO](stablehlo.md#limits).\n\n\
         <!-- `BLESS=1 cargo test` writes this file from the code. -->\n{}",
        String::from_iter(sections)
    )
}
