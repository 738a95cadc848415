//! The names of what instrumenting adds to a module's exports.

/// What all these names begin with.
#[doc(hidden)]
pub const PREFIX: &str = "wasm-tally:";
/// An `i64` global that identifies the module and its plan.
pub const ID: &str = "wasm-tally:id";
/// An `i32` global: the number of 64-bit cells that hold the counters.
pub const CELLS: &str = "wasm-tally:cells";
/// The memory whose first bytes are the cells, with [`Storage::Memory`](crate::Storage::Memory).
pub const MEMORY: &str = "wasm-tally:memory";
/// A function from a cell's index (`i32`) to its value (`i64`), with
/// [`Storage::Globals`](crate::Storage::Globals) or where only functions are exported.
pub const READ: &str = "wasm-tally:read";
/// The module's start function, if it has one.
pub const START: &str = "wasm-tally:start";
/// A mutable `i64` global that a host sets to zero after a trap, if there is one.
pub const PENDING: &str = "wasm-tally:pending";
/// A table in which a host installs [`SAME_HOOK`] and [`HOT_HOOK`], if there is one.
pub const HOOKS: &str = "wasm-tally:hooks";
/// With call paths, a mutable `i32` global: the path that is running. A host reports it with a trap,
/// and sets it to zero after any call that did not return.
pub const PATH: &str = "wasm-tally:path";
/// With call paths, `() -> i32`: the index of a cell that says how many of the cells after it are in
/// use. A host need not read or save the rest.
pub const EXTENT: &str = "wasm-tally:extent";

/// Where only functions are exported, `() -> i64` in place of [`ID`].
pub const IDENTIFY: &str = "wasm-tally:identify";
/// Where only functions are exported, `() -> i32` in place of [`CELLS`].
pub const LENGTH: &str = "wasm-tally:length";
/// Where only functions are exported, `() -> ()` in place of setting [`PENDING`] to zero.
pub const CLEAR_PENDING: &str = "wasm-tally:clear-pending";
/// Where only functions are exported, `(slot: i32, funcref) -> ()` in place of [`HOOKS`].
pub const SET_HOOK: &str = "wasm-tally:set-hook";
/// Where only functions are exported, `(new: i32) -> i32` sets [`PATH`] and returns what it was.
pub const SWAP_PATH: &str = "wasm-tally:swap-path";

/// The slot of [`HOOKS`] for `(funcref, funcref) -> i32`: are they the same function?
pub const SAME_HOOK: u32 = 0;
/// What [`SAME_HOOK`] returns in place of 1 to promise that no foreign function will take that one's
/// place. The module then need not ask again.
pub const SAME_FOR_GOOD: i32 = 2;
/// The slot of [`HOOKS`] for `(i32, i32) -> ()`: this function's entries (0) or backedges (1)
/// have reached their threshold.
pub const HOT_HOOK: u32 = 1;
