//! The profiles of several binaries, such as those that `record` writes into a folder.

mod combine;
pub mod folder;
mod pairing;
mod spans;

pub use pairing::pair_binaries;

use crate::{Error, Kind, Kinds, Profile};
use std::cmp::Reverse;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// A profile of each of several binaries. It is also how the files of one binary are added up.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    /// Each with the first of its files.
    profiles: Vec<(PathBuf, Profile)>,
    /// Each file's binary, path and kinds.
    inputs: Vec<(String, PathBuf, Kinds)>,
    stretch: Option<Range<u64>>,
}

impl Recording {
    /// Reads and adds up the profiles at `paths`. The binary with the most instructions comes first.
    ///
    /// # Errors
    ///
    /// Fails, with the file's name, as [`Profile::load`] and [`Self::add`] do.
    pub fn load(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut recording = Self::default();
        for path in paths {
            recording.add(
                path,
                Profile::load(path).map_err(|error| Error::File(path.clone(), error.into()))?,
            )?;
        }
        recording.profiles.sort_by_cached_key(|(_, profile)| Reverse(profile.instructions()));
        Ok(recording)
    }

    /// Adds a `profile` from `path` to that of its binary, if there is one, and else after the others.
    ///
    /// # Errors
    ///
    /// Fails, with the file's name, as [`Profile::merge`] does.
    pub fn add(&mut self, path: &Path, profile: Profile) -> Result<(), Error> {
        self.inputs.push((profile.source().sha256.clone(), path.to_owned(), profile.kinds()));
        match self.profiles.iter_mut().find(|(_, sum)| sum.is_of_same_build(&profile)) {
            Some((_, sum)) => {
                sum.merge(&profile).map_err(|error| Error::File(path.into(), error.into()))?
            }
            None => self.profiles.push((path.to_owned(), profile)),
        }
        Ok(())
    }

    /// Returns the profile of each binary, with the first of its files.
    pub fn profiles(&self) -> &[(PathBuf, Profile)] {
        &self.profiles
    }

    /// Names a file for each kind that only some have, and that their sum therefore lacks.
    pub fn warnings(&self) -> Vec<String> {
        let is_kept =
            |hash: &String| self.profiles.iter().any(|(_, sum)| sum.source().sha256 == *hash);
        let inputs = self.inputs.iter().filter(|input| is_kept(&input.0));
        let all: Kinds = inputs.clone().flat_map(|input| input.2.iter()).collect();
        let warn = |kind: Kind| {
            let (_, path, _) = inputs.clone().find(|input| !input.2.contains(kind))?;
            let (path, kind) = (path.display(), kind.name());
            Some(format!(
                "{path} does not count {kind}, so the sum has only the counters that all have"
            ))
        };
        all.iter().filter_map(warn).collect()
    }

    /// Takes out the binaries in which certainly nothing ran, unless that holds for all. Returns their names.
    pub fn remove_idle(&mut self) -> Vec<String> {
        let is_idle = |(_, profile): &(PathBuf, Profile)| profile.is_idle() && profile.is_exact();
        let is_any_busy = !self.profiles.iter().all(is_idle);
        let idle: Vec<_> =
            self.profiles.extract_if(.., |each| is_any_busy && is_idle(each)).collect();
        for called in self.profiles.iter_mut().filter_map(|each| each.1.0.called_binaries.as_mut())
        {
            called.retain(|hash| idle.iter().all(|each| each.1.source().sha256 != *hash));
        }
        idle.iter().map(|(_, profile)| profile.source().file_name().to_owned()).collect()
    }

    /// Puts the binaries in the order of their counterparts in `other`, before those that have none.
    pub fn order_like(&mut self, other: &Self) {
        let [own, others] = [&*self, other]
            .map(|each| each.profiles.iter().map(|(_, profile)| profile.source()).collect());
        let pairs = pair_binaries([own, others]);
        let mut profiles: Vec<_> = self.profiles.drain(..).enumerate().collect();
        profiles.sort_by_key(|(own, _)| {
            pairs.iter().find(|pair| pair[0] == *own).map_or(usize::MAX, |pair| pair[1])
        });
        self.profiles.extend(profiles.into_iter().map(|(_, profile)| profile));
    }

    /// Has [`Self::into_profile`] keep only these `times`, as [`Profile::keep_stretch`] does.
    pub fn keep_stretch(&mut self, times: Range<u64>) {
        self.stretch = Some(times);
    }

    /// Returns a recording of each binary.
    pub fn split(self) -> impl Iterator<Item = Self> {
        self.profiles.into_iter().map(move |profile| Self {
            profiles: vec![profile],
            inputs: self.inputs.clone(),
            stretch: self.stretch.clone(),
        })
    }

    /// Returns one profile of the whole program, or `None` if there is no binary.
    ///
    /// It has the core modules of all binaries in turn, and the kinds that all have. Its stacks go on
    /// from one binary into another, and nothing is counted twice.
    pub fn into_profile(self) -> Option<Profile> {
        let mut whole =
            combine::combine(self.profiles.into_iter().map(|(_, profile)| profile).collect())?;
        self.stretch.into_iter().for_each(|times| whole.keep_stretch(times));
        Some(whole)
    }
}
