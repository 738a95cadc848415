//! Taking jumps out of dispatch loops, on seeded functions of the shape that Go gives its own.

use crate::support::{Guest, eager, misleading_profile, setting};
use wasm_tally_instrument::{OptimizeOptions, Options, optimize};

const STATES: usize = 7;
/// More values than states, since several lead to one, and some are past the table's end.
const VALUES: i32 = 12;

/// Returns a module whose `run(state, fuel)` hashes the way that it took, and all its locals.
fn state_machine(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let local = |random: &mut fastrand::Rng| format!("$l{}", random.u8(..4));
    let labels: String =
        (0..VALUES - 2).map(|_| format!("$s{} ", random.usize(..STATES))).collect();
    let mut code = format!("(br_table {labels} (local.get $state))");
    let has_computed_jumps = random.u8(..4) == 0;
    for state in 0..STATES {
        let (from, to, value) = (local(&mut random), local(&mut random), random.i32(0..VALUES));
        let jump = match random.u8(..6) {
            0 if has_computed_jumps => format!("(local.set $state (local.get {to})) (br $round)"),
            1 if has_computed_jumps => {
                format!("(local.set $state (i32.const {value})) (br_if $round (local.get {to}))")
            }
            2 => format!("(local.set {to} (i32.const {value})) (br $out)"),
            _ => format!("(local.set $state (i32.const {value})) (br $round)"),
        };
        code = format!(
            "(block $s{state} {code})
             (br_if $out (i32.eqz (local.tee $fuel (i32.sub (local.get $fuel) (i32.const 1)))))
             (local.set {to} (i32.add (i32.mul (local.get {from}) (i32.const 31)) (i32.add (local.get $state) (local.get $fuel))))
             (if (i32.and (local.get {to}) (i32.const {})) (then {jump}))",
            random.u8(1..8)
        );
    }
    format!(
        r#"(module (func (export "run") (param $state i32) (param $fuel i32) (result i32)
          (local $l0 i32) (local $l1 i32) (local $l2 i32) (local $l3 i32)
          (local.set {} (i32.const 5))
          (block $out (loop $round {code}))
          (i32.xor (i32.add (local.get $l0) (i32.mul (local.get $l1) (i32.const 3)))
            (i32.rotl (local.get $l2) (i32.add (local.get $l3) (local.get $state))))))"#,
        local(&mut random)
    )
}

fn results(guest: &mut Guest) -> Vec<i32> {
    let inputs = (-1..=VALUES).flat_map(|state| [1, 2, 5, 60].map(|fuel| [state, fuel]));
    inputs.map(|input| guest.call("run", &input).unwrap()[0].unwrap_i32()).collect()
}

#[test]
fn a_state_machine_does_the_same_from_every_state() {
    let (mut threaded, mut guarded) = (0, 0);
    for seed in 0..setting("WASM_TALLY_SEEDS", 100) {
        let wasm = wat::parse_str(state_machine(seed)).unwrap();
        let mut original = Guest::new(&wasm, &Options::new());
        let expected = results(&mut original);
        for profile in [original.exact_profile(), misleading_profile(&wasm, seed)] {
            let optimized = optimize(&wasm, &profile, &eager()).unwrap();
            assert_eq!(
                results(&mut Guest::new(optimized.wasm(), &Options::new())),
                expected,
                "seed {seed}"
            );
            threaded += optimized.summary().threaded_jumps;
            guarded += optimized.summary().guarded_dispatches;
        }
        let neither = OptimizeOptions::new().promote(false).inline(false);
        let summary =
            optimize(&wasm, &original.exact_profile(), &neither).unwrap().summary().clone();
        assert_eq!(summary.threaded_jumps + summary.guarded_dispatches, 0);
    }
    assert!(threaded > 100 && guarded > 50, "{threaded} and {guarded}");
}
