;; A call accepts a subtype of its type, but not a supertype; a later segment overwrites a slot.
;; exit 134
;; targets main derived=1
;; site main 1 count=0 not_recorded=0 trapped=1
(module
  (type $base (sub (func)))
  (type $derived (sub $base (func)))
  (table 2 funcref)
  (elem (i32.const 0) $base $base)
  (elem (i32.const 0) $derived)
  (func $base (type $base))
  (func $derived (type $derived))
  (func $main (export "_start")
    (call_indirect (type $base) (i32.const 0))
    (call_indirect (type $derived) (i32.const 1))))
