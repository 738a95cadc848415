//! A module that `--preload` links to the guest.

use crate::entry::Context;
use crate::module::{COMMAND, REACTOR, initialize};
use crate::state::State;
use wasm_tally_profile::{Plan, exports};
use wasm_tally_runtime::Profiler;
use wasmtime::{
    AsContextMut, Caller, Engine, Error, Linker, Module, Result, Trap, Val, format_err,
};

pub(crate) struct Provider {
    pub profiler: Profiler,
    pub module: Module,
}

impl Provider {
    pub fn compile(engine: &Engine, plan: &Plan) -> Result<Self> {
        let profiler = Profiler::from_plan(engine, plan.clone())?;
        let module = profiler.module().ok_or_else(|| format_err!("it is a component"))?.clone();
        Ok(Self { profiler, module })
    }

    /// Links it to `imports`, and defines its exports under `name`.
    ///
    /// As in wasmtime, a command gets a new instance for each call. One that `shares_state`, such as
    /// its memory, cannot: wasmtime refuses it, and here it gets a single instance.
    pub fn define(
        &self,
        imports: &Linker<State>,
        (linker, name): (&mut Linker<State>, &str),
        store: &mut Context<'_>,
        shares_state: bool,
    ) -> Result<()> {
        let pre = imports.instantiate_pre(&self.module)?;
        let exports_function =
            |name| self.module.get_export(name).is_some_and(|ty| ty.func().is_some());
        if shares_state || exports_function(REACTOR) || !exports_function(COMMAND) {
            let instance = self.profiler.instantiate(store, &pre)?;
            initialize(store, instance)?;
            return linker.instance(store, name, instance).map(drop);
        }
        for export in
            self.module.exports().filter(|export| !export.name().starts_with(exports::PREFIX))
        {
            let Some(ty) = export.ty().func().cloned() else { continue };
            let (profiler, pre, function) =
                (self.profiler.clone(), pre.clone(), export.name().to_owned());
            let call = move |mut caller: Caller<'_, State>, params: &[Val], results: &mut [Val]| {
                // That observes a trap of the start function, which must not be observed again.
                let observed = |error: Error| {
                    error.downcast_ref::<Trap>().map(|trap| format_err!("{trap}")).unwrap_or(error)
                };
                let instance =
                    profiler.instantiate(&mut caller.as_context_mut(), &pre).map_err(observed)?;
                instance
                    .get_func(&mut caller, &function)
                    .expect("the module exports it")
                    .call(caller, params, results)
            };
            linker.func_new(name, export.name(), ty, call)?;
        }
        Ok(())
    }
}
