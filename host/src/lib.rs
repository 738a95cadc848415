//! How the command line gets a guest running. It is not a stable interface.
//!
//! A [`Launch`] says what to run and what that may use. [`Guest::prepare`] compiles and links it, and
//! [`Guest::run`] gives its [`Outcome`]. [`serve`] answers HTTP requests, and [`record`] leaves the running to Node or a browser.

mod announce;
mod cache;
mod check;
mod component;
mod component_exports;
mod ending;
mod entry;
mod error;
mod guest;
mod invocations;
mod launch;
mod limits;
mod module;
mod phase;
mod pipes;
pub mod private;
mod provider;
pub mod record;
pub mod serve;
mod signals;
mod state;
mod supervise;
mod wasi;

pub use announce::Announcement;
pub use cache::CacheEntry;
pub use check::Check;
pub use ending::Ending;
pub use error::HostError;
pub use guest::{Guest, Outcome};
pub use invocations::Invocations;
pub use launch::{Codegen, Launch, UnknownImports, engine_config};
pub use pipes::Pipes;
pub use signals::{SignalGuard, survive_snapshot_signals};
pub use wasi::{Grants, Network};
pub use wasmtime::OptLevel;
