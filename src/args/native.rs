//! The flags of `run` that concern machine code: sampling it, and describing it to other tools.

use crate::console::say;
use crate::files::{self, Output};
use anyhow::{Result, ensure};
use clap::Args;
use std::path::{Path, PathBuf};
use wasm_tally_host::Announcement;
use wasm_tally_module::DebugInfo;
use wasm_tally_runtime::{Event, Profiler, Sampler, Sampling};

pub const DEFAULT_RATE: u32 = 1000;
const MAX_RATE: u32 = 50_000;

#[derive(Args)]
#[command(next_help_heading = "Time and machine code")]
pub struct NativeArgs {
    /// Samples per second; 0 or `off` for none [default: 1000]
    #[arg(long, value_name = "HZ", value_parser = parse_rate)]
    sample_rate: Option<u32>,

    /// Sample through wasmtime's epochs, as on macOS and Windows: slower, and less precise than signals
    #[arg(long, conflicts_with = "event")]
    sample_by_epochs: bool,

    /// Sample page-faults, cycles, cache-misses or branch-misses too, once in PERIOD
    #[arg(long, value_name = "NAME[:PERIOD]", value_delimiter = ',')]
    event: Vec<Event>,

    /// Write the method-load map as JSON
    #[arg(long, value_name = "FILE")]
    method_map: Option<PathBuf>,

    /// Write /tmp/perf-PID.map, for perf
    #[arg(long)]
    perf_map: bool,

    /// Write jit-PID.dump, with source lines, for `perf inject --jit`
    #[arg(long)]
    jitdump: bool,

    /// Announce the methods to VTune
    #[arg(long)]
    vtune: bool,
    /// wasmtime's spelling of the last three: perfmap, jitdump or vtune
    #[arg(long, value_name = "STRATEGY", value_parser = parse_strategy)]
    profile: Option<Announcement>,
}

fn parse_strategy(text: &str) -> Result<Announcement, &'static str> {
    match text.split(',').next().unwrap_or_default() {
        "perfmap" => Ok(Announcement::PerfMap),
        "jitdump" => Ok(Announcement::Jitdump),
        "vtune" => Ok(Announcement::Vtune),
        "guest" => Err(
            "leave it out, since every run is sampled; -o names the profile, --sample-rate sets the rate, and `wasm-tally report --format firefox` converts it",
        ),
        _ => Err("give perfmap, jitdump or vtune; to name the profile, use -o"),
    }
}

pub fn parse_rate(text: &str) -> Result<u32, String> {
    let rate = if text.eq_ignore_ascii_case("off") { Some(0) } else { text.parse().ok() };
    rate.filter(|&rate| rate <= MAX_RATE)
        .ok_or_else(|| format!("give a number up to {MAX_RATE}, or off"))
}

impl NativeArgs {
    /// `may_use_epochs` is false for a server, which has its own use for them.
    pub fn sampling(&self, may_use_epochs: bool) -> Result<Sampling> {
        for (position, event) in self.event.iter().enumerate() {
            ensure!(
                !self.event[..position].iter().any(|earlier| earlier.metric == event.metric),
                "--event {} is given twice; give it once",
                event.metric
            );
        }
        ensure!(
            may_use_epochs || !self.sample_by_epochs,
            "--sample-by-epochs works only with `run`"
        );
        let uses_epochs = self.sample_by_epochs
            || (may_use_epochs && !Sampler::IS_SUPPORTED && self.event.is_empty());
        let can_sample = uses_epochs || Sampler::IS_SUPPORTED;
        if self.sample_rate.is_none() && !can_sample {
            say("warning", "time cannot be sampled on this system, so the profile has only counts");
        }
        let rate = self.sample_rate.or(can_sample.then_some(DEFAULT_RATE)).unwrap_or(0);
        let mut sampling = Sampling::default().rate(rate).events(self.event.iter().copied());
        sampling.uses_epochs = uses_epochs && rate > 0;
        if sampling.uses_epochs {
            crate::console::note(
                "time is sampled at function entries and loops, so a function without a loop counts as its caller, and lines are rough",
            );
        }
        Ok(sampling)
    }

    /// Tells whether any description of the code is asked for.
    pub fn describes(&self) -> bool {
        self.method_map.is_some() || self.announcements().next().is_some()
    }

    fn announcements(&self) -> impl Iterator<Item = Announcement> {
        let asked = [
            (self.perf_map, Announcement::PerfMap),
            (self.jitdump, Announcement::Jitdump),
            (self.vtune, Announcement::Vtune),
        ];
        asked
            .into_iter()
            .filter(|&(is_asked, each)| is_asked || self.profile == Some(each))
            .map(|(_, each)| each)
    }

    /// Checks where the method-load map goes, which must be none of the `others`.
    pub fn check_output(&self, others: &[&Path]) -> Result<Option<Output>> {
        self.method_map.as_deref().map(|path| Output::check_beside_guest(path, others)).transpose()
    }

    pub fn describe(
        &self,
        output: Option<&Output>,
        profiler: &Profiler,
        debug: Option<&DebugInfo<'_>>,
    ) -> Result<()> {
        let has_lines = self.method_map.is_some()
            || self.announcements().any(|each| each != Announcement::PerfMap);
        let map = profiler.method_map(debug.filter(|_| has_lines));
        if output.is_some() {
            files::deliver(output, |out| Ok(map.write_json(out)?))?;
        }
        Ok(self.announcements().try_for_each(|announcement| announcement.make(&map))?)
    }
}
