//! Reads the frames that a guest's wasm stack lacks: Go's callers, or a script's functions. Its probes keep them in its cells.

#![expect(unsafe_code)]

use super::ring::MAX_FRAMES;
use crate::instance::Counters;
use crate::registry::StoreKey;
use std::cell::Cell;
use std::ptr::null;
use std::sync::atomic::{Ordering, compiler_fence};
use wasm_tally_plan::ModulePlan;
use wasm_tally_plan::parts::go_stack::GoStack;
use wasm_tally_plan::parts::scripts::{Description, Entry, Header, Scripts};
use wasm_tally_profile::FunctionIndex;
use wasmtime::AsContext;

/// In a raw sample, what comes between the return addresses and the guest's own frames.
pub(super) const OWN_FRAMES: usize = usize::MAX;

thread_local! {
    /// The store that this thread samples, and how many of its instances have a stack of their own.
    static SAMPLED: Cell<Option<(StoreKey, usize)>> = const { Cell::new(None) };
    /// The cells of the one that is followed, if one is.
    static CELLS: Cell<*const u64> = const { Cell::new(null()) };
    static LAYOUT: Cell<Option<Layout>> = const { Cell::new(None) };
}

/// Which cells hold the stack.
#[derive(Clone, Copy)]
struct Layout {
    kind: Kind,
    /// The bounds of those that hold frames.
    frames: [u32; 2],
    /// The cell after all that may be read.
    end: u32,
}

#[derive(Clone, Copy)]
enum Kind {
    Go { bounds: [u32; 2] },
    Scripts { top: u32 },
}

impl Layout {
    fn of(module: &ModulePlan) -> Option<Self> {
        if let Some((part, _)) = module.followed_scripts() {
            let (kind, frames) = (Kind::Scripts { top: part.header(Header::Top) }, part.entries());
            return Some(Self {
                kind,
                frames: [frames.start, frames.end],
                end: part.descriptions().end,
            });
        }
        let part = module.parts.get::<GoStack>()?;
        let (kind, frames) = (Kind::Go { bounds: part.bounds() }, part.frames());
        Some(Self { kind, frames: [frames.start, frames.end], end: frames.end })
    }
}

/// Tells whether the instances of `module` keep such a stack.
pub(crate) fn is_kept_by(module: &ModulePlan) -> bool {
    Layout::of(module).is_some()
}

/// What a thread knows of that instance in a store. It goes with the store from thread to thread.
#[derive(Clone, Copy, Default)]
pub(super) struct GuestStack {
    sampled: Option<(StoreKey, usize)>,
    cells: usize,
    layout: Option<Layout>,
}

impl GuestStack {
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

/// Gives the thread back what it had, when it is dropped.
pub(super) struct Restoring(pub GuestStack);

impl Drop for Restoring {
    fn drop(&mut self) {
        // SAFETY: it is nothing, or that of an enclosing call, whose store is still borrowed.
        unsafe { self.0.install() };
    }
}

/// Follows `instance`, if it keeps a stack and this thread samples its `store`.
pub(crate) fn offer(instance: &Counters, store: &impl AsContext) {
    let sampled = SAMPLED.get().filter(|&(key, _)| key == StoreKey::of(store));
    let Some(((key, count), layout)) = sampled.zip(Layout::of(instance.module_plan())) else {
        return;
    };
    SAMPLED.set(Some((key, count + 1)));
    let memory = instance.memory(store).filter(|memory| memory.len() / 8 >= layout.end as usize);
    // A sample does not say which of several instances it is of.
    match memory.filter(|_| count == 0) {
        Some(memory) => {
            LAYOUT.set(Some(layout));
            compiler_fence(Ordering::SeqCst);
            CELLS.set(memory.cast());
        }
        None => CELLS.set(null()),
    }
}

/// Returns [`OWN_FRAMES`] and then the frames, innermost first: a word for each of Go's, or two for each entry of a
/// script's. A signal handler may call it.
pub(super) fn words() -> impl Iterator<Item = usize> {
    let memory = CELLS.get();
    let layout = if memory.is_null() { None } else { LAYOUT.get() };
    layout.into_iter().flat_map(move |Layout { kind, frames: [first, limit], end }| {
        let read = move |cell: u32| {
            // SAFETY: the cell is in the counters' memory, which never moves, and whose store outlives
            // the `GuestStack`. Only this thread writes it.
            u64::from_le(unsafe { memory.add(cell.min(end - 1) as usize).read_volatile() })
        };
        let cell_in = move |cell: u32| ((read(cell) / 8) as u32).clamp(first, limit);
        let (of_go, entries) = match kind {
            Kind::Go { bounds: [next, end] } => (cell_in(next)..cell_in(end), 0),
            Kind::Scripts { top } => (0..0, (cell_in(top) - first) / ENTRY_CELLS),
        };
        let of_go = of_go.step_by(GoStack::FRAME_SIZE as usize).take(MAX_FRAMES).map(read);
        let of_scripts = (1..=entries).rev().take(MAX_FRAMES);
        let of_scripts = of_scripts.flat_map(move |at| read_entry(read, first + at * ENTRY_CELLS));
        [OWN_FRAMES].into_iter().chain(of_go.chain(of_scripts).map(|word| word as usize))
    })
}

/// Returns the hash of the function, or 0 for a base, and the offset in its bytecode.
fn read_entry(read: impl Fn(u32) -> u64, cell: u32) -> [u64; 2] {
    let word = |word: Entry| (read(cell + word as u32 / 8) >> (word as u32 % 8 * 8)) as u32;
    let hash = match word(Entry::Description) {
        0 => 0,
        description => read(description / 8 + Description::Hash as u32),
    };
    [hash, word(Entry::Position).wrapping_sub(word(Entry::Bytecode)).into()]
}

const ENTRY_CELLS: u32 = Scripts::ENTRY_SIZE / 8;

/// Returns the function and the program counter in one of Go's [`words`].
pub(super) fn decode(word: usize) -> (FunctionIndex, u64) {
    let word = word as u64;
    (
        FunctionIndex((word >> GoStack::ADDRESS_BITS) as u32),
        word & ((1 << GoStack::ADDRESS_BITS) - 1),
    )
}

/// Tells whether a script's [`words`] may lack its outer frames.
pub(super) fn is_truncated(words: &[usize]) -> bool {
    words.len() == 2 * MAX_FRAMES
}

/// Returns, for each call of the interpreter from the innermost on, its frames among a script's [`words`]. Each is its
/// function's hash and its offset in the bytecode.
pub(super) fn script_frames(words: &[usize]) -> impl Iterator<Item = &[[usize; 2]]> + Clone {
    let calls = words.as_chunks().0.split_inclusive(|&[hash, _]| hash == 0);
    calls.map(|entries| &entries[..entries.partition_point(|&[hash, _]| hash != 0)])
}
