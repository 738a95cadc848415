//! Runs the specification's scripts with every module instrumented, in wasmtime's own runner.

use crate::support::{assert_valid, engine, files_in, required_folder};
use std::fmt::Write;
use std::path::Path;
use wasm_tally_instrument::{Options, Placement, Storage, instrument};
use wasmtime_wast::{Async, SpectestConfig, WastContext};
use wast::lexer::{Lexer, TokenKind};
use wast::parser::{self, ParseBuffer};
use wast::{QuoteWat, Wast, WastDirective, WastExecute, Wat};

#[test]
#[ignore = "needs the specification's tests"]
fn spec_scripts_pass_with_every_module_instrumented() {
    let variants = [
        Options::new(),
        Options::new().placement(Placement::Direct),
        Options::new().storage(Storage::Globals),
    ];
    check_scripts(&variants, |wasm, options| instrument(wasm, options).unwrap().into_wasm());
}

/// Runs each script that wasmtime passes untouched with its modules rewritten, once for each of
/// `variants`. The other scripts' modules are only rewritten and validated.
pub fn check_scripts<V>(variants: &[V], rewrite: impl Fn(&[u8], &V) -> Vec<u8>) {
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
            let rewritten = rewrite_script(&script, |wasm| rewrite(wasm, variant));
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
fn rewrite_script(script: &str, rewrite: impl Fn(&[u8]) -> Vec<u8>) -> Script {
    let buffer = ParseBuffer::new_with_lexer(lexer(script)).unwrap();
    let (mut output, mut copied) = (Script::default(), 0);
    let Ok(Wast { directives }) = parser::parse(&buffer) else {
        return rewrite_legacy_script(script, rewrite);
    };
    for directive in directives {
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
        let wasm = rewrite(&module.encode().unwrap());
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
fn rewrite_legacy_script(script: &str, rewrite: impl Fn(&[u8]) -> Vec<u8>) -> Script {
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
        .map(|module| assert_valid(&rewrite(&folder.read(module["filename"].as_str().unwrap()))))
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
