//! Finds the function of a component that a user names.

use crate::HostError;
use std::collections::VecDeque;
use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, ComponentExportIndex};

/// A function that a component exports.
pub(crate) struct Exported {
    /// As wasmtime spells it: `f` at the top, and `my:pkg/iface.f@1.2.3` in an interface.
    full_name: String,
    name: String,
    pub index: ComponentExportIndex,
    pub ty: ComponentFunc,
}

impl Exported {
    /// Tells whether `wanted` is its name alone, or its full name less the package or the version.
    fn is_known_as(&self, wanted: &str) -> bool {
        let unversioned = self.full_name.split('@').next().unwrap_or_default();
        [&self.name, unversioned, unversioned.rsplit('/').next().unwrap_or_default()]
            .contains(&wanted)
    }
}

pub(crate) fn find_function(component: &Component, wanted: &str) -> Result<Exported, HostError> {
    let mut found = functions(component);
    // wasmtime's own look-up takes any version that is compatible.
    let by_version = wanted.split_once('@').and_then(|(name, version)| {
        let (interface, name) = name.rsplit_once('.')?;
        let interface = component.get_export_index(None, format!("{interface}@{version}"))?;
        component.get_export_index(Some(&interface), name)
    });
    let is_exact =
        |function: &Exported| function.full_name == wanted || Some(function.index) == by_version;
    if let Some(exact) = found.iter().position(is_exact) {
        return Ok(found.swap_remove(exact));
    }
    found.retain(|function| function.is_known_as(wanted));
    if found.len() > 1 {
        let names: Vec<_> = found.into_iter().map(|function| function.full_name).collect();
        let why = format!("several interfaces export it; name one of {}", names.join(", "));
        return Err(HostError::Arguments(wanted.to_owned(), why));
    }
    found.pop().ok_or_else(|| no_such_function(component, wanted))
}

pub(crate) fn no_such_function(component: &Component, wanted: &str) -> HostError {
    HostError::NoSuchFunction {
        wanted: wanted.to_owned(),
        exported: functions(component).into_iter().map(|function| function.full_name).collect(),
    }
}

/// Returns the functions that are exported directly, and then those of exported interfaces.
fn functions(component: &Component) -> Vec<Exported> {
    let (engine, ty) = (component.engine(), component.component_type());
    let mut pending: VecDeque<(Option<(ComponentExportIndex, String)>, String)> =
        ty.exports(engine).map(|(name, _)| (None, name.to_owned())).collect();
    let mut functions = Vec::new();
    while let Some((parent, name)) = pending.pop_front() {
        let (parent, interface) = parent.unzip();
        let full_name = match interface
            .as_deref()
            .map(|name| name.split_at(name.find('@').unwrap_or(name.len())))
        {
            Some((interface, version)) => format!("{interface}.{name}{version}"),
            None => name.clone(),
        };
        match component.get_export(parent.as_ref(), name.as_str()) {
            Some((ComponentItem::ComponentFunc(ty), index)) => {
                functions.push(Exported { full_name, name, index, ty })
            }
            Some((ComponentItem::ComponentInstance(interface), index)) => {
                let members = interface.exports(engine);
                pending.extend(
                    members.map(|(name, _)| (Some((index, full_name.clone())), name.to_owned())),
                );
            }
            _ => {}
        }
    }
    functions
}
