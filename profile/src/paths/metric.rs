//! What is counted for each call path.

/// A count that each call path has for itself, without its callees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum PathMetric {
    /// Calls of its innermost function, without [resumptions](crate::MethodProfile::resumptions).
    Calls,
    /// Instructions executed.
    Instructions,
    /// Bytes moved by `memory.copy` and `memory.init`.
    Copied,
    /// Bytes set by `memory.fill`.
    Filled,
    /// Bytes added by `memory.grow`.
    Grown,
    /// Its calls of an allocator that succeeded, and the structs and arrays that it made.
    Allocations,
    /// The bytes that it asked allocators for.
    Allocated,
    /// The bytes of those that had not been freed when the profile was taken.
    Live,
    /// How many blocks those are in.
    LiveBlocks,
    /// Structs and arrays, on a path that ends in [their type](super::PathStep::Object).
    Objects,
}

/// A count for each metric, in the order of the cells of a record.
pub(crate) type Amounts = [u64; PathMetric::ALL.len()];

impl PathMetric {
    pub(crate) const ALL: [Self; 10] = [
        Self::Calls,
        Self::Instructions,
        Self::Copied,
        Self::Filled,
        Self::Grown,
        Self::Allocations,
        Self::Allocated,
        Self::Live,
        Self::LiveBlocks,
        Self::Objects,
    ];

    /// Tells whether it is counted in the callee, and belongs to the caller.
    #[doc(hidden)]
    pub fn is_of_caller(self) -> bool {
        matches!(self, Self::Allocations | Self::Allocated | Self::Live | Self::LiveBlocks)
    }

    /// Returns the name used on the command line and in files.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Calls => "calls",
            Self::Instructions => "instructions",
            Self::Copied => "copied",
            Self::Filled => "filled",
            Self::Grown => "grown",
            Self::Allocations => "allocations",
            Self::Allocated => "allocated",
            Self::Live => "live",
            Self::LiveBlocks => "live_blocks",
            Self::Objects => "objects",
        }
    }
}
