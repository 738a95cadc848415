//! Instruments one core module.

use super::additions::{Additions, MAX_MEMORIES};
use super::body::{self, Context};
use super::interface;
use super::layout::lay_out;
use super::survey::{Survey, survey};
use super::targets::Targets;
use crate::edit::{BodyEditor, EditedBody, ModuleWriter, branch_hints, update_custom_section};
use crate::matching::names_of;
use crate::validate::Outline;
use crate::{Error, Exports, Options};
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use wasm_tally_module::{CoreModule, FunctionIndex, ModuleIndex};
use wasm_tally_profile::internal::{Layout, ModulePlan, PLAN_SECTION, code_checksum};
use wasm_tally_profile::{EdgeProfile, SavedProfile, Source, Storage};

/// A core module to instrument.
pub(super) struct Job<'a> {
    pub module: &'a CoreModule<'a>,
    pub options: &'a Options,
    pub guide: Option<&'a SavedProfile>,
    pub source: &'a Source,
    /// Which of how many it is.
    pub position: (ModuleIndex, u32),
}

impl Job<'_> {
    pub fn rewrite(&self, outline: Outline, warnings: &mut Vec<String>) -> Result<Vec<u8>, Error> {
        let Self { module, options, .. } = *self;
        let mut surveys: Vec<Survey> = (outline.functions.into_par_iter().enumerate())
            .map_init(Default::default, |allocations, (position, function)| {
                let earlier = self.earlier_edges(FunctionIndex(function.index));
                survey(module, position, function, (options, earlier), allocations)
            })
            .collect::<Result<_, _>>()?;

        let targets = Targets::analyse(module, &outline.types, &surveys)?;
        let storage = self.storage(warnings);
        let layout = lay_out(&surveys, &targets, options, storage)?;
        let id = self.id(&surveys, &layout, storage);
        let mut additions = Additions::new(module);
        let support = additions.support(&surveys, &targets, &layout, storage, options)?;
        interface::export(&mut additions, module, self.exports(), &support, (id, &layout));

        let context =
            Context { module, options, layout: &layout, targets: &targets, support: &support };
        let bodies = rewrite_bodies(&context, &mut surveys)?;
        let code: Vec<&[u8]> = bodies.iter().map(|body| body.code.as_slice()).collect();
        let hints = branch_hints(module, &bodies);
        let writer =
            ModuleWriter::write(module, &code, &additions.finish(), hints.as_deref(), |section| {
                update_custom_section(section, module, &bodies)
            })?;
        for (survey, body) in surveys.iter_mut().zip(bodies) {
            survey.plan.set_splices(body.splices);
        }

        let (imports, names) = names_of(module, self.position.0, &options.symbols);
        let plan = ModulePlan {
            id,
            code_checksum: code_checksum(writer.contents()),
            source: self.source.clone(),
            position: self.position,
            kinds: options.kinds,
            placement: options.placement,
            storage,
            has_direct_hotness: options.direct_hotness,
            thresholds: options.thresholds,
            layout,
            targets: targets.map,
            arrive: support.arrival.map(|arrival| FunctionIndex(arrival.helper)),
            has_tail_calls: surveys.iter().any(|survey| survey.has_tail_calls),
            imports,
            functions: surveys
                .into_iter()
                .zip(names)
                .map(|(survey, name)| survey.plan.named(name))
                .collect(),
        };
        warnings.extend(
            plan.numbered_functions().filter_map(|(index, function, ..)| function.warning(index)),
        );
        Ok(writer.finish_with(PLAN_SECTION, |bytes| plan.encode_onto(bytes)))
    }

    fn earlier_edges(&self, function: FunctionIndex) -> Option<&EdgeProfile> {
        self.guide?.method(self.position.0, function).ok()?.edges()
    }

    fn storage(&self, warnings: &mut Vec<String>) -> Storage {
        let asked = self.options.storage;
        if self.options.kinds.is_empty() && self.options.thresholds.is_none() {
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
        if self.module.range.start > 0 { Exports::Objects } else { self.options.exports }
    }

    /// Hashes all that gives the cells their meaning.
    fn id(&self, surveys: &[Survey], layout: &Layout, storage: Storage) -> u64 {
        let Options { kinds, thresholds, .. } = self.options;
        let settings = (
            env!("CARGO_PKG_VERSION"),
            &self.source.sha256,
            self.position,
            kinds,
            thresholds,
            layout,
            storage,
            self.exports(),
        );
        let mut hasher = Sha256::new_with_prefix(format!("{settings:?}"));
        surveys.iter().for_each(|survey| hasher.update(survey.plan.packed_graph()));
        u64::from_le_bytes(*hasher.finalize().first_chunk().expect("a digest has 32 bytes"))
    }
}

/// The second pass. A function that cannot take its probes is left alone, and its plan says why.
fn rewrite_bodies(context: &Context<'_>, surveys: &mut [Survey]) -> Result<Vec<EditedBody>, Error> {
    let shares = surveys.iter().scan((Layout::FIRST_COUNTER, 0), |next, survey| {
        let (first_cell, first_site) = *next;
        *next = (first_cell + survey.plan.counters, first_site + survey.plan.sites);
        Some((first_cell, first_site))
    });
    let shares: Vec<_> = shares.collect();
    let rewrite = |(position, (survey, share)): (usize, (&mut Survey, _))| {
        Ok(body::rewrite(context, position, survey, share)?.unwrap_or_else(|why| {
            survey.plan.left_alone = Some(why.to_owned());
            BodyEditor::new(context.module.file, context.module.bodies[position].clone()).finish()
        }))
    };
    surveys.par_iter_mut().zip(shares).enumerate().map(rewrite).collect()
}
