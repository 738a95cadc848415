//! Finds the core modules of a file.

use crate::Error;
use crate::core_module::CoreModule;
use wasmparser::{
    CanonicalFunction, CanonicalOption, ComponentType, Encoding, Parser, Payload, WasmFeatures,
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
        let mut modules = Vec::new();
        let (mut current, mut is_concurrent) = (None, false);
        for payload in Parser::new(0).parse_all(file) {
            match (payload?, &mut current) {
                (Payload::Version { encoding: Encoding::Module, range, .. }, _) => {
                    current = Some(CoreModule::starting_at(file, range));
                }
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
                (_, None) => {}
            }
        }
        Ok(Self { modules, is_component: Parser::is_component(file), is_concurrent })
    }
}

fn is_async_export(function: CanonicalFunction) -> bool {
    matches!(function, CanonicalFunction::Lift { options, .. } if options.contains(&CanonicalOption::Async))
}
