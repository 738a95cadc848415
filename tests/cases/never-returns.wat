;; No code counts what follows a call of $throws. The others only look as if they never returned.
;; function throws entries=4
;; function branches_out entries=3
;; function catches_out entries=1
;; function tail entries=1
;; function main backedges=2
;; branch main 0 taken=2 not_taken=1
(module
  (tag $tag)
  (func $throws (throw $tag))
  (func $branches_out (br_if 0 (i32.const 1)) (unreachable))
  (func $catches_out (try_table (catch_all 0) (call $throws)) (unreachable))
  (func $returns)
  (func $tail (return_call $returns))
  (func $main (export "_start") (local $n i32)
    (call $catches_out)
    (call $tail)
    (loop $again
      (block $caught (try_table (catch_all $caught) (call $throws) (call $returns)))
      (call $branches_out)
      (br_if $again (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 3))))))
