//! Reads the registers that Linux saves for a signal handler.

#![cfg_attr(
    not(feature = "host"),
    expect(unused_imports, dead_code, reason = "only the sampler walks stacks")
)]

pub(crate) use arch::{frame_pointer, program_counter, stack_pointer};

#[cfg(target_arch = "x86_64")]
mod arch {
    use libc::ucontext_t;

    pub fn program_counter(context: &ucontext_t) -> usize {
        context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize
    }

    pub fn stack_pointer(context: &ucontext_t) -> usize {
        context.uc_mcontext.gregs[libc::REG_RSP as usize] as usize
    }

    pub fn frame_pointer(context: &ucontext_t) -> usize {
        context.uc_mcontext.gregs[libc::REG_RBP as usize] as usize
    }
}

#[cfg(target_arch = "aarch64")]
mod arch {
    use libc::ucontext_t;

    pub fn program_counter(context: &ucontext_t) -> usize {
        context.uc_mcontext.pc as usize
    }

    pub fn stack_pointer(context: &ucontext_t) -> usize {
        context.uc_mcontext.sp as usize
    }

    pub fn frame_pointer(context: &ucontext_t) -> usize {
        context.uc_mcontext.regs[29] as usize
    }
}
