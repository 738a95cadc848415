//! Keeps custom sections true when code moves.

use super::EditedBody;
use super::metadata::{self, BRANCH_HINT, Items, read_sized};
use wasm_encoder::Encode;
use wasm_tally_module::{CoreModule, Offset};
use wasm_tally_plan::SpliceMap;
use wasmparser::{BinaryReader, CustomSectionReader, FunctionBody, Operator};

/// Sections that give code offsets in ways that are not rewritten, or lead to files that do.
const STALE_NAMES: [&str; 4] = ["sourceMappingURL", "external_debug_info", "build_id", "linking"];
const STALE_PREFIXES: [&str; 2] = [".debug_", "reloc."];

pub(crate) fn is_stale_once_code_moves(name: &str) -> bool {
    STALE_NAMES.contains(&name) || STALE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Returns the data that `section` needs once the module's functions have `bodies`, or `None` if
/// it must go. [`branch_hints`] takes care of those.
pub(crate) fn update_custom_section(
    section: &CustomSectionReader<'_>,
    module: &CoreModule<'_>,
    bodies: &[EditedBody],
) -> Option<Vec<u8>> {
    let (name, data) = (section.name(), section.data());
    let edits = Edits { module, bodies };
    if is_stale_once_code_moves(name) || name == BRANCH_HINT {
        None
    } else if name.starts_with(metadata::PREFIX) {
        Some(metadata::encode(name, &edits.move_metadata(section)?))
    } else if name == "name" {
        // A damaged name section was no truer before, and engines use what they can of it.
        Some(edits.move_label_names(data).unwrap_or_else(|| data.to_vec()))
    } else {
        Some(data.to_vec())
    }
}

/// Returns the data of the one section that holds the module's branch hints and those of the edits.
pub(crate) fn branch_hints(module: &CoreModule<'_>, bodies: &[EditedBody]) -> Option<Vec<u8>> {
    let edits = Edits { module, bodies };
    let moved = module.custom_section(BRANCH_HINT).and_then(|section| edits.move_metadata(section));
    let mut hints = moved.unwrap_or_default();
    for (function, body) in (module.imported_function_count()..).zip(bodies) {
        let item = |&(position, is_likely): &(u32, bool)| {
            ((function, position), vec![u8::from(is_likely)])
        };
        hints.extend(body.hints.iter().map(item));
    }
    (!hints.is_empty()).then(|| metadata::encode(BRANCH_HINT, &hints))
}

struct Edits<'a> {
    module: &'a CoreModule<'a>,
    bodies: &'a [EditedBody],
}

impl Edits<'_> {
    /// Returns the position of a defined function among the bodies.
    fn position(&self, function: u32) -> Option<usize> {
        let position = function.checked_sub(self.module.imported_function_count())? as usize;
        (position < self.bodies.len()).then_some(position)
    }

    fn splices(&self, position: usize) -> SpliceMap {
        let start = Offset::at(self.module.bodies[position].start);
        SpliceMap::unpack(start, &self.bodies[position].splices).expect("the editor packed it")
    }

    /// Moves each hint with its instruction.
    fn move_metadata(&self, section: &CustomSectionReader<'_>) -> Option<Items> {
        Some(self.renumber(metadata::decode(section.name(), section.data())?, |position| {
            let splices = self.splices(position);
            move |offset| {
                let old = self.module.bodies[position].clone().nth(offset as usize)?;
                Some(splices.position(Offset::at(old)))
            }
        }))
    }

    /// Labels are numbered in the order of their instructions, and probes add some.
    fn move_label_names(&self, data: &[u8]) -> Option<Vec<u8>> {
        const LABELS: u8 = 3;
        let mut reader = BinaryReader::new(data, 0);
        let mut output = Vec::with_capacity(data.len());
        while !reader.eof() {
            let id = reader.read_u8().ok()?;
            let subsection = read_sized(&mut reader)?;
            output.push(id);
            if id == LABELS {
                let moved = self.renumber(metadata::decode("name", subsection)?, |position| {
                    let numbers =
                        label_numbers(&self.bodies[position].code, &self.splices(position));
                    move |label| numbers.get(label as usize).copied()
                });
                metadata::encode("name", &moved).encode(&mut output);
            } else {
                subsection.encode(&mut output);
            }
        }
        Some(output)
    }

    /// Numbers the items of each body by the `numbering` for its position. One that gets no number
    /// is left out.
    fn renumber<N>(&self, items: Items, numbering: impl Fn(usize) -> N) -> Items
    where
        N: Fn(u32) -> Option<u32>,
    {
        let items: Vec<_> = items.into_iter().collect();
        let mut moved = Items::new();
        for items in items.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            let ((function, _), _) = items[0];
            let Some(number) = self.position(function).map(&numbering) else { continue };
            moved.extend(items.iter().filter_map(|((_, old), payload)| {
                Some(((function, number(*old)?), payload.clone()))
            }));
        }
        moved
    }
}

/// Returns the new number of each original label.
fn label_numbers(code: &[u8], splices: &SpliceMap) -> Vec<u32> {
    use Operator::{Block, If, Loop, Try, TryTable};
    let operators = FunctionBody::new(BinaryReader::new(code, 0)).get_operators_reader();
    let labels = (operators.into_iter())
        .flat_map(|operators| operators.into_iter_with_offsets().map_while(Result::ok))
        .filter(|(operator, _)| {
            matches!(
                operator,
                Block { .. } | Loop { .. } | If { .. } | Try { .. } | TryTable { .. }
            )
        });
    // A probe's own labels are new, and so is an `if` that stands for a `br_if`.
    let is_original = |(operator, position): &(Operator<'_>, usize)| {
        let position = *position as u32;
        let stands_for_br_if = matches!(operator, If { .. }) && splices.is_replacement(position);
        !(stands_for_br_if || splices.place(position).in_probe)
    };
    (0..).zip(labels).filter(|(_, label)| is_original(label)).map(|(number, _)| number).collect()
}
