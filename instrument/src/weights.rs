//! Tells a JavaScript host what it needs to count a span's instructions and to find its peak. See `docs/instrumented-modules.md`.

use crate::Error;
use wasm_encoder::{CustomSection, Encode, Section};
use wasm_tally_plan::parts::allocations::Blocks;
use wasm_tally_plan::parts::edges::Edges;
use wasm_tally_plan::parts::paths::{HeapState, Paths};
use wasm_tally_plan::parts::scripts::Scripts;
use wasm_tally_plan::parts::values::Values;
use wasm_tally_profile::{InstructionWeights, ModuleIndex, Plan};

/// `js/runtime/meter.mjs` reads it.
const SECTION: &str = "wasm-tally.weights";
/// `js/runtime/peaks.mjs` reads it.
const HEAP_SECTION: &str = "wasm-tally.heap";

/// Returns the core module `wasm`, which is instrumented, with those sections.
pub(crate) fn append(wasm: Vec<u8>) -> Result<Vec<u8>, Error> {
    let (plan, module) = (Plan::from_instrumented(wasm)?, ModuleIndex(0));
    let (parts, weights) =
        (&plan.module(module).expect("it is a core module").parts, InstructionWeights::new(&plan)?);
    let rows = parts.get::<Values>().map(|values| [values.first_cell, values.confirmation_cell()]);
    let paths = parts.get::<Paths>();
    // The region of scripts lies right before that of paths.
    let scripts = parts.get::<Scripts>().map(|scripts| scripts.first_slot());
    let unread = paths.map(|paths| {
        let end =
            if paths.has_heap() { paths.state(HeapState::Clock) } else { paths.first_point() };
        [scripts.unwrap_or(u32::MAX).min(paths.first_cell), end]
    });
    let heap = paths
        .filter(|_| parts.get::<Blocks>().is_some())
        .map(|paths| [paths.state(HeapState::HighAt), paths.first_record(), paths.record_size()]);
    let first_counter =
        weights.as_ref().and(parts.get::<Edges>()).map_or(0, |edges| edges.first_cell);
    let header =
        [rows, unread].into_iter().flat_map(Option::unwrap_or_default).chain([first_counter]);
    let weights = weights.iter().flat_map(|weights| weights.of_counters(module)).copied();
    let (mut data, mut wasm) = (Vec::new(), plan.wasm().to_vec());
    header.map(i64::from).chain(weights).for_each(|number| number.encode(&mut data));
    CustomSection { name: SECTION.into(), data: data.into() }.append_to(&mut wasm);
    if let Some(heap) = heap {
        let mut data = Vec::new();
        heap.into_iter().for_each(|number| i64::from(number).encode(&mut data));
        CustomSection { name: HEAP_SECTION.into(), data: data.into() }.append_to(&mut wasm);
    }
    Ok(wasm)
}
