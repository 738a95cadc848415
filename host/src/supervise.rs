//! Runs the guest on a thread of its own, while this one waits for a reason to stop.

use crate::{Ending, HostError};
use signal_hook::consts::signal::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// The stack that the host's own frames may take, beside the guest's.
const HOST_STACK: usize = 8 << 20;
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The signals that ask a process to end.
#[cfg(unix)]
const ENDING_SIGNALS: &[i32] = &[SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM, SIGXCPU];
#[cfg(not(unix))]
const ENDING_SIGNALS: &[i32] = &[SIGINT, SIGTERM];

/// Keeps signals from ending the process, until it is dropped.
pub struct SignalGuard {
    received: Arc<AtomicUsize>,
    is_lifted: Arc<AtomicBool>,
}

impl SignalGuard {
    pub(crate) fn new() -> Result<Self, HostError> {
        let guard = Self { received: Arc::default(), is_lifted: Arc::default() };
        for &signal in ENDING_SIGNALS.iter().filter(|&&signal| !is_kept_ignored(signal)) {
            signal_hook::flag::register_conditional_default(signal, guard.is_lifted.clone())
                .and(signal_hook::flag::register_usize(
                    signal,
                    guard.received.clone(),
                    signal as usize,
                ))
                .map_err(|error| HostError::Setup(error.to_string()))?;
        }
        Ok(guard)
    }

    /// Returns the last signal that has come since this was last called.
    pub(crate) fn take(&self) -> Option<i32> {
        Some(self.received.swap(0, Ordering::Relaxed) as i32).filter(|&signal| signal > 0)
    }
}

impl Drop for SignalGuard {
    fn drop(&mut self) {
        self.is_lifted.store(true, Ordering::SeqCst);
    }
}

/// `nohup` relies on an ignored SIGHUP staying so.
#[cfg(unix)]
#[expect(unsafe_code)]
fn is_kept_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and the call only reads the present one into it.
    signal == SIGHUP
        && unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction == libc::SIG_IGN
        }
}

#[cfg(not(unix))]
fn is_kept_ignored(_: i32) -> bool {
    false
}

/// Returns what `guest` returns, or else why it was given up on.
pub(crate) fn supervise<R: Send + 'static>(
    guest: impl FnOnce() -> R + Send + 'static,
    guest_stack: usize,
    timeout: Option<Duration>,
    signals: &SignalGuard,
) -> Result<Result<R, Ending>, HostError> {
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::Builder::new()
        .name("guest".to_owned())
        .stack_size(guest_stack.saturating_add(HOST_STACK))
        .spawn(move || _ = sender.send(guest()))
        .map_err(|error| HostError::Setup(error.to_string()))?;

    let started = Instant::now();
    loop {
        let left =
            timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(started.elapsed()));
        match receiver.recv_timeout(left.min(POLL_INTERVAL)) {
            Ok(result) => return Ok(Ok(result)),
            Err(RecvTimeoutError::Disconnected) => {
                std::panic::resume_unwind(thread.join().expect_err("it sent nothing"))
            }
            Err(RecvTimeoutError::Timeout) if left.is_zero() => return Ok(Err(Ending::TimedOut)),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if let signal @ 1.. = signals.received.load(Ordering::Relaxed) {
            return Ok(Err(Ending::Signalled(signal as i32)));
        }
    }
}
