//! Joins the modules in `js/` into one file for each way in, so that no Node is needed to build.

use std::path::Path;
use std::{env, fs, io};

/// The ES module that users get. The other entries become scripts, which any context can run.
const ENTRY: &str = "wasm-tally.mjs";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=js");
    for name in [ENTRY, "record-node.mjs", "record-browser.mjs"] {
        let (mut seen, mut parts) = (vec![name.to_owned()], Vec::new());
        let entry = read_module(name, &mut seen, &mut parts)?;
        // The entry's opening comment says how to use the whole.
        let (usage, code) = entry.split_once("\n\n").expect("it opens with a comment");
        let code = format!("{}\n\n{code}", parts.join("\n"));
        let bundle = match name {
            ENTRY => format!("{usage}\n\n{code}"),
            // `node --jitless` has no `WebAssembly`.
            _ => format!(
                "{usage}\n\nif (typeof WebAssembly === \"object\") (() => {{\n\"use strict\";\n{code}}})();\n"
            ),
        };
        fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join(name), bundle)?;
    }
    Ok(())
}

/// Returns a module without its imports, after adding those that are new to `parts`. They share
/// one scope there, so names at the top level must be unique.
fn read_module(name: &str, seen: &mut Vec<String>, parts: &mut Vec<String>) -> io::Result<String> {
    let source = fs::read_to_string(Path::new("js").join(name))?;
    let (mut kept, mut is_in_import) = (String::new(), false);
    for line in source.lines().filter(|line| !line.starts_with("/** @import ")) {
        is_in_import |= line.starts_with("import ");
        if !is_in_import {
            let own = line.strip_prefix("export ").filter(|_| name != ENTRY);
            kept.extend([own.unwrap_or(line), "\n"]);
        } else if let Some((_, path)) = line.split_once(" from \"./") {
            is_in_import = false;
            let imported = path.trim_end_matches("\";").to_owned();
            if !seen.contains(&imported) {
                seen.push(imported.clone());
                let part = read_module(&imported, seen, parts)?;
                parts.push(part);
            }
        }
    }
    Ok(kept)
}
