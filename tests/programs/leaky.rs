//! Counts its own allocations in a global allocator, and leaks in `remember`.

use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::BTreeMap;
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);
static ALLOCATED: AtomicU64 = AtomicU64::new(0);
static LIVE: AtomicU64 = AtomicU64::new(0);
static PEAK: AtomicU64 = AtomicU64::new(0);

struct Counting;

fn count(old_size: usize, size: usize) {
    ALLOCATIONS.fetch_add(1, Relaxed);
    ALLOCATED.fetch_add(size as u64, Relaxed);
    LIVE.fetch_sub(old_size as u64, Relaxed);
    PEAK.fetch_max(LIVE.fetch_add(size as u64, Relaxed) + size as u64, Relaxed);
}

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(0, layout.size());
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(layout.size(), size);
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size() as u64, Relaxed);
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[inline(never)]
fn remember(key: u32) {
    std::mem::forget(black_box(format!("{key:>200}")));
}

#[inline(never)]
fn churn(round: u32) {
    let words: BTreeMap<u32, String> = (0..round).map(|key| (key, key.to_string())).collect();
    black_box((words.into_values().collect::<Vec<_>>().concat(), vec![0_u8; round as usize]));
}

/// Returns allocations, bytes, live bytes or the peak, for 0 to 3.
#[unsafe(no_mangle)]
pub extern "C" fn run(which: usize) -> u64 {
    std::mem::forget(black_box(Box::new([0_u8; 100])));
    for round in 0..100 {
        churn(round);
        remember(round);
    }
    [&ALLOCATIONS, &ALLOCATED, &LIVE, &PEAK][which].load(Relaxed)
}
