//! End-to-end tests, through the binary and the public APIs. See `docs/testing.md`.

mod bad_input;
mod call_targets;
mod cases;
mod components;
mod corpus;
mod custom_sections;
mod embedding;
mod endings;
mod fused_loads;
mod fuzz_readers;
mod generated;
mod limits;
mod report;
mod run;
mod samples;
mod saved_profiles;
mod spec;
mod support;
mod thresholds;
