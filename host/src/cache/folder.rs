//! The cache's folders: one for each build of wasm-tally and set of flags.

use std::fs::{self, DirEntry, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const KEPT_UNUSED: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// Past this many bytes, the files go that were used longest ago.
const MAX_SIZE: u64 = 2 << 30;
/// A file this fresh may be in use by a recording.
const ALWAYS_KEPT: Duration = Duration::from_secs(10 * 60);
const PREFIX: &str = "modules-";
const KEY_DIGITS: usize = 16;

/// Returns the folder that the user names, or else one among the user's caches.
pub(crate) fn root() -> Option<PathBuf> {
    let usual = || Some(directories_next::BaseDirs::new()?.cache_dir().join("wasm-tally"));
    std::env::var_os("WASM_TALLY_CACHE").map(PathBuf::from).or_else(usual)
}

/// Does what [`make`] does, and first removes what has long been unused.
pub(crate) fn open(root: &Path, program: &Path, settings: &[u8]) -> io::Result<PathBuf> {
    remove_unused(root, MAX_SIZE);
    make(root, program, settings)
}

/// Returns the folder in `root` for what the binary at `program` makes with these `settings`.
pub(crate) fn make(root: &Path, program: &Path, settings: &[u8]) -> io::Result<PathBuf> {
    let build = fs::metadata(program)?;
    let key = format!("{program:?} {} {:?}", build.len(), build.modified()?);
    let key = wasm_tally_plan::sha256(&[key.as_bytes(), settings].concat());
    let folder = std::path::absolute(root)?.join(format!("{PREFIX}{}", &key[..KEY_DIGITS]));
    crate::private::create_folder(&folder)?;
    Ok(folder)
}

/// Puts off the removal of `file`.
pub(crate) fn mark_used(file: &Path) {
    _ = File::options()
        .write(true)
        .open(file)
        .and_then(|file| file.set_modified(SystemTime::now()));
}

fn remove_unused(root: &Path, max_size: u64) {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let described = |entry: DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?.elapsed().ok()?, metadata.len(), entry.path()))
    };
    let is_key = |key: &str| key.len() == KEY_DIGITS && u64::from_str_radix(key, 16).is_ok();
    let folders = entries(root)
        .filter(|each| each.file_name().to_string_lossy().strip_prefix(PREFIX).is_some_and(is_key));
    let folders: Vec<_> = folders.filter_map(described).collect();
    let files = folders.iter().flat_map(|(.., folder)| entries(folder));
    let mut files: Vec<_> = files.filter_map(described).collect();
    files.sort();

    let mut total = 0;
    for (age, size, file) in files {
        total += size;
        if age > KEPT_UNUSED || (total > max_size && age > ALWAYS_KEPT) {
            _ = fs::remove_file(file);
        }
    }
    // Another process may just have made a folder that is new and empty.
    for (.., folder) in folders.iter().filter(|(age, ..)| *age > KEPT_UNUSED) {
        _ = fs::remove_dir(folder);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_go_when_they_are_old_or_there_is_no_room() {
        let root = tempfile::tempdir().unwrap();
        let [folder, foreign] =
            ["modules-0123456789abcdef", "modules-notes"].map(|name| root.path().join(name));
        [&folder, &foreign].iter().for_each(|each| fs::create_dir(each).unwrap());
        File::create(foreign.join("old")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        for minutes in [1, 2, 60, 120, 30_000] {
            let file = File::create(folder.join(minutes.to_string())).unwrap();
            file.set_len(100).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_mins(minutes)).unwrap();
        }
        let left_with = |max_size| {
            remove_unused(root.path(), max_size);
            [1, 2, 60, 120, 30_000].map(|minutes| folder.join(minutes.to_string()).exists())
        };
        assert_eq!(left_with(1000), [true, true, true, true, false]);
        assert_eq!(left_with(300), [true, true, true, false, false]);
        assert_eq!(left_with(0), [true, true, false, false, false]);
        assert!(foreign.join("old").exists());
    }
}
