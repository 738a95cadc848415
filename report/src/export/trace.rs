//! Chrome's trace events, as Perfetto and DevTools read them: a process for each run, and nested slices for its stacks.

use super::Names;
use crate::analysis::{Doing, EventKind, ShownTimeline, ShownTrack, adjoin};
use crate::{Error, Report};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::ops::Range;
use wasm_tally_module::Printable;
use wasm_tally_profile::StackId;

/// One level of a sample's stack.
#[derive(Clone, Copy, PartialEq)]
enum Slice {
    Function(StackId),
    Label(&'static str),
}

struct TraceWriter<'o> {
    out: &'o mut dyn Write,
    has_events: bool,
    /// Those of the next events.
    pid: usize,
    tid: usize,
}

impl Report<'_> {
    /// Writes the timeline for <https://ui.perfetto.dev> and Chrome's DevTools.
    ///
    /// # Errors
    ///
    /// Fails if the profile has no timeline, or if `out` fails.
    pub fn write_trace(&self, out: &mut dyn Write) -> Result<(), Error> {
        let timeline = self.timeline().ok_or_else(|| match self.profile.stretch() {
            Some(_) => Error::missing("nothing happened in that stretch; pick a wider one"),
            None => Error::missing(crate::NO_TIMELINE),
        })?;
        writeln!(out, r#"{{"displayTimeUnit":"ms","traceEvents":["#)?;
        let mut trace = TraceWriter { out, has_events: false, pid: 0, tid: 0 };
        for track in &timeline.tracks {
            if std::mem::replace(&mut trace.pid, track.run + 1) != trace.pid {
                trace.describe(
                    "process_name",
                    json!({"name": Printable(&self.timeline_title()).to_string()}),
                )?;
            }
            self.write_events(&mut trace, timeline, track)?;
            self.write_stacks(&mut trace, timeline, track)?;
            for curve in track.curves(self.profile) {
                let name = Printable(&curve.name).to_string();
                for (time, bytes) in curve.points {
                    let event = json!({"ph": "C", "cat": "memory", "name": name, "id": track.name, "args": {"bytes": bytes}});
                    trace.write(time, event)?;
                }
            }
        }
        Ok(writeln!(trace.out, "\n]}}")?)
    }

    /// A thread's slices must nest, so each lane becomes a thread.
    fn write_events(
        &self,
        trace: &mut TraceWriter<'_>,
        timeline: &ShownTimeline<'_>,
        track: &ShownTrack<'_>,
    ) -> io::Result<()> {
        let mut events = timeline.events(&self.frames, track);
        events.sort_by_key(|event| event.lane);
        for lane in events.chunk_by(|a, b| a.lane == b.lane) {
            trace.begin_thread(&format!("{}: events", track.name))?;
            for event in lane {
                let name = Printable(&event.label()).to_string();
                match event.kind {
                    EventKind::Trap => trace.write(
                        event.time.start,
                        json!({"ph": "I", "s": "t", "cat": event.kind, "name": name, "args": {}}),
                    ),
                    _ => trace.slice(event.time.clone(), json!(event.kind), &name),
                }?;
            }
        }
        Ok(())
    }

    fn write_stacks(
        &self,
        trace: &mut TraceWriter<'_>,
        timeline: &ShownTimeline<'_>,
        track: &ShownTrack<'_>,
    ) -> io::Result<()> {
        if track.samples.is_empty() {
            return Ok(());
        }
        trace.begin_thread(&track.name)?;
        // Readers want a slice before those within it.
        let mut slices = Vec::<(Range<u64>, Slice)>::new();
        let mut open = Vec::<usize>::new();
        let mut last = 0..0;
        for (time, place) in &track.samples {
            let inwards =
                slices_of(timeline, timeline.stacks[*place], timeline.places[*place].doing);
            let (is_next, start) = (adjoin(&last, time), time.start.max(last.end));
            let shared = open
                .iter()
                .zip(&inwards)
                .take_while(|&(&at, slice)| is_next && slices[at].1 == *slice);
            open.truncate(shared.count());
            for &slice in &inwards[open.len()..] {
                open.push(slices.len());
                slices.push((start..start, slice));
            }
            let end = time.end.max(start + 1000);
            open.iter().for_each(|&at| slices[at].0.end = end);
            last = time.start..end;
        }
        let mut names = Names::new(&self.frames);
        slices.into_iter().try_for_each(|(time, slice)| match slice {
            Slice::Label(label) => trace.slice(time, json!("host"), label),
            Slice::Function(stack) => {
                let id = timeline.tree[stack].frame.id;
                trace.slice(
                    time,
                    json!(if id.is_defined(self.profile) { "wasm" } else { "host" }),
                    names.of(id),
                )
            }
        })
    }
}

/// Returns them outermost first.
fn slices_of(timeline: &ShownTimeline<'_>, stack: Option<StackId>, doing: Doing) -> Vec<Slice> {
    let functions = stack.into_iter().flat_map(|stack| timeline.tree.ancestors(stack));
    let mut slices = Vec::from_iter(
        doing.label().map(Slice::Label).into_iter().chain(functions.map(Slice::Function)),
    );
    slices.reverse();
    slices
}

impl TraceWriter<'_> {
    fn begin_thread(&mut self, name: &str) -> io::Result<()> {
        self.tid += 1;
        self.describe("thread_name", json!({"name": Printable(name).to_string()}))?;
        self.describe("thread_sort_index", json!({"sort_index": self.tid}))
    }

    fn describe(&mut self, what: &str, args: Value) -> io::Result<()> {
        self.write(0, json!({"ph": "M", "cat": "__metadata", "name": what, "args": args}))
    }

    /// Whole microseconds keep a slice from ending, by a rounding error, after the one that it lies in.
    fn slice(&mut self, time: Range<u64>, category: Value, name: &str) -> io::Result<()> {
        let length = time.end / 1000 - time.start / 1000;
        self.write(
            time.start,
            json!({"ph": "X", "cat": category, "name": name, "dur": length, "args": {}}),
        )
    }

    fn write(&mut self, time: u64, mut event: Value) -> io::Result<()> {
        (event["pid"], event["tid"], event["ts"]) =
            (self.pid.into(), self.tid.into(), (time / 1000).into());
        let separator = if std::mem::replace(&mut self.has_events, true) { ",\n" } else { "" };
        write!(self.out, "{separator}{event}")
    }
}
