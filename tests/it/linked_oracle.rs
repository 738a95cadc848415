//! Call paths across modules against a shadow stack, in a store, in a component and in V8.

use crate::support::{
    Folder, MAZE_HUB, MAZE_RUNS, PathCounts, ShadowStack, engine, linked_maze, path_counts,
    required_folder, setting,
};
use std::num::NonZeroU32;
use std::path::Path;
use wasm_tally_profile::{Metric, Profile, Recording};
use wasm_tally_runtime::{Kind, Kinds, Options, Profiler, Storage};
use wasmtime::{AsContextMut, Caller, Instance, Linker, Module, Result, Store, component};

/// Does in wasm what `host.call` does.
const HOST: &str = r#"(import "hub" "table" (table 20 funcref)) (func (export "call") (param i32)
  (call_indirect (param i32) (local.get 0) (i32.const 19)) (call_indirect (param i32) (local.get 0) (i32.const 19)))"#;

fn binary(fields: &str) -> Vec<u8> {
    wat::parse_str(format!("(module {fields})")).unwrap()
}

fn options(seed: u64) -> Options {
    let kind = if seed.is_multiple_of(3) { Kind::Allocations } else { Kind::Paths };
    Options::new().kinds(Kinds::CHEAP.with(kind))
}

/// A store with the hub, whose `host.call` calls back.
struct Linked {
    store: Store<()>,
    linker: Linker<()>,
}

impl Linked {
    fn new(stack: &ShadowStack) -> Self {
        let (mut store, mut linker, stack) =
            (Store::new(engine(), ()), Linker::new(engine()), stack.clone());
        let hub = Instance::new(&mut store, &Module::new(engine(), binary(MAZE_HUB)).unwrap(), &[])
            .unwrap();
        let table = hub.get_table(&mut store, "table").unwrap();
        let call_back = move |mut caller: Caller<'_, ()>, depth: u32| {
            let back = table
                .get(&mut caller, 19)
                .unwrap()
                .unwrap_func()
                .unwrap()
                .typed::<u32, ()>(&caller)?;
            (0..2).try_for_each(|_| stack.around(|| back.call(&mut caller, depth)))
        };
        linker.allow_shadowing(true).instance(&mut store, "hub", hub).unwrap();
        linker.func_wrap("host", "call", call_back).unwrap();
        Self { store, linker }
    }

    /// Instantiates a module with a shadow stack, which knows it by `number`.
    fn add_logged(&mut self, name: &str, module: &Module, stack: &ShadowStack, number: usize) {
        stack.link_module(&mut self.linker, number as u32);
        let instance = self.linker.instantiate(&mut self.store, module).unwrap();
        self.linker.instance(&mut self.store, name, instance).unwrap();
    }

    fn run(&mut self, last: usize, seed: u32) -> Result<()> {
        let entry = self
            .linker
            .get(&mut self.store, &format!("m{last}"), "f0")
            .unwrap()
            .into_func()
            .unwrap();
        let result = entry.typed::<u32, ()>(&self.store)?.call(&mut self.store, seed);
        self.store.take_pending_exception();
        result
    }
}

fn logged(fields: &str) -> Module {
    Module::new(engine(), ShadowStack::rewrite(&binary(fields))).unwrap()
}

/// Returns the paths of a shadow stack, and how many runs failed.
fn expected(maze: &[String]) -> (PathCounts, usize) {
    let stack = ShadowStack::default();
    let mut linked = Linked::new(&stack);
    for (number, fields) in maze.iter().enumerate() {
        linked.add_logged(&format!("m{number}"), &logged(fields), &stack, number);
    }
    let failures = (0..MAZE_RUNS)
        .filter(|&seed| stack.around(|| linked.run(maze.len() - 1, seed)).is_err())
        .count();
    (stack.unfolded(), failures)
}

fn combined(profiles: impl Iterator<Item = Profile>) -> Profile {
    let mut recording = Recording::default();
    profiles.for_each(|profile| recording.add(Path::new(""), profile).unwrap());
    let profile = recording.into_profile().unwrap();
    assert_eq!((profile.caveats(), profile.has_whole_paths()), (&[][..], true));
    profile
}

/// Gives each module a profiler of its own. With `outlives_store`, they are read once it is dropped.
fn in_one_store(maze: &[String], options: &Options, outlives_store: bool) -> Profile {
    let profilers: Vec<_> = maze
        .iter()
        .map(|fields| Profiler::new(engine(), &binary(fields), options).unwrap())
        .collect();
    let mut linked = Linked::new(&ShadowStack::default());
    for (number, profiler) in profilers.iter().enumerate() {
        let instance = profiler.instantiate(&mut linked.store, &linked.linker).unwrap();
        linked.linker.instance(&mut linked.store, &format!("m{number}"), instance).unwrap();
    }
    for seed in 0..MAZE_RUNS {
        let result = linked.run(maze.len() - 1, seed);
        _ = profilers.iter().fold(result, |result, each| each.observe(&mut linked.store, result));
    }
    if outlives_store {
        drop(linked);
        return combined(profilers.iter().map(|each| each.snapshot_without_store().unwrap()));
    }
    combined(profilers.iter().map(|each| each.snapshot(&mut linked.store).unwrap()))
}

fn crosses(path: &[u32]) -> usize {
    path.windows(2).filter(|pair| pair[0].abs_diff(pair[1]) > 1000).count()
}

#[test]
fn modules_in_one_store_have_the_paths_of_a_shadow_stack() {
    let (mut failures, mut crossing, mut cut) = (0, 0, 0);
    for seed in 0..setting("WASM_TALLY_SEEDS", 60) {
        println!("seed {seed}");
        let maze = linked_maze(seed);
        let (expected, failed) = expected(&maze);
        let profile = in_one_store(&maze, &options(seed), seed % 2 == 0);
        assert_eq!(path_counts(&profile), expected);

        // What has room is right, and the rest is in cuts.
        let storage = if seed % 4 == 1 { Storage::Globals } else { Storage::Memory };
        let few = options(seed)
            .storage(storage)
            .max_paths(NonZeroU32::new(1 + seed as u32 % 24).unwrap());
        let limited = in_one_store(&maze, &few, false);
        let (cuts, kept): (PathCounts, PathCounts) =
            path_counts(&limited).into_iter().partition(|(path, _)| path.contains(&u32::MAX));
        assert!(kept.iter().all(|(path, counts)| expected[path] == *counts));
        assert_eq!(limited.paths().unwrap().total(Metric::Instructions), profile.instructions());
        failures += failed;
        crossing += expected.keys().filter(|path| crosses(path) > 2).count();
        cut += cuts.len();
    }
    println!("{failures} runs failed, {crossing} paths cross three times or more, {cut} cuts");
    assert!(failures.min(crossing).min(cut) > 30, "the generator has become too tame");
}

/// The core modules are the maze's, the host and the hub.
fn component_of(maze: &[String]) -> String {
    let modules: String = maze
        .iter()
        .map(String::as_str)
        .chain([HOST, MAZE_HUB])
        .map(|fields| format!("(core module {fields})"))
        .collect();
    let (count, mut imports) =
        (maze.len(), r#"(with "hub" (instance $hub)) (with "host" (instance $host))"#.to_owned());
    let mut instances = format!(
        r#"(core instance $hub (instantiate {})) (core instance $host (instantiate {count} (with "hub" (instance $hub))))"#,
        count + 1
    );
    for number in 0..count {
        instances += &format!("(core instance $m{number} (instantiate {number} {imports}))");
        imports += &format!(r#"(with "m{number}" (instance $m{number}))"#);
    }
    format!(
        r#"(component {modules} {instances} (func (export "f0") (param "seed" u32) (canon lift (core func $m{} "f0"))))"#,
        count - 1
    )
}

#[test]
fn components_have_the_paths_of_a_shadow_stack() {
    let mut failures = 0;
    for seed in 0..setting("WASM_TALLY_SEEDS", 60) {
        println!("seed {seed}");
        let (maze, stack) = (linked_maze(seed + 1000), ShadowStack::default());
        let (host, modules) =
            (logged(HOST), Vec::from_iter(maze.iter().map(|fields| logged(fields))));
        let profiler =
            Profiler::new(engine(), component_of(&maze).as_bytes(), &options(seed)).unwrap();
        // A component that has trapped cannot be called again.
        for run in 0..MAZE_RUNS {
            let mut linked = Linked::new(&stack);
            linked.add_logged("host", &host, &stack, maze.len());
            modules.iter().enumerate().for_each(|(number, module)| {
                linked.add_logged(&format!("m{number}"), module, &stack, number)
            });
            let expected = stack.around(|| linked.run(maze.len() - 1, run));

            let mut store = Store::new(engine(), ());
            let instance =
                profiler.instantiate(&mut store, &component::Linker::new(engine())).unwrap();
            let entry = instance.get_typed_func::<(u32,), ()>(&mut store, "f0").unwrap();
            let result = profiler.call(store.as_context_mut(), |store| entry.call(store, (run,)));
            assert_eq!(result.is_err(), expected.is_err());
            failures += u32::from(result.is_err());
            profiler.flush(&mut store).unwrap();
        }
        assert_eq!(
            path_counts(&combined(profiler.snapshot_without_store().into_iter())),
            stack.unfolded()
        );
    }
    assert!(failures > 30, "the generator has become too tame");
}

#[test]
#[ignore = "needs Node"]
fn recorded_modules_have_the_paths_of_a_shadow_stack() {
    let script = format!("import fs from 'node:fs';
        const imports = {{ host: {{ call: (depth) => (table.get(19)(depth), table.get(19)(depth)) }} }};
        let last;
        for (const name of process.argv.slice(2))
          last = imports[name] = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(name + '.wasm')), imports).exports;
        const {{ table }} = imports.hub;
        for (let seed = 0; seed < {MAZE_RUNS}; seed++) try {{ last.f0(seed); }} catch {{}}");
    let node = required_folder("WASM_TALLY_NODE");
    for seed in 0..setting("WASM_TALLY_SEEDS", 30) {
        println!("seed {seed}");
        let (maze, folder) = (linked_maze(seed), Folder::with("main.mjs", &script));
        folder.write("hub.wasm", binary(MAZE_HUB));
        let names = Vec::from_iter((0..maze.len()).map(|number| format!("m{number}")));
        names
            .iter()
            .zip(&maze)
            .for_each(|(name, fields)| folder.write(&format!("{name}.wasm"), binary(fields)));
        let record = [
            "record",
            "--paths",
            "--sample-rate=off",
            "-o",
            "out",
            "--",
            node.to_str().unwrap(),
            "main.mjs",
            "hub",
        ];
        folder.ok(&Vec::from_iter(record.into_iter().chain(names.iter().map(String::as_str))));
        let load =
            |name: &String| Profile::load(folder.path(&format!("out/{name}.tally"))).unwrap();
        assert_eq!(path_counts(&combined(names.iter().map(load))), expected(&maze).0);
    }
}
