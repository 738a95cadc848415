//! The timeline: stretches of it, its exports, and what real runs put on it.

use crate::support::{Folder, engine, project_path, table, under};
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::ops::Range;
use wasm_tally_profile::{
    Activity, Amount, FrameId, FunctionIndex, Gauge, Level, Mark, MarkKind, Metric, ModuleIndex,
    Profile, SampledStacks, Samples, Spot, StackFrame, TimedSpot, Timeline, TrackId,
};

const MILLISECOND: u64 = 1_000_000;
const MODULE: &str = r#"(module
  (func $main (export "_start") (call $first) (call $second))
  (func $first) (func $second (call $spike) (call $sleep)) (func $spike) (func $sleep))"#;

/// Makes `NAME.tally`, whose run began at `origin`. `first` takes 200 ms and `second` 800, in which `spike` runs
/// from 500 ms to 530, and `sleep` waits from 700 to 800.
fn write_known(folder: &Folder, name: &str, origin: u64) {
    let file = format!("{name}.tally");
    folder.write("m.wat", MODULE);
    folder.ok(&["run", "--sample-rate", "0", "-o", &file, "m.wat"]);
    let (mut timeline, mut totals, mut track) =
        (Timeline::default(), SampledStacks::default(), TrackId::of_this_process());
    (track.origin, track.name) = (origin, "guest".to_owned());
    let at = |milliseconds: u64| origin + milliseconds * MILLISECOND;
    for tick in 0..1000 {
        let (functions, metric): (&[u32], _) = match tick {
            0..200 => (&[0, 1], Metric::Time),
            500..530 => (&[0, 2, 3], Metric::Time),
            700..800 => (&[0, 2, 4], Metric::Waiting),
            _ => (&[0, 2], Metric::Time),
        };
        let frames = functions
            .iter()
            .map(|&index| StackFrame::from(FrameId::from((ModuleIndex(0), FunctionIndex(index)))));
        let spot = Spot { activity: Activity::Code, address: None };
        totals.add(frames.clone(), spot, metric, Amount::new(1, MILLISECOND));
        timeline.add_sample(&track, at(tick)..at(tick + 1), frames, (spot, Some(metric)));
    }
    for (from, to, kind, name) in [
        (450, 600, MarkKind::Span, "a <b>\n\"c\""),
        (550, 650, MarkKind::FailedSpan, "other"),
        (999, 999, MarkKind::Trap, "oops"),
    ] {
        let mut mark = Mark::since(at(from), kind, name);
        mark.end = at(to);
        timeline.add_mark(&track, mark);
    }
    for (time, bytes) in [(0, 100), (500, 100), (530, 900), (1000, 400)] {
        timeline.add_level(&track, Gauge::Memory(None), Level { time: at(time), bytes });
    }
    let mut profile = Profile::load(folder.path(&file)).unwrap();
    profile.set_samples(Samples::new([Metric::Time, Metric::Waiting], totals, None));
    profile.add_timeline(&timeline);
    profile.save(folder.path(&file)).unwrap();
}

fn known() -> Folder {
    let folder = Folder::new();
    write_known(&folder, "p", 1_700_000_000_000 * MILLISECOND);
    folder
}

/// Makes `p.tally` with one track, which `fill` is given with the stack of a call to the host and its spot.
fn made_up(fill: impl FnOnce(&mut Timeline, &TrackId, [StackFrame; 2], TimedSpot)) -> Folder {
    let folder = Folder::with(
        "m.wat",
        r#"(module (import "wasi_snapshot_preview1" "sched_yield" (func $yield (result i32)))
          (memory (export "memory") 1)
          (func $main (export "_start") (drop (call $yield))))"#,
    );
    folder.ok(&["run", "--sample-rate", "0", "-o", "p.tally", "m.wat"]);
    let (mut timeline, mut track) = (Timeline::default(), TrackId::of_this_process());
    track.origin = 0;
    let frames =
        [1, 0].map(|index| StackFrame::from(FrameId::from((ModuleIndex(0), FunctionIndex(index)))));
    let spot = Spot { activity: Activity::Code, address: None };
    fill(&mut timeline, &track, frames, (spot, Some(Metric::Time)));
    let mut profile = Profile::load(folder.path("p.tally")).unwrap();
    profile.add_timeline(&timeline);
    profile.save(folder.path("p.tally")).unwrap();
    folder
}

fn mark(milliseconds: Range<u64>, kind: MarkKind, name: &str) -> Mark {
    let mut mark = Mark::since(milliseconds.start * MILLISECOND, kind, name);
    mark.end = milliseconds.end * MILLISECOND;
    mark
}

fn export(folder: &Folder, format: &str, flags: &[&str]) -> Value {
    serde_json::from_str(
        &folder.ok(&[&["report", "p.tally", "--format", format], flags].concat()).stdout,
    )
    .unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

/// Returns the start and the end of each moment, by its name.
fn moments(report: &Value) -> BTreeMap<String, [u64; 2]> {
    let moment = |each: &Value| {
        (
            each["name"].as_str().unwrap().to_owned(),
            ["start", "end"].map(|end| each[end].as_u64().unwrap()),
        )
    };
    list(&report["timeline"]["moments"]).iter().map(moment).collect()
}

#[test]
fn the_report_lists_the_stages_with_times_that_pick_them() {
    let folder = known();
    let rows = table(&folder.ok(&["report", "p.tally"]).stdout, "Timeline");
    let rows =
        Vec::from_iter(rows.iter().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")));
    for expected in [
        "0.000s 0.200s 200 ms first",
        "0.200s 1.000s 800 ms second",
        "0.500s 0.530s 30.0 ms spike",
        "0.700s 0.800s 100 ms sleep",
        "0.999s 0.999s 0 ns trap: oops",
    ] {
        assert!(rows.iter().any(|row| row == expected), "no {expected} in {rows:#?}");
    }
    assert!(!rows.iter().any(|row| row.ends_with(" main")), "{rows:#?}");

    let spike = folder.ok(&["report", "p.tally", "--from", "0.500s", "--to", "530ms"]).stdout;
    assert!(
        spike.contains("30 ms computing (30 samples")
            && spike.contains("100.0%  main > second > spike"),
        "{spike}"
    );
    assert!(
        spike.contains("exact counts are for the whole run or a span")
            && !spike.contains("instructions"),
        "{spike}"
    );
    let wait = folder.ok(&["report", "p.tally", "--from", " 0.69", "--to=0.81"]).stdout;
    assert!(wait.contains("Mostly waiting in") && wait.contains("main > second > sleep"), "{wait}");
}

#[test]
fn stretches_add_up_to_the_whole_in_every_format_and_have_no_counts() {
    let folder = known();
    let mut parts = BTreeMap::new();
    for flags in [&["--to", "0.5105"][..], &["--from", "0.5105"]] {
        folder
            .stacks("p.tally", "time", flags)
            .into_iter()
            .for_each(|(stack, time)| *parts.entry(stack).or_default() += time);
        let report = export(&folder, "json", flags);
        assert!(
            report["totals"]["instructions"].is_null()
                && report["exact"].is_null()
                && report["timeline"]["is_stretch"] == true,
            "{report}"
        );
        for format in ["html", "pprof", "firefox", "trace", "callgrind"] {
            folder.ok(&[&["report", "p.tally", "--format", format, "-o", "out"], flags].concat());
        }
    }
    assert_eq!(parts, folder.stacks("p.tally", "time", &[]));
}

#[test]
fn a_stretch_that_cannot_be_shown_is_refused_with_the_reason() {
    let folder = known();
    let refused = |flags: &[&str], words: &[&str]| {
        folder.refused(&[&["report", "p.tally"], flags].concat(), words)
    };
    refused(&["--from", "200"], &["from 0.000s to 1.000s", "seconds"]);
    refused(&["--from", "0.5", "--to", "0.2"], &["earlier"]);
    for flags in [["--format", "lcov"], ["--budget", "5"], ["--sort", "entries"]] {
        refused(&[&["--to", "1s"], &flags[..]].concat(), &["counts have no time", "--span"]);
    }
    folder.ok(&["run", "--sample-rate", "0", "-o", "p.tally", "m.wat"]);
    refused(&["--from", "0"], &["p.tally", "no timeline"]);
    refused(&["--format", "trace"], &["no timeline"]);
    assert!(folder.json("p.tally")["timeline"].is_null());
}

#[test]
fn a_list_that_is_cut_says_so_and_keeps_the_trap_and_the_longest() {
    let folder = known();
    let text = folder.ok(&["report", "p.tally", "--top", "3"]).stdout;
    assert!(text.contains("Timeline (3 of 7;"), "{text}");
    let report = export(&folder, "json", &["--top", "3"]);
    let names = list(&report["timeline"]["moments"]).iter().map(|each| &each["name"]);
    assert_eq!(Vec::from_iter(names), ["first", "second", "oops"]);
    assert_eq!(report["timeline"]["moment_count"], 7);
}

#[test]
fn a_profile_that_has_a_timeline_is_never_said_to_need_recording_again() {
    let folder = made_up(|timeline, track, frames, spot| {
        timeline.add_mark(track, mark(0..100, MarkKind::Compiling, "m.wat"));
        timeline.add_sample(track, 300 * MILLISECOND..301 * MILLISECOND, frames, spot);
    });
    let file = export(&folder, "firefox", &["--from", "0.05", "--to", "0.1"]);
    assert_eq!(list(&file["threads"][0]["markers"]["startTime"]), [50.0]);
    for (flags, reason) in [
        ("--span x --worst --format trace", "which --span leaves out"),
        ("--to 0.1 --format folded", "no wasm was sampled in that stretch"),
        ("--from 0.15 --to 0.2 --format firefox", "no wasm was sampled in that stretch"),
        ("--from 0.15 --to 0.2 --format trace", "nothing happened in that stretch"),
        ("--from 0.2 --format folded --metric cycles", "a stretch has no cycles"),
    ] {
        let args = Vec::from_iter(["report", "p.tally"].into_iter().chain(flags.split(' ')));
        folder.refused(&args, &[reason]);
    }
}

#[test]
fn a_call_goes_on_over_a_short_gap_in_its_samples() {
    let folder = made_up(|timeline, track, frames, spot| {
        let brief_calls = [400, 410, 420, 430];
        for tick in (0..50).chain(65..200).chain(216..250).chain(brief_calls) {
            timeline.add_sample(track, tick * MILLISECOND..(tick + 1) * MILLISECOND, frames, spot);
        }
    });
    let trace = export(&folder, "trace", &[]);
    let slices = |category: &str| {
        let own = list(&trace["traceEvents"]).iter().filter(|each| each["cat"] == category);
        Vec::from_iter(own.map(|each| ["ts", "dur"].map(|key| each[key].as_u64().unwrap() / 1000)))
    };
    assert_eq!(slices("host_call"), [[0, 200], [216, 34]]);
    assert_eq!(slices("wasm"), [[0, 200], [216, 34], [400, 31]]);
}

#[test]
fn every_format_that_shows_a_thinned_timeline_says_so_once() {
    let folder = made_up(|timeline, track, _, _| {
        for tick in 0..41_000 {
            timeline.add_mark(track, mark(tick..tick + 1, MarkKind::Span, "brief"));
        }
    });
    for flags in [&[][..], &["--to", "1s"]] {
        for format in ["text", "trace", "firefox"] {
            let output = folder.ok(&[&["report", "p.tally", "--format", format], flags].concat());
            let remarks = if format == "text" { &output.stdout } else { &output.stderr };
            assert_eq!(remarks.matches("only the longest span").count(), 1, "{format} {flags:?}");
            assert!(format == "text" || output.stdout.contains("(the timeline is thinned)"));
        }
    }
}

/// Returns each size that the memory had, in pages.
fn memory_sizes(profile: &Profile) -> Vec<u64> {
    let tracks = profile.timeline().into_iter().flat_map(Timeline::tracks);
    let levels = tracks.filter_map(|(_, track)| track.levels.get(&Gauge::Memory(None))).flatten();
    let mut sizes = Vec::from_iter(levels.map(|level| level.bytes >> 16));
    sizes.dedup();
    sizes
}

#[test]
fn the_memory_size_is_the_guests_alone() {
    let grows =
        r#"(module (memory 1) (func (export "_start") (drop (memory.grow (i32.const 2)))))"#;
    for (module, sizes) in [(grows, &[0, 1, 3][..]), (MODULE, &[])] {
        let folder = Folder::with("m.wat", module);
        for flags in [&[][..], &["--paths"], &["--sample-by-epochs"]] {
            folder.ok(&[&["run", "-o", "p.tally"], flags, &["m.wat"]].concat());
            let profile = Profile::load(folder.path("p.tally")).unwrap();
            assert_eq!(memory_sizes(&profile), sizes, "{flags:?}");
        }
    }
}

#[test]
fn each_sampler_has_its_own_memory_size() {
    use wasm_tally_runtime::{Options, Profiler, Sampler, Sampling};
    let started = [1, 2].map(|pages| {
        let profiler = Profiler::new(engine(), MODULE.as_bytes(), &Options::new()).unwrap();
        let (sampler, feed) = Sampler::start(&profiler, &Sampling::default().rate(1000), &[]);
        feed.note_memory(pages << 16);
        (profiler, sampler)
    });
    let sizes = started.map(|(profiler, sampler)| {
        let mut profile = profiler.snapshot_without_store().unwrap();
        sampler.snapshot(&mut profile);
        memory_sizes(&profile)
    });
    assert_eq!(sizes, [[0, 1], [0, 2]]);
}

#[test]
fn a_preloaded_module_has_its_own_start_up_and_a_span_that_exits_is_marked() {
    let folder = Folder::with("lib.wat", r#"(module (func $f (export "f")) (start $f))"#);
    folder.write(
        "m.wat",
        r#"(module (import "lib" "f" (func $f))
          (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
          (memory (export "memory") 1)
          (func $main (export "_start") (call $f) (call $exit (i32.const 0))))"#,
    );
    folder.ok(&["run", "--preload", "lib=lib.wat", "--span", "main", "-o", "p.tally", "m.wat"]);
    let trace = export(&folder, "trace", &[]);
    let names =
        Vec::from_iter(list(&trace["traceEvents"]).iter().filter_map(|each| each["name"].as_str()));
    for step in [
        "fetching lib.wat",
        "wasm-tally instrumenting lib.wat",
        "compiling m.wat, lib.wat",
        "instantiating lib.wat",
        "start function of lib.wat",
    ] {
        assert!(names.contains(&step), "no {step} in {names:?}");
    }
    assert!(names.iter().any(|name| name.contains("span main")), "{names:?}");
}

#[test]
fn merged_runs_keep_their_tracks_in_any_order_and_each_begins_at_zero() {
    let folder = Folder::new();
    write_known(&folder, "a", 5000 * MILLISECOND);
    write_known(&folder, "b", 9000 * MILLISECOND);
    folder.ok(&["merge", "-o", "p.tally", "a.tally", "b.tally"]);
    folder.ok(&["merge", "-o", "q.tally", "b.tally", "a.tally"]);
    let [forwards, backwards] =
        ["p.tally", "q.tally"].map(|file| folder.ok(&["report", file, "--format", "trace"]).stdout);
    assert_eq!(forwards, backwards);
    assert_eq!(
        folder.json("p.tally")["timeline"]["tracks"],
        serde_json::json!(["run 1: guest", "run 2: guest"])
    );
    assert_eq!(
        under(&folder.stacks("p.tally", "time", &["--from", "0.5", "--to", "0.6"]), "spike"),
        60
    );
}

#[test]
fn the_trace_has_nested_slices_events_and_a_counter() {
    let trace = export(&known(), "trace", &[]);
    let of = |phase: &'static str| {
        list(&trace["traceEvents"]).iter().filter(move |event| event["ph"] == phase)
    };
    let slices = Vec::from_iter(of("X").map(|each| {
        (
            each["name"].as_str().unwrap(),
            each["ts"].as_u64().unwrap() / 1000,
            each["dur"].as_u64().unwrap() / 1000,
        )
    }));
    let stacks = [
        ("main", 0, 1000),
        ("first", 0, 200),
        ("second", 200, 800),
        ("spike", 500, 30),
        ("sleep", 700, 100),
        ("(waiting)", 700, 100),
    ];
    assert_eq!(slices[2..], stacks);
    assert_eq!((slices[0].1, slices[1]), (450, ("failed span other", 550, 100)));
    let threads = Vec::from_iter(of("X").map(|each| &each["tid"]));
    assert!(
        threads[0] != threads[1] && threads[1] != threads[2],
        "slices that overlap must be on different threads"
    );
    assert_eq!(Vec::from_iter(of("C").map(|each| &each["args"]["bytes"])), [100, 100, 900, 400]);
    assert_eq!(of("I").next().unwrap()["name"], "trap: oops");
}

/// The viewer's own source says what it does with these fields: see `docs/testing.md`.
#[test]
fn the_firefox_profile_has_samples_in_order_with_markers_and_a_memory_track() {
    let file = export(&known(), "firefox", &[]);
    let threads = list(&file["threads"]);
    let guest = threads.iter().find(|thread| thread["name"] == "guest").unwrap();
    let innermost = |sample: usize| {
        let follow = |table: &str, column: &str, row: &Value| {
            guest[table][column][row.as_u64().unwrap() as usize].clone()
        };
        let frame = follow("stackTable", "frame", &guest["samples"]["stack"][sample]);
        let name = follow("funcTable", "name", &follow("frameTable", "func", &frame));
        guest["stringArray"][name.as_u64().unwrap() as usize].clone()
    };
    assert_eq!(
        [0, 199, 200, 515, 750, 999].map(innermost),
        ["first", "first", "second", "spike", "(waiting)", "second"]
    );
    assert!(list(&guest["samples"]["timeDeltas"])[1..].iter().all(|gap| gap == 1.0));
    assert_eq!(
        [&guest["samples"]["threadCPUDelta"][699], &guest["samples"]["threadCPUDelta"][700]],
        [1000, 0]
    );
    assert_eq!(list(&guest["markers"]["startTime"]), [450.0, 550.0, 999.0]);

    let counter = &file["counters"][0];
    assert_eq!((&counter["category"], &counter["pid"]), (&Value::from("Memory"), &guest["pid"]));
    assert_eq!(list(&counter["samples"]["count"]), [0.0, 100.0, 0.0, 800.0, -500.0]);
    assert!(
        threads.iter().any(|thread| thread["name"].as_str().unwrap().starts_with("instructions ("))
    );
}

#[test]
#[ignore = "needs clang, and depends on timing"]
fn a_run_shows_its_start_up_its_stages_its_spans_its_trap_and_its_memory() {
    let folder = Folder::new();
    folder.build_c("pipeline", &["-O2", "-g"], &[]);
    folder.run(&[
        "run",
        "--allocations",
        "--span",
        "handle_record",
        "-o",
        "p.tally",
        "pipeline.wasm",
        "trap",
    ]);
    let found = moments(&folder.json("p.tally"));
    let [read, transform, lock, index, write] =
        ["read_input", "transform", "await_lock", "rebuild_index", "write_output"]
            .map(|name| *found.get(name).unwrap_or_else(|| panic!("no {name} in {found:?}")));
    assert!(
        [read[0], transform[0], lock[0], index[0], write[0]].is_sorted() && index[1] < transform[1],
        "{found:?}"
    );
    assert!(
        lock[1] - lock[0] >= 140 * MILLISECOND
            && found.keys().any(|name| name.contains("poll_oneoff")),
        "{found:?}"
    );
    let [from, to] = index.map(|time| (time as f64 / 1e9).to_string());
    let stacks = folder.stacks("p.tally", "time", &["--from", &from, "--to", &to]);
    assert_eq!(under(&stacks, "rebuild_index"), stacks.values().sum::<u64>());

    let profile = Profile::load(folder.path("p.tally")).unwrap();
    let mut whole = profile.clone();
    whole.keep_stretch(0..u64::MAX);
    for metric in [Metric::Time, Metric::Waiting, Metric::Probes] {
        assert_eq!(whole.total(metric), profile.total(metric), "{metric}");
    }
    let tracks = Vec::from_iter(profile.timeline().unwrap().tracks());
    let [(process_id, process), (_, guest)] = tracks[..] else { panic!("{} tracks", tracks.len()) };
    let mut kinds = Vec::from_iter(process.marks.iter().chain(&guest.marks).map(|mark| mark.kind));
    assert_eq!(kinds.iter().filter(|&&kind| kind == MarkKind::Span).count(), 1000);
    kinds.dedup();
    use MarkKind::{Compiling, Fetching, Instantiating, Instrumenting, Span, Trap};
    assert_eq!(kinds, [Fetching, Instrumenting, Compiling, Instantiating, Span, Trap]);
    let span = guest.marks.iter().filter(|mark| mark.kind == Span).nth(700).unwrap();
    for gauge in [Gauge::Memory(None), Gauge::Live(None)] {
        let levels = &process.levels[&gauge];
        let first = levels
            .iter()
            .find(|level| level.bytes >= 32 << 20)
            .unwrap_or_else(|| panic!("{levels:?}"));
        assert!(
            (span.start..span.end).contains(&first.time) && first.bytes < 33 << 20,
            "{levels:?} in {process_id:?}"
        );
    }
    assert!(process.levels[&Gauge::Live(None)].last().unwrap().bytes < 1 << 20);
}

#[test]
#[ignore = "depends on timing"]
fn a_servers_periods_make_one_timeline_with_a_span_for_each_request() {
    let folder = Folder::new();
    let served =
        folder.serve(&["--interval", "100ms", &project_path("tests/programs/handler.wat")]);
    for _ in 0..6 {
        assert_eq!(served.get("/").0, 200);
        std::thread::sleep(std::time::Duration::from_millis(60));
    }
    served.stop();
    let profile = Profile::load(folder.path("s.tally")).unwrap();
    let tracks = Vec::from_iter(profile.timeline().unwrap().tracks());
    assert!(tracks.iter().all(|(id, _)| id.origin == tracks[0].0.origin));
    let spans = tracks
        .iter()
        .flat_map(|(_, track)| &track.marks)
        .filter(|mark| mark.kind == MarkKind::Span);
    assert_eq!(Vec::from_iter(spans.map(|mark| &mark.name)), ["GET /"; 6]);
    let memory = &tracks[0].1.levels[&Gauge::Memory(None)];
    assert!(
        memory.iter().any(|level| level.bytes == 2 << 16) && memory.last().unwrap().bytes == 0,
        "{memory:?}"
    );
}

#[test]
#[ignore = "depends on a timeout"]
fn a_request_that_outlasts_the_server_is_a_failed_span() {
    let folder = Folder::new();
    let served = folder.serve(&[&project_path("tests/programs/handler.wat")]);
    let mut client = std::net::TcpStream::connect(("127.0.0.1", served.port)).unwrap();
    client.write_all(b"GET /long HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    client.read_exact(&mut [0]).unwrap();
    served.signal("TERM");
    served.wait();
    let found = moments(&folder.json("s.tally"));
    let [start, end] = found.get("GET /long").unwrap_or_else(|| panic!("{found:?}"));
    assert!(end - start >= 4000 * MILLISECOND, "{found:?}");
}
