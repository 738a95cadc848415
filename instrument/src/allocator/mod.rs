//! Finds the functions that allocate and free.

mod bodies;
mod known;
mod role;

pub(crate) use bodies::reach;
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
    /// Whether a Rust program's own allocator was inlined into some of its callers.
    pub are_inlined: bool,
    /// Whether the user named one that allocates, and none that frees.
    pub lack_named_free: bool,
    /// Whether Rust's allocator is there without its `realloc`, which nearly every program uses.
    pub lack_inlined_realloc: bool,
    /// Whether `malloc` is known only as an export, and `realloc` is none.
    pub lack_nameless_realloc: bool,
}

struct Watched<'a> {
    function: &'a Candidate<'a>,
    role: Role,
    /// Whether it would be watched even if the user had not named it.
    is_known: bool,
}

impl Allocators {
    /// Returns those of each module.
    pub fn find<'a>(
        modules: impl Iterator<Item = (&'a CoreModule<'a>, &'a Types)>,
        symbols: &Symbols,
        named: &[Allocator],
    ) -> Result<Vec<Self>, Error> {
        let modules = Vec::from_iter(modules);
        let functions: Vec<_> = ((0..).map(ModuleIndex).zip(&modules))
            .map(|(number, (module, _))| (number, candidates(module, number, symbols)))
            .collect();
        let chosen = find_named(&functions, named)?;
        let of_module = |((number, candidates), (module, types)): (&(_, Vec<_>), _)| {
            let chosen =
                |candidate: &Candidate<'_>| chosen.get(&(*number, candidate.index)).copied();
            Ok(Self::judge(
                module,
                candidates,
                &assign_roles(module, types, candidates, chosen)?,
                named,
            ))
        };
        functions.iter().zip(modules).map(of_module).collect()
    }

    /// Notes what the `watched` functions, among all `candidates`, may miss.
    fn judge(
        module: &CoreModule<'_>,
        candidates: &[Candidate<'_>],
        watched: &[Watched<'_>],
        named: &[Allocator],
    ) -> Self {
        // A function that frees says nothing by itself.
        if watched.iter().all(|each| each.role.only_frees()) {
            return Self::default();
        }
        let has_name =
            |test: fn(&str) -> bool| move |each: &Watched<'_>| each.function.has_name(test);
        let is_glue = has_name(|name| name.starts_with(known::BINDGEN_PREFIX));
        let is_of_rust = has_name(|name| known::is_rust_shim(name) || known::is_global_alloc(name));
        let entries = watched
            .iter()
            .filter(|each| is_of_rust(each) && matches!(each.role, Role::Malloc { .. }));
        let is_inlined_in_part = || {
            let index = |each: &Watched<'_>| each.function.index;
            bodies::is_state_shared(module, entries.map(index), watched.iter().map(index))
        };
        let has_realloc = watched.iter().any(|each| matches!(each.role, Role::Realloc { .. }));
        let is_stripped =
            2 * candidates.iter().filter(|each| each.names.is_empty()).count() > candidates.len();
        let frees = |each: &Allocator| {
            matches!(each.role, Role::Free { .. } | Role::Realloc { .. } | Role::Collected)
        };
        Self {
            roles: watched.iter().map(|each| (each.function.index, each.role)).collect(),
            are_only_glue: watched.iter().all(is_glue),
            are_inlined: watched.iter().all(|each| {
                each.role.only_frees()
                    || is_glue(each)
                    || each.function.has_name(known::is_rust_shim)
            }) || is_inlined_in_part(),
            lack_named_free: watched.iter().any(|each| !each.is_known) && !named.iter().any(frees),
            lack_inlined_realloc: !has_realloc
                && watched.iter().any(has_name(known::is_rust_dlmalloc)),
            lack_nameless_realloc: !has_realloc
                && is_stripped
                && watched.iter().any(|each| each.is_known && each.role == Role::MALLOC),
        }
    }

    pub fn role_of(&self, function: FunctionIndex) -> Option<Role> {
        self.roles.get(&function).copied()
    }

    pub fn functions(&self) -> impl Iterator<Item = FunctionIndex> {
        self.roles.keys().copied()
    }

    pub fn with_role(&self, is_wanted: impl Fn(Role) -> bool) -> Vec<FunctionIndex> {
        self.roles.iter().filter(|(_, role)| is_wanted(**role)).map(|(&index, _)| index).collect()
    }
}

fn assign_roles<'a, 'n>(
    module: &CoreModule<'_>,
    types: &Types,
    candidates: &'a [Candidate<'a>],
    chosen: impl Fn(&Candidate<'_>) -> Option<&'n Allocator>,
) -> Result<Vec<Watched<'a>>, Error> {
    let mut watched = BTreeMap::new();
    for function in candidates {
        let known = function.known_role(module, types);
        let role = match (chosen(function), known) {
            // The plain role would take the alignment in Rust's `Layout` for its size.
            (Some(Allocator { role: Role::MALLOC, .. }), Some(role @ Role::Malloc { .. })) => role,
            (Some(allocator), _) => function.take_on(allocator, types)?,
            (None, Some(role)) if !watched.contains_key(&function.index) => role,
            _ => continue,
        };
        watched.insert(function.index, Watched { function, role, is_known: known.is_some() });
        // Rust inlines its shims, and then calls the allocator behind them directly.
        if function.has_name(known::is_rust_shim)
            && let Some((callee, role)) = bodies::find_forwardee(module, function.index, role)
            && let Some(position) = callee.0.checked_sub(module.imported_function_count())
            && let function = &candidates[position as usize]
            && function.fits(role, types)
            && chosen(function).is_none()
        {
            watched.insert(callee, Watched { function, role, is_known: true });
        }
    }
    Ok(watched.into_values().collect())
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
