//! Reads a plan of version 1, which is one value with fields for entries, edges and values.

use crate::function::{FunctionPlan, PackedGraph};
use crate::kinds::Kinds;
use crate::layout::Layout;
use crate::module::{ModulePlan, Storage};
use crate::part::{Part, Parts, Placed};
use crate::parts::edges::{CountedArcs, Edges, Placement};
use crate::parts::thresholds::{Limits, Thresholds};
use crate::parts::values::{TargetMap, Values};
use crate::source::Source;
use serde::Deserialize;
use wasm_tally_module::{FunctionIndex, ModuleIndex, Offset};

#[derive(Deserialize)]
struct OldModule<'a> {
    id: u64,
    code_checksum: u32,
    source: Source,
    position: (ModuleIndex, u32),
    kinds: Kinds,
    placement: Placement,
    storage: Storage,
    has_direct_hotness: bool,
    thresholds: Option<Limits>,
    _counters: u32,
    watched_functions: u32,
    _sites: u32,
    ways: u32,
    evicted_rows: u32,
    confirmations: u32,
    targets: TargetMap,
    arrive: Option<FunctionIndex>,
    has_tail_calls: bool,
    imports: Vec<String>,
    #[serde(borrow)]
    functions: Vec<OldFunction<'a>>,
}

#[derive(Deserialize)]
struct OldFunction<'a> {
    name: Option<String>,
    body: (Offset, Offset),
    checksum: u64,
    left_alone: Option<String>,
    _counters: u32,
    sites: u32,
    /// A [`PackedGraph`], and then its [`CountedArcs`].
    graph: &'a [u8],
    splices: &'a [u8],
}

/// Every cell stays where it was: version 1 had the same regions, in this order, and that of the
/// values even without them.
pub(crate) fn migrate(body: &[u8]) -> postcard::Result<ModulePlan> {
    let old: OldModule<'_> = postcard::from_bytes(body)?;
    let sites = old.functions.iter().map(|function| function.sites).collect();
    let (mut functions, mut arcs) = (Vec::new(), Vec::new());
    for OldFunction { name, body, checksum, left_alone, graph, splices, .. } in old.functions {
        let (_, counted) = postcard::take_from_bytes::<PackedGraph>(graph)?;
        arcs.push(postcard::from_bytes::<CountedArcs>(counted)?);
        let (graph, splices) = (graph[..graph.len() - counted.len()].to_vec(), splices.to_vec());
        functions.push(FunctionPlan { name, body, checksum, left_alone, graph, splices });
    }

    let (mut layout, mut parts) = (Layout::default(), Parts::default());
    parts.push(place(Edges::new(old.placement, old.has_direct_hotness, arcs), &mut layout)?);
    if let Some(limits) = old.thresholds {
        parts.push(place(Thresholds { limits, functions: old.watched_functions }, &mut layout)?);
    }
    let OldModule { ways, evicted_rows, confirmations, targets, arrive, .. } = old;
    parts.push(place(
        Values { sites, ways, evicted_rows, confirmations, targets, arrive },
        &mut layout,
    )?);
    Ok(ModulePlan {
        id: old.id,
        code_checksum: old.code_checksum,
        source: old.source,
        position: old.position,
        kinds: old.kinds,
        storage: old.storage,
        cells: layout.cells(),
        has_tail_calls: old.has_tail_calls,
        imports: old.imports,
        functions,
        parts,
    })
}

fn place<P: Part>(part: P, layout: &mut Layout) -> postcard::Result<Placed<P>> {
    Placed::new(part, layout).ok_or(postcard::Error::DeserializeBadEncoding)
}
