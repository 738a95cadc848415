;; A million tail calls, direct and through a table, in one frame.
;; exit 0
;; function even entries=500001
;; function odd entries=500000
;; targets odd even=500000
(module
  (table funcref (elem $even))
  (func $even (param $n i32)
    (if (local.get $n) (then (return_call $odd (i32.sub (local.get $n) (i32.const 1))))))
  (func $odd (param $n i32)
    (return_call_indirect (param i32) (i32.sub (local.get $n) (i32.const 1)) (i32.const 0)))
  (func $main (export "_start") (call $even (i32.const 1000000))))
