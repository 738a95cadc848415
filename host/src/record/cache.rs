//! Instrumented modules from earlier recordings. Each build and set of flags has a folder.

use super::error::RecordError;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const KEPT_UNUSED: Duration = Duration::from_secs(14 * 24 * 60 * 60);
const PREFIX: &str = "modules-";

/// Returns the folder for what `command` makes, given further `inputs` of these contents.
pub(super) fn open(command: &[String], inputs: &[u8]) -> Result<PathBuf, RecordError> {
    let usual = || Some(directories_next::BaseDirs::new()?.cache_dir().join("wasm-tally"));
    let root = std::env::var_os("WASM_TALLY_CACHE").map(PathBuf::from).or_else(usual);
    let root = std::path::absolute(root.unwrap_or_else(|| ".wasm-tally-cache".into()))?;
    let build = fs::metadata(&command[0])?;
    let key = format!("{command:?} {} {:?}", build.len(), build.modified()?);
    let key = wasm_tally_plan::sha256(&[key.as_bytes(), inputs].concat());
    remove_unused(&root);
    let folder = root.join(format!("{PREFIX}{}", &key[..16]));
    fs::create_dir_all(&folder).map_err(|error| RecordError::Cache(root, error))?;
    Ok(folder)
}

/// Puts off the removal of `file`.
pub(super) fn mark_used(file: &Path) {
    _ = File::options()
        .write(true)
        .open(file)
        .and_then(|file| file.set_modified(SystemTime::now()));
}

fn remove_unused(root: &Path) {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let is_old = |entry: &fs::DirEntry| {
        let modified = entry.metadata().and_then(|each| each.modified());
        modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_UNUSED))
    };
    for folder in
        entries(root).filter(|each| each.file_name().to_string_lossy().starts_with(PREFIX))
    {
        // Another recording may just have made a folder that is new and empty.
        let was_old = is_old(&folder);
        entries(&folder.path()).filter(is_old).for_each(|file| _ = fs::remove_file(file.path()));
        if was_old {
            _ = fs::remove_dir(folder.path());
        }
    }
}
