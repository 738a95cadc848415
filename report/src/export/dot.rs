//! A function's flow graph, for Graphviz.

use crate::analysis::{FlowBlock, FlowLink, FlowView};
use crate::numbers::{counted, grouped};
use crate::views::shorten;
use crate::{Error, Report};
use std::io::Write;
use wasm_tally_module::Printable;

const CALLEES_SHOWN: usize = 4;
/// Graphviz refuses very long strings, and C++ has such names.
const NAME_WIDTH: usize = 60;

impl Report<'_> {
    /// Writes the flow graph of `function`, a name or an index, with the count of each block and
    /// edge. The default is the report's first function.
    ///
    /// # Errors
    ///
    /// Fails if there is no such function or it has no edge counts, or if `out` fails.
    pub fn write_dot(&self, out: &mut dyn Write, function: Option<&str>) -> Result<(), Error> {
        let method = match function {
            Some(wanted) => {
                if let Err(error @ Error::Missing(_)) = self.frames.find_in_wasm(wanted) {
                    return Err(error);
                }
                let found = self.by_wasm_function().frames.find(wanted);
                if matches!(found, Err(Error::NoSuchFunction(_)))
                    && self.frames.find_by_name(wanted).is_ok()
                {
                    return Err(Error::Missing(format!(
                        "{wanted} is inlined, so it has no flow graph; name a function that holds it, as `annotate` shows"
                    )));
                }
                found?
                    .into_iter()
                    .filter_map(|id| id.method(self.profile))
                    .max_by_key(|method| method.instructions())
            }
            None => self.functions(|_| true).first().copied(),
        };
        let method = method
            .ok_or_else(|| Error::missing("no function ran, so there is no graph to draw"))?;
        let edges = method.edges().ok_or_else(|| {
            Error::missing("it has no edge counts to draw; record it again with them")
        })?;
        if !method.ran() {
            return Err(Error::missing(
                "that function never ran, so it has no counts to draw; pick another",
            ));
        }

        let view = FlowView::new(&self.frames, method, edges);
        let title = [shorten(&method.name(), 4 * NAME_WIDTH).into_owned(), self.title()];
        writeln!(
            out,
            "digraph flow {{\n  label={}; labelloc=t; fontname=Helvetica;",
            quoted(&title)
        )?;
        writeln!(
            out,
            "  node [shape=box, style=filled, fillcolor=white, fontname=Helvetica, fontsize=11];"
        )?;
        writeln!(out, "  edge [fontname=Helvetica, fontsize=10];")?;
        writeln!(out, "  entry [shape=oval];\n  exit [shape=oval];")?;
        let most_work = view.blocks.iter().map(work).fold(1.0, f64::max);
        for (number, block) in view.blocks.iter().enumerate() {
            let look = match block.runs {
                0 => "style=dashed, color=gray60, fontcolor=gray50".to_owned(),
                _ => format!("fillcolor=\"0.07 {:.2} 1\"", 0.75 * (work(block) / most_work).sqrt()),
            };
            writeln!(out, "  b{number} [label={}, {look}];", quoted(&describe(block)))?;
        }
        let most_taken = view.links.iter().map(|link| link.count).max().unwrap_or(0).max(1) as f64;
        for FlowLink { from, to, count, label } in &view.links {
            let [from, to] = [(from, "entry"), (to, "exit")]
                .map(|(end, outside)| end.map_or(outside.to_owned(), |block| format!("b{block}")));
            let look = match count {
                0 => "style=dashed, color=gray60, fontcolor=gray50".to_owned(),
                _ => format!("penwidth={:.1}", 1.0 + 3.0 * (*count as f64 / most_taken).sqrt()),
            };
            let separator = if label.is_empty() { "" } else { ": " };
            writeln!(
                out,
                "  {from} -> {to} [label=\" {label}{separator}{}\", {look}];",
                grouped(*count)
            )?;
        }
        Ok(writeln!(out, "}}")?)
    }
}

fn work(block: &FlowBlock) -> f64 {
    block.runs as f64 * block.length as f64
}

fn describe(block: &FlowBlock) -> Vec<String> {
    let position = block.position.as_deref().map(|position| shorten(position, NAME_WIDTH));
    let mut lines = vec![
        format!("{} {}", block.start, position.unwrap_or_default()).trim_end().to_owned(),
        format!(
            "{} of {}",
            counted(block.runs, "run", "runs"),
            counted(block.length, "instruction", "instructions")
        ),
    ];
    let (listed, others) = block.callees.split_at(block.callees.len().min(CALLEES_SHOWN));
    lines.extend(listed.iter().map(|name| format!("calls {}", shorten(name, NAME_WIDTH))));
    lines.extend((!others.is_empty()).then(|| format!("and {} more", others.len())));
    lines
}

/// Within quotes, Graphviz still reads backslashes and HTML entities.
fn quoted(lines: &[String]) -> String {
    let escape = |line: &String| {
        Printable(line).to_string().replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
    };
    format!("\"{}\"", lines.iter().map(escape).collect::<Vec<_>>().join("\\n"))
}
