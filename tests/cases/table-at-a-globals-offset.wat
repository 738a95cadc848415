;; A segment is placed by a computed offset, and the table then grows.
;; exit 0
;; targets main placed=1 grown=2
(module
  (global $base i32 (i32.const 2))
  (table $table 4 funcref)
  (elem (offset (i32.add (global.get $base) (i32.const 1))) $placed)
  (elem declare func $grown)
  (func $placed)
  (func $grown)
  (func $main (export "_start")
    (call_indirect (i32.const 3))
    (call_indirect (table.grow $table (ref.func $grown) (i32.const 2)))
    (call_indirect (i32.const 5))))
