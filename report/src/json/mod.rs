//! The report as JSON. Its fields are a promise: add to them, never change them.

mod boundary;
mod findings;
mod paths;
mod source;

use crate::Report;
use crate::call_graph::CallGraph;
use crate::consumer::Consumer;
use crate::heap::Allocated;
use crate::report::Named;
use crate::requests::Requests;
use crate::timing::Cost;
use crate::unused::{Unused, size_of};
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};
use wasm_tally_profile::{
    self as profile, ByteCounts, ByteSite, Caveat, EdgeProfile, Ending, FunctionId, FunctionIndex,
    Kinds, ModuleIndex, Offset, Profile, Samples, Shortening, Source,
};

#[derive(Serialize)]
struct Document<'a> {
    exact: bool,
    caveats: &'a [Caveat],
    endings: Option<Vec<Ended<'a>>>,
    stacks_shortened: Option<Shortening>,
    counters: Kinds,
    source: &'a Source,
    totals: Totals<'a>,
    functions: Vec<Function<'a>>,
    host: Vec<HostWork<'a>>,
    paths: Option<paths::Summary>,
    heap: Option<paths::Heap<'a>>,
    inlined: Option<Vec<source::Inlined<'a>>>,
    lines: Option<Vec<source::Line>>,
    phases: Vec<&'a str>,
    requests: Option<Requests<'a>>,
    findings: Vec<findings::Finding>,
    #[serde(flatten)]
    boundary: boundary::Boundary<'a>,
}

#[derive(Serialize)]
pub(crate) struct Ended<'a> {
    #[serde(flatten)]
    ending: &'a Ending,
    runs: u64,
}

pub(crate) fn endings(profile: &Profile) -> Option<Vec<Ended<'_>>> {
    Some(profile.endings()?.iter().map(|(ending, runs)| Ended { ending, runs }).collect())
}

#[derive(Serialize)]
struct Totals<'a> {
    #[serde(flatten)]
    counts: Counts<'a>,
    code_bytes: u64,
    unused_bytes: Option<u64>,
}

#[derive(Serialize)]
struct Counts<'a> {
    entries: Option<u64>,
    resumptions: Option<u64>,
    backedges: Option<u64>,
    instructions: Option<u64>,
    inclusive_instructions: Option<u64>,
    bytes: Option<ByteCounts>,
    allocations: Option<Allocated>,
    #[serde(flatten)]
    sampled: Sampled<'a>,
}

#[derive(Serialize)]
struct Sampled<'a> {
    samples: u64,
    probe_samples: u64,
    total_samples: u64,
    metrics: Option<BTreeMap<&'a str, Metric>>,
}

#[derive(Serialize)]
struct Metric {
    #[serde(rename = "self")]
    own: u64,
    probes: u64,
    total: u64,
}

#[derive(Serialize)]
struct HostWork<'a> {
    module: Option<ModuleIndex>,
    index: Option<FunctionIndex>,
    name: String,
    #[serde(flatten)]
    sampled: Sampled<'a>,
}

#[derive(Serialize)]
struct Neighbour {
    index: FunctionIndex,
    name: String,
    count: u64,
    inclusive_instructions: Option<u64>,
}

#[derive(Serialize)]
struct Function<'a> {
    module: ModuleIndex,
    index: FunctionIndex,
    name: &'a str,
    short_name: String,
    symbol: Option<&'a str>,
    offset: Offset,
    /// In hex, since JavaScript's numbers cannot hold 64 bits.
    checksum: String,
    #[serde(flatten)]
    counts: Counts<'a>,
    callers: Option<Vec<Neighbour>>,
    callees: Option<Vec<Neighbour>>,
    loops: Option<Vec<Loop>>,
    branches: Option<Vec<Branch>>,
    switches: Option<Vec<Switch>>,
    handlers: Option<Vec<Handler>>,
    calls: Option<Vec<Call>>,
    indirect_calls: Option<Vec<IndirectCall>>,
    byte_sites: Option<&'a [ByteSite]>,
    #[serde(flatten)]
    parts: source::Parts,
}

#[derive(Serialize)]
struct Loop {
    offset: Offset,
    entries: u64,
    backedges: u64,
    mean_trip_count: Option<f64>,
}

#[derive(Serialize)]
struct Branch {
    offset: Offset,
    taken: u64,
    not_taken: u64,
}

#[derive(Serialize)]
struct Switch {
    offset: Offset,
    arms: Vec<Arm>,
}

#[derive(Serialize)]
struct Arm {
    label: u32,
    count: u64,
}

#[derive(Serialize)]
struct Handler {
    offset: Offset,
    clause: u32,
    caught: u64,
}

#[derive(Serialize)]
struct Call {
    offset: Offset,
    callee: Option<FunctionIndex>,
    count: u64,
    did_not_return: u64,
}

#[derive(Serialize)]
struct IndirectCall {
    offset: Offset,
    count: u64,
    not_recorded: u64,
    trapped: u64,
    morphism: Option<&'static str>,
    targets: Vec<Target>,
}

#[derive(Serialize)]
struct Target {
    index: FunctionIndex,
    name: String,
    count: u64,
    probability: f64,
}

impl Report<'_> {
    /// Writes the totals and the functions as one JSON object. See `docs/reports.md`.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        self.by_wasm_function().write_document(out, self)
    }

    /// The fields of wasm functions are the same whatever the framing. The others come from `framed`.
    fn write_document(&self, out: &mut dyn Write, framed: &Report<'_>) -> io::Result<()> {
        let (profile, functions) = (self.profile, self.functions());
        let (graph, mut parts) =
            (&CallGraph::of_wasm(profile), source::PartsByFunction::new(framed));
        let all = |metric: &str| {
            let own = self.timing().sum(metric, |_| true, |cost| cost.own);
            Cost {
                own,
                probes: self.timing().sum(metric, |_| true, |cost| cost.probes),
                total: own,
            }
        };
        let document = Document {
            boundary: boundary::Boundary::new(self),
            exact: profile.is_exact(),
            caveats: profile.caveats(),
            endings: endings(profile),
            stacks_shortened: profile.samples().and_then(Samples::shortening),
            counters: profile.kinds(),
            source: profile.source(),
            totals: Totals {
                code_bytes: profile.methods().map(size_of).sum(),
                unused_bytes: Unused::of(profile).map(|unused| unused.bytes),
                counts: Counts {
                    entries: profile.entries(),
                    resumptions: profile.resumptions(),
                    backedges: profile.backedges(),
                    instructions: profile.instructions(),
                    inclusive_instructions: self.inclusive().and(profile.instructions()),
                    bytes: profile.bytes(),
                    allocations: self.allocators().map(|allocators| allocators.total),
                    sampled: sampled(profile, all),
                },
            },
            functions: self
                .cut(&functions)
                .iter()
                .map(|function| self.function(function, graph, parts.take(function.id())))
                .collect(),
            host: self
                .timing()
                .consumers()
                .into_iter()
                .filter(|consumer| !consumer.is_defined(profile))
                .map(|consumer| self.host_work(consumer))
                .collect(),
            paths: profile.paths().map(paths::Summary::new),
            heap: paths::Heap::new(self),
            inlined: framed.frames.shows_inlined().then(|| source::Inlined::all(framed)),
            lines: framed.frames.source.map(|_| source::Line::all(framed)),
            phases: profile.phases().collect(),
            requests: self.requests(),
            findings: findings::Finding::all(framed),
        };
        serde_json::to_writer(&mut *out, &document)?;
        writeln!(out)
    }

    fn host_work(&self, consumer: Consumer) -> HostWork<'_> {
        let (module, index) =
            if let Consumer::Function(import) = consumer { Some(import) } else { None }.unzip();
        HostWork {
            module,
            index,
            name: self.frames.name(consumer),
            sampled: sampled(self.profile, |metric| self.timing().cost(consumer, metric)),
        }
    }

    fn function<'a>(
        &'a self,
        function: &'a Named<'_>,
        graph: &CallGraph,
        parts: source::Parts,
    ) -> Function<'a> {
        let (profile, method, edges) = (self.profile, function.method, function.method.edges());
        let (id, inclusive) = (function.id(), self.inclusive());
        let neighbours = |list: &[(FunctionId, u64)], cost: &dyn Fn(FunctionId) -> Option<u64>| {
            let describe = |&(other @ (module, index), count): &(FunctionId, u64)| Neighbour {
                index,
                name: profile.name(module, index),
                count,
                inclusive_instructions: cost(other),
            };
            edges.map(|_| list.iter().map(describe).collect())
        };
        let sampled = sampled(profile, |metric| {
            self.timing().cost(Consumer::Function(function.id()), metric)
        });
        Function {
            module: method.module(),
            index: method.index(),
            name: &function.name,
            short_name: self.short_name(Consumer::Function(id)),
            parts,
            symbol: method.symbol(),
            offset: method.body().start,
            checksum: format!("{:016x}", method.checksum()),
            counts: Counts {
                entries: method.entries(),
                resumptions: method.resumptions(),
                backedges: method.backedges(),
                instructions: method.instructions(),
                inclusive_instructions: inclusive.zip(edges).map(|(inclusive, _)| inclusive.of(id)),
                bytes: method.bytes(),
                allocations: self.allocators().map(|all| all.of(Consumer::Function(id))),
                sampled,
            },
            callers: neighbours(graph.callers(id), &|caller| inclusive?.of_call(caller, id)),
            callees: neighbours(graph.callees(id), &|callee| inclusive?.of_call(id, callee)),
            loops: method.loops().map(|loops| loops.iter().map(each_loop).collect()),
            branches: edges.map(branches),
            switches: edges.map(switches),
            handlers: edges.map(handlers),
            calls: edges.map(calls),
            byte_sites: method.byte_sites(),
            indirect_calls: method.call_sites().map(|sites| {
                sites.iter().map(|site| indirect_call(profile, method.module(), site)).collect()
            }),
        }
    }
}

fn sampled(profile: &Profile, cost: impl Fn(&str) -> Cost) -> Sampled<'_> {
    let metric = |name| {
        let Cost { own, probes, total } = cost(name);
        (name, Metric { own: own.value, probes: probes.value, total: total.value })
    };
    let time = cost(Samples::TIME);
    Sampled {
        samples: time.own.samples,
        probe_samples: time.probes.samples,
        total_samples: time.total.samples,
        metrics: profile
            .samples()
            .map(|samples| samples.metrics().iter().map(String::as_str).map(metric).collect()),
    }
}

fn each_loop(each: &profile::Loop) -> Loop {
    Loop {
        offset: each.offset,
        entries: each.entries,
        backedges: each.backedges,
        mean_trip_count: each.mean_trip_count(),
    }
}

fn branches(edges: &EdgeProfile) -> Vec<Branch> {
    edges
        .branches()
        .map(|branch| Branch {
            offset: branch.offset,
            taken: branch.taken,
            not_taken: branch.not_taken,
        })
        .collect()
}

fn switches(edges: &EdgeProfile) -> Vec<Switch> {
    let arm = |arm: &profile::SwitchArm| Arm { label: arm.label, count: arm.count };
    edges
        .switches()
        .map(|switch| Switch { offset: switch.offset, arms: switch.arms.iter().map(arm).collect() })
        .collect()
}

fn handlers(edges: &EdgeProfile) -> Vec<Handler> {
    edges
        .handlers()
        .map(|handler| Handler {
            offset: handler.offset,
            clause: handler.clause,
            caught: handler.caught,
        })
        .collect()
}

fn calls(edges: &EdgeProfile) -> Vec<Call> {
    edges
        .calls()
        .map(|call| Call {
            offset: call.offset,
            callee: call.callee,
            count: call.count,
            did_not_return: call.did_not_return,
        })
        .collect()
}

fn indirect_call(profile: &Profile, module: ModuleIndex, site: &profile::CallSite) -> IndirectCall {
    let count = site.count();
    let target = |target: &profile::Target| Target {
        index: target.function,
        name: profile.name(module, target.function),
        count: target.count,
        probability: target.count as f64 / count as f64,
    };
    IndirectCall {
        offset: site.offset(),
        count,
        not_recorded: site.not_recorded(),
        trapped: site.trapped(),
        morphism: site.morphism().map(profile::Morphism::name),
        targets: site.targets().iter().map(target).collect(),
    }
}
