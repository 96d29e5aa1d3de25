//! The pipeline from a model's file to the converted one.

use std::fmt;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use litemill_ir::{Context, Function, Loc, Module, Refusal, refusals};
use litemill_mlir::Style;
use litemill_tf::{Model, Selection};
use litemill_tflite::Image;

use crate::error::{Printable, count};
use crate::{Error, InputShape, inputs, source, write_atomically};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub selection: Selection,
    pub input_shapes: Vec<InputShape>,
    /// Which ops MLIR text is written in, if not StableHLO's.
    pub dialect: Option<Dialect>,
}

/// The stages of the pipeline, and then its targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Dialect {
    /// TensorFlow's ops, as they were read
    Tf,
    /// litemill's core ops, optimized
    Mill,
    /// LiteRT's builtins
    Tfl,
    /// StableHLO's ops, which XLA and IREE run
    Stablehlo,
    /// The same ops in XLA's own dialect
    Mhlo,
}

#[derive(Clone, Debug)]
pub struct Summary {
    pub output: PathBuf,
    pub bytes: u64,
    pub ops: usize,
    pub signatures: Vec<String>,
    /// The nodes whose float64 arithmetic is done in float32.
    pub narrowed: Vec<Loc>,
}

/// Converts a model to the format that the extension of `output` names. A failure leaves `output` as it was.
pub fn convert(model: &Path, output: &Path, options: &Options) -> Result<Summary, Error> {
    let extension = output.extension().unwrap_or_default().to_ascii_lowercase();
    let (dialect, is_text) = match (extension.to_str(), options.dialect) {
        (Some("tflite"), None | Some(Dialect::Tfl)) => (Dialect::Tfl, false),
        (Some("mlir"), dialect) => (dialect.unwrap_or(Dialect::Stablehlo), true),
        (Some("tflite"), _) => return Err(Error::Usage("a .tflite output can only have the dialect tfl".into())),
        _ => return Err(Error::Usage(format!("{}: the output must end in .tflite or .mlir", output.display()))),
    };
    if output.canonicalize().is_ok_and(|output| model.canonicalize().is_ok_and(|model| model == output)) {
        return Err(Error::Usage(format!("{}: the output would replace the model", output.display())));
    }
    let Model { mut module, checksums } = source::read(model, &options.selection)?;
    inputs::apply(&mut module, &options.input_shapes).context(model.display())?;

    let (intact, compiled) = rayon::join(|| checksums.verify(), || compile(model, module, dialect));
    let (module, narrowed) = intact.map_err(Error::from).and(compiled)?;
    let (mut ops, mut bytes) = (module.functions.iter().map(|function| function.graph.nodes_since(0).count()).sum(), 0);
    write_atomically(output, |file| {
        if is_text {
            write_text(&module, dialect, file).context(output.display())?;
        } else {
            let image = Image::new(&module).context(model.display())?;
            image.write(file).context(output.display())?;
            ops = image.operators;
        }
        bytes = file.metadata().context(output.display())?.len();
        Ok(())
    })?;
    let signatures = signature_names(&module);
    Ok(Summary { output: output.into(), bytes, ops, signatures, narrowed })
}

fn signature_names(module: &Module) -> Vec<String> {
    module.functions.iter().flat_map(Function::names).map(ToString::to_string).collect()
}

fn write_text(module: &Module, dialect: Dialect, file: &File) -> std::io::Result<()> {
    let mut out = BufWriter::new(file);
    litemill_mlir::print(module, Style { symbols: dialect == Dialect::Mill }, &mut out)?;
    out.flush()
}

fn compile(path: &Path, mut module: Module, dialect: Dialect) -> Result<(Module, Vec<Loc>), Error> {
    if dialect == Dialect::Tf {
        return Ok((module, Vec::new()));
    }
    litemill_passes::merge_twin_signatures(&mut module);
    let mut refused = Refused::default();
    refused.set_aside(&mut module, inputs::refusals);
    for stage in [litemill_tf::lift, litemill_passes::optimize] {
        module = stage(&module).context(path.display())?;
        refused.set_aside(&mut module, |function| refusals(&function.graph));
    }
    let (mut module, refusals, narrowed) = match dialect {
        Dialect::Tf | Dialect::Mill => (module, Vec::new(), Vec::new()),
        Dialect::Tfl => {
            let lowered = litemill_tflite::lower(&module).context(path.display())?;
            (lowered.module, lowered.refusals, lowered.narrowed)
        }
        Dialect::Stablehlo | Dialect::Mhlo => {
            let lowered = litemill_stablehlo::lower(&module).context(path.display())?;
            (lowered.module, lowered.refusals, Vec::new())
        }
    };
    let mut each = refusals.into_iter();
    refused.set_aside(&mut module, |_| each.next().unwrap_or_default());
    if refused.0.is_empty() {
        if matches!(dialect, Dialect::Stablehlo | Dialect::Mhlo) {
            litemill_stablehlo::publish(&mut module);
        }
        if dialect == Dialect::Mhlo {
            litemill_stablehlo::respell_as_mhlo(&mut module);
        }
        return Ok((module, narrowed));
    }
    let convertible = signature_names(&module);
    Err(Error::Refused { model: path.into(), refusals: refused.0, convertible })
}

#[derive(Default)]
struct Refused(Vec<Refusal>);

impl Refused {
    /// Takes out the functions that have refusals. The others go on, to learn whether they would convert alone.
    fn set_aside(&mut self, module: &mut Module, mut refusals: impl FnMut(&Function) -> Vec<Refusal>) {
        module.functions.retain(|function| {
            let before = self.0.len();
            self.0.extend(refusals(function));
            self.0.len() == before
        });
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = match self.bytes {
            ..1_000 => format!("{} bytes", self.bytes),
            1_000..1_000_000 => format!("{:.1} kB", self.bytes as f64 / 1e3),
            _ => format!("{:.1} MB", self.bytes as f64 / 1e6),
        };
        let (output, names) = (Printable(self.output.display()), Printable(self.signatures.join(", ")));
        write!(
            f,
            "{output}: {size}, {}, {} ({names})",
            count(self.ops, "op"),
            count(self.signatures.len(), "signature")
        )?;
        match self.narrowed.first() {
            Some(first) => write!(f, "; float64 is computed in float32, first at {}", Printable(first)),
            None => Ok(()),
        }
    }
}
