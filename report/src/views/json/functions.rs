//! What the JSON report says of each function and each line.

use super::{costs, object};
use crate::Report;
use crate::analysis::{Breakdown, CallGraph, Part, SourceLine};
use serde::Serialize;
use wasm_tally_profile::{
    Call, CallSite, FrameId, FunctionId, Loop, MethodProfile, Metric, Morphism, Profile, Target,
};

/// Returns the wasm functions, each with the code that was inlined into it.
pub(super) fn of_wasm<'a>(report: &Report<'a>) -> Vec<impl Serialize> {
    let (profile, plain, graph) =
        (report.profile, report.by_wasm_function(), CallGraph::of_wasm(report.profile));
    let breakdown = report.frames.shows_inlined().then(|| report.breakdown());
    let guests = breakdown.map(Breakdown::inlined_by_host);
    let describe = |&method: &&'a MethodProfile| {
        let (function, id, edges) = (method.id(), FrameId::from(method.id()), method.edges());
        let neighbours = |list: &[(FunctionId, u64)], are_callers: bool| {
            let describe = |&(other, count): &(FunctionId, u64)| {
                let [caller, callee] =
                    if are_callers { [other, function] } else { [function, other] };
                object! {
                    module: other.0,
                    index: other.1,
                    name: profile.name(other.0, other.1),
                    count: count,
                    inclusive_instructions: plain.instructions_of_call(caller, callee),
                }
            };
            edges.map(|_| Vec::from_iter(list.iter().map(describe)))
        };
        let guest = |&(id, part): &(FrameId, Part)| {
            object! {
                name: report.frames.name(id),
                #[serde(flatten)]
                cost: costs::of_part(report, part),
            }
        };
        let own = move |metric: Metric| {
            if metric.is_of_functions() { metric.of(method) } else { plain.own(metric, id) }
        };
        object! {
            module: method.module(),
            index: method.index(),
            name: method.name(),
            short_name: plain.short_name(id),
            symbol: method.symbol(),
            offset: method.body().start,
            // In hex, since JavaScript's numbers cannot hold 64 bits.
            checksum: format!("{:016x}", method.checksum()),
            entries: method.entries(),
            resumptions: method.resumptions(),
            backedges: method.backedges(),
            inclusive_instructions: edges.and_then(|_| plain.inclusive(Metric::Instructions, id)),
            #[serde(flatten)]
            counted: costs::counted(own),
            #[serde(flatten)]
            sampled: costs::sampled(profile, move |metric| plain.timing().cost(id, metric)),
            callers: neighbours(graph.callers(function), true),
            callees: neighbours(graph.callees(function), false),
            #[serde(flatten)]
            places: places(profile, method),
            own: breakdown.map(|breakdown| costs::of_part(report, breakdown.of(id))),
            inlined: guests.as_ref().map(|all| Vec::from_iter(all.get(&function).into_iter().flatten().map(guest))),
        }
    };
    report.layout.cut(&report.functions(|id| report.shows(id))).iter().map(describe).collect()
}

fn places<'a>(profile: &Profile, method: &'a MethodProfile) -> impl Serialize + use<'a> {
    let each_loop = |each: &Loop| {
        object! {
            #[serde(flatten)]
            counts: *each,
            mean_trip_count: each.mean_trip_count(),
        }
    };
    let call = |Call { offset, callee, count, did_not_return, .. }| {
        object! {
            offset: offset,
            callee: callee,
            count: count,
            did_not_return: did_not_return,
        }
    };
    let indirect_call = |site: &CallSite| {
        let count = site.count();
        let target = |target: &Target| {
            object! {
                index: target.function,
                name: profile.name(method.module(), target.function),
                count: target.count,
                probability: target.count as f64 / count as f64,
            }
        };
        object! {
            offset: site.offset(),
            count: count,
            not_recorded: site.not_recorded(),
            trapped: site.trapped(),
            morphism: site.morphism().map(Morphism::name),
            targets: Vec::from_iter(site.targets().iter().map(target)),
        }
    };
    let edges = method.edges();
    object! {
        loops: method.loops().map(|loops| Vec::from_iter(loops.iter().map(each_loop))),
        branches: edges.map(|edges| Vec::from_iter(edges.branches())),
        switches: edges.map(|edges| Vec::from_iter(edges.switches())),
        handlers: edges.map(|edges| Vec::from_iter(edges.handlers())),
        calls: edges.map(|edges| Vec::from_iter(edges.calls().map(call))),
        indirect_calls: method.call_sites().map(|sites| Vec::from_iter(sites.iter().map(indirect_call))),
        byte_sites: method.byte_sites(),
    }
}

/// Returns each function that was inlined, over all its copies.
pub(super) fn inlined(report: &Report<'_>) -> Vec<impl Serialize> {
    let describe = |&id: &FrameId| {
        let (file, line) = report.frames.exported_home(id).unzip();
        object! {
            name: report.frames.name(id),
            short_name: report.short_name(id),
            symbol: report.frames.symbol(id),
            file: file,
            line: line,
            inclusive_instructions: report.inclusive(Metric::Instructions, id),
            #[serde(flatten)]
            counted: costs::counted(move |metric| report.own(metric, id)),
            #[serde(flatten)]
            sampled: costs::sampled(report.profile, move |metric| report.timing().cost(id, metric)),
        }
    };
    let rows = Vec::from_iter(report.rows().into_iter().filter(|id| id.is_inlined()));
    report.layout.cut(&rows).iter().map(describe).collect()
}

pub(super) fn lines(report: &Report<'_>) -> Vec<impl Serialize> {
    let describe = |&(line, owner, part): &(SourceLine, FrameId, Part)| {
        let (file, line) = report.frames.exported(line)?;
        let (function, cost) = (report.frames.name(owner), costs::of_part(report, part));
        Some(object! { file: file, line: line, function: function, #[serde(flatten)] cost: cost })
    };
    report.layout.cut(&report.lines()).iter().filter_map(describe).collect()
}
