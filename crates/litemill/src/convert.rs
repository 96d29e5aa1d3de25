//! The pipeline from a model's file to the converted one.

use std::fmt;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use litemill_ir::{Context, Function, Loc, Module, Refusal, refusals};
use litemill_mlir::Style;
use litemill_tf::{Model, Selection};
use litemill_tflite::Image;

use crate::error::{Printable, bytes, count};
use crate::output::{Draft, refuse_to_replace};
use crate::verify::{Recording, Verdict};
use crate::{Error, InputShape, inputs, rewrite, source};

type Pass = fn(&Module) -> litemill_ir::Result<Module>;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub selection: Selection,
    pub input_shapes: Vec<InputShape>,
    /// Which ops MLIR text is written in, if not StableHLO's.
    pub dialect: Option<Dialect>,
    /// Whether to publish the output without holding it against the source.
    pub no_verify: bool,
    /// Rewrites of one's own, which run after litemill's and are verified like them.
    pub passes: Vec<Pass>,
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
    pub verdict: Verdict,
}

#[derive(Clone, Copy)]
enum Format {
    FlatBuffer,
    Text,
    /// StableHLO's portable artifact.
    Bytecode,
}

impl Format {
    /// The format that a file's extension names, and the dialect to write it in.
    fn choose(output: &Path, dialect: Option<Dialect>) -> Result<(Format, Dialect), Error> {
        let extension = output.extension().unwrap_or_default().to_ascii_lowercase();
        let problem = match (extension.to_str(), dialect) {
            (Some("mlir"), _) => return Ok((Format::Text, dialect.unwrap_or(Dialect::Stablehlo))),
            (Some("tflite"), None | Some(Dialect::Tfl)) => return Ok((Format::FlatBuffer, Dialect::Tfl)),
            (Some("mlirbc"), None | Some(Dialect::Stablehlo)) => return Ok((Format::Bytecode, Dialect::Stablehlo)),
            (Some("tflite"), _) => "a .tflite output can only have the dialect tfl",
            (Some("mlirbc"), _) => "a .mlirbc output can only have the dialect stablehlo",
            _ => "the output must end in .tflite, .mlir or .mlirbc",
        };
        Err(Error::Usage(format!("{}: {problem}", output.display())))
    }

    /// Gives the number of ops.
    fn write(
        self,
        module: &Module,
        dialect: Dialect,
        file: &File,
        (model, output): (&Path, &Path),
    ) -> Result<usize, Error> {
        let mut out = BufWriter::new(file);
        match self {
            Format::FlatBuffer => {
                let image = Image::new(module).context(model.display())?;
                image.write(file).context(output.display())?;
                return Ok(image.operators);
            }
            Format::Text => {
                let style = Style { symbols: dialect == Dialect::Mill };
                litemill_mlir::print(module, style, &mut out).context(output.display())?;
            }
            Format::Bytecode => litemill_stablehlo::write_artifact(module, &mut out).context(output.display())?,
        }
        out.flush().context(output.display())?;
        Ok(module.functions.iter().map(|function| function.graph.nodes_since(0).count()).sum())
    }
}

/// Converts a model to the format that the extension of `output` names. A failure leaves `output` as it was.
pub fn convert(model: &Path, output: &Path, options: &Options) -> Result<Summary, Error> {
    let (format, dialect) = Format::choose(output, options.dialect)?;
    refuse_to_replace(output, [model])?;
    let Model { mut module, checksums } = source::read(model, &options.selection)?;
    inputs::apply(&mut module, &options.input_shapes).context(model.display())?;

    let stays_litert = dialect == Dialect::Tfl && options.passes.is_empty() && litemill_tflite::is_from_file(&module);
    let (original, mut refused) = (stays_litert.then(|| module.clone()), Refused::default());
    let source = if dialect == Dialect::Tf { module } else { lift(model, module, &mut refused)? };
    let excuse = match () {
        () if options.no_verify => Some("--no-verify was given"),
        () if dialect == Dialect::Tf => Some("it is written as it was read"),
        () => (!refused.0.is_empty()).then_some("it has ops that cannot be evaluated"),
    };

    let record = || excuse.map_or_else(|| Recording::draw(&source, 0), |excuse| Err(excuse.into()));
    let write = || {
        let (module, narrowed) = match original {
            Some(module) if matches!(format, Format::FlatBuffer) && source::is_flatbuffer(model) => {
                (rewrite::optimize(module).context(model.display())?, Vec::new())
            }
            Some(module) => (module, Vec::new()),
            None => compile(model, &source, (dialect, &options.passes), refused)?,
        };
        let draft = Draft::beside(output)?;
        let ops = format.write(&module, dialect, draft.file(), (model, output))?;
        Ok::<_, Error>((signature_names(&module), narrowed, ops, draft))
    };
    let (written, (intact, recording)) = rayon::join(write, || rayon::join(|| checksums.verify(), record));
    let (signatures, narrowed, ops, draft) = intact.map_err(Error::from).and(written)?;

    let pair = recording.and_then(|recording| Ok((recording, read_back(&draft)?)));
    let verdict = pair
        .map_or_else(|reason| Ok(Verdict::NotVerified(reason)), |(recording, written)| recording.check(&written, None));
    let subject = format!("{}: nothing was written, since the converted model would differ from it", model.display());
    let verdict = verdict.map_err(|mismatch| Error::Mismatch { subject, mismatch })?;
    let bytes = draft.file().metadata().context(output.display())?.len();
    draft.publish()?;
    Ok(Summary { output: output.into(), bytes, ops, signatures, narrowed, verdict })
}

/// The core ops that the bytes of a file mean.
fn read_back(draft: &Draft) -> Result<Module, String> {
    let written = source::read(draft.path(), &Selection::default()).and_then(|model| source::lift(&model.module));
    written.map_err(|error| format!("the output cannot be read back: {error}"))
}

fn signature_names(module: &Module) -> Vec<String> {
    module.functions.iter().flat_map(Function::names).map(ToString::to_string).collect()
}

/// The ops of the `.tflite` file that a model converts to.
pub(crate) fn to_tfl(path: &Path, module: Module) -> Result<Module, Error> {
    let mut refused = Refused::default();
    let lifted = lift(path, module, &mut refused)?;
    Ok(compile(path, &lifted, (Dialect::Tfl, &[]), refused)?.0)
}

fn lift(path: &Path, mut module: Module, refused: &mut Refused) -> Result<Module, Error> {
    litemill_passes::merge_twin_signatures(&mut module);
    refused.set_aside(&mut module, inputs::refusals);
    let mut module = source::lift(&module).context(path.display())?;
    refused.set_aside(&mut module, |function| refusals(&function.graph));
    Ok(module)
}

fn compile(
    path: &Path,
    source: &Module,
    (dialect, passes): (Dialect, &[Pass]),
    mut refused: Refused,
) -> Result<(Module, Vec<Loc>), Error> {
    if dialect == Dialect::Tf {
        return Ok((source.clone(), Vec::new()));
    }
    let optimized = passes.iter().fold(litemill_passes::optimize(source), |module, pass| pass(&module?));
    let mut module = optimized.context(path.display())?;
    refused.set_aside(&mut module, |function| refusals(&function.graph));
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
        let size = bytes(self.bytes);
        let (output, names) = (Printable(self.output.display()), Printable(self.signatures.join(", ")));
        write!(
            f,
            "{output}: {size}, {}, {} ({names}); {}",
            count(self.ops, "op"),
            count(self.signatures.len(), "signature"),
            self.verdict
        )?;
        match self.narrowed.first() {
            Some(first) => write!(f, "; float64 is computed in float32, first at {}", Printable(first)),
            None => Ok(()),
        }
    }
}
