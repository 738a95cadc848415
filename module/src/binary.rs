//! Finds the core modules of a file.

use crate::Error;
use crate::core_module::CoreModule;
use wasmparser::{
    CanonicalFunction, CanonicalOption, ComponentAlias, ComponentExternalKind, ComponentName,
    ComponentOuterAliasKind, ComponentType, CustomSectionReader, Encoding, KnownCustom, Naming,
    Parser, Payload, WasmFeatures,
};

/// Returns the proposals that a module may use: all but those whose effects are not modelled.
pub fn features() -> WasmFeatures {
    WasmFeatures::all() - WasmFeatures::STACK_SWITCHING - WasmFeatures::SHARED_EVERYTHING_THREADS
}

/// A module or a component, parsed but not validated.
#[non_exhaustive]
pub struct Binary<'a> {
    /// The core modules, those of nested components too, in file order.
    pub modules: Vec<CoreModule<'a>>,
    /// Whether the file is a component.
    pub is_component: bool,
    /// Whether it is a component with async exports, whose tasks can take turns in one instance.
    pub is_concurrent: bool,
}

impl<'a> Binary<'a> {
    /// Reads the sections of each core module. Function bodies are only located.
    ///
    /// # Errors
    ///
    /// Fails if the file is malformed.
    pub fn parse(file: &'a [u8]) -> Result<Self, Error> {
        let mut modules = Vec::<CoreModule<'a>>::new();
        let (mut current, mut is_concurrent) = (None, false);
        // For each component that is open, the positions of the modules in its index space.
        let mut spaces = Vec::<Vec<Option<usize>>>::new();
        for payload in Parser::new(0).parse_all(file) {
            match (payload?, &mut current) {
                (Payload::Version { encoding: Encoding::Module, range, .. }, _) => {
                    spaces.last_mut().into_iter().for_each(|space| space.push(Some(modules.len())));
                    current = Some(CoreModule::starting_at(file, range));
                }
                (Payload::Version { .. }, _) => spaces.push(Vec::new()),
                (Payload::End(_), None) => _ = spaces.pop(),
                (Payload::End(_), _) => modules.extend(current.take()),
                (Payload::ComponentCanonicalSection(functions), _) => {
                    is_concurrent |=
                        functions.into_iter().map_while(Result::ok).any(is_async_export);
                }
                (Payload::ComponentTypeSection(types), _) => {
                    is_concurrent |= types
                        .into_iter()
                        .map_while(Result::ok)
                        .any(|ty| matches!(ty, ComponentType::Func(function) if function.async_));
                }
                (payload, Some(module)) => module.add(payload)?,
                (Payload::CustomSection(section), None) => {
                    for naming in module_namings(&section) {
                        let position =
                            spaces.last().and_then(|all| *all.get(naming.index as usize)?);
                        if let Some(position) = position {
                            modules[position].name_in_component = Some(naming.name);
                        }
                    }
                }
                (payload, None) => {
                    let others = std::iter::repeat_n(None, count_other_modules(payload));
                    spaces.last_mut().into_iter().for_each(|space| space.extend(others.clone()));
                }
            }
        }
        Ok(Self { modules, is_component: Parser::is_component(file), is_concurrent })
    }
}

fn module_namings<'a>(section: &CustomSectionReader<'a>) -> Vec<Naming<'a>> {
    let KnownCustom::ComponentName(subsections) = section.as_known() else { return Vec::new() };
    let lists = subsections.map_while(Result::ok).filter_map(|subsection| match subsection {
        ComponentName::CoreModules(namings) => Some(namings.into_iter().map_while(Result::ok)),
        _ => None,
    });
    lists.flatten().collect()
}

/// Counts the modules to which a section of a component gives an index without defining them.
fn count_other_modules(payload: Payload<'_>) -> usize {
    use ComponentExternalKind::Module;
    match payload {
        Payload::ComponentImportSection(imports) => {
            imports.into_iter().flatten().filter(|import| import.ty.kind() == Module).count()
        }
        Payload::ComponentExportSection(exports) => {
            exports.into_iter().flatten().filter(|export| export.kind == Module).count()
        }
        Payload::ComponentAliasSection(aliases) => {
            let is_module = |alias: &ComponentAlias<'_>| {
                matches!(
                    alias,
                    ComponentAlias::InstanceExport { kind: Module, .. }
                        | ComponentAlias::Outer { kind: ComponentOuterAliasKind::CoreModule, .. }
                )
            };
            aliases.into_iter().flatten().filter(is_module).count()
        }
        _ => 0,
    }
}

fn is_async_export(function: CanonicalFunction) -> bool {
    matches!(function, CanonicalFunction::Lift { options, .. } if options.contains(&CanonicalOption::Async))
}
