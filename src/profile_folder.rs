//! The folder that `record` writes: a profile of each module, and the originals.

use crate::files::{self, About, Output};
use anyhow::{Result, ensure};
use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use wasm_tally_host::private;
use wasm_tally_host::record::RecordedModule;
use wasm_tally_module::Binary;
use wasm_tally_profile::Profile;

/// Lists the files of the last recording. It is locked while they are replaced.
pub const LIST: &str = ".wasm-tally-files";
/// What `open` writes.
pub const PAGE: &str = "wasm-tally.html";
const ORIGINALS: &str = "originals";
const MAX_STEM: usize = 80;

/// Returns where a recording keeps the original of the profile at `path`.
pub fn kept_original(path: &Path, profile: &Profile) -> PathBuf {
    path.with_file_name(original_name(profile))
}

fn original_name(profile: &Profile) -> String {
    let hash: String = profile.source().sha256.chars().filter(char::is_ascii_hexdigit).collect();
    format!("{ORIGINALS}/{hash}.wasm")
}

/// Returns the names of the files that make up the recording in `folder`, if it has one.
pub fn listed_files(folder: &Path) -> Option<BTreeSet<String>> {
    let list = File::open(folder.join(LIST)).ok()?;
    _ = list.lock_shared();
    Some(read_list(&list)).filter(|names| !names.is_empty())
}

fn read_list(list: &File) -> BTreeSet<String> {
    io::read_to_string(list).unwrap_or_default().lines().map(str::to_owned).collect()
}

pub struct ProfileFolder<'a>(&'a Path);

impl<'a> ProfileFolder<'a> {
    /// Checks that the folder can be written. It makes none, which another recording could be using.
    pub fn check(path: &'a Path) -> Result<Self> {
        let absolute = std::path::absolute(path).about(path)?;
        let existing = absolute.ancestors().find(|each| each.exists()).unwrap_or(&absolute);
        ensure!(
            !files::is_dash(path) && existing.is_dir(),
            "{}: -o takes a folder",
            path.display()
        );
        Output::check(&existing.join(LIST), &[])?;
        Ok(Self(path))
    }

    /// Replaces the last recording, and returns each profile with its path.
    pub fn write(&self, modules: Vec<RecordedModule>) -> Result<Vec<(PathBuf, Profile)>> {
        fs::create_dir_all(self.0).about(self.0)?;
        private::create_folder(&self.0.join(ORIGINALS)).about(self.0)?;
        let mut options = File::options();
        let list = options.read(true).write(true).create(true).truncate(false);
        let mut list = list.open(self.0.join(LIST)).about(self.0)?;
        // Not every file system has locks.
        _ = list.lock();
        let mut earlier = read_list(&list);
        earlier.extend(self.find_copied(&earlier));

        let (mut names, mut profiles, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
        for RecordedModule { mut profile, original, origin } in modules {
            let (place, hash) = (origin.place(), &profile.source().sha256[..8]);
            profile.set_source_path(match origin.is_inlined.then(|| side_module_name(&original)) {
                Some(Some(name)) => format!("{place}/{name}#{hash}"),
                Some(None) => format!("{place}#{hash}"),
                None => place,
            });
            let [plain, unique] = names_for(&profile);
            let is_foreign = self.0.join(&plain).exists() && !earlier.contains(&plain);
            let is_free = !origin.is_inlined && !is_foreign && taken.insert(plain.to_lowercase());
            let name = if is_free { plain } else { unique };
            private::write_file(&kept_original(&self.0.join(&name), &profile), &original)
                .about(self.0)?;
            Output::check(&self.0.join(&name), &[])?.write(&profile.to_bytes())?;
            names.extend([original_name(&profile), name.clone()]);
            profiles.push((self.0.join(name), profile));
        }
        for stale in earlier.iter().filter(|&name| is_ours(name) && !names.contains(name)) {
            _ = fs::remove_file(self.0.join(stale));
        }
        _ = fs::remove_file(self.0.join(PAGE));
        let text = names.join("\n") + "\n";
        let mut rewrite = || {
            list.rewind()?;
            list.write_all(text.as_bytes())?;
            list.set_len(text.len() as u64)
        };
        rewrite().about(self.0)?;
        Ok(profiles)
    }

    /// Returns the files of a recording that came here without its list, as `cp DIR/*` leaves it out.
    /// Its profiles have the names that `record` gave them, and their originals.
    fn find_copied(&self, listed: &BTreeSet<String>) -> Vec<String> {
        let names = fs::read_dir(self.0).into_iter().flatten().flatten();
        let names = names.filter_map(|entry| entry.file_name().into_string().ok());
        let copied = names.filter(|name| name.ends_with(".tally") && !listed.contains(name));
        let with_original = |name: String| {
            let profile = Profile::load(self.0.join(&name)).ok()?;
            let original = original_name(&profile);
            // Only a JavaScript host counts crossings.
            let is_recorded = profile.crossings().is_some() && self.0.join(&original).exists();
            (is_recorded && names_for(&profile).contains(&name)).then_some([name, original])
        };
        copied.filter_map(with_original).flatten().collect()
    }
}

/// One script loads many side modules, so its name says little about each.
fn side_module_name(wasm: &[u8]) -> Option<String> {
    Binary::parse(wasm).ok()?.modules.first().filter(|module| module.is_side_module())?.name()
}

/// A list that was edited must not lead to other files.
fn is_ours(name: &str) -> bool {
    let file = name.strip_prefix(ORIGINALS).and_then(|rest| rest.strip_prefix('/')).unwrap_or(name);
    !file.contains(['/', '\\']) && (file.ends_with(".tally") || file != name)
}

/// Returns the name of a module's profile, and one that no other module's has.
fn names_for(profile: &Profile) -> [String; 2] {
    let hash = profile.source().sha256.get(..8).unwrap_or_default();
    let place = profile.source().path.as_deref().unwrap_or_default();
    let stem = stem_of(place.strip_suffix(&format!("#{hash}")).unwrap_or(place));
    [format!("{stem}.tally"), format!("{stem}-{hash}.tally")]
}

fn stem_of(place: &str) -> String {
    let stem = Path::new(place).file_stem().unwrap_or_default().to_string_lossy();
    let plain =
        |each: char| if each.is_ascii_alphanumeric() || "-_.".contains(each) { each } else { '_' };
    let stem: String =
        stem.trim_start_matches(['.', '-']).chars().take(MAX_STEM).map(plain).collect();
    if stem.is_empty() { "module".to_owned() } else { stem }
}
