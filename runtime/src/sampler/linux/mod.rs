//! Sampling on Linux: a POSIX timer, and perf events that raise a signal.

#![expect(unsafe_code)]

mod events;
mod stack;
mod ticks;

use super::go_stack;
use super::ring::Ring;
use super::sampling::{FIRST_EVENT, Sampling, TIME, WAITING};
use crate::registers::system_call;
use events::check;
use libc::{c_int, c_void, siginfo_t, timespec};
use stack::Stack;
use std::cell::Cell;
use std::io;
use std::mem::zeroed;
use std::ops::Range;
use std::os::fd::{AsRawFd, OwnedFd};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{Ordering, compiler_fence};
use std::time::Duration;
use ticks::Ticks;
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
    ticks: Option<Ticks>,
}

impl Source {
    /// # Safety
    ///
    /// The result must be dropped before `store` is.
    pub unsafe fn start<T: 'static>(
        sampling: &Sampling,
        ring: Arc<Ring>,
        texts: Vec<Range<usize>>,
        store: &mut Store<T>,
    ) -> Result<Self, String> {
        if !STATE.get().is_null() {
            return Err("this thread is being sampled already".to_owned());
        }
        let failed = |error: io::Error| format!("{error}; pass --sample-rate 0");
        // SAFETY: the stack is dropped with the source, and so before the store.
        let stack = unsafe { Stack::of_this_thread(store, texts) }.map_err(failed)?;
        install_handler().map_err(failed)?;
        let events = sampling
            .events
            .iter()
            .map(|&event| events::open(event, event_signal()))
            .collect::<Result<_, _>>()?;
        let ticks = sampling.interval().map(|interval| Ticks::new(interval, cpu_time()));
        let state = Box::new(State { ring, stack, events, ticks });
        // Each interruption of a sleep would lengthen it by the slack, without end at high rates.
        // SAFETY: it only changes a setting of this thread.
        check(unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, 1) }).map_err(failed)?;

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

fn install_handler() -> io::Result<()> {
    // SAFETY: all zeros is a valid `sigaction`, and `handle` is safe to run at any instruction.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        action.sa_sigaction = handle as *const () as usize;
        // The guest may be close to the end of its stack.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        let signals = [libc::SIGPROF, libc::SIGIO, event_signal()];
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

/// Returns this thread's CPU time, in nanoseconds.
fn cpu_time() -> i64 {
    let mut now = timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is writable, and a signal handler may make the call.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    now.tv_sec * 1_000_000_000 + now.tv_nsec
}

/// Returns the ticks that a `SIGPROF` stands for: its own, and those that came while it was pending.
fn tick_count(info: &siginfo_t) -> i64 {
    #[repr(C)]
    struct TimerInfo {
        header: [c_int; 4],
        timer: c_int,
        overrun: c_int,
    }
    // SAFETY: this is how a `siginfo_t`, which is larger, begins for a timer on a 64-bit system.
    let overrun = unsafe { (*std::ptr::from_ref(info).cast::<TimerInfo>()).overrun };
    if info.si_code == libc::SI_TIMER { 1 + i64::from(overrun.max(0)) } else { 1 }
}

/// Takes no lock, allocates nothing, and reads only memory that it has checked.
extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the pointer is null unless its `Source`, which lives on this thread, does.
    let Some(state) = (unsafe { STATE.get().as_ref() }) else { return };
    // SAFETY: the kernel passes both, since the handler has `SA_SIGINFO`.
    let (info, context) = unsafe { (&*info, &*context.cast::<libc::ucontext_t>()) };
    let push = |metric, samples| {
        state.ring.push(metric, samples, state.stack.walk(context).chain(go_stack::words()))
    };
    if signal == libc::SIGPROF {
        let Some(ticks) = &state.ticks else { return };
        let [computing, waiting] = ticks.divide(tick_count(info), cpu_time(), system_call(context));
        push(TIME, computing);
        push(WAITING, waiting);
    } else if signal == libc::SIGIO {
        // The kernel sends it in place of an event's signal, when the queue of those is full.
        state.ring.count_loss();
    } else {
        let descriptor = events::descriptor(info);
        let event = state.events.iter().position(|event| event.as_raw_fd() == descriptor);
        event.inspect(|position| push(FIRST_EVENT + position, 1));
    }
}
