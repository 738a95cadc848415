;; An exception is rethrown, and nothing catches it.
;; exit 134
;; function main entries=1 instructions=1
;; function middle instructions=3
;; handler middle 0 caught=1
;; call main 0 count=1 did_not_return=1
(module
  (tag $oops)
  (func $inner (throw $oops))
  (func $middle
    (block $caught (result exnref)
      (try_table (catch_all_ref $caught) (call $inner))
      (return))
    (throw_ref))
  (func $main (export "_start") (call $middle) (drop (i32.const 1))))
