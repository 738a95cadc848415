//! The checks that make a command fail when a program has become too dear.

use crate::files::About;
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeSet;
use std::path::Path;
use wasm_tally_profile::{Caveat, Kind, Profile};

const ALLOW: &str = "pass --allow-any-ending if that is expected";

/// Reads a count as people write it: `1000000`, `1,000,000` or `1_000_000`.
pub fn parse_count(text: &str) -> Result<u64, &'static str> {
    let groups: Vec<_> = text.trim().split([',', '_']).collect();
    let is_grouped_in_threes = groups[1..].iter().all(|group| group.len() == 3);
    let count = groups.concat().parse().ok().filter(|_| is_grouped_in_threes);
    count.ok_or("give a whole number of instructions, such as 5000000")
}

pub fn check_budget(
    profile: &Profile,
    path: &Path,
    budget: u64,
    allows_any_ending: bool,
) -> Result<()> {
    let instructions = exact_instructions(profile, allows_any_ending).about(path)?;
    ensure!(
        instructions <= budget,
        "{}: {instructions} instructions ran, which is {} over the budget of {budget}",
        path.display(),
        instructions - budget
    );
    Ok(())
}

pub fn check_growth(
    old_and_new: [(&Profile, &Path); 2],
    percent: f64,
    allows_any_ending: bool,
) -> Result<()> {
    let [old, new] = old_and_new
        .map(|(profile, path)| exact_instructions(profile, allows_any_ending).about(path));
    let (old, new) = (old?, new?);
    if !allows_any_ending {
        check_same_exit_codes(old_and_new.map(|(profile, _)| profile))?;
    }
    let excess = 100.0 * new.saturating_sub(old) as f64;
    ensure!(
        excess <= percent * old as f64,
        "instructions grew from {old} to {new}, by {:.2}%, which is above {percent}%",
        excess / old as f64
    );
    Ok(())
}

/// A program that gives up early is cheap. A profile that records no ending is taken as it is.
fn check_same_exit_codes(profiles: [&Profile; 2]) -> Result<()> {
    let [Some(old), Some(new)] = profiles.map(Profile::endings) else { return Ok(()) };
    let [old_codes, new_codes] = [&old, &new].map(|endings| {
        endings.iter().map(|(ending, _)| ending.exit_code()).collect::<BTreeSet<_>>()
    });
    ensure!(old_codes == new_codes, "the exit code changed: before, {old}; now, {new}; {ALLOW}");
    Ok(())
}

/// A gate must not pass on a count that is missing, or may be too low.
fn exact_instructions(profile: &Profile, allows_any_ending: bool) -> Result<u64> {
    if let Some(endings) = profile.endings().filter(|_| !allows_any_ending) {
        let is_whole = endings.iter().all(|(ending, _)| ending.exit_code().is_some());
        ensure!(is_whole, "its instructions cannot be checked, since {endings}; {ALLOW}");
    }
    let matters = |caveat: &&Caveat| {
        caveat.kinds.contains(Kind::Edge) && !(allows_any_ending && caveat.is_of_a_stopped_run())
    };
    if let Some(caveat) = profile.caveats().iter().find(matters) {
        bail!("its instructions cannot be checked, since {caveat}; record it again");
    }
    let instructions = profile.instructions().context(
        "its instructions cannot be checked, since they were not counted; record it again with edge counters",
    )?;
    ensure!(
        instructions > 0,
        "its instructions cannot be checked, since none ran; record it again"
    );
    Ok(instructions)
}
