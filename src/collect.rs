use crate::files::{self, About, Output};
use anyhow::{Result, ensure};
use clap::Args;
use std::path::PathBuf;
use std::process::ExitCode;
use wasm_tally_profile::{Plan, Tally};

/// Turn raw counters from any other host into a profile
#[derive(Args)]
#[command(after_help = "\
Examples:
  wasm-tally collect app.counted.wasm wasm-tally-*.dump.json -o app.tally
  wasm-tally collect app.counted.wasm dumps/ -o app.tally")]
pub struct Collect {
    /// The instrumented module that ran
    #[arg(value_name = "INSTRUMENTED")]
    module: PathBuf,

    /// Its dumps, or folders of *.dump.json files
    #[arg(value_name = "DUMP", required = true)]
    dumps: Vec<PathBuf>,

    /// Where to write the profile
    #[arg(short, long, value_name = "PROFILE")]
    output: PathBuf,
}

impl Collect {
    pub fn execute(self) -> Result<ExitCode> {
        let dumps = files::expand_folders(&self.dumps, ".dump.json")?;
        let inputs: Vec<_> = dumps.iter().chain([&self.module]).map(PathBuf::as_path).collect();
        let output = Output::check(&self.output, &inputs)?;
        let plan = Plan::from_instrumented(files::read_wasm(&self.module)?).about(&self.module)?;

        let mut tally = Tally::new(&plan);
        let mut foreign = Vec::new();
        for path in &dumps {
            if !tally.add_dump(&files::read(path)?).about(path)? {
                foreign.push(format!(
                    "{}: the dump is from another module than {}",
                    path.display(),
                    self.module.display()
                ));
            }
        }
        ensure!(
            foreign.len() < dumps.len(),
            "{}; pass the instrumented file that actually ran",
            foreign.first().map_or("no dump", String::as_str)
        );
        foreign
            .iter()
            .for_each(|fault| crate::say("warning", &format!("{fault}, and is left out")));
        let profile = tally.solve().about(&self.module)?;
        profile.caveats().iter().for_each(|caveat| crate::say("warning", &caveat.to_string()));
        output.write(&profile.to_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}
