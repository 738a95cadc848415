//! A global allocator that is inlined into its callers if it is built with `--cfg inlined`.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicUsize, Ordering};

struct Bump(AtomicUsize);

unsafe impl GlobalAlloc for Bump {
    #[cfg_attr(not(inlined), inline(never))]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.fetch_add(layout.size(), Ordering::Relaxed) as *mut u8
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[global_allocator]
static ALLOCATOR: Bump = Bump(AtomicUsize::new(4096));

#[unsafe(no_mangle)]
pub extern "C" fn go() {
    std::mem::forget(std::hint::black_box(Vec::<u8>::with_capacity(100)));
}
