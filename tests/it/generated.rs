//! Compares modules that wasm-smith generates from seeds with their instrumented and optimised forms.

use crate::support::{
    OPERATORS, ShadowStack, count_every_operator, eager, misleading_profile, path_counts, setting,
};
use arbitrary::Unstructured;
use std::collections::HashMap;
use std::sync::LazyLock;
use wasm_tally_bench::{byte_fuel_config, config, fuel_config};
use wasm_tally_instrument::{Kind, Kinds, Options, Placement, Storage, optimize};
use wasm_tally_profile::{FunctionIndex, Profile};
use wasm_tally_runtime::Profiler;
use wasmtime::{
    Config, Engine, Extern, Instance, Linker, Module, Store, StoreLimits, StoreLimitsBuilder, Trap,
    Val, ValType,
};

const FUEL: u64 = 1 << 60;

static ENGINE: LazyLock<Engine> = LazyLock::new(|| repeatable(config(false)));
static FUEL_ENGINE: LazyLock<Engine> = LazyLock::new(|| repeatable(fuel_config(config(false))));

fn repeatable(mut config: Config) -> Engine {
    config
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true)
        .parallel_compilation(false);
    // No generated module may overflow the stack, since probes change the depth at which it does.
    Engine::new(config.max_wasm_stack(1 << 20)).unwrap()
}

#[test]
fn generated_modules_behave_the_same_and_are_counted_exactly() {
    let first = setting("WASM_TALLY_FIRST_SEED", 0);
    let seeds = first..first + setting("WASM_TALLY_SEEDS", 400);
    let (mut total, mut trapped, mut fuelled) = (0, 0, 0);
    let mut failed = Vec::new();
    for seed in seeds.clone() {
        let outcome = std::panic::catch_unwind(|| check(seed)).unwrap_or_else(|_| {
            failed.push(seed);
            None
        });
        total += u64::from(outcome.is_some());
        trapped += u64::from(outcome.is_some_and(|has_trapped| has_trapped));
        fuelled += u64::from(outcome.is_some_and(|has_trapped| !has_trapped));
    }
    assert_eq!(failed, [0; 0], "these seeds failed");
    println!(
        "seeds {seeds:?}: {total} instantiated, {trapped} with traps, {fuelled} checked against fuel"
    );
    assert!(
        seeds.end - first < 100 || trapped.min(fuelled) > (seeds.end - first) / 10,
        "the generator has become too tame"
    );
}

#[test]
fn generated_modules_behave_the_same_once_optimised() {
    let first = setting("WASM_TALLY_FIRST_SEED", 0);
    let seeds = first..first + setting("WASM_TALLY_SEEDS", 400);
    let (mut promoted, mut inlined) = (0, 0);
    for seed in seeds.clone() {
        let wasm = generate(seed);
        let mut training = Run::counted(&wasm, &Options::new());
        let expected = training.exercise(seed);
        for profile in [training.profile(), misleading_profile(&wasm, seed)] {
            let optimized = optimize(&wasm, &profile, &eager()).unwrap();
            assert_eq!(
                Run::untouched(&ENGINE, optimized.wasm()).exercise(seed),
                expected,
                "seed {seed}"
            );
            promoted += optimized.summary().promoted_calls;
            inlined += optimized.summary().inlined_calls;
        }
    }
    println!("seeds {seeds:?}: {promoted} calls promoted, {inlined} inlined");
    assert!(seeds.count() < 400 || promoted > 0 && inlined > 100, "too little was optimised");
}

#[test]
fn generated_modules_move_the_bytes_that_fuel_charges_for() {
    let engine = repeatable(byte_fuel_config(config(false), [1, 3, 0]));
    let (first, mut moving) = (setting("WASM_TALLY_FIRST_SEED", 0), 0);
    let seeds = first..first + setting("WASM_TALLY_SEEDS", 400);
    for seed in seeds.clone() {
        let wasm = generate(seed);
        let storage = if seed.is_multiple_of(3) { Storage::Globals } else { Storage::Memory };
        let mut original = Run::untouched(&engine, &wasm);
        let mut counted = Run::counted(&wasm, &Options::new().kinds(Kinds::CHEAP).storage(storage));
        let size = original.memory_size();
        assert_eq!(counted.exercise(seed), original.exercise(seed), "seed {seed}");
        let Some((before, after)) = size.zip(original.memory_size()) else { continue };
        let profile = counted.profile();
        let bytes = profile.bytes().unwrap();
        assert_eq!(bytes.grown, after - before, "seed {seed}");
        // Fuel is lost in a trap.
        if !original.has_trapped {
            let plain = profile.instructions().unwrap() + profile.entries().unwrap();
            let fuel = FUEL - original.store.get_fuel().unwrap();
            assert_eq!(plain + bytes.copied + 3 * bytes.filled, fuel, "seed {seed}");
        }
        moving += u64::from(bytes.total() > 0);
    }
    println!("seeds {seeds:?}: {moving} moved bytes");
    assert!(seeds.count() < 400 || moving > 0, "the generator has become too tame");
}

#[test]
fn generated_modules_have_the_paths_of_a_shadow_stack() {
    let (first, mut deep) = (setting("WASM_TALLY_FIRST_SEED", 0), 0);
    let seeds = first..first + setting("WASM_TALLY_SEEDS", 400);
    for seed in seeds.clone() {
        let (wasm, stack) = (generate(seed), ShadowStack::default());
        let mut oracle = Run::shadowed(&wasm, &stack);
        let options = Options::new().kinds(Kinds::AVAILABLE).max_paths(10_000.try_into().unwrap());
        let mut counted = Run::counted(&wasm, &options);
        assert_eq!(counted.exercise(seed), oracle.exercise(seed), "seed {seed}");
        if oracle.instance.is_ok() {
            assert_eq!(path_counts(&counted.profile()), stack.counts(), "seed {seed}");
            deep += u64::from(stack.counts().keys().any(|path| path.len() > 1));
        }
    }
    println!("seeds {seeds:?}: {deep} made calls");
    assert!(seeds.count() < 400 || deep > 20, "the generator has become too tame");
}

pub fn generate(seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut often = || random.u8(..4) > 0;
    let config = wasm_smith::Config {
        disallow_traps: !often(),
        gc_enabled: often(),
        exceptions_enabled: often(),
        simd_enabled: !often(),
        memory64_enabled: !often(),
        custom_page_sizes_enabled: !often(),
        threads_enabled: false,
        shared_everything_threads_enabled: false,
        wide_arithmetic_enabled: true,
        export_everything: true,
        max_imports: 0,
        min_types: 2,
        max_types: 8,
        min_funcs: 2,
        max_funcs: 6,
        min_globals: 1,
        max_globals: 6,
        max_tags: 3,
        max_memories: 2,
        max_tables: 2,
        max_element_segments: 3,
        max_elements: 10,
        max_data_segments: 2,
        max_instructions: 120,
        max_memory32_bytes: 1 << 18,
        max_memory64_bytes: 1 << 18,
        memory_max_size_required: true,
        max_table_elements: 20,
        table_max_size_required: true,
        allow_start_export: false,
        ..wasm_smith::Config::default()
    };
    let bytes: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(8000).collect();
    let mut module = wasm_smith::Module::new(config, &mut Unstructured::new(&bytes)).unwrap();
    module.ensure_termination(200).unwrap();
    let wasm = module.to_bytes();
    if seed.is_multiple_of(2) { hide_tables(&wasm) } else { wasm }
}

/// Drops the exports of tables, so that those which no code writes are fixed.
fn hide_tables(wasm: &[u8]) -> Vec<u8> {
    let text = wasmprinter::print_bytes(wasm).unwrap();
    let is_table_export =
        |line: &&str| line.starts_with("  (export ") && line.contains("\" (table ");
    wat::parse_str(
        text.lines().filter(|line| !is_table_export(line)).collect::<Vec<_>>().join("\n"),
    )
    .unwrap()
}

/// Returns whether any call trapped, unless the module cannot be instantiated.
fn check(seed: u64) -> Option<bool> {
    let wasm = generate(seed);
    let mut original = Run::untouched(&FUEL_ENGINE, &wasm);
    let storage = if seed.is_multiple_of(3) { Storage::Globals } else { Storage::Memory };
    let few = Options::new().kinds(Kinds::from(Kind::Entry).with(Kind::Backedge).with(Kind::Value));
    let other =
        if seed.is_multiple_of(5) { few } else { Options::new().placement(Placement::Direct) };
    let tree = if seed % 4 == 1 {
        Options::new().guide(misleading_profile(&wasm, seed))
    } else {
        Options::new()
    };
    let mut counted = [tree, other.storage(storage)].map(|options| Run::counted(&wasm, &options));

    let expected = original.exercise(seed);
    for run in &mut counted {
        assert_eq!(run.exercise(seed), expected);
    }
    original.instance.as_ref().ok()?;
    let [solved, other] = counted.each_mut().map(Run::profile);
    assert_same_counts(&solved, &other);
    assert_calls_match_entries(&solved, original.calls);

    if original.has_trapped {
        let mut oracle = Run::untouched(&ENGINE, &count_every_operator(&wasm));
        oracle.exercise(seed);
        let operators = oracle.instance.unwrap().get_global(&mut oracle.store, OPERATORS).unwrap();
        assert_eq!(
            solved.instructions(),
            Some(operators.get(&mut oracle.store).unwrap_i64() as u64)
        );
    } else {
        assert_eq!(
            solved.instructions().unwrap() + solved.entries().unwrap(),
            FUEL - original.store.get_fuel().unwrap()
        );
    }
    Some(original.has_trapped)
}

fn assert_same_counts(solved: &Profile, other: &Profile) {
    for (solved, other) in solved.methods().zip(other.methods()) {
        assert_eq!(
            (solved.entries(), solved.loops(), solved.call_sites()),
            (other.entries(), other.loops(), other.call_sites())
        );
        assert!(other.edges().is_none_or(|edges| Some(edges) == solved.edges()));
    }
}

/// Every entry is owed to the host, to a direct call or to a recorded target.
fn assert_calls_match_entries(profile: &Profile, from_host: u64) {
    let mut reached = HashMap::<FunctionIndex, u64>::new();
    for method in profile.methods() {
        let direct =
            method.edges().unwrap().calls().filter_map(|call| Some((call.callee?, call.count)));
        let sites = method.call_sites().unwrap();
        assert!(sites.iter().all(|site| site.not_recorded() == 0));
        let indirect = sites
            .iter()
            .flat_map(|site| site.targets())
            .map(|target| (target.function, target.count));
        direct
            .chain(indirect)
            .for_each(|(function, count)| *reached.entry(function).or_default() += count);
    }
    assert!(
        profile.methods().all(|method| reached.get(&method.index()).copied() <= method.entries())
    );
    assert_eq!(reached.values().sum::<u64>() + from_host, profile.entries().unwrap());
}

pub struct Run {
    store: Store<StoreLimits>,
    instance: Result<Instance, String>,
    profiler: Option<Profiler>,
    stack: ShadowStack,
    calls: u64,
    has_trapped: bool,
}

impl Run {
    pub fn untouched(engine: &Engine, wasm: &[u8]) -> Self {
        let mut store = new_store(engine);
        let instance = Instance::new(&mut store, &Module::from_binary(engine, wasm).unwrap(), &[]);
        // Initialisers burn fuel too.
        _ = store.set_fuel(FUEL);
        Self {
            store,
            instance: instance.map_err(|error| describe(&error)),
            profiler: None,
            stack: ShadowStack::default(),
            calls: 0,
            has_trapped: false,
        }
    }

    fn counted(wasm: &[u8], options: &Options) -> Self {
        let profiler = Profiler::new(&ENGINE, wasm, options).unwrap();
        let mut store = new_store(&ENGINE);
        let instance = profiler
            .instantiate(&mut store, &Linker::new(&ENGINE))
            .map_err(|error| describe(&error));
        let stack = ShadowStack::default();
        Self { store, instance, profiler: Some(profiler), stack, calls: 0, has_trapped: false }
    }

    fn shadowed(wasm: &[u8], stack: &ShadowStack) -> Self {
        let (mut store, mut linker) = (new_store(&ENGINE), Linker::new(&ENGINE));
        stack.link(&mut linker);
        let module = Module::new(&ENGINE, ShadowStack::rewrite(wasm)).unwrap();
        let instance = stack
            .around(|| linker.instantiate(&mut store, &module))
            .map_err(|error| describe(&error));
        Self { store, instance, profiler: None, stack: stack.clone(), calls: 0, has_trapped: false }
    }

    /// Calls each export twice, and returns all that can be seen of the instance.
    pub fn exercise(&mut self, seed: u64) -> Vec<String> {
        let instance = match &self.instance {
            Ok(instance) => *instance,
            Err(error) => return vec![error.clone()],
        };
        let exports = instance
            .exports(&mut self.store)
            .map(|export| (export.name().to_owned(), export.into_extern()));
        let exports: Vec<_> = exports
            .filter(|(name, _)| !name.starts_with("wasm-tally:") && name != OPERATORS)
            .collect();
        let mut random = fastrand::Rng::with_seed(seed);
        let mut seen = Vec::new();
        for function in
            exports.iter().chain(&exports).filter_map(|(_, export)| export.clone().into_func())
        {
            let ty = function.ty(&self.store);
            let argument = |ty: ValType| match ty {
                ValType::I32 => Some(Val::I32(random.i32(0..4))),
                ValType::I64 => Some(Val::I64(random.i64(0..4))),
                _ => Val::default_for_ty(&ty),
            };
            let Some(args) = ty.params().map(argument).collect::<Option<Vec<_>>>() else {
                continue;
            };
            let mut results = vec![Val::I32(0); ty.results().len()];
            let mut result =
                self.stack.around(|| function.call(&mut self.store, &args, &mut results));
            if let Some(profiler) = &self.profiler {
                result = profiler.observe(&mut self.store, result);
            }
            self.store.take_pending_exception();
            self.calls += 1;
            self.has_trapped |= result.is_err();
            seen.push(
                result
                    .map_or_else(|error| describe(&error), |()| results.iter().map(show).collect()),
            );
        }
        seen.extend(exports.iter().map(|(_, export)| match export {
            Extern::Global(global) => show(&global.get(&mut self.store)),
            Extern::Memory(memory) => crc32fast::hash(memory.data(&self.store)).to_string(),
            Extern::Table(table) => table.size(&self.store).to_string(),
            _ => String::new(),
        }));
        seen
    }

    fn memory_size(&mut self) -> Option<u64> {
        let exports = self.instance.as_ref().ok()?.exports(&mut self.store);
        let memories: Vec<_> = exports.filter_map(|export| export.into_memory()).collect();
        Some(memories.iter().map(|memory| memory.data_size(&self.store) as u64).sum())
    }

    fn profile(&mut self) -> Profile {
        let profile = self.profiler.as_ref().unwrap().snapshot(&mut self.store).unwrap();
        assert_eq!(profile.caveats(), []);
        profile
    }
}

/// Keeps generated code from allocating huge arrays.
fn new_store(engine: &Engine) -> Store<StoreLimits> {
    let mut store = Store::new(engine, StoreLimitsBuilder::new().memory_size(16 << 20).build());
    store.limiter(|limits| limits);
    _ = store.set_fuel(FUEL);
    store
}

fn describe(error: &wasmtime::Error) -> String {
    error.downcast_ref::<Trap>().map_or_else(|| "an error".to_owned(), Trap::to_string)
}

fn show(value: &Val) -> String {
    value
        .ref_()
        .map_or_else(|| format!("{value:?}"), |reference| format!("null: {}", reference.is_null()))
}
