//! Builds the components of `tests/programs/components/`.

use crate::corpus_cache;
use anyhow::{Context, Result, ensure};
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const TARGET: &str = "wasm32-unknown-unknown";

/// Builds the example called `name` with the toolchain in `WASM_TALLY_RUST`, and returns its path.
pub fn build_component(name: &str) -> Result<PathBuf> {
    let toolchain = env::var_os("WASM_TALLY_RUST").context("set WASM_TALLY_RUST")?;
    let (tools, built) = (Path::new(&toolchain).join("bin"), corpus_cache().join("components"));
    let path = env::var_os("PATH").unwrap_or_default();
    let status = Command::new(tools.join("cargo"))
        .args(["build", "-q", "--locked", "--release", "--target", TARGET, "--example", name])
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/programs/components"))
        .env("PATH", env::join_paths([tools].into_iter().chain(env::split_paths(&path)))?)
        .env("CARGO_TARGET_DIR", &built)
        // This makes components without a standard library for WASI, which few toolchains come with.
        .env("CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_LINKER", "wasm-component-ld")
        .status()?;
    ensure!(status.success(), "cannot build {name}");
    Ok(built.join(format!("{TARGET}/release/examples/{name}.wasm")))
}
