//! Runs the programs of the corpus for the benchmark and for the tests.

#![expect(clippy::missing_errors_doc, reason = "any error ends the benchmark or fails the test")]

mod clients;
mod components;
mod program;
mod subject;
mod turns;
mod v8;

pub use clients::{get, load};
pub use components::build_component;
pub use program::{Program, corpus_cache, corpus_folder};
pub use subject::{Outcome, Subject, byte_fuel_config, config, fuel_config};
pub use turns::in_turns;
pub use v8::V8;
