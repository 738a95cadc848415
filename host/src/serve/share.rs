//! Picks the requests that are counted.

use super::routes::Route;
use std::collections::HashMap;
use std::f64::consts::GOLDEN_RATIO;

/// Counts one in each stretch of a route's requests, beginning with its first. Which one varies, since traffic
/// is often periodic.
pub(super) struct Share {
    percent: f64,
    /// For each route, the requests that have come, and how many of them were counted.
    seen: HashMap<Route, [u64; 2]>,
}

impl Share {
    pub fn new(percent: f64) -> Self {
        Self { percent, seen: HashMap::new() }
    }

    /// Tells whether to count the next request of `route`.
    pub fn takes(&mut self, route: &Route) -> bool {
        let [requests, counted] = self.seen.entry(route.clone()).or_default();
        *requests += 1;
        let due = *counted as f64 + (*counted as f64 * GOLDEN_RATIO).fract();
        let is_behind = due * 100.0 < *requests as f64 * self.percent;
        *counted += u64::from(is_behind);
        is_behind
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periodic_traffic_is_counted_in_proportion() {
        let (mut share, route) = (Share::new(5.0), ("GET".to_owned(), "/".to_owned()));
        let counted = Vec::from_iter((0..20_000).filter(|_| share.takes(&route)));
        assert_eq!((counted.len(), counted[0]), (1000, 0));
        for period in [2, 4, 5, 20] {
            let last = counted.iter().filter(|&number| number % period == period - 1).count();
            assert!(last.abs_diff(1000 / period) < 10, "{last} for {period}");
        }
    }
}
