//! The checks that make a command fail when a program has become too dear.

use crate::files::About;
use anyhow::{Context, Result, bail, ensure};
use std::path::Path;
use wasm_tally_profile::{Kind, Profile};

/// Reads a count as people write it: `1000000`, `1,000,000` or `1_000_000`.
pub fn parse_count(text: &str) -> Result<u64, &'static str> {
    let groups: Vec<_> = text.trim().split([',', '_']).collect();
    let is_grouped_in_threes = groups[1..].iter().all(|group| group.len() == 3);
    let count = groups.concat().parse().ok().filter(|_| is_grouped_in_threes);
    count.ok_or("give a whole number of instructions, such as 5000000")
}

pub fn check_budget(profile: &Profile, path: &Path, budget: u64) -> Result<()> {
    let instructions = exact_instructions(profile).about(path)?;
    ensure!(
        instructions <= budget,
        "{}: {instructions} instructions ran, which is {} over the budget of {budget}",
        path.display(),
        instructions - budget
    );
    Ok(())
}

pub fn check_growth(old_and_new: [(&Profile, &Path); 2], percent: f64) -> Result<()> {
    let [old, new] = old_and_new.map(|(profile, path)| exact_instructions(profile).about(path));
    let (old, new) = (old?, new?);
    let excess = 100.0 * new.saturating_sub(old) as f64;
    ensure!(
        excess <= percent * old as f64,
        "instructions grew from {old} to {new}, by {:.2}%, which is above {percent}%",
        excess / old as f64
    );
    Ok(())
}

/// A gate must not pass on a count that is missing, or may be too low.
fn exact_instructions(profile: &Profile) -> Result<u64> {
    if let Some(caveat) = profile.caveats().iter().find(|each| each.kinds.contains(Kind::Edge)) {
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
