//! Places in source files.

use crate::Offset;
use std::borrow::Cow;
use std::ops::Range;

/// A place in the source, and the function that it is in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SourceFrame {
    /// The function's symbol, if the debug information has it.
    pub function: Option<String>,
    /// The file, as the compiler recorded it.
    pub file: String,
    /// The line, from 1; 0 for code that the compiler ascribes to none.
    pub line: u32,
    /// The column, from 1; 0 if unknown.
    pub column: u32,
}

/// A run of code that comes from one line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceSpan<'a> {
    /// The code.
    pub offsets: Range<Offset>,
    /// The file of the innermost frame.
    pub file: &'a str,
    /// Its line, from 1.
    pub line: u32,
}

/// The innermost place that an operator comes from.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    /// Operators of one function that share it lie in the same inlined calls.
    pub scope: u64,
    /// The file, which is empty if it is not known.
    pub file: &'a str,
    /// The line, from 1; 0 if it is not known.
    pub line: u32,
}

/// One place at which a function was inlined.
#[derive(Clone, Debug)]
pub struct InlinedInstance<'a> {
    /// The [`Place::scope`] of its own operators.
    pub scope: u64,
    /// The function's symbol.
    pub symbol: Cow<'a, str>,
    /// The file and line of the call.
    pub called_from: Option<(&'a str, u32)>,
}

/// What tells an inlined function from others of its name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Declaration {
    /// Its file and line.
    At(String, u32),
    /// With line tables only, its entry in DWARF. Each unit may have one of its own.
    Entry(u64),
}
