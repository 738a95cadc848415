//! Reads constant expressions.

use wasmparser::{ConstExpr, Operator};

/// Returns the operator of an expression that has only one.
pub fn lone_operator<'a>(expression: &ConstExpr<'a>) -> Option<Operator<'a>> {
    let mut operators = expression.get_operators_reader();
    operators.read().ok().filter(|_| operators.is_end_then_eof())
}

/// Returns the value, without a sign, of an expression that is one `i32.const` or `i64.const`.
pub fn constant(expression: &ConstExpr<'_>) -> Option<u64> {
    match lone_operator(expression)? {
        Operator::I32Const { value } => Some(value.cast_unsigned().into()),
        Operator::I64Const { value } => Some(value.cast_unsigned()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::Binary;
    use crate::image::Image;

    #[test]
    fn data_at_a_sum_is_not_taken_to_be_at_its_first_term() {
        let word_at_8 = |offset: &str| {
            let wasm =
                wat::parse_str(format!(r#"(module (memory 1) (data (offset {offset}) "a"))"#))
                    .unwrap();
            Image::of(&Binary::parse(&wasm).unwrap().modules[0]).and_then(|image| image.u32(8))
        };
        assert_eq!(word_at_8("i32.const 8"), Some(97));
        assert_eq!(word_at_8("i32.const 8 i32.const 4 i32.add"), None);
    }
}
