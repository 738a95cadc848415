//! How often each source line ran.

use super::original::Original;
use crate::analysis::SourceLine;
use std::collections::{BTreeMap, HashMap};
use wasm_tally_profile::{MethodProfile, Offset};

/// The code of one source line in one function.
#[derive(Default)]
pub(crate) struct LineCode {
    /// Its operators, by rising offset.
    pub operators: Vec<Offset>,
    /// The runs of its most frequent instruction, added up over the places that it was inlined at.
    /// It is `None` if it has no instruction, or edges were not counted.
    pub count: Option<u64>,
}

/// An operator that has a line.
pub(crate) struct Placed {
    pub offset: Offset,
    pub is_counted: bool,
    pub line: SourceLine,
    /// Which inlined copy of the line it is in.
    pub copy: u64,
}

/// Returns the lines of some of a function's `operators`.
pub(crate) fn lines_of(
    original: &Original<'_>,
    method: &MethodProfile,
    operators: impl Iterator<Item = Placed>,
) -> BTreeMap<SourceLine, LineCode> {
    let (mut lines, mut copies) = (BTreeMap::<_, LineCode>::new(), HashMap::new());
    for Placed { offset, is_counted, line, copy } in operators {
        let code = lines.entry(line).or_default();
        code.operators.push(offset);
        // A line that is only a `return` or an `unreachable` has no instruction, but does run.
        if let Some(edges) =
            method.edges().filter(|_| is_counted || original.is_exit(method.module(), offset))
        {
            let (runs, most): (_, &mut u64) =
                (edges.count_at(offset), copies.entry((line, copy)).or_default());
            code.count = Some(code.count.unwrap_or(0).saturating_add(runs.saturating_sub(*most)));
            *most = runs.max(*most);
        }
    }
    lines
}
