;; Branches that take operands along, and a loop with parameters.
;; exit 0
;; branch pick 0 taken=3 not_taken=6
;; switch pick 0 0=3 1=3
;; loop main 0 entries=1 backedges=8
(module
  (func $pick (param $i i32) (result i32 i64)
    (block $far (result i32 i64)
      (block $near (result i32 i64)
        (i32.const 1) (i64.const 2)
        (br_if $far (i32.lt_u (local.get $i) (i32.const 3)))
        (br_table $near $far $near $far $near $far $near $far $near (local.get $i)))
      (i64.add (i64.const 1))))
  (func $main (export "_start") (local $i i32)
    (i32.const 0)
    (loop $next (param i32) (result i32)
      (call $pick (local.tee $i))
      (drop) (drop)
      (local.tee $i (i32.add (local.get $i) (i32.const 1)))
      (br_if $next (i32.lt_u (local.get $i) (i32.const 9))))
    (drop)))
