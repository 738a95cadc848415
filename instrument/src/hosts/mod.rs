//! Hosts that know nothing of counters, a folder each, behind the one interface [`Adapter`].
//!
//! The module is instrumented as for any other host. Then [`link`] adds wasm that does a host's jobs: it installs
//! the hooks, notices the calls that did not return, and writes the cells as text.

mod extism;
mod link;
mod proxy_wasm;
mod typst;
mod wasi;

use crate::{Error, Kind, Options, Storage};
use link::{HostFunction, Linker};
use wasm_tally_module::{Binary, CoreModule};
use wasm_tally_plan::exports::DUMP;

pub(crate) use link::link;

/// A host to which a module can write its own dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Host {
    /// Any engine with WASI preview 1. The dump goes to standard error.
    Wasi,
    /// Envoy, or another proxy with that ABI. The dump goes to its log.
    ProxyWasm,
    /// The dump is the output of an export.
    Extism,
    /// The dump is the result of an export.
    Typst,
}

/// All that is particular to one host.
struct Adapter {
    /// The modules that it offers imports in.
    import_modules: &'static [&'static str],
    /// Tells whether a module was built for it.
    is_host_of: fn(&CoreModule<'_>) -> bool,
    /// What the added code calls.
    imports: &'static [HostFunction],
    /// Whether it calls exports from inside its imports.
    calls_back: bool,
    /// Whether some common engine of it has no multi-memory.
    may_lack_multi_memory: bool,
    /// Tells whether an instance may write a dump after a call of it trapped.
    outlives_traps: fn(&Options) -> bool,
    /// Adds the way out for the dump, and says when it is taken.
    link: fn(&mut Linker<'_>, &Options) -> Result<(), Error>,
    /// Given the module's path, returns a command that runs it and puts its dumps into `log`.
    example: fn(module: &str, log: &str) -> String,
}

impl Host {
    fn adapter(self) -> &'static Adapter {
        match self {
            Self::Wasi => &wasi::ADAPTER,
            Self::ProxyWasm => &proxy_wasm::ADAPTER,
            Self::Extism => &extism::ADAPTER,
            Self::Typst => &typst::ADAPTER,
        }
    }

    /// Returns the host that a module's imports and exports show.
    pub fn of(binary: &Binary<'_>) -> Option<Self> {
        let module = binary.modules.first().filter(|_| !binary.is_component)?;
        // A plug-in may import WASI too.
        let all = [Self::ProxyWasm, Self::Extism, Self::Typst, Self::Wasi];
        all.into_iter().find(|host| (host.adapter().is_host_of)(module))
    }

    /// Returns the storage that most of its engines can run. Globals are left for the modules that
    /// compile quickly with them, and have too little room for call paths.
    pub fn storage(self, binary: &Binary<'_>, options: &Options) -> Storage {
        const MOST_CODE_FOR_GLOBALS: usize = 2 << 20;
        let bodies = binary.modules.iter().flat_map(|module| &module.bodies);
        let is_small = bodies.map(|body| body.len()).sum::<usize>() <= MOST_CODE_FOR_GLOBALS;
        if self.adapter().may_lack_multi_memory && is_small && !options.kinds.contains(Kind::Paths)
        {
            Storage::Globals
        } else {
            Storage::Memory
        }
    }

    /// Tells whether an instance may go on after a trap, whose place it cannot know. With
    /// [`Placement::Direct`](crate::Placement::Direct), entries and branches then stay right.
    pub fn outlives_traps(self, options: &Options) -> bool {
        (self.adapter().outlives_traps)(options)
    }

    /// Returns a shell command that runs the `module` at that path, and puts its dumps into the file `log`.
    pub fn example(self, module: &str, log: &str) -> String {
        (self.adapter().example)(module, log)
    }
}

/// Refuses what can be told from the original, before the work of instrumenting it.
pub(crate) fn check(host: Host, binary: &Binary<'_>, options: &Options) -> Result<(), Error> {
    let fault = if binary.is_component {
        "it is a component; profile it with `wasm-tally run` or `serve`".to_owned()
    } else if !options.spans.is_empty() || options.thresholds.is_some() {
        "spans and thresholds need a host that reads the counters; leave out --span".to_owned()
    } else if host != Host::Wasi && !options.dump_exports.is_empty() {
        "--dump-at is only for --host wasi; leave it out".to_owned()
    } else if has_export(&binary.modules[0], DUMP) {
        format!("it already exports {DUMP}; rename that")
    } else {
        return Ok(());
    };
    Err(Error::UnfitHost(fault))
}

fn has_export(module: &CoreModule<'_>, name: &str) -> bool {
    module.exports.iter().any(|export| export.name == name)
}

fn imports_from(module: &CoreModule<'_>, name: &str) -> bool {
    module.imports.iter().any(|import| import.module == name)
}
