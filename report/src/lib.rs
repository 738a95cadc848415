//! Turns wasm-tally profiles into reports for people and for other tools.
//!
//! A [`Report`] selects and orders a profile's functions, and writes them in one of the formats.

mod json;
mod numbers;
mod report;
mod table;
mod text;

pub use report::{Report, Sort};
