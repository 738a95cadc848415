//! A host's duties around each call of the module, as `docs/instrumented-modules.md` lists them.

use super::Linker;
use crate::hosts::{Adapter, wasi};
use wasm_encoder::{ConstExpr, Elements, InstructionSink};
use wasm_tally_module::CoreModule;
use wasm_tally_plan::exports::{self, SAME_FOR_GOOD, SAME_HOOK};
use wasm_tally_plan::parts::own_dump::Occasion;
use wasmparser::ValType::{self, I32};
use wasmparser::{ExternalKind, TypeRef};

impl Linker<'_> {
    /// Installs a hook that vouches for every callee, if only the host can call back. That goes
    /// through the exports, whose wrappers clear the pending call.
    pub(super) fn confirm_callees(&mut self, adapter: &Adapter, original: &CoreModule<'_>) {
        if self.is_alone_with(adapter) && self.helper(exports::SET_HOOK).is_some() {
            let hook = self.function((&[ValType::FUNCREF; 2], &[I32]), &[], |code| {
                code.i32_const(SAME_FOR_GOOD);
            });
            let table = original.table_types.len() as u32;
            let slot = ConstExpr::i32_const(SAME_HOOK.cast_signed());
            self.additions.elements().active(
                Some(table),
                &slot,
                Elements::Functions([hook][..].into()),
            );
        }
    }

    /// Tells whether the module can reach no code but its own and the host's.
    fn is_alone_with(&self, adapter: &Adapter) -> bool {
        self.module.imports.iter().all(|import| {
            adapter.import_modules.contains(&import.module)
                && !matches!(import.ty, TypeRef::Table(_))
        })
    }

    /// An exit and an `unreachable` end a call, and leave the counters exact. Returns the `() -> ()` to call before the latter.
    pub(super) fn watch_stops(&mut self, adapter: &Adapter) -> u32 {
        let (open_calls, at_stop) = (self.open_calls, self.at_stop);
        let swap_path = self.helper(exports::SWAP_PATH);
        let stop = self.function((&[I32, I32], &[]), &[], |code| {
            // The calls around a callback end with it.
            if adapter.calls_back {
                code.i32_const(0).global_set(open_calls);
            } else {
                add(code, open_calls, -1);
            }
            swap_path.map(|swap| code.i32_const(0).call(swap).drop());
            at_stop.map(|at_stop| code.local_get(0).local_get(1).call(at_stop));
        });
        self.before_import(wasi::PROC_EXIT, |code| {
            code.i32_const(Occasion::Exit as i32).local_get(0).call(stop);
        });
        self.function((&[], &[]), &[], |code| {
            code.i32_const(Occasion::Abort as i32).i32_const(0).call(stop);
        })
    }

    /// Exports again all that the original does, each function behind a wrapper.
    pub(super) fn wrap_exports(&mut self, adapter: &Adapter) {
        let (module, open_calls, before) = (self.module, self.open_calls, self.before_calls);
        let clear_pending = self.helper(exports::CLEAR_PENDING);
        // A trap may have left a path for the next call to continue, as if that were a callback.
        let is_never_called_back = self.is_alone_with(adapter) && !adapter.calls_back;
        let swap_path = self.helper(exports::SWAP_PATH).filter(|_| is_never_called_back);
        for export in module.exports.iter().filter(|it| !it.name.starts_with(exports::PREFIX)) {
            if export.kind != ExternalKind::Func {
                self.additions.export(export.name, export.kind.into(), export.index);
                continue;
            }
            let signature = module.signature(module.function_types[export.index as usize]);
            let signature = signature.expect("the module is valid");
            let replacement = self.replaced_imports.get(&export.index).copied();
            let callee = replacement.unwrap_or(self.moved(export.index));
            let after = self.after_exports.get(export.name).copied();
            let wrapper = self.function((signature.params(), signature.results()), &[], |code| {
                before.map(|before| code.call(before));
                clear_pending.map(|clear| code.call(clear));
                swap_path.map(|swap| code.i32_const(0).call(swap).drop());
                add(code, open_calls, 1);
                (0..signature.params().len() as u32).for_each(|param| _ = code.local_get(param));
                code.call(callee);
                add(code, open_calls, -1);
                if let Some((after, takes_argument)) = after {
                    takes_argument.then(|| code.local_get(0));
                    code.call(after);
                }
            });
            self.export(export.name, wrapper);
        }
    }
}

fn add(code: &mut InstructionSink<'_>, global: u32, amount: i32) {
    code.global_get(global).i32_const(amount).i32_add().global_set(global);
}
