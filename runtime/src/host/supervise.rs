//! Runs the guest on a thread of its own, while this one waits for a reason to stop.

use super::{Ending, HostError};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// The stack that the host's own frames may take, beside the guest's.
const HOST_STACK: usize = 8 << 20;
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Returns what `guest` returns, or else why it was given up on.
pub(super) fn supervise<R: Send + 'static>(
    guest: impl FnOnce() -> R + Send + 'static,
    guest_stack: usize,
    timeout: Option<Duration>,
) -> Result<Result<R, Ending>, HostError> {
    let setup = |error: std::io::Error| HostError::Setup(error.to_string());
    let received = Arc::new(AtomicUsize::new(0));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal, received.clone(), signal as usize)
            .map_err(setup)?;
    }
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::Builder::new()
        .name("guest".to_owned())
        .stack_size(guest_stack.saturating_add(HOST_STACK));
    let thread = thread.spawn(move || _ = sender.send(guest())).map_err(setup)?;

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
        if let signal @ 1.. = received.load(Ordering::Relaxed) {
            return Ok(Err(Ending::Signalled(signal as i32)));
        }
    }
}
