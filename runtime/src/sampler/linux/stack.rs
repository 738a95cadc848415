//! Walks the wasm frames of an interrupted thread, by their frame pointers.

use crate::internals::find_exit_frame;
use crate::registers::{frame_pointer, program_counter, stack_pointer};
use libc::ucontext_t;
use std::io;
use std::ops::Range;
use wasmtime::Store;

const WORD: usize = size_of::<usize>();

pub(super) struct Stack {
    bounds: Range<usize>,
    texts: Vec<Range<usize>>,
    /// Where wasmtime keeps the frame of the trampoline by which wasm last called out. The host's
    /// own code has no frame pointers to follow.
    exit_frame: *const usize,
}

impl Stack {
    /// # Safety
    ///
    /// The result must be dropped before `store` is.
    pub unsafe fn of_this_thread<T: 'static>(
        store: &mut Store<T>,
        texts: Vec<Range<usize>>,
    ) -> io::Result<Self> {
        Ok(Self {
            bounds: bounds()?,
            texts,
            exit_frame: find_exit_frame(store).map_err(io::Error::other)?,
        })
    }

    /// Returns the program counter, and then the return addresses within wasm, innermost first.
    pub fn walk(&self, context: &ucontext_t) -> impl Iterator<Item = usize> {
        let (counter, top) = (program_counter(context), stack_pointer(context));
        let (frameless, frame) = if self.is_wasm(counter) {
            (self.frameless_return(counter, top), frame_pointer(context))
        } else {
            // SAFETY: the store is alive, and only this thread writes the field.
            (None, unsafe { self.exit_frame.read_volatile() })
        };
        // Each frame must lie above the last, so the walk ends even if the chain is garbage.
        let returns = std::iter::repeat(()).scan((top, frame), |(floor, frame), ()| {
            let (caller, address) =
                (self.read(*frame, *floor)?, self.read(frame.wrapping_add(WORD), *floor)?);
            (*floor, *frame) = (*frame + 2 * WORD, caller);
            Some(address)
        });
        [counter].into_iter().chain(
            frameless.into_iter().chain(returns).take_while(|&address| self.is_wasm(address)),
        )
    }

    /// Returns the return address at the instructions where a function's frame is not linked in.
    fn frameless_return(&self, counter: usize, top: usize) -> Option<usize> {
        let text = self
            .texts
            .iter()
            .find(|text| text.contains(&counter))
            .filter(|_| cfg!(target_arch = "x86_64"))?;
        // SAFETY: the bytes are within machine code that stays mapped while it can run.
        let instruction = unsafe {
            std::slice::from_raw_parts(counter as *const u8, (text.end - counter).min(3))
        };
        match instruction {
            // `push rbp`, or `ret`.
            [0x55 | 0xc3 | 0xc2, ..] => self.read(top, top),
            // `mov rbp, rsp`.
            [0x48, 0x89, 0xe5] => self.read(top + WORD, top),
            _ => None,
        }
    }

    /// Reads a word of the part of the stack that is in use, which is from `floor` up.
    fn read(&self, address: usize, floor: usize) -> Option<usize> {
        let is_in_use =
            self.bounds.contains(&floor) && (floor..self.bounds.end - WORD).contains(&address);
        // SAFETY: it is aligned, and on this thread's stack above the stack pointer.
        (is_in_use && address.is_multiple_of(WORD))
            .then(|| unsafe { (address as *const usize).read_volatile() })
    }

    fn is_wasm(&self, address: usize) -> bool {
        self.texts.iter().any(|text| text.contains(&address))
    }
}

fn bounds() -> io::Result<Range<usize>> {
    let (mut start, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are only read and destroyed once they are initialised.
    unsafe {
        let mut attributes = std::mem::zeroed();
        if let error @ 1.. = libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) {
            return Err(io::Error::from_raw_os_error(error));
        }
        libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
    }
    Ok(start.addr()..start.addr() + size)
}
