//! C++ output, which is two files: the array, and its header beside it.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use litemill_ir::{Context, Module};
use litemill_tflite::Source;

use crate::Error;
use crate::output::{Draft, refuse_to_replace};

const BUFFER_BYTES: usize = 1 << 20;

pub struct Array<'p> {
    output: &'p Path,
    stem: &'p str,
    header: PathBuf,
}

impl<'p> Array<'p> {
    /// An error unless the header can be written without a loss.
    pub fn at(output: &'p Path, model: &Path) -> Result<Self, Error> {
        let can_include = |stem: &&str| !stem.contains(|c: char| c.is_control() || "\"\\?".contains(c));
        let Some(stem) = output.file_stem().and_then(|stem| stem.to_str()).filter(can_include) else {
            return Err(Error::Usage(format!("{}: C++ cannot include a header of this name", output.display())));
        };
        let header = output.with_extension("h");
        refuse_to_replace(&header, [model, output])?;
        if header.symlink_metadata().is_ok() && !is_ours(&header) {
            let problem = "litemill did not write this header, and would replace it; move it, or choose another name";
            return Err(Error::Usage(format!("{}: {problem}", header.display())));
        }
        Ok(Array { output, stem, header })
    }

    /// Neither file takes its place until both are written.
    pub fn publish(&self, flatbuffer: &Draft, module: &Module, arena: Option<usize>) -> Result<(), Error> {
        let bytes = std::fs::read(flatbuffer.path()).context(self.output.display())?;
        let source = Source { module, stem: self.stem, arena };
        let array = draft(self.output, |out| source.write_array(&bytes, out))?;
        let header = draft(&self.header, |out| source.write_header(out))?;
        Ok(array.publish().and_then(|()| header.publish())?)
    }
}

fn is_ours(header: &Path) -> bool {
    let mut start = [0; Source::MARK.len()];
    header.is_file()
        && File::open(header).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == Source::MARK.as_bytes()
}

fn draft(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<Draft<'_>, Error> {
    let draft = Draft::beside(path)?;
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, draft.file());
    write(&mut out).and_then(|()| out.flush()).context(path.display())?;
    drop(out);
    Ok(draft)
}
