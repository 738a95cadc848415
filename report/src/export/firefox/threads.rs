//! The timeline's tracks, as threads with their markers and as counters of memory.

use super::{File, Names, at};
use crate::Report;
use crate::analysis::{Doing, EventKind, ShownTimeline, ShownTrack};
use fxprof_processed_profile::{
    CategoryHandle, CpuDelta, MarkerFieldFlags, MarkerFieldFormat, MarkerLocations, MarkerTiming,
    ProcessHandle, Profile, StaticSchemaMarker, StaticSchemaMarkerField, StringHandle,
    ThreadHandle,
};
use wasm_tally_module::Printable;

/// The marker chart has a row for each `kind`.
struct Marker {
    kind: StringHandle,
    name: StringHandle,
    category: CategoryHandle,
}

impl StaticSchemaMarker for Marker {
    const UNIQUE_MARKER_TYPE_NAME: &'static str = "wasm-tally";
    const LOCATIONS: MarkerLocations = MarkerLocations::MARKER_CHART
        .union(MarkerLocations::MARKER_TABLE)
        .union(MarkerLocations::TIMELINE_OVERVIEW);
    const CHART_LABEL: Option<&'static str> = Some("{marker.data.name}");
    const TABLE_LABEL: Option<&'static str> = Some("{marker.data.name}");
    const FIELDS: &'static [StaticSchemaMarkerField] = &[StaticSchemaMarkerField {
        key: "name",
        label: "Name",
        format: MarkerFieldFormat::String,
        flags: MarkerFieldFlags::SEARCHABLE,
    }];

    fn name(&self, _: &mut Profile) -> StringHandle {
        self.kind
    }

    fn category(&self, _: &mut Profile) -> CategoryHandle {
        self.category
    }

    fn string_field_value(&self, _: u32) -> StringHandle {
        self.name
    }

    fn number_field_value(&self, _: u32) -> f64 {
        unreachable!("its one field is a string")
    }
}

impl Report<'_> {
    /// Adds a process for each run.
    pub(super) fn add_threads(&self, file: &mut File, timeline: &ShownTimeline<'_>, title: &str) {
        let (start, mut numbers) = (at(timeline.extent.start), 1..);
        let busiest = timeline.tracks.iter().map(|track| track.samples.len()).max();
        for (pid, run) in (1..).zip(timeline.tracks.chunk_by(|a, b| a.run == b.run)) {
            let process = file.profile.add_process(title, pid, start);
            for (track, number) in run.iter().zip(&mut numbers) {
                let thread = file.profile.add_thread(process, number, start, false);
                file.profile.set_thread_name(thread, &Printable(&track.name).to_string());
                file.profile.set_thread_show_markers_in_timeline(thread, true);
                file.profile.add_initial_visible_thread(thread);
                if Some(track.samples.len()) == busiest {
                    file.profile.clear_initial_selected_threads();
                    file.profile.add_initial_selected_thread(thread);
                }
                self.add_samples(file, thread, timeline, track);
                self.add_markers(file, thread, timeline, track);
                self.add_counters(file, process, track);
            }
        }
    }

    fn add_samples(
        &self,
        file: &mut File,
        thread: ThreadHandle,
        timeline: &ShownTimeline<'_>,
        track: &ShownTrack<'_>,
    ) {
        let is_wanted = |doing: Doing| {
            self.metric.map_or(doing != Doing::Probes, |only| doing.metric() == Some(only))
        };
        let samples =
            track.samples.iter().filter(|(_, place)| is_wanted(timeline.places[*place].doing));
        let is_used = timeline
            .tree
            .leading_to(samples.clone().filter_map(|(_, place)| timeline.stacks[*place]));
        let mut names = Names::new(&self.frames);
        let stacks = timeline.tree.inherit(|stack, node, parent: Option<&Option<_>>| {
            let (id, parent) = (node.frame.id, parent.copied().flatten());
            is_used[stack].then(|| file.push(thread, parent, names.of(id), file.category(self, id)))
        });
        for (time, place) in samples {
            let (doing, length) = (timeline.places[*place].doing, time.end - time.start);
            let mut stack = timeline.stacks[*place].and_then(|stack| stacks[stack]);
            let (category, on_cpu) =
                if doing == Doing::Waiting { (file.idle, 0) } else { (file.host, length) };
            if let Some(label) = doing.label() {
                stack = Some(file.push(thread, stack, label, category));
            }
            let weight = (length.saturating_add(file.interval / 2) / file.interval)
                .clamp(1, super::MAX_WEIGHT);
            file.profile.add_sample(
                thread,
                at(time.start),
                stack,
                CpuDelta::from_nanos(on_cpu),
                weight as i32,
            );
        }
    }

    fn add_markers(
        &self,
        file: &mut File,
        thread: ThreadHandle,
        timeline: &ShownTimeline<'_>,
        track: &ShownTrack<'_>,
    ) {
        for event in timeline.events(&self.frames, track) {
            let kind = match event.kind {
                EventKind::StartUp => "Start-up",
                EventKind::Instrumenting => "wasm-tally",
                EventKind::Span | EventKind::Stage => "Span",
                EventKind::FailedSpan => "Failed span",
                EventKind::HostCall => "Long host call",
                EventKind::Trap => "Trap",
            };
            let timing = match event.kind {
                EventKind::Trap => MarkerTiming::Instant(at(event.time.start)),
                _ => MarkerTiming::Interval(at(event.time.start), at(event.time.end)),
            };
            let [kind, name] = [kind, &Printable(&event.name).to_string()]
                .map(|text| file.profile.intern_string(text));
            file.profile.add_marker(thread, timing, Marker { kind, name, category: file.host });
        }
    }

    /// The viewer draws a counter of the category `Memory` as a track, and adds up its samples for that.
    fn add_counters(&self, file: &mut File, process: ProcessHandle, track: &ShownTrack<'_>) {
        for curve in track.curves(self.profile) {
            let name = Printable(&curve.name).to_string();
            let counter = file.profile.add_counter(process, &name, "Memory", &name);
            let mut last = 0.0;
            for &(time, bytes) in
                curve.points.first().map(|&(time, _)| (time, 0)).iter().chain(&curve.points)
            {
                file.profile.add_counter_sample(counter, at(time), bytes as f64 - last, 0);
                last = bytes as f64;
            }
        }
    }
}
