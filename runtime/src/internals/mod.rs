//! All that relies on more than wasmtime's documented API. Read it when you upgrade wasmtime.

mod core_instances;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod exit_frame;
mod image;

pub(crate) use core_instances::Marker;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) use exit_frame::find_exit_frame;
pub(crate) use image::ImageTables;
