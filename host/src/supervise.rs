//! Runs the guest on a thread of its own, while this one waits for a reason to stop.

use crate::signals::SignalGuard;
use crate::{Ending, HostError};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// The stack that the host's own frames may take, beside the guest's.
const HOST_STACK: usize = 8 << 20;
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Returns what `guest` returns, or else why it was given up on. `meanwhile` is called often.
pub(crate) fn supervise<R: Send + 'static>(
    guest: impl FnOnce() -> R + Send + 'static,
    guest_stack: usize,
    timeout: Option<Duration>,
    signals: &SignalGuard,
    mut meanwhile: impl FnMut(),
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
        if let Some(signal) = signals.take() {
            return Ok(Err(Ending::Signalled(signal)));
        }
        meanwhile();
    }
}
