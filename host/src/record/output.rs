//! The folder that `record` writes: a profile of each module, and the originals.

use super::RecordedModule;
use crate::private;
use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::Path;
use wasm_tally_module::Binary;
use wasm_tally_profile::folder::{LIST, ORIGINALS, PAGE, original_name, read_list};
use wasm_tally_profile::{AtomicFile, Profile, Recording};

const MAX_STEM: usize = 80;

/// A folder that a recording can be written to.
pub struct ProfileFolder<'a>(&'a Path);

impl<'a> ProfileFolder<'a> {
    /// Checks that the folder can be written. It makes none, which another recording could be using.
    ///
    /// # Errors
    ///
    /// Fails if it cannot, or if `path` is no folder.
    pub fn check(path: &'a Path) -> io::Result<Self> {
        let absolute = std::path::absolute(path)?;
        let existing = absolute.ancestors().find(|each| each.exists()).unwrap_or(&absolute);
        if path == "-" || !existing.is_dir() {
            return Err(io::Error::other("-o takes a folder"));
        }
        AtomicFile::check(&existing.join(LIST))?;
        Ok(Self(path))
    }

    /// Replaces the last recording, and returns the new one.
    ///
    /// # Errors
    ///
    /// Fails if a file cannot be written.
    pub fn write(&self, mut modules: Vec<RecordedModule>) -> io::Result<Recording> {
        fs::create_dir_all(self.0)?;
        private::create_folder(&self.0.join(ORIGINALS))?;
        let mut options = File::options();
        let list = options.read(true).write(true).create(true).truncate(false);
        let mut list = list.open(self.0.join(LIST))?;
        // Not every file system has locks.
        _ = list.lock();
        let mut earlier = read_list(&list);
        earlier.extend(self.find_copied(&earlier));

        let (mut names, mut profiles, mut taken) =
            (Vec::new(), Recording::default(), HashSet::new());
        for RecordedModule { profile, original, origin } in &mut modules {
            let (place, hash) = (origin.place(), &profile.source().sha256[..8]);
            profile.set_source_path(match origin.is_inlined.then(|| side_module_name(original)) {
                Some(Some(name)) => format!("{place}/{name}#{hash}"),
                Some(None) => format!("{place}#{hash}"),
                None => place,
            });
        }
        let sources: Vec<_> =
            modules.iter().map(|module| module.profile.source().clone()).collect();
        for RecordedModule { mut profile, original, origin } in modules {
            profile.name_other_binaries(&sources);
            let [plain, unique] = names_for(&profile);
            let is_foreign = self.0.join(&plain).exists() && !earlier.contains(&plain);
            let is_free = !origin.is_inlined && !is_foreign && taken.insert(plain.to_lowercase());
            let name = if is_free { plain } else { unique };
            private::write_file(&self.0.join(original_name(profile.source())), &original)?;
            AtomicFile::check(&self.0.join(&name))?.write(&profile.to_bytes())?;
            names.extend([original_name(profile.source()), name.clone()]);
            profiles.add(&self.0.join(name), profile).map_err(io::Error::other)?;
        }
        for stale in earlier.iter().filter(|&name| is_ours(name) && !names.contains(name)) {
            _ = fs::remove_file(self.0.join(stale));
        }
        _ = fs::remove_file(self.0.join(PAGE));
        let text = names.join("\n") + "\n";

        list.rewind()?;
        list.write_all(text.as_bytes())?;
        list.set_len(text.len() as u64)?;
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
            let original = original_name(profile.source());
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
