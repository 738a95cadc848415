//! Finds the binary that a profile is of, and the files that describe it.

use crate::Error;
use std::path::{Path, PathBuf};
use wasm_tally_module::{DebugFiles, read_wasm};
use wasm_tally_plan::sha256;
use wasm_tally_profile::{Source, folder};

/// Where to look for originals. By default that is where a module was profiled, beside its profile, and
/// in its recording.
#[derive(Clone, Debug, Default)]
pub struct OriginalSearch {
    /// The only place to look.
    pub module: Option<PathBuf>,
    /// Further files to take names and lines from; see [`DebugFiles::add`].
    pub symbols: Vec<PathBuf>,
}

impl OriginalSearch {
    /// Returns the files that may be the `source` of the profile at `path`.
    pub fn candidates(&self, path: &Path, source: &Source) -> Vec<PathBuf> {
        if let Some(module) = &self.module {
            return vec![module.clone()];
        }
        let recorded = source.path.as_ref().map(PathBuf::from);
        let beside =
            recorded.as_ref().and_then(|each| Some(path.with_file_name(each.file_name()?)));
        let kept = path.with_file_name(folder::original_name(source));
        recorded.into_iter().chain(beside).chain([kept]).filter(|each| each.is_file()).collect()
    }

    /// Returns the path and the binary of the first of those that has the right hash.
    ///
    /// # Errors
    ///
    /// Says what is wrong with the first, or that there is none.
    pub fn find(&self, path: &Path, source: &Source) -> Result<(PathBuf, Vec<u8>), Error> {
        let mut first_error = None;
        for module in self.candidates(path, source) {
            let error = match read_wasm(&module) {
                Ok(wasm) if sha256(&wasm) == source.sha256 => return Ok((module, wasm)),
                Ok(_) => Error::WrongModule,
                Err(error) => error.into(),
            };
            first_error.get_or_insert(Error::File(module, error.into()));
        }
        Err(first_error.unwrap_or_else(|| {
            let (path, module) = (path.display(), source.path.as_deref().unwrap_or("its module"));
            Error::Missing(format!("{path}: cannot find {module}; pass the original with --module"))
        }))
    }

    /// Gathers all that describes `wasm`, the binary form of the file at `path`.
    ///
    /// # Errors
    ///
    /// Fails if a file of symbols cannot be used.
    pub fn debug_files(&self, path: &Path, wasm: Vec<u8>) -> Result<DebugFiles, Error> {
        let mut files = DebugFiles::new(wasm);
        files.follow_links(path.parent().unwrap_or(Path::new(".")));
        let added = self.symbols.iter().try_for_each(|symbols| files.add(symbols));
        added.map_err(|error| Error::File(path.into(), Error::from(error).into()))?;
        Ok(files)
    }
}
