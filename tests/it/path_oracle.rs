//! Call paths against a shadow stack, and under wasmtime against V8.

use crate::support::{
    Folder, MAZE_RUNS, PathCounts, ShadowStack, call_maze, engine, files_in, path_counts,
    project_path, required_folder, setting,
};
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::path::Path;
use wasm_tally_bench::Program;
use wasm_tally_host::Grants;
use wasm_tally_profile::{Metric, Profile};
use wasm_tally_runtime::{Exports, Kind, Kinds, Options, Placement, Profiler, Storage};
use wasmtime::{Caller, Linker, Module, Store};
use wasmtime_wasi::p2::pipe::MemoryInputPipe;

fn with_paths() -> Options {
    Options::new().kinds(Kinds::CHEAP.with(Kind::Paths))
}

/// Runs a maze, under a `profiler` or else with a shadow stack.
pub(crate) fn run_maze(module: &Module, profiler: Option<&Profiler>) -> (ShadowStack, u32) {
    let (stack, mut linker) = (ShadowStack::default(), Linker::new(engine()));
    stack.link(&mut linker);
    let inner = stack.clone();
    let call_back = move |mut caller: Caller<'_, ()>, depth: u32| {
        let back =
            caller.get_export("back").unwrap().into_func().unwrap().typed::<u32, ()>(&caller)?;
        (0..2).try_for_each(|_| inner.around(|| back.call(&mut caller, depth)))
    };
    linker.func_wrap("host", "call", call_back).unwrap();
    let mut store = Store::new(engine(), ());
    let instance = match profiler {
        Some(profiler) => profiler.instantiate(&mut store, &linker),
        None => linker.instantiate(&mut store, module),
    };
    let (entry, mut failures) =
        (instance.unwrap().get_typed_func::<u32, ()>(&mut store, "f0").unwrap(), 0);
    for seed in 0..MAZE_RUNS {
        let result = stack.around(|| entry.call(&mut store, seed));
        failures += u32::from(result.is_err());
        store.take_pending_exception();
        profiler.map(|profiler| profiler.observe(&mut store, result));
    }
    profiler.inspect(|profiler| profiler.flush(&mut store).unwrap());
    (stack, failures)
}

pub(crate) fn maze_profile(wasm: &[u8], options: &Options) -> Profile {
    let profiler = Profiler::new(engine(), wasm, options).unwrap();
    run_maze(profiler.module().unwrap(), Some(&profiler));
    let profile = profiler.snapshot_without_store().unwrap();
    assert_eq!(profile.caveats(), []);
    profile
}

/// Returns each function's instructions with its callees', with recursion counted once.
fn inclusive(counts: &PathCounts) -> BTreeMap<u32, u64> {
    let mut totals = BTreeMap::new();
    for (path, (_, instructions)) in counts {
        BTreeSet::from_iter(path)
            .into_iter()
            .for_each(|&function| *totals.entry(function).or_default() += instructions);
    }
    totals
}

/// Charges each path that a `limited` profile lacks to a cut below its longest prefix that it has.
fn cut_like(limited: &PathCounts, whole: &PathCounts) -> PathCounts {
    let mut counts = PathCounts::new();
    for (path, (calls, instructions)) in whole {
        let known =
            (1..=path.len()).take_while(|&length| limited.contains_key(&path[..length])).count();
        let cut = (known < path.len()).then_some(u32::MAX);
        let sum = counts.entry(path[..known].iter().copied().chain(cut).collect()).or_default();
        *sum = (sum.0 + calls, sum.1 + instructions);
    }
    counts
}

#[test]
fn mazes_have_the_paths_of_a_shadow_stack() {
    let first = setting("WASM_TALLY_FIRST_SEED", 0);
    let seeds = first..first + setting("WASM_TALLY_SEEDS", 150);
    let (mut failures, mut folded, mut cut, mut paths) = (0, 0, 0, 0);
    for seed in seeds.clone() {
        println!("seed {seed}");
        let wasm = wat::parse_str(call_maze(seed)).unwrap();
        let (stack, failed) =
            run_maze(&Module::new(engine(), ShadowStack::rewrite(&wasm)).unwrap(), None);
        let (expected, unfolded) = (stack.counts(), stack.unfolded());
        let options = match seed % 5 {
            0 => with_paths().placement(Placement::Direct),
            1 => with_paths().direct_hotness(true),
            2 => Options::new().kinds(Kind::Allocations),
            _ => with_paths(),
        };
        let profile = maze_profile(&wasm, &options);
        assert_eq!(path_counts(&profile), expected);
        assert_eq!(inclusive(&expected), inclusive(&unfolded));
        assert_eq!(
            profile.paths().unwrap().total(Metric::Copied),
            profile.bytes().map(|bytes| bytes.copied)
        );

        // Too few for any path to be deep enough to fold.
        let storage = if seed % 2 == 0 { Storage::Globals } else { Storage::Memory };
        let few =
            options.storage(storage).max_paths(NonZeroU32::new(1 + seed as u32 % 16).unwrap());
        let limited = path_counts(&maze_profile(&wasm, &few));
        assert_eq!(limited, cut_like(&limited, &unfolded));
        failures += failed;
        folded += u32::from(expected != unfolded);
        cut += u32::from(limited != unfolded);
        paths += expected.len();
    }
    println!("seeds {seeds:?}: {paths} paths, {failures} calls failed, {folded} folded, {cut} cut");
    assert!(
        seeds.count() < 150 || failures.min(folded).min(cut) > 10,
        "the generator has become too tame"
    );
}

/// Runs a WASI command to whatever end, and checks its paths. Returns how many there are.
fn check_command(wasm: &[u8], stdin: &str) -> usize {
    let (stack, mut linker) = (ShadowStack::default(), Linker::new(engine()));
    stack.link(&mut linker);
    wasmtime_wasi::p1::add_to_linker_sync(&mut linker, |wasi| wasi).unwrap();
    let new_store = || {
        let grants = Grants { deterministic: true, ..Grants::default() };
        Store::new(
            engine(),
            grants.context().unwrap().stdin(MemoryInputPipe::new(stdin.to_owned())).build_p1(),
        )
    };
    let (mut store, module) =
        (new_store(), Module::new(engine(), ShadowStack::rewrite(wasm)).unwrap());
    if let Ok(instance) = stack.around(|| linker.instantiate(&mut store, &module)) {
        _ = instance.get_func(&mut store, "_start").unwrap().call(&mut store, &[], &mut []);
    }

    let (mut store, profiler) =
        (new_store(), Profiler::new(engine(), wasm, &with_paths().without_scripts()).unwrap());
    if let Ok(instance) = profiler.instantiate(&mut store, &linker) {
        let result =
            instance.get_func(&mut store, "_start").unwrap().call(&mut store, &[], &mut []);
        _ = profiler.observe(&mut store, result);
    }
    let profile = profiler.snapshot(&mut store).unwrap();
    assert_eq!(profile.caveats(), []);
    assert_eq!(path_counts(&profile), stack.counts());
    stack.counts().len()
}

fn check_cases(folder: &Path) {
    let cases = files_in(folder, "wat");
    assert!(!cases.is_empty());
    for case in cases {
        println!("{}", case.display());
        assert!(check_command(&wat::parse_file(case).unwrap(), "") > 0);
    }
}

#[test]
fn own_cases_have_the_paths_of_a_shadow_stack() {
    check_cases(Path::new(&project_path("tests/cases")));
}

#[test]
#[ignore = "needs a folder of further cases"]
fn further_cases_have_the_paths_of_a_shadow_stack() {
    check_cases(&required_folder("WASM_TALLY_CASES"));
}

/// It recurses deeply in the parser and in `sort`, and raises errors by `longjmp`.
const LUA_SCRIPT: &str = r#"
    local function deep(n) if n == 0 then error("bottom") end return select(2, pcall(deep, n - 1)) end
    local list = {} for i = 1, 200 do list[i] = (i * 7919) % 211 end
    table.sort(list, function(a, b) return a > b end)
    return deep(12), table.concat(list, ","):gsub("%d+", tonumber), ((((((((((((1 + #list))))))))))))
"#;

#[test]
#[ignore = "needs the corpus"]
fn lua_has_the_paths_of_a_shadow_stack() {
    let paths =
        check_command(&std::fs::read(Program::fetch("lua").unwrap().module).unwrap(), LUA_SCRIPT);
    println!("{paths} paths");
    assert!(paths > 1000);
}

/// Runs `script` in Node with the runtime, and returns the profile of each of `modules`.
pub(crate) fn profiles_in_v8(folder: &Folder, script: &str, modules: &[String]) -> Vec<Profile> {
    folder.ok(&["js", "-o", "wasm-tally.mjs"]);
    folder.write(
        "main.mjs",
        format!("import fs from 'node:fs'; const modules = {modules:?}; {script}"),
    );
    folder.tool(required_folder("WASM_TALLY_NODE"), &["--import", "./wasm-tally.mjs", "main.mjs"]);
    let collect = |module: &String| {
        folder.ok(&["collect", module, ".", "-o", "v8.tally"]);
        let profile = Profile::load(folder.path("v8.tally")).unwrap();
        assert_eq!(profile.caveats(), [], "{module}");
        profile
    };
    modules.iter().map(collect).collect()
}

/// Runs each of the `modules` as a maze.
pub(crate) fn maze_script() -> String {
    format!(
        "for (const name of modules) {{
           const call = (depth) => (exports.back(depth), exports.back(depth));
           const {{ exports }} = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(name)), {{ host: {{ call }} }});
           for (let seed = 0; seed < {MAZE_RUNS}; seed++) try {{ exports.f0(seed); }} catch {{}}
         }}"
    )
}

#[test]
#[ignore = "needs Node"]
fn mazes_have_the_same_paths_in_v8() {
    let (folder, mut modules, mut expected) = (Folder::new(), Vec::new(), Vec::new());
    for seed in 0..setting("WASM_TALLY_SEEDS", 60) {
        let wasm = wat::parse_str(call_maze(seed)).unwrap();
        let options =
            with_paths().max_paths(NonZeroU32::new(if seed % 4 == 0 { 40 } else { 3000 }).unwrap());
        expected.push(maze_profile(&wasm, &options));
        let options = match seed % 3 {
            0 => options.storage(Storage::Globals),
            1 => options.exports(Exports::Objects),
            _ => options,
        };
        modules.push(format!("{seed}.wasm"));
        folder.write(
            &format!("{seed}.wasm"),
            wasm_tally_instrument::instrument(&wasm, &options).unwrap().wasm(),
        );
    }
    for ((profile, expected), name) in
        profiles_in_v8(&folder, &maze_script(), &modules).iter().zip(expected).zip(&modules)
    {
        assert_eq!(profile.paths(), expected.paths(), "{name}");
    }
}

#[test]
#[ignore = "needs Node, the corpus and a folder of further cases"]
fn commands_have_the_same_paths_in_v8() {
    let folder = Folder::with("input", LUA_SCRIPT);
    let mut commands = files_in(&required_folder("WASM_TALLY_CASES"), "wat");
    commands.push(Program::fetch("lua").unwrap().module);
    let (mut modules, mut expected) = (Vec::new(), Vec::new());
    for (number, command) in commands.iter().enumerate() {
        let name = format!("{number}.wasm");
        folder.ok(&["instrument", command.to_str().unwrap(), "-o", &name, "--allocations"]);
        let input = std::fs::File::open(folder.path("input")).unwrap();
        folder.command(&["run", "-o", "wasmtime.tally", &name]).stdin(input).output().unwrap();
        expected.push(Profile::load(folder.path("wasmtime.tally")).unwrap());
        modules.push(name);
    }
    let script = "const { WASI } = await import('node:wasi');
        for (const name of modules) {
          const wasi = new WASI({ version: 'preview1', stdin: fs.openSync('input') });
          const exit = () => { throw 'exit'; };
          try {
            const imports = { wasi_snapshot_preview1: { ...wasi.wasiImport, proc_exit: exit } };
            const { instance } = await WebAssembly.instantiate(fs.readFileSync(name), imports);
            if (instance.exports.memory) wasi.start(instance); else instance.exports._start();
          } catch {}
        }";
    for ((profile, expected), command) in
        profiles_in_v8(&folder, script, &modules).iter().zip(expected).zip(&commands)
    {
        assert!(
            profile.paths() == expected.paths() && profile.heap() == expected.heap(),
            "{}",
            command.display()
        );
    }
}
