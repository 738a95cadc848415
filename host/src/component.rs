//! Links and calls a component, with WASI 0.2.

use crate::entry::{Entry, started};
use crate::error::one_line;
use crate::{HostError, Launch};
use std::collections::VecDeque;
use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::wasm_wave::untyped::UntypedFuncCall;
use wasmtime::component::{Component, ComponentExportIndex, Linker, Val, wasm_wave};
use wasmtime_wasi::I32Exit;

const COMMAND: &str = "wasi:cli/run@0.2.0";

pub(crate) fn link(component: &Component, launch: &Launch) -> Result<Entry, HostError> {
    if let Some((name, _)) = launch.preloads.first() {
        return Err(HostError::Preload(
            name.clone(),
            "a component takes no core modules as providers; compose them first".to_owned(),
        ));
    }
    if launch.unknown_imports.are_zero {
        let why = "-W unknown-imports-default is for core modules only";
        return Err(HostError::Link(why.to_owned()));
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
    if launch.unknown_imports.trap {
        linker.define_unknown_imports_as_traps(component).map_err(HostError::link)?;
    }
    linker.instantiate_pre(component).map_err(HostError::link)?;

    Ok(Box::new(move |profiler, store| {
        Ok(started(profiler.instantiate_component_in(store, &linker))?.and_then(|instance| {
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
    let Exported { index: export, ty, .. } = find_function(component, parsed.name())?;
    let types: Vec<_> = ty.params().map(|(_, ty)| ty).collect();
    let values = parsed.to_wasm_params(&types).map_err(|error| unfit(one_line(&error.into())))?;
    Ok((export, values))
}

/// A function that a component exports.
struct Exported {
    /// As wasmtime spells it: `f` at the top, and `my:pkg/iface.f@1.2.3` in an interface.
    full_name: String,
    name: String,
    index: ComponentExportIndex,
    ty: ComponentFunc,
}

impl Exported {
    /// Tells whether `wanted` is its name alone, or its full name less the package or the version.
    fn is_known_as(&self, wanted: &str) -> bool {
        let unversioned = self.full_name.split('@').next().unwrap_or_default();
        [&self.name, unversioned, unversioned.rsplit('/').next().unwrap_or_default()]
            .contains(&wanted)
    }
}

fn find_function(component: &Component, wanted: &str) -> Result<Exported, HostError> {
    let mut found = functions(component);
    // wasmtime's own look-up takes any version that is compatible.
    let by_version = wanted.split_once('@').and_then(|(name, version)| {
        let (interface, name) = name.rsplit_once('.')?;
        let interface = component.get_export_index(None, format!("{interface}@{version}"))?;
        component.get_export_index(Some(&interface), name)
    });
    let is_exact =
        |function: &Exported| function.full_name == wanted || Some(function.index) == by_version;
    if let Some(exact) = found.iter().position(is_exact) {
        return Ok(found.swap_remove(exact));
    }
    found.retain(|function| function.is_known_as(wanted));
    if found.len() > 1 {
        let names: Vec<_> = found.into_iter().map(|function| function.full_name).collect();
        let why = format!("several interfaces export it; name one of {}", names.join(", "));
        return Err(HostError::Arguments(wanted.to_owned(), why));
    }
    found.pop().ok_or_else(|| no_such_function(component, wanted))
}

fn no_such_function(component: &Component, wanted: &str) -> HostError {
    HostError::NoSuchFunction {
        wanted: wanted.to_owned(),
        exported: functions(component).into_iter().map(|function| function.full_name).collect(),
    }
}

/// Returns the functions that are exported directly, and then those of exported interfaces.
fn functions(component: &Component) -> Vec<Exported> {
    let (engine, ty) = (component.engine(), component.component_type());
    let mut pending: VecDeque<(Option<(ComponentExportIndex, String)>, String)> =
        ty.exports(engine).map(|(name, _)| (None, name.to_owned())).collect();
    let mut functions = Vec::new();
    while let Some((parent, name)) = pending.pop_front() {
        let (parent, interface) = parent.unzip();
        let full_name = match interface
            .as_deref()
            .map(|name| name.split_at(name.find('@').unwrap_or(name.len())))
        {
            Some((interface, version)) => format!("{interface}.{name}{version}"),
            None => name.clone(),
        };
        match component.get_export(parent.as_ref(), name.as_str()) {
            Some((ComponentItem::ComponentFunc(ty), index)) => {
                functions.push(Exported { full_name, name, index, ty })
            }
            Some((ComponentItem::ComponentInstance(interface), index)) => {
                let members = interface.exports(engine);
                pending.extend(
                    members.map(|(name, _)| (Some((index, full_name.clone())), name.to_owned())),
                );
            }
            _ => {}
        }
    }
    functions
}
