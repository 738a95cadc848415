//! Reads numbers as people type them.

/// Reads a percentage, with or without its sign.
pub fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim().trim_end_matches('%').parse::<f64>().ok();
    percent
        .filter(|percent| percent.is_finite() && *percent >= 0.0)
        .ok_or("give a number from 0, such as 2.5")
}

/// Reads a count as people write it: `1000000`, `1,000,000` or `1_000_000`.
pub fn parse_count(text: &str) -> Result<u64, &'static str> {
    let groups: Vec<_> = text.trim().split([',', '_']).collect();
    let is_grouped_in_threes = groups[1..].iter().all(|group| group.len() == 3);
    let count = groups.concat().parse().ok().filter(|_| is_grouped_in_threes);
    count.ok_or("give a whole number, such as 5000000")
}
