//! Whether runs ended well, and did the same job. One that gives up early or does less is cheap.

use crate::Error;
use std::collections::BTreeSet;
use wasm_tally_profile::{Profile, SpanKind};

pub(super) const ALLOW: &str = "pass --allow-any-ending if that is expected";

/// Says how a run was cut short or a request failed, if one did.
pub(super) fn describe_failure(profile: &Profile) -> Option<String> {
    if let Some(endings) = profile.endings()
        && endings.iter().any(|(ending, _)| ending.exit_code().is_none())
    {
        return Some(endings.to_string());
    }
    let (route, counts) =
        profile.spans().find(|(_, each)| each.kind == SpanKind::Request && each.failed > 0)?;
    Some(format!("{} of {} requests failed for {route}", counts.failed, counts.count))
}

/// A profile that records no ending is taken as it is.
pub(super) fn check_exited_with_zero(profile: &Profile) -> Result<(), Error> {
    match profile.endings() {
        Some(endings) if !endings.are_normal() => {
            Err(Error::Gate(format!("the budget cannot be checked, since {endings}; {ALLOW}")))
        }
        _ => Ok(()),
    }
}

/// A profile that records no ending is taken as it is.
pub(super) fn check_same_exit_codes(profiles: [&Profile; 2]) -> Result<(), Error> {
    let [Some(old), Some(new)] = profiles.map(Profile::endings) else { return Ok(()) };
    let [old_codes, new_codes] = [&old, &new].map(|endings| {
        endings.iter().map(|(ending, _)| ending.exit_code()).collect::<BTreeSet<_>>()
    });
    if old_codes == new_codes {
        return Ok(());
    }
    Err(Error::Gate(format!("the exit code changed: before, {old}; now, {new}; {ALLOW}")))
}

/// A total says little if some requests are not in it.
pub(super) fn check_all_counted(profile: &Profile) -> Result<(), Error> {
    if profile.spans().all(|(_, counts)| counts.uncounted == 0) {
        return Ok(());
    }
    Err(Error::Gate(
        "the budget cannot be checked, since only a share of the requests was counted".to_owned(),
    ))
}

pub(super) fn check_same_phases(profiles: [&Profile; 2]) -> Result<(), Error> {
    let [old, new] = profiles.map(|profile| match &profile.phases().collect::<Vec<_>>()[..] {
        [] => "the whole run".to_owned(),
        phases => phases.join(", and "),
    });
    if old == new {
        return Ok(());
    }
    Err(Error::Gate(format!("another phase was counted: before, {old}; now, {new}")))
}
