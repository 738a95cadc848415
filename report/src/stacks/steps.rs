//! Stacks of wasm functions, before they are turned into frames.

use crate::consumer::Consumer;
use wasm_tally_profile::{CallPath, CallPaths, Offset, PathMetric};

/// A node of a tree of calls. It comes after its parent.
pub(crate) struct Step {
    pub consumer: Consumer,
    pub parent: Option<usize>,
    /// A call in the parent that it may have come by.
    pub site: Option<Offset>,
    pub own: u64,
}

/// Returns the call paths that lead to any of `metric`, as steps and as themselves.
pub(crate) fn steps_of(paths: &CallPaths, metric: PathMetric) -> (Vec<Step>, Vec<CallPath<'_>>) {
    let own = |path: CallPath<'_>| path.count(metric).unwrap_or(0);
    let mut is_kept: Vec<bool> = paths.iter_by_site().map(|path| own(path) > 0).collect();
    for path in paths.iter_by_site().rev() {
        path.parent().inspect(|parent| is_kept[parent.position()] |= is_kept[path.position()]);
    }
    let kept: Vec<_> = paths.iter_by_site().filter(|path| is_kept[path.position()]).collect();
    let (mut steps, mut positions) = (Vec::new(), vec![0; is_kept.len()]);
    for &path in &kept {
        let parent = path.parent().map(|parent| positions[parent.position()]);
        positions[path.position()] = steps.len();
        steps.push(Step {
            consumer: path.step().into(),
            parent,
            site: path.site(),
            own: own(path),
        });
    }
    (steps, kept)
}
