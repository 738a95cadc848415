//! The list of metrics. Sorting, gates, comparisons, JSON, the exports and the page all go through it.

use super::{Definition, Unit, labelled, named};
use crate::{Kind, MethodProfile};

/// Takes an entry for each metric, in the order in which they are shown.
macro_rules! metrics {
    ($($(#[$doc:meta])* $metric:ident = $definition:expr,)*) => {
        /// Something that a profile has an amount of. It parses from its [name](Self::name).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Metric {
            $($(#[$doc])* $metric,)*
        }

        impl Metric {
            /// Every metric.
            pub const ALL: &[Self] = &[$(Self::$metric,)*];
            pub(super) const DEFINITIONS: &[Definition] = &[$($definition,)*];
        }
    };
}

metrics! {
    /// Time spent computing, outside probes.
    Time = named("time", Unit::Nanoseconds),
    /// Time spent blocked in the host.
    Waiting = named("waiting", Unit::Nanoseconds),
    /// Time spent in probes, which the program would not have spent without them.
    Probes = labelled("probes", "time in probes", Unit::Nanoseconds),
    /// Branches that the processor mispredicted.
    BranchMisses = named("branch-misses", Unit::Count),
    /// Accesses that missed the last cache.
    CacheMisses = named("cache-misses", Unit::Count),
    /// The processor's cycles.
    Cycles = named("cycles", Unit::Count),
    /// Page faults.
    PageFaults = named("page-faults", Unit::Count),
    /// Instructions executed.
    Instructions = named("instructions", Unit::Count)
        .in_functions(Kind::Edge, MethodProfile::instructions)
        .on_paths(1),
    /// Entries, without [resumptions](MethodProfile::resumptions).
    Calls = named("calls", Unit::Count).in_functions(Kind::Entry, MethodProfile::calls).on_paths(0),
    /// The times that a function's body began.
    Entries = named("entries", Unit::Count).in_functions(Kind::Entry, MethodProfile::entries),
    /// The times that a loop was repeated.
    Backedges = named("backedges", Unit::Count).in_functions(Kind::Backedge, MethodProfile::backedges),
    /// The sum of the bytes that were copied, filled and grown.
    Bytes = named("bytes", Unit::Bytes).in_functions(Kind::Bytes, |each| Some(each.bytes()?.total())),
    /// Bytes moved by `memory.copy` and `memory.init`.
    Copied = labelled("copied", "bytes copied", Unit::Bytes)
        .in_functions(Kind::Bytes, |each| Some(each.bytes()?.copied))
        .on_paths(2),
    /// Bytes set by `memory.fill`.
    Filled = labelled("filled", "bytes filled", Unit::Bytes)
        .in_functions(Kind::Bytes, |each| Some(each.bytes()?.filled))
        .on_paths(3),
    /// Bytes added by `memory.grow`.
    Grown = labelled("grown", "bytes grown", Unit::Bytes)
        .in_functions(Kind::Bytes, |each| Some(each.bytes()?.grown))
        .on_paths(4),
    /// Calls of an allocator that succeeded, and structs and arrays that were made.
    Allocations = named("allocations", Unit::Count).on_paths(5),
    /// The bytes that allocators were asked for.
    Allocated = labelled("allocated", "bytes allocated", Unit::Bytes).on_paths(6),
    /// The blocks that had not been freed when the profile was taken.
    LiveBlocks = labelled("live_blocks", "blocks live", Unit::Count).on_paths(8),
    /// The bytes of those blocks.
    Live = labelled("live", "bytes live", Unit::Bytes).on_paths(7),
    /// The bytes that were live when the most were. In a span, the most that it added.
    Peak = labelled("peak", "bytes at the peak", Unit::Bytes).on_paths(10).of_one_instance(),
    /// The blocks that were freed before any other was allocated.
    Temporary = labelled("temporary", "temporary blocks", Unit::Count).on_paths(11),
    /// The live bytes of the paths on which they rose all through the run.
    Rising = labelled("rising", "bytes that kept rising", Unit::Bytes).on_paths(12),
    /// The [holes](crate::HeapLayout::holes) between blocks, each shared between the two beside it.
    Pinned = labelled("pinned", "bytes of holes", Unit::Bytes).on_paths(13).of_one_instance(),
    /// Structs and arrays, on a path that ends in [their type](crate::FrameId::Object).
    Objects = named("objects", Unit::Count).on_paths(9),
}
