//! Generates modules that do little but call, in every way that there is, and that often fail.

use fastrand::Rng;

/// How often a test calls `f0`, with 0 and up as its argument.
pub const MAZE_RUNS: u32 = 6;

/// Returns a module as text. It exports `f0(seed)` and `back(i32)`, and imports `host.call(i32)`,
/// which must call `back` twice with its argument and pass on any error.
pub fn call_maze(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let mut maze =
        Maze { functions: random.u32(2..7), has_tail_calls: random.u8(..3) == 0, random };
    let count = maze.functions;
    let table_export = if maze.random.bool() { r#"(export "table")"# } else { "" };
    let bodies: String = (1..=count)
        .map(|number| {
            // The last calls nothing.
            let body = maze.statements(0, number < count);
            format!("(func $f{number} (param i32) (local i32 i32 i32) {} {body})\n", maze.spend())
        })
        .collect();
    let slots: String = (1..=count).map(|number| format!("$f{number} ")).collect();
    let budget = [30, 300, 3000][maze.random.usize(..3)];
    format!(
        r#"(module
  (import "host" "call" (func $host (param i32)))
  (memory 1) (tag $thrown)
  (table {table_export} funcref (elem {slots}))
  (global $seed (mut i32) (i32.const 0)) (global $budget (mut i32) (i32.const 0))
  (func $f0 (export "f0") (param i32)
    (global.set $seed (local.get 0)) (global.set $budget (i32.const {budget}))
    (call $f1 (i32.const 0)) (call_indirect (param i32) (i32.const 0) (i32.rem_u (local.get 0) (i32.const {count}))))
  (func $back (export "back") (param i32) (call $f1 (local.get 0)))
  {bodies})"#
    )
}

struct Maze {
    random: Rng,
    functions: u32,
    has_tail_calls: bool,
}

impl Maze {
    /// Returns once the budget or the depth is spent.
    fn spend(&self) -> String {
        "(global.set $budget (i32.sub (global.get $budget) (i32.const 1)))
         (br_if 0 (i32.lt_s (global.get $budget) (i32.const 0)))
         (br_if 0 (i32.gt_u (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const 60)))"
            .to_owned()
    }

    /// Returns code that gives a number below `limit`, and another each time that it runs.
    fn roll(limit: u32) -> String {
        format!(
            "(block (result i32)
               (global.set $seed (i32.add (i32.mul (global.get $seed) (i32.const 1664525)) (i32.const 1013904223)))
               (i32.rem_u (i32.shr_u (global.get $seed) (i32.const 8)) (i32.const {limit})))"
        )
    }

    fn statements(&mut self, depth: u32, may_call: bool) -> String {
        (0..self.random.u32(1..5 - depth.min(2))).map(|_| self.statement(depth, may_call)).collect()
    }

    fn statement(&mut self, depth: u32, may_call: bool) -> String {
        let callee = format!("$f{} (local.get 0)", self.random.u32(1..=self.functions));
        let slot = format!("(param i32) (local.get 0) {}", Self::roll(self.functions));
        let rarely = |code: &str| format!("(if (i32.eqz {}) (then {code}))", Self::roll(12));
        let counter = depth + 1;
        match self.random.u8(..17) {
            0..=2 if may_call => format!("(call {callee})"),
            3 | 4 if may_call => format!("(call_indirect {slot})"),
            5 if may_call => rarely("(call $host (local.get 0))"),
            6 if may_call && self.has_tail_calls => rarely(&format!("(return_call {callee})")),
            7 if may_call && self.has_tail_calls => {
                rarely(&format!("(return_call_indirect {slot})"))
            }
            8 if depth < 3 => {
                let [then, otherwise] = [(); 2].map(|()| self.statements(depth + 1, may_call));
                format!("(if {} (then {then}) (else {otherwise}))", Self::roll(2))
            }
            9 if depth < 3 => format!(
                "(local.set {counter} (i32.const 3)) (loop {} (br_if 0 (local.tee {counter} (i32.sub (local.get {counter}) (i32.const 1)))))",
                self.statements(depth + 1, may_call)
            ),
            10 | 11 if depth < 3 => {
                format!(
                    "(block (try_table (catch $thrown 0) {}) (drop (i32.const 1)))",
                    self.statements(depth + 1, may_call)
                )
            }
            12 => rarely("(throw $thrown)"),
            13 => format!(
                "(i32.store (i32.const 0) (i32.add (i32.div_u (i32.const 1) {}) (i32.const 1)))",
                Self::roll(90)
            ),
            14 => format!(
                "(i32.store (i32.const 0) (i32.add (i32.load (i32.mul {} (i32.const 1024))) (i32.const 1)))",
                Self::roll(65)
            ),
            15 => rarely("(return)"),
            _ => format!("(memory.copy (i32.const 0) (i32.const 9) {})", Self::roll(50)),
        }
    }
}
