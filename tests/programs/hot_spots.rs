//! Its hot spots are closures inside the standard library's iterators.

use std::hint::black_box;

#[inline(always)]
fn mix(seed: u64, modulus: u64) -> u64 {
    (0..400).fold(seed, |state, step| (state * 48_271 + step) % modulus)
}

#[inline(never)]
fn weigh(words: &[String]) -> usize {
    words.iter().flat_map(|word| word.bytes()).filter(|byte| byte % 3 == 0).count()
}

#[inline(always)]
fn spell(count: u64) -> Vec<String> {
    (0..count).map(|number| format!("{number:08}")).collect()
}

fn main() {
    let words = spell(black_box(2000));
    let weight: usize = (0..600).map(|_| weigh(black_box(&words))).sum();
    let mixed = (0..black_box(60_000)).fold(0, |sum, seed| sum ^ mix(seed, black_box(2_147_483_647)));
    black_box((weight, mixed));
}
