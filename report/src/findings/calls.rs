//! Findings about calls that cost more than they need to.

use super::{Evidence, Finding, Phrase, Share};
use crate::Report;
use crate::consumer::Consumer;
use crate::go::is_resumer;
use crate::metrics::Metric;
use crate::numbers::grouped;
use crate::stacks::add_up;
use std::collections::BTreeMap;
use wasm_tally_profile::{FunctionId, Samples, Side};

/// The part of all calls that an indirect call must make.
const HOT_SITE: f64 = 0.05;
/// An indirect call costs about ten instructions, so one in more than this many is under 1%.
const INSTRUCTIONS_PER_CALL: u64 = 1_000;
const MANY_CROSSINGS: u64 = 1_000_000;
const LEAST_HOST_TIME: f64 = 0.05;
/// Fewer crossings count too if they take this much of the time, as system calls do.
const SOME_CROSSINGS: u64 = 10_000;
const MUCH_HOST_TIME: f64 = 0.25;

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
    let caller = Consumer::Function(method.id());
    Some(Finding {
        kind: "single_target",
        share: Share { part: target.count, whole: all_calls(report)?, of: "calls" }
            .at_least(HOT_SITE)?,
        sentence: vec![
            "An indirect call in ".into(),
            Phrase::Function(caller),
            format!(" ran {} times, and always called ", grouped(target.count)).into(),
            Phrase::Function(Consumer::Function((method.module(), target.function))),
            ".".into(),
        ],
        advice: "Call it directly, or let wasm-tally optimize do that.",
        evidence: Evidence::Code(caller, Some(offset)),
    })
}

pub(super) fn crossings(report: &Report<'_>) -> Option<Finding> {
    let counts =
        report.profile.crossings().map_or_else(|| calls_of_imports(report), Iterator::collect);
    let all = counts.values().fold(0, |sum, count| count.saturating_add(sum));
    let (&function, &count) = counts.iter().max_by_key(|each| each.1)?;
    let share = match host_time(report, &counts) {
        Some(time) if all >= MANY_CROSSINGS => time.at_least(LEAST_HOST_TIME)?,
        Some(time) if all >= SOME_CROSSINGS => time.at_least(MUCH_HOST_TIME)?,
        None if all >= MANY_CROSSINGS => {
            Share { part: all, whole: all_calls(report)?.max(all), of: "calls" }
        }
        _ => return None,
    };
    let function = Consumer::Function(function);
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
            Evidence::Callers(function, Samples::TIME)
        } else {
            Evidence::Code(function, None)
        },
    })
}

/// Returns the calls of each import that is the host's.
fn calls_of_imports(report: &Report<'_>) -> BTreeMap<FunctionId, u64> {
    let profile = report.profile;
    // In a component, an import may be another core module's function, and then no sample ends in it.
    let is_of_host = |import| {
        !Consumer::Function(import).is_defined(profile)
            && (profile.module_count() == 1 || report.timing().has(Consumer::Function(import)))
    };
    let calls = profile
        .methods()
        .filter(|method| method.ran())
        .flat_map(|method| report.call_graph().callees(method.id()));
    add_up(calls.copied().filter(|&(callee, _)| is_of_host(callee)))
}

/// Returns the time that went into crossing, and into the imports among `crossed`.
fn host_time(report: &Report<'_>, crossed: &BTreeMap<FunctionId, u64>) -> Option<Share> {
    let samples = Metric::well_sampled(report.profile).and(report.profile.samples())?;
    let is_import = |each: Consumer| {
        matches!(each, Consumer::Function(id) if crossed.contains_key(&id))
            && !each.is_defined(report.profile)
    };
    let in_imports = report.timing().sum(Samples::TIME, is_import, |cost| cost.own).value;
    let Some(javascript) = samples.javascript() else {
        return Some(Share {
            part: in_imports,
            whole: samples.total(Samples::TIME).value,
            of: "time",
        });
    };
    let sides = add_up(javascript.sides().map(|(side, time)| (side == Side::Crossings, time)));
    let whole = sides.values().fold(0, |sum, time| time.saturating_add(sum));
    Some(Share { part: sides.get(&true).copied().unwrap_or(0), whole, of: "time" })
}

/// Returns the calls of all functions, imports included.
fn all_calls(report: &Report<'_>) -> Option<u64> {
    let calls = report.profile.entries()?.saturating_sub(report.profile.resumptions()?);
    Some(calls_of_imports(report).into_values().fold(calls, u64::saturating_add))
}
