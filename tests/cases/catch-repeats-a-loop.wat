;; A catch clause that names a loop is a backedge, and two clauses share one label.
;; exit 0
;; loop main 0 entries=1 backedges=5
;; handler main 0 caught=3
;; handler main 1 caught=2
;; handler main 2 caught=1
;; call main 0 count=6 did_not_return=6
(module
  (tag $odd) (tag $even) (tag $last (param i32))
  (global $n (mut i32) (i32.const 0))
  (func $throw
    (global.set $n (i32.add (global.get $n) (i32.const 1)))
    (if (i32.eq (global.get $n) (i32.const 6)) (then (throw $last (i32.const 7))))
    (if (i32.and (global.get $n) (i32.const 1)) (then (throw $odd)))
    (throw $even))
  (func $main (export "_start")
    (block $done (result i32 exnref)
      (loop $again
        (try_table (catch $odd $again) (catch $even $again) (catch_ref $last $done)
          (call $throw)
          (br_if $again (i32.const 1))))
      (return))
    (drop) (drop)))
