//! Finds the functions that allocate and free.

mod bodies;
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
    /// Whether Rust's allocator is there only as the shims that it was inlined into.
    pub has_only_rust_shims: bool,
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
        let (modules, mut all) = (Vec::from_iter(modules), Vec::new());
        let functions: Vec<_> = ((0..).map(ModuleIndex).zip(&modules))
            .map(|(number, (module, _))| (number, candidates(module, number, symbols)))
            .collect();
        let chosen = find_named(&functions, named)?;
        for ((number, candidates), (module, types)) in functions.iter().zip(modules) {
            let mut found =
                Self { are_only_glue: true, has_only_rust_shims: true, ..Self::default() };
            let mut roles = BTreeMap::new();
            for candidate in candidates {
                let known = candidate.known_role(module, types);
                if let Some(allocator) = chosen.get(&(*number, candidate.index)) {
                    roles
                        .insert(candidate.index, (candidate, candidate.take_on(allocator, types)?));
                    found.lack_named_free |= known.is_none();
                } else if let Some(role) = known {
                    roles.entry(candidate.index).or_insert((candidate, role));
                    // Rust inlines its shims, and then calls the allocator behind them directly.
                    let forwardee = candidate
                        .has_name(known::is_rust_shim)
                        .then(|| bodies::find_forwardee(module, candidate.index, role));
                    if let Some((callee, role)) = forwardee.flatten()
                        && let Some(position) =
                            callee.0.checked_sub(module.imported_function_count())
                        && let callee = &candidates[position as usize]
                        && callee.fits(role, types)
                        && !chosen.contains_key(&(*number, callee.index))
                    {
                        roles.insert(callee.index, (callee, role));
                    }
                }
            }
            for (candidate, role) in roles.into_values() {
                found.roles.insert(candidate.index, role);
                found.has_rust_dlmalloc |= candidate.has_name(known::is_rust_dlmalloc);
                let is_glue = candidate.has_name(|name| name.starts_with(known::BINDGEN_PREFIX));
                found.are_only_glue &= is_glue;
                found.has_only_rust_shims &=
                    is_glue || role.only_frees() || candidate.has_name(known::is_rust_shim);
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
        Ok(all)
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

/// Returns the functions that the user has `named`: exactly, or else as a table shows them.
fn find_named<'n>(
    functions: &[(ModuleIndex, Vec<Candidate<'_>>)],
    named: &'n [Allocator],
) -> Result<BTreeMap<(ModuleIndex, FunctionIndex), &'n Allocator>, Error> {
    let all = functions.iter().flat_map(|(number, all)| all.iter().map(|each| (*number, each)));
    let mut chosen = BTreeMap::new();
    for allocator @ Allocator { function, .. } in named {
        let mut found: Vec<_> =
            all.clone().filter(|(number, each)| each.is_called(function, *number)).collect();
        if found.is_empty() {
            found.extend(all.clone().filter(|(_, each)| each.is_shown_as(function)));
        }
        if found.is_empty() {
            return Err(Error::UnfitAllocator(format!(
                "the module defines no function `{}`; give a name, an export or an index",
                Printable(function)
            )));
        }
        chosen.extend(found.into_iter().map(|(number, each)| ((number, each.index), allocator)));
    }
    Ok(chosen)
}

impl Candidate<'_> {
    fn has_name(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.names.iter().any(|name| is_wanted(name))
    }

    fn known_role(&self, module: &CoreModule<'_>, types: &Types) -> Option<Role> {
        let by_name = |name: &String| known::role_of(name, self.signature.params().len());
        // Where there are real names, those tell.
        let numbered = self
            .names
            .first()
            .and_then(|name| known::role_of_numbered_export(name, self.signature));
        let numbered = numbered.filter(|_| !bodies::calls_indirectly(module, self.index));
        self.names.iter().filter_map(by_name).chain(numbered).find(|&role| self.fits(role, types))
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
