//! Emscripten's glue, which has the real names of exports that were minified.

use crate::binary::Binary;
use regex_lite::Regex;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use wasmparser::ExternalKind;

/// Minifying gives no longer names, below 200,000 exports.
const LONGEST_MINIFIED: usize = 3;
/// Fewer assignments could match by chance.
const LEAST_MATCHES: usize = 3;

pub(super) fn is_script(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    ["js", "mjs", "cjs"].iter().any(|script| extension == *script)
}

/// Returns the names, by function index, that `script` gives the exports of `binary`. There are none
/// if it is not that module's glue.
pub(super) fn export_names(script: &[u8], binary: &Binary<'_>) -> Vec<Option<String>> {
    let [module] = &binary.modules[..] else { return Vec::new() };
    let functions: HashMap<_, _> = (module.exports.iter())
        .filter(|export| export.kind == ExternalKind::Func && export.name.len() <= LONGEST_MINIFIED)
        .map(|export| (export.name, export.index as usize))
        .collect();
    if functions.len() < LEAST_MATCHES {
        return Vec::new();
    }
    let script = String::from_utf8_lossy(script);
    // By the expression that holds the exports, whose own name may be minified too.
    let mut holders = BTreeMap::<_, Vec<_>>::new();
    for (real, holder, export) in assignments(&script) {
        holders
            .entry(holder)
            .or_default()
            .extend(functions.get(export).map(|&index| (index, real)));
    }
    let found = holders.into_values().max_by_key(Vec::len).unwrap_or_default();
    let mut names = vec![None; module.function_types.len()];
    let mut indices = HashMap::new();
    for &(index, real) in found.iter().filter(|_| found.len() >= LEAST_MATCHES) {
        // A bundle may hold the glue of several builds.
        if *indices.entry(real).or_insert(index) != index {
            return Vec::new();
        }
        names.get_mut(index).into_iter().for_each(|name| _ = name.get_or_insert(real.to_owned()));
    }
    names
}

/// Finds each `_malloc = exports.La` and `Module["_malloc"] = exports["La"]`, as `(malloc, exports, La)`.
fn assignments(script: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    const LONGEST_NAME: usize = 4096;
    let source = r#"^=\s*(?:[\w$]+\s*=\s*)?([\w$.]+?|[\w$]+\[["']asm["']\])(?:\.([\w$]+)|\[["']([\w$]+)["']\])\s*(?:[,;)}]|$)"#;
    let source = Regex::new(source).expect("it is valid");
    let is_of_name = |each: char| each.is_ascii_alphanumeric() || "_$".contains(each);
    script.match_indices('=').filter_map(move |(at, _)| {
        let before = &script[script.ceil_char_boundary(at.saturating_sub(LONGEST_NAME))..at];
        let target = before.trim_end().trim_end_matches([']', '"', '\'']);
        let real = target.rsplit(|each| !is_of_name(each)).next()?.strip_prefix('_')?;
        let found = source.captures(&script[at..script.floor_char_boundary(at + 100)])?;
        let export = found.get(2).or(found.get(3))?.as_str();
        // A minifier's own names may begin with an underscore.
        (real.len() > 1).then_some((real, found.get(1)?.as_str(), export))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(script: &str) -> Vec<String> {
        let wasm = wat::parse_str(
            r#"(module (func (export "V")) (func (export "La")) (func (export "$")))"#,
        )
        .unwrap();
        export_names(script.as_bytes(), &Binary::parse(&wasm).unwrap())
            .into_iter()
            .flatten()
            .collect()
    }

    #[test]
    fn each_style_of_glue_is_read() {
        for script in [
            "k._step=n.V;k._malloc=ca=n.La;k._free=n.$;this._other=x.V;",
            r#"_step = Module["_step"] = wasmExports["V"]; Module["_malloc"] = _malloc = wasmExports['La']; _free = wasmExports["$"];"#,
            "k._step=a=>(k._step=Z.V)(a);var da=k._malloc=a=>(da=k._malloc=Z.La)(a);k._free=a=>(k._free=Z.$)(a)",
            r#"return(_step=Module["asm"]["V"]).apply;(_malloc=Module["asm"]["La"]).apply;(_free=Module["asm"]["$"]).apply"#,
        ] {
            assert_eq!(names(script), ["step", "malloc", "free"], "{script}");
        }
    }

    #[test]
    fn other_scripts_and_the_glue_of_two_builds_name_nothing() {
        assert!(names("this._size=a.V;this._rest=b.La;").is_empty());
        assert!(names("k._step=n.V;k._malloc=n.La;k._free=n.$; k._malloc=n.V;").is_empty());
    }
}
