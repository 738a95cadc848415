//! The peak, the temporary blocks and the history, against a log of every allocation.

use crate::path_oracle::profiles_in_v8;
use crate::support::{Folder, Guest, HeapScript, OWNERS, SPANS, Step, folded, setting};
use fastrand::Rng;
use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroU32;
use wasm_tally_profile::{Metric, Profile, total};
use wasm_tally_runtime::{Exports, Kind, Kinds, Options, Storage};

type ByPath = BTreeMap<String, i64>;

/// Replays a log in the plainest way: it copies all paths at each new peak.
#[derive(Default)]
struct Replay {
    blocks: HashMap<u64, (String, i64, u64)>,
    allocations: u64,
    live: ByPath,
    peak: ByPath,
    temporary: ByPath,
    /// The live bytes after each allocation.
    course: Vec<u64>,
    /// For each open span, its name, the live bytes at its beginning, and the most that it has added to those.
    open: Vec<(&'static str, ByPath, ByPath)>,
    span_peaks: BTreeMap<&'static str, ByPath>,
}

fn sum(amounts: &ByPath) -> i64 {
    amounts.values().sum()
}

fn keep_higher(best: &mut ByPath, new: ByPath) {
    if sum(&new) > sum(best) {
        *best = new;
    }
}

fn as_folded(amounts: &ByPath) -> String {
    let lines =
        amounts.iter().filter(|each| *each.1 > 0).map(|(path, amount)| format!("{path} {amount}"));
    let mut lines = Vec::from_iter(lines);
    lines.sort();
    lines.join(", ")
}

fn sorted_folded(profile: &Profile, metric: &str) -> String {
    let text = folded(profile, metric);
    let mut lines = Vec::from_iter(text.split(", "));
    lines.sort_unstable();
    lines.join(", ")
}

impl Replay {
    fn free(&mut self, key: u64) {
        let Some((path, size, birth)) = self.blocks.remove(&key) else { return };
        *self.live.entry(path.clone()).or_default() -= size;
        *self.temporary.entry(path).or_default() += i64::from(birth == self.allocations);
    }

    fn allocate(&mut self, key: u64, path: String, size: i64) {
        self.allocations += 1;
        *self.live.entry(path.clone()).or_default() += size;
        self.blocks.insert(key, (path, size, self.allocations));
        self.course.push(sum(&self.live).cast_unsigned());
        keep_higher(&mut self.peak, self.live.clone());
        for (_, before, added) in &mut self.open {
            let change = self
                .live
                .iter()
                .map(|(path, live)| (path.clone(), live - before.get(path).unwrap_or(&0)));
            keep_higher(added, change.collect());
        }
    }

    fn of_script(script: &HeapScript) -> Self {
        let mut replay = Self::default();
        for &step in &script.0 {
            match step {
                Step::Set { owner, slot, size } => {
                    replay.free(slot.into());
                    let spans: String =
                        replay.open.iter().map(|open| format!("{};play;", open.0)).collect();
                    (size > 0).then(|| {
                        replay.allocate(
                            slot.into(),
                            format!("play;{spans}{}", OWNERS[owner]),
                            size.into(),
                        )
                    });
                }
                Step::Enter(span) => {
                    replay.open.push((SPANS[span], replay.live.clone(), ByPath::new()))
                }
                Step::Leave => {
                    let (name, _, added) = replay.open.pop().unwrap();
                    keep_higher(replay.span_peaks.entry(name).or_default(), added);
                }
            }
        }
        replay
    }

    #[track_caller]
    fn check(&self, profile: &Profile) {
        for (metric, expected) in
            [("peak", &self.peak), ("temporary", &self.temporary), ("live", &self.live)]
        {
            assert_eq!(sorted_folded(profile, metric), as_folded(expected), "{metric}");
        }
        for (name, expected) in &self.span_peaks {
            let part = profile.of_span(name, None);
            assert_eq!(part.total(Metric::Peak), Some(sum(expected).cast_unsigned()), "{name}");
            assert_eq!(sorted_folded(&part, "peak"), as_folded(expected), "{name}");
        }
        self.check_history(profile);
    }

    #[track_caller]
    fn check_history(&self, profile: &Profile) {
        let heap = profile.heap().unwrap();
        assert_eq!(total(heap.blocks().whole().sizes), self.allocations);
        let (history, mut before) = (heap.history().unwrap(), 0);
        let (last, points) = history.points.split_last().unwrap();
        assert!((self.allocations.min(32)..64).contains(&(points.len() as u64)));
        for point in points {
            let stretch =
                &self.course[std::mem::replace(&mut before, point.allocations as usize)..before];
            assert_eq!(
                (Some(&point.live), Some(&point.most)),
                (stretch.last(), stretch.iter().max())
            );
            assert!(point.heaviest.is_sorted_by(|a, b| a.1 >= b.1));
            let held = total(point.heaviest.iter().map(|each| each.1));
            assert!(held == point.live || (held < point.live && point.heaviest.len() == 6));
        }
        assert_eq!(
            (last.allocations, last.live),
            (self.allocations, sum(&self.live).cast_unsigned())
        );
        assert_eq!(
            Some(total(history.growths.iter().map(|growth| growth.bytes))),
            profile.total(Metric::Grown)
        );
        let layout = heap.layout().unwrap();
        let parts = [layout.data, layout.live, layout.holes, layout.taken, layout.unused];
        assert_eq!(
            total(parts.into_iter().chain(layout.stack).chain(layout.overhead)),
            last.memory
        );
    }
}

fn random_script(seed: u64) -> HeapScript {
    let (mut random, mut steps, mut open) = (Rng::with_seed(seed), Vec::new(), Vec::new());
    let (slots, largest) = ([2, 10, 200][random.usize(..3)], [8, 300, 40_000][random.usize(..3)]);
    steps.push(Step::Set { owner: 0, slot: 0, size: 1 });
    for _ in 0..[20, 300, 3000][random.usize(..3)] {
        let span = random.usize(..SPANS.len());
        steps.push(match random.u8(..20) {
            0 if !open.contains(&span) => {
                open.push(span);
                Step::Enter(span)
            }
            1 if open.pop().is_some() => Step::Leave,
            _ => {
                let size = if random.u8(..5) < 2 { 0 } else { random.u32(1..=largest) };
                Step::Set { owner: random.usize(..OWNERS.len()), slot: random.u32(..slots), size }
            }
        });
    }
    steps.extend(open.iter().map(|_| Step::Leave));
    HeapScript(steps)
}

fn with_allocations() -> Options {
    Options::new().kinds(Kinds::CHEAP.with(Kind::Allocations))
}

fn options_for(seed: u64) -> Options {
    let options = SPANS.into_iter().fold(with_allocations(), Options::span);
    match seed % 10 {
        0 => options.storage(Storage::Globals).max_paths(NonZeroU32::new(300).unwrap()),
        1..5 => options.exports(Exports::Objects),
        _ => options,
    }
}

#[test]
fn generated_programs_agree_with_their_logs() {
    let (first, mut with_holes) = (setting("WASM_TALLY_FIRST_SEED", 0), 0);
    for seed in first..first + setting("WASM_TALLY_SEEDS", 60) {
        println!("seed {seed}");
        let script = random_script(seed);
        let mut guest = Guest::new(script.module(), &options_for(seed));
        guest.call("_start", &[]).unwrap();
        let profile = Profile::from_bytes(&guest.exact_profile().to_bytes()).unwrap();
        Replay::of_script(&script).check(&profile);
        let layout = profile.heap().unwrap().layout().unwrap();
        assert_eq!(profile.total(Metric::Pinned), Some(layout.pinned));
        with_holes += u32::from(layout.pinned > 0);
    }
    assert!(with_holes > 2, "the generator has become too tame");
}

#[test]
#[ignore = "needs Node"]
fn generated_programs_agree_with_their_logs_in_v8() {
    let (folder, seeds) = (Folder::new(), 0..setting("WASM_TALLY_SEEDS", 30));
    let modules = Vec::from_iter(seeds.clone().map(|seed| {
        let options = options_for(seed).for_javascript();
        let counted =
            wasm_tally_instrument::instrument(random_script(seed).module().as_bytes(), &options);
        folder.write(&format!("{seed}.wasm"), counted.unwrap().wasm());
        format!("{seed}.wasm")
    }));
    // Each gets a dump of its own, since the spans of one name would share their peak.
    let script = "new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(modules[0]))).exports._start();";
    for (seed, module) in seeds.zip(modules) {
        println!("seed {seed}");
        let profile = profiles_in_v8(&folder, script, &[module]).remove(0);
        let script = random_script(seed);
        Replay::of_script(&script).check(&profile);
        let mut guest = Guest::new(script.module(), &options_for(seed));
        guest.call("_start", &[]).unwrap();
        assert_eq!(profile.heap(), guest.exact_profile().heap());
    }
}

#[test]
fn paths_without_a_heap_record_share_one_below_a_cut() {
    let callers: String = (0..70)
        .map(|number| format!("(func (drop (call $malloc (i32.const {}))))", number + 1))
        .collect();
    let calls: String = (1..=70).map(|index| format!("(call {index})")).collect();
    let wat = format!(
        r#"(module (global $top (mut i32) (i32.const 8))
          (func $malloc (param i32) (result i32) (global.get $top) (global.set $top (i32.add (global.get $top) (local.get 0))))
          {callers} (func $realloc (param i32 i32) (result i32) unreachable) (func (export "_start") {calls}))"#
    );
    let mut guest = Guest::new(wat, &with_allocations().max_paths(NonZeroU32::new(200).unwrap()));
    guest.call("_start", &[]).unwrap();
    let profile = guest.exact_profile();
    let paths = profile.paths().unwrap();
    assert_eq!(
        [paths.total(Metric::Peak), paths.cut(Metric::Peak), paths.cut(Metric::Live)],
        [2485, 405, 0].map(Some)
    );
}

#[test]
fn a_merge_keeps_the_paths_of_the_higher_peak_in_either_order() {
    let wat = r#"(module (global $top (mut i32) (i32.const 8))
      (func $malloc (param i32) (result i32) (global.get $top) (global.set $top (i32.add (global.get $top) (local.get 0))))
      (func $a (export "a") (param i32) (drop (call $malloc (local.get 0))))
      (func $b (export "b") (param i32) (drop (call $malloc (local.get 0)))))"#;
    let [low, high, tied] = [("a", 100), ("b", 300), ("a", 300)].map(|(name, size)| {
        let mut guest = Guest::new(wat, &with_allocations());
        guest.call(name, &[size]).unwrap();
        guest.exact_profile()
    });
    let merged = |first: &Profile, second: &Profile| {
        let mut sum = first.clone();
        sum.merge(second).unwrap();
        sum
    };
    assert_eq!(merged(&low, &high), merged(&high, &low));
    assert_eq!(merged(&tied, &high), merged(&high, &tied));
    let mut sum = merged(&low, &high);
    sum.scale(2.try_into().unwrap());
    assert_eq!([folded(&sum, "peak"), folded(&sum, "live")], ["b 300", "a 200, b 600"]);
}

/// The programs in `tests/programs/logged.*` allocate in `PATHS`, and log for each event a path's number, an address and a size or 0.
const PATHS: [&str; 4] = ["first;grow", "first;scratch", "second;grow", "second;scratch"];

fn check_logged_program(folder: &Folder) {
    folder.ok(&["instrument", "--allocations", "logged.wasm", "-o", "counted.wasm"]);
    let mut guest = Guest::new(folder.read("logged.wasm"), &with_allocations());
    let events = guest.call("run", &[]).unwrap()[0].unwrap_i32();
    let (in_wasmtime, mut replay) = (guest.exact_profile(), Replay::default());
    for event in 0..events {
        let [path, address, size] = [0, 1, 2]
            .map(|word| guest.call("logged", &[3 * event + word]).unwrap()[0].unwrap_i32());
        match size {
            0 => replay.free(address as u64),
            _ => replay.allocate(address as u64, PATHS[path as usize].to_owned(), size.into()),
        }
    }
    assert!(replay.allocations > 1000 && as_folded(&replay.peak).contains(", "));
    let script = "new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(modules[0]))).exports.run();";
    for profile in
        [in_wasmtime, profiles_in_v8(folder, script, &["counted.wasm".to_owned()]).remove(0)]
    {
        for (metric, expected) in
            [(Metric::Peak, &replay.peak), (Metric::Temporary, &replay.temporary)]
        {
            let mut found = ByPath::new();
            for path in profile.paths().unwrap().iter().filter(|path| path.count(metric) > Some(0))
            {
                let names = path
                    .steps()
                    .filter_map(|step| step.function())
                    .map(|(module, index)| profile.name(module, index));
                let names = Vec::from_iter(
                    names.map(|name| name.trim_start_matches("logged::").to_owned()),
                );
                let own = PATHS
                    .iter()
                    .find(|own| own.split(';').all(|name| names.iter().any(|each| each == name)));
                *found.entry((*own.unwrap()).to_owned()).or_default() +=
                    path.count(metric).unwrap().cast_signed();
            }
            assert_eq!(as_folded(&found), as_folded(expected), "{metric}");
        }
        replay.check_history(&profile);
    }
}

#[test]
#[ignore = "needs clang and Node"]
fn a_c_program_agrees_with_its_log() {
    for level in ["-O0", "-O2"] {
        let folder = Folder::new();
        folder.build_c("logged", &[level, "-fno-builtin"], &["-nostartfiles", "-Wl,--no-entry"]);
        check_logged_program(&folder);
    }
}

#[test]
#[ignore = "needs Rust for wasm, and Node"]
fn a_rust_program_agrees_with_its_log() {
    for level in ["-Copt-level=0", "-Copt-level=3"] {
        let folder = Folder::new();
        folder.build_rust("logged", &["--crate-type=cdylib", "--edition=2024", level]);
        check_logged_program(&folder);
    }
}
