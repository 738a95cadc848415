//! What the probes of call paths leave for other kinds to build on.

/// What a module has for its call paths.
#[derive(Clone, Copy)]
pub(crate) struct PathTree {
    /// The `i32` global that holds the path which is running.
    pub current: u32,
    /// The helper that finds or makes the record for a step from a path.
    pub enter: u32,
    /// The helper that adds to a cell of a record.
    pub adder: u32,
    /// The helper that takes back the call that an entry counts as, given the record and `per_call`.
    pub take_back: u32,
}
