//! What the arguments and the result of an allocator's function mean.

use wasmparser::{FuncType, ValType};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// `(size, …) -> address`
    Malloc,
    /// `(count, size) -> address`
    Calloc,
    /// `(alignment, size) -> address`
    Memalign,
    /// `(where to put the address, alignment, size) -> 0 or an error`
    PosixMemalign,
    /// `(address, …) -> address`, with the new size in this argument.
    Realloc { size: u32 },
    /// `(address, …)`
    Free,
    /// `(size, …) -> address`, of a block that a collector frees.
    Collected,
    /// Go's `mallocgc`, whose arguments are on the goroutine's stack.
    Go,
}

impl Role {
    /// The roles that a user can name. A `realloc` is taken to have its size last.
    pub const NAMED: [(&str, Self); 7] = [
        ("malloc", Self::Malloc),
        ("calloc", Self::Calloc),
        ("realloc", Self::Realloc { size: 1 }),
        ("memalign", Self::Memalign),
        ("posix_memalign", Self::PosixMemalign),
        ("free", Self::Free),
        ("collected", Self::Collected),
    ];

    /// Returns the positions of the arguments that it reads.
    pub fn arguments(self) -> Vec<u32> {
        match self {
            Self::Malloc | Self::Free | Self::Collected => vec![0],
            Self::Calloc | Self::Memalign => vec![0, 1],
            Self::PosixMemalign => vec![0, 2],
            Self::Realloc { size } => vec![0, size],
            Self::Go => Vec::new(),
        }
    }

    pub fn fits(self, signature: &FuncType) -> bool {
        let is_integer = |ty: &ValType| matches!(ty, ValType::I32 | ValType::I64);
        let has_argument =
            |&position: &u32| signature.params().get(position as usize).is_some_and(is_integer);
        let has_result = match signature.results() {
            [] => self == Self::Free,
            [result] => is_integer(result),
            _ => false,
        };
        has_result && self.arguments().iter().all(has_argument)
    }

    /// Says what [`Self::fits`] asks for.
    pub fn shape(self) -> &'static str {
        match self {
            Self::Malloc | Self::Collected | Self::Go => "take a size first and return an address",
            Self::Calloc => "take a count and a size and return an address",
            Self::Memalign => "take an alignment and a size and return an address",
            Self::PosixMemalign => {
                "take a pointer, an alignment and a size and return an error code"
            }
            Self::Realloc { .. } => "take an address first and a size last and return an address",
            Self::Free => "take an address first",
        }
    }
}
