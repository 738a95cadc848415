//! The layout of the folder that `record` writes: a profile of each binary, and the originals.

use crate::Source;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

/// The file that lists the others of the last recording. It is locked while they are replaced.
pub const LIST: &str = ".wasm-tally-files";
/// The page that `open` writes.
pub const PAGE: &str = "wasm-tally.html";
/// The folder of the originals.
pub const ORIGINALS: &str = "originals";

/// Returns where, from its own folder, a recording keeps the original of `source`.
pub fn original_name(source: &Source) -> String {
    let hash: String = source.sha256.chars().filter(char::is_ascii_hexdigit).collect();
    format!("{ORIGINALS}/{hash}.wasm")
}

/// Returns the names of the files that make up the recording in `folder`; none if it has no recording.
pub fn listed_files(folder: &Path) -> BTreeSet<String> {
    let Ok(list) = File::open(folder.join(LIST)) else { return BTreeSet::new() };
    _ = list.lock_shared();
    read_list(&list)
}

/// Returns the profiles and the recordings in `folder` by their names. It returns nothing if there are none, if
/// the folder is itself a recording, or if its profiles are of one job: those that `run` or `serve` names by their time.
pub fn named_members(folder: &Path) -> Option<BTreeMap<String, PathBuf>> {
    let is_recording = |path: &Path| path.join(LIST).exists() || path.join(ORIGINALS).is_dir();
    let is_timed = |name: &str| {
        let end = name.rsplit('-').next().unwrap_or_default();
        end.len() >= 15 && end.chars().all(|each| each.is_ascii_hexdigit() || ".TZ".contains(each))
    };
    let mut members = BTreeMap::new();
    for path in folder
        .read_dir()
        .ok()
        .filter(|_| !is_recording(folder))?
        .flatten()
        .map(|entry| entry.path())
    {
        let is_profile =
            path.is_file() && path.extension().is_some_and(|end| end.eq_ignore_ascii_case("tally"));
        let name = if is_profile {
            path.file_stem()
        } else {
            path.file_name().filter(|_| is_recording(&path))
        };
        members.extend(name.map(|name| (name.to_string_lossy().into_owned(), path.clone())));
    }
    (!members.is_empty() && !members.keys().any(|name| is_timed(name))).then_some(members)
}

/// Returns the names in an open [`LIST`].
pub fn read_list(list: &File) -> BTreeSet<String> {
    io::read_to_string(list).unwrap_or_default().lines().map(str::to_owned).collect()
}
