//! Turns wasm-tally profiles into reports for people and for other tools.
//!
//! A [`Report`] selects and orders a profile's functions, and writes them in one of the formats.
//! An [`Annotator`] lists their code, for which it needs the [`Original`] module.
//! [`Coverage`] unites profiles by source line, a [`Diff`] compares two, and a [`Gate`] judges them.

mod analysis;
mod diff;
mod error;
mod export;
mod gate;
mod numbers;
mod report;
mod views;

pub use analysis::{
    Coverage, Framing, LibraryFrames, Measure, Original, OriginalSearch, PathFilter, Sort,
    SourceFiles,
};
pub use diff::Diff;
pub use error::Error;
pub use gate::{Gate, Verdict};
pub use report::Report;
pub use views::{Annotator, Terminal, View};

/// Why a profile cannot say when anything ran.
pub const NO_TIMELINE: &str = "it has no timeline, since time was not sampled or an earlier release made it; run or record it again";
