//! The kinds of file that a conversion writes, and the ops that they may hold.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use litemill_ir::{Context, Module};
use litemill_mlir::Style;
use litemill_tflite::Image;

use crate::Error;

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

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    FlatBuffer,
    /// A FlatBuffer as an array of C++.
    Array,
    Text,
    /// StableHLO's portable artifact.
    Bytecode,
}

impl Format {
    /// The format that a file's extension names, and the dialect to write it in.
    pub fn choose(output: &Path, dialect: Option<Dialect>) -> Result<(Format, Dialect), Error> {
        let extension = output.extension().unwrap_or_default().to_ascii_lowercase();
        let problem = match (extension.to_str(), dialect) {
            (Some("mlir"), _) => return Ok((Format::Text, dialect.unwrap_or(Dialect::Stablehlo))),
            (Some("tflite"), None | Some(Dialect::Tfl)) => return Ok((Format::FlatBuffer, Dialect::Tfl)),
            (Some("cc" | "cpp"), None | Some(Dialect::Tfl)) => return Ok((Format::Array, Dialect::Tfl)),
            (Some("cc" | "cpp"), _) => "C++ output can only have the dialect tfl",
            (Some("mlirbc"), None | Some(Dialect::Stablehlo)) => return Ok((Format::Bytecode, Dialect::Stablehlo)),
            (Some("tflite"), _) => "a .tflite output can only have the dialect tfl",
            (Some("mlirbc"), _) => "a .mlirbc output can only have the dialect stablehlo",
            _ => "the output must end in .tflite, .cc, .mlir or .mlirbc",
        };
        Err(Error::Usage(format!("{}: {problem}", output.display())))
    }

    /// Gives the number of ops. For an array, this writes the bytes that it will hold.
    pub fn write(
        self,
        module: &Module,
        dialect: Dialect,
        file: &File,
        (model, output): (&Path, &Path),
    ) -> Result<usize, Error> {
        let mut out = BufWriter::new(file);
        match self {
            Format::FlatBuffer | Format::Array => {
                let image = Image::new(module).context(model.display())?;
                image.write(file).context(output.display())?;
                return Ok(image.operators);
            }
            Format::Text => {
                let style = Style { symbols: dialect == Dialect::Mill, generic: false };
                litemill_mlir::print(module, style, crate::source::SYNTAX, &mut out).context(output.display())?;
            }
            Format::Bytecode => litemill_stablehlo::write_artifact(module, &mut out).context(output.display())?,
        }
        out.flush().context(output.display())?;
        Ok(module.functions.iter().map(|function| function.graph.nodes_since(0).count()).sum())
    }
}
