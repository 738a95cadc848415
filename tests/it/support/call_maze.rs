//! Generates modules that do little but call, in every way that there is, and that often fail.

use fastrand::Rng;

/// How often a test calls `f0`, with 0 and up as its argument.
pub const MAZE_RUNS: u32 = 6;

/// Returns a module as text. It exports `f0(seed)` and `back(i32)`, and imports `host.call(i32)`,
/// which must call `back` twice with its argument and pass on any error.
pub fn call_maze(seed: u64) -> String {
    maze(seed, false)
}

/// Returns such a module with more functions, of which the table has only two. The others call each other
/// directly, and the later ones can only return or trap.
pub fn direct_maze(seed: u64) -> String {
    maze(seed, true)
}

fn maze(seed: u64, is_direct: bool) -> String {
    let mut random = Rng::with_seed(seed);
    let count = if is_direct { random.u32(5..14) } else { random.u32(2..7) };
    let in_table = if is_direct { 2 } else { count };
    let mut maze = Maze {
        in_table,
        has_tail_calls: random.u8(..3) == 0,
        random,
        callees: 1..=count,
        is_tame: false,
        depth: 60,
    };
    let table_export = if maze.random.bool() { r#"(export "table")"# } else { "" };
    let bodies: String = (1..=count)
        .map(|number| {
            if is_direct && number > count / 2 {
                (maze.callees, maze.is_tame) = ((number + 1).min(count)..=count, true);
            }
            // The last calls nothing.
            let body = maze.statements(0, number < count);
            format!(
                "(func $f{number} (param i32) (local i32 i32 i32 i32 i32) {} {body})\n",
                maze.spend()
            )
        })
        .collect();
    let slots: String = (1..=in_table).map(|number| format!("$f{number} ")).collect();
    let budget = [30, 300, 3000][maze.random.usize(..3)];
    format!(
        r#"(module
  (import "host" "call" (func $host (param i32)))
  (memory 1) (tag $thrown)
  (table {table_export} funcref (elem {slots}))
  (global $seed (mut i32) (i32.const 0)) (global $budget (mut i32) (i32.const 0))
  (func $f0 (export "f0") (param i32)
    (global.set $seed (local.get 0)) (global.set $budget (i32.const {budget}))
    (call $f1 (i32.const 0)) (call_indirect (param i32) (i32.const 0) (i32.rem_u (local.get 0) (i32.const {in_table}))))
  (func $back (export "back") (param i32) (call $f1 (local.get 0)))
  {bodies})"#
    )
}

/// The module that the others of a [`linked_maze`] import from, as `hub`.
pub const MAZE_HUB: &str = r#"(table (export "table") 20 funcref) (tag (export "thrown"))
  (global (export "seed") (mut i32) (i32.const 0)) (global (export "budget") (mut i32) (i32.const 0))"#;

/// Returns the fields of modules that call each other, directly and through a table. Each imports from the hub,
/// and from the earlier ones as `m0` and up. The last exports `f0(seed)`. `host.call` is as for [`call_maze`],
/// and `back` is also the table's last function. No path is deep enough to fold.
pub fn linked_maze(seed: u64) -> Vec<String> {
    const EACH: u32 = 3;
    let mut random = Rng::with_seed(seed);
    let (modules, budget) = (random.u32(2..5), [20, 200][random.usize(..2)]);
    let mut maze = Maze {
        in_table: modules * EACH,
        has_tail_calls: false,
        random,
        callees: 1..=1,
        is_tame: false,
        depth: 12,
    };
    let module = |module: u32| {
        let own = module * EACH + 1..=(module + 1) * EACH;
        (maze.callees, maze.has_tail_calls) = (1..=*own.end(), maze.random.u8(..4) == 0);
        let imports: String = (1..*own.start())
            .map(|number| {
                format!(
                    r#"(import "m{}" "f{number}" (func $f{number} (param i32)))"#,
                    (number - 1) / EACH
                )
            })
            .collect();
        let bodies: String = own.clone().map(|number| {
            let body = maze.statements(0, number % EACH != 0) + &maze.statements(0, number % EACH != 0);
            format!("(func $f{number} (export \"f{number}\") (param i32) (local i32 i32 i32 i32 i32) {} {body})\n", maze.spend())
        }).collect();
        let (first, slots) =
            (own.start(), String::from_iter(own.clone().map(|number| format!("$f{number} "))));
        format!(
            r#"(import "host" "call" (func $host (param i32))) (import "hub" "table" (table 20 funcref))
  (import "hub" "thrown" (tag $thrown))
  (import "hub" "seed" (global $seed (mut i32))) (import "hub" "budget" (global $budget (mut i32)))
  {imports} (memory 1) (elem (i32.const {}) {slots}) (elem (i32.const 19) $back)
  (func $f0 (export "f0") (param i32)
    (global.set $seed (local.get 0)) (global.set $budget (i32.const {budget}))
    (call $f{first} (i32.const 0)) (call $f1 (i32.const 0)))
  (func $back (export "back") (param i32) (call $f1 (local.get 0)))
  {bodies}"#,
            first - 1
        )
    };
    (0..modules).map(module).collect()
}

struct Maze {
    random: Rng,
    /// How many functions the table has.
    in_table: u32,
    has_tail_calls: bool,
    /// The functions that can be called directly.
    callees: std::ops::RangeInclusive<u32>,
    /// Whether it makes only direct calls, and throws nothing.
    is_tame: bool,
    depth: u32,
}

impl Maze {
    /// Returns once the budget or the depth is spent.
    fn spend(&self) -> String {
        format!(
            "(global.set $budget (i32.sub (global.get $budget) (i32.const 1)))
         (br_if 0 (i32.lt_s (global.get $budget) (i32.const 0)))
         (br_if 0 (i32.gt_u (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const {})))",
            self.depth
        )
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
        let callee = format!("$f{} (local.get 0)", self.random.u32(self.callees.clone()));
        let slot = format!("(param i32) (local.get 0) {}", Self::roll(self.in_table));
        let rarely = |code: &str| format!("(if (i32.eqz {}) (then {code}))", Self::roll(12));
        let counter = depth + 1;
        match self.random.u8(..19) {
3..=7 | 12 if may_call && self.is_tame => format!("(call {callee})"),
12 if self.is_tame => String::new(),
// Two loops of one block each, which may trap in any turn.
17 => format!(
                "(local.set 4 (i32.add {} (i32.const 1))) (local.set 5 (i32.mul {} (i32.const 256)))
                 (loop (i32.store (i32.const 0) (i32.add (i32.load (local.tee 5 (i32.add (local.get 5) (i32.const 256)))) (i32.const 1)))
                   (br_if 0 (local.tee 4 (i32.sub (local.get 4) (i32.const 1)))))", Self::roll(11), Self::roll(250)),
18 => format!(
                "(local.set 4 (i32.add {} (i32.const 1))) (local.set 5 {})
                 (loop (i32.store (i32.const 0) (i32.div_u (i32.const 9) (i32.sub (local.get 4) (local.get 5))))
                   (br_if 0 (local.tee 4 (i32.sub (local.get 4) (i32.const 1)))))", Self::roll(11), Self::roll(200)),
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
