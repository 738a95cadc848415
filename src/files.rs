//! Reads and writes files, with their names in any error.

use crate::console;
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeSet, HashSet};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use wasm_tally_profile::{AtomicFile, Profile, Recording, folder};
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

pub fn read(path: &Path) -> Result<Vec<u8>> {
    wasm_tally_module::read_file(path).about(path)
}

pub fn read_wasm(path: &Path) -> Result<Vec<u8>> {
    wasm_tally_module::read_wasm(path).about(path)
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
        let listed = if suffix == ".tally" { folder::listed_files(path) } else { BTreeSet::new() };
        let is_listed = |file: &Path| listed.iter().any(|name| file.ends_with(name));
        // A recording whose profiles are all gone is a folder like any other.
        let is_recording = found.iter().any(|file| is_listed(file));
        for other in found.extract_if(.., |file| is_recording && !is_listed(file)) {
            if !other.canonicalize().is_ok_and(|other| seen.contains(&other)) {
                console::note(&format!(
                    "{} is not of the recording there; name it to add it",
                    other.display()
                ));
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

/// Adds up the profiles that `paths` name, none of which `output` may replace.
pub fn read_recording(paths: &[PathBuf], output: Option<&Path>) -> Result<Recording> {
    let paths = expand_folders(paths, ".tally")?;
    Output::check_optional(output, &Vec::from_iter(paths.iter().map(PathBuf::as_path)))?;
    Ok(Recording::load(&paths)?)
}

/// Reads both sides of a comparison. Folders of profiles or recordings that someone has named get a span for each name.
pub fn read_comparable(paths: [&Path; 2], output: Option<&Path>) -> Result<[Recording; 2]> {
    let read = |path: &Path| read_recording(&[path.to_owned()], output);
    if let [Some(old), Some(new)] = paths.map(folder::named_members)
        && [&old, &new]
            .iter()
            .any(|members| members.len() > 1 || members.values().any(|path| path.is_dir()))
    {
        let mut both = [Recording::default(), Recording::default()];
        for (sum, members) in both.iter_mut().zip([old, new]) {
            members
                .iter()
                .try_for_each(|(name, path)| anyhow::Ok(sum.add_named(name, read(path)?)?))?;
        }
        return Ok(both);
    }
    Ok([read(paths[0])?, read(paths[1])?])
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
