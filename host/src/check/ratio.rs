//! The ratio of two times, from runs in pairs.

use std::fmt;
use std::time::Duration;

/// In a shorter run, starting up hides the code's own speed.
const LEAST_TIME: Duration = Duration::from_millis(20);

/// The geometric mean of the pairs' ratios, and its 95% confidence interval.
pub(super) struct Ratio {
    mean: f64,
    interval: [f64; 2],
    pairs: usize,
    old_time: Duration,
}

impl Ratio {
    /// Takes at least five `pairs`, each of an old time and a new one.
    pub fn of(pairs: &[(Duration, Duration)]) -> Self {
        let nanoseconds = |time: Duration| time.as_nanos().max(1) as f64;
        let logs: Vec<_> =
            pairs.iter().map(|&(old, new)| (nanoseconds(new) / nanoseconds(old)).ln()).collect();
        let (count, freedom) = (logs.len() as f64, logs.len() as f64 - 1.0);
        let mean = logs.iter().sum::<f64>() / count;
        let variance = logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>() / freedom;
        let margin = student(freedom) * (variance / count).sqrt();
        Self {
            mean: mean.exp(),
            interval: [mean - margin, mean + margin].map(f64::exp),
            pairs: pairs.len(),
            old_time: pairs.iter().map(|pair| pair.0).sum::<Duration>().div_f64(count),
        }
    }
}

/// Returns the 97.5th percentile of Student's t, by Cornish and Fisher's series.
fn student(freedom: f64) -> f64 {
    1.96 + 2.3723 / freedom + 2.8225 / freedom.powi(2) + 2.5558 / freedom.powi(3)
}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { mean, interval: [low, high], pairs, old_time } = *self;
        let verdict = match () {
            () if old_time < LEAST_TIME => "the run is too short to judge by",
            () if high < 1.0 => "faster",
            () if low > 1.0 => "SLOWER",
            () => "no clear difference",
        };
        write!(
            f,
            "the time is {mean:.3} of the original's {:.3} s (95% interval {low:.3} to {high:.3}, {pairs} pairs): {verdict}",
            old_time.as_secs_f64()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judged(new_times: [u64; 5]) -> String {
        Ratio::of(&new_times.map(|new| (Duration::from_secs(1), Duration::from_millis(new))))
            .to_string()
    }

    #[test]
    fn the_series_agrees_with_the_table() {
        for (freedom, expected) in [(4.0, 2.776), (9.0, 2.262), (29.0, 2.045)] {
            assert!((student(freedom) - expected).abs() < 0.01);
        }
    }

    #[test]
    fn only_a_difference_beyond_the_noise_gets_a_verdict() {
        assert!(
            judged([900, 910, 890, 905, 895])
                .ends_with("(95% interval 0.890 to 0.910, 5 pairs): faster")
        );
        assert!(judged([700, 1200, 800, 1100, 800]).ends_with("no clear difference"));
        assert!(judged([1100; 5]).ends_with("SLOWER"));
    }
}
