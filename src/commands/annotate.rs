use crate::args::{FramingArgs, Need, OriginalArgs, SpanArgs};
use crate::files::{self, About};
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use std::path::PathBuf;
use std::process::ExitCode;
use wasm_tally_report::{Annotator, View};

/// List a function as source, wasm or machine code, with counts and samples in the margin
#[derive(Args)]
#[command(after_help = "\
Examples:
  wasm-tally annotate app.tally                       Every function above the threshold
  wasm-tally annotate app.tally parse --view native")]
pub struct Annotate {
    /// The profile, or a folder of them
    #[arg(value_name = "PROFILE")]
    profile: PathBuf,

    /// The name of a function, inlined or not, a part of one, an index, or MODULE:INDEX
    function: Option<String>,

    /// The form of the listing [default: source if it can be read, else wasm]
    #[arg(long, value_enum, ignore_case = true)]
    view: Option<ViewArg>,

    /// Without a function, list those with this much of the instructions or of any metric
    #[arg(long, value_name = "PERCENT", default_value = "5", value_parser = crate::args::parse_percent, conflicts_with = "function")]
    threshold: f64,

    /// Write to a file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    spans: SpanArgs,

    #[command(flatten)]
    framing: FramingArgs,

    #[command(flatten)]
    original: OriginalArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum ViewArg {
    Source,
    Wasm,
    Native,
}

impl Annotate {
    pub fn execute(self) -> Result<ExitCode> {
        let view = self.view.map(|view| match view {
            ViewArg::Source => View::Source,
            ViewArg::Wasm => View::Wasm,
            ViewArg::Native => View::Native,
        });
        let mut recording = files::read_recording(std::slice::from_ref(&self.profile), None)?;
        let output = self.original.check_output(self.output.as_deref(), &recording)?;
        self.spans.narrow(&mut recording)?;
        let need = if view == Some(View::Native) { Need::Slight } else { Need::Absolute };
        self.original.with(recording, need, |profile, original| {
            let report = self
                .framing
                .report(profile, original)
                .terminal(files::terminal_of(output.as_ref()));
            let annotator = Annotator::new(&report);
            if let Some(function) = &self.function {
                return files::deliver(output.as_ref(), |out| {
                    annotator.write_named(out, function, view).about(&self.profile)
                });
            }
            let methods = annotator.above(self.threshold);
            ensure!(
                !methods.is_empty(),
                "{}: no function reaches {}%; name one, or lower --threshold",
                self.profile.display(),
                self.threshold
            );
            files::deliver(output.as_ref(), |out| {
                annotator.write(out, &methods, view).about(&self.profile)
            })
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
