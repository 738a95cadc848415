//! Numbers as people read them.

use wasm_tally_profile::{ByteCounts, Metric, Unit};

/// Stands for a count that was not collected.
pub(crate) const ABSENT: &str = "-";

/// Writes `1,234,567`.
pub(crate) fn grouped(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Writes `1,234.5`.
pub(crate) fn decimal(value: f64) -> String {
    let tenths = (value * 10.0).round() as u64;
    format!("{}.{}", grouped(tenths / 10), tenths % 10)
}

/// Writes nanoseconds as `12 ms` or `1.23 s`.
pub(crate) fn duration(nanoseconds: u64) -> String {
    match nanoseconds as f64 / 1e6 {
        milliseconds if milliseconds < 999.5 => format!("{milliseconds:.0} ms"),
        milliseconds => format!("{:.2} s", milliseconds / 1e3),
    }
}

/// Writes nanoseconds from the start of a run as `1.234s`, which `--from` takes.
pub(crate) fn moment(nanoseconds: u64) -> String {
    format!("{:.3}s", nanoseconds as f64 / 1e9)
}

/// Writes nanoseconds with three digits, as `420 µs` or `80.4 ms`.
pub(crate) fn short_duration(nanoseconds: u64) -> String {
    three_digits(nanoseconds, ["ns", "µs", "ms", "s"])
}

/// Writes bytes with three digits, as `840 B` or `52.4 MB`.
pub(crate) fn size(bytes: u64) -> String {
    three_digits(bytes, ["B", "kB", "MB", "GB"])
}

/// Each of the `units` is a thousand of the one before.
fn three_digits(amount: u64, units: [&str; 4]) -> String {
    let scaled = |power: usize| amount as f64 / 1e3_f64.powi(power as i32);
    let power = (0..3).find(|&power| scaled(power) < 999.5).unwrap_or(3);
    let value = scaled(power);
    let decimals =
        if power == 0 { 0 } else { usize::from(value < 99.95) + usize::from(value < 9.995) };
    format!("{value:.decimals$} {}", units[power])
}

/// Writes a count, or [`ABSENT`].
pub(crate) fn optional(count: Option<u64>) -> String {
    count.map_or_else(|| ABSENT.to_owned(), grouped)
}

/// Writes `12.3%`. Only none is `0.0%`, and only all is `100.0%`.
pub(crate) fn percent(part: u64, whole: u64) -> String {
    match 100.0 * part as f64 / whole as f64 {
        _ if whole == 0 => ABSENT.to_owned(),
        share if part > 0 && share < 0.05 => "<0.1%".to_owned(),
        share if part < whole && share >= 99.95 => ">99.9%".to_owned(),
        share => format!("{share:.1}%"),
    }
}

/// Writes `1 call` or `2 calls`.
pub(crate) fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", grouped(count), if count == 1 { one } else { many })
}

/// Writes `3 entries`, or `1 call, 2 resumptions` if any were those.
pub(crate) fn entered(entries: Option<u64>, resumptions: Option<u64>) -> Option<String> {
    Some(match (entries?, resumptions?) {
        (entries, 0) => counted(entries, "entry", "entries"),
        (entries, resumed) => {
            let calls = counted(entries.saturating_sub(resumed), "call", "calls");
            format!("{calls}, {}", counted(resumed, "resumption", "resumptions"))
        }
    })
}

/// Writes `4,096 bytes copied, 16 filled`, unless there are none.
pub(crate) fn moved(bytes: Option<ByteCounts>) -> Option<String> {
    let ByteCounts { copied, filled, grown, .. } = bytes?;
    let mut parts = [(copied, "copied"), (filled, "filled"), (grown, "grown")]
        .into_iter()
        .filter(|part| part.0 > 0);
    let first =
        parts.next().map(|(count, verb)| format!("{} {verb}", counted(count, "byte", "bytes")))?;
    Some(parts.fold(first, |all, (count, verb)| format!("{all}, {} {verb}", grouped(count))))
}

/// Writes an amount of `metric`.
pub(crate) fn amount(metric: Metric, value: u64) -> String {
    if metric.unit() == Unit::Nanoseconds { duration(value) } else { grouped(value) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_come_in_threes() {
        assert_eq!([0, 999, 1000, 1_234_567].map(grouped), ["0", "999", "1,000", "1,234,567"]);
    }

    #[test]
    fn rounding_never_turns_some_into_none_or_all() {
        assert_eq!(
            [0, 1, 5000, 9999, 10_000].map(|part| percent(part, 10_000)),
            ["0.0%", "<0.1%", "50.0%", ">99.9%", "100.0%"]
        );
    }
}
