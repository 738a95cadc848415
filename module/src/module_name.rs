//! What a core module is called, where it has no file of its own.

use crate::core_module::CoreModule;
use crate::{ModuleIndex, demangle, short_name};
use wasmparser::{ExternalKind, KnownCustom, Name};

const MAX_LENGTH: usize = 60;

impl CoreModule<'_> {
    /// Tells whether it is made to be linked with others when it is loaded.
    pub fn is_side_module(&self) -> bool {
        ["dylink.0", "dylink"].into_iter().any(|name| self.custom_section(name).is_some())
    }

    /// Returns its name in its component or its name section, or else a side module's foremost export.
    pub fn name(&self) -> Option<String> {
        let given = self.name_in_component.or_else(|| self.own_name()).map(str::to_owned);
        let name = given.or_else(|| self.name_by_exports()).filter(|name| !name.is_empty())?;
        // A linker may record the whole path of its output.
        let file = name.rsplit(['/', '\\']).next().filter(|_| !name.contains('@')).unwrap_or(&name);
        Some(file.chars().take(MAX_LENGTH).collect())
    }

    fn own_name(&self) -> Option<&str> {
        let KnownCustom::Name(mut names) = self.custom_section("name")?.as_known() else {
            return None;
        };
        if let Name::Module { name, .. } = names.next()?.ok()? { Some(name) } else { None }
    }

    fn name_by_exports(&self) -> Option<String> {
        /// What Python, Ruby and Lua put before the name of an extension.
        const ENTRY_POINTS: [&str; 3] = ["PyInit_", "Init_", "luaopen_"];
        if !self.is_side_module() {
            return None;
        }
        let functions = self.exports.iter().filter(|export| export.kind == ExternalKind::Func);
        let mut names = functions.map(|export| export.name).filter(|name| !name.starts_with("__"));
        let extension = |name: &str| {
            ENTRY_POINTS.iter().find_map(|prefix| name.strip_prefix(prefix)).map(str::to_owned)
        };
        names.clone().find_map(extension).or_else(|| Some(short_name(&demangle(names.next()?))))
    }
}

/// Returns what follows the name of a function in a table, to tell its core module.
pub fn module_tag(module: ModuleIndex, name: Option<&str>) -> String {
    match name {
        _ if module.0 == 0 => String::new(),
        Some(name) => format!(" [{name}]"),
        None => format!(" [module {module}]"),
    }
}
