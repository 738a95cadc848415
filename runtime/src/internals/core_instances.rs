//! Finds the core instances inside a component instance.
//!
//! wasmtime has no call for this but under `guest_debug`, which distorts the code, and a component
//! that has trapped or exited cannot be asked for its counters. But a store numbers its instances
//! in order, and an `Instance` is only a store's id and that number, in a layout that wasmtime's C
//! API fixes. So those of a component lie between two markers.

#![expect(unsafe_code)]

use wasmtime::Instance;

/// `wasmtime_instance_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Handle {
    store: u64,
    number: u32,
}

/// A point in the sequence of a store's instances, made by instantiating an empty module.
pub(crate) struct Marker(Handle);

impl Marker {
    /// Returns the instances that the same store made between this marker and a `later` one.
    pub fn instances_until(&self, later: &Self) -> Vec<Instance> {
        assert_eq!(self.0.store, later.0.store, "markers are of one store");
        let instance = |number| {
            // SAFETY: the layouts agree, the id is a real store's, and any number is a valid
            // value. wasmtime checks both whenever the instance is used.
            unsafe { std::mem::transmute::<Handle, Instance>(Handle { number, ..self.0 }) }
        };
        (self.0.number + 1..later.0.number).map(instance).collect()
    }
}

impl From<Instance> for Marker {
    fn from(instance: Instance) -> Self {
        // SAFETY: `Instance` is `repr(C)`, of a non-zero `u64` and a `u32`.
        Self(unsafe { std::mem::transmute::<Instance, Handle>(instance) })
    }
}
