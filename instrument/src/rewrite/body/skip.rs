//! Passes over an operator, which is several times quicker than making an `Operator` of it.

use wasmparser::VisitOperator;

pub(crate) struct Skip;

macro_rules! ignore {
    ($(@$proposal:ident $op:ident $({ $($arg:ident: $ty:ty),* })? => $visit:ident ($($arity:tt)*))*) => {
        $(fn $visit(&mut self $($(, _: $ty)*)?) {})*
    };
}

impl<'a> VisitOperator<'a> for Skip {
    type Output = ();

    wasmparser::for_each_visit_operator!(ignore);
}
