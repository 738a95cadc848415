//! Finds the functions that allocate and free.

mod known;
mod role;

pub(crate) use role::Role;

use crate::error::Error;
use crate::lookup::{Candidate, candidates};
use crate::matching::Symbols;
use std::collections::BTreeMap;
use std::str::FromStr;
use wasm_tally_module::{CoreModule, FunctionIndex, ModuleIndex, Printable};
use wasmparser::ValType;
use wasmparser::types::Types;

/// A function to watch as an allocator, besides those that are known by name.
///
/// It parses from `ROLE=FUNCTION`. The roles are `malloc`, `calloc`, `realloc`, `memalign`,
/// `posix_memalign`, `free` and `collected`. The function is a name, an export, `INDEX` or `MODULE:INDEX`.
/// `malloc:N`, `realloc:N` and `free:N` pass over the first `N` arguments, such as an arena.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allocator {
    role: Role,
    function: String,
}

impl FromStr for Allocator {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (role, function) = text.split_once('=').unwrap_or_default();
        let (role, skipped) = role.split_once(':').unwrap_or((role, "0"));
        let named =
            Role::NAMED.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(role.trim()));
        let role =
            named.and_then(|(_, role)| role.after(skipped.trim().parse::<u16>().ok()?.into()));
        let allocator = role.map(|role| Self { role, function: function.trim().to_owned() });
        allocator.filter(|allocator| !allocator.function.is_empty()).ok_or_else(|| {
            let roles = Role::NAMED.map(|(name, _)| name).join(", ");
            Error::UnfitAllocator(format!(
                "write it as ROLE=FUNCTION, with one of the roles {roles}; malloc:N, realloc:N and free:N pass over N arguments"
            ))
        })
    }
}

/// The allocators of one core module.
#[derive(Default)]
pub(crate) struct Allocators {
    roles: BTreeMap<FunctionIndex, Role>,
    /// Whether they are only those that wasm-bindgen exports for JavaScript.
    pub are_only_glue: bool,
    /// Whether the user named one that allocates, and none that frees.
    pub lack_named_free: bool,
    has_rust_dlmalloc: bool,
}

impl Allocators {
    /// Returns those of each module.
    pub fn find<'a>(
        modules: impl Iterator<Item = (&'a CoreModule<'a>, &'a Types)>,
        symbols: &Symbols,
        named: &[Allocator],
    ) -> Result<Vec<Self>, Error> {
        let (mut all, mut unmatched) = (Vec::new(), Vec::from_iter(named));
        for (number, (module, types)) in (0..).map(ModuleIndex).zip(modules) {
            let mut found = Self { are_only_glue: true, ..Self::default() };
            for candidate in candidates(module, number, symbols) {
                let chosen = named
                    .iter()
                    .rfind(|allocator| candidate.is_called(&allocator.function, number));
                unmatched.retain(|allocator| !candidate.is_called(&allocator.function, number));
                let role = match chosen {
                    Some(allocator) => Some(candidate.take_on(allocator, types)?),
                    None => candidate.known_role(types),
                };
                if let Some(role) = role {
                    found.roles.insert(candidate.index, role);
                    found.lack_named_free |=
                        chosen.is_some() && candidate.known_role(types).is_none();
                    found.has_rust_dlmalloc |=
                        candidate.names.iter().any(|name| known::is_rust_dlmalloc(name));
                    found.are_only_glue &=
                        candidate.names.iter().any(|name| name.starts_with(known::BINDGEN_PREFIX));
                }
            }
            let frees = |each: &Allocator| {
                matches!(each.role, Role::Free { .. } | Role::Realloc { .. } | Role::Collected)
            };
            found.lack_named_free &= !named.iter().any(frees);
            // A function that frees says nothing by itself.
            if found.roles.values().all(|role| role.only_frees()) {
                found = Self::default();
            }
            all.push(found);
        }
        match unmatched.first() {
            None => Ok(all),
            Some(Allocator { function, .. }) => Err(Error::UnfitAllocator(format!(
                "the module defines no function `{}`; give a name, an export or an index",
                Printable(function)
            ))),
        }
    }

    pub fn role_of(&self, function: FunctionIndex) -> Option<Role> {
        self.roles.get(&function).copied()
    }

    /// Tells whether Rust's allocator is there without its `realloc`, which nearly every program uses.
    pub fn lack_realloc(&self) -> bool {
        self.has_rust_dlmalloc
            && !self.roles.values().any(|role| matches!(role, Role::Realloc { .. }))
    }

    pub fn functions(&self) -> impl Iterator<Item = FunctionIndex> {
        self.roles.keys().copied()
    }

    pub fn with_role(&self, is_wanted: impl Fn(Role) -> bool) -> Vec<FunctionIndex> {
        self.roles.iter().filter(|(_, role)| is_wanted(**role)).map(|(&index, _)| index).collect()
    }
}

impl Candidate<'_> {
    fn known_role(&self, types: &Types) -> Option<Role> {
        let mut roles = self
            .names
            .iter()
            .filter_map(|name| known::role_of(name, self.signature.params().len()));
        roles.find(|&role| self.fits(role, types))
    }

    fn take_on(&self, allocator: &Allocator, types: &Types) -> Result<Role, Error> {
        let role = match allocator.role {
            Role::Realloc { address, size } => Role::Realloc {
                address,
                size: size.max((self.signature.params().len() as u32).saturating_sub(1)),
            },
            role => role,
        };
        self.fits(role, types).then_some(role).ok_or_else(|| {
            let (name, shape) = (Printable(&allocator.function), role.shape());
            Error::UnfitAllocator(format!(
                "`{name}` is a {}, and in that role it must {shape}",
                self.signature
            ))
        })
    }

    /// Two roles also read the guest's memory, one of them at its stack pointer.
    fn fits(&self, role: Role, types: &Types) -> bool {
        let types = types.as_ref();
        let has_memory = types.memory_count() > 0;
        role.fits(self.signature)
            && match role {
                Role::PosixMemalign => {
                    has_memory && types.memory_at(0).index_type() == self.signature.params()[0]
                }
                Role::Go => {
                    has_memory
                        && !types.memory_at(0).memory64
                        && types.global_count() > 0
                        && types.global_at(0).content_type == ValType::I32
                }
                _ => true,
            }
    }
}
