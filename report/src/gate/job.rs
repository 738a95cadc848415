//! Whether runs ended well, and did the same job. One that gives up early or does less is cheap.

use crate::Error;
use std::collections::{BTreeMap, BTreeSet};
use wasm_tally_profile::{Profile, RouteCounts};

pub(super) const ALLOW: &str = "pass --allow-any-ending if that is expected";

/// Says how a run was cut short or a request failed, if one did.
pub(super) fn describe_failure(profile: &Profile) -> Option<String> {
    if let Some(endings) = profile.endings()
        && endings.iter().any(|(ending, _)| ending.exit_code().is_none())
    {
        return Some(endings.to_string());
    }
    let (route, counts) = routes(profile).into_iter().find(|(_, counts)| counts.failed > 0)?;
    Some(format!("{} of {} requests failed for {route}", counts.failed, counts.requests))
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

/// Returns each route with its old and its new requests. There is none unless they are servers.
pub(super) fn pair_routes(
    profiles: [&Profile; 2],
) -> Result<Vec<(String, [&RouteCounts; 2])>, Error> {
    let [old, new] = profiles.map(routes);
    let pair = |route: &String| match (old.get(route), new.get(route)) {
        (Some(&before), Some(&now)) => Ok((route.clone(), [before, now])),
        (before, _) => Err(Error::Gate(format!(
            "only the {} profile has requests for {route}; send both the same routes, and name them with --route",
            if before.is_some() { "old" } else { "new" }
        ))),
    };
    old.keys().chain(new.keys()).collect::<BTreeSet<_>>().into_iter().map(pair).collect()
}

/// Returns the old and the new number of requests. A sum over all routes can only be compared if
/// each route has the same share of both.
pub(super) fn count_requests(routes: &[(String, [&RouteCounts; 2])]) -> Result<[u128; 2], Error> {
    let of_route = |counts: &[&RouteCounts; 2]| counts.map(|each| u128::from(each.requests));
    let [old, new] = [0, 1].map(|side| routes.iter().map(|(_, each)| of_route(each)[side]).sum());
    for (route, counts) in routes {
        let [before, now] = of_route(counts);
        if before.saturating_mul(new) != now.saturating_mul(old) {
            return Err(Error::Gate(format!(
                "{route} had {before} of {old} requests, and now has {now} of {new}; only instructions are counted by route, so send both the same mix"
            )));
        }
    }
    Ok([old, new])
}

fn routes(profile: &Profile) -> BTreeMap<String, &RouteCounts> {
    let all = profile.requests().into_iter().flat_map(|requests| requests.routes());
    all.map(|(method, route, counts)| (format!("{method} {route}"), counts)).collect()
}
