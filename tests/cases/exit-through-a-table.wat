;; An import in a fixed table is a target like any other, even one that never returns.
;; exit 255
;; targets main exit=1
;; function main instructions=3
(module
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (table funcref (elem $exit))
  (func $main (export "_start") (call_indirect (param i32) (i32.const -1) (i32.const 0)) (drop (i32.const 0))))
