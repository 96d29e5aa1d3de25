//! Writes a file so that it appears whole or not at all.

use std::fs::File;
use std::path::Path;

use litemill_ir::{Context, Result};

use crate::Error;

pub(crate) fn refuse_to_replace<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<(), Error> {
    let is_output = |input: &Path| {
        output.canonicalize().is_ok_and(|output| input.canonicalize().is_ok_and(|input| input == output))
    };
    match inputs.into_iter().any(is_output) {
        true => Err(Error::Usage(format!("{}: the output would replace an input", output.display()))),
        false => Ok(()),
    }
}

/// Fills a temporary file beside `path`, which takes its place only if `write` succeeds.
pub fn write_atomically(path: &Path, write: impl FnOnce(&File) -> Result<()>) -> Result<()> {
    // Through a link, the file that it points to is replaced.
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    let mut builder = tempfile::Builder::new();
    builder.prefix(".litemill-");
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let temporary = builder.make_in(folder, |path| File::create_new(path));
    let temporary = temporary.map_err(|error| std::io::Error::from(error.kind())).context(path.display())?;
    if let Ok(old) = target.metadata()
        && old.is_file()
    {
        temporary.as_file().set_permissions(old.permissions()).context(path.display())?;
    }
    write(temporary.as_file())?;
    temporary.persist(target).map(drop).map_err(|failure| failure.error).context(path.display())
}
