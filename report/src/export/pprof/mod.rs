//! pprof's format: a protocol buffer, compressed with gzip.

mod limits;

use super::{Names, Numbering};
use crate::consumer::Consumer;
use crate::metrics::Metric;
use crate::original::SourceLine;
use crate::stacks::{Detail, ESTIMATED, LEFT_OUT};
use crate::{Error, Report};
use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;
use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};
use wasm_tally_module::Printable;
use wasm_tally_profile::{PathMetric, Samples};

/// The fields of `perftools.profiles.Profile` that are used. Texts are positions in `strings`.
#[derive(Message)]
struct File {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "3")]
    mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(int64, tag = "9")]
    time_nanos: i64,
    #[prost(int64, tag = "10")]
    duration_nanos: i64,
    #[prost(message, optional, tag = "11")]
    period_type: Option<ValueType>,
    #[prost(int64, tag = "12")]
    period: i64,
    #[prost(int64, repeated, tag = "13")]
    comments: Vec<i64>,
    #[prost(int64, tag = "14")]
    default_sample_type: i64,
}

#[derive(Clone, Message)]
struct ValueType {
    #[prost(int64, tag = "1")]
    name: i64,
    #[prost(int64, tag = "2")]
    unit: i64,
}

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(int64, tag = "5")]
    file: i64,
    #[prost(bool, tag = "7")]
    has_functions: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    mapping: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
    #[prost(int64, tag = "2")]
    line: i64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(int64, tag = "2")]
    name: i64,
    #[prost(int64, tag = "4")]
    file: i64,
    #[prost(int64, tag = "5")]
    start_line: i64,
}

const THE_MAPPING: u64 = 1;

impl Report<'_> {
    /// Writes a profile for `go tool pprof`, Pyroscope or Parca, with a sample type for each metric.
    ///
    /// # Errors
    ///
    /// Fails if the profile has neither samples nor edge counts, or if `out` fails.
    pub fn write_pprof(&self, out: &mut dyn Write) -> Result<(), Error> {
        let mut builder = Builder::new(self);
        Metric::some_in(self.profile)?.into_iter().for_each(|metric| builder.add_metric(metric));
        write_compressed(&builder.finish(), out)
    }

    /// Writes one of a series of pprof profiles. All have the same sample types, whatever happened in
    /// each, and stay within the limits that Pyroscope has by default.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_pprof_period(&self, out: &mut dyn Write) -> Result<(), Error> {
        let mut builder = Builder::new(self);
        Metric::constant_in(self.profile).for_each(|metric| builder.add_metric(metric));
        let mut file = builder.finish();
        limits::keep_within(&mut file);
        write_compressed(&file, out)
    }
}

fn write_compressed(file: &File, out: &mut dyn Write) -> Result<(), Error> {
    let mut compressed = GzEncoder::new(out, Compression::default());
    compressed.write_all(&file.encode_to_vec())?;
    compressed.finish()?;
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Frame {
    Consumer(Consumer),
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
        let file = builder.text(&report.file_name());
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

    fn add_metric(&mut self, metric: Metric<'_>) {
        let profile = self.report.profile;
        let name = usual_name(metric);
        let unit = metric.unit().name();
        let sample_type = ValueType { name: self.text(name), unit: self.text(unit) };
        if self.file.period_type.is_none() && metric.name() != Samples::WAITING {
            self.file.default_sample_type = sample_type.name;
            self.file.period_type = Some(sample_type.clone());
            self.file.period = signed(metric.period(profile));
        }
        self.file.sample_types.push(sample_type);

        if let Some(counted) = metric.counted() {
            let how = match (metric.is_estimated(), &counted.by_function) {
                (true, _) => {
                    "flat counts are exact, cumulative ones are estimated; --paths makes them exact"
                }
                (false, Some(_)) => {
                    "stacks are exact, and so are lines; a stack's division among lines and inlined functions is by their shares"
                }
                (false, None) => "stacks are exact",
            };
            self.comment(&format!("{name}: {how}"));
        }
        for (stack, amount) in self.report.tree(metric, Detail::Lines).stacks(metric.reach()) {
            let frames = stack.into_iter().map(|each| {
                each.map_or((Frame::Label(LEFT_OUT), None), |frame| {
                    (Frame::Consumer(frame.consumer), frame.line)
                })
            });
            let frames: Vec<_> = frames
                .chain(metric.is_estimated().then_some((Frame::Label(ESTIMATED), None)))
                .collect();
            let wasm_frames = frames.split_inclusive(|(frame, _)| {
                !matches!(frame, Frame::Consumer(Consumer::Inlined(_)))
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
            let (file, line) = line.and_then(|line| self.report.exported(line)).unzip();
            let function = self.function(frame, file);
            let line = line.map_or(self.file.functions[function].start_line, i64::from);
            *self.lines.entry(place).or_insert((function, line))
        })
    }

    /// Returns the entry for the code of `frame` that is in `file`, by default its own.
    fn function(&mut self, frame: Frame, file: Option<String>) -> usize {
        let (home, start_line) = self.homes.entry(frame).or_insert_with(|| match frame {
            Frame::Consumer(consumer) => self.report.home_of(consumer).unwrap_or_default(),
            Frame::Label(_) => Default::default(),
        });
        let other = file.filter(|file| file != home);
        let (number, is_new) = self.functions.of((frame, other.clone()));
        if is_new {
            let (file, line) = other.map_or((home.clone(), *start_line), |file| (file, 0));
            let name = match frame {
                Frame::Consumer(consumer) => self.names.of(consumer).to_owned(),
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
fn usual_name(metric: Metric<'_>) -> &str {
    match metric.counted().map(|counted| counted.id) {
        Some(PathMetric::Allocations) => "alloc_objects",
        Some(PathMetric::Allocated) => "alloc_space",
        Some(PathMetric::LiveBlocks) => "inuse_objects",
        Some(PathMetric::Live) => "inuse_space",
        _ if metric.name() == Samples::TIME => "cpu",
        _ => metric.name(),
    }
}

fn signed(amount: u64) -> i64 {
    amount.try_into().unwrap_or(i64::MAX)
}
