//! The flags that `run` and `serve` have in common with wasmtime's commands.

use super::wasmtime::{self as options, parse_duration};
use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use std::path::{Path, PathBuf};
use std::time::Duration;
use wasm_tally_host::{Grants, Launch, UnknownImports};
use wasm_tally_runtime::Sampling;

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

    /// Turn imports that nothing provides into functions that trap
    #[arg(long)]
    unknown_imports_trap: bool,

    /// Fix the clocks and randomness, so that counts repeat
    #[arg(long)]
    deterministic: bool,

    /// Stop the guest after this long, such as 90s or 500ms, and keep the profile so far
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,

    /// Instrument and compile afresh, and keep nothing for the next run
    #[arg(long)]
    no_cache: bool,

    /// As in wasmtime: unknown-imports-trap, unknown-imports-default, timeout=TIME, max-wasm-stack=BYTES, nan-canonicalization
    #[arg(short = 'W', long, value_name = "OPTION", value_delimiter = ',')]
    wasm: Vec<String>,
    /// As in wasmtime: http, inherit-env, inherit-network, allow-ip-name-lookup, tcp, udp, cwd=DIR, inherit-stdin=n
    #[arg(short = 'S', long, value_name = "OPTION", value_delimiter = ',')]
    wasi: Vec<String>,
    /// As in wasmtime: opt-level=0|1|2|s
    #[arg(short = 'O', long, value_name = "OPTION", value_delimiter = ',')]
    optimize: Vec<String>,
    /// As in wasmtime: cache=n, parallel-compilation=n
    #[arg(short = 'C', long, value_name = "OPTION", value_delimiter = ',')]
    codegen: Vec<String>,
    // The rest are taken only to say what to use instead.
    #[arg(short = 'D', long, value_delimiter = ',', hide = true)]
    debug: Vec<String>,
    #[arg(short = 'R', long, value_delimiter = ',', hide = true)]
    record: Vec<String>,
    #[arg(long, hide = true)]
    config: Option<String>,
    #[arg(short = 'g', long, hide = true)]
    gdbstub: Option<String>,
    #[arg(long, hide = true)]
    target: Option<String>,
    /// A precompiled file is refused when it is read.
    #[arg(long, hide = true)]
    allow_precompiled: bool,
}

impl GuestArgs {
    pub fn launch(&self, module: &Path, args: &[String], sampling: Sampling) -> Result<Launch> {
        let name = self.argv0.clone().unwrap_or_else(|| {
            module.file_name().unwrap_or_default().to_string_lossy().into_owned()
        });
        let mut launch = Launch {
            grants: Grants {
                args: [name].into_iter().chain(args.iter().cloned()).collect(),
                folders: self
                    .dir
                    .iter()
                    .map(|dir| dir.split_once("::").unwrap_or((dir, dir)))
                    .map(|(host, guest)| (PathBuf::from(host), guest.to_owned()))
                    .collect(),
                deterministic: self.deterministic,
                ..Grants::default()
            },
            unknown_imports: UnknownImports { trap: self.unknown_imports_trap, are_zero: false },
            caches: !self.no_cache,
            timeout: self.timeout,
            sampling,
            ..Launch::default()
        };
        ensure!(
            self.config.is_none(),
            "--config is not supported; give its settings with -O, -C, -W and -S"
        );
        ensure!(
            self.gdbstub.is_none(),
            "--gdbstub is not supported; debug under `wasmtime run` itself"
        );
        ensure!(
            self.target.is_none(),
            "--target is not supported, since the guest runs here; leave it out"
        );
        let groups = [
            ('W', &self.wasm),
            ('S', &self.wasi),
            ('O', &self.optimize),
            ('C', &self.codegen),
            ('D', &self.debug),
            ('R', &self.record),
        ];
        for (flag, group) in groups {
            for option in group {
                options::apply(&mut launch, flag, option)
                    .with_context(|| format!("-{flag} {option}"))?;
            }
        }
        for variable in &self.env {
            let Some((name, value)) = read_variable(variable)? else { continue };
            launch.grants.variables.retain(|(earlier, _)| *earlier != name);
            launch.grants.variables.push((name, value));
        }
        Ok(launch)
    }
}

/// Returns nothing for a variable that is to be passed on, but is not set.
fn read_variable(variable: &str) -> Result<Option<(String, String)>> {
    if let Some((name, value)) = variable.split_once('=') {
        return Ok(Some((name.to_owned(), value.to_owned())));
    }
    let value = std::env::var_os(variable).map(|value| value.into_string()).transpose();
    let value =
        value.map_err(|_| anyhow!("--env {variable}: its value is not UTF-8, as WASI requires"))?;
    Ok(value.map(|value| (variable.to_owned(), value)))
}
