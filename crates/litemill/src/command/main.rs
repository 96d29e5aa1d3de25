//! The `litemill` command.

mod opt;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::{Parser, Subcommand};
use litemill::{Against, Calls, Dialect, Error, InputShape, Options, Release, Runtime, Selection, Target};
use litemill_ir::Context;

/// Inlining and nested regions recurse. The pages of a stack cost nothing until they are touched.
const STACK_BYTES: usize = 256 << 20;

/// A model compiler for phones and microcontrollers
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Convert a model to LiteRT or StableHLO
    Convert {
        /// A SavedModel folder, a frozen GraphDef, StableHLO as text, bytecode or a file of jax.export, or other MLIR text
        model: PathBuf,
        /// The file to write: .tflite, .cc (a C++ array, with its header), .mlir (text) or .mlirbc (a portable StableHLO artifact)
        #[arg(short, long = "out", value_name = "OUT")]
        out: PathBuf,
        /// The ops that a .mlir file is written in [default: stablehlo]
        #[arg(long)]
        dialect: Option<Dialect>,
        /// Convert only this signature; may be repeated [default: all]
        #[arg(long = "signature", value_name = "NAME", conflicts_with = "outputs")]
        signatures: Vec<String>,
        /// Fix or name an input's sizes, as in x=1,128 or 'x=b,t<=512'; may be repeated
        #[arg(long = "input-shape", value_name = "NAME=SIZES")]
        input_shapes: Vec<InputShape>,
        /// Start a graph at this node, or at NODE:1; may be repeated [default: its placeholders]
        #[arg(long = "input", value_name = "NODE")]
        inputs: Vec<String>,
        /// End a graph at this node; may be repeated [default: the nodes that nothing uses]
        #[arg(long = "output", value_name = "NODE")]
        outputs: Vec<String>,
        /// What the model must run on: cpu, gpu or micro [default: cpu, or micro for a .cc file]
        #[arg(long)]
        target: Option<Target>,
        /// The oldest release that must run it: 2.14 of TensorFlow Lite, or 1.2 or litert-2.1 of LiteRT [default: the current one]
        #[arg(long, value_name = "RELEASE")]
        runtime_version: Option<Release>,
        /// Write the file without first checking that it computes what the model does
        #[arg(long)]
        no_verify: bool,
    },
    /// Check that two models compute the same, or that one gives recorded outputs
    Verify {
        /// A model in any format that convert reads
        model: PathBuf,
        /// The model to hold against it
        #[arg(required_unless_present = "expect", conflicts_with = "expect")]
        other: Option<PathBuf>,
        /// The inputs to compare on [default: seeded ones that suit MODEL]
        #[arg(long, value_name = "FEED.npz")]
        inputs: Option<PathBuf>,
        /// The outputs that MODEL should give for those inputs
        #[arg(long, value_name = "WANT.npz")]
        expect: Option<PathBuf>,
        /// Compare only this signature; may be repeated [default: all]
        #[arg(long = "signature", value_name = "NAME")]
        signatures: Vec<String>,
        /// Fix an input's sizes, as in x=1,128; may be repeated
        #[arg(long = "input-shape", value_name = "NAME=SIZES", conflicts_with = "inputs")]
        input_shapes: Vec<InputShape>,
        /// The error to allow, as a share of an output's largest element [default: 0.0001 for float32]
        #[arg(long, value_parser = share)]
        tolerance: Option<f64>,
    },
    /// Evaluate a model, and any checks that it has
    Run {
        /// A model in any format that convert reads
        model: PathBuf,
        /// An array for each input, by its name or as arr_0, arr_1, ...; repeat it for a series of calls
        #[arg(long, value_name = "FEED.npz")]
        inputs: Vec<PathBuf>,
        /// The file to save the last call's outputs in; repeat it for those of each call
        #[arg(short, long = "out", value_name = "OUT.npz")]
        out: Vec<PathBuf>,
        /// The signature to call [default: serving_default, or the only one]
        #[arg(long, value_name = "NAME")]
        signature: Option<String>,
        /// How many threads to compute on [default: one for each core]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
        threads: Option<u16>,
        /// Call the model this many more times, and print the best time
        #[arg(long, hide = true, default_value_t = 0)]
        repeat: usize,
    },
    /// Show a model's signatures, ops and costs, and what would not run it
    Inspect {
        /// A model in any format that convert reads
        model: PathBuf,
        /// Print JSON, with every op, in place of tables
        #[arg(long)]
        json: bool,
        /// Also write a page that draws the graph
        #[arg(long, value_name = "OUT.html")]
        html: Option<PathBuf>,
        /// Show only this signature; may be repeated [default: all]
        #[arg(long = "signature", value_name = "NAME")]
        signatures: Vec<String>,
        /// Fix or name an input's sizes, as in x=1,128 or 'x=b,t<=512'; may be repeated
        #[arg(long = "input-shape", value_name = "NAME=SIZES")]
        input_shapes: Vec<InputShape>,
    },
    /// Run passes, and print the result as MLIR text
    Opt(opt::Opt),
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..1.0).contains(share)).ok_or("expected a number from 0 up to 1")
}

fn main() -> ExitCode {
    let is_opt = std::env::args_os().nth(1).is_some_and(|command| command == "opt");
    let arguments = std::env::args_os().map(|argument| if is_opt { opt::respell(argument) } else { argument });
    let command = Cli::parse_from(arguments).command;
    let count = if let Command::Run { threads: Some(count), .. } = command { count.into() } else { 0 };
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(count)
        .stack_size(STACK_BYTES)
        .build()
        .context("cannot start threads");
    let Err(error) = threads.map_err(Error::from).and_then(|threads| threads.install(|| run(command))) else {
        return ExitCode::SUCCESS;
    };
    if !matches!(error, Error::Reported) {
        eprintln!("error: {error}");
    }
    ExitCode::from(if matches!(error, Error::Usage(_)) { 2 } else { 1 })
}

fn run(command: Command) -> Result<(), Error> {
    match command {
        Command::Convert {
            model,
            out,
            dialect,
            signatures,
            input_shapes,
            inputs,
            outputs,
            target,
            runtime_version,
            no_verify,
        } => {
            let (start, selection) = (Instant::now(), Selection { signatures, inputs, outputs });
            let runtime =
                Runtime { target: target.unwrap_or_else(|| litemill::default_target(&out)), release: runtime_version };
            let options = Options { selection, input_shapes, dialect, runtime, no_verify, passes: Vec::new() };
            let summary = litemill::convert(&model, &out, &options)?;
            to_stdout(|out| writeln!(out, "{summary}; {:.2} s", start.elapsed().as_secs_f64()))
        }
        Command::Run { model, inputs, out, signature, repeat, .. } => {
            let selection = Selection { signatures: signature.into_iter().collect(), ..Selection::default() };
            let outcome = litemill::run(&model, &Calls { inputs, outputs: out, selection, repeats: repeat })?;
            to_stdout(|out| write!(out, "{outcome}"))
        }
        Command::Verify { model, other, inputs, expect, signatures, input_shapes, tolerance } => {
            let (inputs, selection) = (inputs.as_deref(), Selection { signatures, ..Selection::default() });
            let against = match (&other, &expect) {
                (Some(other), _) => Against::Model { other, inputs },
                (None, outputs) => {
                    Against::Recorded { inputs, outputs: outputs.as_deref().expect("one of the two is required") }
                }
            };
            let verdict = litemill::verify(&model, against, (&selection, &input_shapes), tolerance)?;
            to_stdout(|out| writeln!(out, "{verdict}"))
        }
        Command::Inspect { model, json, html, signatures, input_shapes } => {
            let selection = Selection { signatures, ..Selection::default() };
            let report = litemill::inspect::inspect(&model, html.as_deref(), &selection, &input_shapes)?;
            let text = if json { report.to_json()? + "\n" } else { report.to_string() };
            to_stdout(|out| out.write_all(text.as_bytes()))
        }
        Command::Opt(opt) => opt.run(),
    }
}

/// A reader that has seen enough is no error.
fn to_stdout(write: impl FnOnce(&mut io::Stdout) -> io::Result<()>) -> Result<(), Error> {
    match write(&mut io::stdout()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written.context("standard output")?),
    }
}
