//! wasmtime's option groups, such as `-W` and `-S`. An option works, or its error says what to use.

use anyhow::{Result, bail};
use std::time::Duration;
use wasm_tally_host::{Launch, OptLevel};

/// Options that `wasmtime run` may need to be given, and that are always on here.
const ALWAYS_ON: &[(char, &[&str])] = &[
    (
        'W',
        &[
            "all-proposals",
            "branch-hinting",
            "bulk-memory",
            "component-model",
            "component-model-async",
            "component-model-async-stackful",
            "component-model-more-async-builtins",
            "component-model-error-context",
            "custom-page-sizes",
            "exceptions",
            "extended-const",
            "function-references",
            "gc",
            "gc-support",
            "memory64",
            "multi-memory",
            "multi-value",
            "reference-types",
            "relaxed-simd",
            "shared-memory",
            "simd",
            "tail-call",
            "threads",
            "unknown-exports-allow",
            "wide-arithmetic",
        ],
    ),
    ('S', &["cli", "cli-exit-with-code", "common", "preview0", "preview2"]),
    ('O', &["signals-based-traps"]),
    ('D', &["address-map", "symbols"]),
];

/// Options that are always off here.
const ALWAYS_OFF: &[(char, &[&str])] = &[
    ('W', &["epoch-interruption", "stack-switching", "shared-everything-threads", "wmemcheck"]),
    ('S', &["config", "keyvalue", "nn", "threads", "tls"]),
    ('O', &["pooling-allocator"]),
    ('C', &["inlining"]),
    ('D', &["debug-info", "guest-debug", "logging"]),
];

/// Applies `option`, which is `KEY` or `KEY=VALUE`, of the group `-flag`.
pub fn apply(launch: &mut Launch, flag: char, option: &str) -> Result<()> {
    let (key, value) = option.split_once('=').unwrap_or((option, "y"));
    let is_among = |list: &[(char, &[&str])]| {
        list.iter().any(|(group, keys)| *group == flag && keys.contains(&key))
    };
    let Launch { grants, codegen, unknown_imports, .. } = launch;
    let is_on = || parse_switch(value);
    match (flag, key) {
        ('W', "unknown-imports-trap") => unknown_imports.trap = is_on()?,
        ('W', "unknown-imports-default") => unknown_imports.are_zero = is_on()?,
        ('W', "timeout") => launch.timeout = Some(parse_duration(value)?),
        ('W', "max-wasm-stack") => launch.max_stack = Some(value.replace('_', "").parse()?),
        ('W', "nan-canonicalization") => codegen.canonical_nans = is_on()?,
        ('W', "relaxed-simd-deterministic") => codegen.deterministic_simd = is_on()?,
        ('S', "inherit-env") => {
            grants.variables = if is_on()? { host_variables() } else { Vec::new() }
        }
        ('S', "inherit-network") => grants.network.is_inherited = is_on()?,
        ('S', "allow-ip-name-lookup") => grants.network.looks_up_names = is_on()?,
        ('S', "http") => grants.network.sends_http = is_on()?,
        // WASI 0.3 is linked for a component that imports it, and changes nothing for any other.
        ('S', "p3") => _ = is_on()?,
        ('S', "tcp") => grants.network.tcp = Some(is_on()?),
        ('S', "udp") => grants.network.udp = Some(is_on()?),
        ('S', "cwd") => grants.working_folder = Some(value.to_owned()),
        ('S', "inherit-stdin") => grants.withheld_streams[0] = !is_on()?,
        ('S', "inherit-stdout") => grants.withheld_streams[1] = !is_on()?,
        ('S', "inherit-stderr") => grants.withheld_streams[2] = !is_on()?,
        ('O', "opt-level") => codegen.opt_level = Some(parse_opt_level(value)?),
        ('C', "cache") => launch.caches &= is_on()?,
        ('C', "parallel-compilation") => codegen.is_serial = !is_on()?,
        ('C', "compiler") if value == "cranelift" => {}
        _ if is_among(ALWAYS_ON) && is_on().is_ok_and(|is_on| is_on) => {}
        _ if is_among(ALWAYS_OFF) && is_on().is_ok_and(|is_on| !is_on) => {}
        _ if is_among(ALWAYS_ON) => {
            bail!("not supported, since it is always on here; leave it out")
        }
        _ => bail!("not supported; {}", alternative(flag, key)),
    }
    Ok(())
}

fn alternative(flag: char, key: &str) -> &'static str {
    match (flag, key) {
        (_, "help" | "help-long") => "`wasm-tally run --help` lists the options that are",
        ('W', "fuel") => {
            "stop the guest with --timeout, or check its instructions with `wasm-tally report --budget`"
        }
        ('W', "epoch-interruption") => "stop the guest with --timeout",
        ('S', "threads") => "profile threads in Node (`wasm-tally js --help`)",
        ('S', "nn" | "config" | "keyvalue" | "tls") => {
            "stub its imports with --unknown-imports-trap, or use the library in a host that has it"
        }
        ('O', _) => "only opt-level is, and the others do not change counts, so leave it out",
        ('C', "compiler") => {
            "time is sampled in Cranelift's code; leave it out, or use -O opt-level=0"
        }
        ('C', "inlining") => {
            "it would hide where traps and samples fall; leave it out, or use `wasm-tally optimize`"
        }
        ('C', "cache-config") => "leave it out to use wasmtime's default cache, or pass --no-cache",
        ('D', "debug-info") => {
            "leave it out: reports and backtraces read DWARF without it, and --jitdump gives lines to perf"
        }
        ('D' | 'R', _) => "leave it out, and debug under `wasmtime run` itself",
        _ => "leave it out, or see `wasm-tally run --help` for the options that are",
    }
}

/// Takes a bare number as seconds.
pub fn parse_duration(text: &str) -> Result<Duration> {
    match text.trim().parse() {
        Ok(seconds) => Ok(Duration::try_from_secs_f64(seconds)?),
        Err(_) => Ok(humantime::parse_duration(text)?),
    }
}

fn parse_switch(value: &str) -> Result<bool> {
    match value {
        "y" | "yes" | "true" => Ok(true),
        "n" | "no" | "false" => Ok(false),
        _ => bail!("the value must be y or n"),
    }
}

fn parse_opt_level(value: &str) -> Result<OptLevel> {
    match value {
        "0" => Ok(OptLevel::None),
        "1" | "2" => Ok(OptLevel::Speed),
        "s" => Ok(OptLevel::SpeedAndSize),
        _ => bail!("the value must be 0, 1, 2 or s"),
    }
}

/// WASI has no way to pass one that is not UTF-8.
fn host_variables() -> Vec<(String, String)> {
    let variables = std::env::vars_os();
    variables
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        .collect()
}
