//! The code that never ran: where it is, and what keeps it in the module.

mod blocks;

mod groups;

mod keepers;
mod references;

pub(crate) use blocks::unused_stretches;
pub(crate) use groups::Group;
pub(crate) use keepers::Keeper;
pub(crate) use references::{References, references};

use crate::Error;
use std::cmp::Reverse;
use wasm_tally_profile::{Kind, MethodProfile, Profile};

pub(crate) struct Unused<'a> {
    /// The size of all bodies.
    pub code_bytes: u64,
    pub bytes: u64,
    /// The largest first.
    pub functions: Vec<&'a MethodProfile>,
}

impl<'a> Unused<'a> {
    pub fn required(profile: &'a Profile) -> Result<Self, Error> {
        Self::of(profile).ok_or_else(|| {
            Error::Missing(
                "it has no entry counts, which tell what ran; record it again with them".to_owned(),
            )
        })
    }

    /// Returns nothing unless entries were counted.
    pub fn of(profile: &'a Profile) -> Option<Self> {
        profile.kinds().contains(Kind::Entry).then_some(())?;
        let mut functions: Vec<_> = profile.methods().filter(|method| is_unused(method)).collect();
        functions.sort_by_key(|method| Reverse(body_size(method)));
        Some(Self {
            code_bytes: profile.methods().map(body_size).sum(),
            bytes: functions.iter().copied().map(body_size).sum(),
            functions,
        })
    }
}

/// A function that was not counted may have run.
pub(crate) fn is_unused(method: &MethodProfile) -> bool {
    method.has(Kind::Entry) && !method.ran()
}

/// Returns the bytes of a function's body.
pub(crate) fn body_size(method: &MethodProfile) -> u64 {
    method.body().end.0.saturating_sub(method.body().start.0).into()
}
