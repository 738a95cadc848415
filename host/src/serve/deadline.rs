//! Stops a request whose time is up, at a place where its counts stay exact.

use crate::state::State;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Poll;
use std::time::Duration;
use tokio::time::Instant;
use wasm_tally_runtime::Profiler;
use wasmtime::{Engine, Store, Trap, UpdateDeadline};

/// How long a guest computes before it lets other requests have its thread.
const EPOCH: Duration = Duration::from_millis(10);

/// Advances the epochs for as long as `engine` lives.
pub(super) fn start_epochs(engine: &Engine) {
    let engine = engine.weak();
    std::thread::spawn(move || {
        while engine.upgrade().map(|engine| engine.increment_epoch()).is_some() {
            std::thread::sleep(EPOCH);
        }
    });
}

pub(super) struct Deadline {
    at: Instant,
    /// Whether the guest is suspended in the middle of its own code.
    is_yielding: Arc<AtomicBool>,
}

impl Deadline {
    /// Makes the guest trap if it is computing when its time is up.
    pub fn set(store: &mut Store<State>, timeout: Duration, profiler: Option<Profiler>) -> Self {
        let at = tokio::time::sleep(timeout).deadline();
        let deadline = Self { at, is_yielding: Arc::default() };
        let is_yielding = deadline.is_yielding.clone();
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(move |store| {
            if Instant::now() >= at {
                let can_stop =
                    profiler.as_ref().is_none_or(|profiler| profiler.can_interrupt(&store));
                return Ok(if can_stop {
                    UpdateDeadline::Interrupt
                } else {
                    UpdateDeadline::Continue(0)
                });
            }
            let is_yielding = is_yielding.clone();
            let pause = async move {
                is_yielding.store(true, Relaxed);
                tokio::task::yield_now().await;
                is_yielding.store(false, Relaxed);
            };
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(pause)))
        });
        deadline
    }

    /// Gives up on `call` if it is waiting for the host when its time is up. Every frame then stands
    /// at a call, which the counters allow for.
    pub async fn limit(
        &self,
        call: impl Future<Output = wasmtime::Result<()>>,
    ) -> wasmtime::Result<()> {
        let is_waiting =
            || if self.is_yielding.load(Relaxed) { Poll::Pending } else { Poll::Ready(()) };
        let expiry = async {
            tokio::time::sleep_until(self.at).await;
            // A guest that yields wakes this task again.
            std::future::poll_fn(|_| is_waiting()).await;
        };
        tokio::select! {
            biased;
            result = call => result,
            () = expiry => Err(Trap::Interrupt.into()),
        }
    }
}
