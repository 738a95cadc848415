//! Which functions allocate, once the allocator's own frames are passed over.

use super::stacks::{CallTree, Detail, TreeBuilder};
use crate::Report;
use crate::numbers::{counted, grouped};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use wasm_tally_module::short_name;
use wasm_tally_plan::parts::allocations::NO_ALLOCATOR;
use wasm_tally_profile::{
    BlockCounts, Counts, FrameId, Heap, HeapLayout, Kind, Metric, PathCounts, Profile, add_up,
    total,
};

/// Functions of the C library that allocate for their caller.
const GO_BETWEENS: &str = "strdup strndup wcsdup reallocarray asprintf vasprintf getline getdelim fopen fdopen \
    fmemopen open_memstream opendir fdopendir scandir realpath getcwd setenv regcomp tsearch";

/// Each function's own amounts of the metrics of allocations.
pub(crate) struct Allocators(BTreeMap<FrameId, PathCounts>);

impl Allocators {
    pub fn new(report: &Report<'_>) -> Self {
        let mut functions = BTreeMap::<_, PathCounts>::new();
        let is_held = |&&each: &&Metric| each.kind() == Some(Kind::Allocations) && report.has(each);
        for &metric in Metric::ALL.iter().filter(is_held) {
            let tree = report.stacks(metric);
            for (node, owner) in
                tree.nodes().zip(owners(report, tree)).filter(|each| each.0.own > 0)
            {
                functions.entry(owner).or_default()[metric].accumulate(&node.own);
            }
        }
        Self(functions)
    }

    pub fn of(&self, metric: Metric, id: FrameId) -> u64 {
        self.0.get(&id).map_or(0, |counts| counts[metric])
    }

    /// Returns the one that has the most of `metric`, if any has some, with its amount.
    pub fn leader(&self, metric: Metric) -> Option<(FrameId, u64)> {
        self.amounts(metric).max_by_key(|each| each.1)
    }

    /// Returns each one's amount that is not zero.
    pub fn amounts(&self, metric: Metric) -> impl Iterator<Item = (FrameId, u64)> {
        self.0.iter().map(move |(&id, counts)| (id, counts[metric])).filter(|each| each.1 > 0)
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

/// Returns for each stack the function that its allocations are charged to.
pub(super) fn owners<V>(report: &Report<'_>, tree: &CallTree<V>) -> Vec<FrameId> {
    nearest_callers(report, tree, is_go_between)
}

/// Returns for each stack its innermost function that is not of the standard library, and whose name is not `passed_over`.
fn nearest_callers<V>(
    report: &Report<'_>,
    tree: &CallTree<V>,
    passed_over: fn(&str) -> bool,
) -> Vec<FrameId> {
    let (frames, mut passes_on) = (&report.frames, HashMap::new());
    let found = tree.inherit(|_, node, outer: Option<&Option<FrameId>>| {
        let id = node.frame.id;
        let passes_on = *passes_on.entry(id).or_insert_with(|| {
            matches!(id, FrameId::Object(..))
                || frames.is_library(id)
                || passed_over(&frames.name(id))
        });
        if passes_on { outer.copied().flatten() } else { Some(id) }
    });
    tree.nodes().zip(found).map(|(node, owner)| owner.unwrap_or(node.frame.id)).collect()
}

impl Report<'_> {
    /// If `function` is the program's own wrapper of an allocator, returns the function that it does the most of `metric`
    /// for, with that part and the whole.
    pub(crate) fn main_customer(
        &self,
        metric: Metric,
        function: FrameId,
    ) -> Option<(FrameId, [u64; 2])> {
        let is_wrapper = |name: &str| {
            is_go_between(name)
                || short_name(name)
                    .rsplit([':', '.'])
                    .next()
                    .is_some_and(|last| last.to_lowercase().contains("alloc"))
        };
        let tree = is_wrapper(&self.frames.name(function)).then(|| self.stacks(metric))?;
        let callers = owners(self, tree).into_iter().zip(nearest_callers(self, tree, is_wrapper));
        let own = callers.zip(tree.nodes()).filter(|each| each.0.0 == function);
        let amounts = add_up(own.map(|((_, customer), node)| (customer, node.own)));
        let whole = total(amounts.values().copied());
        let (customer, part) =
            amounts.into_iter().max_by_key(|each| each.1).filter(|each| each.0 != function)?;
        Some((customer, [part, whole]))
    }

    /// Returns the sizes and the reallocations of each function that allocates, the most allocations first.
    pub(crate) fn block_counts(&self) -> Vec<(FrameId, BlockCounts)> {
        let Some(paths) = self.profile.heap().map(Heap::blocks) else { return Vec::new() };
        let mut builder = TreeBuilder::<u64>::new(&self.frames, Detail::Functions);
        let charged = builder.charge(paths, |own| total(own.sizes), Metric::Allocations);
        let owners = owners(self, &builder.tree);
        let counts =
            charged.into_iter().filter_map(|(path, stack)| Some((owners[stack?], paths[path].own)));
        let mut counts = Vec::from_iter(add_up(counts));
        counts.sort_by_key(|(_, own)| Reverse(total(own.sizes)));
        counts
    }

    /// Returns what the calls from JavaScript left live, the most first: the path, the bytes, and whether they are estimated.
    pub(crate) fn leaking_callers(&self) -> Vec<(Vec<String>, u64, bool)> {
        let callers = self.profile.heap().into_iter().flat_map(Heap::callers);
        let callers =
            callers.filter(|each| each.0.entry.is_none_or(|entry| self.shows(entry.into())));
        let mut callers = Vec::from_iter(callers.map(|(caller, live, is_estimated)| {
            let entry = caller.entry.map(|entry| self.frames.name_in_path(entry.into()));
            (Vec::from_iter(caller.frames.iter().cloned().chain(entry)), live, is_estimated)
        }));
        callers.sort_by_key(|each| Reverse(each.1));
        callers
    }

    /// Returns the parts of the memory, each with its bytes and its name.
    pub(crate) fn memory_parts(&self) -> Vec<(u64, &'static str)> {
        let Some(layout) = self.profile.heap().and_then(Heap::layout) else { return Vec::new() };
        let HeapLayout { data, stack, live, overhead, holes, taken, unused, .. } = layout;
        let parts = [
            (data, if stack.is_some() { "data" } else { "data and stack" }),
            (stack.unwrap_or(0), "stack"),
            (live, "live blocks"),
            (overhead.unwrap_or(0), "headers and padding"),
            (holes, if overhead.is_some() { "holes" } else { "holes and headers" }),
            (taken, "taken without an allocator"),
            (unused, "above the highest block"),
        ];
        parts.into_iter().filter(|each| each.0 > 0).collect()
    }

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
        let heap = self.profile.heap()?;
        let live = match (live.map(|live| (live, counted(live, "byte", "bytes"))), heap.peak()) {
            (None, _) => why_missing(self.profile, Metric::Live),
            (Some((_, bytes)), None) if heap.has_handovers() => {
                format!("{bytes} live at the end; {}", why_missing(self.profile, Metric::Peak))
            }
            (Some((_, bytes)), Some(peak)) if heap.is_of_spans() => {
                format!(
                    "the paths that grew have {bytes} more live; one span added at most {}",
                    grouped(peak)
                )
            }
            // Otherwise only a reset or a phase leaves the peak unknown.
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

/// Writes the size classes of the median block and of the largest, as `<= 64`.
pub(crate) fn typical_sizes(counts: &BlockCounts) -> [String; 2] {
    let all = total(counts.sizes);
    [all.div_ceil(2), all].map(|rank| {
        let mut classes = 0..counts.sizes.len();
        let class = classes
            .find(|&class| total(counts.sizes[..=class].iter().copied()) >= rank)
            .unwrap_or(0);
        match BlockCounts::largest_in_class(class) {
            Some(bound) => format!("<= {}", grouped(bound)),
            None => format!("> {}", grouped(BlockCounts::largest_in_class(class - 1).unwrap_or(0))),
        }
    })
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
        (_, Some(why)) => format!("live bytes are not known, because {why}"),
        (Metric::Peak, _) if heap.has_handovers() => {
            "the peak is not known, because threads free each other's blocks".to_owned()
        }
        (Metric::Peak, _) if heap.peak().is_none() => {
            "the peak is not known, because the counting began after the first allocation"
                .to_owned()
        }
        (Metric::Pinned | Metric::Rising, _) if heap.is_of_spans() || heap.peak().is_none() => {
            format!("{metric} is only known for a whole run")
        }
        (Metric::Pinned, _) if profile.total(Metric::Peak).is_some() => {
            "holes are not known, because the memory is shared or nothing was allocated in it"
                .to_owned()
        }
        _ => format!("an earlier release counted it, which had no {metric}; record it again"),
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
