//! Picks out the lines of a listing that matter.

use super::line::Line;
use crate::views::style;
use anstyle::Style;

/// The least part of the hottest line's weight that makes a line hot, and warm.
const HOT: f64 = 0.5;
const WARM: f64 = 0.1;

/// Lines are weighed by the first metric that they have, and otherwise by their runs.
pub(super) struct Heat {
    most_sampled: u64,
    most_runs: u64,
}

impl Heat {
    pub fn of(lines: &[Line]) -> Self {
        Self {
            most_sampled: lines.iter().map(sampled).max().unwrap_or(0),
            most_runs: lines.iter().filter_map(|line| line.count).max().unwrap_or(0),
        }
    }

    pub fn style(&self, line: &Line) -> Style {
        let share = match self.most_sampled {
            0 => line.count.unwrap_or(0) as f64 / self.most_runs as f64,
            most => sampled(line) as f64 / most as f64,
        };
        match share {
            _ if line.count == Some(0) => style::ASIDE,
            HOT.. => style::BAD,
            WARM.. => style::WARM,
            _ => style::PLAIN,
        }
    }
}

fn sampled(line: &Line) -> u64 {
    line.amounts.first().copied().unwrap_or(0)
}
