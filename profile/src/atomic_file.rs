//! Writes a file whole or not at all.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// A place that has been found writable, and that readers never see half written.
pub struct AtomicFile {
    path: PathBuf,
    /// Renaming over a device, a pipe or what `/dev/stdout` leads to would replace it.
    is_stream: bool,
}

impl AtomicFile {
    /// Checks that `path` can be written, and leaves nothing behind.
    ///
    /// # Errors
    ///
    /// Fails if `path` is a folder or read-only, or if its folder is missing or not writable.
    pub fn check(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(fs::Metadata::is_dir) {
            return Err(ErrorKind::IsADirectory.into());
        }
        let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
            .iter()
            .any(|alias| path.starts_with(alias));
        let is_stream =
            existing.as_ref().is_some_and(|existing| !existing.is_file() || is_descriptor);
        let mut file = Self { path: path.to_owned(), is_stream };
        if !is_stream {
            if existing.is_some() {
                OpenOptions::new().append(true).open(path)?;
                // Through a symbolic link, it is the target that is replaced.
                file.path = fs::canonicalize(path)?;
            }
            file.draft()?;
        }
        Ok(file)
    }

    /// Replaces the file's contents.
    ///
    /// # Errors
    ///
    /// Fails if the write does; what was there before is then untouched.
    pub fn write(&self, contents: &[u8]) -> io::Result<()> {
        if self.is_stream {
            return OpenOptions::new().append(true).open(&self.path)?.write_all(contents);
        }
        let mut draft = self.draft()?;
        draft.write_all(contents)?;
        draft.persist(&self.path)?;
        Ok(())
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        let folder = self.path.parent().ok_or(ErrorKind::InvalidFilename)?;
        // Opened here, not by `tempfile`, to get ordinary permissions and an error without the draft's name.
        let create = |path: &Path| OpenOptions::new().write(true).create_new(true).open(path);
        tempfile::Builder::new().prefix(".wasm-tally").make_in(folder, create)
    }
}
