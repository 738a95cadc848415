//! Lets call paths go on from one instance of a store into another. See `docs/design.md`.

use crate::instance::Counters;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use wasm_tally_plan::parts::paths::INVITED;
use wasm_tally_profile::exports;
use wasmtime::{
    AsContextMut, Caller, Func, Global, Instance, Module, Ref, Result, StoreContextMut, Val,
};

/// The counted instances of one store, of whichever profiler.
#[derive(Default)]
pub(crate) struct Links(Mutex<State>);

#[derive(Default)]
struct State {
    /// By their numbers.
    members: Vec<Member>,
    /// The innermost on the stack, or else the last that ran. After an error it is not known.
    running: Option<usize>,
}

#[derive(Clone)]
pub(crate) struct Member {
    pub counters: Counters,
    pub module: Module,
}

impl Links {
    /// Adds an instance, installs its hooks if it has a table for them, and returns its number.
    pub fn add<T: 'static>(
        self: &Arc<Self>,
        store: &mut StoreContextMut<'_, T>,
        instance: Instance,
        counters: Counters,
    ) -> Result<u32> {
        let (member, mut state) =
            (Member { counters, module: instance.module(&*store).clone() }, self.state());
        let number = state.members.len();
        state.members.push(member);
        drop(state);
        if let Some(table) = instance.get_table(&mut *store, exports::LINKS) {
            let links = self.clone();
            let join = move |caller: Caller<'_, T>| links.state().join(caller, number);
            let links = self.clone();
            let leave = move |caller: Caller<'_, T>, number, path| {
                links.state().leave(caller, number, path)
            };
            let hooks = [
                (exports::JOIN_LINK, Func::wrap(&mut *store, join)),
                (exports::LEAVE_LINK, Func::wrap(&mut *store, leave)),
            ];
            for (slot, hook) in hooks {
                table.set(&mut *store, slot.into(), Ref::Func(Some(hook)))?;
            }
        }
        Ok(number as u32)
    }

    /// Returns the instances whose numbers `is_wanted`.
    pub fn members(&self, is_wanted: impl Fn(u32) -> bool) -> Vec<(u32, Member)> {
        let state = self.state();
        let wanted = (0..).zip(&state.members).filter(|each| is_wanted(each.0));
        wanted.map(|(number, member)| (number, member.clone())).collect()
    }

    /// Call it after a call that did not return.
    pub fn forget_running(&self) {
        self.state().running = None;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn join(&mut self, mut store: impl AsContextMut, number: usize) -> Result<f64> {
        let candidates =
            self.running.replace(number).map_or(0..self.members.len(), |last| last..last + 1);
        for caller in candidates {
            let Some(global) = self.path_of(caller) else { continue };
            let path = global.get(&mut store).unwrap_i32().cast_unsigned();
            if path & INVITED != 0 {
                global.set(store, Val::I32(0))?;
                return Ok(((caller as u64) << 32 | u64::from(path)) as f64);
            }
        }
        Ok(0.0)
    }

    fn leave(&mut self, store: impl AsContextMut, caller: u32, path: i32) -> Result<()> {
        let Some(global) = self.path_of(caller as usize) else { return Ok(()) };
        self.running = Some(caller as usize);
        global.set(store, Val::I32(path))
    }

    fn path_of(&self, number: usize) -> Option<Global> {
        self.members.get(number)?.counters.path
    }
}
