//! Describes wasmtime's errors as the traps that a tally corrects for.

mod alignment;
mod fault_log;
mod folded_branch;
mod fused_loads;
mod in_bounds;

pub(crate) use fault_log::FaultLog;

use crate::code::Code;
use fused_loads::FusedLoads;
use std::sync::{Arc, Mutex, PoisonError};
use wasm_tally_profile::{
    Frame, FunctionIndex, InstrumentedOffset, ModuleIndex, Plan, Trap, TrapCause,
};
use wasmtime::{AsContext, FrameInfo, Module, WasmBacktrace};

pub(crate) struct TrapReader {
    plan: Plan,
    code: Code,
    /// Which of the file's core modules each compiled one is. Only an instance can tell.
    modules: Mutex<Vec<(Module, ModuleIndex)>>,
    fused_loads: FusedLoads,
}

impl TrapReader {
    pub fn new(plan: &Plan, code: &Code) -> Self {
        Self {
            plan: plan.clone(),
            code: code.clone(),
            modules: Mutex::default(),
            fused_loads: FusedLoads::default(),
        }
    }

    /// Records that `module` is the file's core module number `index`.
    pub fn learn(&self, module: &Module, index: ModuleIndex) {
        if self.code.contains(module) && self.find_module(module).is_none() {
            self.modules
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push((module.clone(), index));
        }
    }

    /// Describes the error that a call ended in, unless it calls for no correction. For an access
    /// that was out of bounds, the first frame's offset is that of the access itself, if that can be told.
    pub fn read(&self, error: &wasmtime::Error, faults: &Arc<FaultLog>) -> Option<Trap> {
        use wasmtime::Trap as Code;
        let code = error.downcast_ref::<Code>();
        let fault = code.map(|_| faults.claim());
        let backtrace = error.downcast_ref::<WasmBacktrace>()?;
        let mut frames = self.own_frames(backtrace);
        let innermost = frames.first_mut()?;
        let cause = match code {
            Some(Code::MemoryOutOfBounds) => {
                let native = &backtrace.frames()[0];
                innermost.offset = self.fused_loads.find_access(
                    &self.plan,
                    &self.code,
                    native.module(),
                    *innermost,
                    fault.unwrap_or_default(),
                );
                TrapCause::Memory
            }
            // It is an exit of the flow graph, wherever the compiler has moved it.
            Some(Code::UnreachableCodeReached) => return None,
            Some(Code::TableOutOfBounds) => TrapCause::Table,
            Some(Code::StackOverflow) => TrapCause::StackOverflow,
            Some(Code::IndirectCallToNull | Code::BadSignature | Code::NullReference) => {
                TrapCause::Other
            }
            Some(Code::Interrupt | Code::OutOfFuel) => TrapCause::Interruption,
            // No indirect call raises the rest, so at one they come from the import that it reached.
            _ => TrapCause::Host,
        };
        Some(Trap::new(cause, frames))
    }

    /// Describes where the guest is waiting for the host, if it is. That is most often at a call,
    /// but a hook or an epoch's callback pauses it in the middle of a block.
    pub fn find_pause(&self, store: impl AsContext) -> Option<Trap> {
        let frames = self.own_frames(&WasmBacktrace::force_capture(store));
        (!frames.is_empty()).then(|| Trap::new(TrapCause::Host, frames))
    }

    /// Returns `frame` in the instrumented module's terms, unless it is of other code.
    pub fn own_frame(&self, frame: &FrameInfo) -> Option<Frame> {
        let module = self.find_module(frame.module())?;
        let offset = frame
            .module_offset()
            .and_then(|offset| offset.checked_sub(self.plan.module_start(module)));
        Some(Frame::new(
            module,
            FunctionIndex(frame.func_index()),
            offset.map(|offset| InstrumentedOffset(offset as u32)),
        ))
    }

    fn own_frames(&self, backtrace: &WasmBacktrace) -> Vec<Frame> {
        backtrace
            .frames()
            .iter()
            .map_while(|frame| self.own_frame(frame))
            .take(Trap::FRAMES)
            .collect()
    }

    fn find_module(&self, module: &Module) -> Option<ModuleIndex> {
        let modules = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        modules.iter().find(|(known, _)| Module::same(known, module)).map(|&(_, index)| index)
    }
}
