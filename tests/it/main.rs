//! End-to-end tests, through the binary and the public APIs. See `docs/testing.md`.

mod allocations;
mod annotate;
mod bad_input;
mod bytes;
mod cache;
mod call_targets;
mod cases;
mod check;
mod components;
mod corpus;
mod coverage;
mod custom_sections;
mod debug_info;
mod diff;
mod embedding;
mod endings;
mod epochs;
mod exports;
mod findings;
mod fused_loads;
mod fuzz_readers;
mod generated;
mod go;
mod growth;
mod guide;
mod inlined;
mod like_wasmtime;
mod limits;
mod loaders;
mod lost_work;
mod method_map;
mod open;
mod optimize;
mod own_servers;
mod path_oracle;
mod path_reports;
mod paths;
mod phases;
mod pull_requests;
mod report;
mod resumptions;
mod run;
mod samples;
#[cfg(target_os = "linux")]
mod sampling;
mod saved_profiles;
#[cfg(target_os = "linux")]
mod serve;
mod spec;
mod stored_files;
mod support;
#[cfg(target_os = "linux")]
mod terminal;
mod threading;
mod thresholds;
mod unused;
