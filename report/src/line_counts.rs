//! How often each source line ran.

use crate::Original;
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

/// Returns a function's lines by file and number. Inlined code goes to its own line.
pub(crate) fn lines_of<'a>(
    original: &'a Original<'_>,
    method: &MethodProfile,
) -> BTreeMap<&'a str, BTreeMap<u32, LineCode>> {
    let operators = original.operators(method);
    let mut files = BTreeMap::<&str, BTreeMap<u32, LineCode>>::new();
    let mut copies = HashMap::new();
    for span in original.debug.find_spans(method.body()) {
        let [first, end] = [span.offsets.start, span.offsets.end]
            .map(|bound| operators.partition_point(|&(offset, _)| offset < bound));
        let operators = &operators[first..end.max(first)];
        if operators.is_empty() || span.line == 0 {
            continue;
        }
        let code = files.entry(span.file).or_default().entry(span.line).or_default();
        code.operators.extend(operators.iter().map(|&(offset, _)| offset));

        let Some(edges) = method.edges() else { continue };
        // A line that is only a `return` or an `unreachable` has no instruction, but does run.
        let instructions = operators
            .iter()
            .filter(|&&(offset, is_counted)| is_counted || original.is_exit(offset));
        let Some(runs) = instructions.map(|&(offset, _)| edges.count_at(offset)).max() else {
            continue;
        };
        let inlined_at = if runs == 0 {
            Vec::new()
        } else {
            original.debug.find_frames(operators[0].0).into_iter().skip(1).collect()
        };
        let most: &mut u64 = copies.entry((span.file, span.line, inlined_at)).or_default();
        code.count = Some(code.count.unwrap_or(0).saturating_add(runs.saturating_sub(*most)));
        *most = runs.max(*most);
    }
    files
}
