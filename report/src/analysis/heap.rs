//! Which functions allocate, once the allocator's own frames are passed over.

use crate::Report;
use crate::numbers::{counted, grouped};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use wasm_tally_plan::parts::allocations::NO_ALLOCATOR;
use wasm_tally_profile::{Counts, FrameId, Kind, Metric, PathCounts, Profile, add_up};

/// Functions of the C library that allocate for their caller.
const GO_BETWEENS: &str = "strdup strndup wcsdup reallocarray asprintf vasprintf getline getdelim fopen fdopen \
    fmemopen open_memstream opendir fdopendir scandir realpath getcwd setenv regcomp tsearch";

/// Each function's own amounts of the metrics of allocations.
pub(crate) struct Allocators(BTreeMap<FrameId, PathCounts>);

impl Allocators {
    pub fn new(report: &Report<'_>) -> Self {
        let (frames, mut passes_on, mut functions) =
            (&report.frames, HashMap::new(), BTreeMap::<_, PathCounts>::new());
        for &metric in Metric::ALL
            .iter()
            .filter(|&&each| each.kind() == Some(Kind::Allocations) && report.has(each))
        {
            report.stacks(metric).inherit(|_, node, outer: Option<&Option<FrameId>>| {
                let id = node.frame.id;
                let passes_on = *passes_on.entry(id).or_insert_with(|| {
                    matches!(id, FrameId::Object(..))
                        || frames.is_library(id)
                        || is_go_between(&frames.name(id))
                });
                let owner = if passes_on { outer.copied().flatten() } else { Some(id) };
                if node.own > 0 {
                    functions.entry(owner.unwrap_or(id)).or_default()[metric].accumulate(&node.own);
                }
                owner
            });
        }
        Self(functions)
    }

    pub fn of(&self, metric: Metric, id: FrameId) -> u64 {
        self.0.get(&id).map_or(0, |counts| counts[metric])
    }

    /// Returns those that have any, the most bytes first.
    pub fn ranked(&self) -> Vec<FrameId> {
        let mut ranked: Vec<_> = self
            .0
            .iter()
            .map(|(&id, counts)| (id, counts[Metric::Allocated], counts[Metric::Allocations]))
            .collect();
        ranked.retain(|&(_, bytes, count)| bytes.max(count) > 0);
        ranked.sort_by_key(|&(_, bytes, count)| Reverse((bytes.max(count), count)));
        ranked.into_iter().map(|each| each.0).collect()
    }
}

impl Report<'_> {
    /// Returns the objects of each type, the most first.
    pub(crate) fn objects(&self) -> Vec<(FrameId, u64)> {
        let paths = self.profile.paths().into_iter().flat_map(|paths| paths.table().nodes());
        let objects = paths.map(|node| (node.frame.id, node.own[Metric::Objects]));
        let mut objects = Vec::from_iter(add_up(objects.filter(|&(_, count)| count > 0)));
        objects.sort_by_key(|&(_, count)| Reverse(count));
        objects
    }

    /// Writes `12 allocations of 300 bytes; 40 bytes live at the end, 200 at the peak`.
    pub(crate) fn describe_heap(&self) -> Option<String> {
        let [count, bytes, live] = [Metric::Allocations, Metric::Allocated, Metric::Live]
            .map(|metric| self.profile.total(metric));
        let count = counted(count?, "allocation", "allocations");
        let bytes = bytes.map(|bytes| format!(" of {}", counted(bytes, "byte", "bytes")));
        let live = match (
            live.map(|live| (live, counted(live, "byte", "bytes"))),
            self.profile.heap()?.peak(),
        ) {
            (None, _) => why_missing(self.profile, Metric::Live),
            // Only a reset or a phase leaves the peak unknown.
            (Some((_, bytes)), None) => {
                format!("since counting began, the paths that grew have {bytes} more live")
            }
            (Some((live, bytes)), Some(peak)) => {
                let whose = if live > peak { " of any one instance" } else { "" };
                format!("{bytes} live at the end, {} at the peak{whose}", grouped(peak))
            }
        };
        Some(format!("{count}{}; {live}", bytes.unwrap_or_default()))
    }
}

/// Zig's C library has them as `c.string.strdup` and so on.
fn is_go_between(name: &str) -> bool {
    let name = name.strip_prefix("c.").and_then(|path| path.rsplit('.').next()).unwrap_or(name);
    // CPython reaches `malloc` through several layers of its own.
    let of_python = ["PyMem_", "PyMem_Raw", "PyObject_"]
        .iter()
        .filter_map(|layer| name.trim_start_matches('_').strip_prefix(layer));
    GO_BETWEENS.split(' ').any(|each| each == name) || { of_python }
        .any(|verb| matches!(verb, "Malloc" | "Calloc" | "Realloc"))
}

/// Says why a profile lacks a `metric` of allocations.
pub(crate) fn why_missing(profile: &Profile, metric: Metric) -> String {
    let Some(heap) = profile.heap() else {
        return "it has no allocations; record it again with --allocations".to_owned();
    };
    match (metric, heap.why_no_live()) {
        _ if profile.paths().is_none_or(|paths| !paths.has(Metric::Allocations)) => {
            NO_ALLOCATOR.to_owned()
        }
        (Metric::Objects, _) => "the module makes no structs or arrays".to_owned(),
        (Metric::Allocated, _) => {
            "the sizes of structs and arrays depend on the engine; pick allocations or objects"
                .to_owned()
        }
        (_, why) => {
            format!("live bytes are not known, because {}", why.unwrap_or("they were not followed"))
        }
    }
}

/// Returns what a reader of the allocations must know.
pub(super) fn heap_warning(profile: &Profile) -> Option<String> {
    let (heap, paths) = (profile.heap()?, profile.paths()?);
    if !paths.has(Metric::Allocations) {
        return Some(NO_ALLOCATOR.to_owned());
    }
    (paths.has(Metric::Live) && heap.deallocators().next().is_none()).then(|| {
        "no function that frees was found, so every block counts as live; if there is one, name it with --allocator free=FUNCTION".to_owned()
    })
}
