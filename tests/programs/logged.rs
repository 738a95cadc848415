//! Logs each allocation and each free: a path's number, the address, and the size or 0.

use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::BTreeMap;
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static WORDS: [AtomicUsize; 90_000] = [const { AtomicUsize::new(0) }; _];
static LENGTH: AtomicUsize = AtomicUsize::new(0);
static PATH: AtomicUsize = AtomicUsize::new(0);

struct Logging;

fn note(block: *mut u8, size: usize) -> *mut u8 {
    for word in [PATH.load(Relaxed), block.addr(), size] {
        WORDS[LENGTH.fetch_add(1, Relaxed)].store(word, Relaxed);
    }
    block
}

unsafe impl GlobalAlloc for Logging {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        note(unsafe { System.realloc(note(block, 0), layout, size) }, size)
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(note(block, 0), layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Logging = Logging;

type Lists = BTreeMap<usize, Vec<usize>>;

#[inline(never)]
fn grow(path: usize, lists: &mut Lists, key: usize) {
    PATH.store(path, Relaxed);
    lists.entry(key % 97).or_default().extend(0..key % 41);
    lists.remove(&(key % 389));
}

#[inline(never)]
fn scratch(path: usize, key: usize) {
    PATH.store(path, Relaxed);
    black_box(format!("{key:>width$}", width = key % 700));
}

#[inline(never)]
fn first(lists: &mut Lists, key: usize) {
    grow(0, lists, key * 7);
    scratch(1, key * 13);
}

#[inline(never)]
fn second(lists: &mut Lists, key: usize) {
    scratch(3, key * 29);
    grow(2, lists, key * 31);
}

#[unsafe(no_mangle)]
extern "C" fn run() -> usize {
    let mut lists = Lists::new();
    for key in 0..400 {
        first(&mut lists, key);
        second(&mut lists, key);
    }
    drop(lists);
    LENGTH.load(Relaxed) / 3
}

#[unsafe(no_mangle)]
extern "C" fn logged(word: usize) -> usize {
    WORDS[word].load(Relaxed)
}
