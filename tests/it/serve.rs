//! `serve`, with a handler for each version of wasi:http, and WASI 0.3 under `run`.

use crate::support::{Folder, function, project_path, table};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::Write;
use std::net::TcpStream;
use wasm_tally_bench::{build_component, get, load};

/// Each component, and its handler.
const SERVICES: [(&str, &str); 2] = [
    ("service2", "wasi:http/incoming-handler@0.2.12#handle"),
    ("service3", "[async-lift]wasi:http/handler@0.3.2#handle"),
];

/// It counts to 10, and gives no response.
const MUTE: &str = r#"(component
  (import "wasi:http/types@0.2.0" (instance $types
    (export "incoming-request" (type (sub resource))) (export "response-outparam" (type (sub resource)))))
  (alias export $types "incoming-request" (type $request))
  (alias export $types "response-outparam" (type $reply))
  (core func $drop (canon resource.drop $reply))
  (core module $m (import "" "drop" (func $drop (param i32)))
    (func $handle (export "handle") (param i32 i32) (local $n i32)
      (loop (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 10))))
      (call $drop (local.get 1))))
  (core instance $i (instantiate $m (with "" (instance (export "drop" (func $drop))))))
  (func $handle (param "request" (own $request)) (param "response-out" (own $reply)) (canon lift (core func $i "handle")))
  (instance $handler (export "handle" (func $handle)))
  (export "wasi:http/incoming-handler@0.2.0" (instance $handler)))"#;

fn with_component(name: &str) -> Folder {
    Folder::with("s.wasm", std::fs::read(build_component(name).unwrap()).unwrap())
}

#[track_caller]
fn route<'a>(report: &'a Value, name: &str) -> &'a Value {
    let routes = report["requests"]["routes"].as_array().unwrap();
    routes.iter().find(|each| each["route"] == name).unwrap_or_else(|| panic!("no {name}"))
}

/// Leaves out the durations below each row.
fn route_rows(text: &str) -> Vec<String> {
    table(text, "Routes").into_iter().step_by(2).collect()
}

/// Returns the report of a profile that has this many requests, and all their instructions.
#[track_caller]
fn whole(folder: &Folder, profile: &str, requests: u64) -> Value {
    let report = folder.json(profile);
    assert_eq!(report["caveats"], json!([]));
    assert_eq!(report["requests"]["count"], requests);
    assert_eq!(report["requests"]["instructions"]["total"], report["totals"]["instructions"]);
    report
}

#[test]
fn requests_are_counted_by_route_and_nothing_else_of_them_is_stored() {
    let folder = Folder::with("s.wat", MUTE);
    let server = folder.serve(&["--route", "/users/{name}", "--keep-dearest", "1", "s.wat"]);
    for path in ["/users/zebediah", "/users/ann?token=zebediah", "/orders/17"] {
        assert_eq!(server.get(path).0, 500);
    }
    let mut post = TcpStream::connect(("127.0.0.1", server.port)).unwrap();
    post.write_all(b"POST / HTTP/1.1\r\nhost: zebediah\r\ncontent-length: 8\r\n\r\nzebediah")
        .unwrap();
    post.peek(&mut [0]).unwrap();
    let messages = server.stop();

    let report = whole(&folder, "s.tally", 4);
    assert_eq!(function(&report, "handle")["entries"], 4);
    assert_eq!(
        route_rows(&messages),
        [
            "2 2 50.0% 144 72 72 72 GET /users/{name}",
            "1 1 25.0% 72 72 72 72 GET /*/*",
            "1 1 25.0% 72 72 72 72 POST /"
        ]
    );
    for stored in [folder.read("s.tally"), folder.read("s-dearest/1.tally"), messages.into()] {
        assert!(!String::from_utf8_lossy(&stored).contains("zebediah"));
    }
}

#[test]
fn a_route_and_a_function_in_it_can_be_reported_alone() {
    let folder = Folder::with("s.wat", MUTE);
    let server = folder.serve(&["--route=/a", "--route=/b", "--span=handle", "s.wat"]);
    ["/a", "/b", "/a"].into_iter().for_each(|path| assert_eq!(server.get(path).0, 500));
    server.stop();
    for (flags, entries) in [
        (&["--span=GET /a"][..], 2),
        (&["--span=GET /a", "--worst"], 1),
        (&["--span=GET /b"], 1),
        (&["--span=handle"], 3),
    ] {
        let text = folder.ok(&[&["report", "s.tally", "--format=json"], flags].concat()).stdout;
        let part: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(
            [&function(&part, "handle")["entries"], &part["totals"]["instructions"]],
            [entries, 72 * entries]
        );
    }
}

#[test]
fn a_share_of_each_routes_requests_is_counted() {
    let folder = Folder::with("s.wat", MUTE);
    for (profile, share) in [("all.tally", "100"), ("s.tally", "10%")] {
        let server =
            folder.serve(&["--count-share", share, "--route", "/a", "--route", "/b", "s.wat"]);
        ["/a"; 40].into_iter().chain(["/b"]).for_each(|path| assert_eq!(server.get(path).0, 500));
        server.stop();
        std::fs::rename(folder.path("s.tally"), folder.path(profile)).unwrap();
    }
    let (report, text) = (whole(&folder, "s.tally", 41), folder.ok(&["report", "s.tally"]).stdout);
    assert_eq!(
        (&report["requests"]["counted"], &function(&report, "handle")["entries"]),
        (&5.into(), &5.into())
    );
    assert_eq!(
        route_rows(&text),
        ["40 4 40 80.0% 288 72 72 72 GET /a", "1 1 1 20.0% 72 72 72 72 GET /b"]
    );
    let others = [
        &["report", "s.tally", "--format=unused"][..],
        &["annotate", "s.tally"],
        &["diff", "all.tally", "s.tally"],
    ];
    for text in others.map(|args| folder.ok(args).stdout).into_iter().chain([text]) {
        assert!(text.contains("counted 5 of 41 requests"), "{text}");
    }

    folder.ok(&["diff", "all.tally", "s.tally", "--fail-above=0", "--allow-any-ending"]);
    let budget = folder.run(&["report", "s.tally", "--budget=1000", "--allow-any-ending"]);
    assert!(budget.code == Some(1) && budget.stderr.contains("only a share"), "{budget:?}");
}

#[test]
#[ignore = "second tier"]
fn requests_that_are_not_counted_are_sampled() {
    let folder = with_component("service2");
    let server = folder.serve(&["--count-share", "1", "--sample-rate", "5000", "s.wasm"]);
    assert_eq!(server.get("/sum/1"), (200, "1".to_owned()));
    assert_eq!(
        load(server.port, 8, 99, |_| "/sum/5000000".to_owned()).unwrap(),
        BTreeMap::from([(200, 99)])
    );
    server.stop();
    let report = whole(&folder, "s.tally", 100);
    let sum_to = function(&report, "components::sum_to");
    assert!(sum_to["entries"] == 1 && sum_to["samples"].as_u64() > Some(20), "{sum_to}");
}

#[test]
fn what_cannot_be_served_is_refused() {
    let folder = Folder::with("s.wat", MUTE);
    folder.write("module.wat", "(module)");
    folder.refused(&["serve", "--addr", "127.0.0.1:0", "module.wat"], &["wasi:http"]);
    folder.refused(&["run", "s.wat"], &["wasm-tally serve"]);
    let uncounted = ["--counters", "entry", "--keep-dearest", "1", "s.wat"];
    folder.refused(
        &[&["serve", "--addr", "127.0.0.1:0"][..], &uncounted].concat(),
        &["edge counters"],
    );
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    folder.refused(&["serve", "--addr", &address, "s.wat"], &[&address, "in use"]);
}

#[test]
#[ignore = "second tier"]
fn requests_from_eight_clients_are_all_counted_and_sampled() {
    for (name, handler) in SERVICES {
        let folder = with_component(name);
        let server = folder.serve(&["--keep-dearest", "2", "--interval", "100ms", "s.wasm"]);
        assert_eq!(server.get("/sum/100"), (200, "5050".to_owned()));
        let statuses = load(server.port, 8, 1999, |number| format!("/sum/{}", 500 * number));
        assert_eq!(statuses.unwrap(), BTreeMap::from([(200, 1999)]));
        server.stop();

        let report = whole(&folder, "s.tally", 2000);
        assert_eq!(function(&report, handler)["entries"], 2000);
        let sum_to = function(&report, "components::sum_to");
        let share =
            sum_to["samples"].as_f64().unwrap() / report["totals"]["samples"].as_f64().unwrap();
        assert!(share > 0.3, "{share}");
        assert!(function(&report, handler)["total_samples"].as_u64() >= sum_to["samples"].as_u64());

        let [first, second] =
            [1, 2].map(|rank| whole(&folder, &format!("s-dearest/{rank}.tally"), 1));
        assert_eq!(first["totals"]["instructions"], report["requests"]["instructions"]["worst"]);
        assert!(
            first["totals"]["instructions"].as_u64() > second["totals"]["instructions"].as_u64()
        );

        let periods = folder.list("s-periods");
        assert!(periods.len() >= 4 && periods[0].ends_with(".pb.gz"), "{periods:?}");
        let periods = whole(&folder, "s-periods", 2000);
        assert_eq!(
            [&periods["requests"], &periods["totals"]],
            [&report["requests"], &report["totals"]]
        );
    }
}

#[test]
#[ignore = "second tier"]
fn a_request_that_fails_keeps_its_counts_and_harms_no_other() {
    for (name, handler) in SERVICES {
        let folder = with_component(name);
        let server = folder.serve(&["--timeout", "1s", "--paths", "s.wasm"]);
        let paths = ["/spin", "/sleep/100000", "/trap/7", "/silent", "/sum/7", "/sum/7", "/sum/7"];
        let statuses = load(server.port, 4, 7, move |number| paths[number as usize].to_owned());
        assert_eq!(statuses.unwrap(), BTreeMap::from([(200, 3), (500, 4)]));
        let messages = server.stop();
        assert!(messages.contains("GET /spin: stopped, because its time was up"), "{messages}");
        assert!(messages.contains("GET /trap/*: wasm trap: wasm `unreachable`"), "{messages}");

        let report = whole(&folder, "s.tally", 7);
        assert_eq!([&function(&report, handler)["entries"], &report["requests"]["failed"]], [7, 4]);
        assert!(route(&report, "/spin")["instructions"]["total"].as_u64() > Some(1_000_000));
    }
}

#[test]
#[ignore = "second tier"]
fn a_snapshot_leaves_the_server_running_and_ctrl_c_lets_a_request_finish() {
    let folder = with_component("service2");
    let mut server = folder.serve(&["s.wasm"]);
    let port = server.port;
    let mut slow = TcpStream::connect(("127.0.0.1", port)).unwrap();
    slow.write_all(b"GET /sleep/3000 HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    assert_eq!(get(port, "/sum/10000000").unwrap().0, 200);
    server.signal("USR1");
    server.wait_for("s-snapshot-1.tally");
    assert_eq!(server.get("/sum/3").0, 200);
    server.stop();

    assert!(std::io::read_to_string(slow).unwrap().starts_with("HTTP/1.1 200"));
    assert_eq!(whole(&folder, "s.tally", 3)["requests"]["failed"], 0);
    assert_eq!(folder.json("s-snapshot-1.tally")["exact"], true);
}

#[test]
#[ignore = "second tier"]
fn outgoing_http_needs_a_grant() {
    for (flags, answer) in [(&[][..], "HttpRequestDenied"), (&["-S", "http"], "Ok(200)")] {
        let folder = with_component("service2");
        let server = folder.serve(&[flags, &["s.wasm"]].concat());
        let (_, body) = server.get(&format!("/fetch/{}", server.port));
        assert!(body.contains(answer), "{body}");
    }
}

#[test]
#[ignore = "second tier"]
fn memory_stays_flat_and_no_count_is_lost_over_100_000_requests() {
    let (name, handler) = SERVICES[0];
    let folder = with_component(name);
    // The timeline grows with the samples, up to a limit of its own.
    let server = folder.serve(&["--keep-dearest", "3", "--sample-rate", "20", "s.wasm"]);
    let path = |number| format!("/{}/{number}", if number % 10 == 0 { "trap" } else { "sum" });
    let memory = [(); 10].map(|()| {
        let statuses = load(server.port, 8, 10_000, path).unwrap();
        assert_eq!(statuses, BTreeMap::from([(200, 9000), (500, 1000)]));
        server.memory()
    });
    server.stop();
    println!("kB after each 10,000 requests: {memory:?}");
    // A leak shows in every step, and a table that grows to its limit in a few.
    let large_steps = memory.windows(2).filter(|pair| pair[1] > pair[0] + 250).count();
    assert!(large_steps <= 4, "25 bytes a request would be 250 kB a step: {memory:?}");

    let report = whole(&folder, "s.tally", 100_000);
    assert_eq!(function(&report, handler)["entries"], 100_000);
    assert_eq!(function(&report, "components::sum_to")["entries"], 100_000);
    assert_eq!(route(&report, "/trap/*")["failed"], 10_000);
}

#[test]
#[ignore = "second tier"]
fn a_command_of_wasi_3_is_sampled_on_its_fibers_and_in_the_host() {
    let folder = with_component("command3");
    assert_eq!(folder.ok(&["run", "s.wasm"]).stdout, "1250000025000000");
    let report = folder.json("s.tally");
    let sum_to = function(&report, "components::sum_to");
    assert_eq!((&report["exact"], &sum_to["entries"]), (&true.into(), &2.into()));
    let stacks = folder.stacks("s.tally", "time", &[]);
    for leaf in ["components::sum_to", "wasi:random/random@0.3.2#get-random-bytes"] {
        let is_whole = |stack: &String| stack.contains("wasi:cli/run@") && stack.ends_with(leaf);
        assert!(stacks.keys().any(is_whole), "{leaf}: {stacks:#?}");
    }
}

#[test]
fn a_client_that_stalls_does_not_keep_the_server_from_stopping() {
    let folder = Folder::with("s.wat", MUTE);
    let server = folder.serve(&["s.wat"]);
    let mut stalled = TcpStream::connect(("127.0.0.1", server.port)).unwrap();
    stalled.write_all(b"GET / HTTP/1.1\r\n").unwrap();
    server.get("/");
    server.stop();
    whole(&folder, "s.tally", 1);

    let served = project_path("tests/fixtures/requests.tally");
    let diff = folder.ok(&["diff", &served, "s.tally"]).stdout;
    assert!(diff.contains("-66.7%  requests\n"), "{diff}");
}

#[test]
#[ignore = "second tier"]
fn a_request_that_never_ends_holds_up_no_other_and_can_be_given_up() {
    let folder = with_component("service2");
    let mut server = folder.serve(&["s.wasm"]);
    let mut endless = TcpStream::connect(("127.0.0.1", server.port)).unwrap();
    endless.write_all(b"GET /spin HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    (0..3).for_each(|_| assert_eq!(server.get("/sleep/50").0, 200));
    server.signal("INT");
    server.wait_for("a second Ctrl-C gives up");
    server.stop();
    let report = folder.json("s.tally");
    assert_eq!([&report["requests"]["count"], &route(&report, "/spin")["failed"]], [4, 1]);
    assert!(
        report["caveats"].to_string().contains("before all its requests had ended"),
        "{report}"
    );
}

/// Serves `tests/programs/handler.wat` these `paths`, and keeps the profile as `name`.
fn serve_paths(folder: &Folder, name: &str, paths: &[&str]) {
    let server = folder.serve(&[&project_path("tests/programs/handler.wat")]);
    paths.iter().for_each(|path| drop(server.get(path)));
    server.stop();
    std::fs::rename(folder.path("s.tally"), folder.path(name)).unwrap();
}

#[test]
fn a_response_that_is_written_in_two_pieces_arrives() {
    let folder = Folder::new();
    let server = folder.serve(&[&project_path("tests/programs/handler.wat")]);
    let mut client = TcpStream::connect(("127.0.0.1", server.port)).unwrap();
    client.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    client.write_all(b"GET /hello HTTP/1.0\r\nhost: localhost\r\n\r\n").unwrap();
    let response = std::io::read_to_string(client).unwrap();
    assert!(
        response.starts_with("HTTP/1.0 200") && response.ends_with("\r\nabcdabcd"),
        "{response}"
    );
    server.stop();
    assert_eq!(whole(&folder, "s.tally", 1)["requests"]["failed"], 0);
}

#[test]
fn a_route_keeps_only_the_components_own_words() {
    let folder = Folder::new();
    serve_paths(
        &folder,
        "p.tally",
        &["/users/alice.smith", "/users/hell", "/reset/kTzQxWpLmNbVcRy7HsJd"],
    );
    let report = whole(&folder, "p.tally", 3);
    assert_eq!([&route(&report, "/users/*")["count"], &route(&report, "/*/*")["count"]], [2, 1]);
}

#[test]
fn servers_are_compared_by_the_requests_of_each_route() {
    let folder = Folder::new();
    serve_paths(&folder, "old.tally", &["/hello", "/hello", "/users/1", "/users/1"]);
    serve_paths(&folder, "busier.tally", &["/hello", "/users/1"].repeat(5));
    serve_paths(&folder, "mixed.tally", &["/hello", "/users/1", "/users/1"]);
    serve_paths(&folder, "dearer.tally", &["/hello", "/users/1234567890"]);
    serve_paths(&folder, "fewer.tally", &["/hello"]);
    serve_paths(&folder, "failing.tally", &["/hello", "/users/1", "/error"]);
    let gate = |new: &str, flags: &[&str]| {
        folder.run(&[&["diff", "old.tally", new, "--fail-above", "2"], flags].concat())
    };
    gate("busier.tally", &[]).succeeded();
    gate("busier.tally", &["--function", "work"]).succeeded();
    gate("mixed.tally", &[]).succeeded();
    for (new, flags, cause) in [
        ("dearer.tally", &[][..], "instructions for each request of GET /users/* grew"),
        ("dearer.tally", &["--function", "work"], "of work for each request grew from 35 to 57.5"),
        ("mixed.tally", &["--function", "work"], "send both the same mix"),
        ("fewer.tally", &[], "only the old profile has requests for GET /users/*"),
        ("failing.tally", &[], "1 of 1 requests failed for GET /error"),
    ] {
        let output = gate(new, flags);
        assert!(output.code == Some(1) && output.stderr.contains(cause), "{output:?}");
    }
}

#[test]
fn a_server_that_got_no_request_leaves_the_earlier_profiles() {
    let folder = Folder::with("s.wat", MUTE);
    let flags = ["--keep-dearest", "1", "s.wat"];
    let server = folder.serve(&flags);
    server.get("/");
    server.stop();
    let stored = || [folder.read("s.tally"), folder.read("s-dearest/1.tally")];
    let before = stored();
    assert!(folder.serve(&flags).stop().contains("no request came"));
    assert_eq!(stored(), before);
}

#[test]
fn one_sigterm_ends_a_server_whose_request_never_does() {
    let folder = Folder::new();
    let server = folder.serve(&[&project_path("tests/programs/handler.wat")]);
    assert_eq!(server.get("/hello").0, 200);
    let mut endless = TcpStream::connect(("127.0.0.1", server.port)).unwrap();
    endless.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    endless.write_all(b"GET /spin HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    endless.peek(&mut [0]).unwrap();
    server.signal("TERM");
    server.wait();
    let report = folder.json("s.tally");
    assert_eq!((&report["exact"], &route(&report, "/spin")["failed"]), (&false.into(), &1.into()));
}
