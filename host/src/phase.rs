//! Limits the counts and the samples of a run to one stretch of it.

use crate::{HostError, Launch};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};
use wasm_tally_profile::{Profile, Recording, Tally};
use wasm_tally_runtime::{Counting, Error, PhaseEnd, PhaseMark, Profiler, Sampler};

/// The stretch of a run that its profile is of. By default, that is all of it.
pub(crate) struct Phase {
    /// As phrases, such as "the first entry of `main`".
    start: Option<String>,
    stop: Option<String>,
    /// The guest's, and then those of its providers.
    profilers: Vec<Profiler>,
    sampler: Option<Arc<Sampler>>,
    progress: Mutex<Progress>,
}

struct Progress {
    has_started: bool,
    /// When it started, or else when the run did.
    since: SystemTime,
    /// Its counts and its length, once it has stopped.
    result: Option<(Vec<Tally>, Duration)>,
    failure: Option<Error>,
}

impl Phase {
    pub fn new(launch: &Launch, profilers: Vec<Profiler>, sampler: Option<Arc<Sampler>>) -> Self {
        let describe = |end| launch.phase.iter().find(|mark| mark.end == end).map(describe_mark);
        let warm_up = launch.invoke.warm_up.map(|_| "the end of the warm-up".to_owned());
        let start = describe(PhaseEnd::Start).or(warm_up);
        let progress = Progress {
            has_started: start.is_none(),
            since: SystemTime::now(),
            result: None,
            failure: None,
        };
        Self {
            start,
            stop: describe(PhaseEnd::Stop),
            profilers,
            sampler,
            progress: Mutex::new(progress),
        }
    }

    /// Takes note that the guest stands at an `end`. Only the first start counts, and the first stop after it.
    pub fn pass(&self, end: PhaseEnd, counters: &mut dyn Counting) {
        let progress = &mut *self.progress();
        match end {
            PhaseEnd::Start if !progress.has_started => {
                progress.failure =
                    self.profilers.iter().try_for_each(|each| counters.reset(each)).err();
                self.sampler.iter().for_each(|sampler| sampler.reset());
                (progress.has_started, progress.since) = (true, SystemTime::now());
            }
            PhaseEnd::Stop if progress.has_started && progress.result.is_none() => {
                let length = progress.since.elapsed().unwrap_or_default();
                self.sampler.iter().for_each(|sampler| sampler.freeze());
                match self.profilers.iter().map(|each| counters.total(each)).collect() {
                    Ok(tallies) => progress.result = Some((tallies, length)),
                    Err(error) => progress.failure = Some(error),
                }
            }
            _ => {}
        }
    }

    /// Returns the profile of the phase, and how many samples were lost. `so_far` gives the counts
    /// of one that has not stopped.
    pub fn profile(
        &self,
        so_far: impl FnMut(&Profiler) -> Result<Profile, Error>,
    ) -> Result<(Profile, usize), HostError> {
        let mut progress = self.progress();
        progress.failure.take().map_or(Ok(()), Err)?;
        let (start, result) =
            (self.start.as_ref().filter(|_| progress.has_started), progress.result.clone());
        drop(progress);

        let stop = self.stop.as_ref().filter(|_| result.is_some());
        let mut profiles: Vec<_> = match result {
            Some((tallies, _)) => tallies.iter().map(|tally| Ok(tally.solve()?)).collect(),
            None => self.profilers.iter().map(so_far).collect::<Result<_, _>>(),
        }?;
        let lost = self.sampler.as_ref().map_or(0, |sampler| sampler.snapshot(&mut profiles[0]));
        let mut recording = Recording::default();
        for profile in profiles {
            recording.add(Path::new(""), profile).map_err(Error::from)?;
        }
        let mut profile = recording.into_profile().expect("the guest has one");
        let ends =
            [start.map(|start| format!("from {start}")), stop.map(|stop| format!("up to {stop}"))];
        let ends: Vec<_> = ends.into_iter().flatten().collect();
        (!ends.is_empty()).then(|| profile.add_phase(ends.join(" ")));
        Ok((profile, lost))
    }

    /// Returns when it started, and how long it has lasted.
    pub fn span(&self) -> (SystemTime, Duration) {
        let progress = self.progress();
        let length = progress.result.as_ref().map(|(_, length)| *length);
        (progress.since, length.unwrap_or_else(|| progress.since.elapsed().unwrap_or_default()))
    }

    /// Says which end the guest never came to, if there is one.
    pub fn warning(&self) -> Option<String> {
        let progress = self.progress();
        match (&self.start, &self.stop) {
            (Some(start), _) if !progress.has_started => {
                Some(format!("the run did not come to {start}, so the profile is of all of it"))
            }
            (_, Some(stop)) if progress.result.is_none() => {
                Some(format!("the phase did not come to {stop}, so it lasts to the end of the run"))
            }
            _ => None,
        }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn describe_mark(mark: &PhaseMark) -> String {
    let which = if mark.end == PhaseEnd::Start { "first" } else { "next" };
    format!(
        "the {which} {} of `{}`",
        if mark.is_at_return { "return" } else { "entry" },
        mark.function.trim()
    )
}
