//! The targets of each indirect call, and how many of its calls have none on record.

use super::function::{Function, clamped, signed};
use super::sums::Stop;
use crate::{CallSite, Error, FunctionIndex, Offset, Target, total};
use wasm_tally_module::Callee;
use wasm_tally_plan::parts::values::{TargetMap, Values};

pub(super) fn solve(function: &mut Function<'_>) -> Result<Vec<CallSite>, Error> {
    let values = function.part::<Values>()?;
    let blocks = function.graph.blocks.iter().enumerate();
    let calls: Vec<_> = blocks
        .filter_map(|(number, block)| {
            Some((number, block.last, block.terminator.indirect_callee()?))
        })
        .collect();
    let sites = values.sites.of(function.position).zip(calls);
    sites.map(|(site, call)| solve_site(function, &values.targets, site, call)).collect()
}

fn solve_site(
    function: &mut Function<'_>,
    targets: &TargetMap,
    site: u32,
    (block, offset, callee): (usize, Offset, Callee),
) -> Result<CallSite, Error> {
    let mut rows: Vec<_> = (function.sums.rest.rows.range((site, 0)..=(site, u32::MAX)))
        .filter_map(|(&(_, key), &count)| {
            Some(Target { function: targets.resolve(callee, key)?, count: clamped(signed(count)) })
        })
        .collect();

    let (mut executed, mut trapped) = (function.arc(block)?, 0);
    for &(stop, count) in &function.stops {
        match stop {
            Stop::Cut(cut) if cut.block as usize == block => executed -= count,
            Stop::FailedCall { offset: failed, overflowed } if failed == offset => {
                trapped += count;
                // A slot is recorded before the call, so before its callee can overflow.
                if let Some(target) = overflowed.filter(|_| targets.fixed_table(callee).is_some()) {
                    retract(&mut rows, target, clamped(count));
                }
            }
            _ => {}
        }
    }
    let recorded = total(rows.iter().map(|row| row.count));
    let not_recorded = function.checked(executed - trapped - i128::from(recorded));
    Ok(CallSite::new(offset, rows, not_recorded, clamped(trapped)))
}

fn retract(rows: &mut [Target], function: FunctionIndex, mut count: u64) {
    for row in rows.iter_mut().filter(|row| row.function == function) {
        let taken = count.min(row.count);
        row.count -= taken;
        count -= taken;
    }
}
