//! Sampling on Linux: a POSIX timer, and perf events that raise a signal.

#![expect(unsafe_code)]

mod events;
mod stack;

use super::ring::Ring;
use super::{FIRST_EVENT, Feed, TIME, WAITING};
use libc::{c_int, c_void, siginfo_t, timespec};
use stack::Stack;
use std::cell::Cell;
use std::io;
use std::mem::zeroed;
use std::os::fd::{AsRawFd, OwnedFd};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{Ordering, compiler_fence};
use std::time::Duration;
use wasmtime::Store;

/// Whether this system can be sampled.
pub const IS_SUPPORTED: bool = true;

thread_local! {
    /// The state of the `Source` that samples this thread, if there is one.
    static STATE: Cell<*const State> = const { Cell::new(null()) };
}

/// Samples the thread that made it.
pub(crate) struct Source {
    state: Box<State>,
    timer: Option<libc::timer_t>,
}

/// All that the signal handler uses.
struct State {
    ring: Arc<Ring>,
    stack: Stack,
    events: Vec<OwnedFd>,
    interval: i64,
    /// The thread's CPU time that samples have accounted for, in nanoseconds.
    accounted: Cell<i64>,
}

impl Source {
    /// # Safety
    ///
    /// The result must be dropped before `store` is.
    pub unsafe fn start<T: 'static>(
        Feed { sampling, ring, texts }: Feed,
        store: &mut Store<T>,
    ) -> Result<Self, String> {
        let failed = |error: io::Error| format!("{error}; pass --sample-rate 0");
        // SAFETY: the stack is dropped with the source, and so before the store.
        let stack = unsafe { Stack::of_this_thread(store, texts) }.map_err(failed)?;
        install_handler().map_err(failed)?;
        let events = sampling
            .events
            .iter()
            .map(|&event| events::open(event, event_signal()))
            .collect::<Result<_, _>>()?;
        let interval = sampling.interval().unwrap_or_default().as_nanos() as i64;
        let state =
            Box::new(State { ring, stack, events, interval, accounted: Cell::new(thread_time()) });

        let mut source = Self { state, timer: None };
        compiler_fence(Ordering::SeqCst);
        STATE.set(&raw const *source.state);
        source.timer = sampling.interval().map(start_timer).transpose().map_err(failed)?;
        Ok(source)
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        // The handler stays, and ignores any signal that is still on its way.
        STATE.set(null());
        compiler_fence(Ordering::SeqCst);
        if let Some(timer) = self.timer {
            // SAFETY: the timer exists, and is not used again.
            unsafe { libc::timer_delete(timer) };
        }
    }
}

/// A real-time signal, since those queue up: two events that come together both arrive.
fn event_signal() -> c_int {
    libc::SIGRTMIN()
}

fn check(result: c_int) -> io::Result<()> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn install_handler() -> io::Result<()> {
    // SAFETY: all zeros is a valid `sigaction`, and `handle` is safe to run at any instruction.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        action.sa_sigaction = handle as *const () as usize;
        // The guest may be close to the end of its stack.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        let signals = [libc::SIGPROF, event_signal()];
        signals
            .into_iter()
            .try_for_each(|signal| check(libc::sigaddset(&mut action.sa_mask, signal)))?;
        signals
            .into_iter()
            .try_for_each(|signal| check(libc::sigaction(signal, &action, null_mut())))
    }
}

/// The timer runs on wall time: those on CPU time tick only with the scheduler, and miss waiting.
fn start_timer(interval: Duration) -> io::Result<libc::timer_t> {
    let interval =
        timespec { tv_sec: interval.as_secs() as _, tv_nsec: interval.subsec_nanos().into() };
    // SAFETY: all zeros is a valid `sigevent`, and every pointer is to a local.
    unsafe {
        let mut event: libc::sigevent = zeroed();
        (event.sigev_notify, event.sigev_signo, event.sigev_notify_thread_id) =
            (libc::SIGEV_THREAD_ID, libc::SIGPROF, libc::gettid());
        let mut timer = null_mut();
        check(libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer))?;
        check(libc::timer_settime(
            timer,
            0,
            &libc::itimerspec { it_interval: interval, it_value: interval },
            null_mut(),
        ))?;
        Ok(timer)
    }
}

fn thread_time() -> i64 {
    let mut time = timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

/// Takes no lock, allocates nothing, and reads only memory that it has checked.
extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the pointer is null unless its `Source`, which lives on this thread, does.
    let Some(state) = (unsafe { STATE.get().as_ref() }) else { return };
    // SAFETY: the kernel passes both, since the handler has `SA_SIGINFO`.
    let (info, context) = unsafe { (&*info, &*context.cast::<libc::ucontext_t>()) };
    let metric = if signal == libc::SIGPROF {
        Some(state.classify(state.stack.is_in_wasm(context)))
    } else {
        let descriptor = events::descriptor(info);
        state
            .events
            .iter()
            .position(|event| event.as_raw_fd() == descriptor)
            .map(|position| FIRST_EVENT + position)
    };
    metric.inspect(|&metric| state.ring.push(metric, state.stack.walk(context)));
}

impl State {
    /// Tells computing from waiting: a tick in the host is computing only if the thread has used
    /// the CPU time for it.
    fn classify(&self, is_in_wasm: bool) -> usize {
        let now = thread_time();
        let credit = (now - self.accounted.get()).min(2 * self.interval);
        let is_computing = is_in_wasm || credit >= self.interval / 2;
        let spent = if is_computing { self.interval } else { 0 };
        self.accounted.set(now - (credit - spent).max(-self.interval / 2));
        if is_computing { TIME } else { WAITING }
    }
}
