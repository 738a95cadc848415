//! Makes a server's profiles: for each period, for a snapshot, and at the end.

use super::{Failure, Server};
use crate::HostError;
use crate::signals::{SignalGuard, SnapshotSignal};
use crate::supervise::POLL_INTERVAL;
use signal_hook::consts::SIGINT;
use std::net::TcpListener;
use std::time::{Duration, Instant, SystemTime};
use wasm_tally_profile::{Ending, Profile, Run};
use wasm_tally_runtime::Error;

/// How long a server that is stopping waits for clients that are slow to send or to read.
const CLIENT_GRACE: Duration = Duration::from_secs(2);

/// How long it waits for requests after any signal but Ctrl-C, where nobody is there to send a second.
/// Docker kills after ten seconds.
const REQUEST_GRACE: Duration = Duration::from_secs(5);

/// What happens while a server runs.
pub enum Event {
    /// It answers requests from now on.
    Ready,
    /// A request failed, in a way that none on its route had.
    Failed(Failure),
    /// A period has ended.
    Period(Profile),
    /// SIGUSR1 asked for the profile of all requests that have ended.
    Snapshot(Profile),
    /// It takes no more requests, and waits for this many, for at most this long.
    Draining(usize, Option<Duration>),
}

/// What came of serving.
pub struct Served {
    /// That of all requests that ended.
    pub profile: Profile,
    /// Those of the dearest requests, the dearest first. Each is solved when it is asked for.
    pub dearest: Box<dyn Iterator<Item = Result<Profile, HostError>>>,
    /// The samples that came too fast to be kept.
    pub lost_samples: usize,
    /// Drop it once the profiles are saved.
    pub signals: SignalGuard,
}

/// The sums of the periods that have been closed.
#[derive(Default)]
struct Sums {
    all: Option<Profile>,
    /// A snapshot closes a part of one early.
    period: Option<Profile>,
    lost_samples: usize,
}

impl Server {
    /// Serves on `listener` until a signal asks the process to end and the requests under way have
    /// ended or had their time, or until a second signal.
    ///
    /// # Errors
    ///
    /// Fails if signals cannot be caught, or the plan is damaged.
    pub fn watch(
        self,
        listener: TcpListener,
        mut tell: impl FnMut(Event),
    ) -> Result<Served, HostError> {
        let (signals, snapshots) = (SignalGuard::new()?, SnapshotSignal::new()?);
        self.listen(listener)?;
        tell(Event::Ready);
        let (mut sums, mut is_draining) = (Sums::default(), false);
        let mut period_end =
            self.interval.and_then(|interval| Instant::now().checked_add(interval));
        let (mut last_busy, mut deadline) = (Instant::now(), None);
        while deadline.is_none_or(|deadline| Instant::now() < deadline) {
            if !is_draining || self.under_way() > 0 {
                last_busy = Instant::now();
            } else if self.stop.is_closed() || last_busy.elapsed() > CLIENT_GRACE {
                break;
            }
            std::thread::sleep(POLL_INTERVAL);
            self.wake_a_thread();
            self.failures.try_iter().for_each(|failure| tell(Event::Failed(failure)));
            if snapshots.take() {
                tell(Event::Snapshot(self.end_period(&mut sums, false)?.clone()));
            }
            if let Some((end, interval)) =
                period_end.zip(self.interval).filter(|(end, _)| *end <= Instant::now())
            {
                period_end = Some((end + interval).max(Instant::now()));
                self.end_period(&mut sums, false)?;
                sums.period.take().map(Event::Period).map(&mut tell);
            }
            match signals.take() {
                Some(_) if is_draining => break,
                Some(signal) => {
                    let grace = (signal != SIGINT).then_some(REQUEST_GRACE);
                    (is_draining, deadline) = (true, grace.map(|grace| Instant::now() + grace));
                    self.stop.send_replace(());
                    tell(Event::Draining(self.under_way(), grace));
                }
                None => {}
            }
        }
        self.end_period(&mut sums, true)?;
        self.failures.try_iter().for_each(|failure| tell(Event::Failed(failure)));
        sums.period.map(Event::Period).map(&mut tell);
        let (profile, dearest) =
            (sums.all.expect("a period was closed"), Box::new(self.stats().take_dearest()));
        Ok(Served { profile, dearest, lost_samples: sums.lost_samples, signals })
    }

    /// Returns the profile of all requests so far.
    fn end_period<'a>(&self, sums: &'a mut Sums, is_last: bool) -> Result<&'a Profile, HostError> {
        let latest;
        (latest, sums.lost_samples) = self.stats().close_period(is_last)?;
        if self.interval.is_some() {
            extend(&mut sums.period, latest.clone())?;
        }
        extend(&mut sums.all, latest)
    }
}

/// Adds the profile of the time that follows, as more of the same run.
fn extend(sum: &mut Option<Profile>, latest: Profile) -> Result<&Profile, HostError> {
    let Some(sum) = sum else { return Ok(sum.insert(latest)) };
    let started = sum.runs().next().map_or_else(SystemTime::now, |(run, _)| run.started());
    let ended = latest.runs().next().map_or(started, |(run, _)| run.started() + run.duration());
    sum.merge(&latest).map_err(Error::from)?;
    sum.set_run(Run::new(
        started,
        ended.duration_since(started).unwrap_or_default(),
        Ending::Exit { code: 0 },
    ));
    Ok(sum)
}
