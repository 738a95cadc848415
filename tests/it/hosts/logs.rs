//! What logs do to dumps.

use super::{WasiGuest, assert_caveat};
use crate::support::{Folder, function};
use serde_json::Value;
use wasm_tally_profile::{LoggedDumps, Plan};

/// Returns a reactor whose dump takes several lines, and the dumps of one instance after one and after two calls.
fn reactor_and_dumps() -> (Folder, [String; 2]) {
    let calls = "(call $leaf)".repeat(1500);
    let wat = format!(
        r#"(module (memory (export "memory") 1) (func $leaf) (func $work (export "work") {calls}))"#
    );
    let folder = Folder::with("m.wat", wat);
    folder.instrument_for("wasi", "m.wat", &["--dump-at=work"]);
    let dumps = two_dumps(&folder);
    assert!(dumps[0].lines().count() > 2);
    (folder, dumps)
}

fn two_dumps(folder: &Folder) -> [String; 2] {
    let mut guest = WasiGuest::new(&folder.read("counted.wasm")).unwrap();
    [(); 2].map(|()| {
        let before = guest.log().len();
        guest.call("work").unwrap();
        guest.log()[before..].to_owned()
    })
}

fn calls(report: &Value) -> u64 {
    function(report, "work")["entries"].as_u64().unwrap()
}

#[test]
fn any_wrapping_order_or_repetition_of_lines_gives_the_same_counts() {
    let (folder, dumps) = reactor_and_dumps();
    let (one, other) = (dumps.concat(), two_dumps(&folder).concat());
    let plain = format!("{one}{other}");
    let expected = folder.collect_log(&plain);
    assert_eq!((calls(&expected), &expected["exact"]), (4, &true.into()));

    let each_line =
        |change: fn(&str) -> String| plain.lines().map(change).collect::<String>().into_bytes();
    let mut shuffled = Vec::from_iter(plain.lines().chain(plain.lines()));
    fastrand::Rng::with_seed(1).shuffle(&mut shuffled);
    let logs = [
        each_line(|line| {
            format!("2026-01-01T00:00:00Z \x1b[33mwarn\x1b[0m {line} (at 1:2)\r\nmore\r\n")
        }),
        each_line(|line| serde_json::json!({"log": format!("{line}\n")}).to_string()),
        plain.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        shuffled.join("\n").into_bytes(),
        // A log is read a megabyte at a time.
        [&[0xff; (1 << 20) - 5][..], plain.as_bytes()].concat(),
        [&[b'A'; (1 << 20) - 500][..], plain.as_bytes()].concat(),
        format!("{}\n{}{other}", &dumps[0][..100], dumps[1].clone() + &dumps[0]).into_bytes(),
    ];
    for (number, log) in logs.into_iter().enumerate() {
        assert_eq!(folder.collect_log(log), expected, "log {number}");
    }
}

#[test]
fn a_damaged_dump_gives_the_one_before_and_a_caveat() {
    let (folder, [first, second]) = reactor_and_dumps();
    let lines = Vec::from_iter(second.split_inclusive('\n'));
    let mut changed = second.clone().into_bytes();
    changed[200] ^= 1;
    let damaged = [
        &second[..30],
        &second[..second.len() - 3],
        &lines[1..].concat(),
        lines[0],
        str::from_utf8(&changed).unwrap(),
    ];
    for damaged in damaged {
        let report = folder.collect_log(format!("{first}{damaged}"));
        assert_caveat(&report, "damaged or cut short");
        assert_eq!(calls(&report), 1);
    }
}

#[test]
fn a_log_without_a_usable_dump_is_refused() {
    let (folder, [dump, _]) = reactor_and_dumps();
    let refuses = |log: &str, words| {
        folder.write("host.log", log);
        folder.refused(&["collect", "counted.wasm", "host.log", "-o", "p.tally"], &[words]);
    };
    refuses("", "has no dump");
    refuses(&dump[..1200], "cut short");
    let later = "wasm-tally-dump:2:AAAA";
    let mut sum = crc32fast::hash(later.as_bytes());
    let digits = (0..7).map(|place| {
        let digit = (sum % 32) as usize + if place < 6 { 32 } else { 0 };
        sum /= 32;
        char::from(wasm_tally_plan::parts::own_dump::DIGITS[digit])
    });
    refuses(&format!("{later}:{}", String::from_iter(digits)), "upgrade");
    folder.instrument_for("wasi", "m.wat", &["--dump-at=work", "--counters=entry"]);
    refuses(&dump, "another module");
}

#[test]
fn no_cut_or_changed_byte_gives_a_wrong_count_without_a_caveat() {
    let (folder, [first, second]) = reactor_and_dumps();
    let plan = Plan::for_collecting(folder.read("counted.wasm")).unwrap();
    let solve = |second: &[u8]| {
        let mut dumps = LoggedDumps::new(&plan);
        dumps.read(&[first.as_bytes(), second].concat()[..]).unwrap();
        dumps.tally().unwrap().solve().unwrap()
    };
    let (expected, mut random) =
        (solve(second.as_bytes()).instructions(), fastrand::Rng::with_seed(2));
    for _ in 0..100 {
        let (mut log, at) = (second.clone().into_bytes(), random.usize(20..second.len()));
        match random.u8(..3) {
            0 => log.truncate(at),
            1 => log[at] = random.u8(..),
            _ => _ = log.remove(at),
        }
        let profile = solve(&log);
        assert!(!profile.is_exact() || profile.instructions() == expected, "at {at}");
    }
}
