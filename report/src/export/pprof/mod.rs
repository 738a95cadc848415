//! pprof's format: a protocol buffer, compressed with gzip.

mod limits;
mod messages;

use super::{Names, Numbering};
use crate::analysis::{Basis, Detail, ESTIMATED, LEFT_OUT, SourceLine, file_name, written_stacks};
use crate::{Error, Report};
use flate2::Compression;
use flate2::write::GzEncoder;
use messages::{File, Function, Line, Location, Mapping, Sample, ValueType};
use prost::Message;
use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};
use wasm_tally_module::Printable;
use wasm_tally_profile::{FrameId, Metric, Unit};

const THE_MAPPING: u64 = 1;

impl Report<'_> {
    /// Writes a profile for `go tool pprof`, Pyroscope or Parca, with a sample type for each metric.
    ///
    /// One that `is_periodic` has the same sample types whatever happened in its period, and stays within the
    /// limits that Pyroscope has by default.
    ///
    /// # Errors
    ///
    /// Fails if the profile has neither samples nor edge counts, or if `out` fails.
    pub fn write_pprof(&self, out: &mut dyn Write, is_periodic: bool) -> Result<(), Error> {
        let mut builder = Builder::new(self);
        let metrics = if is_periodic { self.constant_metrics() } else { self.exported_metrics()? };
        metrics.into_iter().for_each(|metric| builder.add_metric(metric));
        let mut file = builder.finish();
        if is_periodic {
            limits::keep_within(&mut file);
        }
        let mut compressed = GzEncoder::new(out, Compression::default());
        compressed.write_all(&file.encode_to_vec())?;
        Ok(compressed.try_finish()?)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Frame {
    Function(FrameId),
    /// A remark in the shape of a frame, which any viewer shows.
    Label(&'static str),
}

struct Builder<'a, 'r> {
    report: &'r Report<'a>,
    names: Names<'r, 'a>,
    file: File,
    strings: Numbering<String>,
    /// A line has no file but its function's, so code from another file takes an entry of its own.
    functions: Numbering<(Frame, Option<String>)>,
    /// The file and line where each function begins.
    homes: HashMap<Frame, (String, u32)>,
    /// Each has the functions and lines of one wasm frame, innermost first.
    locations: Numbering<Vec<(usize, i64)>>,
    lines: HashMap<(Frame, Option<SourceLine>), (usize, i64)>,
    /// The values of each stack of locations, by sample type.
    values: BTreeMap<Vec<u64>, Vec<i64>>,
}

impl<'a, 'r> Builder<'a, 'r> {
    fn new(report: &'r Report<'a>) -> Self {
        let mut builder = Self {
            report,
            names: Names::new(&report.frames),
            file: File::default(),
            strings: Numbering::new(),
            functions: Numbering::new(),
            homes: HashMap::new(),
            locations: Numbering::new(),
            lines: HashMap::new(),
            values: BTreeMap::new(),
        };
        // The format wants the empty text first.
        builder.text("");
        let file = builder.text(&file_name(report.profile));
        builder.file.mappings.push(Mapping { id: THE_MAPPING, file, has_functions: true });
        report.remarks().iter().for_each(|remark| builder.comment(remark));
        // As when pprof merges profiles itself: the earliest start, and the sum of the durations.
        let nanoseconds = |span: Duration| span.as_nanos().try_into().unwrap_or(i64::MAX);
        let first = report
            .profile
            .runs()
            .next()
            .and_then(|(run, _)| run.started().duration_since(UNIX_EPOCH).ok());
        builder.file.time_nanos = first.map_or(0, nanoseconds);
        let durations = report
            .profile
            .runs()
            .map(|(run, weight)| nanoseconds(run.duration()).saturating_mul(signed(weight)));
        builder.file.duration_nanos = durations.fold(0, i64::saturating_add);
        builder
    }

    fn add_metric(&mut self, metric: Metric) {
        let (name, basis) = (usual_name(metric), self.report.basis(metric));
        let unit = match metric.unit() {
            Unit::Nanoseconds => "nanoseconds",
            Unit::Bytes => "bytes",
            _ => "count",
        };
        let sample_type = ValueType { name: self.text(name), unit: self.text(unit) };
        if self.file.period_type.is_none() && metric != Metric::Waiting {
            self.file.default_sample_type = sample_type.name;
            self.file.period_type = Some(sample_type.clone());
            self.file.period = signed(self.report.period(metric));
        }
        self.file.sample_types.push(sample_type);

        if !metric.is_sampled() {
            let how = match (basis == Basis::Estimated, metric.is_of_functions()) {
                (true, _) => {
                    "flat counts are exact, cumulative ones are estimated; --paths makes them exact"
                }
                (false, true) => {
                    "stacks are exact, and so are lines; a stack's division among lines and inlined functions is by their shares"
                }
                (false, false) => "stacks are exact",
            };
            self.comment(&format!("{name}: {how}"));
        }
        for (stack, amount) in written_stacks(&self.report.tree(metric, Detail::Lines), basis) {
            let frames = stack.into_iter().map(|each| {
                each.map_or((Frame::Label(LEFT_OUT), None), |frame| {
                    (Frame::Function(frame.id), frame.line)
                })
            });
            let frames: Vec<_> = frames
                .chain((basis == Basis::Estimated).then_some((Frame::Label(ESTIMATED), None)))
                .collect();
            let wasm_frames = frames.split_inclusive(|(frame, _)| {
                !matches!(frame, Frame::Function(FrameId::Inlined(_)))
            });
            let locations = wasm_frames.map(|frames| self.location(frames)).collect();
            self.add_value(locations, amount);
        }
    }

    /// Adds to the sample type that was declared last.
    fn add_value(&mut self, stack: Vec<u64>, amount: u64) {
        let values = self.values.entry(stack).or_default();
        values.resize(self.file.sample_types.len(), 0);
        values.last_mut().into_iter().for_each(|sum| *sum = sum.saturating_add(signed(amount)));
    }

    fn location(&mut self, frames: &[(Frame, Option<SourceLine>)]) -> u64 {
        let lines: Vec<_> = frames.iter().map(|&frame| self.line(frame)).collect();
        let (number, is_new) = self.locations.of(lines.clone());
        let id = number as u64 + 1;
        if is_new {
            let lines = lines
                .into_iter()
                .map(|(function, line)| Line { function: function as u64 + 1, line })
                .collect();
            self.file.locations.push(Location { id, mapping: THE_MAPPING, lines });
        }
        id
    }

    fn line(&mut self, place @ (frame, line): (Frame, Option<SourceLine>)) -> (usize, i64) {
        self.lines.get(&place).copied().unwrap_or_else(|| {
            let (file, line) = line.and_then(|line| self.report.frames.exported(line)).unzip();
            let function = self.function(frame, file);
            let line = line.map_or(self.file.functions[function].start_line, i64::from);
            *self.lines.entry(place).or_insert((function, line))
        })
    }

    /// Returns the entry for the code of `frame` that is in `file`, by default its own.
    fn function(&mut self, frame: Frame, file: Option<String>) -> usize {
        let (home, start_line) = self.homes.entry(frame).or_insert_with(|| match frame {
            Frame::Function(id) => self.report.frames.exported_home(id).unwrap_or_default(),
            Frame::Label(_) => Default::default(),
        });
        let other = file.filter(|file| file != home);
        let (number, is_new) = self.functions.of((frame, other.clone()));
        if is_new {
            let (file, line) = other.map_or((home.clone(), *start_line), |file| (file, 0));
            let name = match frame {
                Frame::Function(id) => self.names.of(id).to_owned(),
                Frame::Label(label) => label.to_owned(),
            };
            let (name, file) = (self.text(&name), self.text(&file));
            let id = number as u64 + 1;
            self.file.functions.push(Function { id, name, file, start_line: line.into() });
        }
        number
    }

    fn comment(&mut self, text: &str) {
        let text = self.text(text);
        self.file.comments.push(text);
    }

    fn text(&mut self, text: &str) -> i64 {
        let text = Printable(text).to_string();
        let (number, is_new) = self.strings.of(text.clone());
        self.file.strings.extend(is_new.then_some(text));
        number as i64
    }

    fn finish(mut self) -> File {
        for (locations, mut values) in self.values {
            values.resize(self.file.sample_types.len(), 0);
            self.file.samples.push(Sample { locations, values });
        }
        self.file
    }
}

/// Returns what Go, Pyroscope and Parca call a metric.
fn usual_name(metric: Metric) -> &'static str {
    match metric {
        Metric::Time => "cpu",
        Metric::Allocations => "alloc_objects",
        Metric::Allocated => "alloc_space",
        Metric::LiveBlocks => "inuse_objects",
        Metric::Live => "inuse_space",
        _ => metric.name(),
    }
}

fn signed(amount: u64) -> i64 {
    amount.try_into().unwrap_or(i64::MAX)
}
