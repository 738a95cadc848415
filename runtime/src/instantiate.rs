//! Makes instances, and attaches their counters to the profiler.

use crate::Profiler;
use crate::instance::{Counters, same_hook};
use crate::internals::{Marker, drop_before_memories, drop_before_memories_async};
use crate::ledger::{StoreEntry, StoreKey};
use crate::method_map::Subscribers;
use crate::profiler::Shared;
use crate::sampler::go_stack;
use crate::thresholds::hot_hook;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use wasm_tally_profile::exports;
use wasmtime::component::{self, Component};
use wasmtime::{
    AsContextMut, Func, Instance, InstancePre, Linker, Module, Result, Store, StoreContextMut,
    format_err,
};

impl Profiler {
    /// Instantiates the module, as `linker.instantiate` would, and counts what it does.
    ///
    /// On Linux this sets the store's signal handler, to see exactly where traps happen.
    ///
    /// # Errors
    ///
    /// Fails if this is a component, or as `linker.instantiate` does. If the start function traps,
    /// what it did is counted.
    pub fn instantiate<T: 'static>(
        &self,
        store: &mut Store<T>,
        linker: &Linker<T>,
    ) -> Result<Instance> {
        self.prepare_store(store);
        self.instantiate_in(&mut store.as_context_mut(), linker)
    }

    /// Does what [`Self::instantiate`] does where there is only a context, as in [`Feed::sample`](crate::Feed::sample).
    ///
    /// # Errors
    ///
    /// As for [`Self::instantiate`], or if the store has not been through [`Self::prepare_store`].
    pub fn instantiate_in<T: 'static>(
        &self,
        store: &mut StoreContextMut<'_, T>,
        linker: &Linker<T>,
    ) -> Result<Instance> {
        let result = linker.instantiate(&mut *store, self.expect_module()?);
        self.start(store, result)
    }

    /// Does what [`Self::instantiate`] does, with an `InstancePre` of [`Self::module`].
    ///
    /// # Errors
    ///
    /// As for [`Self::instantiate`], or if `pre` is of another module.
    pub fn instantiate_pre<T: 'static>(
        &self,
        store: &mut Store<T>,
        pre: &InstancePre<T>,
    ) -> Result<Instance> {
        self.check_pre(pre)?;
        self.prepare_store(store);
        let result = pre.instantiate(&mut *store);
        self.start(&mut store.as_context_mut(), result)
    }

    /// Does what [`Self::instantiate`] does, in a store with asynchronous host functions.
    ///
    /// # Errors
    ///
    /// As for [`Self::instantiate`].
    pub async fn instantiate_async<T: Send + 'static>(
        &self,
        store: &mut Store<T>,
        linker: &Linker<T>,
    ) -> Result<Instance> {
        self.instantiate_pre_async(store, &linker.instantiate_pre(self.expect_module()?)?).await
    }

    /// Does what [`Self::instantiate_pre`] does, in a store with asynchronous host functions.
    ///
    /// # Errors
    ///
    /// As for [`Self::instantiate_pre`].
    pub async fn instantiate_pre_async<T: Send + 'static>(
        &self,
        store: &mut Store<T>,
        pre: &InstancePre<T>,
    ) -> Result<Instance> {
        self.check_pre(pre)?;
        let instance = pre.instantiate_async(&mut *store).await?;
        self.prepare_store_async(store).await;
        if let Some(start) = self.attach_module(&mut store.as_context_mut(), instance)? {
            let call = self.begin_call(&*store);
            let result = start.call_async(&mut *store, &[], &mut []).await;
            call.observe(store, result)?;
        }
        Ok(instance)
    }

    /// Does what [`Self::instantiate`] does, for a component.
    ///
    /// # Errors
    ///
    /// Fails if this is a module, or as `linker.instantiate` does.
    pub fn instantiate_component<T: 'static>(
        &self,
        store: &mut Store<T>,
        linker: &component::Linker<T>,
    ) -> Result<component::Instance> {
        self.prepare_store(store);
        self.instantiate_component_in(&mut store.as_context_mut(), linker)
    }

    /// Does what [`Self::instantiate_in`] does, for a component.
    ///
    /// # Errors
    ///
    /// As for [`Self::instantiate_in`].
    pub fn instantiate_component_in<T: 'static>(
        &self,
        store: &mut StoreContextMut<'_, T>,
        linker: &component::Linker<T>,
    ) -> Result<component::Instance> {
        let (component, _) = self.expect_component()?;
        self.between_markers(store, |store| linker.instantiate(store, component))
    }

    /// Counts the instance that `instantiate` makes of [`Self::component`], and returns what that
    /// returns. It can use an `InstancePre`, or the bindings that `bindgen!` generates.
    ///
    /// # Errors
    ///
    /// Fails if this is a module, or as `instantiate` does.
    pub fn instantiate_component_with<T: 'static, I>(
        &self,
        store: &mut Store<T>,
        instantiate: impl FnOnce(StoreContextMut<'_, T>) -> Result<I>,
    ) -> Result<I> {
        self.prepare_store(store);
        self.between_markers(&mut store.as_context_mut(), instantiate)
    }

    /// Does what [`Self::instantiate_async`] does, for a component.
    ///
    /// # Errors
    ///
    /// As for [`Self::instantiate_component`].
    pub async fn instantiate_component_async<T: Send + 'static>(
        &self,
        store: &mut Store<T>,
        linker: &component::Linker<T>,
    ) -> Result<component::Instance> {
        let (component, _) = self.expect_component()?;
        self.instantiate_component_with_async(store, async |store| {
            linker.instantiate_async(store, component).await
        })
        .await
    }

    /// Does what [`Self::instantiate_component_with`] does, in an asynchronous store.
    ///
    /// # Errors
    ///
    /// As for [`Self::instantiate_component_with`].
    pub async fn instantiate_component_with_async<T: Send + 'static, I>(
        &self,
        store: &mut Store<T>,
        instantiate: impl AsyncFnOnce(StoreContextMut<'_, T>) -> Result<I>,
    ) -> Result<I> {
        self.prepare_store_async(store).await;
        self.instantiate_component_in_async(&mut store.as_context_mut(), instantiate).await
    }

    /// Does what [`Self::instantiate_component_with_async`] does where there is only a context, as in
    /// [`Feed::sample_async`](crate::Feed::sample_async).
    ///
    /// # Errors
    ///
    /// As for [`Self::instantiate_in`].
    pub async fn instantiate_component_in_async<T: Send + 'static, I>(
        &self,
        store: &mut StoreContextMut<'_, T>,
        instantiate: impl AsyncFnOnce(StoreContextMut<'_, T>) -> Result<I>,
    ) -> Result<I> {
        let (_, empty) = self.expect_component()?;
        let before = Instance::new_async(&mut *store, empty, &[]).await?;
        let call = self.begin_call(&*store);
        let result = instantiate(store.as_context_mut()).await;
        let after = Instance::new_async(&mut *store, empty, &[]).await?;
        self.attach_between(store, before, after)?;
        call.observe(store, result)
    }

    fn between_markers<T: 'static, I>(
        &self,
        store: &mut StoreContextMut<'_, T>,
        instantiate: impl FnOnce(StoreContextMut<'_, T>) -> Result<I>,
    ) -> Result<I> {
        let (_, empty) = self.expect_component()?;
        let before = Instance::new(&mut *store, empty, &[])?;
        let result = instantiate(store.as_context_mut());
        let after = Instance::new(&mut *store, empty, &[])?;
        self.attach_between(store, before, after)?;
        self.observe(store, result)
    }

    /// Attaches a module's new instance, and calls its start function.
    fn start<T: 'static>(
        &self,
        store: &mut StoreContextMut<'_, T>,
        instance: Result<Instance>,
    ) -> Result<Instance> {
        // A data segment that does not fit traps.
        let instance = self.observe(&mut *store, instance)?;
        if let Some(start) = self.attach_module(store, instance)? {
            let result = start.call(&mut *store, &[], &mut []);
            self.observe(store, result)?;
        }
        Ok(instance)
    }

    fn check_pre<T: 'static>(&self, pre: &InstancePre<T>) -> Result<()> {
        let is_own = Module::same(pre.module(), self.expect_module()?);
        is_own
            .then_some(())
            .ok_or_else(|| format_err!("make the `InstancePre` from `Profiler::module`"))
    }

    fn expect_module(&self) -> Result<&Module> {
        self.module().ok_or_else(|| {
            format_err!("this is a component; use `Profiler::instantiate_component`")
        })
    }

    fn expect_component(&self) -> Result<(&Component, &Module)> {
        self.component()
            .zip(self.0.marker.as_ref())
            .ok_or_else(|| format_err!("this is a core module; use `Profiler::instantiate`"))
    }

    /// Returns the start function, which is still to be called.
    fn attach_module<T: 'static>(
        &self,
        store: &mut StoreContextMut<'_, T>,
        instance: Instance,
    ) -> Result<Option<Func>> {
        self.attach(store, instance)?;
        Ok(instance.get_func(store, exports::START))
    }

    fn attach_between<T: 'static>(
        &self,
        store: &mut StoreContextMut<'_, T>,
        before: Instance,
        after: Instance,
    ) -> Result<()> {
        let instances = Marker::from(before).instances_until(&after.into());
        instances.into_iter().try_for_each(|instance| self.attach(store, instance))
    }

    fn attach<T: 'static>(
        &self,
        store: &mut StoreContextMut<'_, T>,
        instance: Instance,
    ) -> Result<()> {
        let Some(counters) = Counters::of(&mut *store, instance, &self.0.plan) else {
            return Ok(());
        };
        counters.install(store, exports::SAME_HOOK, |store| {
            same_hook(store, self.0.has_fixed_tables.load(Relaxed))
        })?;
        let hot_hook = |store: &mut StoreContextMut<'_, T>| {
            hot_hook(store, Arc::downgrade(&self.0), counters.module)
        };
        counters.install(store, exports::HOT_HOOK, hot_hook)?;
        self.0.traps.learn(instance.module(&*store), counters.module);

        go_stack::offer(&counters, store);

        let mut ledger = self.0.ledger();
        let entry = ledger
            .stores
            .get_mut(&StoreKey::of(store))
            .ok_or_else(|| format_err!("pass the store to `Profiler::prepare_store` first"))?;
        let counters = if entry.is_watched {
            // SAFETY: such a store leaves the ledger before its memories are freed, and without a store in hand, only the ledger reads counters.
            #[expect(unsafe_code)]
            unsafe {
                counters.watched(store)
            }
        } else {
            counters
        };
        entry.instances.push(counters.into());
        entry.has_run = true;
        Ok(())
    }

    /// Watches `store` for traps, and arranges for its counts to be added up when it is dropped.
    /// Only [`Self::instantiate_in`] and its like need this to be called first.
    pub fn prepare_store<T: 'static>(&self, store: &mut Store<T>) {
        if let Some(guard) = self.guard_if_new(store) {
            let is_watched = drop_before_memories(store, guard);
            self.add_store(store, is_watched);
        }
    }

    pub(crate) async fn prepare_store_async<T: Send + 'static>(&self, store: &mut Store<T>) {
        if let Some(guard) = self.guard_if_new(store) {
            let is_watched = drop_before_memories_async(store, guard).await;
            self.add_store(store, is_watched);
        }
    }

    fn guard_if_new<T: 'static>(&self, store: &Store<T>) -> Option<SettleOnDrop> {
        let is_known = self.0.ledger().stores.contains_key(&StoreKey::of(store));
        (!is_known).then(|| self.guard(store))
    }

    fn guard<T: 'static>(&self, store: &Store<T>) -> SettleOnDrop {
        SettleOnDrop {
            profiler: Arc::downgrade(&self.0),
            store: StoreKey::of(store),
            _subscribers: self.0.subscribers.clone(),
        }
    }

    fn add_store<T: 'static>(&self, store: &mut Store<T>, is_watched: bool) {
        let mut entry = StoreEntry::default();
        entry.is_watched = is_watched;
        entry.faults.clone().watch(store, self.0.code.text());
        self.0.ledger().stores.insert(StoreKey::of(store), entry);
        if !is_watched {
            // A store keeps its host functions until it is dropped.
            let guard = self.guard(store);
            Func::wrap(store, move || _ = &guard);
        }
    }
}

struct SettleOnDrop {
    profiler: Weak<Shared>,
    store: StoreKey,
    /// The code is loaded for as long as a store can run it.
    _subscribers: Arc<Subscribers>,
}

impl Drop for SettleOnDrop {
    fn drop(&mut self) {
        if let Some(profiler) = self.profiler.upgrade() {
            profiler.ledger().settle(self.store);
        }
    }
}
