//! The pipeline from a model's file to the converted one.

mod array;
mod compile;
mod format;
mod rewrite;

use std::fmt;
use std::path::{Path, PathBuf};

use litemill_ir::{Context, Loc, Module};
use litemill_tf::{Model, Selection};
use litemill_tflite::{Runtime, Target};

use array::Array;
pub(crate) use compile::to_tfl;
use compile::{Pass, Refused, compile, lift, signature_names};
pub use format::Dialect;
use format::Format;

use crate::error::{Printable, bytes, count};
use crate::output::{Draft, refuse_to_replace};
use crate::verify::{Recording, Verdict};
use crate::{Error, InputShape, inputs, source};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub selection: Selection,
    pub input_shapes: Vec<InputShape>,
    /// Which ops MLIR text is written in, if not StableHLO's.
    pub dialect: Option<Dialect>,
    /// What a LiteRT model must run on.
    pub runtime: Runtime,
    /// Whether to publish the output without holding it against the source.
    pub no_verify: bool,
    /// Rewrites of one's own, which run after litemill's and are verified like them.
    pub passes: Vec<Pass>,
}

#[derive(Clone, Debug)]
pub struct Summary {
    pub output: PathBuf,
    pub bytes: u64,
    pub ops: usize,
    pub signatures: Vec<String>,
    /// The nodes whose float64 arithmetic is done in float32.
    pub narrowed: Vec<Loc>,
    /// Whether an open batch was made 1, since the target needs fixed sizes.
    pub fixed_batch: bool,
    /// The bytes of memory that are enough to run it on a microcontroller, if it is for one.
    pub arena: Option<usize>,
    /// How many ops the CPU runs before the GPU starts, if it is for one.
    pub left_to_cpu: usize,
    pub verdict: Verdict,
}

/// Converts a model to the format that the extension of `output` names. A failure leaves `output` as it was.
pub fn convert(model: &Path, output: &Path, options: &Options) -> Result<Summary, Error> {
    let (format, dialect) = Format::choose(output, options.dialect)?;
    if dialect != Dialect::Tfl && options.runtime != Runtime::default() {
        return Err(Error::Usage("--target and --runtime-version are only for LiteRT output".into()));
    }
    refuse_to_replace(output, [model])?;
    let array = (format == Format::Array).then(|| Array::at(output, model)).transpose()?;
    let is_micro = options.runtime.target == Target::Micro;
    let Model { mut module, checksums } = source::read(model, &options.selection)?;
    inputs::apply(&mut module, &options.input_shapes).context(model.display())?;
    let is_static = options.runtime.target != Target::Cpu;
    let fixed_batch = is_static && inputs::fix_batches(&mut module).context(model.display())?;
    if is_micro && signature_names(&module).len() > 1 {
        keep_one_signature(&mut module, model)?;
    }

    let stays_litert = dialect == Dialect::Tfl && options.passes.is_empty() && litemill_tflite::is_from_file(&module);
    let is_rewritten = format != Format::Text && source::is_flatbuffer(model) || options.runtime != Runtime::default();
    let (original, mut refused) = (stays_litert.then(|| module.clone()), Refused::default());
    let source = if dialect == Dialect::Tf { module } else { lift(model, module, &mut refused)? };
    let wanted = match () {
        () if options.no_verify => Err("--no-verify was given"),
        () if dialect == Dialect::Tf => Err("it is written as it was read"),
        () if !refused.is_empty() => Err("it has ops that cannot be evaluated"),
        () => Ok(()),
    };

    let record = || Recording::draw(wanted.map(|()| &source)?, 0);
    let write = || {
        let (module, narrowed) = match original {
            Some(module) if is_rewritten => (rewrite::optimize(model, module, options)?, Vec::new()),
            Some(module) => (module, Vec::new()),
            None => compile(model, &source, (dialect, options), refused)?,
        };
        let draft = Draft::beside(output)?;
        let ops = format.write(&module, dialect, draft.file(), (model, output))?;
        let reread = wanted.map_err(String::from).and_then(|()| read_back(&draft));
        Ok::<_, Error>((module, narrowed, ops, draft, reread))
    };
    let (written, (intact, recording)) = rayon::join(write, || rayon::join(|| checksums.verify(), record));
    let (module, narrowed, ops, draft, reread) = intact.map_err(Error::from).and(written)?;

    let verdict = match recording.and_then(|recording| Ok((recording, reread?))) {
        Ok((recording, reread)) => recording.check(&reread, None).map_err(|mismatch| Error::Mismatch {
            subject: format!(
                "{}: nothing was written, since the converted model would differ from it",
                model.display()
            ),
            mismatch,
        })?,
        Err(reason) => Verdict::NotVerified(reason),
    };
    let bytes = draft.file().metadata().context(output.display())?.len();
    let arena = is_micro.then(|| litemill_tflite::arena_size(&module)).transpose().context(model.display())?;
    let arena = arena.map(|arena| arena.needed);
    match array {
        Some(array) => array.publish(&draft, &module, arena)?,
        None => draft.publish()?,
    }
    let signatures = signature_names(&module);
    let left_to_cpu = module.functions.iter().map(|function| options.runtime.prefix(&function.graph).len()).sum();
    Ok(Summary { output: output.into(), bytes, ops, signatures, narrowed, fixed_batch, arena, left_to_cpu, verdict })
}

/// What a conversion is for unless it is told: a microcontroller if it writes C++, and else the CPU.
pub fn default_target(output: &Path) -> Target {
    if matches!(Format::choose(output, None), Ok((Format::Array, _))) { Target::Micro } else { Target::Cpu }
}

/// A microcontroller's interpreter runs only the first function of a file.
fn keep_one_signature(module: &mut Module, model: &Path) -> Result<(), Error> {
    litemill_passes::merge_twin_signatures(module);
    let names = Vec::from_iter(module.entries().filter_map(|(function, _)| function.names().next().cloned()));
    match &names[..] {
        [first, _, ..] => Err(litemill_ir::error!(
            "{}: the target micro runs one signature, but it has {}; choose one, as in --signature {first}",
            model.display(),
            names.join(", ")
        )
        .into()),
        _ => Ok(()),
    }
}

/// The core ops that the bytes of a file mean.
fn read_back(draft: &Draft) -> Result<Module, String> {
    let written = source::read(draft.path(), &Selection::default()).and_then(|model| source::lift(&model.module));
    written.map_err(|error| format!("the output cannot be read back: {error}"))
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
        if let Some(arena) = self.arena {
            write!(f, "; an arena of about {arena} bytes")?;
        }
        if self.left_to_cpu > 0 {
            write!(f, "; the CPU runs {} before the GPU starts", count(self.left_to_cpu, "op"))?;
        }
        if self.fixed_batch {
            f.write_str("; the batch is fixed at 1")?;
        }
        match self.narrowed.first() {
            Some(first) => write!(f, "; float64 is computed in float32, first at {}", Printable(first)),
            None => Ok(()),
        }
    }
}
