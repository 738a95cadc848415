;; Counts the primes below a limit of up to 1,048,576: almost all loops.
;;   wasm-tally run --invoke primes samples/sieve.wat 1000000
(module
  (memory 16)
  (func $cross_off_multiples (param $prime i32) (param $limit i32)
    (local $multiple i32)
    (local.set $multiple (local.get $prime))
    (loop $next
      (i32.store8 (local.get $multiple) (i32.const 1))
      (br_if $next
        (i32.lt_u
          (local.tee $multiple (i32.add (local.get $multiple) (local.get $prime)))
          (local.get $limit)))))
  (func $primes (export "primes") (param $limit i32) (result i32)
    (local $candidate i32) (local $found i32)
    (memory.fill (i32.const 0) (i32.const 0) (local.get $limit))
    (local.set $candidate (i32.const 2))
    (block $done
      (loop $next
        (br_if $done (i32.ge_u (local.get $candidate) (local.get $limit)))
        (if (i32.eqz (i32.load8_u (local.get $candidate)))
          (then
            (local.set $found (i32.add (local.get $found) (i32.const 1)))
            (call $cross_off_multiples (local.get $candidate) (local.get $limit))))
        (local.set $candidate (i32.add (local.get $candidate) (i32.const 1)))
        (br $next)))
    (local.get $found)))
