//! `run` does what `wasmtime run` does.

use crate::support::{Folder, Output};

#[test]
fn initialize_comes_before_the_default_export() {
    let wat = |more: &str| {
        format!(
            r#"(module (global $g (mut i32) (i32.const 7))
            (func (export "_initialize") (global.set $g (i32.const 1)))
            (func (export "_start") (result i32) (global.get $g)) {more})"#
        )
    };
    assert_eq!(Folder::with("m.wat", wat("")).ok(&["run", "m.wat"]).stdout, "1\n");
    let nameless =
        r#"(func (export "") (param i32) (result i32) (i32.add (global.get $g) (local.get 0)))"#;
    assert_eq!(
        Folder::with("m.wat", wat(nameless)).ok(&["run", "m.wat", "20", "more"]).stdout,
        "21\n"
    );
}

#[test]
fn a_preloaded_command_starts_afresh_in_each_call_and_a_reactor_does_not() {
    let user = r#"(module (import "p" "next" (func $next (result i32))) (func (export "f") (result i32) (drop (call $next)) (call $next)))"#;
    let folder = Folder::with("m.wat", user);
    for (entry, expected) in [("_start", "1\n"), ("_initialize", "2\n")] {
        let provider = format!(
            r#"(module (global $g (export "g") (mut i32) (i32.const 0)) (func (export "{entry}"))
            (func (export "next") (result i32) (global.set $g (i32.add (global.get $g) (i32.const 1))) (global.get $g)))"#
        );
        folder.write("p.wat", provider);
        assert_eq!(
            folder.ok(&["run", "--preload", "p=p.wat", "--invoke", "f", "m.wat"]).stdout,
            expected
        );
    }
}

#[test]
fn a_name_in_two_interfaces_is_refused_and_qualified_names_are_taken() {
    let wat = r#"(component
        (core module $m (func (export "a") (result i32) i32.const 1) (func (export "b") (result i32) i32.const 2))
        (core instance $i (instantiate $m))
        (func $a (result u32) (canon lift (core func $i "a"))) (func $b (result u32) (canon lift (core func $i "b")))
        (instance $x (export "get" (func $a))) (instance $y (export "get" (func $b)) (export "only" (func $b)))
        (export "my:pkg/x" (instance $x)) (export "my:pkg/y@1.2.0" (instance $y)))"#;
    let folder = Folder::with("c.wat", wat);
    folder.refused(&["run", "--invoke", "get()", "c.wat"], &["my:pkg/x.get", "my:pkg/y.get@1.2.0"]);
    folder.refused(&["run", "--invoke", "my:pkg/y.get@2.0.0()", "c.wat"], &["no function"]);
    for (call, expected) in [
        ("my:pkg/x.get()", "1\n"),
        ("my:pkg/y.get@1.2.0()", "2\n"),
        ("my:pkg/y.get@1.0.0()", "2\n"),
        ("y.get", "2\n"),
        ("only()", "2\n"),
    ] {
        assert_eq!(folder.ok(&["run", "--invoke", call, "c.wat"]).stdout, expected, "{call}");
    }
}

/// Tells which of a TCP socket, a UDP socket and a look-up it is refused. The name is an address,
/// so nothing is sent anywhere.
const SOCKETS: &str = r#"(component
  (import "wasi:sockets/network@0.2.0" (instance $net
    (export "network" (type (sub resource)))
    (type $codes (enum "unknown" "access-denied" "not-supported" "invalid-argument" "out-of-memory" "timeout"
      "concurrency-conflict" "not-in-progress" "would-block" "invalid-state" "new-socket-limit" "address-not-bindable"
      "address-in-use" "remote-unreachable" "connection-refused" "connection-reset" "connection-aborted"
      "datagram-too-large" "name-unresolvable" "temporary-resolver-failure" "permanent-resolver-failure"))
    (export "error-code" (type (eq $codes)))
    (type $families (enum "ipv4" "ipv6"))
    (export "ip-address-family" (type (eq $families)))))
  (alias export $net "network" (type $network))
  (alias export $net "error-code" (type $error))
  (alias export $net "ip-address-family" (type $family))
  (import "wasi:sockets/instance-network@0.2.0" (instance $instance
    (export "instance-network" (func (result (own $network))))))
  (import "wasi:sockets/ip-name-lookup@0.2.0" (instance $names
    (export "resolve-address-stream" (type $stream (sub resource)))
    (export "resolve-addresses" (func (param "network" (borrow $network)) (param "name" string) (result (result (own $stream) (error $error)))))))
  (import "wasi:sockets/tcp@0.2.0" (instance $tcp-types (export "tcp-socket" (type (sub resource)))))
  (alias export $tcp-types "tcp-socket" (type $tcp-socket))
  (import "wasi:sockets/tcp-create-socket@0.2.0" (instance $tcp
    (export "create-tcp-socket" (func (param "address-family" $family) (result (result (own $tcp-socket) (error $error)))))))
  (import "wasi:sockets/udp@0.2.0" (instance $udp-types (export "udp-socket" (type (sub resource)))))
  (alias export $udp-types "udp-socket" (type $udp-socket))
  (import "wasi:sockets/udp-create-socket@0.2.0" (instance $udp
    (export "create-udp-socket" (func (param "address-family" $family) (result (result (own $udp-socket) (error $error)))))))
  (core module $heap (memory (export "memory") 1) (data (i32.const 32) "127.0.0.1"))
  (core instance $heap (instantiate $heap))
  (alias core export $heap "memory" (core memory $memory))
  (core func $network (canon lower (func $instance "instance-network")))
  (core func $resolve (canon lower (func $names "resolve-addresses") (memory $memory)))
  (core func $tcp (canon lower (func $tcp "create-tcp-socket") (memory $memory)))
  (core func $udp (canon lower (func $udp "create-udp-socket") (memory $memory)))
  (core module $main
    (import "" "memory" (memory 1)) (import "" "network" (func $network (result i32)))
    (import "" "resolve" (func $resolve (param i32 i32 i32 i32)))
    (import "" "tcp" (func $tcp (param i32 i32))) (import "" "udp" (func $udp (param i32 i32)))
    (func (export "refused") (result i32)
      (call $tcp (i32.const 0) (i32.const 0)) (call $udp (i32.const 0) (i32.const 8))
      (call $resolve (call $network) (i32.const 32) (i32.const 9) (i32.const 16))
      (i32.or (i32.load8_u (i32.const 0))
        (i32.or (i32.shl (i32.load8_u (i32.const 8)) (i32.const 1)) (i32.shl (i32.load8_u (i32.const 16)) (i32.const 2))))))
  (core instance $main (instantiate $main (with "" (instance (export "memory" (memory $memory))
    (export "network" (func $network)) (export "resolve" (func $resolve)) (export "tcp" (func $tcp)) (export "udp" (func $udp))))))
  (type $flags (flags "tcp" "udp" "lookup"))
  (export $uses "uses" (type $flags))
  (func (export "refused") (result $uses) (canon lift (core func $main "refused"))))"#;

#[test]
fn each_use_of_the_network_has_its_own_grant() {
    let folder = Folder::with("c.wat", SOCKETS);
    for (grants, refused) in [
        ("cli", "{tcp, udp, lookup}\n"),
        ("inherit-network", "{lookup}\n"),
        ("inherit-network,allow-ip-name-lookup", "{}\n"),
        ("udp=n,inherit-network", "{udp, lookup}\n"),
        ("tcp", "{udp, lookup}\n"),
    ] {
        assert_eq!(
            folder.ok(&["run", "-S", grants, "--invoke", "refused()", "c.wat"]).stdout,
            refused,
            "{grants}"
        );
    }
}

const ASKS: &str = r#"(module (import "env" "ask" (func $ask (result i32))) (func (export "_start") (result i32) (call $ask)))"#;

#[test]
fn wasmtimes_flags_work_or_say_what_to_use() {
    let folder = Folder::with("m.wat", ASKS);
    let run = |flags: &[&'static str]| {
        [&["run", "-W", "unknown-imports-default=y"], flags, &["m.wat"]].concat()
    };
    let working = [
        "-O",
        "opt-level=0",
        "-C",
        "cache=n,compiler=cranelift",
        "-D",
        "debug-info=n",
        "--allow-precompiled",
        "-Scommon",
    ];
    assert_eq!(folder.ok(&run(&working)).stdout, "0\n");
    folder
        .refused(&run(&["-O", "memory-reservation=0"]), &["-O memory-reservation", "leave it out"]);
    folder.refused(&run(&["-C", "compiler=winch"]), &["opt-level=0"]);
    folder.refused(&run(&["-D", "debug-info"]), &["--jitdump"]);
    folder.refused(&run(&["-W", "fuel=100"]), &["--budget"]);
    folder.refused(&run(&["--config", "wasmtime.toml"]), &["-O, -C"]);
    assert!(folder.run(&run(&["--profile=guest,out.json"])).stderr.contains("--format firefox"));
    if cfg!(target_os = "linux") {
        folder.ok(&run(&["--profile", "jitdump"]));
        assert!(folder.list("").iter().any(|file| file.starts_with("jit-")));
    }
}

#[test]
#[cfg(unix)]
fn a_dash_is_a_module_on_standard_input() {
    let folder =
        Folder::with("m.wat", r#"(module (func (export "_start") (result i32) (i32.const 4)))"#);
    let module = std::fs::File::open(folder.path("m.wat")).unwrap();
    assert_eq!(Output::of(folder.command(&["run", "-"]).stdin(module)).succeeded().stdout, "4\n");
}
