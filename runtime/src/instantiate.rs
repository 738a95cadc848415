//! Makes instances that are counted.

use crate::Profiler;
use crate::calls::PendingCall;
use crate::internals::Marker;
use wasm_tally_profile::{MarkKind, exports};
use wasmtime::{
    AsContextMut, Func, Instance, InstancePre, Linker, Module, Result, Store, StoreContextMut,
    component, format_err,
};

/// A `Store`, or a context of one that has been through [`Profiler::prepare_store`], as that in
/// [`Feed::sample`](crate::Feed::sample) has.
pub trait StoreOrContext: AsContextMut {
    /// Returns the store itself, if this is one.
    fn as_store(&mut self) -> Option<&mut Store<Self::Data>>;
}

impl<T> StoreOrContext for Store<T> {
    fn as_store(&mut self) -> Option<&mut Self> {
        Some(self)
    }
}

impl<T> StoreOrContext for StoreContextMut<'_, T> {
    fn as_store(&mut self) -> Option<&mut Store<T>> {
        None
    }
}

/// What gives an instance its imports: a `Linker` or an `InstancePre`, for a module or for a component.
pub trait Imports<T: 'static> {
    /// The module's or the component's `Instance`.
    type Instance;

    /// Does the work of [`Profiler::instantiate`].
    ///
    /// # Errors
    ///
    /// As for that.
    fn instantiate_counted(
        &self,
        profiler: &Profiler,
        store: StoreContextMut<'_, T>,
    ) -> Result<Self::Instance>;

    /// Does the work of [`Profiler::instantiate_async`].
    fn instantiate_counted_async(
        &self,
        profiler: &Profiler,
        store: StoreContextMut<'_, T>,
    ) -> impl Future<Output = Result<Self::Instance>> + Send
    where
        T: Send;
}

impl<T: 'static> Imports<T> for Linker<T> {
    type Instance = Instance;

    fn instantiate_counted(
        &self,
        profiler: &Profiler,
        store: StoreContextMut<'_, T>,
    ) -> Result<Instance> {
        let module = profiler.expect_module()?;
        profiler.start(store, |store| self.instantiate(store, module))
    }

    async fn instantiate_counted_async(
        &self,
        profiler: &Profiler,
        store: StoreContextMut<'_, T>,
    ) -> Result<Instance>
    where
        T: Send,
    {
        self.instantiate_pre(profiler.expect_module()?)?
            .instantiate_counted_async(profiler, store)
            .await
    }
}

impl<T: 'static> Imports<T> for InstancePre<T> {
    type Instance = Instance;

    fn instantiate_counted(
        &self,
        profiler: &Profiler,
        store: StoreContextMut<'_, T>,
    ) -> Result<Instance> {
        profiler.check_pre(self)?;
        profiler.start(store, |store| self.instantiate(store))
    }

    async fn instantiate_counted_async(
        &self,
        profiler: &Profiler,
        mut store: StoreContextMut<'_, T>,
    ) -> Result<Instance>
    where
        T: Send,
    {
        profiler.check_pre(self)?;
        let marking = profiler.begin_mark(MarkKind::Instantiating);
        let instance = self.instantiate_async(&mut store).await?;
        drop(marking);
        if let Some(start) = profiler.attach_module(&mut store, instance)? {
            let _marking = profiler.begin_mark(MarkKind::Starting);
            let pending = PendingCall::begin(profiler, &store);
            let result = start.call_async(&mut store, &[], &mut []).await;
            pending.end(store, result)?;
        }
        Ok(instance)
    }
}

impl<T: 'static> Imports<T> for component::Linker<T> {
    type Instance = component::Instance;

    fn instantiate_counted(
        &self,
        profiler: &Profiler,
        mut store: StoreContextMut<'_, T>,
    ) -> Result<Self::Instance> {
        let (component, _) = profiler.expect_component()?;
        profiler.instantiate_component_with(&mut store, |store| self.instantiate(store, component))
    }

    async fn instantiate_counted_async(
        &self,
        profiler: &Profiler,
        mut store: StoreContextMut<'_, T>,
    ) -> Result<Self::Instance>
    where
        T: Send,
    {
        let (component, marker) = profiler.expect_component()?;
        let _marking = profiler.begin_mark(MarkKind::Instantiating);
        let before = Instance::new_async(&mut store, marker, &[]).await?;
        let pending = PendingCall::begin(profiler, &store);
        let result = self.instantiate_async(&mut store, component).await;
        profiler.attach_since(&mut store, before).await?;
        pending.end(store, result)
    }
}

impl Profiler {
    /// Instantiates the module or the component, as `imports` would, and counts what it does.
    ///
    /// On Linux this sets the store's signal handler, to see exactly where traps happen.
    ///
    /// # Errors
    ///
    /// Fails if `imports` is for something else, or as it does. If a start function traps, what it did is counted.
    pub fn instantiate<S: StoreOrContext, I: Imports<S::Data>>(
        &self,
        store: &mut S,
        imports: &I,
    ) -> Result<I::Instance> {
        store.as_store().into_iter().for_each(|store| self.prepare_store(store));
        imports.instantiate_counted(self, store.as_context_mut())
    }

    /// Does the same in a store with asynchronous host functions.
    ///
    /// # Errors
    ///
    /// As for [`Self::instantiate`].
    pub async fn instantiate_async<S: StoreOrContext<Data: Send>, I: Imports<S::Data>>(
        &self,
        store: &mut S,
        imports: &I,
    ) -> Result<I::Instance> {
        if let Some(store) = store.as_store() {
            self.prepare_store_async(store).await;
        }
        imports.instantiate_counted_async(self, store.as_context_mut()).await
    }

    /// Counts the instance that `instantiate` makes of [`Self::component`], and returns what that returns. It can
    /// use an `InstancePre`, or the bindings that `bindgen!` generates.
    ///
    /// # Errors
    ///
    /// Fails if this is a module, or as `instantiate` does.
    pub fn instantiate_component_with<S: StoreOrContext, I>(
        &self,
        store: &mut S,
        instantiate: impl FnOnce(StoreContextMut<'_, S::Data>) -> Result<I>,
    ) -> Result<I> {
        store.as_store().into_iter().for_each(|store| self.prepare_store(store));
        let (mut store, (_, marker)) = (store.as_context_mut(), self.expect_component()?);
        let _marking = self.begin_mark(MarkKind::Instantiating);
        let before = Instance::new(&mut store, marker, &[])?;
        let result = instantiate(store.as_context_mut());
        let after = Instance::new(&mut store, marker, &[])?;
        self.attach_between(&mut store, before, after)?;
        self.observe(store, result)
    }

    /// Does the same in an asynchronous store.
    ///
    /// # Errors
    ///
    /// As for [`Self::instantiate_component_with`].
    pub async fn instantiate_component_with_async<S: StoreOrContext<Data: Send>, I>(
        &self,
        store: &mut S,
        instantiate: impl AsyncFnOnce(StoreContextMut<'_, S::Data>) -> Result<I>,
    ) -> Result<I> {
        if let Some(store) = store.as_store() {
            self.prepare_store_async(store).await;
        }
        let (mut store, _marking) =
            (store.as_context_mut(), self.begin_mark(MarkKind::Instantiating));
        let before = Instance::new_async(&mut store, self.expect_component()?.1, &[]).await?;
        let pending = PendingCall::begin(self, &store);
        let result = instantiate(store.as_context_mut()).await;
        self.attach_since(&mut store, before).await?;
        pending.end(store, result)
    }

    /// Makes and attaches a module's instance, and calls its start function.
    fn start<T: 'static>(
        &self,
        mut store: StoreContextMut<'_, T>,
        instantiate: impl FnOnce(StoreContextMut<'_, T>) -> Result<Instance>,
    ) -> Result<Instance> {
        let marking = self.begin_mark(MarkKind::Instantiating);
        // A data segment that does not fit traps.
        let instance = self.call(&mut store, instantiate)?;
        drop(marking);
        if let Some(start) = self.attach_module(&mut store, instance)? {
            let _marking = self.begin_mark(MarkKind::Starting);
            self.call(store, |store| start.call(store, &[], &mut []))?;
        }
        Ok(instance)
    }

    fn check_pre<T: 'static>(&self, pre: &InstancePre<T>) -> Result<()> {
        let is_own = Module::same(pre.module(), self.expect_module()?);
        if is_own {
            Ok(())
        } else {
            Err(format_err!("make the `InstancePre` from `Profiler::module`"))
        }
    }

    fn expect_module(&self) -> Result<&Module> {
        self.module().ok_or_else(|| format_err!("this is a component; use a `component::Linker`"))
    }

    /// Also returns the empty module whose instances mark where the component's begin and end.
    fn expect_component(&self) -> Result<(&component::Component, &Module)> {
        let both = self.component().zip(self.0.marker.as_ref());
        both.ok_or_else(|| format_err!("this is a core module; use a `Linker` of core modules"))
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

    async fn attach_since<T: Send + 'static>(
        &self,
        store: &mut StoreContextMut<'_, T>,
        before: Instance,
    ) -> Result<()> {
        let after = Instance::new_async(&mut *store, self.expect_component()?.1, &[]).await?;
        self.attach_between(store, before, after)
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
}
