//! Reads and writes files, with their names in any error.

use crate::{console, profile_folder};
use anyhow::{Context, Result, ensure};
use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use wasm_tally_module::{MAX_FILE_SIZE, to_binary};
use wasm_tally_profile::Profile;
use wasm_tally_profile::internal::AtomicFile;
use wasm_tally_report::Terminal;

/// Puts a file's name before an error.
pub trait About<T> {
    fn about(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<anyhow::Error>> About<T> for Result<T, E> {
    fn about(self, path: &Path) -> Result<T> {
        self.map_err(Into::into).with_context(|| path.display().to_string())
    }
}

/// Reads a file, unless it is past the limit on size.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        ensure!(
            size <= MAX_FILE_SIZE,
            "the file is larger than the limit of {MAX_FILE_SIZE} bytes; check the path, or strip its debug information"
        );
        let mut contents = Vec::with_capacity(size as usize);
        file.take(MAX_FILE_SIZE + 1).read_to_end(&mut contents)?;
        Ok(contents)
    };
    read().about(path)
}

/// Reads a module or a component, and returns its binary form.
pub fn read_wasm(path: &Path) -> Result<Vec<u8>> {
    let contents = read(path)?;
    Ok(match to_binary(&contents).about(path)? {
        Cow::Owned(assembled) => assembled,
        Cow::Borrowed(_) => contents,
    })
}

/// Replaces each folder among `paths` by its files whose names end in `suffix`, other than those
/// that are listed already. Of a recording's folder, only the recording is taken.
pub fn expand_folders(paths: &[PathBuf], suffix: &str) -> Result<Vec<PathBuf>> {
    let mut seen: HashSet<PathBuf> = paths.iter().flat_map(|path| path.canonicalize()).collect();
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries =
            path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut found: Vec<PathBuf> = entries.about(path)?;
        found.retain(|file| file.to_string_lossy().to_lowercase().ends_with(suffix));
        if let Some(listed) = profile_folder::listed_files(path).filter(|_| suffix == ".tally") {
            let is_listed = |file: &Path| listed.iter().any(|name| file.ends_with(name));
            // A recording whose profiles are all gone is a folder like any other.
            if found.iter().any(|file| is_listed(file)) {
                for other in found.extract_if(.., |file| !is_listed(file)) {
                    if !other.canonicalize().is_ok_and(|other| seen.contains(&other)) {
                        let other = other.display();
                        console::note(&format!(
                            "{other} is not of the recording there; name it to add it"
                        ));
                    }
                }
            }
        }
        ensure!(
            !found.is_empty(),
            "{}: the folder has no *{suffix} file; check the path",
            path.display()
        );
        found.retain(|file| file.canonicalize().is_ok_and(|file| seen.insert(file)));
        found.sort();
        files.append(&mut found);
    }
    Ok(files)
}

pub fn read_profile(path: &Path) -> Result<Profile> {
    ensure!(
        !path.is_dir(),
        "{}: this is a folder; name one of its profiles, or add them up with `merge`",
        path.display()
    );
    Profile::load(path).about(path)
}

/// Returns the path by which a profile can find its module from any folder.
pub fn recorded_path(path: &Path) -> String {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).display().to_string()
}

/// Tells whether `path` is `-`, which stands for a standard stream.
pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// A file that has been found writable, before any work is spent on it.
pub struct Output {
    pub path: PathBuf,
    /// `None` for standard output.
    file: Option<AtomicFile>,
}

impl Output {
    /// Checks `path` for binary contents, and that it is none of the `inputs`, which would be lost.
    pub fn check(path: &Path, inputs: &[&Path]) -> Result<Self> {
        if is_dash(path) {
            ensure!(
                !io::stdout().is_terminal(),
                "-o -: the output is not for a terminal; redirect it, or name a file"
            );
            return Ok(Self { path: path.to_owned(), file: None });
        }
        // Another output counts as an input, and may not exist yet.
        let resolve = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        let target = resolve(path);
        if target.is_some() && inputs.iter().any(|input| resolve(input) == target) {
            anyhow::bail!(
                "{}: the output would replace the input; choose another path",
                path.display()
            );
        }
        let file = AtomicFile::check(path).map_err(|error| cannot_write(path, &error))?;
        Ok(Self { path: path.to_owned(), file: Some(file) })
    }

    /// Like [`Self::check`], for a command whose standard output is not free.
    pub fn check_beside_guest(path: &Path, inputs: &[&Path]) -> Result<Self> {
        ensure!(
            !is_dash(path),
            "- would be standard output, which is the guest's; name a file, or ./- if you mean that name"
        );
        Self::check(path, inputs)
    }

    /// Like [`Self::check`], where `-` or no path gives `None`, for standard output.
    pub fn check_optional(path: Option<&Path>, inputs: &[&Path]) -> Result<Option<Self>> {
        path.filter(|path| !is_dash(path)).map(|path| Self::check(path, inputs)).transpose()
    }

    pub fn write(&self, contents: &[u8]) -> Result<()> {
        match &self.file {
            Some(file) => file.write(contents).map_err(|error| cannot_write(&self.path, &error)),
            None => deliver(None, |out| Ok(out.write_all(contents)?)),
        }
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> anyhow::Error {
    anyhow::anyhow!("{}: cannot be written: {error}; choose another path", path.display())
}

/// Sends what `write` produces to `output`, or else to standard output.
pub fn deliver(
    output: Option<&Output>,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let Some(output) = output else {
        let mut stdout = BufWriter::new(io::stdout().lock());
        write(&mut stdout)?;
        return Ok(stdout.flush()?);
    };
    let mut contents = Vec::new();
    write(&mut contents)?;
    output.write(&contents)
}

/// Returns how to fit the text that [`deliver`] sends to `output`.
pub fn terminal_of(output: Option<&Output>) -> Terminal {
    output.map_or_else(|| console::terminal_of(&io::stdout()), |_| Terminal::default())
}

/// Returns the extension of `path` in lower case.
pub fn extension(path: &Path) -> Option<String> {
    Some(path.extension()?.to_str()?.to_lowercase())
}

/// Tells whether what is written to `output`, or else to standard output, goes to a terminal.
pub fn is_terminal(output: Option<&Path>) -> bool {
    output.is_none_or(is_dash) && io::stdout().is_terminal()
}
