//! Indirect calls, where tables change and where foreign code takes part.

use crate::support::{Guest, engine, targets};
use wasm_tally_instrument::{Options, Storage};
use wasmtime::{Caller, Func, Instance, Module, Ref, RefType, Table, TableType};

fn each_storage() -> [Options; 2] {
    [Storage::Memory, Storage::Globals].map(|storage| Options::new().storage(storage))
}

/// A module whose `sweep` calls slot `n` of `count` slots `n + 1` times, the slots interleaved.
fn many_targets(count: usize, table_export: &str) -> String {
    let functions: String = (0..count).map(|n| format!("(func $f{n})")).collect();
    let names: String = (0..count).map(|n| format!(" $f{n}")).collect();
    format!(
        r#"(module {functions} (table {table_export} funcref (elem {names}))
             (func $sweep (export "sweep") (local $first i32) (local $slot i32)
               (loop $rounds
                 (local.set $slot (local.get $first))
                 (loop $slots
                   (call_indirect (local.get $slot))
                   (br_if $slots (i32.lt_u (local.tee $slot (i32.add (local.get $slot) (i32.const 1))) (i32.const {count}))))
                 (br_if $rounds (i32.lt_u (local.tee $first (i32.add (local.get $first) (i32.const 1))) (i32.const {count}))))))"#
    )
}

#[test]
fn a_site_with_300_targets_is_recorded_whole() {
    let expected: Vec<_> = (0..300).rev().map(|n| format!("f{n}={}", n + 1)).collect();
    for options in each_storage() {
        for table_export in ["", r#"(export "table")"#] {
            let mut guest = Guest::new(many_targets(300, table_export), &options);
            guest.call("sweep", &[]).unwrap();
            assert_eq!(targets(&guest.exact_profile(), "sweep"), expected.join(" "));
        }
    }
}

#[test]
fn what_does_not_fit_a_full_table_is_counted_as_not_recorded() {
    const TARGETS: u64 = 10_000;
    let functions: String = (0..TARGETS).map(|_| "(func)").collect();
    let slots: String = (0..TARGETS).map(|n| format!(" {n}")).collect();
    let wat = format!(
        r#"(module {functions} (table funcref (elem {slots})) (func $call (export "call") (param i32) (call_indirect (local.get 0))))"#
    );
    let mut guest = Guest::new(wat, &Options::new().storage(Storage::Globals));
    (0..TARGETS as i32).for_each(|slot| _ = guest.call("call", &[slot]).unwrap());

    let profile = guest.exact_profile();
    let site = &crate::support::method(&profile, "call").call_sites().unwrap()[0];
    assert_eq!(site.count(), TARGETS);
    assert!(site.not_recorded() > 0 && site.targets().iter().all(|target| target.count == 1));
}

const SHARED_TABLE: &str = r#"(module
  (import "host" "table" (table 4 funcref))
  (import "host" "base" (global $base i32))
  (elem (global.get $base) $internal)
  (func $internal)
  (func $exported (export "exported"))
  (func $direct (export "direct") (call $internal))
  (func $call (export "call") (param i32) (call_indirect (local.get 0)))
  (func $jump (export "jump") (param i32) (return_call_indirect (local.get 0))))"#;

/// Instantiates [`SHARED_TABLE`], with `$internal` in slot 1.
fn with_shared_table(options: &Options) -> (Guest, Table) {
    let mut shared = None;
    let guest = Guest::linked(SHARED_TABLE, options, |linker, store| {
        let table =
            Table::new(&mut *store, TableType::new(RefType::FUNCREF, 4, None), Ref::Func(None))
                .unwrap();
        let ty = wasmtime::GlobalType::new(wasmtime::ValType::I32, wasmtime::Mutability::Const);
        let base = wasmtime::Global::new(&mut *store, ty, 1.into()).unwrap();
        linker
            .define(&*store, "host", "table", table)
            .unwrap()
            .define(&*store, "host", "base", base)
            .unwrap();
        shared = Some(table);
    });
    (guest, shared.unwrap())
}

#[test]
fn the_host_may_rewrite_and_grow_a_table() {
    for options in each_storage() {
        let (mut guest, table) = with_shared_table(&options);
        let exported = guest.instance.get_func(&mut guest.store, "exported");
        guest.call("call", &[1]).unwrap();
        table.set(&mut guest.store, 1, exported.into()).unwrap();
        table.grow(&mut guest.store, 1, exported.into()).unwrap();
        guest.call("call", &[1]).unwrap();
        guest.call("call", &[4]).unwrap();
        assert_eq!(targets(&guest.exact_profile(), "call"), "exported=2 internal=1");
    }
}

#[test]
fn a_callback_is_not_charged_to_the_site_that_called_the_host() {
    for options in each_storage() {
        for site in ["call", "jump"] {
            let (mut guest, table) = with_shared_table(&options);
            let exported = guest.instance.get_func(&mut guest.store, "exported").unwrap();
            let internal = *table.get(&mut guest.store, 1).unwrap().unwrap_func().unwrap();
            // Each callback is first reached from the same site for real.
            table.set(&mut guest.store, 0, exported.into()).unwrap();
            guest.call(site, &[0]).unwrap();
            guest.call(site, &[1]).unwrap();
            for (slot, callback) in [(0, Some(exported)), (2, Some(internal)), (3, None)] {
                let host = Func::wrap(&mut guest.store, move |caller: Caller<'_, ()>| {
                    callback.map_or(Ok(()), |callback| callback.call(caller, &[], &mut []))
                });
                table.set(&mut guest.store, slot, host.into()).unwrap();
                guest.call(site, &[slot as i32]).unwrap();
                guest.call("direct", &[]).unwrap();
            }
            assert_eq!(targets(&guest.exact_profile(), site), "internal=1 exported=1 ?=3");
        }
    }
}

#[test]
fn another_modules_function_is_not_recorded_nor_is_its_callback() {
    let (mut guest, table) = with_shared_table(&Options::new());
    let other = r#"(module (import "" "" (table 4 funcref)) (elem (i32.const 2) $relay) (func $relay (call_indirect (i32.const 1))))"#;
    Instance::new(
        &mut guest.store,
        &Module::new(engine(), wat::parse_str(other).unwrap()).unwrap(),
        &[table.into()],
    )
    .unwrap();
    guest.call("call", &[2]).unwrap();
    let profile = guest.exact_profile();
    assert_eq!(
        (
            targets(&profile, "call").as_str(),
            crate::support::method(&profile, "internal").entries()
        ),
        ("?=1", Some(1))
    );
}

#[test]
fn a_stub_that_patches_its_slot_and_calls_back_is_not_its_callback() {
    for site in ["call", "jump"] {
        let (mut guest, table) = with_shared_table(&Options::new());
        let stub = Func::wrap(&mut guest.store, move |mut caller: Caller<'_, ()>| {
            let internal = table.get(&mut caller, 1).unwrap();
            table.set(&mut caller, 0, internal.clone())?;
            internal.unwrap_func().unwrap().call(caller, &[], &mut [])
        });
        table.set(&mut guest.store, 0, stub.into()).unwrap();
        (0..3).for_each(|_| _ = guest.call(site, &[0]).unwrap());
        assert_eq!(targets(&guest.exact_profile(), site), "internal=2 ?=1");
    }
}

#[test]
fn a_note_that_an_import_left_is_not_taken_by_a_later_direct_call() {
    let wat = r#"(module (import "host" "nothing" (func $nothing)) (table funcref (elem $nothing)) (elem declare func $f)
      (func $f) (func $jump (return_call_indirect (i32.const 0)))
      (func (export "run") (call $jump) (table.set (i32.const 0) (ref.func $f)) (call $f)))"#;
    let mut guest = Guest::linked(wat, &Options::new(), |linker, _| {
        _ = linker.func_wrap("host", "nothing", || {}).unwrap()
    });
    guest.call("run", &[]).unwrap();
    assert_eq!(targets(&guest.exact_profile(), "jump"), "?=1");
}

#[test]
fn call_ref_tells_an_import_from_its_callback() {
    let wat = r#"(module (type $action (func))
      (import "host" "relay" (func $relay (type $action)))
      (elem declare func $relay $own)
      (func $own (type $action))
      (func $reference (export "reference") (result funcref) (ref.func $own))
      (func $call (export "call") (param i32)
        (call_ref $action (select (result (ref $action)) (ref.func $own) (ref.func $relay) (local.get 0)))))"#;
    let mut guest = Guest::linked(wat, &Options::new(), |linker, _| {
        let relay = |mut caller: Caller<'_, ()>| {
            let reference = caller
                .get_export("reference")
                .unwrap()
                .into_func()
                .unwrap()
                .typed::<(), Option<Func>>(&caller)?;
            reference.call(&mut caller, ())?.unwrap().call(caller, &[], &mut [])
        };
        linker.func_wrap("host", "relay", relay).unwrap();
    });
    [1, 0, 1, 0, 0].into_iter().for_each(|own| _ = guest.call("call", &[own]).unwrap());
    assert_eq!(targets(&guest.exact_profile(), "call"), "own=2 ?=3");
}

#[test]
fn a_call_that_traps_reaches_no_target_and_leaves_nothing_behind() {
    // The second variant writes its table, so its callees record themselves.
    for write in ["", "(func (table.set (i32.const 1) (ref.null func)))"] {
        let wat = format!(
            r#"(module (table 3 funcref) (elem (i32.const 0) $good) (elem (i32.const 2) $mistyped) {write}
                 (func $good (export "good")) (func $mistyped (param i32))
                 (func $call (export "call") (param i32) (call_indirect (local.get 0))))"#
        );
        let mut guest = Guest::new(wat, &Options::new());
        for slot in [1, 2, 3, -1] {
            guest.call("call", &[slot]).unwrap_err();
            guest.call("good", &[]).unwrap();
        }
        guest.call("call", &[0]).unwrap();
        assert_eq!(targets(&guest.exact_profile(), "call"), "good=1 !=4");
    }
}

/// A module with one exported table, whose calls are forecast. Slots 1 and 17 share a row.
#[test]
fn a_slot_that_has_been_called_often_may_still_change() {
    const WAT: &str = r#"(module (table (export "table") 20 funcref)
      (elem (i32.const 1) $a $b $c) (elem (i32.const 17) $b $a) (func $a) (func $b) (func $c)
      (func $call (export "call") (param i32) (call_indirect (local.get 0))))"#;
    for options in each_storage() {
        let mut guest = Guest::new(WAT, &options);
        let table = guest.instance.get_table(&mut guest.store, "table").unwrap();
        let [b, c] = [2, 3].map(|slot| table.get(&mut guest.store, slot).unwrap());
        let call = |guest: &mut Guest, slots: &[i32]| {
            slots.iter().for_each(|&slot| _ = guest.call("call", &[slot]));
            targets(&guest.exact_profile(), "call")
        };
        assert_eq!(call(&mut guest, &[1, 1, 17, 17, 1, 1, 18, 2, -1, 33, 1]), "a=6 b=3 !=2");

        table.set(&mut guest.store, 1, b.clone()).unwrap();
        assert_eq!(call(&mut guest, &[1, 1, 1, 1]), "b=7 a=6 !=2");

        let stub = Func::wrap(&mut guest.store, move |mut caller: Caller<'_, ()>| {
            table.set(&mut caller, 1, c.clone())?;
            c.unwrap_func().unwrap().call(caller, &[], &mut [])
        });
        table.set(&mut guest.store, 1, stub.into()).unwrap();
        assert_eq!(call(&mut guest, &[1, 1, 1]), "b=7 a=6 c=2 ?=1 !=2");
    }
}

#[test]
fn a_function_in_many_slots_takes_the_room_of_one() {
    let functions: String = (0..24).map(|n| format!("(func $f{n})")).collect();
    let slots: String = (0..24).map(|n| format!(" $f{n}").repeat(16)).collect();
    let wat = format!(
        r#"(module {functions} (table (export "table") funcref (elem {slots}))
             (func $call (export "call") (param i32) (call_indirect (local.get 0))))"#
    );
    let mut guest = Guest::new(wat, &Options::new());
    (0..3 * 384).for_each(|call| _ = guest.call("call", &[call % 384]).unwrap());
    let expected: Vec<_> = (0..24).map(|n| format!("f{n}=48")).collect();
    assert_eq!(targets(&guest.exact_profile(), "call"), expected.join(" "));
}

#[test]
fn foreign_code_in_a_functions_old_slot_is_not_taken_for_it() {
    let wat = r#"(module (table (export "table") funcref (elem $own))
        (func $own) (func $call (export "call") (call_indirect (i32.const 0))))"#;
    for options in each_storage() {
        let mut guest = Guest::new(wat, &options);
        (0..2).for_each(|_| _ = guest.call("call", &[]).unwrap());
        let table = guest.instance.get_table(&mut guest.store, "table").unwrap();
        let own = *table.get(&mut guest.store, 0).unwrap().unwrap_func().unwrap();
        let foreign = Func::wrap(&mut guest.store, move |caller: Caller<'_, ()>| {
            own.call(caller, &[], &mut [])
        });
        table.set(&mut guest.store, 0, Ref::Func(Some(foreign))).unwrap();
        guest.call("call", &[]).unwrap();
        assert_eq!(targets(&guest.exact_profile(), "call"), "own=2 ?=1");
    }
}
