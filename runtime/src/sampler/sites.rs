//! Finds the calls, in the original module, that return addresses stand for.

use super::histogram::{Histogram, Return, SCRIPT};
use crate::Profiler;
use crate::address_map::Compiled;
use std::collections::{BTreeMap, HashMap, HashSet};
use wasm_tally_profile::{Offset, Plan, Profile};
use wasmparser::Operator;

/// Returns the site of each frame in the histogram's stacks that has one.
pub(super) fn find(histogram: &Histogram, profiler: &Profiler) -> HashMap<(u32, Return), Offset> {
    let mut returns = BTreeMap::<u32, Vec<Return>>::new();
    let frames: HashSet<_> = histogram.sited_frames().collect();
    let is_in_wasm = |frame: &(u32, Return)| matches!(frame.1, Return::Native(_) | Return::Go(_));
    for (position, to) in frames.into_iter().filter(is_in_wasm) {
        returns.entry(position).or_default().push(to);
    }
    let callers: Vec<_> =
        returns.keys().map(|&position| histogram.functions[position as usize].clone()).collect();
    let (plan, mut sites) = (&profiler.0.plan, HashMap::new());
    for ((position, returns), spans) in
        returns.into_iter().zip(profiler.0.code.spans(plan, &callers))
    {
        let site = |to| match to {
            Return::Native(address) => {
                spans[..spans.partition_point(|span| span.start.0 <= address)].last()?.offset
            }
            Return::Go(counter) => {
                find_go_call(plan, &histogram.functions[position as usize], counter)
            }
            Return::Nowhere | Return::Script(_) => None,
        };
        sites.extend(returns.into_iter().filter_map(|to| Some(((position, to), site(to)?))));
    }
    sites
}

/// Returns the site of each frame of a script, which is its line.
pub(super) fn find_lines(
    histogram: &Histogram,
    profile: &Profile,
) -> HashMap<(u32, Return), Offset> {
    let frames: HashSet<_> = histogram.sited_frames().collect();
    let line = |frame @ (position, to): (u32, Return)| {
        let Return::Script(offset) = to else { return None };
        let hash = histogram.scripts[(position & !SCRIPT) as usize];
        Some((frame, Offset(profile.find_script_frame(hash, Some(offset))?.1?)))
    };
    frames.into_iter().filter_map(line).collect()
}

/// A call in Go begins by storing its return address, as a constant.
fn find_go_call(plan: &Plan, caller: &Compiled, counter: u64) -> Option<Offset> {
    let body = plan.body(caller.module, caller.function)?;
    let splices = plan.module(caller.module)?.function(caller.function)?.splices().ok()?;
    let operators =
        body.get_operators_reader().ok()?.into_iter_with_offsets().map_while(Result::ok);
    let stores = operators
        .filter(|(operator, _)| *operator == Operator::I64Const { value: counter.cast_signed() });
    let mut places = stores.map(|(_, at)| splices.place((at - body.range().start) as u32));
    places.find(|place| !place.in_probe).map(|place| place.offset)
}
