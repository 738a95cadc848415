//! Feeds the readers damaged files whose checksums have been made good, so that the damage gets in.

use crate::support::{Guest, project_path, setting};
use fastrand::Rng;
use flate2::bufread::MultiGzDecoder;
use std::io::Read;
use std::time::{Duration, Instant};
use wasm_tally_instrument::{Kinds, Options, instrument};
use wasm_tally_module::Binary;
use wasm_tally_profile::{
    Dump, Frame, FunctionIndex, InstrumentedOffset, ModuleIndex, Plan, Profile, Tally, Trap,
    TrapCause,
};
use wasm_tally_report::Report;

/// Tries 3,000 seeds, or as many as fit in `WASM_TALLY_FUZZ_SECONDS`. `read` tells if it got through.
fn fuzz(read: impl Fn(&mut Rng) -> bool + std::panic::RefUnwindSafe) {
    let (started, duration) =
        (Instant::now(), Duration::from_secs(setting("WASM_TALLY_FUZZ_SECONDS", 0)));
    let (mut tried, mut accepted) = (0, 0);
    while tried < 3000 || started.elapsed() < duration {
        let got_through = std::panic::catch_unwind(|| read(&mut Rng::with_seed(tried)))
            .unwrap_or_else(|_| panic!("seed {tried} failed"));
        (tried, accepted) = (tried + 1, accepted + u64::from(got_through));
    }
    println!("{tried} inputs, {accepted} accepted");
    assert!(0 < accepted && accepted < tried);
}

fn mutate(random: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    const EXTREMES: [&[u8]; 5] = [
        b"\xff\xff\xff\xff\x0f",
        b"\x1b\xff\xff\xff\xff\xff\xff\xff\xff",
        b"\x1a\xff\xff\xff\xff",
        b"18446744073709551615",
        b"",
    ];
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..bytes.len());
        match random.u8(..4) {
            0 => bytes[at] = random.u8(..),
            1 => bytes[at] = random.u8(..24),
            2 => bytes[at] ^= 1 << random.u8(..8),
            _ => _ = bytes.splice(at..=at, random.choice(EXTREMES).unwrap().iter().copied()),
        }
    }
    bytes
}

/// Returns `header`, a checksum, and a damaged `body`.
fn sealed(random: &mut Rng, header: &[u8], body: &[u8]) -> Vec<u8> {
    let body = mutate(random, body);
    [header, &crc32fast::hash(&body).to_le_bytes(), &body].concat()
}

fn use_every_part(profile: &Profile) {
    Report::new(profile).write_text(&mut std::io::sink()).unwrap();
    Report::new(profile).write_json(&mut std::io::sink()).unwrap();
    assert_eq!(
        Profile::from_bytes(&profile.to_bytes()).unwrap().instructions(),
        profile.instructions()
    );
}

fn cases() -> Vec<Vec<u8>> {
    let names = [
        "catch-repeats-a-loop",
        "branches-carry-values",
        "subtype-through-a-table",
        "table-at-a-globals-offset",
        "newer-memories",
    ];
    names
        .map(|name| wat::parse_file(project_path(&format!("tests/cases/{name}.wat"))).unwrap())
        .into()
}

#[test]
fn profile_reader() {
    let profile_of = |wasm| {
        let mut guest = Guest::new(wasm, &Options::new());
        _ = guest.call("_start", &[]);
        guest.exact_profile().to_bytes()
    };
    let stored = [
        "paths.tally",
        "v1.tally",
        "sited.tally",
        "recording-v2/lib.tally",
        "recording-v3/lib.tally",
    ]
    .map(|name| std::fs::read(project_path(&format!("tests/fixtures/{name}"))).unwrap());
    // gzip would refuse nearly all damage, so each map is read as of version 1, which is plain.
    let unpack = |file: Vec<u8>| {
        let mut map = Vec::new();
        if file[8] == 1 {
            return file[16..].to_vec();
        }
        MultiGzDecoder::new(&file[16..]).read_to_end(&mut map).unwrap();
        map
    };
    let maps: Vec<_> = cases().into_iter().map(profile_of).chain(stored).map(unpack).collect();
    fuzz(|random| {
        let map = random.choice(&maps).unwrap();
        Profile::from_bytes(&sealed(random, b"\x89TALLY\r\n\x01\0\0\0", map))
            .inspect(use_every_part)
            .is_ok()
    });
}

#[test]
fn plan_reader() {
    let options = Options::new().kinds(Kinds::AVAILABLE).max_paths(20.try_into().unwrap());
    let files: Vec<_> = cases()
        .iter()
        .map(|wasm| instrument(wasm, &options).unwrap().into_wasm())
        .chain([include_bytes!("../fixtures/v1.wasm").to_vec()])
        .collect();
    fuzz(|random| {
        let file = random.choice(&files).unwrap();
        let section = Binary::parse(file).unwrap().modules[0].sections.pop().unwrap();
        let plan = section.custom.unwrap();
        let data = sealed(random, &plan.data()[..4], &plan.data()[8..]);
        let mut damaged = file[..section.range.start].to_vec();
        wasm_encoder::Section::append_to(
            &wasm_encoder::CustomSection { name: plan.name().into(), data: data.into() },
            &mut damaged,
        );
        Plan::from_instrumented(damaged)
            .is_ok_and(|plan| solve_random_counters(random, &plan, section.range.start as u32))
    });
}

fn solve_random_counters(random: &mut Rng, plan: &Plan, code_end: u32) -> bool {
    let mut tally = Tally::new(plan);
    let mut cell = || if random.u8(..16) == 0 { random.u64(..) } else { random.u64(..4) };
    let mut cells = vec![0; plan.module(ModuleIndex(0)).unwrap().cells as usize];
    cells.iter_mut().take(2000).for_each(|each| *each = cell());
    tally.add_instance(ModuleIndex(0), &cells).unwrap();
    for cause in [TrapCause::Memory, TrapCause::StackOverflow, TrapCause::Other] {
        let mut frame = || {
            Frame::new(
                ModuleIndex(0),
                FunctionIndex(random.u32(..5)),
                Some(InstrumentedOffset(random.u32(..code_end))),
            )
        };
        let trap = Trap::new(cause, vec![frame(), frame()]);
        tally.add_trap(&trap.on_path(plan, random.u32(..4000), |cell| cells[cell as usize]));
    }
    tally.solve().inspect(use_every_part).is_ok()
}

#[test]
fn module_reader() {
    let files = cases();
    fuzz(|random| {
        let file = random.choice(&files).unwrap();
        instrument(&mutate(random, file), &Options::new())
            .inspect(|output| crate::support::assert_valid(output.wasm()))
            .is_ok()
    });
}

#[test]
fn dump_reader() {
    let (wasm, dump) = crate::saved_profiles::dump_with_a_trap();
    let (plan, text) = (Plan::from_instrumented(wasm).unwrap(), dump.to_string());
    let digits: Vec<usize> =
        text.match_indices(char::is_numeric).map(|(position, _)| position).collect();
    fuzz(|random| {
        // Most damage to JSON is only a syntax error, so half of it goes to the numbers.
        let (at, number) = (*random.choice(&digits).unwrap(), random.u64(..) >> random.u8(..64));
        let damaged = if random.bool() {
            mutate(random, text.as_bytes())
        } else {
            format!("{}{number}{}", &text[..at], &text[at + 1..]).into()
        };
        let mut tally = Tally::new(&plan);
        Dump::parse(&damaged)
            .and_then(|dump| tally.add_dump(&dump))
            .and_then(|_| tally.solve())
            .inspect(use_every_part)
            .is_ok()
    });
}
