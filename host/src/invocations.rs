//! Which exports are called, and how often.

use std::num::NonZeroU64;
use std::sync::Arc;

/// The exports to call, in order. With none, the command's entry point is called.
#[derive(Clone, Default)]
pub struct Invocations {
    /// Each is a name, or `name(arguments)`.
    pub calls: Vec<String>,
    /// The arguments of the last call, unless it has its own.
    pub args: Vec<String>,
    /// How often the last call is made before counting starts. Without this, all is counted.
    pub warm_up: Option<u64>,
    /// How often it is made after that, if not once.
    pub repeat: Option<NonZeroU64>,
}

#[derive(Clone)]
pub(crate) enum Step {
    /// Makes the call at this position.
    Call(usize),
    /// Makes it as one of many, each of which is a span of this name.
    Repeat(usize, Arc<str>),
    StartCounting,
}

impl Invocations {
    /// Returns each call, with the arguments that it takes unless it has its own.
    pub(crate) fn each(&self) -> impl Iterator<Item = (&str, &[String])> {
        let args = |position| if position + 1 == self.calls.len() { &self.args[..] } else { &[] };
        self.calls.iter().enumerate().map(move |(position, call)| (&**call, args(position)))
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = Step> + use<> {
        let last = self.calls.len().saturating_sub(1);
        let times = |count: u64, step: Step| (0..count).map(move |_| step.clone());
        let name = self
            .calls
            .last()
            .and_then(|call| call.split('(').next())
            .filter(|_| self.repeat.is_some());
        let counted = name.map_or(Step::Call(last), |name| Step::Repeat(last, name.trim().into()));
        (0..last)
            .map(Step::Call)
            .chain(times(self.warm_up.unwrap_or(0), Step::Call(last)))
            .chain(self.warm_up.map(|_| Step::StartCounting))
            .chain(times(self.repeat.map_or(1, NonZeroU64::get), counted))
    }
}
