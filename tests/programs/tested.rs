pub fn classify(number: u32) -> &'static str {
    if number % 15 == 0 {
        "both"
    } else if number % 3 == 0 {
        "three"
    } else {
        describe(number)
    }
}

fn describe(number: u32) -> &'static str {
    let mut digits = 0;
    for _ in number.to_string().chars() {
        digits += 1;
    }
    if digits > 1 { "long" } else { "short" }
}

#[no_mangle]
pub fn untested() -> u32 {
    7
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::hint::black_box;

    #[test]
    fn fifteen() {
        assert_eq!(classify(black_box(15)), "both");
    }

    #[test]
    fn three() -> Result<(), String> {
        assert_eq!(classify(black_box(3)), "three");
        Ok(())
    }

    #[test]
    #[ignore]
    fn skipped() {
        assert_eq!(untested(), 7);
    }
}

#[test]
fn others() {
    assert_eq!([1, 11].map(std::hint::black_box).map(classify), ["short", "long"]);
}
