//! What a module that Go 1.20 or later compiled says about itself, even when it is stripped.
//!
//! Go's program counter is `PC_F << 16 | PC_B`. `PC_F` is a slot of the module's table. `PC_B` counts
//! places within the function, and is its parameter: every jump, and every resumption after a switch
//! of goroutines, passes a `br_table` on it at the top of the body.

mod body;
mod table;

pub(crate) use body::program_counters;
pub use body::{Dispatch, convention_branches};
pub(crate) use table::{InlinedCall, Positions};

use crate::FunctionIndex;
use crate::core_module::CoreModule;
use std::collections::HashMap;
use table::Table;
use wasmparser::{ElementItems, ElementKind, ValType};

/// The `PC_F` of the first function.
pub const FIRST_SLOT: u32 = 0x1000;
/// The global that holds the stack pointer.
pub const STACK_POINTER: u32 = 0;
/// The functions that resume a goroutine, one frame at a time.
pub const RESUMERS: [&str; 2] = ["wasm_pc_f_loop", "wasm_pc_f_loop_export"];

/// The functions of a Go module.
pub struct GoProgram {
    pub(crate) table: Table,
    /// The function in each slot, from [`FIRST_SLOT`] on.
    functions: Vec<FunctionIndex>,
    /// The first of those slots that each function is in.
    slots: HashMap<FunctionIndex, usize>,
}

/// What a walk up Go's stack does at a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GoFrame {
    /// Its return address lies after this many bytes.
    Sized(u32),
    /// It has no caller, or none that can be found.
    Outermost,
    /// It only marks the end of a goroutine's stack.
    End,
}

/// Says what is missing of a module that Go compiled, if its tables could not be read as a whole.
pub(crate) fn lack(module: &CoreModule<'_>, program: Option<&GoProgram>) -> Option<&'static str> {
    // Only Go's own linker writes the section, and only its runtime imports the function.
    let is_of_go = || {
        module.custom_section("go:buildid").is_some()
            || module.function_imports().any(|import| import.name == "runtime.wasmExit")
    };
    match program {
        Some(program) => (!program.table.has_inlined_calls()).then_some("inlined functions"),
        None => is_of_go().then_some("lines, inlined functions and goroutines' stacks"),
    }
}

impl GoProgram {
    /// Reads the runtime's table of functions, if `module` has one.
    pub fn of(module: &CoreModule<'_>) -> Option<Self> {
        let stack_pointer = module.globals.first()?.ty;
        let is_own = module.globals.len() as u32 == module.global_count;
        if !is_own || stack_pointer.content_type != ValType::I32 || !stack_pointer.mutable {
            return None;
        }
        let element = module.elements.first()?;
        let (ElementKind::Active { offset_expr, .. }, ElementItems::Functions(items)) =
            (&element.kind, element.items.clone())
        else {
            return None;
        };
        (crate::constants::constant(offset_expr)? == u64::from(FIRST_SLOT)).then_some(())?;
        let functions: Vec<_> =
            items.into_iter().map(|item| item.ok().map(FunctionIndex)).collect::<Option<_>>()?;
        let table = Table::find(crate::image::Image::of(module)?, functions.len())?;
        let slots = functions.iter().copied().enumerate().rev().map(|(slot, each)| (each, slot));
        Some(Self { table, slots: slots.collect(), functions })
    }

    /// Returns a function's name, as Go spells it.
    pub fn name(&self, function: FunctionIndex) -> Option<&str> {
        self.table.name(self.slot_of(function)?)
    }

    /// Returns the function in each slot from [`FIRST_SLOT`] on, and the shape of its frame.
    pub fn frames(&self) -> impl Iterator<Item = (FunctionIndex, GoFrame)> {
        let frame = |slot| match self.table.name(slot) {
            Some("runtime.goexit") => GoFrame::End,
            _ => self.table.frame_size(slot).map_or(GoFrame::Outermost, GoFrame::Sized),
        };
        self.functions.iter().enumerate().map(move |(slot, &function)| (function, frame(slot)))
    }

    /// Returns the folder of the standard library's sources, which `-trimpath` makes empty.
    pub(crate) fn library_folder(&self) -> Option<&str> {
        let slot = (0..self.functions.len())
            .find(|&slot| self.table.name(slot) == Some("runtime.main"))?;
        self.table
            .file(slot, self.table.positions(slot).at(0)?.file)?
            .strip_suffix("runtime/proc.go")
    }

    pub(crate) fn slot_of(&self, function: FunctionIndex) -> Option<usize> {
        self.slots.get(&function).copied()
    }
}
