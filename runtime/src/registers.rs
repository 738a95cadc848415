//! Reads the registers that Linux saves for a signal handler.

use libc::ucontext_t;

#[cfg(target_arch = "x86_64")]
pub(crate) fn program_counter(context: &ucontext_t) -> usize {
    context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize
}

#[cfg(target_arch = "aarch64")]
pub(crate) fn program_counter(context: &ucontext_t) -> usize {
    context.uc_mcontext.pc as usize
}
