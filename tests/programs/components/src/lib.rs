//! What the components do, whichever version of WASI they are for.

use std::hint::black_box;

/// Splits `/verb/number?query`.
pub fn parse(path: &str) -> (&str, u64) {
    let mut parts = path.split(['/', '?']).skip(1);
    (parts.next().unwrap_or(""), parts.next().and_then(|number| number.parse().ok()).unwrap_or(0))
}

/// Returns those of a streamed response.
pub fn headers(verb: &str, number: u64) -> Vec<(String, Vec<u8>)> {
    match verb {
        "sized" => vec![("content-length".to_owned(), (4 * number).to_string().into())],
        _ => vec![("trailer".to_owned(), b"x-sum".to_vec())],
    }
}

#[inline(never)]
pub fn answer(verb: &str, number: u64) -> String {
    let sum = sum_to(if verb == "spin" { u64::MAX } else { number });
    assert!(verb != "trap");
    sum.to_string()
}

#[inline(never)]
pub fn sum_to(last: u64) -> u64 {
    (0..last).fold(0, |sum: u64, each| black_box(sum.wrapping_add(each + 1)))
}
