//! The flags that narrow a report down to a stretch of time.

use super::parse_duration;
use anyhow::{Context, Result, ensure};
use clap::Args;
use std::time::Duration;
use wasm_tally_profile::Recording;
use wasm_tally_report::NO_TIMELINE;

#[derive(Args)]
pub struct StretchArgs {
    /// Show only the samples from this time after the start of the run, such as 1.5s or 200ms. Counts have no time, and are left out
    #[arg(long, value_name = "TIME", value_parser = parse_duration, conflicts_with = "span")]
    from: Option<Duration>,

    /// Show only the samples up to this time
    #[arg(long, value_name = "TIME", value_parser = parse_duration, conflicts_with = "span")]
    to: Option<Duration>,
}

impl StretchArgs {
    pub fn is_given(&self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    pub fn narrow(&self, recording: &mut Recording) -> Result<()> {
        if !self.is_given() {
            return Ok(());
        }
        let [from, to] = [self.from.unwrap_or(Duration::ZERO), self.to.unwrap_or(Duration::MAX)]
            .map(|time| u64::try_from(time.as_nanos()).unwrap_or(u64::MAX));
        let extents =
            recording.profiles().iter().filter_map(|(_, profile)| profile.timeline()?.extent());
        let all = extents.reduce(|all, more| all.start.min(more.start)..all.end.max(more.end));
        let all = all
            .context(NO_TIMELINE)
            .with_context(|| recording.profiles()[0].0.display().to_string())?;
        ensure!(from < to || self.to.is_none(), "--from must be earlier than --to");
        let [first, last] = [all.start, all.end].map(|time| time as f64 / 1e9);
        ensure!(
            from < all.end && to > all.start,
            "the timeline goes from {first:.3}s to {last:.3}s, so that stretch has nothing; a number without a unit is seconds"
        );
        recording.keep_stretch(from..to);
        Ok(())
    }
}
