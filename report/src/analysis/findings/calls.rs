//! Findings about calls that cost more than they need to.

use super::{Evidence, Finding, Gauge, Phrase, Share};
use crate::Report;
use crate::analysis::is_resumer;
use crate::numbers::{counted, grouped};
use std::collections::BTreeMap;
use wasm_tally_profile::{FrameId, FunctionId, Metric, Side, add_up, total};

/// The part of all calls that an indirect call must make.
const HOT_SITE: f64 = 0.05;
/// An indirect call costs about ten instructions, so one in more than this many is under 1%.
const INSTRUCTIONS_PER_CALL: u64 = 1_000;
const MANY_CROSSINGS: u64 = 1_000_000;
const LEAST_HOST_TIME: f64 = 0.05;
/// Fewer crossings count too if they take this much of the time, as system calls do.
const SOME_CROSSINGS: u64 = 10_000;
const MUCH_HOST_TIME: f64 = 0.25;
/// A call that takes more nanoseconds than this is slow for its work, and not for its crossing.
const LONGEST_CROSSING: u64 = 100_000;

pub(super) fn single_target(report: &Report<'_>) -> Option<Finding> {
    let profile = report.profile;
    let methods = profile.methods().filter(|method| !is_resumer(method));
    let sites = methods.flat_map(|method| {
        method.call_sites().unwrap_or_default().iter().map(move |site| (method, site))
    });
    let single = sites.filter_map(|(method, site)| {
        Some((method, site.offset(), site.top_target().filter(|top| top.count == site.count())?))
    });
    let (method, offset, target) = single.max_by_key(|(.., target)| target.count)?;
    (target.count >= profile.instructions()? / INSTRUCTIONS_PER_CALL).then_some(())?;
    let caller = FrameId::Function(method.id());
    Some(Finding {
        kind: "single_target",
        share: Share { part: target.count, whole: all_calls(report)?, of: "calls" }
            .at_least(HOT_SITE)?,
        sentence: vec![
            "An indirect call in ".into(),
            Phrase::Function(caller),
            format!(" ran {} times, and always called ", grouped(target.count)).into(),
            Phrase::Function(FrameId::Function((method.module(), target.function))),
            ".".into(),
        ],
        advice: "Call it directly, or let wasm-tally optimize do that.",
        evidence: Evidence::Code(caller, Some(offset)),
    })
}

pub(super) fn crossings(report: &Report<'_>) -> Option<Finding> {
    let counts =
        report.profile.crossings().map_or_else(|| calls_of_imports(report), Iterator::collect);
    let all = total(counts.values().copied());
    let (&function, &count) = counts.iter().max_by_key(|each| each.1)?;
    let share = match host_time(report) {
        Some(time) if all >= MANY_CROSSINGS => time.at_least(LEAST_HOST_TIME)?,
        Some(time) if all >= SOME_CROSSINGS => time.at_least(MUCH_HOST_TIME)?,
        None if all >= MANY_CROSSINGS => {
            Share { part: all, whole: all_calls(report)?.max(all), of: "calls" }
        }
        _ => return None,
    };
    let function = FrameId::Function(function);
    let has_stacks = !function.is_defined(report.profile) && report.timing().has(function);
    let which = if count == all { "all".to_owned() } else { format!("{} of them", grouped(count)) };
    Some(Finding {
        kind: "crossings",
        share,
        sentence: vec![
            format!(
                "The program crosses between wasm and its host {} times, {which} to call ",
                grouped(all)
            )
            .into(),
            Phrase::Function(function),
            ".".into(),
        ],
        advice: "Buffer the data, or pass more in each call.",
        evidence: if has_stacks {
            Evidence::Callers(function, Metric::Time.name())
        } else {
            Evidence::Code(function, None)
        },
    })
}

/// Names the caller of an import whose few calls take much of the time.
pub(super) fn costly_import(report: &Report<'_>) -> Option<Finding> {
    let costly = import_calls(report)?.into_iter().filter(ImportCalls::are_costly);
    let ImportCalls { caller, import, count, time } = costly.max_by_key(|each| each.time)?;
    let whole = report.whole(Metric::Time);
    Some(Finding {
        kind: "costly_import",
        share: Share { part: time, whole, of: "time" }.at_least(MUCH_HOST_TIME)?,
        sentence: vec![
            Phrase::Function(caller.into()),
            format!(" makes {} of ", counted(count, "call", "calls")).into(),
            Phrase::Function(import.into()),
            ", whose work is outside this module.".into(),
        ],
        advice: "Ask less of it, or profile the code behind it.",
        evidence: Evidence::Callers(import.into(), Metric::Time.name()),
    })
}

/// One function's calls of one import.
struct ImportCalls {
    caller: FunctionId,
    import: FunctionId,
    count: u64,
    time: u64,
}

impl ImportCalls {
    fn are_costly(&self) -> bool {
        self.time.checked_div(self.count) > Some(LONGEST_CROSSING)
    }
}

/// Returns nothing unless there are enough samples. The time is without that of any callbacks.
fn import_calls(report: &Report<'_>) -> Option<Vec<ImportCalls>> {
    let tree = Gauge::of_time(report.by_wasm_function())?.tree;
    let calls = tree.inherit(|_, node, outer| match node.frame.id {
        id if id.is_import(report.profile) => {
            tree[node.parent?].frame.id.function().zip(id.function())
        }
        FrameId::Function(_) => None,
        _ => *outer?,
    });
    let times = tree.iter().filter_map(|(stack, node)| Some((calls[stack]?, node.own)));
    let describe = |((caller, import), time)| {
        let calls = report.call_graph().callees(caller).iter().find(|each| each.0 == import);
        ImportCalls { caller, import, count: calls.map_or(0, |each| each.1), time }
    };
    Some(add_up(times).into_iter().map(describe).collect())
}

/// Returns the calls of each import that is the host's.
fn calls_of_imports(report: &Report<'_>) -> BTreeMap<FunctionId, u64> {
    let profile = report.profile;
    // In a component, an import may be another core module's function, and then no sample ends in it.
    let is_of_host = |import| {
        !FrameId::Function(import).is_defined(profile)
            && (profile.module_count() == 1 || report.timing().has(FrameId::Function(import)))
    };
    let calls = profile
        .methods()
        .filter(|method| method.ran())
        .flat_map(|method| report.call_graph().callees(method.id()));
    add_up(calls.copied().filter(|&(callee, _)| is_of_host(callee)))
}

/// Returns the time that went into crossing, and into short calls of imports.
fn host_time(report: &Report<'_>) -> Option<Share> {
    let calls = import_calls(report)?;
    let Some(javascript) = report.javascript() else {
        let short = calls.into_iter().filter(|each| !each.are_costly());
        let part = total(short.map(|each| each.time));
        return Some(Share { part, whole: report.whole(Metric::Time), of: "time" });
    };
    let sides = add_up(javascript.sides().map(|(side, time)| (side == Side::Crossings, time)));
    let whole = total(sides.values().copied());
    Some(Share { part: sides.get(&true).copied().unwrap_or(0), whole, of: "time" })
}

/// Returns the calls of all functions, imports included.
fn all_calls(report: &Report<'_>) -> Option<u64> {
    let calls = report.profile.entries()?.saturating_sub(report.profile.resumptions()?);
    Some(calls_of_imports(report).into_values().fold(calls, u64::saturating_add))
}
