//! Finds the functions whose calls are to be spans.

use super::{KEEP_APART, Named, find_named, inlined, quote, tests};
use crate::lookup::Candidate;
use crate::{Error, Options};
use regex_lite::Regex;
use std::collections::{BTreeMap, BTreeSet};
use wasm_tally_module::scripts::Engine;
use wasm_tally_module::{
    Binary, FunctionIndex, ModuleIndex, display_name, short_name, stable_name,
};
use wasm_tally_plan::parts::spans::SpanMark;
use wasm_tally_profile::MAX_SPAN_NAMES;

/// What stands for all of a module's tests.
const TESTS: &str = "tests";

pub(super) fn find(
    (file, binary): (&[u8], &Binary<'_>),
    all: &[Named<'_>],
    options: &Options,
    warnings: &mut Vec<String>,
) -> Result<Vec<(ModuleIndex, SpanMark)>, Error> {
    // The name of each function's spans, and whether it is a test.
    let mut found = BTreeMap::<(ModuleIndex, FunctionIndex), (String, bool)>::new();
    let (tests, functions): (Vec<_>, Vec<_>) = options
        .spans
        .iter()
        .map(|each| each.trim())
        .partition(|each| each.eq_ignore_ascii_case(TESTS));
    let mut warn = |wanted, why: &str| {
        warnings.extend((!options.are_spans_optional).then(|| quote(wanted, why)))
    };
    // They are only needed for messages, and finding them takes a pass over all the DWARF.
    let needs_copies = !functions.is_empty() && !options.are_spans_optional;
    let copies = inlined::find(file, binary, options.debug_files.as_deref(), needs_copies)?;
    for wanted in functions {
        let unfit = |why: String| Error::UnfitSpan(quote(wanted, &why));
        let (mut named, pattern) = (find_named(all, wanted), compile(wanted));
        if let Some(pattern) = pattern
            .as_ref()
            .filter(|_| wanted.contains('*') && named.as_ref().is_ok_and(Vec::is_empty))
        {
            let fits = |(_, each): &&Named<'_>| {
                each.names.iter().any(|name| pattern.is_match(&short_name(name)))
            };
            named = Ok(all.iter().filter(fits).collect());
        }
        let named = named.map_err(unfit)?;
        let is_meant = |name: &str| pattern.as_ref().is_some_and(|pattern| pattern.is_match(name));
        let inlined =
            copies.iter().find(|(name, _)| is_meant(name)).map(|(name, &(module, host))| {
                let host =
                    all.iter().find(|(number, each)| (*number, each.index) == (module, host));
                (name, host.map(|(_, each)| name_of(each)).unwrap_or_default())
            });
        match (inlined, &named[..]) {
            (None, [_, ..]) => {}
            (Some((name, host)), [_, ..]) => warn(
                name,
                &format!("is inlined into `{host}`, where its calls make no span; {KEEP_APART}"),
            ),
            // A pattern may be for several binaries, as that of a test runner is.
            (None, []) if wanted.contains('*') || options.are_spans_optional => {
                warn(
                    wanted,
                    &format!("fits no function, so it makes no span; if one should, {KEEP_APART}"),
                );
            }
            (Some((_, host)), []) => {
                return Err(unfit(format!(
                    "has only inlined copies, as in `{host}`; {KEEP_APART}"
                )));
            }
            (None, []) if binary.modules.iter().any(|module| Engine::of(module).is_some()) => {
                let why = "is no wasm function, and a script's cannot be a span; --paths gives its calls and instructions";
                return Err(unfit(why.to_owned()));
            }
            (None, []) => {
                return Err(unfit(format!(
                    "is no function that the module defines; give a name, an export or an index. If it has no code of its own, {KEEP_APART}"
                )));
            }
        }
        found.extend(
            named.iter().map(|(module, each)| ((*module, each.index), (name_of(each), false))),
        );
    }
    if !tests.is_empty() {
        let tests = tests::find(binary, all)?;
        if tests.is_empty() {
            warn(TESTS, "found none of libtest or of wasm-bindgen-test");
        }
        found.extend(tests.into_iter().map(|(function, name)| (function, (name, true))));
    }
    group(found)
}

fn group(
    found: BTreeMap<(ModuleIndex, FunctionIndex), (String, bool)>,
) -> Result<Vec<(ModuleIndex, SpanMark)>, Error> {
    let names = BTreeSet::from_iter(found.values()).len();
    if names > MAX_SPAN_NAMES {
        return Err(Error::UnfitSpan(format!(
            "there are {names} names, and room for {MAX_SPAN_NAMES}; narrow the pattern"
        )));
    }
    let mut marks = BTreeMap::<_, Vec<_>>::new();
    found.into_iter().for_each(|((module, function), name)| {
        marks.entry((module, name)).or_default().push(function)
    });
    let mark =
        |((module, (name, is_test)), functions)| (module, SpanMark { name, is_test, functions });
    Ok(marks.into_iter().map(mark).collect())
}

/// A pattern may leave out namespaces, and its `*` stays within one, so that it takes no closures.
fn compile(pattern: &str) -> Option<Regex> {
    let parts = Vec::from_iter(pattern.split('*').map(regex_lite::escape));
    Regex::new(&format!("(^|[:./#]){}$", parts.join("[^:.{]*"))).ok()
}

/// It is the same in every build, so that a comparison can pair the spans.
fn name_of(function: &Candidate<'_>) -> String {
    short_name(&stable_name(&display_name(
        function.names.first().map(String::as_str),
        function.index,
    )))
}
