//! Compiles an instrumented file for this host.

use crate::error::one_line;
use crate::{Error, config, object_exports};
use std::ops::Range;
use std::path::Path;
use wasm_tally_module::{Binary, CoreModule};
use wasm_tally_profile::{Plan, exports};
use wasmtime::component::Component;
use wasmtime::{Engine, Module};

const START_SECTION: u8 = 8;

/// Compiled code.
#[derive(Clone)]
pub(crate) enum Code {
    Module(Module),
    Component(Component),
}

impl Code {
    /// Compiles the plan's binary, after some changes that move no byte.
    pub fn compile(engine: &Engine, plan: &Plan) -> Result<Self, Error> {
        config::check(engine)?;
        let binary = Binary::parse(plan.wasm()).map_err(wasm_tally_profile::Error::from)?;
        let mut wasm = plan.wasm().to_vec();
        for (module, module_plan) in binary.modules.iter().zip(plan.modules()) {
            object_exports::restore(module, module_plan.storage, &mut wasm);
            if !binary.is_component {
                postpone_start(module, &mut wasm);
            }
        }
        let code = if binary.is_component {
            Component::from_binary(engine, &wasm).map(Self::Component)
        } else {
            Module::from_binary(engine, &wasm).map(Self::Module)
        };
        code.map_err(|error| Error::Compile(one_line(&error)))
    }

    /// Maps what [`Self::compile`] made of `plan`.
    ///
    /// # Safety
    ///
    /// The file at `path` must hold that [image](Self::image), and stay as it is.
    #[expect(unsafe_code)]
    pub unsafe fn map(engine: &Engine, plan: &Plan, path: &Path) -> Result<Self, Error> {
        // SAFETY: the caller's.
        let code = unsafe {
            match wasmparser::Parser::is_component(plan.wasm()) {
                true => Component::deserialize_file(engine, path).map(Self::Component),
                false => Module::deserialize_file(engine, path).map(Self::Module),
            }
        };
        code.map_err(|error| Error::Compile(one_line(&error)))
    }

    pub fn engine(&self) -> &Engine {
        match self {
            Self::Module(module) => module.engine(),
            Self::Component(component) => component.engine(),
        }
    }

    /// Returns the machine code.
    pub fn text(&self) -> &[u8] {
        match self {
            Self::Module(module) => module.text(),
            Self::Component(component) => component.text(),
        }
    }

    /// Returns the ELF file that holds the machine code and its tables.
    #[expect(unsafe_code)]
    pub fn image(&self) -> &[u8] {
        let Range { start, end } = match self {
            Self::Module(module) => module.image_range(),
            Self::Component(component) => component.image_range(),
        };
        // SAFETY: wasmtime keeps the image mapped, readable and unchanged for as long as `self` lives.
        unsafe { std::slice::from_raw_parts(start, end.addr() - start.addr()) }
    }

    /// Tells whether `module` is this one, or is part of this component.
    pub fn contains(&self, module: &Module) -> bool {
        // A component's generated adapters share its image, but have no counters.
        module.image_range().start == self.image().as_ptr()
            && [exports::ID, exports::IDENTIFY].iter().any(|name| module.get_export(name).is_some())
    }
}

/// Turns the start section into a nameless custom one. The start function is then called through
/// its export, once the instance is attached: if it traps, there would be no instance to read.
fn postpone_start(module: &CoreModule<'_>, wasm: &mut [u8]) {
    if let Some(section) = module.sections.iter().find(|section| section.id == START_SECTION) {
        wasm[section.range.start] = 0;
        wasm[section.contents.start] = 0;
    }
}
