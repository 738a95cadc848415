use crate::files::{self, About, Output};
use anyhow::{Context, Result, ensure};
use clap::Args;
use std::path::PathBuf;
use std::process::ExitCode;
use wasm_tally_profile::internal::{CpuProfile, V8Samples};
use wasm_tally_profile::{Plan, Samples, Tally};

/// Turn raw counters from any other host into a profile
#[derive(Args)]
#[command(after_help = "\
Examples:
  wasm-tally collect app.counted.wasm wasm-tally-*.dump.json -o app.tally
  wasm-tally collect app.counted.wasm dumps/ -o app.tally
  wasm-tally collect app.counted.wasm dumps/ saved.cpuprofile -o app.tally")]
pub struct Collect {
    /// The instrumented module that ran
    #[arg(value_name = "INSTRUMENTED")]
    module: PathBuf,

    /// Its dumps, or folders of *.dump.json files; and for time, any .cpuprofile of the same run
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

        let (sampled, dumps): (Vec<_>, Vec<_>) = dumps
            .into_iter()
            .partition(|path| files::extension(path).as_deref() == Some("cpuprofile"));
        ensure!(
            !dumps.is_empty(),
            "a .cpuprofile has no counts; pass the dumps of the same run too"
        );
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
        let mut profile = tally.solve().about(&self.module)?;
        if !sampled.is_empty() {
            profile.set_samples(read_samples(&plan, &sampled)?);
        }
        profile.caveats().iter().for_each(|caveat| crate::say("warning", &caveat.to_string()));
        output.write(&profile.to_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}

fn read_samples(plan: &Plan, paths: &[PathBuf]) -> Result<Samples> {
    let mut samples = V8Samples::new(plan);
    for path in paths {
        let profile = CpuProfile::parse(&files::read(path)?)
            .context("this is not a CPU profile of V8")
            .about(path)?;
        if samples.is_in(&profile) {
            samples.add(&profile);
        } else {
            let path = path.display();
            crate::say(
                "warning",
                &format!("{path}: no sample is in the instrumented module, so it is left out"),
            );
        }
    }
    Ok(samples.finish())
}
