//! A model as C++ source, for a device that has no files: an array, and a header that says how to run it.

use std::collections::BTreeSet;
use std::io::{self, Write};

use litemill_ir::{Graph, Module, Op, Type};

use crate::builtins::CUSTOM;
use crate::dialect::CUSTOM_CODE;
use crate::targets::{is_operator, resolver_method};

const BYTES_A_LINE: usize = 16;

pub struct Source<'a> {
    pub module: &'a Module,
    /// The name of the header's file, without `.h`.
    pub stem: &'a str,
    /// Known if the model is for a microcontroller, which also needs a resolver.
    pub arena: Option<usize>,
}

impl Source<'_> {
    /// The first line of both files.
    pub const MARK: &'static str = "// Written by litemill. Converting the model again replaces this file.";

    /// What every identifier starts with.
    fn prefix(&self) -> String {
        let words =
            Vec::from_iter(self.stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()));
        let starts_well = words.first().is_some_and(|word| word.starts_with(|c: char| c.is_ascii_alphabetic()));
        [if starts_well { &[][..] } else { &["model"] }, &words].concat().join("_")
    }

    pub fn write_array(&self, bytes: &[u8], out: &mut impl Write) -> io::Result<()> {
        let (name, stem) = (self.prefix(), self.stem);
        writeln!(out, "{}\n\n#include \"{stem}.h\"\n\nalignas(16) const unsigned char {name}_data[] = {{", Self::MARK)?;
        let spelled = Vec::from_iter((0..=u8::MAX).map(|byte| format!(" 0x{byte:02x},")));
        let mut line = Vec::new();
        for row in bytes.chunks(BYTES_A_LINE) {
            line.clear();
            row.iter().for_each(|&byte| line.extend_from_slice(spelled[usize::from(byte)].as_bytes()));
            line.push(b'\n');
            out.write_all(&line)?;
        }
        writeln!(out, "}};\n\nconst unsigned int {name}_data_size = {};", bytes.len())
    }

    pub fn write_header(&self, out: &mut impl Write) -> io::Result<()> {
        let name = self.prefix();
        writeln!(out, "{}\n\n#ifndef LITEMILL_{name}_H\n#define LITEMILL_{name}_H\n", Self::MARK)?;
        for (function, signature) in self.module.entries().take(1) {
            let inputs = signature.inputs.iter().zip(function.input_types()).enumerate().map(|end| ("input", end));
            let outputs = signature.outputs.iter().zip(function.output_types()).enumerate().map(|end| ("output", end));
            for (side, (index, (name, ty))) in inputs.chain(outputs) {
                let ty = ty.dtype().map_or_else(|| ty.clone(), |dtype| Type::tensor(dtype, ty.dims()));
                writeln!(out, "// {side}({index}): {}", as_comment(&format!("{name}, {ty}")))?;
            }
        }
        writeln!(
            out,
            "alignas(16) extern const unsigned char {name}_data[];\nextern const unsigned int {name}_data_size;"
        )?;
        if let Some(arena) = self.arena {
            let methods = self.methods();
            let calls = Vec::from_iter(methods.iter().map(|method| format!("resolver.{method}() == 0")));
            let all = if calls.is_empty() { "(void)resolver, true".into() } else { calls.join(" &&\n         ") };
            write!(
                out,
                "\n// An estimate for the reference kernels, in bytes. Align the arena to 16. Optimized kernels may need more.\n\
                constexpr unsigned long {name}_arena_size = {arena};\n\n\
                constexpr unsigned int {name}_op_count = {};\n\n\
                // Adds the model's ops to a tflite::MicroMutableOpResolver<{name}_op_count>, and says whether that worked.\n\
                template <typename Resolver>\nbool {name}_add_ops(Resolver& resolver) {{\n  return {all};\n}}\n",
                methods.len().max(1)
            )?;
        }
        writeln!(out, "\n#endif")
    }

    fn methods(&self) -> BTreeSet<String> {
        let graphs = self.module.functions.iter().map(|function| &function.graph);
        let ops = graphs.flat_map(|graph| graph.walk(Graph::ENTRY).into_iter().map(move |node| &graph[node].op));
        let method = |op: &Op| match op.attrs().get::<smol_str::SmolStr>(CUSTOM_CODE) {
            Ok(code) if op.name() == CUSTOM.name => resolver_method(&code),
            _ => resolver_method(op.name().trim_start_matches("tfl.")),
        };
        ops.filter(|op| is_operator(op)).map(method).collect()
    }
}

/// Without any character that could end a comment, or join the next line to it.
fn as_comment(text: &str) -> String {
    text.replace("??", "_").replace(|c: char| !(c.is_ascii_alphanumeric() || " ,.:/<>?-".contains(c)), "_")
}
