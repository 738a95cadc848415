//! Sampling on Linux: a POSIX timer, and perf events that raise a signal.

#![expect(unsafe_code)]

mod events;
mod stack;
mod ticks;
mod timer;

use super::feed::Code;
use super::guest_stack;
use super::ring::MAX_FRAMES;
use super::ring::{Batch, Ring};
use super::sampling::{FIRST_EVENT, Sampling, TIME, WAITING};
use crate::internals::StoreContext;
use crate::registers::system_call;
use events::check;
use libc::{c_int, c_void, siginfo_t};
use stack::Stack;
use std::cell::Cell;
use std::io;
use std::mem::zeroed;
use std::os::fd::{AsRawFd, OwnedFd};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{Ordering, compiler_fence};
use ticks::Ticks;
use timer::Timer;
use wasm_tally_profile::timeline_now;

/// Whether this system can be sampled.
pub const IS_SUPPORTED: bool = true;

thread_local! {
    /// The state of the `Source` that samples this thread, if there is one.
    static STATE: Cell<*const State> = const { Cell::new(null()) };
}

/// Ticks in a row that find the thread outside any store, after which its timer rests.
const IDLE_TICKS: u32 = 3;

/// Samples the thread that made it, while that is [in a store](Self::set_store).
pub(crate) struct Source(Box<State>);

/// All that the signal handler uses.
struct State {
    ring: Arc<Ring>,
    stack: Stack,
    events: Vec<OwnedFd>,
    timer: Option<(Timer, Ticks)>,
    store: Cell<Option<StoreContext>>,
    idle_ticks: Cell<u32>,
    /// The timer slack that the thread had when it entered the store.
    own_slack: Cell<c_int>,
}

impl Source {
    /// There must be no other on this thread.
    pub fn start(sampling: &Sampling, ring: Arc<Ring>, code: Code) -> Result<Self, String> {
        let failed = |error: io::Error| format!("{error}; pass --sample-rate 0");
        let stack = Stack::of_this_thread(code).map_err(failed)?;
        install_handler().map_err(failed)?;
        let events = sampling
            .events
            .iter()
            .map(|&event| events::open(event, event_signal()))
            .collect::<Result<_, _>>()?;
        let timer = sampling
            .interval()
            .map(|interval| Ok((Timer::new(interval)?, Ticks::new(interval, 0))));
        let timer = timer.transpose().map_err(failed)?;

        let (store, idle_ticks) = (None.into(), IDLE_TICKS.into());
        let state = State { ring, stack, events, timer, store, idle_ticks, own_slack: 0.into() };
        let source = Self(Box::new(state));
        compiler_fence(Ordering::SeqCst);
        STATE.set(&raw const *source.0);
        Ok(source)
    }

    /// Says which store the thread works in from now on, and returns the one that it did.
    ///
    /// # Safety
    ///
    /// `store` must stay alive, and in use by this thread alone, until it is replaced.
    pub unsafe fn set_store(&self, store: Option<StoreContext>) -> Option<StoreContext> {
        compiler_fence(Ordering::SeqCst);
        let earlier = self.0.store.replace(store);
        compiler_fence(Ordering::SeqCst);
        // Each interruption of a sleep would lengthen it by the slack, without end at high rates.
        match (earlier, store) {
            (None, Some(_)) => {
                self.0.own_slack.set(timer::slack());
                timer::set_slack(1);
            }
            (Some(_), None) => timer::set_slack(self.0.own_slack.get()),
            _ => {}
        }
        if let (Some((timer, ticks)), Some(_)) = (&self.0.timer, store)
            && self.0.idle_ticks.replace(0) >= IDLE_TICKS
        {
            timer.start(|since_last_tick| ticks.restart(cpu_time() - since_last_tick));
        }
        earlier
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        // The handler stays, and ignores any signal that is still on its way.
        STATE.set(null());
        compiler_fence(Ordering::SeqCst);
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

/// Returns this thread's CPU time, in nanoseconds.
fn cpu_time() -> i64 {
    timer::now(libc::CLOCK_THREAD_CPUTIME_ID)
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
    let now = timeline_now();
    let push = |metric, samples, end| {
        state.store.get().inspect(|&store| {
            // SAFETY: the promise of `set_store`.
            let frames = unsafe { state.stack.walk(context, store) };
            state.ring.push(
                Batch { store: store.1, metric, samples, end },
                frames.take(MAX_FRAMES).chain(guest_stack::words()),
            );
        });
    };
    if signal == libc::SIGPROF {
        let Some((timer, ticks)) = &state.timer else { return };
        let [computing, waiting] = ticks.divide(tick_count(info), cpu_time(), system_call(context));
        push(TIME, computing, now - ticks.length(waiting));
        push(WAITING, waiting, now);
        if state.store.get().is_none() {
            state.idle_ticks.update(|ticks| ticks.saturating_add(1));
            (state.idle_ticks.get() == IDLE_TICKS).then(|| timer.stop());
        }
    } else if signal == libc::SIGIO {
        // The kernel sends it in place of an event's signal, when the queue of those is full.
        state.ring.count_loss();
    } else {
        let descriptor = events::descriptor(info);
        let event = state.events.iter().position(|event| event.as_raw_fd() == descriptor);
        event.inspect(|position| push(FIRST_EVENT + position, 1, now));
    }
}
