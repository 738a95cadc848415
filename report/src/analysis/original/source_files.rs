//! Decides which source files may be read.

use std::path::{Component, Path, PathBuf};

const MAX_SOURCE_SIZE: u64 = 64 << 20;

/// The folders that sources may come from. Nothing else is read, because paths come from the
/// module: otherwise it could pull any file into a report that is then shared.
#[derive(Clone, Debug, Default)]
pub struct SourceFiles {
    folders: Vec<PathBuf>,
    remappings: Vec<(PathBuf, PathBuf)>,
}

impl SourceFiles {
    /// Allows no file.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows the files under `folder`, and looks for relative paths there.
    ///
    /// # Errors
    ///
    /// Fails if it does not exist.
    pub fn allow(&mut self, folder: &Path) -> std::io::Result<()> {
        self.folders.push(folder.canonicalize()?);
        Ok(())
    }

    /// Looks under `new` for what the module says is under `old`.
    pub fn remap(&mut self, old: impl Into<PathBuf>, new: impl Into<PathBuf>) {
        self.remappings.push((with_slashes(&old.into().to_string_lossy()), new.into()));
    }

    /// Returns the path that a remapping gives a module's `file`, if one does.
    fn remapped(&self, file: impl AsRef<Path>) -> Option<PathBuf> {
        let path = tidy(&with_slashes(&file.as_ref().to_string_lossy()));
        self.remappings.iter().find_map(|(old, new)| {
            // A source map's paths have been made absolute where its files exist.
            let rest = strip_folder(&path, old)
                .or_else(|| path.strip_prefix(tidy(&self.folders.first()?.join(old))).ok());
            Some(tidy(&new.join(rest?)))
        })
    }

    /// Returns the path that a module's `file` stands for.
    fn path_of(&self, file: &str) -> PathBuf {
        self.remapped(file).unwrap_or_else(|| tidy(&with_slashes(file)))
    }

    /// Returns where `file` really is, if it exists in an allowed folder.
    pub(crate) fn find(&self, file: &str) -> Option<PathBuf> {
        let path = self.path_of(file);
        let mut candidates =
            self.folders.iter().filter_map(|folder| folder.join(&path).canonicalize().ok());
        candidates.find(|found| {
            found.is_file() && self.folders.iter().any(|folder| found.starts_with(folder))
        })
    }

    /// Returns one path for all the ways to spell `file`.
    pub(crate) fn locate(&self, file: &str) -> PathBuf {
        self.find(file).unwrap_or_else(|| self.path_of(file))
    }

    /// Returns the path by which another tool finds `file`: a remapping's, which may be relative.
    pub(crate) fn exported(&self, file: &str) -> PathBuf {
        self.remapped(file).unwrap_or_else(|| {
            // A relative path meets an absolute OLD only once it is found.
            let found = self.locate(file);
            self.remapped(&found).unwrap_or(found)
        })
    }

    /// Tells whether `path`, as another tool opens it from here, is a file that exists outside the
    /// allowed folders and their repositories.
    pub(crate) fn is_foreign(&self, path: &Path) -> bool {
        let is_ours = |found: &Path| {
            self.folders.iter().any(|folder| found.starts_with(repository_of(folder)))
        };
        // lcov trims its lines.
        let text = path.to_string_lossy();
        let spellings = [path, Path::new(text.trim())];
        spellings.iter().flat_map(|path| path.canonicalize()).any(|found| !is_ours(&found))
    }

    /// Returns `file` as people know it, which keeps the folders above a project out of a report.
    pub(crate) fn shown(&self, file: &str) -> PathBuf {
        let path = self.locate(file);
        self.relative(&path).unwrap_or(&path).to_owned()
    }

    /// Returns `path` from the first allowed folder that holds it, if one does.
    fn relative<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        // The root holds everything, and so says nothing about whose a file is.
        let mut folders = self.folders.iter().filter(|folder| folder.parent().is_some());
        folders.find_map(|folder| path.strip_prefix(folder).ok())
    }

    pub(crate) fn read(&self, file: &str) -> Option<String> {
        let path = self.find(file).filter(|path| {
            path.metadata().is_ok_and(|metadata| metadata.len() <= MAX_SOURCE_SIZE)
        })?;
        Some(
            String::from_utf8_lossy(&std::fs::read(path).ok()?)
                .trim_start_matches('\u{feff}')
                .to_owned(),
        )
    }
}

/// Returns the root of the Git repository that holds `folder`, or else `folder`. A home folder that
/// is kept in Git holds more than sources.
fn repository_of(folder: &Path) -> &Path {
    let root = folder.ancestors().find(|each| each.join(".git").exists());
    let home = std::env::home_dir().unwrap_or_default();
    root.filter(|root| !home.starts_with(root)).unwrap_or(folder)
}

/// Returns a path that may have been written on Windows as this system reads it.
fn with_slashes(path: &str) -> PathBuf {
    if cfg!(windows) {
        return path.into();
    }
    let mut path = path.replace('\\', "/");
    if has_drive(&path) {
        path[..1].make_ascii_uppercase();
    }
    path.into()
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

/// Returns `path` from `folder`, in whose name letter case does not count if it is one of Windows.
fn strip_folder<'p>(path: &'p Path, folder: &Path) -> Option<&'p Path> {
    if !has_drive(&folder.to_string_lossy()) {
        return path.strip_prefix(folder).ok();
    }
    let mut rest = path.components();
    let mut names = folder.components().map(Component::as_os_str);
    let is_within = names
        .all(|name| rest.next().is_some_and(|each| each.as_os_str().eq_ignore_ascii_case(name)));
    is_within.then_some(rest.as_path())
}

/// Returns `path` without `.` and `..` where possible.
fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for component in path.components().filter(|&component| component != Component::CurDir) {
        match (component, tidied.components().next_back()) {
            (Component::ParentDir, Some(Component::Normal(_))) => _ = tidied.pop(),
            _ => tidied.push(component),
        }
    }
    tidied
}
