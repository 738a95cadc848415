//! Counters that are placed by an earlier profile.

use crate::support::{Folder, Guest};
use wasm_tally_instrument::Options;

/// The static estimate cannot know which way the conditions go.
const LOPSIDED: &str = r#"(module (func $run (export "run") (param $n i32) (param $flag i32)
  (loop $again
    (if (local.get $flag) (then (nop)) (else (nop)))
    (if (local.get $flag) (then (call $leaf)) (else (call $leaf)))
    (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))
  (func $leaf))"#;

#[test]
fn a_guide_saves_increments_and_changes_no_count() {
    let run = |options: &Options, flag| {
        let mut guest = Guest::new(LOPSIDED, options);
        guest.call("run", &[1000, flag]).unwrap();
        guest.profiler.flush(&mut guest.store).unwrap();
        (guest.profiler.tally().increments(), guest.exact_profile())
    };
    let plain = [0, 1].map(|flag| run(&Options::new(), flag));
    let mut saved = 0;
    for trained in [0, 1] {
        let guided = [0, 1].map(|flag| run(&Options::new().guide(plain[trained].1.clone()), flag));
        assert_eq!([&guided[0].1, &guided[1].1], [&plain[0].1, &plain[1].1]);
        saved += plain[trained].0.checked_sub(guided[trained].0).unwrap();
    }
    assert!(saved >= 990, "{saved}");
}

#[test]
fn run_may_replace_its_guide_and_refuses_one_that_cannot_help() {
    let folder = Folder::with("m.wat", LOPSIDED);
    folder.ok(&["run", "--invoke", "run", "m.wat", "10", "0"]);
    folder.ok(&["run", "--guide", "m.tally", "--invoke", "run", "m.wat", "20", "1"]);
    assert_eq!(folder.json("m.tally")["totals"]["entries"], 21);

    folder.write("other.wat", "(module (func))");
    folder.refused(
        &["instrument", "other.wat", "-o", "x.wasm", "--guide", "m.tally"],
        &["m.tally", "another file"],
    );
    folder.refused(
        &["instrument", "m.wat", "-o", "x.wasm", "--guide", "m.tally", "--counters", "entry"],
        &["--guide"],
    );
    folder.refused(&["instrument", "m.wat", "-o", "m.tally", "--guide", "m.tally"], &["m.tally"]);
}
