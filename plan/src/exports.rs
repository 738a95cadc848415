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
/// Where call paths can cross instances, a table in which a host installs [`JOIN_LINK`] and [`LEAVE_LINK`].
pub const LINKS: &str = "wasm-tally:links";
/// With spans, a mutable `i32` global that only the host sets. It has the number of calls that are reported and have
/// not ended and, of the innermost, one more than its mark and [`SPAN_IS_OUTERMOST`]. A call of that same mark is not reported.
pub const SPAN: &str = "wasm-tally:span";
/// Where live blocks are followed, `() -> i32`: the index of a cell that is zero, or else is the index of the
/// first of some further cells that a host should save. The next cell says how many those are.
pub const BLOCKS: &str = "wasm-tally:blocks";
/// Where live blocks are followed, `() -> ()`: begins a new search for the most that are live at once. A host calls it at each end of a span.
pub const CLEAR_HIGH: &str = "wasm-tally:clear-high";
/// Where live blocks are followed, `(i32) -> ()`: the host's number for the caller of what runs next, below 4,096, or else 0.
/// The 5 bits above that are the logarithm of how many calls this one stands for.
pub const SET_CALLER: &str = "wasm-tally:set-caller";
/// Where those blocks are in a shared memory, a table in which a host installs [`CLOCK_HOOK`].
pub const CLOCK: &str = "wasm-tally:clock";

/// Where only functions are exported, `() -> i64` in place of [`ID`].
pub const IDENTIFY: &str = "wasm-tally:identify";
/// Where only functions are exported, `() -> i32` in place of [`CELLS`].
pub const LENGTH: &str = "wasm-tally:length";
/// Where only functions are exported, `() -> ()` in place of setting [`PENDING`] to zero.
pub const CLEAR_PENDING: &str = "wasm-tally:clear-pending";
/// Where only functions are exported, `(slot: i32, funcref) -> ()` in place of [`HOOKS`].
pub const SET_HOOK: &str = "wasm-tally:set-hook";
/// Where only functions are exported, `(slot: i32, funcref) -> ()` in place of [`LINKS`].
pub const SET_LINK: &str = "wasm-tally:set-link";
/// Where only functions are exported, `(slot: i32, funcref) -> ()` in place of [`CLOCK`].
pub const SET_CLOCK: &str = "wasm-tally:set-clock";
/// Where only functions are exported, `(new: i32) -> i32` sets [`PATH`] and returns what it was.
pub const SWAP_PATH: &str = "wasm-tally:swap-path";
/// Where only functions are exported, `(i32) -> ()` in place of setting [`SPAN`].
pub const SET_SPAN: &str = "wasm-tally:set-span";

/// In a module that writes its own dump, the only added export. It is an identifier, so that any language can call it.
pub const DUMP: &str = "wasm_tally_dump";

/// The slot of [`HOOKS`] for `(funcref, funcref) -> i32`: are they the same function?
pub const SAME_HOOK: u32 = 0;
/// What [`SAME_HOOK`] returns in place of 1 to promise that no foreign function will take that one's
/// place. The module then need not ask again.
pub const SAME_FOR_GOOD: i32 = 2;
/// The slot of [`HOOKS`] for `(i32, i32) -> ()`: this function's entries (0) or backedges (1)
/// have reached their threshold.
pub const HOT_HOOK: u32 = 1;
/// A second argument of [`HOT_HOOK`]: a call of this mark begins.
pub const SPAN_BEGINS: u32 = 4;
/// Another: the innermost call of this mark ends.
pub const SPAN_ENDS: u32 = 5;
/// Another: an exception has ended all reported calls but this many.
pub const SPANS_UNWOUND: u32 = 6;
/// The bit of [`SPAN`] that says that the innermost call is the outermost of its name. The mark is below it.
pub const SPAN_IS_OUTERMOST: u32 = 1 << 14;
/// Where in [`SPAN`] the number of calls begins.
pub const SPAN_DEPTH_SHIFT: u32 = 15;

/// The slot of [`LINKS`] for `() -> f64`: this instance runs now. If the one that ran before has an odd [`PATH`],
/// the host sets that to zero, and returns it plus 2³² times that instance's number. Otherwise it returns zero.
pub const JOIN_LINK: u32 = 0;
/// The slot of [`LINKS`] for `(number: i32, path: i32) -> ()`: that instance runs again, with that [`PATH`].
pub const LEAVE_LINK: u32 = 1;

/// The slot of [`CLOCK`] for `() -> f64`: a positive time that all threads agree on.
pub const CLOCK_HOOK: u32 = 0;
