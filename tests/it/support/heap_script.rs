//! A module that allocates and frees as a script says, so that a test knows every block.

/// The functions that allocate.
pub const OWNERS: [&str; 4] = ["a", "b", "c", "d"];
/// Those that only run a part of the script.
pub const SPANS: [&str; 2] = ["outer", "inner"];

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// An owner allocates so many bytes for a slot, resizes the block that is there, or for 0 bytes frees that.
    Set {
        owner: usize,
        slot: u32,
        size: u32,
    },
    /// Calls one of the spans.
    Enter(usize),
    Leave,
}

#[derive(Clone, Default)]
pub struct HeapScript(pub Vec<Step>);

impl HeapScript {
    pub fn set(&mut self, owner: &str, slot: u32, size: u32) -> &mut Self {
        let owner = OWNERS.iter().position(|&each| each == owner).unwrap();
        self.0.push(Step::Set { owner, slot, size });
        self
    }

    /// Runs what `write` adds in a call of `outer`.
    pub fn in_span(&mut self, write: impl FnOnce(&mut Self)) {
        self.0.push(Step::Enter(0));
        write(self);
        self.0.push(Step::Leave);
    }

    /// Its allocator takes back only the highest block, and grows the memory by what is needed.
    pub fn module(&self) -> String {
        let words = self.0.iter().chain([&Step::Leave]).flat_map(|&step| match step {
            Step::Leave => [0; 3],
            Step::Enter(span) => [1 + span as u32, 0, 0],
            Step::Set { owner, slot, size } => [3 + owner as u32, slot, size],
        });
        let data: String =
            words.flat_map(u32::to_le_bytes).map(|byte| format!("\\{byte:02x}")).collect();
        assert!(self.0.len() < 20_000);
        let owners = OWNERS.map(|name| {
            format!(
                "(func ${name} (param $slot i32) (param $size i32) (local $old i32)
                   (local.set $old (i32.load offset=0x40000 (local.tee $slot (i32.shl (local.get $slot) (i32.const 2)))))
                   (i32.store offset=0x40000 (local.get $slot)
                     (if (result i32) (i32.eqz (local.get $size)) (then (call $free (local.get $old)) (i32.const 0))
                       (else (if (result i32) (local.get $old) (then (call $realloc (local.get $old) (local.get $size)))
                         (else (call $malloc (local.get $size))))))))"
            )
        });
        let spans = SPANS.map(|name| format!("(func ${name} (param i32 i32) (call $play))"));
        format!(
            r#"(module (memory (export "memory") 6) (data (i32.const 0) "{data}")
  (table funcref (elem $outer $outer $inner $a $b $c $d))
  (global $next (mut i32) (i32.const 0)) (global $top (mut i32) (i32.const 0x50000))
  (func $malloc (param $size i32) (result i32) (local $block i32) (local $more i32)
    (local.set $block (i32.add (global.get $top) (i32.const 8)))
    (global.set $top (i32.and (i32.add (i32.add (local.get $block) (local.get $size)) (i32.const 7)) (i32.const -8)))
    (local.set $more (i32.sub (i32.add (i32.shr_u (global.get $top) (i32.const 16)) (i32.const 1)) (memory.size)))
    (if (i32.gt_s (local.get $more) (i32.const 0)) (then (drop (memory.grow (local.get $more)))))
    (i32.store (i32.sub (local.get $block) (i32.const 8)) (global.get $top))
    (local.get $block))
  (func $free (param $block i32)
    (br_if 0 (i32.eqz (local.get $block)))
    (if (i32.eq (i32.load (local.tee $block (i32.sub (local.get $block) (i32.const 8)))) (global.get $top))
      (then (global.set $top (local.get $block)))))
  (func $realloc (param i32 i32) (result i32) (call $malloc (local.get 1)))
  {} {}
  (func $play (export "_start") (local $at i32)
    (loop
      (global.set $next (i32.add (local.tee $at (global.get $next)) (i32.const 12)))
      (br_if 1 (i32.eqz (i32.load (local.get $at))))
      (call_indirect (param i32 i32) (i32.load offset=4 (local.get $at)) (i32.load offset=8 (local.get $at)) (i32.load (local.get $at)))
      (br 0))))"#,
            owners.concat(),
            spans.concat()
        )
    }
}
