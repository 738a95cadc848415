//! Matches a saved profile with the functions of a file.

use crate::{Error, validate};
use rayon::prelude::*;
use std::collections::HashMap;
use wasm_tally_module::{
    Binary, CoreModule, FlowGraph, FunctionIndex, ModuleIndex, Offset, function_names,
};
use wasm_tally_plan::{FunctionPlan, sha256};
use wasm_tally_profile::ModuleShape;
use wasm_tally_profile::{Kind, Kinds, MethodProfile, Profile, SavedProfile};

/// Names that take the place of those in the module.
pub(crate) type Symbols = HashMap<(ModuleIndex, FunctionIndex), String>;

/// Returns the names of a module's imported functions, and of its defined ones.
pub(crate) fn names_of(
    module: &CoreModule<'_>,
    index: ModuleIndex,
    symbols: &Symbols,
) -> (Vec<String>, Vec<Option<String>>) {
    let symbol = |function| symbols.get(&(index, FunctionIndex(function))).cloned();
    let mut names =
        (0..).zip(function_names(module)).map(|(function, name)| symbol(function).or(name));
    let imports = names.by_ref().take(module.imported_function_count() as usize);
    (imports.map(Option::unwrap_or_default).collect(), names.collect())
}

/// Returns the profile of each function that a module defines, if it has one.
pub(crate) fn methods_of<'a>(
    saved: &'a SavedProfile,
    module: &CoreModule<'_>,
    index: ModuleIndex,
) -> impl Iterator<Item = Option<&'a MethodProfile>> + use<'a> {
    let defined = module.imported_function_count()..module.function_types.len() as u32;
    defined.map(move |function| saved.method(index, FunctionIndex(function)).ok())
}

/// Validates `file`, and puts `profile` in its terms. It fails if that leaves nothing to go by.
pub(crate) fn apply(
    profile: &Profile,
    file: &[u8],
    binary: &Binary<'_>,
    symbols: &Symbols,
) -> Result<SavedProfile, Error> {
    let unfit = |why: &str| Err(Error::UnfitProfile(why.to_owned()));
    if !profile.kinds().contains(Kind::Edge) {
        return unfit("it has no edge counts; record it again with all counters");
    }
    let mut modules = Vec::new();
    for ((index, module), outline) in
        (0..).map(ModuleIndex).zip(&binary.modules).zip(validate::outlines(file)?)
    {
        let (imports, names) = names_of(module, index, symbols);
        let functions = outline.functions.into_par_iter().zip(names).enumerate();
        let plans = functions.map(|(position, (function, name))| {
            let body = module.body(position);
            function.into_validator(Default::default()).validate(&body)?;
            let range = (Offset::at(body.range().start), Offset::at(body.range().end));
            Ok(FunctionPlan::new(range, &FlowGraph::of(&body)?).named(name))
        });
        modules.push((index, imports, plans.collect::<Result<Vec<_>, Error>>()?));
    }

    let hash = sha256(file);
    let shapes = modules.iter().map(|(index, imports, functions)| ModuleShape {
        index: *index,
        imports,
        functions,
    });
    let saved = SavedProfile::for_shapes(profile, Kinds::ON_FLOW_GRAPH, &hash, shapes)?;
    let modules = (0..).map(ModuleIndex).zip(&binary.modules);
    let methods = modules.flat_map(|(index, module)| methods_of(&saved, module, index));
    let any_ran = methods.flatten().any(MethodProfile::ran);
    if !any_ran && profile.binaries().all(|(source, _)| source.sha256 != hash) {
        return unfit(
            "it is of another file, and no function that ran has the same name and control flow here; profile this build, or pass --symbols if it is stripped",
        );
    }
    Ok(saved)
}
