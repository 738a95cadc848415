//! Has Whamm and wasm-opt rewrite a program. Both are slow, so the corpus's cache keeps their
//! output.

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use std::fs;
use std::path::Path;
use std::process::Command;
use wasm_tally_bench::{Program, corpus_cache};

const WHAMM: &str = "whamm@2.0.1";
/// What the corpus uses. With all features on, wasm-opt writes some that no engine has yet.
const FEATURES: &str = "bulk-memory exception-handling extended-const multivalue mutable-globals \
    nontrapping-float-to-int reference-types sign-ext simd threads";

pub fn whamm(program: &Program) -> Result<Option<Vec<u8>>> {
    let root = corpus_cache().join("whamm");
    let binary = root.join("bin/whamm");
    if !binary.exists() {
        let mut cargo = Command::new("cargo");
        cargo.args(["install", "--locked", "--debug", WHAMM, "--root"]).arg(&root);
        ensure!(cargo.status()?.success(), "cannot install {WHAMM}");
    }
    let mut whamm = Command::new(binary);
    whamm
        .args(["instr", "--no-report", "--script"])
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("count-blocks.mm"));
    rewrite(whamm.arg("--app").arg(&program.module).arg("--output-path"), program, "whamm")
}

pub fn wasm_opt(program: &Program) -> Result<Option<Vec<u8>>> {
    let mut wasm_opt = Command::new("wasm-opt");
    wasm_opt.args(FEATURES.split_whitespace().map(|feature| format!("--enable-{feature}")));
    rewrite(wasm_opt.arg(&program.module).args(["--strip-debug", "-O3", "-o"]), program, "wasm-opt")
}

/// Runs `command` with its output's path added. If it fails, that is said, and the cell stays empty.
fn rewrite(command: &mut Command, program: &Program, tool: &str) -> Result<Option<Vec<u8>>> {
    let folder = corpus_cache().join("rewritten");
    fs::create_dir_all(&folder)?;
    let hash = Sha256::digest(fs::read(&program.module)?);
    let output = folder.join(format!("{hash:x}.{tool}.wasm"));
    if !output.exists() {
        let done = command.arg(&output).output().with_context(|| format!("cannot run {tool}"))?;
        if !done.status.success() {
            eprintln!(
                "{tool} fails on {}: {}",
                program.name,
                String::from_utf8_lossy(&done.stderr)
            );
            return Ok(None);
        }
    }
    Ok(Some(fs::read(output)?))
}
