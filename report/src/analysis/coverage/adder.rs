//! Adds the counts of one profile, function by function.

use super::generated::is_generated;
use super::{Coverage, FileCoverage};
use crate::analysis::original::OriginalFile;
use crate::analysis::{GoCode, Placed, lines_of};
use crate::{Error, Original};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use wasm_tally_module::{EdgeKind, FlowGraph, demangle};
use wasm_tally_profile::Counts;
use wasm_tally_profile::{InlinedId, MethodProfile, Offset};

pub(super) struct Adder<'a, 'o> {
    pub coverage: &'a mut Coverage,
    pub original: &'a Original<'o>,
    pub binary: &'a OriginalFile<'o>,
    /// What [`Coverage::admit`] said, which asks the file system.
    pub paths: HashMap<String, Option<PathBuf>>,
    pub go: GoCode<'a>,
    pub is_validated: bool,
    /// Where the counts go while they are those of a span.
    pub of_span: Option<HashMap<PathBuf, FileCoverage>>,
}

impl Adder<'_, '_> {
    /// Adds the lines that the spans of one name ran, as a profile of those alone would have them.
    pub fn add_span(&mut self, name: &str, methods: &[MethodProfile]) -> Result<(), Error> {
        self.of_span = Some(HashMap::new());
        methods.iter().try_for_each(|method| self.add(method).map(drop))?;
        for (path, file) in self.of_span.take().into_iter().flatten() {
            let ran =
                BTreeMap::from_iter(file.completed().lines.into_iter().filter(|line| line.1 > 0));
            if let Some(whole) = self.coverage.files.get_mut(&path).filter(|_| !ran.is_empty()) {
                whole.spans.entry(name.to_owned()).or_default().accumulate(&ran);
            }
        }
        Ok(())
    }

    /// Tells whether it has code of any file that is kept.
    pub fn add(&mut self, method: &MethodProfile) -> Result<bool, Error> {
        let (original, debug) = (self.original, &self.binary.debug);
        let is_kept =
            debug.find_spans(method.body()).iter().any(|span| self.file(span.file).is_some());
        let Some(body) = original.body(method).filter(|_| is_kept) else { return Ok(false) };
        if !std::mem::replace(&mut self.is_validated, true) {
            self.binary.validate()?;
        }
        // The profile has no graph for a function that never ran.
        let graph = FlowGraph::of(&body)?;
        let mut counts: Vec<u64> =
            method.edges().iter().flat_map(|edges| edges.edges()).map(|edge| edge.1).collect();
        counts.resize(graph.edges.len(), 0);

        // Go's tables miss many inlined copies, so one that did not run says nothing of its lines.
        let is_go = self.go.has(method);
        let home = original.home_of(method);
        let hides_generated = !self.coverage.filter.keeps_libraries();
        let is_shim = hides_generated
            && home
                .as_ref()
                .is_some_and(|home| is_generated(original, &method.name(), &home.file, home.line));
        // The user's own function may be inlined into a generated one, and the other way round.
        let is_in_shim = |offset: Offset| match original.instances_at(method.id(), offset).last() {
            _ if !hides_generated => false,
            Some(instance) => is_inlined_generated(original, instance.function),
            None => is_shim,
        };
        let place = |(offset, is_counted)| {
            let (copy, line) = original.place_of(method.module(), offset)?;
            let is_unsure = is_go
                && copy != 0
                && method.edges().is_none_or(|edges| edges.count_at(offset) == 0);
            (!is_unsure && !is_in_shim(offset)).then_some(Placed {
                offset,
                is_counted,
                line: line?,
                copy,
            })
        };
        for (line, code) in
            lines_of(original, method, original.operators(method).into_iter().filter_map(place))
        {
            let can_run = code.operators.iter().any(|&at| graph.find_block(at).is_some());
            if let Some((count, file)) =
                code.count.filter(|_| can_run).zip(self.file(&original.path(line.file)))
            {
                file.lines.entry(line.number).or_default().accumulate(&count);
            }
        }
        if let Some(home) = home.filter(|_| !is_shim)
            && let Some(file) = self.file(&home.file)
        {
            let last = Offset(method.body().end.0.saturating_sub(1));
            let number = |name: &str| debug.number_closure(name, last, None);
            let (key, calls) = (
                (home.line, number(&method.name())),
                counts[0].saturating_sub(method.resumptions().unwrap_or(0)),
            );
            file.aliases
                .extend(home.function.map(|symbol| (number(&demangle(&symbol)), key.clone())));
            file.functions.entry(key).or_default().accumulate(&calls);
        }
        self.add_inlined(method, &graph);
        let mut left_out = self.go.conventions(method, graph.blocks.iter());
        left_out
            .extend(graph.blocks.iter().map(|block| block.last).filter(|&last| is_in_shim(last)));
        self.add_branches(&graph, &counts, &left_out);
        Ok(true)
    }

    /// Counts each inlined copy of a function as entered as often as its first instruction that ran.
    fn add_inlined(&mut self, method: &MethodProfile, graph: &FlowGraph) {
        let (original, debug, mut copies) = (self.original, &self.binary.debug, HashMap::new());
        for (offset, is_counted) in original.operators(method) {
            if (is_counted || original.is_exit(method.module(), offset))
                && graph.find_block(offset).is_some()
            {
                let runs = method.edges().map_or(0, |edges| edges.count_at(offset));
                for instance in &*original.instances_at(method.id(), offset) {
                    let (entries, _) =
                        copies.entry((instance.function, instance.scope)).or_insert((0, offset));
                    *entries = if *entries == 0 { runs } else { *entries };
                }
            }
        }
        copies.retain(|_, (entries, _)| *entries > 0 || !self.go.has(method));
        if !self.coverage.filter.keeps_libraries() {
            copies.retain(|&(id, _), _| !is_inlined_generated(original, id));
        }
        for ((id, scope), (entries, offset)) in copies {
            let function = original.inlined(id);
            if let Some(home) = function.home
                && let Some(file) = self.file(&original.path(home.file))
            {
                let name = debug.number_closure(&function.name, offset, Some(scope));
                file.inlined.entry((home.number, name)).or_default().accumulate(&entries);
            }
        }
    }

    /// Numbers a line's branches afresh in each inlined copy of it, so that the copies add up.
    fn add_branches(&mut self, graph: &FlowGraph, mut counts: &[u64], left_out: &HashSet<Offset>) {
        let mut seen = HashMap::<_, u32>::new();
        for edges in graph.edges.chunk_by(|a, b| a.from == b.from) {
            let taken = counts.split_off(..edges.len()).unwrap_or_default();
            let is_choice = matches!(edges[0].kind, EdgeKind::Taken | EdgeKind::Case { .. });
            let Some(block) = edges[0].from.filter(|_| is_choice && edges.len() > 1) else {
                continue;
            };
            let last = graph.blocks[block as usize].last;
            if left_out.contains(&last) {
                continue;
            }
            let frames = self.binary.debug.find_frames(last);
            let Some((frame, inlined_at)) = frames.split_first() else { continue };
            let Some(file) = self.file(&frame.file).filter(|_| frame.line > 0) else { continue };
            let next =
                seen.entry((frame.file.clone(), frame.line, inlined_at.to_vec())).or_default();
            let arms = file.branches.entry((frame.line, *next)).or_default();
            *next += 1;
            arms.resize(arms.len().max(taken.len()), 0);
            arms.iter_mut().zip(taken).for_each(|(sum, &count)| sum.accumulate(&count));
        }
    }

    pub fn file(&mut self, file: &str) -> Option<&mut FileCoverage> {
        if !self.paths.contains_key(file) {
            self.paths.insert(file.to_owned(), self.coverage.admit(file, self.original));
        }
        let path = self.paths[file].as_ref()?;
        match &mut self.of_span {
            Some(files) => Some(files.entry(path.clone()).or_default()),
            None => self.coverage.files.get_mut(path),
        }
    }
}

fn is_inlined_generated(original: &Original<'_>, id: InlinedId) -> bool {
    let function = original.inlined(id);
    function.home.is_some_and(|home| {
        is_generated(original, &function.name, &original.path(home.file), home.number)
    })
}
