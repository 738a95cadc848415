//! The signals that a user sends to a running host.

use crate::HostError;
use signal_hook::consts::signal::*;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

/// The signals that ask a process to end.
#[cfg(unix)]
const ENDING_SIGNALS: &[i32] = &[SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM, SIGXCPU];
#[cfg(not(unix))]
const ENDING_SIGNALS: &[i32] = &[SIGINT, SIGTERM];

/// Those that mean what the program makes them mean.
#[cfg(unix)]
pub(crate) const USER_SIGNALS: &[i32] = &[SIGUSR1, SIGUSR2];
#[cfg(not(unix))]
pub(crate) const USER_SIGNALS: &[i32] = &[];

static GUARDS: AtomicUsize = AtomicUsize::new(0);
/// Handlers stay for good, so all go by one flag: that no guard is left.
static IS_LIFTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Keeps signals from ending the process, until it is dropped.
pub struct SignalGuard {
    received: Vec<(i32, Arc<AtomicBool>)>,
}

impl SignalGuard {
    /// Catches the signals that ask a process to end.
    ///
    /// # Errors
    ///
    /// Fails if one cannot be caught.
    pub fn new() -> Result<Self, HostError> {
        Self::with(&[])
    }

    /// Catches these `further` ones too.
    pub(crate) fn with(further: &[i32]) -> Result<Self, HostError> {
        let mut guard = Self { received: Vec::new() };
        GUARDS.fetch_add(1, Ordering::SeqCst);
        IS_LIFTED.store(false, Ordering::SeqCst);
        let signals = ENDING_SIGNALS.iter().chain(further);
        for &signal in signals.filter(|&&signal| !is_kept_ignored(signal)) {
            let has_come = Arc::<AtomicBool>::default();
            signal_hook::flag::register_conditional_default(signal, IS_LIFTED.clone())
                .and(signal_hook::flag::register(signal, has_come.clone()))
                .map_err(|error| HostError::Setup(error.to_string()))?;
            guard.received.push((signal, has_come));
        }
        Ok(guard)
    }

    /// Returns a signal that has come and has not been taken yet.
    pub(crate) fn take(&self) -> Option<i32> {
        let mut signals = self.received.iter();
        signals.find(|(_, has_come)| has_come.swap(false, Ordering::Relaxed)).map(|each| each.0)
    }

    /// Tells whether one has come that asks the process to end, and drops any others.
    pub fn take_ending(&self) -> bool {
        std::iter::from_fn(|| self.take()).any(|signal| ENDING_SIGNALS.contains(&signal))
    }
}

impl Drop for SignalGuard {
    fn drop(&mut self) {
        if GUARDS.fetch_sub(1, Ordering::SeqCst) == 1 {
            IS_LIFTED.store(true, Ordering::SeqCst);
        }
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

/// Keeps SIGUSR1 from ending the process before there is a guest to take a snapshot of.
///
/// # Errors
///
/// Fails if the signal cannot be caught.
pub fn survive_snapshot_signals() -> Result<(), HostError> {
    SnapshotSignal::new().map(drop)
}

/// SIGUSR1, which asks for a snapshot. It never ends the process again.
pub(crate) struct SnapshotSignal(Arc<AtomicBool>);

impl SnapshotSignal {
    pub fn new() -> Result<Self, HostError> {
        let has_come = Arc::<AtomicBool>::default();
        #[cfg(unix)]
        signal_hook::flag::register(SIGUSR1, has_come.clone())
            .map_err(|error| HostError::Setup(error.to_string()))?;
        Ok(Self(has_come))
    }

    /// Tells whether it has come since this was last called.
    pub fn take(&self) -> bool {
        self.0.swap(false, Ordering::Relaxed)
    }
}
