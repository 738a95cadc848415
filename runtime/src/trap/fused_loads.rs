//! Finds the operator behind an out-of-bounds access.
//!
//! Cranelift merges a load into the instruction that uses its value, which then carries the user's
//! offset. That is plain when the user is an addition. When it is itself a load or a store, as in
//! `p->next->next` or `*p += 1`, the offset alone cannot say which of the two trapped. But accesses
//! keep their order, so the machine code's trap sites can be matched to operators from the end.

use super::fault_log::Fault;
use crate::code::Code;
use object::{Object, ObjectSection};
use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use wasm_tally_module::internal::Access;
use wasm_tally_profile::{Frame, FunctionIndex, InstrumentedOffset, ModuleIndex, Plan};
use wasmtime::Module;
use wasmtime_environ::obj::{ELF_WASMTIME_ADDRMAP, ELF_WASMTIME_TRAPS};
use wasmtime_environ::{CompiledTrap, Trap};

/// The trap sites of each function that has had an out-of-bounds access.
#[derive(Default)]
pub(super) struct FusedLoads(Mutex<HashMap<(ModuleIndex, FunctionIndex), Option<Vec<Site>>>>);

/// A machine instruction that can raise an out-of-bounds trap.
struct Site {
    text_offset: usize,
    /// The operator that wasmtime would name.
    reported: Option<InstrumentedOffset>,
    /// The operator whose access it is, if that can be told.
    owner: Option<InstrumentedOffset>,
}

impl FusedLoads {
    /// Returns the operator whose access trapped in `frame`, if that can be told.
    pub fn find_access(
        &self,
        plan: &Plan,
        code: &Code,
        module: &Module,
        frame: Frame,
        fault: Fault,
    ) -> Option<InstrumentedOffset> {
        if fault == Fault::None {
            return frame.offset;
        }
        let mut functions = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let sites = functions
            .entry((frame.module, frame.function))
            .or_insert_with(|| find_sites(plan, code, module, frame))
            .as_ref()?;
        let mut owners = sites.iter().filter_map(|site| match fault {
            Fault::At(offset) => (site.text_offset == offset).then_some(site.owner),
            _ => (site.reported == frame.offset).then_some(site.owner),
        });
        let owner = owners.next().unwrap_or(frame.offset);
        owners.all(|other| other == owner).then_some(owner)?
    }
}

fn find_sites(plan: &Plan, code: &Code, module: &Module, frame: Frame) -> Option<Vec<Site>> {
    let elf = object::File::parse(code.image()).ok()?;
    let section = |name| elf.section_by_name(name)?.data().ok();
    let address_map = section(ELF_WASMTIME_ADDRMAP)?;
    let function =
        module.functions().find(|function| function.index.as_u32() == frame.function.0)?;
    let module_start = plan.module_start(frame.module) as u32;

    let mut sites: Vec<Site> = wasmtime_environ::iterate_traps(section(ELF_WASMTIME_TRAPS)?)?
        .map(|(offset, trap)| (offset as usize, trap))
        .skip_while(|&(offset, _)| offset < function.offset)
        .take_while(|&(offset, _)| offset < function.offset + function.len)
        .filter(|(_, trap)| matches!(trap, CompiledTrap::Normal(Trap::MemoryOutOfBounds)))
        .map(|(text_offset, _)| {
            let position = wasmtime_environ::lookup_file_pos(address_map, text_offset)
                .and_then(|position| position.file_offset());
            Site {
                text_offset,
                reported: position
                    .and_then(|position| position.checked_sub(module_start))
                    .map(InstrumentedOffset),
                owner: None,
            }
        })
        .collect();

    let mut accesses = Vec::new();
    for item in plan
        .body(frame.module, frame.function)?
        .get_operators_reader()
        .ok()?
        .into_iter_with_offsets()
    {
        let (operator, offset) = item.ok()?;
        accesses.extend(
            Access::of(&operator)
                .filter(|access| access.is_memory())
                .map(|access| (InstrumentedOffset(offset as u32), access)),
        );
    }
    assign_owners(&mut sites, &accesses, code.text());
    Some(sites)
}

fn assign_owners(sites: &mut [Site], accesses: &[(InstrumentedOffset, Access)], text: &[u8]) {
    let mut next_owner = None;
    for site in sites.iter_mut().rev() {
        let instruction = &text[site.text_offset..];
        // An explicit bounds check traps out of line, and always for its own operator.
        if is_trap_instruction(instruction) {
            site.owner = site.reported;
            continue;
        }
        let so_far = site.reported.map_or(&[][..], |reported| {
            &accesses[..accesses.partition_point(|&(offset, _)| offset <= reported)]
        });
        let load_before = |earlier: &[(InstrumentedOffset, Access)]| {
            earlier.last().filter(|(_, access)| *access == Access::Load).map(|&(offset, _)| offset)
        };
        site.owner = match so_far.split_last() {
            Some((&(user, access), earlier)) if Some(user) == site.reported => {
                match (access, load_before(earlier)) {
                    (Access::Store, Some(load)) if is_read_modify_write(instruction) => Some(load),
                    (Access::Load | Access::Store, Some(load)) if next_owner == Some(user) => {
                        Some(load)
                    }
                    // Such an operator may have several accesses of its own, or none.
                    (Access::Compound, Some(_)) if !is_atomic_write(instruction) => None,
                    _ => Some(user),
                }
            }
            _ => load_before(so_far),
        };
        next_owner = site.owner.or(site.reported);
    }
}

fn is_trap_instruction(instruction: &[u8]) -> bool {
    const UD2: &[u8] = &[0x0f, 0x0b];
    const UDF: &[u8] = &[0x1f, 0xc1, 0x00, 0x00];
    instruction.starts_with(if cfg!(target_arch = "x86_64") { UD2 } else { UDF })
}

/// Returns the first byte of an x86-64 instruction after its size and REX prefixes.
fn x86_opcode(instruction: &[u8]) -> Option<u8> {
    instruction
        .iter()
        .copied()
        .find(|byte| !matches!(byte, 0x66 | 0x40..=0x4f))
        .filter(|_| cfg!(target_arch = "x86_64"))
}

/// Tells whether the instruction is `add`, `or`, `and`, `sub` or `xor` on memory.
fn is_read_modify_write(instruction: &[u8]) -> bool {
    matches!(
        x86_opcode(instruction),
        Some(
            0x00 | 0x01
                | 0x08
                | 0x09
                | 0x20
                | 0x21
                | 0x28
                | 0x29
                | 0x30
                | 0x31
                | 0x80
                | 0x81
                | 0x83
        )
    )
}

/// Tells whether the instruction is locked, an `xchg` or a plain store: nothing that a load is merged into.
fn is_atomic_write(instruction: &[u8]) -> bool {
    matches!(x86_opcode(instruction), Some(0xf0 | 0x86..=0x89 | 0xc6 | 0xc7))
}
