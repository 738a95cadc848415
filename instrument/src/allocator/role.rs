//! What the arguments and the result of an allocator's function mean.

use wasmparser::{FuncType, ValType};

/// The fields are positions of arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Returns the address of a new block.
    Malloc {
        size: u32,
    },
    /// `(count, size) -> address`
    Calloc,
    /// `(where to put the address, alignment, size) -> 0 or an error`
    PosixMemalign,
    Realloc {
        address: u32,
        size: u32,
    },
    Free {
        address: u32,
    },
    /// `(size, …) -> address`, of a block that a collector frees.
    Collected,
    /// Go's `mallocgc`, whose arguments are on the goroutine's stack.
    Go,
}

impl Role {
    pub const MALLOC: Self = Self::Malloc { size: 0 };
    pub const MEMALIGN: Self = Self::Malloc { size: 1 };
    pub const FREE: Self = Self::Free { address: 0 };

    /// The roles that a user can name. A `realloc` is taken to have its size last.
    pub const NAMED: [(&str, Self); 7] = [
        ("malloc", Self::MALLOC),
        ("calloc", Self::Calloc),
        ("realloc", Self::realloc(1)),
        ("memalign", Self::MEMALIGN),
        ("posix_memalign", Self::PosixMemalign),
        ("free", Self::FREE),
        ("collected", Self::Collected),
    ];

    pub const fn realloc(size: u32) -> Self {
        Self::Realloc { address: 0, size }
    }

    /// Returns the same role for a function that takes so many other arguments first.
    pub fn after(self, skipped: u32) -> Option<Self> {
        match self {
            _ if skipped == 0 => Some(self),
            Self::MALLOC => Some(Self::Malloc { size: skipped }),
            Self::Realloc { size, .. } => {
                Some(Self::Realloc { address: skipped, size: size + skipped })
            }
            Self::Free { .. } => Some(Self::Free { address: skipped }),
            _ => None,
        }
    }

    pub fn only_frees(self) -> bool {
        matches!(self, Self::Free { .. })
    }

    /// Returns the positions of the arguments that it reads.
    pub fn arguments(self) -> Vec<u32> {
        match self {
            Self::Malloc { size: only } | Self::Free { address: only } => vec![only],
            Self::Collected => vec![0],
            Self::Calloc => vec![0, 1],
            Self::PosixMemalign => vec![0, 2],
            Self::Realloc { address, size } => vec![address, size],
            Self::Go => Vec::new(),
        }
    }

    pub fn fits(self, signature: &FuncType) -> bool {
        let is_integer = |ty: &ValType| matches!(ty, ValType::I32 | ValType::I64);
        let has_argument =
            |&position: &u32| signature.params().get(position as usize).is_some_and(is_integer);
        let has_result = match signature.results() {
            [] => self.only_frees(),
            [result] => is_integer(result),
            _ => false,
        };
        has_result && self.arguments().iter().all(has_argument)
    }

    /// Says what [`Self::fits`] asks for.
    pub fn shape(self) -> &'static str {
        match self {
            Self::Malloc { size: 1.. } => {
                "take a size after its other arguments and return an address"
            }
            Self::Malloc { .. } | Self::Collected | Self::Go => {
                "take a size first and return an address"
            }
            Self::Calloc => "take a count and a size and return an address",
            Self::PosixMemalign => {
                "take a pointer, an alignment and a size and return an error code"
            }
            Self::Realloc { .. } => "take an address first and a size last and return an address",
            Self::Free { .. } => "take an address first",
        }
    }
}
