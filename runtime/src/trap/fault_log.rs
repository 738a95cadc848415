//! Sees the hardware faults of a store, whose addresses wasmtime's errors leave out.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use wasmtime::Store;

/// What is known about the machine instruction behind a trap.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Fault {
    /// Faults are not seen on this system, or the embedder has replaced the signal handler.
    #[default]
    Unknown,
    /// There was none: wasmtime's runtime raised the trap.
    None,
    /// The instruction at this offset in the machine code faulted.
    At(usize),
}

pub(crate) struct FaultLog {
    /// The addresses of the machine code whose faults it has.
    #[cfg_attr(
        not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
        expect(dead_code)
    )]
    text: Range<usize>,
    /// One more than the offset of the latest fault; zero once it has been claimed.
    latest: AtomicUsize,
    unclaimed: AtomicUsize,
}

impl FaultLog {
    pub fn new(text: &[u8]) -> Self {
        let start = text.as_ptr().addr();
        Self { text: start..start + text.len(), latest: 0.into(), unclaimed: 0.into() }
    }

    /// Returns the fault behind the trap that has just been reported.
    pub fn claim(self: &Arc<Self>) -> Fault {
        match self.latest.swap(0, Relaxed).checked_sub(1) {
            Some(offset) => {
                _ = self.unclaimed.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
                Fault::At(offset)
            }
            // The handler holds the other reference.
            None if Arc::strong_count(self) > 1 => Fault::None,
            None => Fault::Unknown,
        }
    }

    /// Tells whether there have been faults that nobody reported as traps.
    pub fn has_unclaimed(&self) -> bool {
        self.unclaimed.load(Relaxed) > 0
    }

    /// Drops the faults that nobody reported.
    pub fn forget(&self) {
        self.latest.store(0, Relaxed);
        self.unclaimed.store(0, Relaxed);
    }

    /// Writes each fault of `store` to the one of the `logs` whose code it is in.
    #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
    #[expect(unsafe_code)]
    pub fn watch<T>(logs: Vec<Arc<Self>>, store: &mut Store<T>) {
        use wasmtime::unix::StoreExt;

        let handler = move |_, _, context: *const libc::c_void| {
            // SAFETY: wasmtime passes on the context that the kernel gave its own handler.
            let address = crate::registers::program_counter(unsafe { &*context.cast() });
            if let Some(log) = logs.iter().find(|log| log.text.contains(&address)) {
                log.latest.store(address - log.text.start + 1, Relaxed);
                log.unclaimed.fetch_add(1, Relaxed);
            }
            false
        };
        // SAFETY: the handler only touches atomics, and leaves the fault to wasmtime.
        unsafe { store.set_signal_handler(handler) }
    }

    #[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
    pub fn watch<T>(_: Vec<Arc<Self>>, _: &mut Store<T>) {}
}
