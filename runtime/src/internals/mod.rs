//! All that relies on more than wasmtime's documented API. Read it when you upgrade wasmtime.

mod core_instances;
mod image;
mod store_context;
mod store_drop;

pub(crate) use core_instances::Marker;
pub(crate) use image::ImageTables;
pub(crate) use store_context::{PROBE_MODULE, StoreContext};
pub(crate) use store_drop::{drop_before_memories, drop_before_memories_async};
