;; Code after a branch, with loops, calls and handlers of its own, never counts.
;; exit 0
;; total 5
;; function main entries=1 backedges=0 instructions=3
(module
  (tag $never)
  (table 1 funcref)
  (func $live)
  (func $main (export "_start")
    (block $out
      (br $out)
      (loop $forever
        (try_table (catch $never $out) (call_indirect (i32.const 0)))
        (br_if $forever (i32.const 1)))
      (if (then (call $live)) (else (br_table 0 1 (i32.const 0)))))
    (call $live)
    (br 0)
    (i32.add)
    (drop)))
