;; Two equal straight-line functions, one called three times as often as the other: the sampler
;; should find 75% of the time in `heavy`, and 25% in `light`.
;;   wasm-tally run --invoke run samples/hotspots.wat 1000000
(module
  (func $heavy (param f64) (result f64)
    (local.get 0)
    f64.sqrt f64.sqrt f64.sqrt f64.sqrt (f64.mul (f64.const 1e30))
    f64.sqrt f64.sqrt f64.sqrt f64.sqrt (f64.mul (f64.const 1e30))
    f64.sqrt f64.sqrt f64.sqrt f64.sqrt (f64.mul (f64.const 1e30))
    f64.sqrt f64.sqrt f64.sqrt f64.sqrt (f64.mul (f64.const 1e30))
    f64.sqrt f64.sqrt f64.sqrt f64.sqrt (f64.mul (f64.const 1e30))
    f64.sqrt f64.sqrt f64.sqrt f64.sqrt (f64.mul (f64.const 1e30))
    f64.sqrt f64.sqrt f64.sqrt f64.sqrt (f64.mul (f64.const 1e30))
    f64.sqrt f64.sqrt f64.sqrt f64.sqrt (f64.mul (f64.const 1e30)))
  (func $light (param f64) (result f64)
    (local.get 0)
    f64.sqrt f64.sqrt f64.sqrt f64.sqrt (f64.mul (f64.const 1e30))
    f64.sqrt f64.sqrt f64.sqrt f64.sqrt (f64.mul (f64.const 1e30))
    f64.sqrt f64.sqrt f64.sqrt f64.sqrt (f64.mul (f64.const 1e30))
    f64.sqrt f64.sqrt f64.sqrt f64.sqrt (f64.mul (f64.const 1e30))
    f64.sqrt f64.sqrt f64.sqrt f64.sqrt (f64.mul (f64.const 1e30))
    f64.sqrt f64.sqrt f64.sqrt f64.sqrt (f64.mul (f64.const 1e30))
    f64.sqrt f64.sqrt f64.sqrt f64.sqrt (f64.mul (f64.const 1e30))
    f64.sqrt f64.sqrt f64.sqrt f64.sqrt (f64.mul (f64.const 1e30)))
  (func $run (export "run") (param $rounds i32) (local $x f64)
    (local.set $x (f64.const 3))
    (loop $next
      (local.set $x (call $light (call $heavy (call $heavy (call $heavy (local.get $x))))))
      (br_if $next (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))))
