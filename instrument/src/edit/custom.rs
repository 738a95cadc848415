//! Keeps custom sections true when code moves.

use super::EditedBody;
use wasm_encoder::Encode;
use wasm_tally_module::Offset;
use wasm_tally_module::internal::CoreModule;
use wasmparser::{BinaryReader, CustomSectionReader, FunctionBody, Operator};

/// Sections that give code offsets in ways that are not rewritten, or lead to files that do.
const STALE_NAMES: [&str; 4] = ["sourceMappingURL", "external_debug_info", "build_id", "linking"];
const STALE_PREFIXES: [&str; 2] = [".debug_", "reloc."];

/// Returns the data that `section` needs once the module's functions have `bodies`, or `None` if
/// it must go.
pub(crate) fn update_custom_section(
    section: &CustomSectionReader<'_>,
    module: &CoreModule<'_>,
    bodies: &[EditedBody],
) -> Option<Vec<u8>> {
    let (name, data) = (section.name(), section.data());
    let edits = Edits { module, bodies };
    if STALE_NAMES.contains(&name) || STALE_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
        None
    } else if name.starts_with("metadata.code.") {
        edits.move_metadata(data)
    } else if name == "name" {
        // A damaged name section was no truer before, and engines use what they can of it.
        Some(edits.move_label_names(data).unwrap_or_else(|| data.to_vec()))
    } else {
        Some(data.to_vec())
    }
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

    /// Moves each hint with its instruction.
    fn move_metadata(&self, data: &[u8]) -> Option<Vec<u8>> {
        renumber(data, |function| {
            let position = self.position(function);
            move |offset: u32| {
                let (old, new) = (&self.module.bodies[position?], &self.bodies[position?]);
                ((offset as usize) < old.len())
                    .then(|| new.splices.position(Offset::at(old.start + offset as usize)))
            }
        })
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
                let moved = renumber(subsection, |function| {
                    let numbers = self
                        .position(function)
                        .map(|position| label_numbers(&self.bodies[position]));
                    move |label: u32| numbers.as_ref()?.get(label as usize).copied()
                });
                moved?.encode(&mut output);
            } else {
                subsection.encode(&mut output);
            }
        }
        Some(output)
    }
}

/// Rewrites a list of functions, each with a list of numbered items, which is the shape of code
/// metadata and of label names alike. Items that get no new number are left out.
fn renumber<F: Fn(u32) -> Option<u32>>(
    data: &[u8],
    numbering: impl Fn(u32) -> F,
) -> Option<Vec<u8>> {
    let mut reader = BinaryReader::new(data, 0);
    let mut output = Vec::with_capacity(data.len());
    let functions = reader.read_var_u32().ok()?;
    functions.encode(&mut output);
    for _ in 0..functions {
        let function = reader.read_var_u32().ok()?;
        let new_number = numbering(function);
        let mut items = Vec::new();
        for _ in 0..reader.read_var_u32().ok()? {
            let (number, payload) = (reader.read_var_u32().ok()?, read_sized(&mut reader)?);
            items.extend(new_number(number).map(|number| (number, payload)));
        }
        function.encode(&mut output);
        items.len().encode(&mut output);
        for (number, payload) in items {
            number.encode(&mut output);
            payload.encode(&mut output);
        }
    }
    Some(output)
}

fn read_sized<'a>(reader: &mut BinaryReader<'a>) -> Option<&'a [u8]> {
    let size = reader.read_var_u32().ok()?;
    reader.read_bytes(size as usize).ok()
}

/// Returns the new number of each original label.
fn label_numbers(body: &EditedBody) -> Vec<u32> {
    use Operator::{Block, If, Loop, Try, TryTable};
    let operators = FunctionBody::new(BinaryReader::new(&body.code, 0)).get_operators_reader();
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
        let stands_for_br_if =
            matches!(operator, If { .. }) && body.splices.is_replacement(position);
        !(stands_for_br_if || body.splices.place(position).in_probe)
    };
    (0..).zip(labels).filter(|(_, label)| is_original(label)).map(|(number, _)| number).collect()
}
