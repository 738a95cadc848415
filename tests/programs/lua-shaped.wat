;; Lays out Lua 5.4's structs, and moves through them as its interpreter does. The function at line 3 of toy.lua calls that at line 9,
;; which calls itself. A test fills in DEPTH, the CASES of a dispatch and the PADDING that an interpreter's size takes.
(module
  (memory (export "memory") 40)
  (data (i32.const 100) "Lua 5.4")
  (data (i32.const 500) "\00\00\00\00\04\00\00\08\00\00\00\00\00\00\00\00@toy.lua")

  ;; A prototype, then its closure at 100 and a value with that at 120.
  (func $define (param $at i32) (param $line i32)
    (i32.store8 offset=4 (local.get $at) (i32.const 10))
    (i32.store offset=40 (local.get $at) (local.get $line))
    (i32.store offset=52 (local.get $at) (i32.const 700))
    (i32.store offset=76 (local.get $at) (i32.const 500))
    (i32.store offset=112 (local.get $at) (local.get $at))
    (i32.store offset=120 (local.get $at) (i32.add (local.get $at) (i32.const 100))))

  (func $execute (param $state i32) (param $calls i32) (local $call i32) (local $turns i32)
    (loop $next
      (local.set $call (i32.load offset=20 (local.get $state)))
      (if (local.get $calls)
        (then
          (local.set $calls (i32.sub (local.get $calls) (i32.const 1)))
          (i32.store offset=48 (local.get $call)
            (select (i32.const 1120) (i32.const 2120) (i32.eq (local.get $call) (i32.const 4096))))
          (i32.store offset=56 (local.get $call) (local.get $call))
          (i32.store offset=64 (local.get $call) (i32.const 700))
          (local.set $call (i32.add (local.get $call) (i32.const 48))))
        (else (local.set $call (i32.load offset=8 (local.get $call)))))
      (i32.store offset=20 (local.get $state) (local.get $call))
      (if (i32.eq (local.get $call) (i32.const 4096)) (then (return)))
      (drop (i32.load offset=48 (i32.load offset=12 (i32.load (i32.load (local.get $call))))))
      (i32.store offset=16 (local.get $call) (i32.const 704))
      (block (br_table CASES (local.get $calls)))
      (local.set $turns (i32.div_u (i32.const 30000000) (i32.const DEPTH)))
      (loop $work (br_if $work (local.tee $turns (i32.sub (local.get $turns) (i32.const 1)))))
      (br $next))
    PADDING)

  (func (export "_start")
    (call $define (i32.const 1000) (i32.const 3))
    (call $define (i32.const 2000) (i32.const 9))
    ;; The outermost call is of C.
    (i32.store8 (i32.const 4130) (i32.const 2))
    (i32.store (i32.const 620) (i32.const 4096))
    (call $execute (i32.const 600) (i32.const DEPTH))))
