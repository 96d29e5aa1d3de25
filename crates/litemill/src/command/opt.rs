//! The arguments of `litemill opt`, which may also be spelled as `tf-opt` spells them.

use std::ffi::OsString;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use litemill::{Error, Pass, Pipeline};
use litemill_ir::{Context, Result};
use litemill_tensor::Bytes;

use crate::to_stdout;

#[derive(clap::Args)]
#[command(after_help = "A pass may also be given as a flag, as in --cse or -tf-shape-inference.")]
pub struct Opt {
    /// MLIR text or bytecode, a .tflite file, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The passes to run, in order
    #[arg(long, value_delimiter = ',', value_name = "A,B", value_parser = pass)]
    passes: Vec<&'static Pass>,
    /// The file to write, or - for standard output
    #[arg(short, long = "out", value_name = "OUT", default_value = "-")]
    out: PathBuf,
    /// Print every op in the generic form
    #[arg(long, alias = "mlir-print-op-generic")]
    generic: bool,
    /// Take each part between lines of "// -----" for a file of its own
    #[arg(long)]
    split_input_file: bool,
    /// Succeed if the errors and remarks are just those that comments such as "// expected-error @+1 {{text}}" expect
    #[arg(long)]
    verify_diagnostics: bool,
    /// Do not check that ops are used as their dialects allow
    #[arg(long)]
    no_verify: bool,
    /// Print the module after each pass, to standard error
    #[arg(long, alias = "mlir-print-ir-after-all", alias = "print-ir-after-all")]
    print_after_each: bool,
    /// Print how long each step took, to standard error
    #[arg(long, alias = "mlir-timing")]
    timing: bool,
    /// List the passes, with the names that other tools have for them
    #[arg(long)]
    list_passes: bool,
    /// Ops of unknown dialects are always allowed
    #[arg(long, hide = true)]
    allow_unregistered_dialect: bool,
}

fn pass(name: &str) -> Result<&'static Pass, String> {
    if let Some((name, _)) = name.split_once(['=', '{']).filter(|(name, _)| Pass::named(name).is_some()) {
        return Err(format!("the pass '{name}' has no options"));
    }
    Pass::named(name).ok_or_else(|| {
        let likeness = |own: &&str| (strsim::jaro_winkler(name, own) * 100.0) as u32;
        let nearest = Pass::all().flat_map(Pass::names).max_by_key(likeness).filter(|own| likeness(own) > 85);
        let hint = nearest.map_or(String::new(), |nearest| format!("did you mean '{nearest}'? "));
        format!("there is no such pass; {hint}--list-passes lists them")
    })
}

/// Turns one argument from the spelling of MLIR's tools into ours: a long flag may have one dash, and a pass is a flag.
pub fn respell(argument: OsString) -> OsString {
    let Some(flag) = argument.to_str().filter(|text| text.starts_with('-')).map(|text| text.trim_start_matches('-'))
    else {
        return argument;
    };
    match flag.split_once('=').unwrap_or((flag, "")) {
        ("verify-each", "false" | "0") => "--no-verify".into(),
        // Every pass sees the whole module, so the nesting means nothing.
        ("pass-pipeline", pipeline) => {
            let leaves = pipeline.split([',', ')']).filter_map(|piece| piece.rsplit('(').next()).map(str::trim);
            format!("--passes={}", Vec::from_iter(leaves.filter(|name| !name.is_empty())).join(",")).into()
        }
        (name, _) if Pass::named(name).is_some() => format!("--passes={flag}").into(),
        (name, _) if name.starts_with("tf-") || name.starts_with("tfl-") => format!("--passes={flag}").into(),
        (name, _) if is_long_flag(name) => format!("--{flag}").into(),
        _ => argument,
    }
}

fn is_long_flag(name: &str) -> bool {
    let command = <Opt as clap::Args>::augment_args(clap::Command::new("opt"));
    let mut flags = command.get_arguments();
    flags.any(|flag| {
        flag.get_long().into_iter().chain(flag.get_all_aliases().unwrap_or_default()).any(|own| own == name)
    })
}

impl Opt {
    pub fn run(self) -> Result<(), Error> {
        if self.list_passes {
            return to_stdout(list_passes);
        }
        let pipeline = Pipeline {
            passes: self.passes,
            generic: self.generic,
            split: self.split_input_file,
            verify_diagnostics: self.verify_diagnostics,
            no_verify: self.no_verify,
            print_after_each: self.print_after_each,
            timing: self.timing,
        };
        litemill::refuse_to_replace(&self.out, [self.file.as_path()])?;
        let name = if self.file == *"-" { Path::new("<stdin>") } else { &self.file };
        let contents = read(&self.file).context(name.display())?;
        let mut succeeded = true;
        let mut run = |out: &mut dyn Write| {
            let mut out = BufWriter::with_capacity(1 << 16, out);
            succeeded = pipeline.run(name, &contents, &mut out, &mut BufWriter::new(io::stderr()))?;
            out.flush()
        };
        if self.out == *"-" {
            to_stdout(|out| run(out))?;
        } else {
            let draft = litemill::Draft::beside(&self.out)?;
            run(&mut draft.file()).context(self.out.display())?;
            if succeeded {
                draft.publish()?;
            }
        }
        if succeeded { Ok(()) } else { Err(Error::Reported) }
    }
}

fn read(file: &Path) -> io::Result<Bytes> {
    let mut text = Vec::new();
    if file == "-" { io::stdin().read_to_end(&mut text).map(|_| text) } else { std::fs::read(file) }.map(Bytes::from)
}

fn list_passes(out: &mut io::Stdout) -> io::Result<()> {
    for pass in Pass::all() {
        writeln!(out, "{:<28}{}", pass.name, pass.about)?;
        if !pass.aliases.is_empty() {
            writeln!(out, "{:<28}also: {}", "", pass.aliases.join(", "))?;
        }
    }
    Ok(())
}
