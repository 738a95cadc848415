#![allow(dead_code)]

fn never_called(a: u32) -> u32 {
    a * 2
}

fn main() {
    let same_line = None::<u32>.map(|v| v + 1).unwrap_or(3);
    let own_lines = None::<u32>.map(|v| {
        let doubled = v * 2;
        doubled + 1
    });
    let never = |v: u32| v - 1;
    let after = None.map(never).or(own_lines).unwrap_or(same_line);
    std::hint::black_box(after);
}
