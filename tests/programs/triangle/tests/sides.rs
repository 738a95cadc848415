#[test]
fn a_right_triangle() {
    assert_eq!(triangle::classify(3, 4, 5), "other");
    assert_eq!(triangle::perimeter(&[3, 4, 5]), 12);
}
