//! Links and calls a component, with WASI 0.2 and 0.3.

use crate::component_exports::{Exported, find_function, no_such_function};
use crate::entry::{Context, Entry, Watch, started};
use crate::error::one_line;
use crate::invocations::Step;
use crate::state::component_linker;
use crate::{HostError, Launch};
use std::future::poll_fn;
use wasmtime::AsContextMut;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::wasm_wave::untyped::UntypedFuncCall;
use wasmtime::component::{Component, ComponentExportIndex, Func, Instance, Val, wasm_wave};
use wasmtime_wasi::I32Exit;
use wasmtime_wasi::runtime::in_tokio;

/// In the order in which wasmtime looks for them.
const COMMANDS: [&str; 2] = ["wasi:cli/run@0.3.0", "wasi:cli/run@0.2.0"];

/// An export, and its arguments.
type Call = (ComponentExportIndex, Vec<Val>);

/// One that `is_concurrent` runs on fibers. Any other runs on the thread's own stack, where the
/// sampler also sees which import it waits in.
pub(crate) fn link(
    component: &Component,
    launch: &Launch,
    is_concurrent: bool,
) -> Result<Entry, HostError> {
    let (engine, ty) = (component.engine(), component.component_type());
    let is_async = is_concurrent
        || ty.imports(engine).any(|(name, _)| name.starts_with("wasi:") && name.contains("@0.3."));
    let linker = component_linker(component, launch, is_async)?;
    let is_command = launch.invoke.calls.is_empty();
    let calls: Vec<Call> = match is_command {
        true => vec![(find_command(component)?, Vec::new())],
        false => launch
            .invoke
            .each()
            .map(|(call, args)| plan_call(component, call.trim(), args))
            .collect::<Result<_, _>>()?,
    };
    let (pre, steps) =
        (linker.instantiate_pre(component).map_err(HostError::link)?, launch.invoke.steps());

    Ok(Box::new(move |watch, store| {
        let instance = match is_async {
            true => {
                in_tokio(watch.profiler.instantiate_component_with_async(store, async |store| {
                    pre.instantiate_async(store).await
                }))
            }
            false => watch.profiler.instantiate(store, &linker),
        };
        Ok(started(instance)?.and_then(|instance| {
            match call_exports(watch, store, instance, &calls, steps, is_async)?.as_slice() {
                [Val::Result(Err(_))] if is_command => Err(I32Exit(1).into()),
                _ if is_command => Ok(Vec::new()),
                results => Ok(results.iter().map(show).collect()),
            }
        }))
    }))
}

/// Returns the latest results of each call.
fn call_exports(
    watch: Watch<'_>,
    store: &mut Context<'_>,
    instance: Instance,
    calls: &[Call],
    steps: impl Iterator<Item = Step>,
    is_async: bool,
) -> wasmtime::Result<Vec<Val>> {
    let find = |(export, _): &Call| {
        let function = instance.get_func(&mut *store, export).expect("the component exports it");
        (function, vec![Val::Bool(false); function.ty(&*store).results().len()])
    };
    let mut functions: Vec<_> = calls.iter().map(find).collect();
    watch.take_steps(store, steps, |store, position| {
        let ((function, results), args) = (&mut functions[position], &calls[position].1);
        match is_async {
            true => in_tokio(call_concurrently(store, *function, args, results)),
            false => function.call(store, args, results),
        }
    })?;
    Ok(functions.into_iter().flat_map(|(_, results)| results).collect())
}

/// A task may go on after it has given its result, and is waited for.
async fn call_concurrently(
    store: &mut Context<'_>,
    function: Func,
    args: &[Val],
    results: &mut [Val],
) -> wasmtime::Result<()> {
    let call = store.as_context_mut().run_concurrent(async |accessor| {
        function.call_concurrent(accessor, args, results).await?;
        poll_fn(|waker| accessor.poll_no_interesting_tasks(waker)).await;
        Ok(())
    });
    call.await?
}

fn show(value: &Val) -> String {
    wasm_wave::to_string(value).unwrap_or_else(|_| "<resource>".to_owned())
}

fn find_command(component: &Component) -> Result<ComponentExportIndex, HostError> {
    let find = |interface| {
        let (item, run) =
            component.get_export(Some(&component.get_export_index(None, interface)?), "run")?;
        matches!(item, ComponentItem::ComponentFunc(_)).then_some(run)
    };
    COMMANDS.into_iter().find_map(find).ok_or_else(|| {
        let (engine, ty) = (component.engine(), component.component_type());
        let serves = ty.exports(engine).any(|(name, _)| name.starts_with("wasi:http/"));
        if serves { HostError::IsServer } else { no_such_function(component, "wasi:cli/run") }
    })
}

/// Reads `name(arguments)`, as wasmtime takes it, or a bare name with `args` after the file.
fn plan_call(component: &Component, call: &str, args: &[String]) -> Result<Call, HostError> {
    let text =
        if call.contains('(') { call.to_owned() } else { format!("{call}({})", args.join(", ")) };
    let unfit = |why: String| HostError::Arguments(call.to_owned(), why);
    let parsed = UntypedFuncCall::parse(&text)
        .map_err(|error| unfit(format!("{error}; write it as `name(1, \"text\")`")))?;
    let Exported { index: export, ty, .. } = find_function(component, parsed.name())?;
    let types: Vec<_> = ty.params().map(|(_, ty)| ty).collect();
    let values = parsed.to_wasm_params(&types).map_err(|error| unfit(one_line(&error.into())))?;
    Ok((export, values))
}
