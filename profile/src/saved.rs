//! Applies a saved profile to a module, which may be a later build.

use crate::model::MethodCounts;
use crate::{
    CallSite, Error, FunctionIndex, Kinds, Loop, MethodProfile, ModuleIndex, Plan, Profile, Target,
    total,
};
use std::collections::HashMap;
use wasm_tally_module::{FlowGraph, Terminator, stable_name};
use wasm_tally_plan::FunctionPlan;

/// A saved profile, in the terms of the module that is to use it: its indices and its offsets.
///
/// A function gets the profile of the one with its name, if their control flow has the same
/// checksum. Branches, loops and calls correspond by their order, and call targets by name.
/// An index says nothing across builds, so there a function without a name gets no profile.
#[derive(Clone, Debug)]
pub struct SavedProfile {
    kinds: Kinds,
    methods: HashMap<(ModuleIndex, FunctionIndex), Result<MethodProfile, NoProfile>>,
}

/// What a profile is matched against in one core module.
#[derive(Clone, Copy)]
pub struct ModuleShape<'a> {
    /// Which module it is.
    pub index: ModuleIndex,
    /// The names of its imported functions.
    pub imports: &'a [String],
    /// The functions that it defines.
    pub functions: &'a [FunctionPlan],
}

/// Why a function gets no saved profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NoProfile {
    /// No kind is enabled for use, or the saved function has none of those that are.
    #[error("no kind of profile is enabled for it")]
    NotEnabled,
    /// The module does not define the function, or the profile has none of its name.
    #[error("the profile has no such function")]
    NotFound,
    /// The profile has several functions of its name and shape.
    #[error("several functions of the profile match it")]
    Ambiguous,
    /// Its control flow has changed since the profile was made.
    #[error("its control flow has changed: the checksum is {current:016x}, and was {saved:016x}")]
    #[non_exhaustive]
    ChecksumDiffers {
        /// The checksum in the profile.
        saved: u64,
        /// The checksum in the module.
        current: u64,
    },
}

impl SavedProfile {
    /// Applies those of `kinds` that `profile` has to the module of `plan`.
    ///
    /// # Errors
    ///
    /// Fails if the plan is damaged.
    pub fn new(profile: &Profile, kinds: Kinds, plan: &Plan) -> Result<Self, Error> {
        let modules = plan.modules().map(|module| ModuleShape {
            index: module.position.0,
            imports: &module.imports,
            functions: &module.functions,
        });
        Self::for_shapes(profile, kinds, &plan.source().sha256, modules)
    }

    /// Does the same for the `modules` of the binary with this hash, which need not be instrumented.
    ///
    /// # Errors
    ///
    /// Fails if a function's flow graph is damaged.
    pub fn for_shapes<'a>(
        profile: &Profile,
        kinds: Kinds,
        sha256: &str,
        modules: impl Iterator<Item = ModuleShape<'a>>,
    ) -> Result<Self, Error> {
        let own = profile.binaries().find(|(source, _)| source.sha256 == sha256);
        let (is_same_build, first) = (own.is_some(), own.map_or(0, |(_, modules)| modules.start.0));
        // The checksum vouches only for what lies on the flow graph.
        let movable = if is_same_build { Kinds::AVAILABLE } else { Kinds::ON_FLOW_GRAPH };
        let kinds = kinds.intersection(profile.kinds()).intersection(movable);
        let mut by_name = HashMap::<String, Vec<&MethodProfile>>::new();
        for method in profile.methods().filter(|method| !is_same_build && method.name.is_some()) {
            by_name
                .entry(method.symbol().map(stable_name).unwrap_or_default())
                .or_default()
                .push(method);
        }

        let mut methods = HashMap::new();
        for module in modules {
            let carrier = Carrier {
                profile,
                module,
                indices: (!is_same_build).then(|| indices_by_name(module)),
            };
            let indices = (module.imports.len() as u32..).map(FunctionIndex);
            for (index, function) in indices.zip(module.functions) {
                let namesakes = match is_same_build {
                    true => profile
                        .method(ModuleIndex(first + module.index.0), index)
                        .into_iter()
                        .collect(),
                    false => {
                        let name = function.name.as_deref().map(stable_name);
                        name.and_then(|name| by_name.get(&name)).cloned().unwrap_or_default()
                    }
                };
                let method = match choose(&namesakes, function, kinds) {
                    Ok(saved) => Ok(carrier.carry_over(saved, index, function, kinds)?),
                    Err(why) => Err(why),
                };
                methods.insert((module.index, index), method);
            }
        }
        Ok(Self { kinds, methods })
    }

    /// Returns the kinds that are available.
    pub fn kinds(&self) -> Kinds {
        self.kinds
    }

    /// Returns a function's profile.
    ///
    /// # Errors
    ///
    /// Says why it has none.
    pub fn method(
        &self,
        module: ModuleIndex,
        function: FunctionIndex,
    ) -> Result<&MethodProfile, NoProfile> {
        self.methods
            .get(&(module, function))
            .ok_or(NoProfile::NotFound)?
            .as_ref()
            .map_err(|why| *why)
    }
}

fn choose<'a>(
    namesakes: &[&'a MethodProfile],
    function: &FunctionPlan,
    kinds: Kinds,
) -> Result<&'a MethodProfile, NoProfile> {
    let first = namesakes.first().ok_or(NoProfile::NotFound)?;
    let mut unchanged: Vec<_> =
        namesakes.iter().filter(|method| method.checksum == function.checksum).collect();
    // Instances of one Rust generic differ only in the hash of their symbols.
    if unchanged.len() > 1 && unchanged.iter().any(|method| method.name == function.name) {
        unchanged.retain(|method| method.name == function.name);
    }
    match unchanged[..] {
        [] => Err(NoProfile::ChecksumDiffers { saved: first.checksum, current: function.checksum }),
        [method] if method.kinds.intersection(kinds).is_empty() => Err(NoProfile::NotEnabled),
        [method] => Ok(method),
        _ => Err(NoProfile::Ambiguous),
    }
}

/// Maps each symbol and each stable name to its function, or to `None` if several share it.
fn indices_by_name(module: ModuleShape<'_>) -> HashMap<String, Option<FunctionIndex>> {
    let symbols = module
        .imports
        .iter()
        .map(Some)
        .chain(module.functions.iter().map(|function| function.name.as_ref()));
    let mut indices = HashMap::new();
    for (index, symbol) in (0..).map(FunctionIndex).zip(symbols) {
        let names = symbol.map(|symbol| [symbol.clone(), stable_name(symbol)]);
        for name in names.into_iter().flatten() {
            let entry = indices.entry(name).or_insert(Some(index));
            *entry = entry.filter(|&first| first == index);
        }
    }
    indices
}

struct Carrier<'a> {
    profile: &'a Profile,
    module: ModuleShape<'a>,
    /// `None` if the profile is of this very build.
    indices: Option<HashMap<String, Option<FunctionIndex>>>,
}

impl Carrier<'_> {
    fn carry_over(
        &self,
        saved: &MethodProfile,
        index: FunctionIndex,
        function: &FunctionPlan,
        kinds: Kinds,
    ) -> Result<MethodProfile, Error> {
        let mut method = MethodProfile {
            module: self.module.index,
            index,
            kinds: saved.kinds.intersection(kinds),
            name: function.name.clone(),
            body: function.body,
            ..saved.clone()
        };
        if let (Some(counts), Some(indices)) = (&mut method.counts, &self.indices) {
            let find = |old| {
                let symbol = self.profile.symbol(saved.module, old)?;
                *indices.get(symbol).or_else(|| indices.get(&stable_name(symbol)))?
            };
            move_counts(counts, function.graph()?, find);
        }
        Ok(method)
    }
}

/// Gives `counts` the offsets of `graph`, and its targets the indices that `find` returns.
fn move_counts(
    counts: &mut MethodCounts,
    graph: FlowGraph,
    find: impl Fn(FunctionIndex) -> Option<FunctionIndex>,
) {
    let loops = graph.blocks.iter().filter(|block| block.terminator == Terminator::Loop);
    for (each, block) in counts.loops.iter_mut().flatten().zip(loops) {
        *each = Loop { offset: block.last, ..*each };
    }
    let calls = graph.blocks.iter().filter(|block| block.terminator.indirect_callee().is_some());
    for (site, block) in counts.sites.iter_mut().flatten().zip(calls) {
        let rows: Vec<_> = site
            .targets()
            .iter()
            .filter_map(|target| Some(Target { function: find(target.function)?, ..*target }))
            .collect();
        let lost = site.count() - total(rows.iter().map(|row| row.count));
        *site = CallSite::new(block.last, rows, lost, site.trapped());
    }
    if let Some(flow) = &mut counts.flow {
        flow.block_counts.resize(graph.blocks.len(), 0);
        flow.edge_counts.resize(graph.edges.len(), 0);
        // Where in a changed block a trap would now happen is not known.
        flow.cuts.clear();
        flow.graph = graph;
    }
}
