//! What the page unpacks only when a function is opened. `js/page/profile/data.mjs` has the same types.

use super::document::Document;
use super::parts::{printable, printable_line};
use super::rows::Rows;
use crate::analysis::{FlowView, body_size, calls_among_scripts};
use crate::views::listing::{Line, NOT_FOUND, Text};
use crate::{Annotator, Error, Report, View};
use serde::Serialize;
use wasm_tally_profile::{FrameId, FunctionId, MethodProfile, Metric, Offset};

/// Functions are listed, the hottest first, until their bodies add up to this many bytes. The rest
/// keep their counts and calls.
const CODE_BUDGET: u64 = 1_000_000;
/// Inlined functions are listed until so many bytes of their hosts have been searched for them.
const SEARCH_BUDGET: u64 = 10_000_000;
const UNLISTED: &str = "Only the hottest functions are listed, to keep this page small. The annotate command lists any.";
/// The lines and calls in one chunk, which is unpacked whole.
const CHUNK_ROWS: usize = 30_000;

#[derive(Default, Serialize)]
struct Details {
    callers: Vec<Neighbour>,
    callees: Vec<Neighbour>,
    /// The functions that it was inlined into, or that were inlined into it, with the instructions there.
    inlining: Vec<(usize, u64)>,
    /// Those of the wasm function, with all that was inlined into it.
    instructions: Option<u64>,
    sites: Vec<Site>,
    home: Option<String>,
    /// Why there is no listing.
    unlisted: Option<&'static str>,
    source: Vec<PackedLine>,
    /// The line of that, the row of a wasm function and an offset, for each operator that has samples.
    sampled: Vec<(usize, usize, u32)>,
    /// Whether the source has text, and not only line numbers.
    readable: bool,
    wasm: Vec<PackedLine>,
    blocks: Vec<PackedBlock>,
    /// Each link's ends, count and label.
    links: Vec<(Option<usize>, Option<usize>, u64, String)>,
}

/// The function, the calls and their inclusive instructions.
type Neighbour = (usize, u64, Option<u64>);

/// The offset, the runs, the length, the position and the callees.
type PackedBlock = (u32, u64, u64, Option<String>, Vec<String>);

/// The label, the text, the runs, the time, the notes and the instructions.
type PackedLine = (String, String, Option<u64>, u64, String, u64);

#[derive(Serialize)]
struct Site {
    at: u32,
    position: Option<String>,
    shape: Option<&'static str>,
    targets: Vec<(usize, u64)>,
    unrecorded: u64,
}

/// Returns the functions that get a listing, in the order of their `rows`.
pub(super) fn listed<'a>(report: &Report<'a>, rows: &Rows) -> Vec<&'a MethodProfile> {
    let (methods, mut code) = (rows.ids.iter().filter_map(|each| each.method(report.profile)), 0);
    let has_room = |method: &&MethodProfile| {
        code += body_size(method);
        code - body_size(method) < CODE_BUDGET
    };
    methods.take_while(has_room).collect()
}

/// Adds the details of all `rows` in chunks, and returns the position at which each ends. `texts`
/// gives the wasm of those that are [`listed`].
pub(super) fn add(
    document: &mut Document,
    report: &Report<'_>,
    rows: &Rows,
    texts: impl FnOnce() -> Vec<Text>,
) -> Result<Vec<usize>, Error> {
    let annotator = Annotator::new(report);
    let mut all: Vec<_> = rows.ids.iter().map(|&each| calls(report, rows, each)).collect();
    add_inlining(report, &annotator, rows, &mut all);
    for ((caller, callee), calls) in calls_among_scripts(report.profile) {
        let Some((caller, callee)) = rows.position(caller).zip(rows.position(callee)) else {
            continue;
        };
        all[caller].callees.push((callee, calls, None));
        all[callee].callers.push((caller, calls, None));
    }

    let with_body = rows.ids.iter().zip(&mut all);
    let mut functions: Vec<_> = with_body
        .filter_map(|(each, details)| Some((each.method(report.profile)?, details)))
        .collect();
    let (functions, others) = functions.split_at_mut(listed(report, rows).len());
    others.iter_mut().for_each(|(_, details)| details.unlisted = Some(UNLISTED));
    add_code(report, &annotator, rows, functions, texts)?;

    let (mut ends, mut start, mut size) = (Vec::new(), 0, 0);
    for (end, details) in (1..).zip(&all) {
        size += 1
            + details.wasm.len()
            + details.source.len()
            + details.callers.len()
            + details.callees.len();
        if size >= CHUNK_ROWS || end == all.len() {
            document.add(format!("chunk{}", ends.len()), &&all[start..end])?;
            ends.push(end);
            (start, size) = (end, 0);
        }
    }
    Ok(ends)
}

fn add_inlining(
    report: &Report<'_>,
    annotator: &Annotator<'_, '_>,
    rows: &Rows,
    all: &mut [Details],
) {
    let (breakdown, mut searched) = (report.breakdown(), 0);
    let inlined_by_host = breakdown.inlined_by_host();
    for (&id, details) in rows.ids.iter().zip(all) {
        let hosts: Vec<_> = breakdown.hosts(id).filter(|_| id.is_inlined()).collect();
        let guests = id.method(report.profile).and_then(|method| inlined_by_host.get(&method.id()));
        let parts = hosts
            .iter()
            .map(|&(host, part)| (FrameId::Function(host), part))
            .chain(guests.into_iter().flatten().copied());
        details.inlining = parts
            .filter_map(|(other, part)| {
                Some((rows.position(other)?, part.get(Metric::Instructions)))
            })
            .collect();
        if searched < SEARCH_BUDGET && !hosts.is_empty() {
            let hosts: Vec<_> = hosts.into_iter().map(|(host, _)| host).collect();
            let methods =
                hosts.iter().filter_map(|&host| FrameId::Function(host).method(report.profile));
            searched += methods.map(body_size).sum::<u64>();
            details.set_source(annotator, rows, annotator.list_inlined(id, &hosts));
        } else if id.is_inlined() {
            details.unlisted = Some(UNLISTED);
        }
    }
}

fn calls(report: &Report<'_>, rows: &Rows, id: FrameId) -> Details {
    let home = report.original.zip(report.frames.home_of(id)).map(|(original, home)| {
        printable(&format!(
            "{}:{}",
            original.sources.shown(&original.path(home.file)).display(),
            home.number
        ))
    });
    let FrameId::Function(id) = id else { return Details { home, ..Details::default() } };
    let place = |(function, count): (FunctionId, u64)| {
        Some((rows.position(FrameId::Function(function))?, count))
    };
    let method = report.profile.method(id.0, id.1);
    let sites = method.and_then(MethodProfile::call_sites);
    let sites = sites.unwrap_or_default().iter().filter(|site| site.count() > 0).map(|site| {
        let targets = site.targets().iter().map(|target| ((id.0, target.function), target.count));
        let position =
            report.original.and_then(|original| original.short_position(id.0, site.offset()));
        Site {
            at: site.offset().0,
            position: position.as_deref().map(printable),
            shape: site.morphism().map(|morphism| morphism.name()),
            targets: targets.filter_map(place).collect(),
            unrecorded: site.not_recorded(),
        }
    });
    let graph = report.call_graph();
    let neighbours = |list: &[(FunctionId, u64)], cost: &dyn Fn(FunctionId) -> Option<u64>| {
        list.iter()
            .filter_map(|&each| place(each).map(|(row, calls)| (row, calls, cost(each.0))))
            .collect()
    };
    Details {
        callers: neighbours(graph.callers(id), &|caller| report.instructions_of_call(caller, id)),
        callees: neighbours(graph.callees(id), &|callee| report.instructions_of_call(id, callee)),
        instructions: method.and_then(MethodProfile::instructions),
        sites: sites.collect(),
        home,
        ..Details::default()
    }
}

fn add_code(
    report: &Report<'_>,
    annotator: &Annotator<'_, '_>,
    rows: &Rows,
    functions: &mut [(&MethodProfile, &mut Details)],
    texts: impl FnOnce() -> Vec<Text>,
) -> Result<(), Error> {
    for (method, details) in functions.iter_mut() {
        let Some(edges) = method.edges().filter(|_| method.ran()) else { continue };
        let FlowView { blocks, links } = FlowView::new(&report.frames, method, edges);
        details.blocks.extend(blocks.into_iter().map(|block| {
            let callees = block.callees.iter().map(|name| printable(name)).collect();
            (
                block.start.0,
                block.runs,
                block.length,
                block.position.as_deref().map(printable),
                callees,
            )
        }));
        details
            .links
            .extend(links.into_iter().map(|link| (link.from, link.to, link.count, link.label)));
    }
    if report.original.is_none() {
        let why = "The module that was profiled was not at hand when this page was made; pass it with --module to see its code.";
        functions.iter_mut().for_each(|(_, details)| details.unlisted = Some(why));
        return Ok(());
    }

    let methods: Vec<_> = functions.iter().map(|&(method, _)| method).collect();
    let sources = annotator.list(&methods, Some(View::Source));
    let texts = annotator.list_printed(&methods, Some(View::Wasm), &texts());
    for (((_, details), source), wasm) in functions.iter_mut().zip(sources?).zip(texts?) {
        details.set_source(annotator, rows, source);
        details.wasm = pack_lines(annotator, wasm);
    }
    Ok(())
}

impl Details {
    fn set_source(&mut self, annotator: &Annotator<'_, '_>, rows: &Rows, lines: Vec<Line>) {
        for (position, line) in lines.iter().enumerate() {
            let place = |&(function, offset): &(FunctionId, Offset)| {
                Some((position, rows.position(function.into())?, offset.0))
            };
            self.sampled.extend(line.sampled.iter().filter_map(place));
        }
        self.readable = lines.first().is_some_and(|file| !file.text.ends_with(NOT_FOUND));
        self.source = pack_lines(annotator, lines);
    }
}

fn pack_lines(annotator: &Annotator<'_, '_>, lines: Vec<Line>) -> Vec<PackedLine> {
    let time = annotator.metrics.iter().position(|&metric| metric == Metric::Time);
    let pack_line = |line: Line| {
        let time = time.and_then(|metric| line.amounts.get(metric).copied()).unwrap_or(0);
        let [text, notes] = [line.text, line.notes.join(" · ")].map(|text| printable_line(&text));
        (line.label, text, line.count, time, notes, line.instructions)
    };
    lines.into_iter().map(pack_line).collect()
}
