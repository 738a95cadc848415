//! perf events that signal this thread each time that their period is up.

use crate::sampler::sampling::Event;
use libc::{c_int, c_long, siginfo_t};
use perf_event_open_sys::bindings as perf;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use wasm_tally_profile::Metric;

/// Linux's values, which the `libc` crate lacks.
const F_SETSIG: c_int = 10;
const F_SETOWN_EX: c_int = 15;
const F_OWNER_TID: c_int = 0;

pub(super) fn open(event: Event, signal: c_int) -> Result<OwnedFd, String> {
    try_open(event, signal).map_err(|error| {
        let why = match error.raw_os_error() {
            Some(libc::EACCES | libc::EPERM) => "the kernel forbids it; set kernel.perf_event_paranoid to 2 or less, and in a container allow perf_event_open",
            Some(libc::ENOENT | libc::EOPNOTSUPP | libc::ENODEV) => "this machine has no counter for it, as most virtual ones do not; leave it out",
            _ => "the kernel refuses it; leave it out",
        };
        format!("the event {} is not available ({error}): {why}", event.metric)
    })
}

fn try_open(event: Event, signal: c_int) -> io::Result<OwnedFd> {
    let (class, number) = match event.metric {
        Metric::PageFaults => (perf::PERF_TYPE_SOFTWARE, perf::PERF_COUNT_SW_PAGE_FAULTS),
        Metric::Cycles => (perf::PERF_TYPE_HARDWARE, perf::PERF_COUNT_HW_CPU_CYCLES),
        Metric::CacheMisses => (perf::PERF_TYPE_HARDWARE, perf::PERF_COUNT_HW_CACHE_MISSES),
        _ => (perf::PERF_TYPE_HARDWARE, perf::PERF_COUNT_HW_BRANCH_MISSES),
    };
    let mut attributes =
        perf::perf_event_attr { type_: class, config: number.into(), ..Default::default() };
    attributes.size = size_of_val(&attributes) as u32;
    attributes.__bindgen_anon_1.sample_period = event.period.get();
    // Leaving the kernel out is what lets a user without privileges ask.
    attributes.set_exclude_kernel(1);
    attributes.set_exclude_hv(1);

    // SAFETY: the attributes are initialised, the descriptor is new, and each `fcntl` gets the
    // argument that it takes.
    unsafe {
        let descriptor = perf_event_open_sys::perf_event_open(
            &mut attributes,
            0,
            -1,
            -1,
            perf::PERF_FLAG_FD_CLOEXEC.into(),
        );
        check(descriptor)?;
        let event = OwnedFd::from_raw_fd(descriptor);
        check(libc::fcntl(event.as_raw_fd(), F_SETOWN_EX, [F_OWNER_TID, libc::gettid()].as_ptr()))?;
        check(libc::fcntl(event.as_raw_fd(), F_SETSIG, signal))?;
        check(libc::fcntl(event.as_raw_fd(), libc::F_SETFL, libc::O_ASYNC))?;
        Ok(event)
    }
}

/// Returns `si_fd`, the event that raised a signal.
pub(super) fn descriptor(info: &siginfo_t) -> c_int {
    #[repr(C)]
    struct PollInfo {
        header: [c_int; 3],
        band: c_long,
        descriptor: c_int,
    }
    // SAFETY: this is how a `siginfo_t`, which is larger, begins for a signal from `O_ASYNC`.
    unsafe { (*std::ptr::from_ref(info).cast::<PollInfo>()).descriptor }
}

pub(super) fn check(result: c_int) -> io::Result<()> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
