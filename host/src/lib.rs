//! How the command line gets a guest running. It is not a stable interface.
//!
//! A [`Launch`] says what to run and what that may use. [`Guest::prepare`] compiles and links it, and
//! [`Guest::run`] gives its [`Outcome`]. [`record`] leaves the running to Node or a browser.

mod announce;
mod component;
mod ending;
mod entry;
mod error;
mod guest;
mod launch;
mod module;
pub mod record;
mod supervise;
mod wasi;

pub use announce::Announcement;
pub use ending::Ending;
pub use error::HostError;
pub use guest::{Guest, Outcome};
pub use launch::{Codegen, Launch, UnknownImports, engine_config};
pub use supervise::SignalGuard;
pub use wasi::{Grants, Network};
pub use wasmtime::OptLevel;
