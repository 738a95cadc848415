;; Threads pass messages through a mailbox, and whoever takes one frees it. `remember` leaks.
;; All blocks come from one free list, so each address goes from thread to thread.
(module
  (import "env" "memory" (memory 200 200 shared))
  ;; 0: the lock; 4: the free list; 8: the bytes handed out; 12: the mailbox
  (func $lock (loop (br_if 0 (i32.atomic.rmw.xchg (i32.const 0) (i32.const 1)))))
  (func $unlock (i32.atomic.store (i32.const 0) (i32.const 0)))
  (func $push (param $list i32) (param $block i32)
    (call $lock)
    (i32.store (local.get $block) (i32.load (local.get $list)))
    (i32.store (local.get $list) (local.get $block))
    (call $unlock))
  (func $pop (param $list i32) (result i32) (local $block i32)
    (call $lock)
    (if (local.tee $block (i32.load (local.get $list)))
      (then (i32.store (local.get $list) (i32.load (local.get $block)))))
    (call $unlock)
    (local.get $block))
  (func $malloc (param i32) (result i32) (local $block i32)
    (drop (br_if 0 (local.tee $block (call $pop (i32.const 4))) (local.get $block)))
    (i32.add (i32.atomic.rmw.add (i32.const 8) (i32.const 512)) (i32.const 1024)))
  (func $free (param $block i32) (if (local.get $block) (then (call $push (i32.const 4) (local.get $block)))))

  (func $send (export "send") (call $push (i32.const 12) (call $malloc (i32.const 500))))
  (func $receive (export "receive") (result i32) (local $message i32)
    (call $free (local.tee $message (call $pop (i32.const 12))))
    (i32.ne (local.get $message) (i32.const 0)))
  (func $remember (export "remember") (drop (call $malloc (i32.const 40)))))
