//! The folder that `record` writes: a profile of each module, and the originals.

use crate::files::{About, Output};
use anyhow::{Result, ensure};
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use url::Url;
use wasm_tally_host::record::{Origin, RecordedModule};
use wasm_tally_profile::Profile;

/// Lists the files of the last recording, so that the next removes those and no others.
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

pub struct ProfileFolder<'a>(&'a Path);

impl<'a> ProfileFolder<'a> {
    /// Checks that the folder can be written, and leaves none behind that was not there.
    pub fn check(path: &'a Path) -> Result<Self> {
        ensure!(
            !crate::files::is_dash(path) && !path.is_file(),
            "{}: -o takes a folder",
            path.display()
        );
        let existed = path.exists();
        fs::create_dir_all(path).about(path)?;
        Output::check(&path.join(LIST), &[])?;
        if !existed {
            fs::remove_dir(path).about(path)?;
        }
        Ok(Self(path))
    }

    /// Replaces the last recording, even by nothing, so that no gate judges stale profiles, and returns each profile with its path.
    pub fn write(&self, modules: Vec<RecordedModule>) -> Result<Vec<(PathBuf, Profile)>> {
        if modules.is_empty() && !self.0.join(LIST).exists() {
            return Ok(Vec::new());
        }
        fs::create_dir_all(self.0.join(ORIGINALS)).about(self.0)?;
        let earlier = fs::read_to_string(self.0.join(LIST)).unwrap_or_default();
        let (mut names, mut profiles) = (Vec::new(), Vec::new());
        let mut taken = HashSet::new();
        for RecordedModule { mut profile, original, origin } in modules {
            let hash = profile.source().sha256[..8].to_owned();
            let place = place_of(&origin);
            let mut stem = stem_of(&place);
            let is_foreign =
                |name: &str| self.0.join(name).exists() && !earlier.lines().any(|own| own == name);
            if origin.is_inlined
                || is_foreign(&format!("{stem}.tally"))
                || !taken.insert(stem.to_lowercase())
            {
                stem = format!("{stem}-{hash}");
            }
            profile.set_source_path(if origin.is_inlined {
                format!("{place}#{hash}")
            } else {
                place
            });
            let name = format!("{stem}.tally");
            for (name, contents) in
                [(original_name(&profile), original), (name.clone(), profile.to_bytes())]
            {
                Output::check(&self.0.join(&name), &[])?.write(&contents)?;
                names.push(name);
            }
            profiles.push((self.0.join(name), profile));
        }
        let is_ours = |name: &str| {
            let file = name
                .strip_prefix(ORIGINALS)
                .and_then(|rest| rest.strip_prefix('/'))
                .unwrap_or(name);
            !file.contains(['/', '\\']) && (file.ends_with(".tally") || file != name)
        };
        for stale in
            earlier.lines().filter(|&name| is_ours(name) && !names.iter().any(|new| new == name))
        {
            _ = fs::remove_file(self.0.join(stale));
        }
        _ = fs::remove_file(self.0.join(PAGE));
        Output::check(&self.0.join(LIST), &[])?.write((names.join("\n") + "\n").as_bytes())?;
        Ok(profiles)
    }
}

/// Returns a path, or a URL without its query and its password, which may be secrets.
fn place_of(origin: &Origin) -> String {
    match Url::parse(&origin.place) {
        Ok(url) if url.scheme() == "file" => url
            .to_file_path()
            .map_or_else(|()| url.path().to_owned(), |path| path.display().to_string()),
        Ok(url) if url.has_host() => url.origin().ascii_serialization() + url.path(),
        Ok(url) if matches!(url.scheme(), "data" | "blob") => url.scheme().to_owned(),
        _ => origin.place.clone(),
    }
}

fn stem_of(place: &str) -> String {
    let stem = Path::new(place).file_stem().unwrap_or_default().to_string_lossy();
    let plain =
        |each: char| if each.is_ascii_alphanumeric() || "-_.".contains(each) { each } else { '_' };
    let stem: String =
        stem.trim_start_matches(['.', '-']).chars().take(MAX_STEM).map(plain).collect();
    if stem.is_empty() { "module".to_owned() } else { stem }
}
