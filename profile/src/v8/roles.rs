//! What each frame of a V8 profile is to one module.

use super::file::{CallFrame, CpuProfile};
use crate::{FunctionIndex, ModuleIndex, Plan, Side};
use std::collections::{HashMap, HashSet};
use wasmparser::{KnownCustom, Name, Parser, Payload};

pub(super) const TAGGED_URL: &str = "wasm://wasm/tally-";
/// Bun gives a frame no URL or offset. Its name has this between the module's, and the function's or its index.
const BUN_FRAME: &str = ".wasm-function[";

/// Returns the module name by which a recording finds the module in V8's profiles. Without one, V8
/// gives all large modules of one length the same URL.
pub fn module_tag(plan: &Plan) -> String {
    format!("tally-{:016x}", plan.modules().next().map_or(0, |module| module.id))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// A function of the module, which may be one of the probes' helpers.
    Own(FunctionIndex),
    /// A function of another module of the recording, by its position among those.
    Recorded(usize, FunctionIndex),
    Other(Side),
    /// The root, or a thread with nothing to do.
    Idle,
}

pub(super) struct Roles {
    url: String,
    by_body: HashMap<i64, FunctionIndex>,
    /// By what Bun calls each function. Those that share a name have none.
    by_label: HashMap<String, Option<FunctionIndex>>,
}

impl Roles {
    pub fn new(plan: &Plan) -> Self {
        let imports = plan.module(ModuleIndex(0)).map_or(0, |module| module.imports.len());
        let bodies = (imports as u32..).map(FunctionIndex).map_while(|function| {
            Some((plan.body(ModuleIndex(0), function)?.range().start as i64, function))
        });
        let (tag, by_body) = (module_tag(plan), HashMap::from_iter(bodies));
        let (names, mut by_label) = (function_names(plan.wasm()), HashMap::new());
        for &function in by_body.values() {
            let name = names.get(&function.0).map_or(function.0.to_string(), |&name| name.into());
            let entry = by_label.entry(format!("{tag}{BUN_FRAME}{name}]"));
            entry.and_modify(|known| *known = None).or_insert(Some(function));
        }
        Self { url: format!("wasm://wasm/{tag}"), by_body, by_label }
    }

    /// Returns the function of this module that a frame is, going by the module's tag alone.
    fn find_tagged(&self, frame: &CallFrame) -> Option<FunctionIndex> {
        let is_own = frame.url.starts_with(&self.url) && is_wasm(frame);
        let by_body = self.by_body.get(&frame.column_number).copied().filter(|_| is_own);
        by_body.or_else(|| self.find_labelled(frame))
    }

    fn find_labelled(&self, frame: &CallFrame) -> Option<FunctionIndex> {
        *self.by_label.get(&frame.function_name)?
    }

    /// Returns the role of each node, given the `others` of the recording.
    pub fn of_nodes(&self, profile: &CpuProfile, others: &[Self]) -> Vec<Role> {
        let frames = profile.nodes.iter().map(|node| &node.call_frame);
        let script = |frame: &CallFrame| (frame.script_id.to_string(), frame.url.clone());
        // A module without a tag is known by all its frames being at our bodies.
        let foreign: HashSet<_> = frames
            .clone()
            .filter(|frame| is_wasm(frame) && !self.by_body.contains_key(&frame.column_number))
            .map(script)
            .collect();
        let is_own = |frame: &CallFrame| match frame.url.starts_with(TAGGED_URL) {
            true => frame.url.starts_with(&self.url),
            false => !foreign.contains(&script(frame)),
        };
        let role = |frame: &CallFrame| match self.by_body.get(&frame.column_number) {
            _ if let Some(function) = self.find_labelled(frame) => Role::Own(function),
            Some(&function) if is_wasm(frame) && is_own(frame) => Role::Own(function),
            // Only this module's crossings are counted, and so only their time can be checked.
            _ if is_crossing(frame) && frame.url.starts_with(TAGGED_URL) && !is_own(frame) => {
                Role::Other(Side::OtherWasm)
            }
            _ => {
                let recorded = |(at, other): (usize, &Self)| {
                    Some(Role::Recorded(at, other.find_tagged(frame)?))
                };
                others.iter().enumerate().find_map(recorded).unwrap_or_else(|| other_role(frame))
            }
        };
        frames.map(role).collect()
    }
}

/// Returns them as the name section has them.
fn function_names(wasm: &[u8]) -> HashMap<u32, &str> {
    let mut names = HashMap::new();
    for payload in Parser::new(0).parse_all(wasm).map_while(Result::ok) {
        if let Payload::CustomSection(section) = payload
            && let KnownCustom::Name(subsections) = section.as_known()
        {
            for subsection in subsections.into_iter().map_while(Result::ok) {
                let Name::Function(functions) = subsection else { continue };
                let functions = functions.into_iter().map_while(Result::ok);
                names.extend(functions.map(|each| (each.index, each.name)));
            }
        }
    }
    names
}

fn is_crossing(frame: &CallFrame) -> bool {
    let name = frame.function_name.to_lowercase().replace('-', "");
    ["jstowasm", "wasmtojs", "genericjstowasm", "wasmstub"]
        .iter()
        .any(|start| name.starts_with(start))
}

pub(super) fn is_wasm(frame: &CallFrame) -> bool {
    let path = frame.url.split(['?', '#']).next().unwrap_or_default();
    let has_url = frame.url.starts_with("wasm://") || path.ends_with(".wasm");
    (has_url || frame.function_name.contains(BUN_FRAME)) && !is_crossing(frame)
}

fn other_role(frame: &CallFrame) -> Role {
    let file = frame.url.rsplit(['/', '\\']).next().unwrap_or_default();
    Role::Other(match (frame.function_name.as_str(), file) {
        // `wait` is that of `Atomics`.
        ("(root)" | "(idle)" | "wait", "") => return Role::Idle,
        ("(program)" | "(garbage collector)", "") => Side::Engine,
        _ if is_crossing(frame) => Side::Crossings,
        _ if is_wasm(frame) => Side::OtherWasm,
        // A bundler may have moved the wrappers into a file of its own.
        ("watchedCall" | "watchedImport" | "watchedLongImport", _)
        | (_, "wasm-tally.mjs" | "wasm-tally.cjs" | "wasm-tally.js") => Side::Profiler,
        _ => Side::JavaScript,
    })
}
