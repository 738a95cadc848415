//! What a record of the tree holds.

use wasm_tally_module::FunctionIndex;

/// A cell of a record. Those from [`Self::Calls`] on are counts, and wrap.
#[derive(Clone, Copy, Debug)]
pub enum Field {
    /// The next record in its bucket. In the high half, a script's function has the record of the interpreter below it, and
    /// the records from there on have how far below it they are.
    Next,
    /// Its [`Key`].
    Key,
    /// In the low half, the record that is charged: itself, or the one that it is folded into.
    /// In the high half, its [`state`].
    Target,
    /// Entries of the function, less its resumptions.
    Calls,
    /// The sum of the [`Weights`](super::Weights) that its frames passed.
    Instructions,
    /// Bytes copied.
    Copied,
    /// Bytes filled.
    Filled,
    /// Bytes that memories grew by.
    Grown,
    /// Calls of an allocator that succeeded.
    Allocations,
    /// The bytes that they asked for.
    Allocated,
    /// The bytes of those that have not been freed.
    Live,
    /// How many have not been freed.
    LiveBlocks,
    /// Structs and arrays that were made.
    Objects,
    /// The address of its [heap record](super::HeapField), once it has allocated. It is no count.
    Heap,
}

impl Field {
    /// Where the record of a script's function has its [id](crate::parts::scripts::Description::Id), in place of a count.
    pub const SCRIPT: Self = Self::Grown;
}

/// The bits of a record's state.
pub mod state {
    /// It stands for all the paths below its parent that had no room.
    pub const CUT: i32 = 1;
    /// An allocator is on its path.
    pub const IN_ALLOCATOR: i32 = 2;
    /// Its function is not among its callers.
    pub const IS_FIRST: i32 = 4;
    /// The rest count, in this unit, the frames on its path that are not the first of their function.
    pub const REPEAT: i32 = 8;
}

/// A caller adds this to its record's address while it makes a call that may reach the host, or a
/// function that the host can call. Such a function starts a new path if it does not find it.
pub const INVITED: u32 = 1;

/// What a record adds to the path of its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// A call.
    Function(FunctionIndex),
    /// The making of a struct or an array of this type.
    Object(u32),
    /// All that had no room.
    Cut,
    /// A call of the script's function that has this id.
    Script(u64),
    /// Nothing: the record stands for a path of the instance with this number, which is its key's caller.
    Foreign(u32),
}

impl Step {
    const OBJECT: u32 = 1 << 24;
    const CUT: u32 = 2 << 24;
    const FOREIGN: u32 = 3 << 24;
    /// The codes of scripts' functions: the first, plus the offset of the description in cells.
    pub const SCRIPTS: std::ops::Range<u32> = Self::CUT + 1..Self::FOREIGN;
    /// The bits that a code takes up.
    pub const MASK: u32 = (1 << 26) - 1;

    /// Returns the number that probes know it by. For a script's function, only the instance knows that.
    pub fn code(self) -> u32 {
        match self {
            Self::Function(function) => function.0,
            Self::Object(ty) => Self::OBJECT + ty,
            Self::Cut => Self::CUT,
            Self::Script(_) => Self::SCRIPTS.start,
            Self::Foreign(instance) => Self::FOREIGN + instance,
        }
    }
}

/// What a record is looked up by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    /// The address of its parent, perhaps with [`INVITED`] and a [`Mark`](super::Mark).
    pub caller: u32,
    /// What it adds.
    pub step: Step,
}

impl Key {
    /// Set in every key. An empty bucket leads to a counter at the start of memory, which lacks it.
    pub const MARK: u64 = 1 << 63;

    /// Returns the value of its cell.
    pub fn encode(self) -> u64 {
        Self::MARK | u64::from(self.step.code()) << 32 | u64::from(self.caller)
    }

    /// Returns that of a record, unless it has none.
    pub fn of(record: &[u64]) -> Option<Self> {
        Self::read(|field| record.get(field as usize).copied())
    }

    /// Does the same, given a way to read the record's cells.
    pub fn read(mut field: impl FnMut(Field) -> Option<u64>) -> Option<Self> {
        let cell = field(Field::Key)?;
        let step = match (cell.checked_sub(Self::MARK)? >> 32) as u32 {
            function @ ..Step::OBJECT => Step::Function(FunctionIndex(function)),
            object @ Step::OBJECT..Step::CUT => Step::Object(object - Step::OBJECT),
            Step::CUT => Step::Cut,
            foreign @ Step::FOREIGN..=Step::MASK => Step::Foreign(foreign - Step::FOREIGN),
            code if Step::SCRIPTS.contains(&code) => {
                Step::Script(field(Field::SCRIPT).filter(|&id| id != 0)?)
            }
            _ => return None,
        };
        Some(Self { caller: cell as u32, step })
    }
}
