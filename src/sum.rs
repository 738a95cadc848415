//! Adds up the profiles in several files.

use crate::console;
use crate::files::{self, About};
use anyhow::Result;
use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use wasm_tally_module::Printable;
use wasm_tally_profile::{Kinds, Profile};
use wasm_tally_report::Gate;

pub struct Sum<'a> {
    pub profile: Profile,
    inputs: Vec<(&'a Path, Kinds)>,
}

impl<'a> Sum<'a> {
    pub fn new(path: &'a Path, profile: Profile) -> Self {
        Self { inputs: vec![(path, profile.kinds())], profile }
    }

    pub fn add(&mut self, path: &'a Path, profile: &Profile) -> Result<()> {
        self.inputs.push((path, profile.kinds()));
        self.profile.merge(profile).about(path)
    }

    /// Warns of each kind that only some inputs had, and returns the first path with the sum.
    pub fn finish(self) -> (&'a Path, Profile) {
        let all: Kinds = self.inputs.iter().flat_map(|(_, kinds)| kinds.iter()).collect();
        for kind in all.iter() {
            if let Some((path, _)) = self.inputs.iter().find(|(_, kinds)| !kinds.contains(kind)) {
                let (path, kind) = (path.display(), kind.name());
                console::say(
                    "warning",
                    &format!(
                        "{path} does not count {kind}, so the sum has only the counters that all have"
                    ),
                );
            }
        }
        (self.inputs[0].0, self.profile)
    }
}

/// Returns the sum of each module's profiles, with the path of the first. The most instructions come first.
pub fn add_up_by_module(paths: &[PathBuf]) -> Result<Vec<(&Path, Profile)>> {
    let mut sums = Vec::<Sum<'_>>::new();
    for path in paths {
        let profile = files::read_profile(path)?;
        match sums.iter_mut().find(|sum| sum.profile.source().sha256 == profile.source().sha256) {
            Some(sum) => sum.add(path, &profile)?,
            None => sums.push(Sum::new(path, profile)),
        }
    }
    sums.sort_by_cached_key(|sum| Reverse(sum.profile.instructions()));
    Ok(sums.into_iter().map(Sum::finish).collect())
}

/// Takes out the modules in which nothing ran, unless that holds for all.
pub fn drop_idle<'a>(sums: &mut Vec<(&'a Path, Profile)>) -> Vec<(&'a Path, Profile)> {
    let is_any_busy = !sums.iter().all(|(_, profile)| Gate::can_pass_over(profile));
    sums.extract_if(.., |(_, profile)| is_any_busy && Gate::can_pass_over(profile)).collect()
}

/// Names them all in one line, if there are any.
pub fn list_idle<'a>(profiles: impl Iterator<Item = &'a Profile>) -> Option<String> {
    let file = |profile: &'a Profile| profile.source().path.as_deref()?.rsplit(['/', '\\']).next();
    let names: Vec<_> = profiles.map(|profile| file(profile).unwrap_or("a module")).collect();
    (!names.is_empty()).then(|| format!("Nothing ran in: {}", Printable(&names.join(", "))))
}
