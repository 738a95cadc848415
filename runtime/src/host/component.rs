//! Links and calls a component, with WASI 0.2.

use super::{Entry, HostError, Launch, started};
use crate::error::one_line;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::wasm_wave::untyped::UntypedFuncCall;
use wasmtime::component::{Component, ComponentExportIndex, Linker, Val, wasm_wave};
use wasmtime_wasi::I32Exit;

const COMMAND: &str = "wasi:cli/run@0.2.0";

pub(super) fn link(component: &Component, launch: &Launch) -> Result<Entry, HostError> {
    if let Some((name, _)) = launch.preloads.first() {
        return Err(HostError::Preload(
            name.clone(),
            "a component takes no core modules as providers; compose them first".to_owned(),
        ));
    }
    let is_command = launch.invoke.is_none();
    let (export, args) = match &launch.invoke {
        Some((call, args)) => plan_call(component, call, args)?,
        None => (
            find_command(component).ok_or_else(|| no_such_function(component, "wasi:cli/run"))?,
            Vec::new(),
        ),
    };
    let mut linker = Linker::new(component.engine());
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker).map_err(HostError::setup)?;
    if launch.stubs_unknown_imports {
        linker.define_unknown_imports_as_traps(component).map_err(HostError::link)?;
    }
    linker.instantiate_pre(component).map_err(HostError::link)?;

    Ok(Box::new(move |profiler, store| {
        Ok(started(profiler.instantiate_component(store, &linker))?.and_then(|instance| {
            let function =
                instance.get_func(&mut *store, export).expect("the component exports it");
            let mut results = vec![Val::Bool(false); function.ty(&*store).results().len()];
            let result = function.call(&mut *store, &args, &mut results);
            profiler.observe(store, result)?;
            match results.as_slice() {
                [Val::Result(Err(_))] if is_command => Err(I32Exit(1).into()),
                _ if is_command => Ok(Vec::new()),
                _ => Ok(results
                    .iter()
                    .map(|value| {
                        wasm_wave::to_string(value).unwrap_or_else(|_| "<resource>".to_owned())
                    })
                    .collect()),
            }
        }))
    }))
}

fn find_command(component: &Component) -> Option<ComponentExportIndex> {
    let (item, run) =
        component.get_export(Some(&component.get_export_index(None, COMMAND)?), "run")?;
    matches!(item, ComponentItem::ComponentFunc(_)).then_some(run)
}

/// Reads `name(arguments)`, as wasmtime takes it, or a bare name with `args` after the file.
fn plan_call(
    component: &Component,
    call: &str,
    args: &[String],
) -> Result<(ComponentExportIndex, Vec<Val>), HostError> {
    let text =
        if call.contains('(') { call.to_owned() } else { format!("{call}({})", args.join(", ")) };
    let unfit = |why: String| HostError::Arguments(call.to_owned(), why);
    let parsed = UntypedFuncCall::parse(&text)
        .map_err(|error| unfit(format!("{error}; write it as `name(1, \"text\")`")))?;
    let (_, export, ty) = functions(component)
        .into_iter()
        .find(|(name, ..)| name == parsed.name())
        .ok_or_else(|| no_such_function(component, parsed.name()))?;
    let types: Vec<_> = ty.params().map(|(_, ty)| ty).collect();
    let values = parsed.to_wasm_params(&types).map_err(|error| unfit(one_line(&error.into())))?;
    Ok((export, values))
}

fn no_such_function(component: &Component, wanted: &str) -> HostError {
    HostError::NoSuchFunction {
        wanted: wanted.to_owned(),
        exported: functions(component).into_iter().map(|(name, ..)| name).collect(),
    }
}

/// Returns the functions that are exported directly, and then those of exported interfaces.
fn functions(
    component: &Component,
) -> Vec<(String, ComponentExportIndex, wasmtime::component::types::ComponentFunc)> {
    let engine = component.engine();
    let names = component
        .component_type()
        .exports(engine)
        .map(|(name, _)| (None, name.to_owned()))
        .collect();
    let mut pending: std::collections::VecDeque<(Option<ComponentExportIndex>, String)> = names;
    let mut functions = Vec::new();
    while let Some((parent, name)) = pending.pop_front() {
        match component.get_export(parent.as_ref(), name.as_str()) {
            Some((ComponentItem::ComponentFunc(ty), export)) => functions.push((name, export, ty)),
            Some((ComponentItem::ComponentInstance(interface), export)) => {
                pending.extend(
                    interface.exports(engine).map(|(name, _)| (Some(export), name.to_owned())),
                );
            }
            _ => {}
        }
    }
    functions
}
