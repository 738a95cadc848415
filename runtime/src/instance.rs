//! The counters of one core instance.

use crate::Error;
use crate::error::one_line;
use crate::sampler::guest_stack;
use crate::touched::{lines_in_use, touched_cells};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use wasm_tally_plan::ModulePlan;
use wasm_tally_plan::parts::paths::{HeapState, Paths};
use wasm_tally_profile::{Meter, ModuleIndex, Plan, Reading, exports};
use wasmtime::{
    AsContext, AsContextMut, Caller, Extern, Func, Global, Instance, Memory, Ref, Table, TypedFunc,
    Val,
};

/// The exports through which an instance's cells are reached.
#[derive(Clone)]
pub(crate) struct Counters {
    pub module: ModuleIndex,
    pub plan: Plan,
    storage: Storage,
    pending: Option<Global>,
    hooks: Option<Table>,
    pub path: Option<Global>,
    span: Option<Global>,
    clear_high: Option<Func>,
}

#[derive(Clone)]
enum Storage {
    Private(Memory),
    /// A private memory, by its address and size, in a store that tells before it frees that.
    Watched(usize, usize),
    /// Globals.
    Hidden(TypedFunc<u32, u64>),
    /// Nothing is counted.
    Nothing,
}

impl Counters {
    /// Finds the counters of `instance`, if it is of one of the plan's modules.
    pub fn of(mut store: impl AsContextMut, instance: Instance, plan: &Plan) -> Option<Self> {
        let id = [exports::ID, exports::IDENTIFY]
            .into_iter()
            .find_map(|name| instance.get_export(&mut store, name))?;
        let [pending, path, span] = [exports::PENDING, exports::PATH, exports::SPAN]
            .map(|name| instance.get_global(&mut store, name));
        let hooks = instance.get_table(&mut store, exports::HOOKS);
        let module = match id {
            // A module inside a component never exports it, so this is the file's only one.
            Extern::Func(_) => ModuleIndex(0),
            id => plan.find_module(id.into_global()?.get(&mut store).i64()?.cast_unsigned())?,
        };
        let storage = match instance.get_export(&mut store, exports::MEMORY) {
            _ if plan.kinds().is_empty() && !guest_stack::is_kept_by(plan.module(module)?) => {
                Storage::Nothing
            }
            Some(Extern::Memory(memory)) => Storage::Private(memory),
            _ => Storage::Hidden(instance.get_typed_func(&mut store, exports::READ).ok()?),
        };
        let clear_high = instance.get_func(&mut store, exports::CLEAR_HIGH);
        Some(Self { module, plan: plan.clone(), storage, pending, hooks, path, span, clear_high })
    }

    /// Lets a private memory be read without its store. It has a fixed size, so it never moves.
    ///
    /// # Safety
    ///
    /// The result and its clones must not be read once the store has been dropped.
    #[expect(unsafe_code)]
    pub unsafe fn watched(mut self, store: &impl AsContext) -> Self {
        if let Storage::Private(memory) = self.storage {
            self.storage = Storage::Watched(
                memory.data_ptr(store).expose_provenance(),
                memory.data_size(store),
            );
        }
        self
    }

    /// Puts the function that `hook` makes into a slot of the hooks table, if there is one.
    pub fn install<S: AsContextMut>(
        &self,
        store: &mut S,
        slot: u32,
        hook: impl FnOnce(&mut S) -> Func,
    ) -> wasmtime::Result<()> {
        let Some(hooks) = &self.hooks else { return Ok(()) };
        let hook = Some(hook(store));
        hooks.set(store, slot.into(), Ref::Func(hook))
    }

    /// Removes the ticket that a trapping call may have left for its callee.
    pub fn clear_pending(&self, store: impl AsContextMut) -> wasmtime::Result<()> {
        self.pending.map_or(Ok(()), |pending| pending.set(store, Val::I64(0)))
    }

    /// Sets the call path that is running, and returns what it was: zero if paths are not counted.
    pub fn swap_path(&self, mut store: impl AsContextMut, new: u32) -> wasmtime::Result<u32> {
        let Some(path) = self.path else { return Ok(0) };
        let old = path.get(&mut store);
        path.set(store, Val::I32(new.cast_signed()))?;
        Ok(old.i32().unwrap_or(0).cast_unsigned())
    }

    /// Tells the guest which of its calls are open as spans.
    pub fn set_span(&self, store: impl AsContextMut, value: u32) {
        // If that fails, it only reports more calls.
        _ = self.span.map(|span| span.set(store, Val::I32(value.cast_signed())));
    }

    /// Has the guest look for the most live bytes afresh. A memory is written directly, which works in an asynchronous store too.
    pub fn clear_high(&self, mut store: impl AsContextMut) {
        let Some((clear, paths)) = self.clear_high.zip(self.module_plan().parts.get::<Paths>())
        else {
            return;
        };
        let cell = paths.state(HeapState::High) as usize;
        match (&self.storage, self.live_cells()) {
            (_, Some(cells)) => cells[cell].store(0, Ordering::Relaxed),
            (Storage::Private(memory), _) => {
                memory.data_mut(&mut store).as_chunks_mut().0[cell] = [0; 8]
            }
            // If that fails, so does reading the cells.
            _ => _ = clear.call(store, &[], &mut []),
        }
    }

    /// Returns how the cells have changed since `meter` was at them, on the thread that has the store.
    #[expect(unsafe_code)]
    pub fn advance(
        &self,
        mut store: impl AsContextMut,
        meter: &mut Meter,
    ) -> Result<Reading, Error> {
        let plan = self.module_plan();
        if let Some(memory) = self.memory(&store) {
            // SAFETY: the memory lives as long as the store, which is borrowed, so that no code runs in it.
            let bytes = unsafe { &*memory };
            return Ok(meter.advance(
                plan,
                bytes.as_chunks().0,
                self.touched(bytes.as_ptr(), bytes.len()),
            ));
        }
        let mut cells = Vec::new();
        if let Storage::Hidden(read) = &self.storage {
            let used = plan.used_cells(|cell| self.read_cell(&mut store, cell));
            let all = (0..used).map(|cell| read.call(&mut store, cell).map(u64::to_le_bytes));
            cells = all
                .collect::<Result<_, _>>()
                .map_err(|error| Error::Unreadable(one_line(&error)))?;
        }
        Ok(meter.advance(plan, &cells, std::iter::once(0..cells.len() as u32)))
    }

    /// Reads one cell, on the thread that has the store. One that cannot be read is zero.
    pub fn read_cell(&self, mut store: impl AsContextMut, cell: u32) -> u64 {
        let value = match &self.storage {
            Storage::Private(memory) => memory
                .data(&store)
                .as_chunks()
                .0
                .get(cell as usize)
                .copied()
                .map(u64::from_le_bytes),
            Storage::Hidden(read) => read.call(&mut store, cell).ok(),
            Storage::Watched(..) | Storage::Nothing => {
                self.live_cells().and_then(|cells| cells.get(cell as usize)).map(load)
            }
        };
        value.unwrap_or(0)
    }

    /// Reads the cells that are in use, on the thread that has the store.
    pub fn read(&self, mut store: impl AsContextMut) -> Result<Reading, Error> {
        let plan = self.module_plan();
        match &self.storage {
            Storage::Private(memory) => {
                let bytes = memory.data(&store);
                let (cells, touched) =
                    (bytes.as_chunks().0, self.touched(bytes.as_ptr(), bytes.len()));
                let written = touched.into_iter().flat_map(|range| lines_in_use(cells, range));
                Ok(Reading::new(plan, written, |cell| {
                    cells.get(cell as usize).map_or(0, |&bytes| u64::from_le_bytes(bytes))
                }))
            }
            Storage::Hidden(read) => {
                let mut failure = None;
                let reading = Reading::new(plan, std::iter::once(0..plan.cells), |cell| {
                    let value = failure.is_none().then(|| read.call(&mut store, cell));
                    value
                        .and_then(|value| value.map_err(|error| failure = Some(error)).ok())
                        .unwrap_or(0)
                });
                failure.map_or(Ok(reading), |error| Err(Error::Unreadable(one_line(&error))))
            }
            Storage::Watched(..) | Storage::Nothing => {
                Ok(self.read_live().expect("it needs no store"))
            }
        }
    }

    /// Reads the cells that are in use without the store, if the storage allows that.
    pub fn read_live(&self) -> Option<Reading> {
        if let Storage::Nothing = self.storage {
            return Some(Reading::new(self.module_plan(), [], |_| 0));
        }
        let cells = self.live_cells()?;
        let touched = self.touched(cells.as_ptr().cast(), size_of_val(cells));
        Some(Reading::new(self.module_plan(), touched, |cell| {
            cells.get(cell as usize).map_or(0, load)
        }))
    }

    fn touched(&self, memory: *const u8, size: usize) -> Vec<Range<u32>> {
        let cells = (Reading::plain_cells(self.module_plan()) as usize).min(size / 8);
        touched_cells(memory, cells as u32)
    }

    /// Returns the memory that holds the cells, if there is one to be had.
    pub fn memory(&self, store: &impl AsContext) -> Option<*const [u8]> {
        let Storage::Private(memory) = self.storage else { return self.live_memory() };
        Some(std::ptr::slice_from_raw_parts(memory.data_ptr(store), memory.data_size(store)))
    }

    fn live_memory(&self) -> Option<*const [u8]> {
        let Storage::Watched(address, size) = self.storage else { return None };
        Some(std::ptr::slice_from_raw_parts(std::ptr::with_exposed_provenance(address), size))
    }

    pub fn module_plan(&self) -> &ModulePlan {
        self.plan.module(self.module).expect("it was found in the plan")
    }

    /// Returns the cells themselves, which the guest may be changing, if the storage allows that.
    #[expect(unsafe_code)]
    pub fn live_cells(&self) -> Option<&[AtomicU64]> {
        let bytes = self.live_memory()?;
        // SAFETY: a memory is page-aligned, and lives as long as `self` is read. Only compiled code
        // writes to it, and wasmtime asks that it then be read through atomics.
        Some(unsafe { std::slice::from_raw_parts(bytes.cast(), bytes.len() / 8) })
    }
}

/// Reads one of [`Counters::live_cells`].
pub(crate) fn load(cell: &AtomicU64) -> u64 {
    u64::from_le(cell.load(Ordering::Relaxed))
}

/// Gives an `instance` that shares its memory a clock, which orders the allocations of all threads.
pub(crate) fn install_clock<T: 'static>(
    mut store: impl AsContextMut<Data = T>,
    instance: Instance,
) -> wasmtime::Result<()> {
    static TICKS: AtomicU64 = AtomicU64::new(1);
    let Some(table) = instance.get_table(&mut store, exports::CLOCK) else { return Ok(()) };
    let clock = Func::wrap(&mut store, || TICKS.fetch_add(1, Ordering::Relaxed) as f64);
    table.set(store, exports::CLOCK_HOOK.into(), Ref::Func(Some(clock)))
}

/// Makes the hook that tells whether two references are to the same function.
pub(crate) fn same_hook<T: 'static>(
    store: impl AsContextMut<Data = T>,
    has_fixed_tables: bool,
) -> Func {
    let same = if has_fixed_tables { exports::SAME_FOR_GOOD } else { 1 };
    Func::wrap(store, move |mut caller: Caller<'_, T>, a: Option<Func>, b: Option<Func>| {
        let [a, b] = [a, b].map(|function| function.map(|function| function.to_raw(&mut caller)));
        if a == b { same } else { 0 }
    })
}
