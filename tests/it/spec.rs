//! Runs the specification's scripts with every module rewritten, in wasmtime's own runner.

use crate::support::{assert_valid, eager, engine, files_in, misleading_profile, required_folder};
use std::cell::Cell;
use std::fmt::Write;
use std::path::Path;
use wasm_tally_instrument::{Kinds, Options, Placement, Storage, instrument, optimize};
use wasm_tally_profile::{Plan, Profile, Tally};
use wasm_tally_runtime::Profiler;
use wasmtime::{Linker, Store, Val};
use wasmtime_wast::{Async, SpectestConfig, WastContext};
use wast::core::WastArgCore;
use wast::lexer::{Lexer, TokenKind};
use wast::parser::{self, ParseBuffer};
use wast::{QuoteWat, Wast, WastArg, WastDirective, WastExecute, Wat};

#[test]
#[ignore = "needs the specification's tests"]
fn spec_scripts_pass_with_every_module_instrumented() {
    let variants = [
        Options::new(),
        Options::new()
            .placement(Placement::Direct)
            .kinds(Kinds::AVAILABLE)
            .max_paths(1000.try_into().unwrap()),
        Options::new().storage(Storage::Globals),
    ];
    check_scripts(&variants, |wasm, _, options| instrument(wasm, options).unwrap().into_wasm());
}

#[test]
#[ignore = "needs the specification's tests"]
fn spec_scripts_pass_with_every_module_optimised() {
    let done = Cell::new((0, 0));
    check_scripts(&[false, true], |wasm, calls, &misleads| {
        let profile = if misleads { misleading_profile(wasm, 1) } else { profile_of(wasm, calls) };
        let optimized = optimize(wasm, &profile, &eager()).unwrap();
        let summary = optimized.summary();
        done.update(|(promoted, inlined)| {
            (promoted + summary.promoted_calls, inlined + summary.inlined_calls)
        });
        optimized.into_wasm()
    });
    let (promoted, inlined) = done.get();
    println!("{promoted} calls promoted, {inlined} inlined");
    assert!(promoted > 50 && inlined > 500);
}

/// An export's name, and its arguments.
type Invocation = (String, Vec<Val>);

/// Returns the profile of `calls`, with stand-ins for imports. It is empty if they cannot be made.
fn profile_of(wasm: &[u8], calls: &[Invocation]) -> Profile {
    let counted = instrument(wasm, &Options::new()).unwrap().into_wasm();
    let run = || {
        let profiler = Profiler::new(engine(), &counted, &Options::new()).ok()?;
        let (mut linker, mut store) = (Linker::new(engine()), Store::new(engine(), ()));
        linker.define_unknown_imports_as_default_values(&mut store, profiler.module()?).ok()?;
        let instance = profiler.instantiate(&mut store, &linker).ok()?;
        for (name, args) in calls {
            let Some(function) = instance.get_func(&mut store, name) else { continue };
            let mut results = vec![Val::I32(0); function.ty(&store).results().len()];
            let result = function.call(&mut store, args, &mut results);
            _ = profiler.observe(&mut store, result);
            store.take_pending_exception();
        }
        profiler.snapshot(&mut store).ok()
    };
    let ran = if calls.is_empty() { None } else { run() };
    ran.unwrap_or_else(|| {
        Tally::new(&Plan::from_instrumented(&counted[..]).unwrap()).solve().unwrap()
    })
}

/// Returns those calls before the next module whose arguments are numbers.
fn invocations(directives: &[WastDirective<'_>]) -> Vec<Invocation> {
    let number = |arg: &WastArg<'_>| match *arg {
        WastArg::Core(WastArgCore::I32(value)) => Some(Val::I32(value)),
        WastArg::Core(WastArgCore::I64(value)) => Some(Val::I64(value)),
        WastArg::Core(WastArgCore::F32(value)) => Some(Val::F32(value.bits)),
        WastArg::Core(WastArgCore::F64(value)) => Some(Val::F64(value.bits)),
        _ => None,
    };
    let own =
        directives.iter().take_while(|directive| !matches!(directive, WastDirective::Module(_)));
    let calls = own.filter_map(|directive| match directive {
        WastDirective::Invoke(call)
        | WastDirective::AssertReturn { exec: WastExecute::Invoke(call), .. }
        | WastDirective::AssertTrap { exec: WastExecute::Invoke(call), .. } => {
            Some((call.name.to_owned(), call.args.iter().map(number).collect::<Option<_>>()?))
        }
        _ => None,
    });
    calls.collect()
}

/// Runs each script that wasmtime passes untouched with its modules rewritten, once for each of
/// `variants`. The other scripts' modules are only rewritten and validated.
fn check_scripts<V>(variants: &[V], rewrite: impl Fn(&[u8], &[Invocation], &V) -> Vec<u8>) {
    let scripts = files_in(&required_folder("WASM_TALLY_SPEC"), "wast");
    let (mut passed, mut assertions, mut modules) = (0, 0, 0);
    for path in &scripts {
        let script = std::fs::read_to_string(path).unwrap();
        // wasmtime words some validation errors its own way.
        let wording = [Wording::Checked, Wording::Ignored]
            .into_iter()
            .find(|&wording| run(path, &script, wording).is_ok());
        let passes_untouched = wording.is_some();
        if !passes_untouched {
            println!("wasmtime does not pass {}", path.display());
        }
        for (position, variant) in variants.iter().enumerate() {
            let rewritten = rewrite_script(&script, |wasm, calls| rewrite(wasm, calls, variant));
            if let Some(wording) = wording {
                run(path, &rewritten.text, wording)
                    .unwrap_or_else(|error| panic!("variant {position}: {error:?}"));
            }
            if position == 0 {
                modules += rewritten.modules;
                assertions += if passes_untouched { rewritten.assertions } else { 0 };
            }
        }
        passed += usize::from(passes_untouched);
    }
    println!(
        "{passed} of {} scripts ran, with {assertions} assertions; {modules} modules were rewritten",
        scripts.len()
    );
    assert!(
        passed * 10 > scripts.len() * 9,
        "wasmtime passes too few scripts for this to mean much"
    );
}

#[derive(Clone, Copy, PartialEq)]
enum Wording {
    Checked,
    Ignored,
}

fn run(path: &Path, script: &str, wording: Wording) -> wasmtime::Result<()> {
    let mut context = WastContext::new(engine(), Async::No, |_| {});
    context.ignore_error_messages(wording == Wording::Ignored);
    context
        .generate_dwarf(false)
        .register_spectest(&SpectestConfig { use_shared_memory: true, suppress_prints: true })?;
    context.run_wast(path.to_str().unwrap(), script.as_bytes())
}

#[derive(Default)]
struct Script {
    text: String,
    modules: usize,
    assertions: usize,
}

fn lexer(script: &str) -> Lexer<'_> {
    let mut lexer = Lexer::new(script);
    lexer.allow_confusing_unicode(true);
    lexer
}

/// Replaces each valid module of a script by a binary one.
fn rewrite_script(script: &str, rewrite: impl Fn(&[u8], &[Invocation]) -> Vec<u8>) -> Script {
    let buffer = ParseBuffer::new_with_lexer(lexer(script)).unwrap();
    let (mut output, mut copied) = (Script::default(), 0);
    let Ok(Wast { directives }) = parser::parse(&buffer) else {
        return rewrite_legacy_script(script, rewrite);
    };
    let mut directives = directives.into_iter();
    while let Some(directive) = directives.next() {
        let is_definition = matches!(directive, WastDirective::ModuleDefinition(_));
        let is_assertion = script[directive.span().offset()..].starts_with("assert_");
        output.assertions += usize::from(is_assertion);
        let mut module = match directive {
            WastDirective::Module(module) | WastDirective::ModuleDefinition(module) => module,
            WastDirective::AssertUnlinkable { module, .. }
            | WastDirective::AssertTrap { exec: WastExecute::Wat(module), .. } => {
                QuoteWat::Wat(module)
            }
            _ => continue,
        };
        let name = if let QuoteWat::Wat(Wat::Module(module)) = &module {
            module.id.map(|id| format!("$\"{}\"", id.name()))
        } else {
            None
        };
        let span = enclosing_list(script, module.span().offset());
        let wasm = rewrite(&module.encode().unwrap(), &invocations(directives.as_slice()));
        assert_valid(&wasm);

        output.text += &script[copied..span.start];
        let definition = if is_definition { "definition" } else { "" };
        write!(output.text, "(module {definition} {} binary \"", name.unwrap_or_default()).unwrap();
        wasm.iter().for_each(|byte| write!(output.text, "\\{byte:02x}").unwrap());
        output.text += "\")";
        copied = span.end;
        output.modules += 1;
    }
    output.text += &script[copied..];
    output
}

/// `wast` does not read the folded form of the legacy exception instructions, but wabt does.
fn rewrite_legacy_script(
    script: &str,
    rewrite: impl Fn(&[u8], &[Invocation]) -> Vec<u8>,
) -> Script {
    let folder = crate::support::Folder::with("script.wast", script);
    crate::support::Output::of(
        &mut folder
            .program("wast2json", &["--enable-exceptions", "--enable-tail-call", "script.wast"]),
    )
    .succeeded();
    let commands: serde_json::Value = serde_json::from_slice(&folder.read("script.json")).unwrap();
    let modules = commands["commands"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|command| command["type"] == "module");
    let modules = modules
        .map(|module| {
            assert_valid(&rewrite(&folder.read(module["filename"].as_str().unwrap()), &[]))
        })
        .count();
    Script { modules, ..Script::default() }
}

/// Returns the list whose head is at `offset`, or the whole script if it is one bare module.
fn enclosing_list(script: &str, offset: usize) -> std::ops::Range<usize> {
    let lexer = lexer(script);
    let mut open = Vec::new();
    for token in lexer.iter(0).map(Result::unwrap).take_while(|token| token.offset < offset) {
        match token.kind {
            TokenKind::LParen => open.push(token.offset),
            TokenKind::RParen => _ = open.pop(),
            _ => {}
        }
    }
    let Some(start) = open.pop() else { return 0..script.len() };
    let mut depth = 0;
    let closing = lexer.iter(start).map(Result::unwrap).find(|token| {
        depth +=
            i32::from(token.kind == TokenKind::LParen) - i32::from(token.kind == TokenKind::RParen);
        depth == 0
    });
    start..closing.unwrap().offset + 1
}
