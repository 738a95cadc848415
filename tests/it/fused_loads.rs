//! Traps in loads that the compiler merges into their users.

use crate::support::{
    Folder, Guest, OPERATORS, count_every_operator, engine, mapped, project_path, setting,
};
use fastrand::Rng;
use wasm_tally_runtime::Options;
use wasmtime::{Instance, Module, Store};

const OUT_OF_BOUNDS: i32 = 1 << 20;

/// Runs `body` with each mix of good and bad pointers, and compares it with the plain counter.
/// Address 8 holds a bad pointer, and all else a good one.
fn check(body: &str) -> Traps {
    let wasm = wat::parse_str(format!(
        r#"(module (memory 1) (global (mut i32) (i32.const 0)) (data (i32.const 8) "\00\00\10\00")
             (func (export "f") (param $a i32) (param $b i32) (local $t i32) {body}))"#
    ))
    .unwrap();
    let oracle = Module::new(engine(), count_every_operator(&wasm)).unwrap();
    let mut guest = Guest::new(&wasm, &Options::new());
    let mut store = Store::new(engine(), ());
    let plain = Instance::new(&mut store, &oracle, &[]).unwrap();
    let operators = plain.get_global(&mut store, OPERATORS).unwrap();

    let mut traps = Traps::default();
    for (a, b) in
        [0, 8, OUT_OF_BOUNDS].into_iter().flat_map(|a| [16, 8, OUT_OF_BOUNDS].map(|b| (a, b)))
    {
        operators.set(&mut store, 0_i64.into()).unwrap();
        guest.profiler.reset(&mut guest.store).unwrap();
        let expected = plain
            .get_typed_func::<(i32, i32), ()>(&mut store, "f")
            .unwrap()
            .call(&mut store, (a, b));
        assert_eq!(guest.call("f", &[a, b]).is_err(), expected.is_err());

        let profile = guest.profiler.snapshot(&mut guest.store).unwrap();
        traps.all += usize::from(expected.is_err());
        traps.inexact += usize::from(!profile.is_exact());
        if profile.is_exact() {
            assert_eq!(
                profile.instructions(),
                Some(operators.get(&mut store).unwrap_i64() as u64),
                "{body} with {a}, {b}"
            );
        }
    }
    traps
}

#[derive(Debug, Default)]
struct Traps {
    all: usize,
    inexact: usize,
}

#[test]
fn the_load_is_charged_not_its_user() {
    for body in [
        "(global.set 0 (i32.add (local.get $b) (i32.load (local.get $a))))",
        "(if (i32.eq (i32.load (local.get $a)) (i32.const 5)) (then (global.set 0 (i32.const 1))))",
        "(global.set 0 (i32.load (i32.load (local.get $a))))",
        "(i32.store offset=64 (local.get $t) (i32.const 1)) (global.set 0 (i32.add (i32.load (local.get $a)) (i32.load offset=64 (local.get $t))))",
        "(global.set 0 (i32.add (local.get $b) (i32.load (i32.load (local.get $a)))))",
        "(i32.store (local.get $a) (i32.add (i32.load (local.get $a)) (i32.const 0x100)))",
        "(i32.store (local.get $b) (i32.add (i32.load (local.get $a)) (i32.const 0x100)))",
        "(i32.store (i32.load (local.get $a)) (i32.const 0))",
        "(global.set 0 (i32.div_u (local.get $b) (i32.load (local.get $a))))",
        "(global.set 0 (i32.or (i32.const 4) (i32.load (local.get $a))))",
        "(if (i32.eqz (i32.gt_s (i32.const 7) (i32.load (local.get $a)))) (then (global.set 0 (i32.load (local.get $b)))))",
        "(i32.store (i32.const 64) (i32.const 1)) (i32.store (local.get $a) (i32.const 0))",
        "(if (local.get $a) (then (drop (i32.load offset=0xffffffff (i32.const -1))))) (global.set 0 (i32.const 1))",
        "(block (global.set 0 (i32.or (i32.const 4) (i32.load (local.get $a))))) (global.set 0 (i32.const 1))",
        "(block (global.set 0 (i32.or (i32.const 4) (i32.load (local.get $a)))) (br 0) (drop (i32.load (local.get $b))))",
        "(global.set 0 (if (result i32) (i32.const 1) (then (i32.or (i32.const 4) (i32.load (local.get $a)))) (else (i32.const 0))))",
        "(memory.fill (local.get $b) (i32.const 0) (i32.load (local.get $a)))",
        "(global.set 0 (i32.atomic.rmw.add (i32.load (local.get $a)) (i32.const 0)))",
        "(global.set 0 (i32.atomic.load (i32.load (local.get $a))))",
        "(global.set 0 (i32.atomic.rmw.and (local.get $b) (i32.load (local.get $a))))",
    ] {
        let traps = check(body);
        assert!(traps.all > 0 && traps.inexact == 0, "{body}: {traps:?}");
    }
}

fn expression(random: &mut Rng, depth: u32) -> String {
    let choice = if depth == 0 { random.u8(..4) } else { random.u8(..14) };
    let operator = random.choice(["add", "and", "or", "sub", "eq", "mul", "lt_u"]).unwrap();
    let mut operand = || expression(random, depth - 1);
    match choice {
        0 => "(local.get $a)".to_owned(),
        1 => "(local.get $b)".to_owned(),
        2 => "(local.get $t)".to_owned(),
        3 => "(i32.const 4)".to_owned(),
        4..=7 => format!("(i32.load {})", operand()),
        8 => format!("(i32.load8_u offset=2 {})", operand()),
        9 => format!("(local.tee $t {})", operand()),
        10 => format!("(select {} {} {})", operand(), operand(), operand()),
        _ => format!("(i32.{operator} {} {})", operand(), operand()),
    }
}

#[test]
fn random_chains_of_accesses_are_never_miscounted_and_seldom_inexact() {
    let mut total = Traps::default();
    for seed in 0..setting("WASM_TALLY_SEEDS", 300) {
        let random = &mut Rng::with_seed(seed);
        let mut statement = || match (random.u8(..4), expression(random, 2), expression(random, 3))
        {
            (0, address, value) => format!("(i32.store offset=32 {address} {value})"),
            (1, address, value) => {
                format!(
                    "(i32.store offset=32 (local.tee $t {address}) (i32.xor (i32.load offset=32 (local.get $t)) {value}))"
                )
            }
            (2, value, condition) => format!("(if {condition} (then (global.set 0 {value})))"),
            (_, _, value) => format!("(global.set 0 {value})"),
        };
        let traps = check(&[statement(), statement()].concat());
        total = Traps { all: total.all + traps.all, inexact: total.inexact + traps.inexact };
    }
    println!("{total:?}");
    assert!(total.inexact * 50 < total.all, "{total:?}");
}

#[test]
fn the_backtrace_names_the_load_and_its_line() {
    let folder = Folder::new();
    let body = r#"(memory 1) (func $f (export "f") (param $a i32) (result i32)
        (drop (i32.const 7)) (i32.add (i32.load (local.get $a)) (i32.const 5)))"#;
    mapped(&folder, "m", "m.c", body);
    let load = folder.read("m.wasm").windows(3).position(|bytes| bytes == [0x28, 2, 0]).unwrap();
    let output = folder.run(&["run", "-q", "--invoke", "f", "m.wasm", "0x100000"]);
    assert!(output.stderr.ends_with(&format!("{load:#x}  f at m.c:1:1\n")), "{output:?}");
}

#[test]
#[ignore = "needs clang and wasi-libc"]
fn bad_pointers_in_a_c_debug_build_are_placed_exactly() {
    let (folder, mut checked) = (Folder::new(), 0);
    folder.build_c("bad_pointers", &["-g", "-O0"], &[]);
    let wasm = folder.read("bad_pointers.wasm");
    let oracle = Module::new(engine(), count_every_operator(&wasm)).unwrap();
    let source = std::fs::read_to_string(project_path("tests/programs/bad_pointers.c")).unwrap();
    for (line, export) in (1..)
        .zip(source.lines())
        .filter_map(|(line, text)| Some((line, text.split_once(" // ")?.1)))
    {
        let output = folder.run(&["run", "-q", "--invoke", export, "bad_pointers.wasm"]);
        let frame = output.stderr.lines().nth(1).unwrap();
        assert!(frame.contains(&format!("bad_pointers.c:{line}:")), "{output:?}");
        let offset = frame.split_whitespace().nth(1).unwrap().trim_start_matches("0x");
        let opcode = wasm[usize::from_str_radix(offset, 16).unwrap()];
        assert_eq!(opcode, if export == "stores" { 0x36 } else { 0x28 }, "{output:?}");

        let (mut store, mut linker) = (Store::new(engine(), ()), wasmtime::Linker::new(engine()));
        linker.define_unknown_imports_as_traps(&oracle).unwrap();
        let plain = linker.instantiate(&mut store, &oracle).unwrap();
        plain
            .get_typed_func::<(), i32>(&mut store, export)
            .unwrap()
            .call(&mut store, ())
            .unwrap_err();
        let operators =
            plain.get_global(&mut store, OPERATORS).unwrap().get(&mut store).unwrap_i64();
        let report = folder.json("bad_pointers.tally");
        assert_eq!(
            (&report["exact"], &report["totals"]["instructions"]),
            (&true.into(), &operators.into()),
            "{export}"
        );
        checked += 1;
    }
    assert_eq!(checked, 8);
}

/// Variables in memory, as a debug build keeps them, read across branches and loops.
#[test]
fn random_debug_builds_are_never_miscounted_and_seldom_inexact() {
    fn operand(random: &mut Rng, depth: u32) -> String {
        let slot = format!("(i32.load offset={} (local.get $t))", 64 + 4 * random.u8(..4));
        match if depth == 0 { 0 } else { random.u8(..5) } {
            0 | 1 => slot,
            2 => {
                format!("(i32.load offset={} {})", 16 * random.u8(..2), operand(random, depth - 1))
            }
            _ => format!("(i32.or {} {})", operand(random, depth - 1), operand(random, depth - 1)),
        }
    }
    fn statement(random: &mut Rng, depth: u32) -> String {
        let (value, slot) = (operand(random, 2), 64 + 4 * random.u8(..4));
        match if depth == 0 { 0 } else { random.u8(..6) } {
            0 | 1 => format!("(i32.store offset={slot} (local.get $t) {value})"),
            2 => format!(
                "(if {value} (then {}) (else {}))",
                statement(random, depth - 1),
                statement(random, depth - 1)
            ),
            3 => format!("(block (br_if 0 {value}) {})", statement(random, depth - 1)),
            4 => format!("(loop {} (br_if 0 (global.get 0)))", statement(random, depth - 1)),
            _ => format!("(if {value} (then (local.set $t (local.get $b))))"),
        }
    }
    let mut total = Traps::default();
    for seed in 0..setting("WASM_TALLY_SEEDS", 200) {
        let random = &mut Rng::with_seed(seed);
        let prologue = "(local.set $t (global.get 0)) (i32.store offset=76 (local.get $t) (local.get $a)) (i32.store offset=72 (local.get $t) (local.get $b))";
        let traps = check(
            &[
                prologue.to_owned(),
                statement(random, 2),
                statement(random, 2),
                statement(random, 2),
            ]
            .concat(),
        );
        total = Traps { all: total.all + traps.all, inexact: total.inexact + traps.inexact };
    }
    println!("{total:?}");
    assert!(total.inexact * 50 < total.all, "{total:?}");
}
