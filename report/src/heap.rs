//! Which functions allocate, once the allocator's own frames are passed over.

use crate::consumer::Consumer;
use crate::frames::Frames;
use crate::numbers::{counted, grouped};
use crate::stacks::{Detail, TreeBuilder, add_up, steps_of};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use wasm_tally_plan::parts::allocations::NO_ALLOCATOR;
use wasm_tally_profile::{PathMetric, Profile};

/// Functions of the C library that allocate for their caller.
const GO_BETWEENS: &str = "strdup strndup wcsdup reallocarray asprintf vasprintf getline getdelim fopen fdopen \
    fmemopen open_memstream opendir fdopendir scandir realpath getcwd setenv regcomp tsearch";

/// A function's, or the whole profile's. What was not collected is `None`.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Allocated {
    pub count: Option<u64>,
    pub bytes: Option<u64>,
    pub live: Option<u64>,
    pub live_blocks: Option<u64>,
}

impl Allocated {
    const METRICS: [PathMetric; 4] =
        [PathMetric::Allocations, PathMetric::Allocated, PathMetric::Live, PathMetric::LiveBlocks];

    fn new(amount: impl Fn(PathMetric) -> Option<u64>) -> Self {
        let [count, bytes, live, live_blocks] = Self::METRICS.map(amount);
        Self { count, bytes, live, live_blocks }
    }
}

/// The allocations of a profile that has any to count.
#[derive(Clone)]
pub(crate) struct Allocators {
    pub total: Allocated,
    functions: BTreeMap<Consumer, Allocated>,
    /// The objects of each type.
    pub objects: Vec<(Consumer, u64)>,
}

impl Allocators {
    pub fn new(frames: &Frames<'_>) -> Option<Self> {
        let paths = frames.profile.paths().filter(|paths| paths.has(PathMetric::Allocations))?;
        let by_owner = |metric: PathMetric| {
            let mut builder = TreeBuilder::new(frames, Detail::Functions);
            builder.add_whole(&steps_of(paths, metric).0, metric);
            let (mut owners, mut passes_on) = (Vec::<Option<Consumer>>::new(), HashMap::new());
            for node in &builder.tree.nodes {
                let consumer = node.frame.consumer;
                let passes_on = *passes_on.entry(consumer).or_insert_with(|| {
                    frames.is_library(consumer) || is_go_between(&frames.name(consumer))
                });
                owners.push(if passes_on {
                    node.parent.and_then(|parent| owners[parent])
                } else {
                    Some(consumer)
                });
            }
            let amounts = builder.tree.nodes.iter().zip(owners).filter(|(node, _)| node.own > 0);
            (
                metric,
                add_up(
                    amounts.map(|(node, owner)| (owner.unwrap_or(node.frame.consumer), node.own)),
                ),
            )
        };
        let sums: BTreeMap<_, _> = Allocated::METRICS
            .into_iter()
            .filter(|&metric| paths.has(metric))
            .map(by_owner)
            .collect();
        let of = |owner| {
            Allocated::new(|metric| Some(sums.get(&metric)?.get(&owner).copied().unwrap_or(0)))
        };
        let objects = paths.iter().filter_map(|path| {
            Some((Consumer::from(path.step()), path.count(PathMetric::Objects)?))
        });
        let mut objects: Vec<_> =
            add_up(objects.filter(|&(_, count)| count > 0)).into_iter().collect();
        objects.sort_by_key(|&(_, count)| Reverse(count));
        Some(Self {
            total: Allocated::new(|metric| paths.total(metric)),
            functions: sums
                .values()
                .flat_map(BTreeMap::keys)
                .map(|&owner| (owner, of(owner)))
                .collect(),
            objects,
        })
    }

    pub fn of(&self, function: Consumer) -> Allocated {
        let Allocated { count, bytes, live, live_blocks } = self.total;
        let [count, bytes, live, live_blocks] =
            [count, bytes, live, live_blocks].map(|total| total.and(Some(0)));
        self.functions.get(&function).copied().unwrap_or(Allocated {
            count,
            bytes,
            live,
            live_blocks,
        })
    }

    /// Returns those that have any of `amount`, the most first.
    pub fn ranked(&self, amount: fn(&Allocated) -> Option<u64>) -> Vec<(Consumer, Allocated)> {
        let mut ranked: Vec<_> =
            self.functions.iter().map(|(&owner, &each)| (owner, each)).collect();
        ranked.retain(|(_, each)| amount(each) > Some(0));
        ranked.sort_by_key(|(_, each)| Reverse((amount(each), each.count)));
        ranked
    }

    /// Writes `12 allocations of 300 bytes; 40 bytes live at the end, 200 at the peak`.
    pub fn describe(&self, profile: &Profile) -> String {
        let Allocated { count, bytes, live, .. } = self.total;
        let bytes = bytes.map(|bytes| format!(" of {}", counted(bytes, "byte", "bytes")));
        let peak = profile.heap().and_then(|heap| heap.peak()).map(|peak| {
            let whose = if live > Some(peak) { " of any one instance" } else { "" };
            format!(", {} at the peak{whose}", grouped(peak))
        });
        let live = match live {
            // Only a reset or a phase leaves the peak unknown.
            Some(live) if peak.is_none() => format!(
                "since counting began, the paths that grew have {} more live",
                counted(live, "byte", "bytes")
            ),
            Some(live) => format!(
                "{} live at the end{}",
                counted(live, "byte", "bytes"),
                peak.unwrap_or_default()
            ),
            None => why_missing(profile, PathMetric::Live),
        };
        format!(
            "{}{}; {live}",
            counted(count.unwrap_or(0), "allocation", "allocations"),
            bytes.unwrap_or_default()
        )
    }
}

/// Zig's C library has them as `c.string.strdup` and so on.
fn is_go_between(name: &str) -> bool {
    let name = name.strip_prefix("c.").and_then(|path| path.rsplit('.').next()).unwrap_or(name);
    GO_BETWEENS.split(' ').any(|each| each == name)
}

/// Says why a profile lacks a `metric` of allocations.
pub(crate) fn why_missing(profile: &Profile, metric: PathMetric) -> String {
    let Some(heap) = profile.heap() else {
        return "it has no allocations; record it again with --allocations".to_owned();
    };
    match (metric, heap.why_no_live()) {
        _ if profile.paths().is_none_or(|paths| !paths.has(PathMetric::Allocations)) => {
            NO_ALLOCATOR.to_owned()
        }
        (PathMetric::Objects, _) => "the module makes no structs or arrays".to_owned(),
        (PathMetric::Allocated, _) => {
            "the sizes of structs and arrays depend on the engine; pick allocations or objects"
                .to_owned()
        }
        (_, why) => {
            format!("live bytes are not known, because {}", why.unwrap_or("they were not followed"))
        }
    }
}

/// Returns what a reader of the allocations must know.
pub(crate) fn warning(profile: &Profile) -> Option<String> {
    let (heap, paths) = (profile.heap()?, profile.paths()?);
    if !paths.has(PathMetric::Allocations) {
        return Some(NO_ALLOCATOR.to_owned());
    }
    (paths.has(PathMetric::Live) && heap.deallocators().next().is_none()).then(|| {
        "no function that frees was found, so every block counts as live; if there is one, name it with --allocator free=FUNCTION".to_owned()
    })
}
