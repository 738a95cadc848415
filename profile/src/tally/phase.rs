//! The phase that a JavaScript program marks.

use serde::Deserialize;

/// Which of `wasmTally.start()` and `wasmTally.stop()` the program called, on any thread.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct MarkedPhase {
    pub started: bool,
    pub stopped: bool,
}

impl MarkedPhase {
    pub fn describe(self) -> Option<String> {
        let ends = [
            self.started.then_some("from `wasmTally.start()`"),
            self.stopped.then_some("up to `wasmTally.stop()`"),
        ];
        ends.into_iter().flatten().map(str::to_owned).reduce(|start, stop| start + " " + &stop)
    }
}
