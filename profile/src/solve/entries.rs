//! A function's entries are the runs of its first block.

use super::function::Function;
use crate::Error;

pub(super) fn solve(function: &mut Function<'_>) -> Result<u64, Error> {
    function.count(0)
}
