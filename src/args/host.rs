//! The flags by which `instrument` makes a module report its own counts.

use crate::console::hint;
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use std::path::Path;
use std::time::Duration;
use wasm_tally_instrument::{Host, Options};
use wasm_tally_module::Binary;

#[derive(Args)]
#[command(next_help_heading = "A host that cannot read the counters")]
pub struct HostArgs {
    /// Have the module write its counts as text, which `collect` finds in any log
    #[arg(long, value_enum, ignore_case = true, value_name = "NAME", conflicts_with_all = ["exports", "span"])]
    host: Option<HostArg>,

    /// With --host wasi, write them each time that this export returns. It may be repeated
    #[arg(long, value_name = "EXPORT", requires = "host")]
    dump_at: Vec<String>,

    /// With --host proxy-wasm, the least time between two dumps of a worker [default: 10s]
    #[arg(long, value_name = "TIME", requires = "host", value_parser = humantime::parse_duration)]
    dump_every: Option<Duration>,
}

#[derive(Clone, Copy, ValueEnum)]
enum HostArg {
    /// Any engine with WASI preview 1: on standard error, when the guest ends
    Wasi,
    /// Envoy and other proxies: in the log, now and then and at shutdown
    ProxyWasm,
    /// As the output of the function wasm_tally_dump
    Extism,
    /// As the result of the function wasm_tally_dump
    Typst,
    /// Cloudflare Workers: as the result of stop() in the module that `wasm-tally js` writes
    Workerd,
}

impl HostArg {
    /// Returns nothing for a host in which JavaScript reads the counters.
    fn host(self) -> Option<Host> {
        match self {
            Self::Wasi => Some(Host::Wasi),
            Self::ProxyWasm => Some(Host::ProxyWasm),
            Self::Extism => Some(Host::Extism),
            Self::Typst => Some(Host::Typst),
            Self::Workerd => None,
        }
    }
}

impl HostArgs {
    pub fn host(&self) -> Option<Host> {
        self.host.and_then(HostArg::host)
    }

    /// Tells whether the host is known to have multi-memory.
    pub fn has_multi_memory(&self) -> bool {
        matches!(self.host, Some(HostArg::Typst | HostArg::Workerd))
    }

    pub fn apply(&self, options: Options) -> Result<Options> {
        ensure!(
            self.dump_every.is_none() || self.host() == Some(Host::ProxyWasm),
            "--dump-every is only for --host proxy-wasm; leave it out"
        );
        ensure!(
            self.dump_at.is_empty() || self.host().is_some(),
            "--dump-at is only for --host wasi; leave it out"
        );
        let options = self.host().into_iter().fold(options, Options::host);
        let options = self.dump_every.into_iter().fold(options, Options::dump_every);
        Ok(self.dump_at.iter().fold(options, Options::dump_at))
    }

    /// Says what to do with the `output`, or else which host the `original` seems to be for.
    pub fn advise(&self, original: &Binary<'_>, output: &Path) {
        let module = output.display().to_string();
        if matches!(self.host, Some(HostArg::Workerd)) {
            hint("next: wasm-tally js -o wasm-tally.mjs");
            hint(
                "begin the Worker with `import { stop } from \"./wasm-tally.mjs\"`, and answer a last request with `new Response(stop())`",
            );
            return hint(&format!(
                "then: curl URL -o counts.dump.json && wasm-tally collect {module} counts.dump.json -o counts.tally"
            ));
        }
        let shown = Host::of(original);
        // A plug-in of any host may import WASI.
        let is_telling = |shown: Host| shown != Host::Wasi || self.host().is_none();
        let other = shown.filter(|&shown| Some(shown) != self.host() && is_telling(shown));
        let mut names =
            HostArg::value_variants().iter().filter(|&&it| other.is_some() && it.host() == other);
        if let Some(name) = names.find_map(ValueEnum::to_possible_value) {
            let name = name.get_name();
            hint(&format!(
                "the module is built for {name}; with --host {name} it reports its own counts in any such host"
            ));
        }
        if let Some(host) = self.host() {
            hint(&format!("run it: {}", host.example(&module, "counts.log")));
            hint(&format!("then: wasm-tally collect {module} counts.log -o counts.tally"));
        }
    }
}
