;; Each kind of br_on_*, over a null, an i31 and two structs.
;; exit 0
;; branch classify 0 taken=1 not_taken=3
;; branch classify 1 taken=1 not_taken=2
;; branch classify 2 taken=0 not_taken=2
;; branch classify 3 taken=2 not_taken=0
(module
  (type $box (struct))
  (func $classify (param $value anyref)
    (block $null
      (block $any (result anyref)
        (br_on_null $null (local.get $value))
        (br_on_cast $any anyref (ref i31))
        (br_on_cast_fail $any anyref (ref $box))
        (br_on_non_null $any)
        (ref.null any))
      (drop)))
  (func $main (export "_start")
    (call $classify (ref.null any))
    (call $classify (ref.i31 (i32.const 1)))
    (call $classify (struct.new $box))
    (call $classify (struct.new $box))))
