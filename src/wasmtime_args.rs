//! The flags of `run` that it has in common with `wasmtime run`.

use crate::files;
use anyhow::{Context, Result, bail};
use clap::Args;
use std::path::{Path, PathBuf};
use std::time::Duration;
use wasm_tally_runtime::host::{Grants, Launch, Sampling};

#[derive(Args)]
#[command(next_help_heading = "The guest")]
pub struct GuestArgs {
    /// Grant a folder, under the same path or as GUEST
    #[arg(long, value_name = "HOST[::GUEST]")]
    dir: Vec<String>,

    /// Set a variable, or pass on the host's
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,

    /// The program's name as the guest sees it [default: the file's name]
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    argv0: Option<String>,

    /// Call this export, with the arguments after the module, and print its results
    #[arg(long, value_name = "FUNCTION")]
    invoke: Option<String>,

    /// Link a module that provides the imports from NAME; it is not counted
    #[arg(long, value_name = "NAME=FILE")]
    preload: Vec<String>,

    /// Turn imports that nothing provides into functions that trap
    #[arg(long)]
    unknown_imports_trap: bool,

    /// Fix the clocks and randomness, so that counts repeat
    #[arg(long)]
    deterministic: bool,

    /// Stop the guest after this long, such as 90s or 500ms, and keep the profile so far
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,

    /// Compile afresh, and keep nothing in wasmtime's cache
    #[arg(long)]
    no_cache: bool,

    /// wasmtime's spelling of: unknown-imports-trap, timeout=TIME, max-wasm-stack=BYTES
    #[arg(short = 'W', long, value_name = "OPTION", value_delimiter = ',')]
    wasm: Vec<String>,

    /// Grant more: inherit-env, inherit-network
    #[arg(short = 'S', long, value_name = "OPTION", value_delimiter = ',')]
    wasi: Vec<String>,
}

/// Proposals that `wasmtime run` may need to be told about, and that are always on here.
const PROPOSALS: &[&str] = &[
    "all-proposals",
    "bulk-memory",
    "component-model",
    "custom-page-sizes",
    "exceptions",
    "extended-const",
    "function-references",
    "gc",
    "memory64",
    "multi-memory",
    "multi-value",
    "reference-types",
    "relaxed-simd",
    "shared-memory",
    "simd",
    "tail-call",
    "threads",
    "wide-arithmetic",
];

impl GuestArgs {
    /// Returns the files of the providers.
    pub fn preloaded_files(&self) -> impl Iterator<Item = &Path> {
        self.preload.iter().filter_map(|preload| Some(Path::new(preload.split_once('=')?.1)))
    }

    pub fn launch(&self, module: &Path, args: &[String], sampling: Sampling) -> Result<Launch> {
        let name = self.argv0.clone().unwrap_or_else(|| {
            module.file_name().unwrap_or_default().to_string_lossy().into_owned()
        });
        let mut launch = Launch {
            grants: Grants {
                args: [name].into_iter().chain(args.iter().cloned()).collect(),
                variables: Vec::new(),
                folders: self
                    .dir
                    .iter()
                    .map(|dir| dir.split_once("::").unwrap_or((dir, dir)))
                    .map(|(host, guest)| (PathBuf::from(host), guest.to_owned()))
                    .collect(),
                network: false,
                deterministic: self.deterministic,
            },
            invoke: self.invoke.clone().map(|function| (function, args.to_vec())),
            preloads: self
                .preload
                .iter()
                .map(|preload| read_preload(preload))
                .collect::<Result<_>>()?,
            stubs_unknown_imports: self.unknown_imports_trap,
            caches: !self.no_cache,
            timeout: self.timeout,
            max_stack: None,
            sampling,
        };
        for option in &self.wasm {
            apply_wasm_option(&mut launch, option).with_context(|| format!("-W {option}"))?;
        }
        for option in &self.wasi {
            apply_wasi_option(&mut launch.grants, option)
                .with_context(|| format!("-S {option}"))?;
        }
        for (name, value) in self.env.iter().filter_map(|variable| read_variable(variable)) {
            launch.grants.variables.retain(|(earlier, _)| *earlier != name);
            launch.grants.variables.push((name, value));
        }
        Ok(launch)
    }
}

fn read_variable(variable: &str) -> Option<(String, String)> {
    match variable.split_once('=') {
        Some((name, value)) => Some((name.to_owned(), value.to_owned())),
        None => Some((variable.to_owned(), std::env::var(variable).ok()?)),
    }
}

fn read_preload(preload: &str) -> Result<(String, Vec<u8>)> {
    let (name, path) = preload
        .split_once('=')
        .with_context(|| format!("--preload {preload}: write it as NAME=FILE"))?;
    Ok((name.to_owned(), files::read_wasm(Path::new(path))?))
}

/// Takes a bare number as seconds.
fn parse_duration(text: &str) -> Result<Duration> {
    match text.trim().parse() {
        Ok(seconds) => Ok(Duration::try_from_secs_f64(seconds)?),
        Err(_) => Ok(humantime::parse_duration(text)?),
    }
}

fn split_option(option: &str) -> (&str, &str) {
    option.split_once('=').unwrap_or((option, "y"))
}

fn parse_switch(value: &str) -> Result<bool> {
    match value {
        "y" | "yes" | "true" => Ok(true),
        "n" | "no" | "false" => Ok(false),
        _ => bail!("the value must be y or n"),
    }
}

fn apply_wasm_option(launch: &mut Launch, option: &str) -> Result<()> {
    match split_option(option) {
        ("unknown-imports-trap", value) => launch.stubs_unknown_imports = parse_switch(value)?,
        ("timeout", value) => launch.timeout = Some(parse_duration(value)?),
        ("max-wasm-stack", value) => launch.max_stack = Some(value.parse()?),
        (proposal, value) if PROPOSALS.contains(&proposal) && parse_switch(value)? => {}
        _ => bail!("not supported; see `wasm-tally run --help`"),
    }
    Ok(())
}

fn apply_wasi_option(grants: &mut Grants, option: &str) -> Result<()> {
    match split_option(option) {
        ("inherit-env", value) => {
            let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
                name.into_string().ok().zip(value.into_string().ok())
            };
            grants.variables = if parse_switch(value)? {
                std::env::vars_os().filter_map(text).collect()
            } else {
                Vec::new()
            };
        }
        ("inherit-network", value) => grants.network = parse_switch(value)?,
        ("cli", value) if parse_switch(value)? => {}
        _ => bail!("not supported; see `wasm-tally run --help`"),
    }
    Ok(())
}
