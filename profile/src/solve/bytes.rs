//! The bytes of each site are its counter.

use super::function::{Function, signed};
use crate::Error;
use crate::model::ByteSite;
use wasm_tally_plan::parts::bytes::Bytes;

pub(super) fn solve(function: &mut Function<'_>) -> Result<Vec<ByteSite>, Error> {
    let part = function.part::<Bytes>()?;
    let sums = part.counters.slice(function.position, function.sums.region(part.first_cell));
    let sites = part.counters.slice(function.position, &part.sites).iter().zip(sums);
    Ok(sites
        .map(|(&(offset, operation), &sum)| ByteSite {
            offset,
            operation,
            bytes: function.checked(signed(sum)),
        })
        .collect())
}
