//! Links and calls a core module, with WASI preview 1.

use crate::entry::{Context, Entry, Watch, started};
use crate::invocations::Step;
use crate::provider::Provider;
use crate::state::State;
use crate::{HostError, Launch, UnknownImports};
use std::collections::HashSet;
use wasm_tally_runtime::Profiler;

use wasm_tally_profile::exports;
use wasmtime::{Engine, Func, FuncType, Instance, Linker, Module, Val, ValType};
use wasmtime_wasi::I32Exit;

/// The export that is called by default, in preference to [`COMMAND`].
const DEFAULT: &str = "";
pub(crate) const COMMAND: &str = "_start";
pub(crate) const REACTOR: &str = "_initialize";

/// Returns the entry, and the providers that it will run.
pub(crate) fn link(module: &Module, launch: &Launch) -> Result<(Entry, Vec<Profiler>), HostError> {
    let (calls, steps) = (plan_calls(module, launch)?, launch.invoke.steps());
    let mut linker = wasi_linker(module.engine()).map_err(HostError::setup)?;
    let providers = launch.preloads.iter().map(|(name, plan)| {
        let provider = Provider::compile(module.engine(), plan)
            .map_err(|error| HostError::preload(name, &error))?;
        Ok((name.clone(), provider))
    });
    let providers: Vec<(String, Provider)> = providers.collect::<Result<_, HostError>>()?;
    let profilers = providers.iter().map(|(_, provider)| provider.profiler.clone()).collect();
    let imports = providers
        .iter()
        .map(|(_, provider)| &provider.module)
        .chain([module])
        .flat_map(Module::imports);
    let objects = imports.filter(|import| import.ty().func().is_none());
    let sharing_state: HashSet<_> = objects.map(|import| import.module().to_owned()).collect();

    let (module, unknown) = (module.clone(), launch.unknown_imports);
    // Providers have start functions, so they too wait for the guest's thread.
    let entry: Entry = Box::new(move |watch, store| {
        for (name, provider) in &providers {
            let mut own = linker.clone();
            define_unknown(&mut own, store, &provider.module, unknown)
                .and_then(|()| {
                    provider.define(&own, (&mut linker, name), store, sharing_state.contains(name))
                })
                .map_err(|error| HostError::preload(name, &error))?;
        }
        define_unknown(&mut linker, store, &module, unknown).map_err(HostError::link)?;
        linker.instantiate_pre(&module).map_err(HostError::link)?;
        Ok(match started(watch.profiler.instantiate(store, &linker))? {
            Ok(instance) => call_exports(watch, store, instance, &calls, steps),
            // The guest's profiler has seen it.
            Err(error) => {
                let mut result = Err(error);
                for provider in watch.providers {
                    result = provider.observe(&mut *store, result);
                }
                result
            }
        })
    });
    Ok((entry, profilers))
}

fn wasi_linker(engine: &Engine) -> wasmtime::Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p0::add_to_linker_sync(&mut linker, |state: &mut State| &mut state.wasi)?;
    wasmtime_wasi::p1::add_to_linker_sync(&mut linker, |state: &mut State| &mut state.wasi)?;
    // wasmtime's own refuses codes from 126 on, such as that of `exit(-1)`.
    let exit = |code: i32| -> wasmtime::Result<()> { Err(I32Exit(code).into()) };
    for wasi in ["wasi_unstable", "wasi_snapshot_preview1"] {
        linker.allow_shadowing(true).func_wrap(wasi, "proc_exit", exit)?;
    }
    Ok(linker)
}

fn define_unknown(
    linker: &mut Linker<State>,
    store: &mut Context<'_>,
    module: &Module,
    unknown: UnknownImports,
) -> wasmtime::Result<()> {
    if unknown.trap {
        linker.define_unknown_imports_as_traps(module)?;
    }
    if unknown.are_zero {
        linker.define_unknown_imports_as_default_values(store, module)?;
    }
    Ok(())
}

pub(crate) fn initialize(store: &mut Context<'_>, instance: Instance) -> wasmtime::Result<()> {
    instance
        .get_func(&mut *store, REACTOR)
        .map_or(Ok(()), |initialize| initialize.call(store, &[], &mut []))
}

/// An export, and its arguments.
type Call = (String, Vec<Val>);

/// Returns no call if the start function is the program.
fn plan_calls(module: &Module, launch: &Launch) -> Result<Vec<Call>, HostError> {
    if !launch.invoke.calls.is_empty() {
        // Further arguments are a mistake, unless the guest can read them through WASI.
        let takes_more = module.imports().any(|import| import.name() == "args_get");
        return launch
            .invoke
            .each()
            .map(|(call, args)| plan_call(module, call, args, takes_more))
            .collect();
    }
    let default = if function_type(module, DEFAULT).is_some() { DEFAULT } else { COMMAND };
    if function_type(module, default).is_none() && module.get_export(exports::START).is_some() {
        return Ok(Vec::new());
    }
    Ok(vec![plan_call(module, default, &launch.invoke.args, true)?])
}

/// Reads a bare name, which takes `args`, or `name(arguments)`.
fn plan_call(
    module: &Module,
    call: &str,
    args: &[String],
    takes_more: bool,
) -> Result<Call, HostError> {
    let own = call.strip_suffix(')').and_then(|call| call.rsplit_once('('));
    let own = own.filter(|_| function_type(module, call).is_none());
    let name = own.map_or(call, |(name, _)| name.trim_end());
    let Some(ty) = function_type(module, name) else {
        let functions = module.exports().filter(|export| {
            export.ty().func().is_some() && !export.name().starts_with(exports::PREFIX)
        });
        return Err(HostError::NoSuchFunction {
            wanted: name.to_owned(),
            exported: functions.map(|export| export.name().to_owned()).collect(),
        });
    };
    let args = match own {
        Some((_, list)) => list.trim().split_terminator(',').map(str::to_owned).collect(),
        None if takes_more => args[..args.len().min(ty.params().len())].to_vec(),
        None => args.to_vec(),
    };
    let values =
        parse_arguments(&ty, &args).map_err(|why| HostError::Arguments(name.to_owned(), why))?;
    Ok((name.to_owned(), values))
}

fn function_type(module: &Module, name: &str) -> Option<FuncType> {
    module.get_export(name)?.func().cloned()
}

/// Returns the latest results of each call.
fn call_exports(
    watch: Watch<'_>,
    store: &mut Context<'_>,
    instance: Instance,
    calls: &[Call],
    steps: impl Iterator<Item = Step>,
) -> wasmtime::Result<Vec<String>> {
    if calls.iter().all(|(name, _)| name != REACTOR) {
        let result = initialize(store, instance);
        watch.observe(store, result)?;
    }
    let find = |(name, _): &Call| {
        let function: Func = instance.get_func(&mut *store, name).expect("the module exports it");
        (function, vec![Val::I32(0); function.ty(&*store).results().len()])
    };
    let mut functions: Vec<_> = calls.iter().map(find).collect();
    watch.take_steps(store, steps.take_while(|_| !calls.is_empty()), |store, position| {
        let (function, results) = &mut functions[position];
        function.call(store, &calls[position].1, results)
    })?;
    Ok(functions.iter().flat_map(|(_, results)| results).map(show).collect())
}

fn parse_arguments(ty: &FuncType, args: &[String]) -> Result<Vec<Val>, String> {
    if ty.params().len() != args.len() {
        let params: Vec<_> = ty.params().map(|param| param.to_string()).collect();
        return Err(format!(
            "it takes ({}), and {} given; put its arguments after the module, or write `name(1, 2)`",
            params.join(", "),
            match args.len() {
                1 => "1 argument was".to_owned(),
                count => format!("{count} arguments were"),
            }
        ));
    }
    let parse = |(ty, text): (ValType, &String)| {
        parse_value(&ty, text.trim()).ok_or_else(|| format!("{text:?} is not a value of type {ty}"))
    };
    ty.params().zip(args).map(parse).collect()
}

/// Takes integers in decimal or hex, signed or not.
fn parse_value(ty: &ValType, text: &str) -> Option<Val> {
    let integer = |bits: u32| {
        let hex = text
            .to_ascii_lowercase()
            .strip_prefix("0x")
            .map(|digits| i128::from_str_radix(digits, 16));
        hex.unwrap_or_else(|| text.parse())
            .ok()
            .filter(|value| (-(1 << (bits - 1))..1 << bits).contains(value))
    };
    match ty {
        ValType::I32 => Some(Val::I32(integer(32)? as i32)),
        ValType::I64 => Some(Val::I64(integer(64)? as i64)),
        ValType::F32 => text.parse::<f32>().ok().map(Val::from),
        ValType::F64 => text.parse::<f64>().ok().map(Val::from),
        ValType::V128 => text.parse::<u128>().ok().map(Val::from),
        ValType::Ref(_) => Val::default_for_ty(ty).filter(|_| text == "null"),
    }
}

fn show(value: &Val) -> String {
    match *value {
        Val::I32(value) => value.to_string(),
        Val::I64(value) => value.to_string(),
        Val::F32(bits) => f32::from_bits(bits).to_string(),
        Val::F64(bits) => f64::from_bits(bits).to_string(),
        Val::V128(value) => value.as_u128().to_string(),
        _ if value.ref_().is_some_and(|reference| reference.is_null()) => "null".to_owned(),
        _ => "<reference>".to_owned(),
    }
}
