//! Hot methods, announced at the very count or by a scan.

use crate::support::{Folder, Guest, method};
use std::num::NonZeroU64;
use std::sync::mpsc;
use std::time::Duration;
use wasm_tally_instrument::{Kind, Options, Storage};

/// `run(n)` calls `$called` `n` times, and `$looping` with 3 backedges each of `n` times.
const PROGRAM: &str = r#"(module
  (func $called (drop (i32.const 1)))
  (func $looping (local $i i32)
    (loop $next (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 4)))))
  (func $run (export "run") (param $n i32)
    (loop $next
      (call $called)
      (call $looping)
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))"#;

const ENTRIES: NonZeroU64 = NonZeroU64::new(10).unwrap();
const BACKEDGES: NonZeroU64 = NonZeroU64::new(20).unwrap();

#[test]
fn each_method_is_announced_once_at_the_very_count() {
    for storage in [Storage::Memory, Storage::Globals] {
        let mut guest =
            Guest::new(PROGRAM, &Options::new().storage(storage).thresholds(ENTRIES, BACKEDGES));
        let (sender, events) = mpsc::channel();
        let report = move |mut hot: wasm_tally_runtime::HotMethod<'_>| {
            let profile = hot.snapshot().unwrap();
            let method = profile.method(hot.module(), hot.function()).unwrap();
            let counts =
                [method.entries(), method.backedges(), method.instructions()].map(Option::unwrap);
            sender
                .send(format!("{} {:?} {counts:?} {}", hot.name(), hot.kind(), profile.is_exact()))
                .unwrap();
        };
        guest.profiler.on_hot(report).unwrap();
        guest.call("run", &[100]).unwrap();

        let expected = [
            "looping Backedge [7, 20, 182] true",
            "called Entry [10, 0, 9] true",
            "run Backedge [1, 20, 140] true",
        ];
        assert_eq!(events.try_iter().collect::<Vec<_>>(), expected);
        assert_eq!(method(&guest.exact_profile(), "looping").backedges(), Some(300));
    }
}

#[test]
fn a_scan_announces_what_has_reached_a_threshold_and_nothing_else() {
    for options in [
        Options::new().direct_hotness(true),
        Options::new().kinds(wasm_tally_instrument::Kinds::from(Kind::Entry).with(Kind::Backedge)),
    ] {
        let mut guest = Guest::new(PROGRAM, &options);
        let (sender, events) = mpsc::channel();
        let scan = guest
            .profiler
            .scan(ENTRIES, BACKEDGES, Duration::from_millis(1), move |hot| {
                sender.send(hot.name()).unwrap()
            })
            .unwrap();
        guest.call("run", &[9]).unwrap();
        assert_eq!(events.recv().unwrap(), "looping");
        guest.call("run", &[1]).unwrap();
        drop(scan);
        assert_eq!(events.iter().collect::<Vec<_>>(), ["called"]);
        assert_eq!(
            method(&guest.exact_profile(), "called").instructions(),
            options_count_edges(&guest).then_some(10)
        );
    }
}

fn options_count_edges(guest: &Guest) -> bool {
    guest.profiler.is_enabled(Kind::Edge, wasm_tally_runtime::Role::Generate)
}

#[test]
fn a_module_that_was_not_planned_for_it_says_so() {
    let guest = Guest::new(PROGRAM, &Options::new());
    assert!(guest.profiler.on_hot(|_| {}).unwrap_err().to_string().contains("Options::thresholds"));
    assert!(
        guest
            .profiler
            .scan(ENTRIES, BACKEDGES, Duration::MAX, |_| {})
            .unwrap_err()
            .to_string()
            .contains("direct_hotness")
    );
}

#[test]
fn a_threshold_crossed_in_a_components_start_function_is_announced_at_the_next_run() {
    let folder = Folder::with("c.wat", crate::components::command(&"(call $helper)".repeat(5), ""));
    assert_eq!(
        folder.ok(&["run", "-q", "--hot", "sync", "--hot-entries", "3", "c.wat"]).stderr,
        "hot: helper (3 entries)\n"
    );
}

#[test]
fn run_prints_the_events() {
    let folder = Folder::with("m.wat", PROGRAM);
    let events = |how| {
        folder
            .ok(&[
                "run",
                "-q",
                "--hot",
                how,
                "--hot-entries",
                "10",
                "--hot-backedges",
                "1000",
                "--invoke",
                "run",
                "m.wat",
                "10",
            ])
            .stderr
    };
    assert_eq!(events("sync"), "hot: called (10 entries)\nhot: looping (10 entries)\n");
    assert_eq!(events("scan"), events("sync"));
}
