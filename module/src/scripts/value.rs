//! Expressions over the guest's memory, which probes compute. None of them can trap.

use std::ops::{Add, BitAnd, BitOr, Mul, Shr};

/// An `i32`. A truth is 1 or 0.
#[derive(Clone, Debug)]
pub enum Value {
    /// A number.
    Constant(i32),
    /// The first argument of the function that runs bytecode.
    Argument,
    /// The address of a frame.
    Frame,
    /// That frame's [code](super::Layout::code).
    Code,
    /// The result of the [search](super::Search) at this position.
    Found(u32),
    /// The byte at an address. One that is out of bounds reads as any other.
    Byte(Box<Value>),
    /// The same for four bytes.
    Word(Box<Value>),
    /// An operation on two values.
    Of(Operation, Box<[Value; 2]>),
    /// The second if the first is not zero, and else the third.
    Choice(Box<[Value; 3]>),
}

/// It is unsigned, and wraps.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs)]
pub enum Operation {
    Add,
    Multiply,
    And,
    Or,
    ShiftRight,
    Equal,
    Below,
}

impl Value {
    pub(super) fn word(&self, offset: i32) -> Self {
        Self::Word(Box::new(self.clone() + offset))
    }

    pub(super) fn byte(&self, offset: i32) -> Self {
        Self::Byte(Box::new(self.clone() + offset))
    }

    pub(super) fn is(self, other: impl Into<Self>) -> Self {
        Self::Of(Operation::Equal, Box::new([self, other.into()]))
    }

    pub(super) fn below(self, other: impl Into<Self>) -> Self {
        Self::Of(Operation::Below, Box::new([self, other.into()]))
    }

    /// Tells whether these bytes are at this address.
    pub(super) fn points_to(&self, text: &[u8; 4]) -> Self {
        self.word(0).is(i32::from_le_bytes(*text))
    }

    pub(super) fn choose(self, then: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        Self::Choice(Box::new([self, then.into(), otherwise.into()]))
    }

    /// Returns a hash of it and `others`.
    pub(super) fn mixed_with<const N: usize>(self, others: [Self; N]) -> Self {
        others.into_iter().fold(self, |hash, next| hash * 0x0100_0193 + next)
    }
}

impl From<i32> for Value {
    fn from(number: i32) -> Self {
        Self::Constant(number)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $operation:ident),*) => {$(
        impl<T: Into<Value>> $trait<T> for Value {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                Self::Of(Operation::$operation, Box::new([self, other.into()]))
            }
        }
    )*};
}
operators!(Add add Add, Mul mul Multiply, BitAnd bitand And, BitOr bitor Or, Shr shr ShiftRight);
