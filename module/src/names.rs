//! What a module calls its functions.

use crate::core_module::CoreModule;
use wasmparser::{ExternalKind, KnownCustom, Name};

/// Returns each function's name, by index: from the name section, or else its import or export.
///
/// A damaged name section yields the names before the damage, as it does in engines.
pub fn function_names(module: &CoreModule<'_>) -> Vec<Option<String>> {
    let mut names = vec![None; module.function_types.len()];
    let mut offer = |index: u32, name: &str| {
        if let Some(unnamed @ None) = names.get_mut(index as usize) {
            *unnamed = (!name.is_empty()).then(|| name.to_owned());
        }
    };

    if let Some(KnownCustom::Name(subsections)) =
        module.custom_section("name").map(|s| s.as_known())
    {
        for subsection in subsections.map_while(Result::ok) {
            if let Name::Function(namings) = subsection {
                for naming in namings.into_iter().map_while(Result::ok) {
                    offer(naming.index, naming.name);
                }
            }
        }
    }
    for (index, import) in (0..).zip(module.function_imports()) {
        offer(index, &format!("{}.{}", import.module, import.name));
    }
    for export in module.exports.iter().filter(|export| export.kind == ExternalKind::Func) {
        offer(export.index, export.name);
    }
    names
}
