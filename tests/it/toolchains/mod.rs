//! What today's toolchains emit, and what other tools expect of us.

mod allocators;
mod coverage;
mod names;
mod other_tools;

use crate::support::Folder;

/// Compiles the `sources` in `folder`, each by itself, into m.wasm, which exports `go`.
fn build_with_clang(folder: &Folder, sources: &[&str], flags: &[&str]) {
    let objects: Vec<_> = sources.iter().map(|source| format!("{source}.o")).collect();
    for (source, object) in sources.iter().zip(&objects) {
        folder.tool(
            "clang-19",
            &[&["--target=wasm32-wasi", "-g", "-c", source, "-o", object], flags].concat(),
        );
    }
    let linker =
        ["--target=wasm32-wasi", "-mexec-model=reactor", "-Wl,--export=go", "-o", "m.wasm"];
    folder.tool(
        "clang-19",
        &[&linker, &objects.iter().map(String::as_str).collect::<Vec<_>>()[..]].concat(),
    );
}
