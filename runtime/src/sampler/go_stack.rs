//! Reads the callers that the wasm stack of a Go guest lacks. Its probes keep them in its cells.

#![expect(unsafe_code)]

use crate::instance::Counters;
use crate::registry::StoreKey;
use std::cell::Cell;
use std::ptr::null;
use std::sync::atomic::{Ordering, compiler_fence};
use wasm_tally_plan::parts::go_stack::GoStack;
use wasm_tally_profile::FunctionIndex;
use wasmtime::AsContext;

/// In a raw sample, what comes between the return addresses and Go's frames.
pub(super) const GO_FRAMES: usize = usize::MAX;

thread_local! {
    /// The store that this thread samples, and how many Go instances it has.
    static SAMPLED: Cell<Option<(StoreKey, usize)>> = const { Cell::new(None) };
    /// The cells of the one that is followed, if one is.
    static CELLS: Cell<*const u64> = const { Cell::new(null()) };
    /// Which of them hold the bounds of its stack, and the bounds of those that hold frames.
    static LAYOUT: Cell<[[u32; 2]; 2]> = const { Cell::new([[0; 2]; 2]) };
}

/// What a thread knows of the Go instance in a store. It goes with the store from thread to thread.
#[derive(Clone, Copy, Default)]
pub(super) struct GoStackState {
    sampled: Option<(StoreKey, usize)>,
    cells: usize,
    layout: [[u32; 2]; 2],
}

impl GoStackState {
    pub fn new(store: &impl AsContext) -> Self {
        Self { sampled: Some((StoreKey::of(store), 0)), ..Self::default() }
    }

    /// Makes this the thread's, and returns what was.
    ///
    /// # Safety
    ///
    /// Its store must stay alive, and in use by this thread alone, until it is replaced.
    pub unsafe fn install(self) -> Self {
        let cells = CELLS.replace(null()).expose_provenance();
        compiler_fence(Ordering::SeqCst);
        let earlier = Self {
            sampled: SAMPLED.replace(self.sampled),
            cells,
            layout: LAYOUT.replace(self.layout),
        };
        compiler_fence(Ordering::SeqCst);
        CELLS.set(std::ptr::with_exposed_provenance(self.cells));
        earlier
    }
}

/// Follows `instance`, if it is of a Go module and this thread samples its `store`.
pub(crate) fn offer(instance: &Counters, store: &impl AsContext) {
    let sampled = SAMPLED.get().filter(|&(key, _)| key == StoreKey::of(store));
    let Some(((key, count), part)) = sampled.zip(instance.module_plan().parts.get::<GoStack>())
    else {
        return;
    };
    SAMPLED.set(Some((key, count + 1)));
    let frames = [part.frames().start, part.frames().end];
    let memory = instance.memory(store).filter(|memory| memory.len() / 8 >= frames[1] as usize);
    // A sample does not say which of several instances it is of.
    match memory.filter(|_| count == 0) {
        Some(memory) => {
            LAYOUT.set([part.bounds(), frames]);
            compiler_fence(Ordering::SeqCst);
            CELLS.set(memory.cast());
        }
        None => CELLS.set(null()),
    }
}

/// Returns [`GO_FRAMES`] and then a word for each caller, innermost first. A signal handler may call it.
pub(super) fn words() -> impl Iterator<Item = usize> {
    Some(CELLS.get()).filter(|memory| !memory.is_null()).into_iter().flat_map(|memory| {
        let [bounds, [first, limit]] = LAYOUT.get();
        // SAFETY: the cell is in the counters' memory, which never moves, and whose store outlives
        // the `GoStackState`. Only this thread writes it.
        let read =
            move |cell: u32| u64::from_le(unsafe { memory.add(cell as usize).read_volatile() });
        let [next, end] = bounds.map(|cell| ((read(cell) / 8) as u32).clamp(first, limit));
        let frames = (next..end).step_by(GoStack::FRAME_SIZE as usize);
        [GO_FRAMES].into_iter().chain(frames.map(move |cell| read(cell) as usize))
    })
}

/// Returns the function and the program counter in one of [`words`].
pub(super) fn decode(word: usize) -> (FunctionIndex, u64) {
    let word = word as u64;
    (
        FunctionIndex((word >> GoStack::ADDRESS_BITS) as u32),
        word & ((1 << GoStack::ADDRESS_BITS) - 1),
    )
}
