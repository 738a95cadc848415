//! What is worked out from a profile, before any view or export shows it.

mod boundary;
mod breakdown;
mod call_graph;
mod costs;
mod coverage;
mod findings;
mod flow_view;
mod framing;
mod go;
mod heap;
mod heap_history;
mod libraries;
mod line_counts;
mod linear_stack;
mod lookup;
mod matching;
mod metrics;
mod operators;
mod original;
mod remarks;
mod scripts;
mod spans;
mod stacks;
mod timeline;
mod timing;
mod unused;

pub use costs::{Measure, Sort};
pub use coverage::{Coverage, PathFilter};
pub use framing::{Framing, LibraryFrames};
pub use original::{Original, OriginalSearch, SourceFiles};
pub(crate) use {
    breakdown::{Breakdown, Part},
    call_graph::CallGraph,
    costs::Inclusive,
    coverage::{FileCoverage, Hits},
    findings::{Evidence, Finding, Phrase},
    flow_view::{FlowBlock, FlowLink, FlowView},
    framing::{Callers, Frame, Frames, ScriptFrames, ShortNames},
    go::{GoCode, is_resumer},
    heap::{Allocators, typical_sizes, why_missing},
    heap_history::ShownHistory,
    line_counts::{Placed, lines_of},
    matching::{Matching, paired_binaries, unpaired_binaries},
    metrics::Basis,
    operators::{amounts_by_operator, is_divisible},
    original::SourceLine,
    remarks::{abnormal_endings, describe_cuts, file_name, parts_counted},
    scripts::{ScriptLine, calls_among_scripts, script_calls},
    spans::{SpanRow, Spread, span_nouns, span_remarks},
    stacks::{
        CallTree, Detail, ESTIMATED, LEFT_OUT, TreeBuilder, apportion, own_totals, written_stacks,
    },
    timeline::{BRIDGED_GAP, Doing, Event, EventKind, Place, ShownTimeline, ShownTrack, adjoin},
    timing::{Sampled, Timing},
    unused::{
        Group, Keeper, References, Unused, body_size, is_unused, references, unused_stretches,
    },
};

/// A map whose keys are made of small numbers, for the millions of look-ups that stacks take.
pub(crate) type IdMap<K, V> = std::collections::HashMap<K, V, rustc_hash::FxBuildHasher>;
