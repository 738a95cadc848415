//! A loop's backedges are the runs of its header, less the times that control fell into it.

use super::function::Function;
use crate::{Error, Loop};

pub(super) fn solve(function: &mut Function<'_>) -> Result<Vec<Loop>, Error> {
    let loops: Vec<_> = function.graph.loops().collect();
    let solve = |(fall_in, header): (usize, usize)| {
        let entries = function.arc(function.graph.edge_arc(fall_in))?;
        let before = function.graph.edges[fall_in].from.expect("a loop is entered from a block");
        Ok(Loop {
            offset: function.graph.blocks[before as usize].last,
            entries: function.checked(entries),
            backedges: function.checked(function.arc(header)? - entries),
        })
    };
    loops.into_iter().map(solve).collect()
}
