//! Each span's counts against a counter on every operator and against fuel, and under wasmtime against V8.

use crate::path_oracle::{maze_profile, maze_script, profiles_in_v8};
use crate::support::{
    Folder, MAZE_RUNS, OPERATORS, call_maze, count_every_operator, direct_maze, engine,
    fuel_engine, setting,
};
use std::collections::BTreeMap;
use wasm_tally_instrument::{Kind, Kinds, Options, Storage, instrument};
use wasm_tally_profile::{Metric, Profile, add_up};
use wasmtime::{Caller, Engine, Linker, Module, Store, Trap};

const MARKED: [&str; 2] = ["f1", "f2"];

/// An outermost call.
#[derive(Clone, Copy, Debug)]
struct Call {
    cost: u64,
    has_failed: bool,
    has_trapped: bool,
}

#[derive(Default)]
struct Log {
    depths: [u32; 2],
    calls: [Vec<Call>; 2],
}

fn maze(seed: u64) -> String {
    if seed.is_multiple_of(2) { call_maze(seed) } else { direct_maze(seed) }
}

fn options(seed: u64) -> Options {
    let options = MARKED.into_iter().fold(Options::new().kinds(Kinds::CHEAP), Options::span);
    match seed / 2 % 4 {
        0 => options.kinds(Kinds::CHEAP.with(Kind::Paths)),
        1 => options.storage(Storage::Globals),
        _ => options,
    }
}

/// Has each call of a marked function pass through the host, which adds no instruction.
fn through_the_host(maze: &str) -> Vec<u8> {
    let text = MARKED.into_iter().fold(maze.to_owned(), |text, name| {
        let import = format!(r#"(module (import "marked" "{name}" (func ${name} (param i32)))"#);
        text.replace(&format!("(func ${name} "), &format!(r#"(func (export "{name}") "#))
            .replace("(module", &import)
    });
    wat::parse_str(text).unwrap()
}

fn run(engine: &Engine, wasm: &[u8], read: fn(&mut Caller<'_, Log>) -> u64) -> [Vec<Call>; 2] {
    fn call(caller: &mut Caller<'_, Log>, name: &str, depth: u32) -> wasmtime::Result<()> {
        caller.get_export(name).unwrap().into_func().unwrap().typed(&*caller)?.call(caller, depth)
    }
    let mut linker = Linker::new(engine);
    let call_back = |mut caller: Caller<'_, Log>, depth| {
        (0..2).try_for_each(|_| call(&mut caller, "back", depth))
    };
    linker.func_wrap("host", "call", call_back).unwrap();
    for (mark, name) in MARKED.into_iter().enumerate() {
        let measure = move |mut caller: Caller<'_, Log>, depth| {
            caller.data_mut().depths[mark] += 1;
            let (before, result) = (read(&mut caller), call(&mut caller, name, depth));
            let (cost, log) = (before.abs_diff(read(&mut caller)), caller.data_mut());
            log.depths[mark] -= 1;
            let has_trapped = result.as_ref().is_err_and(wasmtime::Error::is::<Trap>);
            log.calls[mark].extend((log.depths[mark] == 0).then_some(Call {
                cost,
                has_failed: result.is_err(),
                has_trapped,
            }));
            result
        };
        linker.func_wrap("marked", name, measure).unwrap();
    }
    let mut store = Store::new(engine, Log::default());
    _ = store.set_fuel(1 << 60);
    let instance = linker.instantiate(&mut store, &Module::new(engine, wasm).unwrap()).unwrap();
    for seed in 0..MAZE_RUNS {
        _ = instance.get_typed_func::<u32, ()>(&mut store, "f0").unwrap().call(&mut store, seed);
        store.take_pending_exception();
    }
    store.into_data().calls
}

/// How often each number of instructions was that of a span, and the failures.
type Summary = (Vec<(u64, u64)>, u64);

fn summaries(profile: &Profile) -> BTreeMap<&str, Summary> {
    let summary = |(name, all): (_, &wasm_tally_profile::SpanSummary)| {
        assert_eq!(all.unfinished, 0);
        (name, (all.instructions.as_ref().unwrap().values().collect(), all.failed))
    };
    profile.spans().map(summary).collect()
}

#[test]
fn a_spans_instructions_are_those_between_its_ends() {
    let (mut by_fuel, mut trapped, mut thrown) = (0, 0, 0);
    for seed in 0..setting("WASM_TALLY_SEEDS", 120) {
        println!("seed {seed}");
        let (text, hosted) = (maze(seed), through_the_host(&maze(seed)));
        let wasm = wat::parse_str(text).unwrap();
        let operators = run(engine(), &count_every_operator(&hosted), |caller| {
            let counter = caller.get_export(OPERATORS).unwrap().into_global().unwrap();
            counter.get(caller).unwrap_i64().cast_unsigned()
        });
        let fuel = run(fuel_engine(), &hosted, |caller| caller.get_fuel().unwrap());
        let profile = maze_profile(&wasm, &options(seed));
        assert!(
            profile
                .methods()
                .eq(maze_profile(&wasm, &Options::new().kinds(profile.kinds())).methods())
        );

        for ((name, calls), fuel) in
            MARKED.into_iter().zip(operators).zip(fuel).filter(|each| !each.1.is_empty())
        {
            let costs = Vec::from_iter(add_up(calls.iter().map(|call| (call.cost, 1))));
            let failures = calls.iter().filter(|call| call.has_failed).count() as u64;
            assert_eq!(summaries(&profile)[name], (costs, failures), "{name}");

            let kept = profile.spans().find(|each| each.0 == name).unwrap().1.kept.iter();
            let singles =
                kept.map(|&span| (Some(span), span.number as usize - 1..span.number as usize));
            for (span, which) in singles.chain([(None, 0..calls.len())]) {
                let (part, sum) = (profile.of_span(name, span), |calls: &[Call]| {
                    calls.iter().map(|call| call.cost).sum()
                });
                assert_eq!(
                    (part.caveats(), part.instructions()),
                    (&[][..], Some(sum(&calls[which.clone()])))
                );
                part.paths().inspect(|paths| {
                    assert_eq!(paths.total(Metric::Instructions), part.instructions())
                });
                // Fuel is not brought up to date at a trap.
                if !fuel[which.clone()].iter().any(|call| call.has_trapped) {
                    assert_eq!(
                        part.instructions().unwrap() + part.entries().unwrap(),
                        sum(&fuel[which])
                    );
                    by_fuel += 1;
                }
            }
            trapped += calls.iter().filter(|call| call.has_trapped).count();
            thrown += calls.iter().filter(|call| call.has_failed && !call.has_trapped).count();
        }
    }
    println!("{by_fuel} by fuel, {trapped} trapped, {thrown} ended by an exception");
    assert!(by_fuel.min(trapped).min(thrown) > 20, "the generator has become too tame");
}

#[test]
#[ignore = "needs Node"]
fn v8_has_the_same_spans() {
    let (folder, seeds) = (Folder::new(), 0..setting("WASM_TALLY_SEEDS", 80));
    let (mut modules, mut expected) = (Vec::new(), Vec::new());
    for seed in seeds {
        let (wasm, name) = (wat::parse_str(maze(seed)).unwrap(), format!("{seed}.wasm"));
        let options = options(seed).for_javascript();
        expected.push(maze_profile(&wasm, &options));
        folder.write(&name, instrument(&wasm, &options).unwrap().wasm());
        modules.push(name);
    }
    for ((profile, expected), module) in
        profiles_in_v8(&folder, &maze_script(), &modules).iter().zip(expected).zip(&modules)
    {
        assert_eq!(summaries(profile), summaries(&expected), "{module}");
        for ((name, own), (_, others)) in profile.spans().zip(expected.spans()) {
            let worst = [own, others].map(|summary| summary.costliest().first().copied());
            for [own, other] in [[None; 2], worst] {
                let [own, other] = [profile.of_span(name, own), expected.of_span(name, other)];
                assert!(
                    own.is_exact()
                        && own.methods().eq(other.methods())
                        && own.paths() == other.paths(),
                    "{module}: {name}"
                );
            }
        }
    }
}
