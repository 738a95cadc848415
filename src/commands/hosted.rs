//! What `run` and `serve` share: their flags, and the steps before and after the guest runs.

use crate::args::{CounterArgs, GuestArgs, HotArgs, NativeArgs, SummaryArgs, SymbolArgs};
use crate::console::{self, say};
use crate::files::{self, About, Output};
use anyhow::{Context, Result, ensure};
use clap::Args;
use std::cell::{OnceCell, RefCell};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};
use wasm_tally_host::{CacheEntry, Launch};
use wasm_tally_module::{DebugFiles, DebugInfo, Printable};
use wasm_tally_profile::{
    Kind, Kinds, Mark, MarkKind, Plan, Profile, Source, Timeline, TrackId, timeline_now,
};
use wasm_tally_report::{Original, OriginalSearch, SourceFiles};
use wasm_tally_runtime::{Crash, Exports, Options, Profiler, Scan};

#[derive(Args)]
pub struct HostedArgs {
    /// The profile; DIR/ gives each process a file of its own [default: <module stem>.tally]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,

    #[command(flatten)]
    summary: SummaryArgs,

    #[command(flatten)]
    symbols: SymbolArgs,

    #[command(flatten)]
    counters: CounterArgs,

    #[command(flatten)]
    guest: GuestArgs,

    #[command(flatten)]
    native: NativeArgs,

    #[command(flatten)]
    hot: HotArgs,
}

/// A module that is instrumented, and whose outputs are known to be writable.
pub struct Hosted<'a> {
    args: &'a HostedArgs,
    pub module: &'a Path,
    size: usize,
    plan: Plan,
    pub cached: Option<CacheEntry>,
    /// Whether the user gave the original, and not an instrumented file.
    is_original: bool,
    /// That of an instrumented file is looked for only when it is of use.
    original: OnceCell<Option<Arc<DebugFiles>>>,
    /// The originals of the preloaded modules.
    providers: Vec<Arc<DebugFiles>>,
    provider_paths: Vec<PathBuf>,
    output: Output,
    map_output: Option<Output>,
    start_up: StartUp,
}

/// The steps before the guest runs, for its timeline.
#[derive(Default)]
struct StartUp(RefCell<Timeline>);

impl StartUp {
    fn step<R>(&self, kind: MarkKind, modules: &[&Path], work: impl FnOnce() -> R) -> R {
        let (start, result) = (timeline_now(), work());
        let names =
            modules.iter().map(|path| path.file_name().unwrap_or_default().to_string_lossy());
        let mark = Mark::since(start, kind, Vec::from_iter(names).join(", "));
        self.0.borrow_mut().add_mark(&TrackId::of_this_process(), mark);
        result
    }
}

impl HostedArgs {
    pub fn launch(&self, module: &Path, args: &[String]) -> Result<Launch> {
        self.guest.launch(module, args, self.native.sampling(true)?)
    }

    pub fn launch_server(&self, module: &Path, args: &[String]) -> Result<Launch> {
        self.guest.launch(module, args, self.native.sampling(false)?)
    }

    /// Reads and instruments `module`, and adds the `preloads` to `launch`. No output may replace any of them.
    pub fn load<'a>(
        &'a self,
        module: &'a Path,
        launch: &mut Launch,
        preloads: &[(String, PathBuf)],
    ) -> Result<Hosted<'a>> {
        wasm_tally_host::survive_snapshot_signals()?;
        let start_up = StartUp::default();
        let wasm = start_up.step(MarkKind::Fetching, &[module], || files::read_wasm(module))?;
        let symbols = self.symbols.symbols.iter().map(PathBuf::as_path);
        let mut inputs: Vec<_> = [module]
            .into_iter()
            .chain(preloads.iter().map(|each| &*each.1))
            .chain(symbols)
            .collect();
        let output = Output::check_beside_guest(&self.profile_path(module)?, &inputs)?;
        // The new profile may replace its guide, but nothing else may.
        inputs.extend(self.counters.guide.as_deref().into_iter().chain([&*output.path]));
        let map_output = self.native.check_output(&inputs)?;

        let (is_original, size) = (!Plan::is_instrumented(&wasm), wasm.len());
        let mut cached = None;
        let (plan, original) = if is_original {
            let files = Arc::new(self.symbols.search(None).debug_files(module, wasm)?);
            let options = self.hot.prepare(self.counters.options()?.exports(Exports::Objects));
            let options = if preloads.is_empty() { options } else { linked(options, module) };
            let options = launch.phase.iter().cloned().fold(options, Options::phase_mark);
            // A guide is too large to be part of a key, and perf ignores its map for code that is
            // mapped from a file, as an entry's is.
            if launch.caches && self.counters.guide.is_none() && !self.native.describes() {
                cached = CacheEntry::of(&files, &options);
            }
            let instrument = || self.instrument(module, &files, options, cached.as_ref());
            (start_up.step(MarkKind::Instrumenting, &[module], instrument)?, Some(files).into())
        } else {
            ensure!(
                launch.phase.is_empty() && self.counters.span.is_empty(),
                "{}: it is already instrumented, and {} needs the original; give that instead",
                module.display(),
                if launch.phase.is_empty() { "--span" } else { "a phase" }
            );
            self.take_instrumented(module, wasm)?
        };
        let mut providers = Vec::new();
        for (name, path) in preloads {
            let wasm = start_up.step(MarkKind::Fetching, &[path], || files::read_wasm(path))?;
            let load = || self.load_provider(path, wasm, plan.kinds());
            let (plan, original) = start_up.step(MarkKind::Instrumenting, &[path], load)?;
            launch.preloads.push((name.clone(), plan));
            providers.extend(original);
        }
        Ok(Hosted {
            args: self,
            providers,
            provider_paths: preloads.iter().map(|(_, path)| path.clone()).collect(),
            module,
            size,
            plan,
            cached,
            is_original,
            original,
            output,
            map_output,
            start_up,
        })
    }

    /// Also returns its original, unless it has been instrumented before.
    fn load_provider(
        &self,
        path: &Path,
        wasm: Vec<u8>,
        kinds: Kinds,
    ) -> Result<(Plan, Option<Arc<DebugFiles>>)> {
        if Plan::is_instrumented(&wasm) {
            return Ok((Plan::from_instrumented(wasm).about(path)?, None));
        }
        let files = Arc::new(OriginalSearch::default().debug_files(path, wasm)?);
        let options = self.counters.options_for_any_module().kinds(kinds).exports(Exports::Objects);

        Ok((self.instrument(path, &files, linked(options, path), None)?, Some(files)))
    }

    fn instrument(
        &self,
        module: &Path,
        files: &Arc<DebugFiles>,
        options: Options,
        cached: Option<&CacheEntry>,
    ) -> Result<Plan> {
        let (plan, warnings) = match cached.and_then(CacheEntry::load) {
            Some(found) => found,
            None => {
                let (wasm, warnings) = self.counters.instrument(module, files, options)?;
                let plan = Plan::from_instrumented(wasm).about(module)?;
                cached.inspect(|entry| entry.save(&plan, &warnings));
                (plan, warnings)
            }
        };
        console::warn_about(module, &warnings);
        Ok(plan)
    }

    /// Returns the plan, and the original if the flags need that.
    fn take_instrumented(
        &self,
        module: &Path,
        wasm: Vec<u8>,
    ) -> Result<(Plan, OnceCell<Option<Arc<DebugFiles>>>)> {
        let plan = Plan::from_instrumented(wasm).about(module)?;
        if self.counters.any_given() {
            say(
                "warning",
                &format!(
                    "{} is already instrumented, so --counters, --paths and the other counter flags are ignored; it counts {}",
                    module.display(),
                    plan.kinds()
                ),
            );
        }
        if !self.native.describes() && self.symbols.symbols.is_empty() {
            return Ok((plan, OnceCell::new()));
        }
        let files = self.find_original(plan.source())?;
        if files.is_none() {
            let (module, path) =
                (module.display(), plan.source().path.as_deref().unwrap_or_default());
            say(
                "warning",
                &format!(
                    "{module}: its original is no longer at {path}, so symbols and lines are not used"
                ),
            );
        }
        Ok((plan, files.into()))
    }

    fn find_original(&self, source: &Source) -> Result<Option<Arc<DebugFiles>>> {
        let search = self.symbols.search(source.path.as_ref().map(PathBuf::from));
        let Ok((path, wasm)) = search.find(Path::new(""), source) else { return Ok(None) };
        Ok(Some(search.debug_files(&path, wasm)?.into()))
    }

    fn profile_path(&self, module: &Path) -> Result<PathBuf> {
        let mut name = module.file_stem().unwrap_or_default().to_owned();
        let folder = match &self.output {
            None => Path::new(""),
            Some(path) if files::is_dash(path) => return Ok(path.clone()),
            Some(path) if path.is_dir() || path.to_string_lossy().ends_with(path::is_separator) => {
                std::fs::create_dir_all(path).about(path)?;
                // Process ids repeat, in containers above all.
                name.push(format!(
                    "-{}-{:x}",
                    std::process::id(),
                    SystemTime::now().duration_since(UNIX_EPOCH)?.as_nanos()
                ));
                path
            }
            Some(path) => return Ok(path.clone()),
        };
        name.push(".tally");
        Ok(folder.join(name))
    }
}

impl Hosted<'_> {
    pub fn counts(&self, kind: Kind) -> bool {
        self.plan.kinds().contains(kind)
    }

    pub fn has_function(&self, is_meant: impl Fn(&str) -> bool) -> bool {
        let mut functions = self.plan.modules().flat_map(|module| &module.functions);
        functions.any(|function| function.name.as_deref().is_some_and(&is_meant))
    }

    pub fn counts_anything(&self) -> bool {
        !self.plan.kinds().is_empty()
    }

    /// Returns the plan of the same module with nothing counted.
    pub fn without_counters(&self) -> Result<Plan> {
        let lacks = || {
            format!(
                "{}: it is already instrumented, and its original is not at hand; give that instead",
                self.module.display()
            )
        };
        let options = Options::new().kinds(Kinds::NONE);
        let plain = wasm_tally_instrument::instrument(
            self.original().with_context(lacks)?.wasm(),
            &options,
        )
        .about(self.module)?;
        Plan::from_instrumented(plain.into_wasm()).about(self.module)
    }

    /// Shows progress while `compile` takes the plan.
    pub fn compile<T, E: Into<anyhow::Error>>(
        &self,
        compile: impl FnOnce(Plan) -> Result<T, E>,
    ) -> Result<T> {
        let plan = self.plan.clone();
        let compile =
            || console::with_progress("compiling", self.module, self.size, || compile(plan));
        let providers = self.provider_paths.iter().map(PathBuf::as_path);
        let modules = Vec::from_iter([self.module].into_iter().chain(providers));
        self.start_up.step(MarkKind::Compiling, &modules, compile).about(self.module)
    }

    /// Describes the code to other tools, and prints hot functions until what is returned is dropped.
    pub fn announce(&self, profiler: &Profiler) -> Result<Option<Scan>> {
        let HostedArgs { native, hot, .. } = self.args;
        if native.describes() {
            native.describe(self.map_output.as_ref(), profiler, self.debug_info()?.as_ref())?;
        }
        hot.watch(profiler).about(self.module)
    }

    /// Returns the bytes to store.
    pub fn complete(&self, profile: &mut Profile) -> Vec<u8> {
        self.describe(profile);
        profile.to_bytes()
    }

    /// Tells `profile` where its module is, or its symbols.
    fn describe(&self, profile: &mut Profile) {
        if self.is_original {
            profile.set_source_path(files::recorded_path(self.module));
        } else if let Ok(Some(debug)) = self.debug_info() {
            profile.set_symbols(|module, function| debug.find_symbol(module, function));
        }
    }

    /// Saves `profile`, and meanwhile makes the summary for [`Self::print_summary`].
    pub fn save(&self, profile: &mut Profile) -> Result<Vec<u8>> {
        self.describe(profile);
        if profile.timeline().is_some() {
            profile.add_timeline(&self.start_up.0.borrow());
        }
        let (output, profile, mut summary) = (&self.output, &*profile, Vec::new());
        std::thread::scope(|scope| {
            let saving = scope.spawn(|| output.write(&profile.to_bytes()));
            if self.args.summary.prints() {
                _ = self.args.summary.write(
                    profile,
                    self.original_of(profile).as_ref(),
                    &mut summary,
                );
            }
            saving.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        Ok(summary)
    }

    /// Returns the profile's path, with `suffix` in place of its extension.
    pub fn beside_profile(&self, suffix: &str) -> PathBuf {
        let mut name = self.output.path.file_stem().unwrap_or_default().to_owned();
        name.push(suffix);
        self.output.path.with_file_name(name)
    }

    /// Writes `profile` to a file of its own. The guest goes on, whatever comes of that.
    pub fn save_snapshot(&self, mut profile: Profile) {
        let paths =
            (1..).map(|number: u64| self.beside_profile(&format!("-snapshot-{number}.tally")));
        let path = paths.into_iter().find(|path| !path.exists()).expect("there are numbers enough");
        match Output::check(&path, &[])
            .and_then(|output| output.write(&self.complete(&mut profile)))
        {
            Ok(()) => console::note(&format!("a snapshot is in {}", path.display())),
            Err(error) => say("warning", &format!("{error:#}")),
        }
    }

    /// Says where the guest was in `crash`, after `heading`.
    pub fn print_crash(&self, heading: &str, crash: &mut Crash) {
        if let Some(Ok(debug)) = self.original().map(DebugInfo::new) {
            crash.add_lines(&debug);
        }
        _ = writeln!(io::stderr(), "error: {}: {crash}", Printable(heading));
    }

    /// The exit code is the guest's, even if nobody reads the summary.
    pub fn print_summary(&self, profile: &Profile, text: &[u8]) {
        let (summary, path) = (&self.args.summary, &self.output.path);
        if summary.prints() {
            _ = io::stderr().write_all(text);
            _ = writeln!(
                io::stderr(),
                "\nThe profile is in {}; read it with `wasm-tally report`.",
                Printable(&path.to_string_lossy())
            );
            console::hint_at_names(profile);
        }
        summary.open_if_asked(path);
    }

    /// Returns what gives a report of `profile` its lines and inlined functions.
    pub fn original_of(&self, profile: &Profile) -> Option<Original<'_>> {
        let files =
            [self.original()?].into_iter().chain(self.providers.iter().map(|files| &**files));
        Original::new(profile, files, SourceFiles::new()).ok()
    }

    fn original(&self) -> Option<&DebugFiles> {
        self.original
            .get_or_init(|| self.args.find_original(self.plan.source()).ok().flatten())
            .as_deref()
    }

    /// Reads the original, if that is at hand.
    fn debug_info(&self) -> Result<Option<DebugInfo<'_>>> {
        self.original
            .get()
            .and_then(Option::as_deref)
            .map(DebugInfo::new)
            .transpose()
            .about(self.module)
    }
}

/// Prepares the module at `path` to share a profile with others, which knows each by its file.
fn linked(options: Options, path: &Path) -> Options {
    options.link_paths().source_path(files::recorded_path(path))
}

pub fn warn_of_lost_samples(lost: usize) {
    if lost > 0 {
        say("warning", &format!("{lost} samples came too fast and were lost; sample less often"));
    }
}
