//! Turns counts into hints, and puts them into a module.

use super::facts::{Fact, Spot, Spots, Work, is_rare};
use super::job::Job;
use super::summary::Summary;
use crate::edit::metadata::{self, Items};
use std::collections::HashMap;
use wasm_encoder::{CustomSection, Encode, Section, SectionId};
use wasm_tally_module::{CoreModule, Offset};

/// A branch must have run this often to be judged.
const LEAST_BRANCH_RUNS: f64 = 100.0;
/// A function with less of all instructions is not worth an engine's best compiler.
const HOT_FUNCTION_SHARE: f64 = 1e-4;
const RUNS_ONCE: u8 = 127;

#[derive(Clone, Copy, PartialEq)]
enum Hint {
    Branch,
    CallTargets,
    Frequency,
    Priority,
}

/// What the profile says about a hint: nothing, that there should be none, or its payload.
type Verdict = Option<Option<Vec<u8>>>;

pub(super) fn is_known_section(name: &str) -> bool {
    Hint::ALL.iter().any(|hint| hint.section() == name)
}

impl Hint {
    const ALL: [Self; 4] = [Self::Branch, Self::CallTargets, Self::Frequency, Self::Priority];

    fn section(self) -> &'static str {
        match self {
            Self::Branch => metadata::BRANCH_HINT,
            Self::CallTargets => "metadata.code.call_targets",
            Self::Frequency => "metadata.code.instr_freq",
            Self::Priority => metadata::PRIORITY,
        }
    }

    fn judge(self, fact: Option<&Fact>, work: Work, total: f64) -> Verdict {
        match (self, fact) {
            (Self::Branch, Some(&Fact::Branch { taken, not_taken, is_gateway })) => {
                let is_biased = is_rare(taken.min(not_taken), taken + not_taken) && !is_gateway;
                let hint = is_biased.then(|| vec![u8::from(taken > not_taken)]);
                (taken + not_taken >= LEAST_BRANCH_RUNS).then_some(hint)
            }
            (Self::CallTargets, Some(Fact::Runs { count, targets })) if !targets.is_empty() => {
                let mut payload = Vec::new();
                for (function, calls) in targets {
                    if let percent @ 1.. = (100.0 * calls / count) as u32 {
                        [function.0, percent].iter().for_each(|number| number.encode(&mut payload));
                    }
                }
                Some(Some(payload).filter(|payload| !payload.is_empty()))
            }
            (Self::Frequency, Some(Fact::Runs { count, .. })) if work.entries > 0.0 => {
                Some(Some(vec![
                    ((count / work.entries).log2().floor() + 32.0).clamp(1.0, 64.0) as u8
                ]))
            }
            (Self::Priority, _) if work.entries > 0.0 => {
                let share = work.instructions / total;
                let hotness = match work.entries {
                    _ if share >= HOT_FUNCTION_SHARE => Some(-share.log2() as u8),
                    1.0 => Some(RUNS_ONCE),
                    _ => None,
                };
                // Whatever ran is needed, and a profile does not know in which order.
                Some(Some([0].into_iter().chain(hotness).collect()))
            }
            _ => None,
        }
    }
}

/// Returns the `restructured` module, or else the job's, with hints at its `spots`. Where the
/// profile has nothing to say, the original's hints stay.
pub(super) fn write(
    job: &Job<'_>,
    restructured: Option<&CoreModule<'_>>,
    spots: &[Spots],
    summary: &mut Summary,
) -> Vec<u8> {
    let module = restructured.unwrap_or(job.module);
    let mut sections = Vec::new();
    for hint in Hint::ALL {
        let (is_wanted, given) = match hint {
            Hint::Branch => (job.options.branch_hints, &mut summary.branch_hints),
            _ => (job.options.draft_hints, &mut summary.draft_hints),
        };
        let old = original_hints(job.module, hint.section());
        let mut items = Items::new();
        for (number, (spots, &work)) in spots.iter().zip(&job.facts.work).enumerate() {
            let origin = Some(Offset::at(job.module.bodies[number].start));
            let whole_function = [Spot { position: 0, origin, fact: None }];
            let spots = if hint == Hint::Priority { &whole_function[..] } else { spots };
            let function = module.imported_function_count() + number as u32;
            items.extend(spots.iter().filter_map(|spot| {
                let verdict =
                    hint.judge(spot.fact.as_ref(), work, job.facts.total).filter(|_| is_wanted);
                *given += usize::from(matches!(verdict, Some(Some(_))));
                let payload = verdict.unwrap_or_else(|| old.get(&spot.origin?).cloned());
                Some(((function, spot.position), payload?))
            }));
        }
        if !items.is_empty() {
            let data = metadata::encode(hint.section(), &items);
            CustomSection { name: hint.section().into(), data: data.into() }
                .append_to(&mut sections);
        }
    }

    let wasm = with_hints(module, &sections, |_| false);
    if wasm == module.file[module.range.clone()] && !job.is_in_component {
        return wasm;
    }
    for name in module.custom_sections().map(|section| section.name()) {
        if depends_on_file_layout(name) {
            summary.note(&format!(
                "the section {name} is dropped, because the code has moved in the file"
            ));
        }
    }
    with_hints(module, &sections, depends_on_file_layout)
}

/// A source map has offsets in the file, and a linker's sections number the others.
fn depends_on_file_layout(name: &str) -> bool {
    matches!(name, "sourceMappingURL" | "linking") || name.starts_with("reloc.")
}

/// Returns the payloads of the section called `name`, by offset in the file.
fn original_hints(module: &CoreModule<'_>, name: &str) -> HashMap<Offset, Vec<u8>> {
    let items =
        module.custom_section(name).and_then(|section| metadata::decode(name, section.data()));
    let place = |((function, position), payload): ((u32, u32), _)| {
        let body =
            module.bodies.get(function.checked_sub(module.imported_function_count())? as usize)?;
        Some((Offset::at(body.clone().nth(position as usize)?), payload))
    };
    items.into_iter().flatten().filter_map(place).collect()
}

/// Copies the module's bytes, with `hints` in place of its own, before the code as engines need.
fn with_hints(module: &CoreModule<'_>, hints: &[u8], drops: fn(&str) -> bool) -> Vec<u8> {
    let mut wasm = wasm_encoder::Module::HEADER.to_vec();
    for section in &module.sections {
        if section.id == SectionId::Code as u8 {
            wasm.extend_from_slice(hints);
        }
        let name = section.custom.as_ref().map_or("", |custom| custom.name());
        if !is_known_section(name) && !drops(name) {
            wasm.extend_from_slice(&module.file[section.range.clone()]);
        }
    }
    wasm
}
