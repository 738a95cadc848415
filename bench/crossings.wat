;; The module of crossings.mjs.
(module
  (import "js" "first" (func $first (param i32 i32) (result i32)))
  (import "js" "second" (func $second (param i32 i32) (result i32)))
  (func (export "first") (param i32 i32) (result i32) (local.get 0))
  (func (export "second") (param i32 i32) (result i32) (local.get 1))
  (func (export "callOut") (param $turns i32)
    (loop $again
      (drop (call $second (call $first (local.get $turns) (i32.const 1)) (i32.const 2)))
      (br_if $again (local.tee $turns (i32.sub (local.get $turns) (i32.const 1)))))))
