;; Hot virtual calls, as a C++ or Rust compiler leaves them: each object points to a table of
;; methods, which holds slots of the function table. It traps if its result is wrong.
;;   wasm-tally run samples/shapes.wat
;;   wasm-tally optimize samples/shapes.wat --profile shapes.tally -o shapes.fast.wasm
(module
  (type $method (func (param $this i32) (result i32)))
  (table 7 7 funcref)
  (elem (i32.const 1)
    $rectangle_area $rectangle_perimeter $square_area $square_perimeter $triangle_area $triangle_perimeter)
  (memory (export "memory") 1)
  ;; The classes, at 0, 8 and 16: the slots of `area` and `perimeter`.
  (data (i32.const 0) "\01\00\00\00\02\00\00\00" "\03\00\00\00\04\00\00\00" "\05\00\00\00\06\00\00\00")
  ;; An object is 12 bytes: its class, its width and its height. There are 1,000.
  (global $first i32 (i32.const 1024))
  (global $end i32 (i32.const 13024))

  (func $rectangle_area (type $method)
    (i32.mul (i32.load offset=4 (local.get 0)) (i32.load offset=8 (local.get 0))))
  (func $rectangle_perimeter (type $method)
    (i32.shl (i32.add (i32.load offset=4 (local.get 0)) (i32.load offset=8 (local.get 0))) (i32.const 1)))
  (func $square_area (type $method)
    (i32.mul (i32.load offset=4 (local.get 0)) (i32.load offset=4 (local.get 0))))
  (func $square_perimeter (type $method)
    (i32.shl (i32.load offset=4 (local.get 0)) (i32.const 2)))
  (func $triangle_area (type $method)
    (i32.shr_u (call $rectangle_area (local.get 0)) (i32.const 1)))
  (func $triangle_perimeter (type $method)
    (i32.mul (i32.load offset=4 (local.get 0)) (i32.const 3)))

  ;; Of ten shapes, seven are rectangles, two squares and one a triangle.
  (func $make_shapes (local $shape i32) (local $number i32) (local $digit i32)
    (local.set $shape (global.get $first))
    (loop $next
      (local.set $digit (i32.rem_u (local.get $number) (i32.const 10)))
      (i32.store (local.get $shape)
        (i32.shl
          (i32.add (i32.ge_u (local.get $digit) (i32.const 7)) (i32.ge_u (local.get $digit) (i32.const 9)))
          (i32.const 3)))
      (i32.store offset=4 (local.get $shape) (i32.rem_u (local.get $number) (i32.const 13)))
      (i32.store offset=8 (local.get $shape) (i32.rem_u (local.get $number) (i32.const 7)))
      (local.set $number (i32.add (local.get $number) (i32.const 1)))
      (br_if $next (i32.lt_u (local.tee $shape (i32.add (local.get $shape) (i32.const 12))) (global.get $end)))))

  (func $measure_all (result i32) (local $shape i32) (local $class i32) (local $sum i32)
    (local.set $shape (global.get $first))
    (loop $next
      (local.set $class (i32.load (local.get $shape)))
      (call_indirect (type $method) (local.get $shape) (i32.load (local.get $class)))
      (call_indirect (type $method) (local.get $shape) (i32.load offset=4 (local.get $class)))
      (local.set $sum (i32.add (i32.add) (local.get $sum)))
      (br_if $next (i32.lt_u (local.tee $shape (i32.add (local.get $shape) (i32.const 12))) (global.get $end))))
    (local.get $sum))

  (func $main (export "_start") (local $round i32)
    (call $make_shapes)
    (loop $again
      (if (i32.ne (call $measure_all) (i32.const 42724)) (then (unreachable)))
      (br_if $again (i32.lt_u (local.tee $round (i32.add (local.get $round) (i32.const 1))) (i32.const 50000))))))
