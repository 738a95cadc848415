//! The points between which a run is counted.

/// Where a phase starts or stops. It is told to the host through the hook for thresholds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PhaseEnd {
    /// Counting starts.
    Start = 2,
    /// Counting stops.
    Stop = 3,
}

impl PhaseEnd {
    /// Reads the second argument of the hook.
    pub fn from_code(code: u32) -> Option<Self> {
        [Self::Start, Self::Stop].into_iter().find(|&end| end as u32 == code)
    }
}

/// A place in a function that the guest reports to the host.
#[derive(Clone, Debug)]
pub struct PhaseMark {
    /// What it means.
    pub end: PhaseEnd,
    /// A name, an export, `INDEX` or `MODULE:INDEX`.
    pub function: String,
    /// Whether it is where the function returns, and not where it is entered.
    pub is_at_return: bool,
}
