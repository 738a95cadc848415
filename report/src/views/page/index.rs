//! What the page needs at once. `js/page/profile/data.mjs` has the types, and says what each field is.

use super::parts::printable;
use super::rows::Rows;
use crate::Report;
use crate::analysis::{Evidence, Finding, Phrase, Unused, file_name, is_resumer};
use crate::numbers::percent;
use crate::views::object;
use serde::Serialize;
use serde_json::Value;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use wasm_tally_profile::{Endings, FrameId, FunctionId, MethodProfile, Metric, ModuleIndex};

const HOT_SPOTS: usize = 8;

pub(super) fn overview<'a>(
    report: &Report<'a>,
    of_scripts: &Report<'a>,
    rows: &Rows,
) -> impl Serialize {
    let profile = report.profile;
    let [loops, sites] = hot_spots(report, rows);
    let name = |function: FunctionId| report.frames.name_in_path(function.into());
    let crossings = report
        .crossings()
        .into_iter()
        .flatten()
        .take(HOT_SPOTS)
        .map(|each| (each.calls, each.direction(), printable(&name(each.function))));
    let callers =
        report.javascript_callers().into_iter().take(HOT_SPOTS).map(|((frames, entry), time)| {
            (time, printable(&[frames, vec![name(entry)]].concat().join(" > ")))
        });
    let binaries =
        report.by_binary(Metric::Instructions).into_iter().zip(report.by_binary(Metric::Time));
    let modules = binaries.map(|((file, instructions), (_, time))| {
        object! {
            file: printable(file),
            instructions: instructions,
            time: time,
        }
    });
    let warnings = of_scripts.warnings().into_iter().chain(report.interpreter_remarks());
    object! {
        title: printable(&file_name(profile)),
        modules: Vec::from_iter(modules),
        has_lines: report.frames.source.is_some() || report.has_sampled_scripts(),
        exact: profile.is_exact(),
        warnings: Vec::from_iter(warnings.map(|each| printable(&each))),
        ending: profile.endings().filter(Endings::are_normal).map(|endings| endings.to_string()),
        defined: profile.methods().count(),
        ran: Unused::of(profile).map(|unused| profile.methods().count() - unused.functions.len()),
        instructions: profile.instructions(),
        entries: profile.total(Metric::Calls),
        time: time(report),
        heap: of_heap(|metric| profile.total(metric)),
        memory: super::memory::describe(of_scripts, rows),
        sides: report.sides(),
        crossings: Vec::from_iter(crossings),
        callers: Vec::from_iter(callers),
        spans: super::spans::rows(report),
        requests: profile.requests().map(|all| (all.count, all.counted())),
        functions: Vec::from_iter(rows.ids.iter().map(|&id| function(report, of_scripts, id))),
        loops: loops,
        sites: sites,
    }
}

pub(super) fn finding(finding: &Finding, rows: &Rows) -> impl Serialize {
    let word = |phrase: &Phrase| match phrase {
        Phrase::Text(text) => Value::from(printable(text)),
        Phrase::Function(id) => Value::from(rows.of(*id)),
    };
    let (view, function, at, metric) = match finding.evidence {
        Evidence::Callers(function, metric) => ("callers", Some(function), None, Some(metric)),
        Evidence::Code(function, at) => ("code", Some(function), at, None),
        Evidence::Functions(metric) => ("functions", None, None, Some(metric)),
        Evidence::Memory => ("memory", None, None, None),
        Evidence::Spans => ("spans", None, None, None),
        Evidence::Unused => ("unused", None, None, None),
    };
    object! {
        share: percent(finding.share.part, finding.share.whole),
        of: format!("of {}", finding.share.of),
        text: Vec::from_iter(finding.sentence.iter().map(word)),
        advice: finding.advice,
        evidence: object! { view: view, row: function.map(|id| rows.of(id)), at: at, metric: metric },
    }
}

/// Returns the amounts of the metrics that are charged to an allocator's caller, if there are any.
fn of_heap(amount: impl Fn(Metric) -> Option<u64>) -> Option<BTreeMap<Metric, u64>> {
    let metrics = Metric::ALL.iter().filter(|metric| metric.is_of_caller());
    let amounts =
        BTreeMap::from_iter(metrics.filter_map(|&metric| Some((metric, amount(metric)?))));
    (!amounts.is_empty()).then_some(amounts)
}

fn time(report: &Report<'_>) -> Option<impl Serialize> {
    let computing =
        Some(report.profile.samples()?.total(Metric::Time)).filter(|time| time.samples > 0)?;

    Some(object! {
        computing: computing.value,
        samples: computing.samples,
        is_enough: report.is_well_sampled(),
        probes: report.whole(Metric::Probes),
        host: report.timing().in_host(report.profile),
        waiting: report.whole(Metric::Waiting),
    })
}

fn function<'a>(report: &Report<'a>, of_scripts: &Report<'a>, id: FrameId) -> impl Serialize {
    let link = match id {
        FrameId::Function((ModuleIndex(0), index)) => index.to_string(),
        FrameId::Function((module, index)) => format!("{module}:{index}"),
        FrameId::Inlined(id) => format!("inlined{}", id.0),
        FrameId::External(id) => format!("external{id}"),
        FrameId::Object(module, ty) => format!("type{module}:{ty}"),
        FrameId::Runtime => "engine".to_owned(),
        other => format!("{other:?}").to_lowercase(),
    };
    let callers = id
        .function()
        .filter(|_| id.is_import(report.profile))
        .map(|import| report.call_graph().callers(import));
    let calls = callers.and_then(|all| all.iter().map(|each| each.1).reduce(u64::saturating_add));
    let kind =
        callers.map(|_| "import").or(report.frames.is_javascript(id).then_some("JavaScript"));
    let (name, full_name) = (report.short_name(id), report.frames.label(id));
    object! {
        id: link,
        name: printable(&name),
        full_name: (full_name != name).then(|| printable(&full_name)),
        about: report.describe(id).as_deref().or(kind).map(printable),
        defined: id.is_defined(report.profile),
        script: id.is_script(report.profile),
        inlined: id.is_inlined(),
        library: report.frames.is_library(id),
        instructions: if id.is_script(report.profile) { of_scripts } else { report }.own(Metric::Instructions, id),
        entries: report.own(Metric::Calls, id).or(calls),
        backedges: report.own(Metric::Backedges, id),
        allocated: of_heap(|metric| of_scripts.own(metric, id).filter(|&own| own > 0)),
    }
}

/// Returns the hottest loops with their mean trips, and the hottest indirect calls with their numbers of targets.
fn hot_spots(report: &Report<'_>, rows: &Rows) -> [Vec<impl Serialize>; 2] {
    let (mut loops, mut sites) = (Vec::new(), Vec::new());
    for (row, id) in rows.ids.iter().enumerate() {
        let Some(method) = id.method(report.profile) else { continue };
        for each in &*report.go.loops(method).unwrap_or_default() {
            loops.push((
                each.iterations(),
                row,
                method,
                each.offset,
                each.mean_trip_count().unwrap_or(0.0),
            ));
        }
        for site in method.call_sites().filter(|_| !is_resumer(method)).unwrap_or_default() {
            sites.push((site.count(), row, method, site.offset(), site.targets().len() as f64));
        }
    }
    let position = |method: &MethodProfile, offset| {
        let (original, frames) = (report.original?, &report.frames);
        let line = frames.innermost(method.id(), original.next_with_line(method, offset)?).0.line?;
        Some(printable(&original.short_line(line)))
    };
    [loops, sites].map(|mut spots| {
        spots.retain(|spot| spot.0 > 0);
        spots.sort_by_key(|spot| Reverse(spot.0));
        let describe = |(count, row, method, at, detail)| {
            object! {
                function: row,
                at: at,
                position: position(method, at),
                count: count,
                detail: detail,
            }
        };
        spots.into_iter().take(HOT_SPOTS).map(describe).collect()
    })
}
