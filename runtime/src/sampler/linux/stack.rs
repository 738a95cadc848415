//! Walks the wasm frames of an interrupted thread, by their frame pointers.

use crate::internals::StoreContext;
use crate::registers::{frame_pointer, program_counter, stack_pointer};
use crate::sampler::feed::Code;
use libc::ucontext_t;
use std::io;
use std::ops::Range;

const WORD: usize = size_of::<usize>();

pub(super) struct Stack {
    /// The thread's own stack.
    bounds: Range<usize>,
    code: Code,
}

impl Stack {
    pub fn of_this_thread(code: Code) -> io::Result<Self> {
        Ok(Self { bounds: bounds()?, code })
    }

    /// Returns the program counter, and then the return addresses within wasm, innermost first.
    ///
    /// # Safety
    ///
    /// `store` must be alive, and in use by this thread alone.
    pub unsafe fn walk(
        &self,
        context: &ucontext_t,
        store: StoreContext,
    ) -> impl Iterator<Item = usize> {
        let (counter, top) = (program_counter(context), stack_pointer(context));
        // SAFETY: the caller's promise.
        let (exit_frame, fiber) = unsafe { (store.exit_frame(), store.fiber_stack()) };
        // During a switch, the store may name another stack than the thread is on.
        let fiber = (fiber != 0).then(|| fiber..fiber + self.code.fiber_size);
        let stack =
            fiber.into_iter().chain([self.bounds.clone()]).find(|stack| stack.contains(&top));
        let end = stack.map_or(0, |stack| stack.end);

        // The host's own code has no frame pointers to follow.
        let (frameless, frame) = if self.is_wasm(counter) {
            (self.frameless_return(counter, top..end), frame_pointer(context))
        } else {
            (None, exit_frame)
        };
        // Each frame must lie above the last, so the walk ends even if the chain is garbage.
        let returns = std::iter::repeat(()).scan((top, frame), move |(floor, frame), ()| {
            let (caller, address) =
                (read(*frame, *floor..end)?, read(frame.wrapping_add(WORD), *floor..end)?);
            (*floor, *frame) = (*frame + 2 * WORD, caller);
            Some(address)
        });
        [counter].into_iter().chain(
            frameless.into_iter().chain(returns).take_while(|&address| self.is_wasm(address)),
        )
    }

    /// Returns the return address at the instructions where a function's frame is not linked in.
    fn frameless_return(&self, counter: usize, in_use: Range<usize>) -> Option<usize> {
        let text = self
            .code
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
            [0x55 | 0xc3 | 0xc2, ..] => read(in_use.start, in_use),
            // `mov rbp, rsp`.
            [0x48, 0x89, 0xe5] => read(in_use.start + WORD, in_use),
            _ => None,
        }
    }

    fn is_wasm(&self, address: usize) -> bool {
        self.code.texts.iter().any(|text| text.contains(&address))
    }
}

/// Reads a word of the part of the running stack that is `in_use`.
fn read(address: usize, in_use: Range<usize>) -> Option<usize> {
    // SAFETY: it is aligned, and on the stack that this thread is on, above the stack pointer.
    (in_use.contains(&address) && address.is_multiple_of(WORD))
        .then(|| unsafe { (address as *const usize).read_volatile() })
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
