//! Writes a file so that it appears whole or not at all.

use std::fs::File;
use std::path::{Path, PathBuf};

use litemill_ir::{Context, Result};
use tempfile::NamedTempFile;

use crate::Error;

/// An error if the output is one of the inputs, under any name.
pub fn refuse_to_replace<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<(), Error> {
    let is_output = |input: &Path| {
        output.canonicalize().is_ok_and(|output| input.canonicalize().is_ok_and(|input| input == output))
    };
    match inputs.into_iter().any(is_output) {
        true => Err(Error::Usage(format!("{}: the output would replace an input", output.display()))),
        false => Ok(()),
    }
}

/// A temporary file that takes the place of another once it is published. Else it is removed.
pub struct Draft<'p> {
    temporary: NamedTempFile,
    name: &'p Path,
    target: PathBuf,
}

impl<'p> Draft<'p> {
    pub fn beside(name: &'p Path) -> Result<Self> {
        // Through a link, the file that it points to is replaced.
        let target = name.canonicalize().unwrap_or_else(|_| name.into());
        let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let temporary = tempfile::Builder::new().prefix(".litemill-").make_in(folder, |path| File::create_new(path));
        let temporary = temporary.map_err(|error| std::io::Error::from(error.kind())).context(name.display())?;
        if let Ok(old) = target.metadata()
            && old.is_file()
        {
            temporary.as_file().set_permissions(old.permissions()).context(name.display())?;
        }
        Ok(Draft { temporary, name, target })
    }

    pub fn file(&self) -> &File {
        self.temporary.as_file()
    }

    pub fn path(&self) -> &Path {
        self.temporary.path()
    }

    pub fn publish(self) -> Result<()> {
        self.temporary.persist(self.target).map(drop).map_err(|failure| failure.error).context(self.name.display())
    }
}

/// Fills a temporary file beside `path`, which takes its place only if `write` succeeds.
pub(crate) fn write_atomically(path: &Path, write: impl FnOnce(&File) -> Result<()>) -> Result<()> {
    let draft = Draft::beside(path)?;
    write(draft.file()).and_then(|()| draft.publish())
}
