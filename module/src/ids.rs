//! One type for each kind of index and address, so that the compiler catches a mix-up.

use serde::{Deserialize, Serialize};
use std::fmt;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $format:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub u32);

        impl $name {
            /// Returns the number, for use as a position in a slice.
            pub fn as_usize(self) -> usize {
                self.0 as usize
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, $format, self.0)
            }
        }
    };
}

id! {
    /// A core module's number among those of its file, in file order. A plain module is 0.
    ModuleIndex, "{}"
}
id! {
    /// A function's index in its module, imports first. Instrumenting does not move it.
    FunctionIndex, "{}"
}
id! {
    /// A byte offset in the original file, as `wasm-objdump` and browsers show it.
    Offset, "{:#x}"
}
id! {
    /// A byte offset from the start of an instrumented core module, as an engine reports it.
    InstrumentedOffset, "{:#x}"
}

impl Offset {
    /// Converts a position in a file, which the limit on its size keeps within 32 bits.
    #[doc(hidden)]
    pub fn at(position: usize) -> Self {
        Self(position as u32)
    }
}
