//! Gives each run a copy of the granted folders, so that all begin alike and none changes the user's files.

use crate::private;
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use tempfile::TempDir;
use walkdir::WalkDir;

const MAX_BYTES: u64 = 512 << 20;
const MAX_ENTRIES: usize = 50_000;

/// A folder of the host, and the guest's name for it.
type Grant = (PathBuf, String);

/// The granted folders as the user has them.
pub(super) struct Granted {
    grants: Vec<Grant>,
    /// Those that lie in no other. One that does stays a part of that one's copy.
    roots: Vec<PathBuf>,
    /// A folder comes before its contents.
    entries: BTreeMap<PathBuf, Metadata>,
}

/// One run's copy of them.
pub(super) struct Scratch<'a> {
    granted: &'a Granted,
    folder: TempDir,
}

impl Granted {
    /// Lists the folders, and refuses them as soon as they are known to be too large.
    pub fn survey(grants: &[Grant]) -> Result<Self> {
        let resolve = |(host, guest): &Grant| {
            Ok((host.canonicalize().with_context(|| host.display().to_string())?, guest.clone()))
        };
        let grants: Vec<Grant> = grants.iter().map(resolve).collect::<Result<_>>()?;
        let mut roots: Vec<_> = grants.iter().map(|(host, _)| host.clone()).collect();
        roots.sort();
        roots.dedup_by(|inner, outer| inner.starts_with(outer));

        let (mut entries, mut bytes) = (BTreeMap::new(), 0);
        for root in &roots {
            for entry in WalkDir::new(root) {
                let entry = entry?;
                let about = entry.metadata()?;
                bytes += if about.is_file() { about.len() } else { 0 };
                entries.insert(entry.into_path(), about);
                ensure!(
                    bytes <= MAX_BYTES && entries.len() <= MAX_ENTRIES,
                    "{}: --check gives each run a copy of the granted folders, which may hold {} MiB in {MAX_ENTRIES} files; grant a smaller one",
                    root.display(),
                    MAX_BYTES >> 20
                );
            }
        }
        Ok(Self { grants, roots, entries })
    }

    pub fn copy(&self) -> Result<Scratch<'_>> {
        let scratch = Scratch { granted: self, folder: private::temporary_folder()? };
        for (path, about) in &self.entries {
            copy_entry(path, about, &scratch.copy_of(path))
                .with_context(|| path.display().to_string())?;
        }
        // Filling a folder changes its time, so times come last. Not every system opens a folder.
        for (path, about) in self.entries.iter().filter(|(_, about)| about.is_dir()) {
            _ = File::open(scratch.copy_of(path))
                .and_then(|copy| copy.set_modified(about.modified()?));
        }
        Ok(scratch)
    }
}

/// Devices, pipes and sockets are left out.
fn copy_entry(path: &Path, about: &Metadata, copy: &Path) -> io::Result<()> {
    if about.is_dir() {
        fs::create_dir(copy)?;
    } else if about.is_symlink() {
        #[cfg(unix)]
        std::os::unix::fs::symlink(path.read_link()?, copy)?;
        #[cfg(windows)]
        std::os::windows::fs::symlink_file(path.read_link()?, copy)?;
    } else if about.is_file() {
        let mut file = File::create_new(copy)?;
        // The files that a kernel makes up have no length, and reading one may never end.
        io::copy(&mut io::Read::take(File::open(path)?, about.len()), &mut file)?;
        file.set_modified(about.modified()?)?;
        file.set_permissions(about.permissions())?;
    }
    Ok(())
}

impl Scratch<'_> {
    /// Returns the grants, with the copies in place of the user's folders.
    pub fn grants(&self) -> Vec<Grant> {
        self.granted
            .grants
            .iter()
            .map(|(host, guest)| (self.copy_of(host), guest.clone()))
            .collect()
    }

    /// Returns each file that has been written or removed, by the user's path, with what it now holds.
    pub fn changes(&self) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
        let known = self.granted.entries.iter().filter(|(_, about)| about.is_file());
        let mut paths: BTreeSet<_> = known.map(|(path, _)| path.clone()).collect();
        for root in &self.granted.roots {
            let copy = self.copy_of(root);
            let files =
                WalkDir::new(&copy).into_iter().flatten().filter(|each| each.file_type().is_file());
            paths.extend(
                files.filter_map(|file| Some(root.join(file.path().strip_prefix(&copy).ok()?))),
            );
        }
        paths.into_iter().filter_map(|path| {
            let copy = self.copy_of(&path);
            let stamp = |about: &Metadata| (about.len(), about.modified().ok());
            let now = copy.symlink_metadata().ok().filter(Metadata::is_file);
            if self.granted.entries.get(&path).map(stamp) == now.as_ref().map(stamp) {
                return None;
            }
            let contents = now.and_then(|_| fs::read(copy).ok());
            Some((path, contents.unwrap_or_else(|| b"(removed)".to_vec())))
        })
    }

    fn copy_of(&self, path: &Path) -> PathBuf {
        let mut roots = self.granted.roots.iter().enumerate();
        let (number, rest) = roots
            .find_map(|(number, root)| Some((number, path.strip_prefix(root).ok()?)))
            .expect("it was found under a root");
        self.folder.path().join(number.to_string()).join(rest)
    }
}
