use super::hosted::{Hosted, HostedArgs, warn_of_lost_samples};
use crate::args::{parse_duration, parse_percent};
use crate::console::{self, say};
use crate::files::{About, Output};
use anyhow::{Result, ensure};
use clap::Args;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, SystemTime};
use wasm_tally_host::serve::{self, Event, Failure, Pattern, Server, Service};
use wasm_tally_profile::{Kind, Profile};
use wasm_tally_report::{Framing, Report};

const PERIODS: &str = "-periods";
const DEAREST: &str = "-dearest";

/// Serve a wasi:http component, and write its profile on Ctrl-C
#[derive(Args)]
#[command(
    after_help = "\
Examples:
  wasm-tally serve app.wasm
  wasm-tally serve --route '/users/{name}' --keep-dearest 3 app.wasm
  wasm-tally serve --addr 0.0.0.0:8080 --interval 15s -S http app.wasm",
    mut_arg("timeout", |arg| arg.help("Answer 500 to a request that takes this long, such as 2s or 500ms"))
)]
pub struct Serve {
    /// The component (.wasm or .wat, instrumented or not)
    component: PathBuf,

    /// Where to listen; port 0 takes a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8080")]
    addr: String,

    /// Group requests by this route, where * or {name} is one segment and ** the rest [default: * for each segment that is not a word of the component itself]
    #[arg(long, value_name = "PATTERN")]
    route: Vec<Pattern>,

    /// Keep a profile of each of the N requests with the most instructions, in <profile stem>-dearest/
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    keep_dearest: usize,

    /// Count only this share of each route's requests. The others run without counters, and are still sampled
    #[arg(long, value_name = "PERCENT", value_parser = parse_share)]
    count_share: Option<f64>,

    /// Write a profile and a pprof file for each period, such as 15s, in <profile stem>-periods/
    #[arg(long, value_name = "TIME", value_parser = parse_interval)]
    interval: Option<Duration>,

    #[command(flatten)]
    hosted: HostedArgs,
}

fn parse_interval(text: &str) -> Result<Duration> {
    let interval = parse_duration(text)?;
    ensure!(interval >= Duration::from_millis(100), "give at least 100ms");
    Ok(interval)
}

fn parse_share(text: &str) -> Result<f64, String> {
    let percent = parse_percent(text)?;
    (percent > 0.0 && percent <= 100.0).then_some(percent).ok_or_else(|| {
        "give more than 0, and at most 100; --counters none counts nothing".to_owned()
    })
}

impl Serve {
    pub fn execute(self) -> Result<ExitCode> {
        let mut launch = self.hosted.launch_server(&self.component, &[])?;
        let (listener, address) = serve::bind(self.addr.trim())?;
        let hosted = self.hosted.load(&self.component, &mut launch, &[])?;
        ensure!(
            self.keep_dearest == 0 || hosted.counts(Kind::Edge),
            "--keep-dearest ranks requests by their instructions, which needs edge counters"
        );
        ensure!(
            self.count_share.is_none() || hosted.counts_anything(),
            "--count-share needs counters"
        );
        let share = self.count_share.filter(|&percent| percent < 100.0);
        let service = Service {
            share: share
                .map(|percent| anyhow::Ok((percent, hosted.without_counters()?)))
                .transpose()?,
            routes: self.route.clone(),
            dearest: self.keep_dearest,
            interval: self.interval,
        };
        let server = hosted.compile(|plan| Server::prepare(plan, &launch, &service))?;
        for (suffix, is_used) in
            [(PERIODS, self.interval.is_some()), (DEAREST, self.keep_dearest > 0)]
        {
            let folder = hosted.beside_profile(suffix);
            is_used.then(|| std::fs::create_dir_all(&folder)).transpose().about(&folder)?;
        }
        let scan = hosted.announce(server.profiler())?;
        let tell = |event| match event {
            // As wasmtime words it, since scripts wait for this line.
            Event::Ready => _ = writeln!(io::stderr(), "Serving HTTP on http://{address}/"),
            Event::Failed(failure) => tell_failure(&hosted, failure),
            Event::Snapshot(profile) => hosted.save_snapshot(profile),
            // A full disk is no reason to stop serving, and the last profile has these counts too.
            Event::Period(profile) => {
                _ = save_period(&hosted, profile)
                    .inspect_err(|error| say("warning", &format!("{error:#}")))
            }
            Event::Draining(0, _) => {}
            Event::Draining(requests, Some(grace)) => console::note(&format!(
                "waiting up to {} s for the requests under way ({requests})",
                grace.as_secs()
            )),
            Event::Draining(requests, None) => console::note(&format!(
                "waiting for the requests under way ({requests}); a second Ctrl-C gives up on them"
            )),
        };
        let mut served = server.watch(listener, tell).about(&self.component)?;

        if served.profile.requests().is_none() {
            say("warning", "no request came, so no profile is written and any earlier one stays");
            return Ok(ExitCode::SUCCESS);
        }
        let written = hosted.save(&mut served.profile);
        let kept = (self.keep_dearest > 0)
            .then(|| save_dearest(&hosted, served.dearest.map(|each| Ok(each?))))
            .transpose();
        drop((served.signals, scan));
        warn_of_lost_samples(served.lost_samples);
        hosted.print_summary(&served.profile, &written?);
        if let Some(folder) = kept?.filter(|folder| folder.join("1.tally").exists()) {
            console::note(&format!(
                "the dearest requests are in {}, from 1.tally on",
                folder.display()
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn tell_failure(hosted: &Hosted<'_>, Failure { request, has_timed_out, mut crash }: Failure) {
    if has_timed_out {
        crash.set_message("stopped, because its time was up");
    }
    hosted.print_crash(&request, &mut crash);
}

/// The files are named by the period's start, so they sort, and outlast a restart.
fn save_period(hosted: &Hosted<'_>, mut profile: Profile) -> Result<()> {
    let started = profile.runs().next().map_or_else(SystemTime::now, |(run, _)| run.started());
    let name = humantime::format_rfc3339_millis(started).to_string().replace([':', '-'], "");
    let write = |extension, contents: &[u8]| {
        write_file(&hosted.beside_profile(PERIODS).join(format!("{name}.{extension}")), contents)
    };
    write("tally", &hosted.complete(&mut profile))?;
    let mut pprof = Vec::new();
    let original = hosted.original_of(&profile);
    Report::framed(&profile, original.as_ref(), Framing::default())
        .write_pprof(&mut pprof, true)?;
    write("pb.gz", &pprof)
}

/// Replaces those of an earlier run, and returns their folder.
fn save_dearest(
    hosted: &Hosted<'_>,
    dearest: impl Iterator<Item = Result<Profile>>,
) -> Result<PathBuf> {
    let folder = hosted.beside_profile(DEAREST);
    let mut paths = (1..).map(|rank: usize| folder.join(format!("{rank}.tally")));
    for (profile, path) in dearest.zip(&mut paths) {
        write_file(&path, &hosted.complete(&mut profile?))?;
    }
    paths
        .take_while(|path| path.is_file())
        .try_for_each(|path| std::fs::remove_file(&path).about(&path))?;
    Ok(folder)
}

fn write_file(path: &Path, contents: &[u8]) -> Result<()> {
    Output::check(path, &[])?.write(contents)
}
