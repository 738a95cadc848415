//! The Firefox Profiler's processed format.

use super::Names;
use crate::analysis::{Basis, Detail, ESTIMATED};
use crate::{Error, Report};
use fxprof_processed_profile::{
    CategoryColor, CategoryHandle, CpuDelta, Frame, FrameFlags, FrameInfo, Profile,
    ReferenceTimestamp, SamplingInterval, StackHandle, ThreadHandle, Timestamp,
};
use std::io::{self, Write};
use std::time::UNIX_EPOCH;
use wasm_tally_module::Printable;
use wasm_tally_profile::{Metric, Unit};

/// A weight has 31 bits, so a larger amount takes several samples, up to this many in a track.
const MAX_SPLITS: u64 = 100_000;
const MAX_WEIGHT: u64 = i32::MAX as u64;
const MILLISECOND: u64 = 1_000_000;

impl Report<'_> {
    /// Writes a profile for <https://profiler.firefox.com>, with a track for each metric.
    ///
    /// # Errors
    ///
    /// Fails if the profile has neither samples nor edge counts, or if `out` fails.
    pub fn write_firefox(&self, out: &mut dyn Write) -> Result<(), Error> {
        let metrics = self.exported_metrics()?;
        let interval = match self.period(Metric::Time) {
            1 => MILLISECOND,
            period => period,
        };
        let title = Printable(&self.title()).to_string();
        let started = self.profile.runs().next().map_or(UNIX_EPOCH, |(run, _)| run.started());
        let epoch = ReferenceTimestamp::from_system_time(started);
        let mut file = Profile::new(&title, epoch, SamplingInterval::from_nanos(interval));
        file.set_symbolicated(true);
        let start = Timestamp::from_nanos_since_reference(0);
        let process = file.add_process(&title, 1, start);
        let categories = [
            ("Wasm", CategoryColor::Blue),
            ("Inlined", CategoryColor::LightBlue),
            ("Host", CategoryColor::Orange),
        ]
        .map(|(name, colour)| file.add_category(name, colour));
        for (number, metric) in (1..).zip(metrics) {
            let track = file.add_thread(process, number, start, false);
            file.add_initial_visible_thread(track);
            self.fill_track(&mut file, track, metric, interval, categories);
        }
        Ok(serde_json::to_writer(out, &file).map_err(io::Error::from)?)
    }

    fn fill_track(
        &self,
        file: &mut Profile,
        track: ThreadHandle,
        metric: Metric,
        interval: u64,
        [wasm, inlined, host]: [CategoryHandle; 3],
    ) {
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
        file.set_thread_name(track, &name);

        let mut names = Names::new(&self.frames);
        let push = |file: &mut Profile, parent, name: &str, category: CategoryHandle| {
            let category_pair = category.into();
            let frame = Frame::Label(file.intern_string(name));
            let info = FrameInfo { frame, category_pair, flags: FrameFlags::empty() };
            let frame = file.intern_frame(track, info);
            file.intern_stack(track, parent, frame)
        };
        let root = (basis == Basis::Estimated).then(|| push(file, None, ESTIMATED, host));
        let mut clock = 0_u64;
        tree.inherit(|_, node, parent: Option<&StackHandle>| {
            let category = match node.frame.id {
                id if id.is_inlined() => inlined,
                id if id.is_defined(self.profile) => wasm,
                _ => host,
            };
            let stack = push(file, parent.copied().or(root), names.of(node.frame.id), category);
            let mut rest = node.own.saturating_add(unit / 2) / unit;
            while rest > 0 {
                let weight = rest.min(MAX_WEIGHT);
                let time = Timestamp::from_nanos_since_reference(clock);
                file.add_sample(track, time, Some(stack), CpuDelta::ZERO, weight as i32);
                let length = if metric.unit() == Unit::Nanoseconds {
                    weight.saturating_mul(unit)
                } else {
                    interval
                };
                (rest, clock) = (rest - weight, clock.saturating_add(length));
            }
            stack
        });
    }
}
