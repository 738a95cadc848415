//! Pairs the spans of two profiles by name, and finds what each of them costs.

use super::job::ALLOW;
use crate::Error;
use crate::analysis::span_nouns;
use std::collections::{BTreeMap, BTreeSet};
use wasm_tally_profile::{Distribution, Kinds, Metric, Profile, SpanKind, SpanSummary};

/// The old and the new spans of one name.
pub(super) struct Pair<'a> {
    pub name: &'a str,
    pub summaries: [&'a SpanSummary; 2],
}

/// Returns the names that both have, and why each of the others fails. A new one does not, unless it is a route.
pub(super) fn pair(profiles: [&Profile; 2]) -> (Vec<Pair<'_>>, Vec<Error>) {
    let [old, new] = profiles
        .map(|profile| BTreeMap::from_iter(profile.spans().filter(|each| each.1.count > 0)));
    let (mut pairs, mut failures) = (Vec::new(), Vec::new());
    for name in BTreeSet::from_iter(old.keys().chain(new.keys()).copied()) {
        let (before, now) = (old.get(name).copied(), new.get(name).copied());
        match (before, now, before.or(now).is_some_and(|each| each.kind == SpanKind::Request)) {
            (Some(before), Some(now), _) if before.counted().min(now.counted()) == 0 => {
                failures.push(format!("no request for {name} was counted; raise --count-share"));
            }
            (Some(before), Some(now), _) => pairs.push(Pair { name, summaries: [before, now] }),
            (.., true) => failures.push(format!(
                "only the {} profile has requests for {name}; send both the same routes, and name them with --route",
                if before.is_some() { "old" } else { "new" }
            )),
            (Some(_), None, _) => failures.push(format!(
                "the new profile has no span of {name}; if it is meant to be gone, record the old one again without it"
            )),
            (None, ..) => {}
        }
    }
    (pairs, failures.into_iter().map(Error::Gate).collect())
}

impl Pair<'_> {
    pub fn kind(&self) -> SpanKind {
        self.summaries[1].kind
    }

    /// Returns "for each call of NAME".
    pub fn unit(&self) -> String {
        format!("for each {} of {}", span_nouns(self.kind())[0], self.name)
    }

    /// One that now gives up is cheap.
    pub fn check_fails_no_more(&self) -> Result<(), Error> {
        let [before, now] = self.summaries;
        if u128::from(now.failed) * u128::from(before.count)
            <= u128::from(before.failed) * u128::from(now.count)
        {
            return Ok(());
        }
        let (name, many) = (self.name, span_nouns(self.kind())[1]);
        Err(Error::Gate(format!(
            "{} of {} {many} of {name} now fail; {ALLOW}",
            now.failed, now.count
        )))
    }

    /// Returns the old and the new mean of `metric` or, of a peak, the highest.
    pub fn means(&self, profiles: [&Profile; 2], metric: Metric) -> Result<[f64; 2], Error> {
        let mean = |side: usize| {
            let refuse = |why: &str| {
                Error::Gate(format!(
                    "the {} {} cannot be checked, since {why}; record it again",
                    metric.label(),
                    self.unit()
                ))
            };
            if metric == Metric::Instructions {
                return self.summaries[side]
                    .instructions
                    .as_ref()
                    .map(Distribution::mean)
                    .ok_or_else(|| refuse("they were not counted"));
            }
            let (whole, part) = (profiles[side], profiles[side].of_span(self.name, None));
            let kinds: Kinds = metric.kind().into_iter().collect();
            let mut own = part.caveats().iter().filter(|caveat| !whole.caveats().contains(caveat));
            match own.find(|caveat| !caveat.kinds.intersection(kinds).is_empty()) {
                Some(caveat) => Err(refuse(&caveat.reason)),
                None if part.total(metric).is_none() => Err(refuse("they were not counted")),
                None if metric.is_of_one_instance() => Ok(part.total(metric).unwrap_or(0) as f64),
                None => {
                    Ok(part.total(metric).unwrap_or(0) as f64
                        / self.summaries[side].counted() as f64)
                }
            }
        };
        Ok([mean(0)?, mean(1)?])
    }
}

/// Returns the old and the new number of requests, if they are of servers. A sum over all routes can only be
/// compared if each route has the same share of both.
pub(super) fn count_requests(pairs: &[Pair<'_>]) -> Result<Option<[u128; 2]>, Error> {
    let routes = || pairs.iter().filter(|pair| pair.kind() == SpanKind::Request);
    let of_route = |pair: &Pair<'_>| pair.summaries.map(|each| u128::from(each.counted()));
    let [old, new]: [u128; 2] = [0, 1].map(|side| routes().map(|pair| of_route(pair)[side]).sum());
    for pair in routes() {
        let (route, [before, now]) = (pair.name, of_route(pair));
        if before.saturating_mul(new) != now.saturating_mul(old) {
            return Err(Error::Gate(format!(
                "{route} had {before} of {old} requests, and now has {now} of {new}; a function is judged over all routes, so send both the same mix"
            )));
        }
    }
    Ok((old > 0).then_some([old, new]))
}
