//! `report`, as text and as JSON.

use crate::support::{Folder, function, project_path};
use serde_json::Value;

const PROGRAM: &str = r#"(module
  (table funcref (elem $_ZN5Shape4areaEi 1 2))
  (func $_ZN5Shape4areaEi (drop (i32.const 1)))
  (func (export "exported"))
  (func)
  (func $"evil\1b[2J\nname" (drop (i32.add (i32.const 1) (i32.const 2))))
  (func $never)
  (func $main (export "_start") (local $i i32)
    (call 3)
    (loop $next
      (call_indirect (i32.rem_u (local.get $i) (i32.const 3)))
      (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 1000))))))"#;

fn profiled(counters: &str) -> Folder {
    let folder = Folder::with("m.wat", PROGRAM);
    folder.ok(&["run", "--sample-rate", "off", "--counters", counters, "m.wat"]);
    // A profile reads without its module.
    std::fs::remove_file(folder.path("m.wat")).unwrap();
    folder
}

#[test]
fn the_text_report() {
    let text = profiled("entry,backedge,edge,value").ok(&["report", "m.tally"]).stdout;
    let expected = r"m.wat: 11,338 instructions, 1,002 entries, 999 backedges (exact)
  the run ended normally

Functions (all 5; entries are calls, backedges are loop repeats)
  instructions  share  entries  backedges  function
        11,001  97.0%        1        999  main
           334   2.9%      334          0  Shape::area
             3  <0.1%        1          0  evil\u{1b}[2J\nname
             0   0.0%      333          0  exported
             0   0.0%      333          0  func[2]

Callers and callees (pick other functions with --filter)
  calls  function
         main
    334    to Shape::area
    333    to exported
    333    to func[2]
      1    to evil\u{1b}[2J\nname
         Shape::area
    334    from main
         evil\u{1b}[2J\nname
      1    from main

Loops (all 1; a trip is one pass through the body)
  iterations  entered  mean trips  loop
       1,000        1     1,000.0  main @ 0x63

Branches (all 1; taken means that the condition held)
   runs  taken  branch
  1,000  99.9%  main @ 0x78

Indirect calls (all 1; through a table or a reference)
  calls  share  call site, and its targets
  1,000         main @ 0x6a: polymorphic, 3 targets
    334  33.4%    -> Shape::area
    333  33.3%    -> exported
    333  33.3%    -> func[2]
";
    assert_eq!(text, expected);
}

#[test]
fn top_sort_and_filter_pick_the_functions() {
    let folder = profiled("entry,backedge,edge,value");
    let names = |flags: &[&str]| {
        let report: Value = serde_json::from_str(
            &folder.ok(&[&["report", "m.tally", "--format", "json"], flags].concat()).stdout,
        )
        .unwrap();
        assert_eq!(report["totals"]["entries"], 1002);
        report["functions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|function| function["name"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(names(&["--top", "2"]), ["main", "Shape::area(int)"]);
    assert_eq!(names(&["--top", "2", "--sort", "entries"]), ["Shape::area(int)", "exported"]);
    assert_eq!(
        names(&["--filter", "E", "--sort", "name"]),
        ["Shape::area(int)", "evil\u{1b}[2J\nname", "exported"]
    );
    assert_eq!(names(&["--filter", "never"]), [""; 0]);
    let text = folder.ok(&["report", "m.tally", "--filter", "area"]).stdout;
    assert!(text.contains("No indirect call ran in these functions."), "{text}");
}

#[test]
fn the_usual_name_of_a_format_s_file_selects_it() {
    let folder = Folder::new();
    folder.ok(&["run", "--sample-rate", "off", &project_path("samples/interpreter.wasm")]);
    for (name, start) in
        [("a.JSON", &b"{"[..]), ("a.pb.gz", b"\x1f\x8b"), ("a.gv", b"digraph"), ("a.txt", b"inter")]
    {
        folder.ok(&["report", "interpreter.tally", "-o", name]);
        assert!(folder.read(name).starts_with(start), "{name}");
    }
    folder.ok(&["report", "interpreter.tally", "-o", "lcov.info"]);
    assert!(String::from_utf8(folder.read("lcov.info")).unwrap().ends_with("end_of_record\n"));
    folder.ok(&["diff", "interpreter.tally", "interpreter.tally", "-o", "diff.json"]);
    assert!(folder.read("diff.json").starts_with(b"{"));
}

#[test]
fn a_kind_that_was_not_collected_is_null_and_the_others_are_unchanged() {
    let all = profiled("entry,backedge,edge,value").json("m.tally");
    let fields = [
        ("entry", "entries"),
        ("backedge", "backedges"),
        ("backedge", "loops"),
        ("edge", "instructions"),
        ("edge", "branches"),
        ("value", "indirect_calls"),
    ];
    for counters in ["entry", "backedge", "edge", "value", "entry,value", "backedge,edge"] {
        let report = profiled(counters).json("m.tally");
        assert_eq!(report["exact"], true);
        for (kind, field) in fields {
            let is_collected = counters.split(',').any(|collected| collected == kind);
            let expected =
                |object: &Value| if is_collected { object[field].clone() } else { Value::Null };
            assert_eq!(
                function(&report, "main")[field],
                expected(function(&all, "main")),
                "{field} with {counters}"
            );
            assert_eq!(report["totals"][field], expected(&all["totals"]));
        }
    }
    assert_eq!(profiled("none").json("m.tally")["totals"]["entries"], Value::Null);
    profiled("entry")
        .refused(&["report", "m.tally", "--sort", "instructions"], &["m.tally", "no edge counts"]);
}
