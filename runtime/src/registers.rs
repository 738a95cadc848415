//! Reads the registers that Linux saves for a signal handler.

pub(crate) use arch::{frame_pointer, program_counter, stack_pointer};

/// How a thread stood to a system call when a signal arrived.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SystemCall {
    /// The signal ended a wait: the call is set to restart, or has just failed with `EINTR`.
    Interrupted,
    /// The signal was held back until the call was done.
    Returned,
    None,
}

#[expect(unsafe_code)]
pub(crate) fn system_call(context: &libc::ucontext_t) -> SystemCall {
    const SMALLEST_PAGE: usize = 4096;
    let (counter, size) = (program_counter(context), arch::SYSTEM_CALL.len());
    let is_system_call = |address: usize| {
        let is_on_this_page = [address, address + size - 1].map(|byte| byte / SMALLEST_PAGE)
            == [counter / SMALLEST_PAGE; 2];
        // SAFETY: the thread is executing this page, so it is mapped.
        is_on_this_page
            && unsafe { std::slice::from_raw_parts(address as *const u8, size) }
                == arch::SYSTEM_CALL
    };
    match is_system_call(counter - size) {
        _ if is_system_call(counter) => SystemCall::Interrupted,
        true if arch::result(context) == -i64::from(libc::EINTR) => SystemCall::Interrupted,
        true => SystemCall::Returned,
        false => SystemCall::None,
    }
}

#[cfg(target_arch = "x86_64")]
mod arch {
    use libc::ucontext_t;

    pub const SYSTEM_CALL: &[u8] = &[0x0f, 0x05];

    pub fn result(context: &ucontext_t) -> i64 {
        context.uc_mcontext.gregs[libc::REG_RAX as usize]
    }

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

    pub const SYSTEM_CALL: &[u8] = &[0x01, 0x00, 0x00, 0xd4];

    pub fn result(context: &ucontext_t) -> i64 {
        context.uc_mcontext.regs[0].cast_signed()
    }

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
