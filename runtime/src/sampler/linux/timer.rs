//! A timer that signals this thread. It runs on wall time: those on CPU time tick only with the
//! scheduler, and miss waiting.

use super::events::check;
use libc::{clockid_t, itimerspec, timespec};
use std::io;
use std::mem::zeroed;
use std::ptr::null_mut;
use std::time::Duration;

const SECOND: i64 = 1_000_000_000;

/// A signal handler may start and stop it.
pub(super) struct Timer {
    id: libc::timer_t,
    /// In nanoseconds.
    interval: i64,
}

impl Timer {
    pub fn new(interval: Duration) -> io::Result<Self> {
        // SAFETY: all zeros is a valid `sigevent`, and every pointer is to a local.
        unsafe {
            let mut event: libc::sigevent = zeroed();
            (event.sigev_notify, event.sigev_signo, event.sigev_notify_thread_id) =
                (libc::SIGEV_THREAD_ID, libc::SIGPROF, libc::gettid());
            let mut id = null_mut();
            check(libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut id))?;
            Ok(Self { id, interval: (interval.as_nanos() as i64).max(1) })
        }
    }

    /// Ticks at every multiple of the interval on the clock, so that work which is shorter than an
    /// interval gets its share. `before` is first told how long ago the last one was.
    pub fn start(&self, before: impl FnOnce(i64)) {
        let now = now(libc::CLOCK_MONOTONIC);
        let since_last = now % self.interval;
        before(since_last);
        self.set(now - since_last + self.interval);
    }

    pub fn stop(&self) {
        self.set(0);
    }

    fn set(&self, first_tick: i64) {
        let time =
            |nanoseconds| timespec { tv_sec: nanoseconds / SECOND, tv_nsec: nanoseconds % SECOND };
        let times = itimerspec { it_interval: time(self.interval), it_value: time(first_tick) };
        // SAFETY: the timer exists and the times are valid, so the call cannot fail.
        unsafe { libc::timer_settime(self.id, libc::TIMER_ABSTIME, &times, null_mut()) };
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer exists, and is not used again.
        unsafe { libc::timer_delete(self.id) };
    }
}

/// Reads a clock, in nanoseconds.
pub(super) fn now(clock: clockid_t) -> i64 {
    let mut now = timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is writable, and a signal handler may make the call.
    unsafe { libc::clock_gettime(clock, &mut now) };
    now.tv_sec * SECOND + now.tv_nsec
}

/// Returns by how many nanoseconds the kernel may lengthen this thread's sleeps.
pub(super) fn slack() -> libc::c_int {
    // SAFETY: it only reads a setting of this thread.
    unsafe { libc::prctl(libc::PR_GET_TIMERSLACK) }
}

pub(super) fn set_slack(nanoseconds: libc::c_int) {
    // SAFETY: it only changes a setting of this thread.
    unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, nanoseconds.max(0) as libc::c_ulong) };
}
