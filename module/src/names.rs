//! What a module calls its functions.

use crate::FunctionIndex;
use crate::binary::Binary;
use crate::core_module::CoreModule;
use crate::go::GoProgram;
use std::collections::HashMap;
use wasmparser::{ExternalKind, Import, KnownCustom, Name, NameMap};

/// Returns each function's name, by index: from Go's tables or the name section, or else its import or export.
pub fn function_names(module: &CoreModule<'_>) -> Vec<Option<String>> {
    let mut names = own_names(module, GoProgram::of(module).as_ref());
    for (index, import) in (0..).zip(module.function_imports()) {
        offer(&mut names, index, &format!("{}.{}", import.module, import.name));
    }
    for export in module.exports.iter().filter(|export| export.kind == ExternalKind::Func) {
        offer(&mut names, export.index, export.name);
    }
    names
}

/// Go's tables come first, because its name section has an underscore for each bracket and slash.
pub(crate) fn own_names(module: &CoreModule<'_>, go: Option<&GoProgram>) -> Vec<Option<String>> {
    let listed = (0..).map(FunctionIndex).zip(listed_names(module, module.function_types.len()));
    let mut imports = module.function_imports();
    listed
        .map(|(index, name)| {
            let in_go = || go?.name(index).map(str::to_owned);
            imports.next().and_then(interface_name).or_else(in_go).or(name)
        })
        .collect()
}

/// Names an import from a WIT interface as exports are named. Its symbol is one that a generator
/// of bindings made up, such as `wit_import0`.
fn interface_name(import: &Import<'_>) -> Option<String> {
    let (namespace, rest) = import.module.split_once(':')?;
    let (package, _) = rest.split_once('/')?;
    (!namespace.is_empty() && !package.is_empty())
        .then(|| format!("{}#{}", import.module, import.name))
}

/// Returns the names that the name section gives to the first `count` functions. A damaged one
/// yields the names before the damage, as it does in engines.
pub fn listed_names(module: &CoreModule<'_>, count: usize) -> Vec<Option<String>> {
    let mut names = vec![None; count];
    if let Some(KnownCustom::Name(subsections)) =
        module.custom_section("name").map(|section| section.as_known())
    {
        for subsection in subsections.map_while(Result::ok) {
            if let Name::Function(namings) = subsection {
                namings
                    .into_iter()
                    .map_while(Result::ok)
                    .for_each(|naming| offer(&mut names, naming.index, naming.name));
            }
        }
    }
    names
}

/// Reads Emscripten's symbol map for `binary`, whose lines are `INDEX:NAME`.
pub(crate) fn symbol_map_names(
    contents: &[u8],
    binary: &Binary<'_>,
) -> Result<Vec<Option<String>>, String> {
    let [module] = &binary.modules[..] else {
        return Err("a symbol map cannot name a component's functions".to_owned());
    };
    let mut names = vec![None; module.function_types.len()];
    let text = String::from_utf8_lossy(contents);
    for (number, line) in (1..)
        .zip(text.trim_start_matches('\u{feff}').lines())
        .filter(|(_, line)| !line.trim().is_empty())
    {
        let entry = line
            .split_once(':')
            .and_then(|(index, name)| Some((index.trim().parse::<u32>().ok()?, name.trim())));
        let (index, name) = entry.ok_or_else(|| {
            format!("it is no module or source map, and line {number} is not INDEX:NAME")
        })?;
        if index as usize >= names.len() {
            return Err(format!(
                "line {number} names function {index}, which the module lacks, so it is of another build"
            ));
        }
        offer(&mut names, index, &unescape(name));
    }
    Ok(names)
}

/// Binaryen writes some characters of a name as a backslash and two hex digits.
fn unescape(name: &str) -> String {
    let mut pieces = name.split('\\');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        match piece.split_at_checked(2).map(|(hex, rest)| (u8::from_str_radix(hex, 16), rest)) {
            Some((Ok(byte @ ..0x80), rest)) => format!("{text}{}{rest}", char::from(byte)),
            _ => format!("{text}\\{piece}"),
        }
    })
}

fn offer(names: &mut [Option<String>], index: u32, name: &str) {
    if let Some(unnamed @ None) = names.get_mut(index as usize) {
        *unnamed = (!name.is_empty()).then(|| name.to_owned());
    }
}

/// Returns the names that the name section gives to types, by index.
pub fn type_names(module: &CoreModule<'_>) -> HashMap<u32, String> {
    names_in(module, |subsection| if let Name::Type(all) = subsection { Some(all) } else { None })
}

/// Returns those that it gives to globals.
pub(crate) fn global_names(module: &CoreModule<'_>) -> HashMap<u32, String> {
    names_in(module, |subsection| if let Name::Global(all) = subsection { Some(all) } else { None })
}

fn names_in(
    module: &CoreModule<'_>,
    pick: fn(Name<'_>) -> Option<NameMap<'_>>,
) -> HashMap<u32, String> {
    let Some(KnownCustom::Name(subsections)) =
        module.custom_section("name").map(|section| section.as_known())
    else {
        return HashMap::new();
    };
    let lists = subsections.map_while(Result::ok).filter_map(pick);
    let namings = lists.flat_map(|namings| namings.into_iter().map_while(Result::ok));
    namings.map(|naming| (naming.index, naming.name.to_owned())).collect()
}
