//! Instruments one core module.

use super::body::{self, Context};
use super::exports;
use super::survey::{Survey, survey};
use crate::allocator::Allocators;
use crate::edit::{BodyEditor, EditedBody, ModuleWriter, branch_hints, update_custom_section};
use crate::emit::{Additions, Cells, Incrementer, Locals, MAX_MEMORIES};
use crate::inlined_calls::InlinedCalls;
use crate::marks::Marks;
use crate::matching::names_of;
use crate::probes::{self, Probe};
use crate::shortcuts::{CallShortcuts, Shortcut};
use crate::validate::Outline;
use crate::{Error, Exports, Options};
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use wasm_tally_module::go::GoProgram;
use wasm_tally_module::{CoreModule, ModuleIndex};
use wasm_tally_plan::{Layout, ModulePlan, PLAN_SECTION, Parts, Source, Storage, code_checksum};
use wasm_tally_profile::SavedProfile;

/// A core module to instrument.
pub(super) struct Job<'a> {
    pub module: &'a CoreModule<'a>,
    pub options: &'a Options,
    pub guide: Option<&'a SavedProfile>,
    pub source: &'a Source,
    /// Which of how many it is.
    pub position: (ModuleIndex, u32),
    pub allocators: &'a Allocators,
    pub is_concurrent: bool,
    pub links_paths: bool,
    pub inlined_calls: &'a InlinedCalls,
    pub marks: &'a Marks<'a>,
}

impl Job<'_> {
    pub fn rewrite(
        &self,
        outline: Outline,
        warnings: &mut Vec<String>,
    ) -> Result<(Vec<u8>, Parts), Error> {
        let Self {
            module, options, guide, position: (index, _), allocators, is_concurrent, ..
        } = *self;
        let go = GoProgram::of(module);
        let storage = self.storage(go.is_some(), warnings);
        let shortcuts = CallShortcuts::find(module, options, &self.marks.functions());
        let subject = probes::Module {
            shortcuts: &shortcuts,
            core: module,
            index,
            types: &outline.types,
            options,
            guide,
            storage,
            allocators,
            is_concurrent,
            links_paths: self.links_paths,
            inlined_calls: self.inlined_calls,
            go: go.as_ref(),
            marks: self.marks,
        };
        let mut probes = probes::enabled(&subject);
        let mut surveys: Vec<Survey> = (outline.functions.into_par_iter().enumerate())
            .map_init(Default::default, |allocations, (position, function)| {
                survey(module, position, function, &probes, allocations)
            })
            .collect::<Result<_, _>>()?;

        let mut layout = Layout::default();
        let (sparse, dense): (Vec<_>, Vec<_>) =
            probes.iter_mut().partition(|probe| probe.is_sparse());
        dense.into_iter().chain(sparse).try_for_each(|probe| probe.lay_out(&mut layout))?;
        let mut additions = Additions::new(module);
        let cells = Cells::append(&mut additions, &layout, storage)?;
        probes.iter_mut().for_each(|probe| probe.append(&mut additions, cells));
        let bodies = rewrite_bodies(&subject, &probes, &mut surveys, &mut additions, cells)?;

        let mut parts = Parts::default();
        probes.into_iter().for_each(|probe| probe.finish(&mut parts));
        let id = self.id(&parts, storage);
        exports::append(&mut additions, module, self.exports(), cells, (id, layout.cells()));
        let code: Vec<&[u8]> = bodies.iter().map(|body| body.code.as_slice()).collect();
        let (hints, appendix) = (branch_hints(module, &bodies), additions.finish());
        let write = || {
            ModuleWriter::write(module, &code, &appendix, hints.as_deref(), |section| {
                update_custom_section(section, module, &bodies)
            })
        };
        let (writer, (imports, names)) =
            rayon::join(write, || names_of(module, index, &options.symbols));
        let writer = writer?;
        let keep_splices = || {
            surveys
                .iter_mut()
                .zip(bodies)
                .for_each(|(survey, body)| survey.plan.set_splices(body.splices));
        };
        let (code_checksum, ()) = rayon::join(|| code_checksum(writer.contents()), keep_splices);

        let plan = ModulePlan {
            id,
            code_checksum,
            source: self.source.clone(),
            position: self.position,
            kinds: options.kinds,
            storage,
            cells: layout.cells(),
            has_tail_calls: surveys.iter().any(|survey| survey.has_tail_calls),
            imports,
            functions: surveys
                .into_iter()
                .zip(names)
                .map(|(survey, name)| survey.plan.named(name))
                .collect(),
            parts,
        };
        warnings.extend(
            plan.indexed_functions().filter_map(|(index, function)| function.warning(index)),
        );
        Ok((writer.finish_with(PLAN_SECTION, |bytes| plan.encode_onto(bytes)), plan.parts))
    }

    /// A Go module has cells even if nothing is counted, since a sampler reads its stack from them.
    fn storage(&self, is_go: bool, warnings: &mut Vec<String>) -> Storage {
        let asked = self.options.storage;
        if self.options.kinds.is_empty() && self.options.thresholds.is_none() && !is_go {
            Storage::Globals
        } else if asked == Storage::Memory && self.module.memory_count >= MAX_MEMORIES {
            warnings.push(format!("the counters are kept in globals, because the module already has {MAX_MEMORIES} memories"));
            Storage::Globals
        } else {
            asked
        }
    }

    /// No loader sees the exports of a module inside a component.
    fn exports(&self) -> Exports {
        match self.options.host {
            Some(_) => Exports::Functions,
            None if self.module.range.start > 0 => Exports::Objects,
            None => self.options.exports,
        }
    }

    /// Hashes all that gives the cells their meaning.
    fn id(&self, parts: &Parts, storage: Storage) -> u64 {
        let file = (&self.source.sha256, self.position);
        let settings =
            (env!("CARGO_PKG_VERSION"), file, self.options.kinds, storage, self.exports());
        let hasher =
            Sha256::new_with_prefix(format!("{settings:?}")).chain_update(parts.fingerprint());
        u64::from_le_bytes(*hasher.finalize().first_chunk().expect("a digest has 32 bytes"))
    }
}

/// The second pass. A function that cannot take its probes is left alone, and its plan says why.
fn rewrite_bodies(
    &probes::Module { core: module, options, .. }: &probes::Module<'_>,
    probes: &[Box<dyn Probe + '_>],
    surveys: &mut [Survey],
    additions: &mut Additions<'_>,
    cells: Cells,
) -> Result<Vec<EditedBody>, Error> {
    let most_locals = surveys.iter().map(|survey| survey.locals).max().unwrap_or(0);
    let block_types = surveys.iter().flat_map(|survey| &survey.block_types);
    let has_deep_loops = surveys.iter().any(|survey| survey.has_deep_loops);
    let context = Context {
        module,
        probes,
        cells,
        spare_words: Locals::append_spare_words(additions, most_locals),
        block_types: block_types.map(|ty| (ty.clone(), additions.signature(ty))).collect(),
        unrolls: Shortcut::Unrolling.is_allowed(options),
        adder: has_deep_loops.then(|| Incrementer::append_adder(additions, cells)),
    };
    let rewrite = |(position, survey): (usize, &mut Survey)| {
        Ok(body::rewrite(&context, position, survey)?.unwrap_or_else(|why| {
            survey.plan.left_alone = Some(why.to_owned());
            BodyEditor::new(module.file, module.bodies[position].clone()).finish()
        }))
    };
    surveys.par_iter_mut().enumerate().map(rewrite).collect()
}
