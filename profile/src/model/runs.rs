//! When each run of a profile took place, and how it ended.

use crate::total;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// It exited, or returned, which counts as code 0.
    Exit {
        /// The exit code.
        code: i32,
    },
    /// It trapped, or threw an exception that nothing caught.
    Trap {
        /// What the engine said.
        message: String,
    },
    /// The host stopped it, because its time was up.
    Timeout,
    /// A signal stopped it.
    Signal {
        /// The signal's number.
        number: i32,
    },
}

impl Ending {
    /// Returns the exit code, unless the run was cut short.
    pub fn exit_code(&self) -> Option<i32> {
        if let Self::Exit { code } = self { Some(*code) } else { None }
    }
}

/// Completes "the run …".
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exit { code: 0 } => f.write_str("ended normally"),
            Self::Exit { code } => write!(f, "exited with code {code}"),
            Self::Trap { message } => write!(f, "trapped ({message})"),
            Self::Timeout => f.write_str("timed out"),
            Self::Signal { number } => write!(f, "ended by signal {number}"),
        }
    }
}

/// One run of a program. Its start and duration tell it from any other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Run {
    /// In nanoseconds since 1970.
    started: u64,
    /// In nanoseconds.
    duration: u64,
    ending: Ending,
}

impl Run {
    /// Describes a run.
    pub fn new(started: SystemTime, duration: Duration, ending: Ending) -> Self {
        let nanoseconds = |span: Duration| span.as_nanos().try_into().unwrap_or(u64::MAX);
        let started = nanoseconds(started.duration_since(UNIX_EPOCH).unwrap_or_default());
        Self { started, duration: nanoseconds(duration), ending }
    }

    /// Returns when it began.
    pub fn started(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_nanos(self.started)
    }

    /// Returns how long it took, by the wall clock.
    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.duration)
    }

    /// Returns how it ended.
    pub fn ending(&self) -> &Ending {
        &self.ending
    }
}

/// How the runs of a profile ended. It displays as a phrase, such as "the run timed out".
#[derive(Clone, Debug)]
pub struct Endings<'a>(pub(super) BTreeMap<&'a Ending, u64>);

impl<'a> Endings<'a> {
    /// Returns each distinct ending, with the number of runs that had it.
    pub fn iter(&self) -> impl Iterator<Item = (&'a Ending, u64)> {
        self.0.iter().map(|(&ending, &runs)| (ending, runs))
    }

    /// Tells whether every run returned, or exited with code 0.
    pub fn are_normal(&self) -> bool {
        self.0.keys().all(|ending| ending.exit_code() == Some(0))
    }
}

impl fmt::Display for Endings<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = total(self.0.values().copied());
        match self.iter().collect::<Vec<_>>()[..] {
            [(ending, 1)] => write!(f, "the run {ending}"),
            [(ending, _)] => write!(f, "all {all} runs {ending}"),
            _ => {
                write!(f, "of {all} runs")?;
                self.iter().try_for_each(|(ending, runs)| write!(f, ", {runs} {ending}"))
            }
        }
    }
}
