;; `often` calls `work` 100 times for 2 rounds, and `seldom` calls it once for as many as the argument says.
(module
  (memory 16)
  (func $work (param $rounds i32)
    (memory.copy (i32.const 0) (i32.const 0) (local.get $rounds))
    (loop $again (br_if $again (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1))))))
  (func $often (call $work (i32.const 2)))
  (func $seldom (param $rounds i32) (param $depth i32)
    (if (local.get $depth)
      (then (call $seldom (local.get $rounds) (i32.sub (local.get $depth) (i32.const 1))))
      (else (call $work (local.get $rounds)))))
  (func $main (export "main") (param $rounds i32) (local $left i32)
    (local.set $left (i32.const 100))
    (loop $again
      (call $often)
      (br_if $again (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (call $seldom (local.get $rounds) (i32.const 1))))
