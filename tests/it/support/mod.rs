//! What the tests share.

mod binary;
mod call_maze;
mod compilers;
mod guest;
mod heap_script;
mod lcov_rules;
mod misleading;
mod operator_counter;
#[cfg(target_os = "linux")]
mod served;
mod shadow_stack;
mod source_map;

pub use binary::{Folder, Output, function, project_path, table, under};
pub use call_maze::{MAZE_HUB, MAZE_RUNS, call_maze, direct_maze, linked_maze};
pub use guest::{Guest, engine, folded, fuel_engine, method, targets};
pub use heap_script::{HeapScript, OWNERS, SPANS, Step};
pub use lcov_rules::assert_consistent;
pub use misleading::{eager, misleading_profile};
pub use operator_counter::{OPERATORS, count_every_operator};
pub use shadow_stack::{PathCounts, ShadowStack, path_counts};
pub use source_map::{mapped, mapped_to};

use std::path::PathBuf;

/// Returns the folder that a second-tier test needs, or fails the test.
pub fn required_folder(variable: &str) -> PathBuf {
    std::env::var_os(variable)
        .unwrap_or_else(|| panic!("set {variable}; see docs/testing.md"))
        .into()
}

/// Returns a setting that makes a seeded test run longer.
pub fn setting(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |value| value.parse().expect("a number"))
}

/// Returns the files in `folder` and below that end in `extension`, sorted.
pub fn files_in(folder: &std::path::Path, extension: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(files_in(&path, extension));
        } else if path.extension().is_some_and(|found| found == extension) {
            files.push(path);
        }
    }
    files.sort();
    files
}

/// Fails unless `wasm` is valid.
pub fn assert_valid(wasm: &[u8]) {
    wasmparser::Validator::new_with_features(wasmparser::WasmFeatures::all())
        .validate_all(wasm)
        .unwrap();
}
