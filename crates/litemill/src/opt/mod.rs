//! Runs chosen passes on a module, as MLIR's own tools do.

mod diagnostics;
mod expectations;
mod passes;
mod verify;

use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use litemill_ir::{Context, Module, Result};
use litemill_mlir::{Style, parse_unverified};
use litemill_tensor::Bytes;

use crate::source;
use diagnostics::{Diagnostic, Part, Severity};
pub use passes::Pass;
use passes::Run;

/// What to do with a file.
#[derive(Clone, Default)]
pub struct Pipeline {
    pub passes: Vec<&'static Pass>,
    /// Print every op in the generic form.
    pub generic: bool,
    /// Take each part between lines of `// -----` for a file of its own.
    pub split: bool,
    /// Succeed if the errors and remarks are just those that the file's comments expect.
    pub verify_diagnostics: bool,
    /// Do not check that ops are used as their dialects allow.
    pub no_verify: bool,
    /// Log the module after each pass.
    pub print_after_each: bool,
    /// Log how long each step took.
    pub timing: bool,
}

impl Pipeline {
    /// Prints the result to `out`, and errors and remarks to `log`, where the file is called `path`. Says whether all
    /// went well. A part that fails does not stop the others.
    pub fn run(&self, path: &Path, contents: &Bytes, out: &mut dyn Write, log: &mut dyn Write) -> io::Result<bool> {
        let mut job = Job { pipeline: self, log, remarks: Vec::new(), times: IndexMap::new() };
        let text = source::as_text(contents);
        let mut succeeded = true;
        for (index, part) in Part::all(path, text.unwrap_or_default(), self.split).enumerate() {
            if index > 0 {
                out.write_all(b"\n// -----\n")?;
            }
            let read = || match text {
                Some(_) => parse_unverified(part.text, source::SYNTAX),
                None => source::read_binary(contents),
            };
            let outcome = job.transform(read)?;
            let mut diagnostics = std::mem::take(&mut job.remarks);
            match outcome {
                Ok(module) => {
                    job.timed("print", || litemill_mlir::print(&module, self.style(), source::SYNTAX, out))?
                }
                Err(error) => diagnostics.push(Diagnostic { severity: Severity::Error, cause: error }),
            }
            if self.verify_diagnostics {
                diagnostics = expectations::surprises(part.text, diagnostics);
            }
            succeeded &= diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error);
            diagnostics.iter().try_for_each(|diagnostic| part.show(diagnostic, job.log))?;
        }
        for (step, time) in job.times.iter().filter(|_| self.timing) {
            writeln!(job.log, "{step:<32} {:.4} s", time.as_secs_f64())?;
        }
        Ok(succeeded)
    }

    /// The module that the passes make of some text.
    pub fn apply(&self, text: &str) -> Result<Module> {
        let mut job = Job { pipeline: self, log: &mut io::sink(), remarks: Vec::new(), times: IndexMap::new() };
        job.transform(|| parse_unverified(text, source::SYNTAX)).context("the log")?
    }

    fn style(&self) -> Style {
        Style { symbols: true, generic: self.generic }
    }
}

struct Job<'a> {
    pipeline: &'a Pipeline,
    log: &'a mut dyn Write,
    remarks: Vec<Diagnostic>,
    times: IndexMap<&'static str, Duration>,
}

impl Job<'_> {
    fn timed<T>(&mut self, step: &'static str, work: impl FnOnce() -> T) -> T {
        let (start, result) = (Instant::now(), work());
        *self.times.entry(step).or_default() += start.elapsed();
        result
    }

    /// The outer error is the log's.
    fn transform(&mut self, read: impl FnOnce() -> Result<Module>) -> io::Result<Result<Module>> {
        let mut module = self.timed("parse", read).and_then(|module| self.verify(module));
        for pass in &self.pipeline.passes {
            module = module.and_then(|module| self.apply(pass, module));
            if let Some(module) = module.as_ref().ok().filter(|_| self.pipeline.print_after_each) {
                writeln!(self.log, "// after {}", pass.name)?;
                litemill_mlir::print(module, self.pipeline.style(), source::SYNTAX, self.log)?;
            }
        }
        Ok(module)
    }

    fn apply(&mut self, pass: &Pass, mut module: Module) -> Result<Module> {
        self.timed(pass.name, || source::DIALECTS.mark_effects(&mut module));
        match pass.run {
            Run::InPlace(change) => self.timed(pass.name, || change(&mut module))?,
            Run::Anew(make) => module = self.timed(pass.name, || make(&module))?,
            Run::Remarks(look) => {
                let remarks = self.timed(pass.name, || look(&module))?;
                self.remarks.extend(remarks.into_iter().map(|cause| Diagnostic { severity: Severity::Remark, cause }));
                return Ok(module);
            }
        }
        let checked = self.verify(module);
        checked.map_err(|error| litemill_ir::error!("after the pass '{}': {}", pass.name, error.message).at(&error.loc))
    }

    fn verify(&mut self, module: Module) -> Result<Module> {
        self.timed("verify", || litemill_ir::verify_structure(&module))?;
        if !self.pipeline.no_verify {
            self.timed("verify", || verify::verify(&module))?;
        }
        litemill_ir::verify_returns(&module).map(|()| module)
    }
}
