//! The Firefox Profiler's processed format.

mod threads;

use super::Names;
use crate::analysis::{Basis, Detail, ESTIMATED};
use crate::{Error, Report};
use fxprof_processed_profile::{
    CategoryColor, CategoryHandle, CpuDelta, Frame, FrameFlags, FrameInfo, Profile,
    ReferenceTimestamp, SamplingInterval, StackHandle, ThreadHandle, Timestamp,
};
use std::io::{self, Write};
use std::ops::Range;
use std::time::{Duration, UNIX_EPOCH};
use wasm_tally_module::Printable;
use wasm_tally_profile::{FrameId, Metric, Unit};

/// A weight has 31 bits, so a larger amount takes several samples, up to this many in a track.
const MAX_SPLITS: u64 = 100_000;
const MAX_WEIGHT: u64 = i32::MAX as u64;
const MILLISECOND: u64 = 1_000_000;

/// A profile that is being written.
struct File {
    profile: Profile,
    /// The nanoseconds that a weight of 1 stands for.
    interval: u64,
    wasm: CategoryHandle,
    inlined: CategoryHandle,
    host: CategoryHandle,
    idle: CategoryHandle,
}

impl File {
    fn push(
        &mut self,
        track: ThreadHandle,
        parent: Option<StackHandle>,
        name: &str,
        category: CategoryHandle,
    ) -> StackHandle {
        let frame = Frame::Label(self.profile.intern_string(name));
        let info = FrameInfo { frame, category_pair: category.into(), flags: FrameFlags::empty() };
        let frame = self.profile.intern_frame(track, info);
        self.profile.intern_stack(track, parent, frame)
    }

    fn category(&self, report: &Report<'_>, id: FrameId) -> CategoryHandle {
        match id {
            id if id.is_inlined() => self.inlined,
            id if id.is_defined(report.profile) => self.wasm,
            _ => self.host,
        }
    }
}

fn at(nanoseconds: u64) -> Timestamp {
    Timestamp::from_nanos_since_reference(nanoseconds)
}

impl Report<'_> {
    /// Writes a profile for <https://profiler.firefox.com>: the timeline, and a track for each metric that is not on it.
    ///
    /// # Errors
    ///
    /// Fails if the profile has no samples, timeline or edge counts, or if `out` fails.
    pub fn write_firefox(&self, out: &mut dyn Write) -> Result<(), Error> {
        let is_timed = |metric: Metric| metric.unit() == Unit::Nanoseconds;
        let timeline = self.timeline().filter(|_| self.metric.is_none_or(is_timed));
        let mut metrics = match self.exported_metrics() {
            // It may have only markers.
            Err(_) if timeline.is_some() => Vec::new(),
            metrics => metrics?,
        };
        let step = timeline.and_then(|_| self.profile.timeline()?.sample_step());
        let interval = step.unwrap_or(match self.period(Metric::Time) {
            1 => MILLISECOND,
            period => period,
        });
        let title = if timeline.is_some() { self.timeline_title() } else { self.title() };
        let title = Printable(&title).to_string();
        let origin = self.profile.timeline().and_then(|all| all.tracks().next());
        let started = match origin {
            Some((track, _)) => UNIX_EPOCH + Duration::from_nanos(track.origin),
            None => self.profile.runs().next().map_or(UNIX_EPOCH, |(run, _)| run.started()),
        };
        let epoch = ReferenceTimestamp::from_system_time(started);
        let mut profile = Profile::new(&title, epoch, SamplingInterval::from_nanos(interval));
        profile.set_symbolicated(true);
        let [wasm, inlined, host, idle] = [
            ("Wasm", CategoryColor::Blue),
            ("Inlined", CategoryColor::LightBlue),
            ("Host", CategoryColor::Orange),
            ("Idle", CategoryColor::Transparent),
        ]
        .map(|(name, colour)| profile.add_category(name, colour));
        let mut file = File { profile, interval, wasm, inlined, host, idle };

        let mut room = 0..u64::MAX;
        if let Some(timeline) = timeline {
            self.add_threads(&mut file, timeline, &title);
            metrics.retain(|&metric| !is_timed(metric) || self.is_timeline_partial());
            room.clone_from(&timeline.extent);
        }
        if !metrics.is_empty() {
            let process = file.profile.add_process(&format!("{title}: totals"), 0, at(room.start));
            for (number, metric) in (1 << 16..).zip(metrics) {
                let track = file.profile.add_thread(process, number, at(room.start), false);
                file.profile.add_initial_visible_thread(track);
                self.fill_track(&mut file, track, metric, room.clone());
            }
        }
        Ok(serde_json::to_writer(out, &file.profile).map_err(io::Error::from)?)
    }

    /// Its samples follow each other within the times of `room`, which only the timeline's tracks give a meaning.
    fn fill_track(&self, file: &mut File, track: ThreadHandle, metric: Metric, room: Range<u64>) {
        let (tree, basis) = (self.stacks(metric), self.basis(metric));
        let least_unit = tree.whole().div_ceil(MAX_SPLITS * MAX_WEIGHT);
        let unit = self.period(metric).max(least_unit);
        let scale = if least_unit > 1 { format!(" in units of {unit}") } else { String::new() };
        let source = match basis {
            Basis::Estimated => "stacks estimated without --paths",
            _ if self.is_divided(metric, Detail::Functions) => {
                "exact but for each stack's share of inlined code"
            }
            Basis::Exact => "exact",
            Basis::Sampled => "sampled",
        };
        let name = format!("{}{scale} ({source}, not in order of time)", metric);
        file.profile.set_thread_name(track, &name);

        let mut names = Names::new(&self.frames);
        let root =
            (basis == Basis::Estimated).then(|| file.push(track, None, ESTIMATED, file.host));
        let mut samples = Vec::new();
        tree.inherit(|_, node, parent: Option<&StackHandle>| {
            let (name, category) = (names.of(node.frame.id), file.category(self, node.frame.id));
            let stack = file.push(track, parent.copied().or(root), name, category);
            let mut rest = node.own.saturating_add(unit / 2) / unit;
            while rest > 0 {
                samples.push((stack, rest.min(MAX_WEIGHT)));
                rest -= rest.min(MAX_WEIGHT);
            }
            stack
        });
        let (mut clock, longest) =
            (room.start, (room.end - room.start) / samples.len().max(1) as u64);
        for (stack, weight) in samples {
            file.profile.add_sample(track, at(clock), Some(stack), CpuDelta::ZERO, weight as i32);
            let length = if metric.unit() == Unit::Nanoseconds {
                weight.saturating_mul(unit)
            } else {
                file.interval
            };
            clock += length.min(longest);
        }
    }
}
