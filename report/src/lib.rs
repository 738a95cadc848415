//! Turns wasm-tally profiles into reports for people and for other tools.
//!
//! A [`Report`] selects and orders a profile's functions, and writes them in one of the formats.
//! An [`Annotator`] lists their code, for which it needs the [`Original`] module.
//! [`Coverage`] unites profiles by source line, and a [`Diff`] compares two by function.

mod boundary;
mod breakdown;
mod call_graph;
mod consumer;
mod coverage;
mod diff;
mod error;
mod export;
mod figures;
mod findings;
mod flow_view;
mod frames;
mod gate;
mod go;
mod heap;
mod html;
mod inclusive;
mod json;
mod libraries;
mod line_counts;
mod listing;
mod lookup;
mod matching;
mod metrics;
mod numbers;
mod original;
mod report;
mod requests;
mod source_files;
mod stacks;
mod table;
mod terminal;
mod text;
mod timing;
mod unused;

pub use coverage::{Coverage, PathFilter};
pub use diff::{Diff, DiffPage};
pub use error::Error;
pub use figures::Sort;
pub use frames::{Framing, LibraryFrames};
pub use gate::{Gate, Gated};
pub use listing::{Annotator, View};
pub use original::Original;
pub use report::Report;
pub use source_files::SourceFiles;
pub use terminal::Terminal;
