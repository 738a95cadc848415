//! What the page needs at once. `page/profile/data.mjs` has the same types.

use super::findings::Shown;
use super::parts::{Offered, printable};
use super::rows::Rows;
use crate::Report;
use crate::consumer::Consumer;
use crate::go::is_resumer;
use crate::heap::{Allocated, Allocators, why_missing};
use crate::metrics::Metric;
use crate::requests::Cost;
use crate::unused::Unused;
use serde::Serialize;
use std::cmp::Reverse;
use wasm_tally_profile::{Endings, PathMetric, Samples};

const HOT_SPOTS: usize = 8;

#[derive(Serialize)]
pub(super) struct Index {
    #[serde(flatten)]
    layout: Layout,
    has_lines: bool,
    exact: bool,
    warnings: Vec<String>,
    /// How the runs ended, if they all did so normally.
    ending: Option<String>,
    defined: usize,
    /// Absent unless entries were counted.
    ran: Option<usize>,
    instructions: Option<u64>,
    entries: Option<u64>,
    time: Option<Time>,
    heap: Option<Heap>,
    /// Each share of the threads' time, with a phrase for it.
    sides: Vec<(String, &'static str)>,
    /// Calls, direction and function.
    crossings: Vec<(u64, &'static str, String)>,
    /// Time, and the frames that lead into the module.
    callers: Vec<(u64, String)>,
    /// The method and route, for display, with their cost.
    routes: Vec<(String, Cost)>,
    requests: Option<u64>,
    functions: Vec<Function>,
    loops: Vec<HotSpot>,
    sites: Vec<HotSpot>,
}

/// What the index says of the page's other parts.
#[derive(Serialize)]
pub(super) struct Layout {
    /// The default first.
    pub metrics: Vec<Offered>,
    pub findings: Vec<Shown>,
    /// Whether library code is folded at first, if there is any.
    pub folded: Option<bool>,
    /// For each chunk of details, the position after its last function.
    pub chunks: Vec<usize>,
}

#[derive(Serialize)]
struct Time {
    computing: u64,
    samples: u64,
    is_enough: bool,
    probes: u64,
    host: u64,
    waiting: u64,
}

#[derive(Serialize)]
struct Heap {
    #[serde(flatten)]
    total: Allocated,
    peak: Option<u64>,
    why_no_live: Option<String>,
}

#[derive(Serialize)]
struct Function {
    /// Its part of a link.
    id: String,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    full_name: Option<String>,
    about: Option<String>,
    defined: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    inlined: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    library: bool,
    instructions: Option<u64>,
    entries: Option<u64>,
    backedges: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    allocated: Option<Allocated>,
}

/// A loop or an indirect call.
#[derive(Serialize)]
struct HotSpot {
    function: usize,
    at: u32,
    position: Option<String>,
    count: u64,
    /// The mean trips, or the number of targets.
    detail: f64,
}

impl Index {
    pub fn new(report: &Report<'_>, rows: &Rows, layout: Layout) -> Self {
        let profile = report.profile;
        let (loops, sites) = hot_spots(report, rows);
        let (requests, routes) =
            report.requests().map(|each| (each.all.count, each.routes)).unzip();
        let name = |function| report.frames.name_in_path(Consumer::Function(function));
        let crossings = report.crossings().into_iter().flatten().take(HOT_SPOTS);
        let callers =
            report.javascript_callers().into_iter().take(HOT_SPOTS).map(|(frames, entry, time)| {
                (time, printable(&[frames, &[name(entry)]].concat().join(" > ")))
            });
        Self {
            layout,
            has_lines: report.frames.source.is_some(),
            exact: profile.is_exact(),
            warnings: report.warnings().iter().map(|each| printable(each)).collect(),
            ending: profile
                .endings()
                .filter(Endings::are_normal)
                .map(|endings| endings.to_string()),
            defined: profile.methods().count(),
            ran: Unused::of(profile)
                .map(|unused| profile.methods().count() - unused.functions.len()),
            instructions: profile.instructions(),
            entries: profile
                .entries()
                .zip(profile.resumptions())
                .map(|(all, resumed)| all.saturating_sub(resumed)),
            time: time(report),
            sides: report.sides(),
            crossings: crossings
                .map(|each| (each.calls, each.direction(), printable(&name(each.function))))
                .collect(),
            callers: callers.collect(),
            routes: routes
                .into_iter()
                .flatten()
                .map(|each| (printable(&format!("{} {}", each.method, each.route)), each.cost))
                .collect(),
            requests,
            heap: report.allocators().map(|Allocators { total, .. }| Heap {
                total: *total,
                peak: profile.heap().and_then(|heap| heap.peak()),
                why_no_live: total
                    .live
                    .is_none()
                    .then(|| printable(&why_missing(profile, PathMetric::Live))),
            }),
            functions: rows.consumers.iter().map(|&consumer| function(report, consumer)).collect(),
            loops,
            sites,
        }
    }
}

fn time(report: &Report<'_>) -> Option<Time> {
    let samples = report.profile.samples()?;
    let computing = Some(samples.total(Samples::TIME)).filter(|time| time.samples > 0)?;
    let (probes, host) = report.timing().probes_and_host(report.profile);
    let waiting = samples.total(Samples::WAITING).value;
    let is_enough = Metric::well_sampled(report.profile).is_some();
    Some(Time {
        computing: computing.value,
        samples: computing.samples,
        is_enough,
        probes,
        host,
        waiting,
    })
}

fn function(report: &Report<'_>, consumer: Consumer) -> Function {
    let method = consumer.method(report.profile);
    let (id, calls) = match consumer {
        Consumer::Function(id @ (module, index)) => {
            let callers = report.call_graph().callers(id).iter();
            let calls = callers.map(|&(_, count)| count).reduce(u64::saturating_add);
            (if module.0 == 0 { index.to_string() } else { format!("{module}:{index}") }, calls)
        }
        Consumer::Inlined(id) => (format!("inlined{}", id.0), None),
        Consumer::Runtime => ("engine".to_owned(), None),
        Consumer::Host => ("host".to_owned(), None),
        Consumer::Compiling => ("compiling".to_owned(), None),
        Consumer::Cut => ("cut".to_owned(), None),
        Consumer::Object(module, ty) => (format!("type{module}:{ty}"), None),
    };
    let is_import = method.is_none() && matches!(consumer, Consumer::Function(_));
    let about = report.describe(consumer).or(is_import.then(|| "import".to_owned()));
    let (name, figures) = (report.short_name(consumer), report.figures(consumer));
    Function {
        id,
        name: printable(&name),
        full_name: Some(report.frames.label(consumer))
            .filter(|full| *full != name)
            .as_deref()
            .map(printable),
        about: about.as_deref().map(printable),
        defined: consumer.is_defined(report.profile),
        inlined: consumer.is_inlined(),
        library: report.frames.is_library(consumer),
        instructions: figures.instructions,
        entries: if method.is_some() { figures.calls } else { calls },
        backedges: figures.backedges,
        allocated: report.allocators().map(|all| all.of(consumer)),
    }
}

fn hot_spots(report: &Report<'_>, rows: &Rows) -> (Vec<HotSpot>, Vec<HotSpot>) {
    let (mut loops, mut sites) = (Vec::new(), Vec::new());
    for (function, consumer) in rows.consumers.iter().enumerate() {
        let Some(method) = consumer.method(report.profile) else { continue };
        for each in &*report.go.loops(method).unwrap_or_default() {
            let trips = each.mean_trip_count().unwrap_or(0.0);
            loops.push((each.iterations(), function, method, each.offset, trips));
        }
        for site in method.call_sites().filter(|_| !is_resumer(method)).unwrap_or_default() {
            sites.push((
                site.count(),
                function,
                method,
                site.offset(),
                site.targets().len() as f64,
            ));
        }
    }
    let hottest = [loops, sites].map(|mut spots| {
        spots.retain(|spot| spot.0 > 0);
        spots.sort_by_key(|spot| Reverse(spot.0));
        let described = spots.into_iter().map(|(count, function, method, offset, detail)| {
            let position = report.original.and_then(|original| {
                Some(
                    original.short_line(
                        report
                            .frames
                            .innermost(method.id(), original.next_with_line(method, offset)?)
                            .0
                            .line?,
                    ),
                )
            });
            let position = position.as_deref().map(printable);
            HotSpot { function, at: offset.0, position, count, detail }
        });
        described.take(HOT_SPOTS).collect()
    });
    hottest.into()
}
