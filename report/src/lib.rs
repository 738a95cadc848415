//! Turns wasm-tally profiles into reports for people and for other tools.
//!
//! A [`Report`] selects and orders a profile's functions, and writes them in one of the formats.
//! An [`Annotator`] lists their code, for which it needs the [`Original`] module.

mod call_graph;
mod error;
mod json;
mod line_counts;
mod listing;
mod numbers;
mod original;
mod report;
mod source_files;
mod table;
mod text;
mod text_time;
mod timing;

pub use error::Error;
pub use listing::{Annotator, View};
pub use original::Original;
pub use report::{Report, Sort};
pub use source_files::SourceFiles;
