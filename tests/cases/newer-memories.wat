;; A 64-bit memory and table, a shared memory, one-byte pages, wide arithmetic and relaxed SIMD.
;; The last store is past the three bytes of its memory.
;; exit 134
;; function main entries=1 instructions=21
;; targets main callee=1
(module
  (memory $wide i64 1)
  (memory $shared 1 1 shared)
  (memory $tiny 3 (pagesize 1))
  (table $table i64 funcref (elem $callee))
  (func $callee)
  (func $main (export "_start")
    (i64.store $wide (i64.const 8) (i64.xor (i64.mul_wide_u (i64.const 3) (i64.const 5))))
    (drop (i32.atomic.rmw.add $shared (i32.const 0) (i32.const 1)))
    (drop (i32x4.relaxed_trunc_f32x4_s (v128.const f32x4 1 2 3 4)))
    (call_indirect $table (i64.const 0))
    (i32.store8 $tiny (i32.const 2) (i32.const 1))
    (i32.store8 $tiny (i32.add (i32.const 2) (i32.const 1)) (i32.const 1))
    (call $callee)))
