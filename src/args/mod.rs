//! The groups of flags that subcommands share.

mod browser;
mod calls;
mod counters;
mod coverage;
mod framing;
mod gates;
mod guest;
mod host;
mod hot;
mod native;
mod numbers;
mod original;
mod spans;
mod stretch;
mod summary;
mod wasmtime;

pub use browser::BrowserArgs;
pub use calls::CallArgs;
pub use counters::CounterArgs;
pub use coverage::CoverageArgs;
pub use framing::FramingArgs;
pub use gates::GateArgs;
pub use guest::GuestArgs;
pub use host::HostArgs;
pub use hot::HotArgs;
pub use native::{DEFAULT_RATE, NativeArgs, parse_rate};
pub use numbers::{parse_count, parse_percent};
pub use original::{Need, OriginalArgs, SourceArgs, SymbolArgs};
pub use spans::SpanArgs;
pub use stretch::StretchArgs;
pub use summary::SummaryArgs;
pub use wasmtime::parse_duration;

/// Returns the help of a flag that takes a metric, which begins with `purpose`.
pub fn metric_help(purpose: &str) -> String {
    let names: Vec<_> =
        wasm_tally_profile::Metric::ALL.iter().map(|metric| metric.name()).collect();
    format!("{purpose}. The metrics are {}", names.join(", "))
}
