//! Instrumenting, from a file to a file.
//!
//! Each core module takes two parallel passes over its functions. The first validates a function,
//! builds its flow graph and shows it to each kind of probe. Once every function's needs are known,
//! cells and indices are handed out, and the second pass splices the probes in.

mod body;
mod exports;
mod landings;
mod module;
mod survey;

use crate::allocator::Allocators;
use crate::marks::Marks;
use crate::{Error, Kind, Options, edit, hosts, inlined_calls, matching, validate, weights};
use wasm_tally_module::{Binary, ModuleIndex, to_binary};
use wasm_tally_plan::parts::allocations::{Allocations, NO_ALLOCATOR};
use wasm_tally_plan::sha256;
use wasm_tally_profile::Source;

pub(crate) use body::Skip;

/// A module or component with counters in it.
#[derive(Clone, Debug)]
pub struct Instrumented {
    wasm: Vec<u8>,
    warnings: Vec<String>,
}

impl Instrumented {
    /// Returns the binary.
    pub fn wasm(&self) -> &[u8] {
        &self.wasm
    }

    /// Returns the binary, for [`Plan::from_instrumented`](wasm_tally_profile::Plan::from_instrumented).
    pub fn into_wasm(self) -> Vec<u8> {
        self.wasm
    }

    /// Returns what could not be done as asked, such as a function too large to take counters.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

/// Puts counters into a module or a component, given in the binary or the text format.
///
/// # Errors
///
/// Fails if `wasm` is not valid, already has counters, or cannot take them within the limits of
/// the engines, or if a guide says nothing about it.
pub fn instrument(wasm: &[u8], options: &Options) -> Result<Instrumented, Error> {
    let file = to_binary(wasm)?;
    let (sha256, parsed) = rayon::join(
        || sha256(&file),
        || Ok::<_, Error>((validate::outlines(&file)?, Binary::parse(&file)?)),
    );
    let (outlines, binary) = parsed?;
    binary.modules.iter().try_for_each(validate::check_is_original)?;
    options.host.map(|host| hosts::check(host, &binary, options)).transpose()?;
    let guide = options.guide.as_deref();
    let guide =
        guide.map(|guide| matching::apply(guide, &file, &binary, &options.symbols)).transpose()?;

    let source = Source { sha256, path: options.source_path.clone() };
    let count = binary.modules.len() as u32;
    let mut warnings = Vec::new();
    let mut allocators = Vec::new();
    if options.kinds.contains(Kind::Allocations) {
        let modules = binary.modules.iter().zip(outlines.iter().map(|outline| &outline.types));
        allocators = Allocators::find(modules, &options.symbols, &options.allocators)?;
    }
    allocators.resize_with(binary.modules.len(), Allocators::default);
    let inlined_calls = match options.kinds.contains(Kind::Paths) {
        true => inlined_calls::find(&file, &binary, options.debug_files.as_deref())?,
        false => Default::default(),
    };
    let marks = Marks::find((&file, &binary), options, &mut warnings)?;
    let (mut rewritten, mut sees_allocations) = (Vec::new(), false);
    for ((number, module), outline) in (0..).zip(&binary.modules).zip(outlines) {
        let job = module::Job {
            module,
            options,
            guide: guide.as_ref(),
            source: &source,
            position: (ModuleIndex(number), count),
            allocators: &allocators[number as usize],
            is_concurrent: binary.is_concurrent,
            links_paths: (options.links_paths || binary.is_component) && !binary.is_concurrent,
            inlined_calls: &inlined_calls,
            marks: &marks[number as usize],
        };
        let (wasm, parts) = job.rewrite(outline, &mut warnings)?;
        sees_allocations |= parts.get::<Allocations>().is_some_and(|part| !part.is_blind());
        rewritten.push(wasm);
    }
    let wasm = edit::replace_modules(&file, &mut rewritten.into_iter())?;
    // A module that is linked to others may use their allocator.
    if options.kinds.contains(Kind::Allocations) && !sees_allocations && !options.links_paths {
        warnings.push(NO_ALLOCATOR.to_owned());
    }
    let wasm = match options.host {
        Some(host) => hosts::link(host, wasm, &binary.modules[0], options)?,
        None => wasm,
    };
    check_limits(&wasm)?;
    let wasm = if options.is_for_javascript && options.host.is_none() && !binary.is_component {
        weights::append(wasm)?
    } else {
        wasm
    };
    Ok(Instrumented { wasm, warnings })
}

/// The validator knows every limit on a module's sections, and is quick without the bodies.
fn check_limits(wasm: &[u8]) -> Result<(), Error> {
    if wasm.len() as u64 > wasm_tally_module::MAX_FILE_SIZE {
        return Err(Error::Limit("1 GiB for a module".to_owned()));
    }
    validate::outlines(wasm).map(drop).map_err(|error| Error::Limit(error.message().to_owned()))
}
