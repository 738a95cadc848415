use crate::console::{note, say};
use crate::files::{self, About, Output};
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use flate2::read::{GzDecoder, MultiGzDecoder};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use wasm_tally_module::MAX_FILE_SIZE;
use wasm_tally_profile::{CpuProfile, Dump, LoggedDumps, Plan, Profile, Tally, V8Samples};

/// Turn raw counters from any other host into a profile
#[derive(Args)]
#[command(after_help = "\
Examples:
  wasm-tally collect app.counted.wasm wasm-tally-*.dump.json -o app.tally
  wasm-tally collect app.counted.wasm dumps/ -o app.tally
  wasm-tally collect filter.counted.wasm envoy.log -o filter.tally
  wasm-tally collect app.counted.wasm dumps/ Trace-20260101T120000.json.gz -o app.tally")]
pub struct Collect {
    /// The instrumented module that ran
    #[arg(value_name = "INSTRUMENTED")]
    module: PathBuf,

    /// Its dumps, or folders of *.dump.json files; and for time, any .cpuprofile or DevTools trace of the same run. After `instrument --host`: any logs, folders of *.log files, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    dumps: Vec<PathBuf>,

    /// Where to write the profile
    #[arg(short, long, value_name = "PROFILE")]
    output: PathBuf,
}

impl Collect {
    pub fn execute(self) -> Result<ExitCode> {
        let plan = Plan::for_collecting(files::read_wasm(&self.module)?).about(&self.module)?;
        let suffix = if plan.writes_own_dump() { ".log" } else { ".dump.json" };
        let dumps = files::expand_folders(&self.dumps, suffix)?;
        let inputs: Vec<_> = dumps.iter().chain([&self.module]).map(PathBuf::as_path).collect();
        let output = Output::check(&self.output, &inputs)?;

        let profile = match plan.writes_own_dump() {
            true => self.read_logs(&plan, &dumps)?,
            false => self.read_dumps(&plan, dumps)?,
        };
        profile.caveats().iter().for_each(|caveat| say("warning", &caveat.to_string()));
        output.write(&profile.to_bytes())?;
        Ok(ExitCode::SUCCESS)
    }

    fn read_dumps(&self, plan: &Plan, dumps: Vec<PathBuf>) -> Result<Profile> {
        let (mut sampled, mut others) = (Vec::new(), Vec::new());
        for path in dumps {
            match read_threads(&path).about(&path)? {
                Some(threads) => sampled.push((path, threads)),
                None => others.push(path),
            }
        }
        let dumps = others;
        ensure!(
            !dumps.is_empty(),
            "a .cpuprofile or a trace has no counts; pass the dumps of the same run too"
        );
        let mut tally = Tally::new(plan);
        let mut foreign = Vec::new();
        for path in &dumps {
            if !Dump::parse(&files::read(path)?)
                .and_then(|dump| tally.add_dump(&dump))
                .about(path)?
            {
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
        foreign.iter().for_each(|fault| say("warning", &format!("{fault}, and is left out")));
        let mut profile = tally.solve().about(&self.module)?;
        if !sampled.is_empty() {
            add_up(plan, &sampled).finish(&mut profile);
            profile.start_timeline_at(None);
        }
        Ok(profile)
    }

    fn read_logs(&self, plan: &Plan, logs: &[PathBuf]) -> Result<Profile> {
        let (mut dumps, mut faults) = (LoggedDumps::new(plan), Vec::new());
        for path in logs {
            let found = dumps.read(open_log(path).about(path)?).about(path)?;
            let fault = if found.own + found.damaged > 0 {
                continue;
            } else if found.foreign > 0 {
                format!("its dumps are from another module than {}", self.module.display())
            } else {
                "it has no dump".to_owned()
            };
            faults.push((format!("{}: {fault}", path.display()), found.foreign > 0));
        }
        if faults.len() == logs.len() {
            match faults.iter().find(|(_, is_foreign)| *is_foreign) {
                Some((fault, _)) => bail!("{fault}; pass the instrumented file that actually ran"),
                None => bail!(
                    "{}; a module writes none if it traps or is killed first, so check how it ended, and that this is where its host logs",
                    faults[0].0
                ),
            }
        }
        ensure!(
            dumps.instance_count() > 0,
            "every dump is damaged or cut short; pass the whole log, with its lines neither wrapped nor shortened"
        );
        faults.iter().for_each(|(fault, _)| say("warning", &format!("{fault}, and is left out")));
        note(&format!("instances counted: {}", dumps.instance_count()));
        let profile = dumps.tally().and_then(|tally| tally.solve()).about(&self.module)?;
        if !profile.methods().any(|method| method.ran()) {
            say(
                "warning",
                "nothing had run in the instance that wrote the dump; ask the one that did the work, after it",
            );
        }
        Ok(profile)
    }
}

fn open_log(path: &Path) -> std::io::Result<Box<dyn Read>> {
    if files::is_dash(path) {
        return Ok(Box::new(std::io::stdin()));
    }
    let file = File::open(path)?;
    let is_packed = files::extension(path).as_deref() == Some("gz");
    Ok(if is_packed { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
}

/// Returns the samples of each thread, unless the file is a dump.
fn read_threads(path: &Path) -> Result<Option<Vec<CpuProfile>>> {
    if path.to_string_lossy().ends_with(".dump.json") {
        return Ok(None);
    }
    let (mut contents, extension) = (files::read(path)?, files::extension(path));
    let threads = match extension.as_deref() {
        Some("cpuprofile") => {
            vec![CpuProfile::parse(&contents).context("this is not a CPU profile of V8")?]
        }
        Some("gz") => {
            let packed = std::mem::take(&mut contents);
            GzDecoder::new(&packed[..]).take(MAX_FILE_SIZE).read_to_end(&mut contents)?;
            CpuProfile::parse_trace(&contents)
                .context("this is not a trace of DevTools of at most 1 GiB")?
        }
        _ => return Ok(CpuProfile::parse_trace(&contents).ok()),
    };
    Ok(Some(threads))
}

fn add_up(plan: &Plan, files: &[(PathBuf, Vec<CpuProfile>)]) -> V8Samples {
    let mut samples = V8Samples::for_each(std::slice::from_ref(plan)).remove(0);
    for (path, threads) in files {
        if threads.iter().filter(|thread| samples.add(thread, false, &[])).count() == 0 {
            let path = path.display();
            say(
                "warning",
                &format!("{path}: no sample is in the instrumented module, so it is left out"),
            );
        }
    }
    samples
}
