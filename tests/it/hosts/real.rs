//! The real hosts give the counts of our own, and the results that they give without counters.

use super::assert_caveat;
use crate::support::{Folder, Output, engine, function, project_path, required_folder};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use wasm_tally_runtime::{Options, Profiler};
use wasmtime::{Linker, Store, Val};

const FLAGS: [&[&str]; 2] = [&[], &["--allocations"]];

fn python() -> PathBuf {
    required_folder("WASM_TALLY_PYTHON").join("bin/python")
}

fn driver(name: &str) -> String {
    project_path(&format!("tests/hosts/{name}"))
}

/// Builds `plugin.wasm`. Its table is exported, so its callees must be confirmed.
fn plugin(define: &str) -> Folder {
    let folder = Folder::new();
    folder.build_c("plugin", &["-O1", define], &["-nostartfiles", "-Wl,--no-entry,--export-table"]);
    folder
}

/// Makes `own.tally` from these calls of `plugin.wasm`, whose counts do not depend on what its imports do.
fn call_in_own_host(folder: &Folder, flags: &[&str], calls: &[(&str, &[i32])]) {
    folder.ok(&[&["instrument", "plugin.wasm", "-o", "own.wasm"], flags].concat());
    let engine = engine();
    let profiler = Profiler::new(engine, &folder.read("own.wasm"), &Options::new()).unwrap();
    let (mut store, mut linker) = (Store::new(engine, ()), Linker::new(engine));
    linker
        .define_unknown_imports_as_default_values(&mut store, profiler.module().unwrap())
        .unwrap();
    let instance = profiler.instantiate(&mut store, &linker).unwrap();
    for (export, arguments) in calls {
        let arguments = Vec::from_iter(arguments.iter().copied().map(Val::I32));
        let export = instance.get_func(&mut store, export).unwrap();
        let result = export.call(&mut store, &arguments, &mut [Val::I32(0)]);
        _ = profiler.observe(&mut store, result);
    }
    let profile = profiler.store_counts(&mut store).unwrap().profile().unwrap();
    assert!(profile.is_exact());
    folder.write("own.tally", profile.to_bytes());
}

#[test]
#[ignore = "second tier"]
fn node_and_wasmtime_for_python() {
    let folder = Folder::new();
    folder.build_c("plugin", &["-O1"], &["-Wl,--export-table"]);
    for flags in FLAGS {
        folder.run(
            &[&["run", "--sample-rate=off", "-o", "own.tally"], flags, &["plugin.wasm"]].concat(),
        );
        folder.instrument_for("wasi", "plugin.wasm", flags);
        let node = if flags.is_empty() { "WASM_TALLY_NODE20" } else { "WASM_TALLY_NODE" };
        for (program, script) in
            [(required_folder(node), "run_node.mjs"), (python(), "run_wasmtime.py")]
        {
            let output =
                Output::of(&mut folder.program(program, &[&driver(script), "counted.wasm"]));
            assert_eq!((output.code, output.stdout.as_str()), (Some(3), "111018"), "{output:?}");
            folder.assert_own_counts(&output.stderr, flags, script);
        }
    }
}

#[test]
#[ignore = "second tier"]
fn extism() {
    const DUMP: &str = "wasm_tally_dump";
    let folder = plugin("-DEXTISM");
    let call = |module: &str, exports: &[&str]| {
        folder.tool(python(), &[&[driver("run_extism.py").as_str(), module], exports].concat())
    };
    let results = call("plugin.wasm", &["next", "panic", "next"]);
    assert_eq!(results, "111\nfailed\n018\n");
    for flags in FLAGS {
        call_in_own_host(&folder, flags, &[("next", &[]), ("panic", &[]), ("next", &[])]);
        folder.instrument_for("extism", "plugin.wasm", flags);
        let log = call("counted.wasm", &["next", DUMP, "panic", "next", DUMP]);
        assert!(log.lines().filter(|line| !line.starts_with("wasm-tally")).eq(results.lines()));
        folder.assert_own_counts(&log, flags, "Extism");
        assert_caveat(&folder.collect_log(log.repeat(2)), "several instances");
    }
    let report = folder.collect_log(call("counted.wasm", &["stray", "next", DUMP]));
    assert_caveat(&report, "branches are right");
    assert_eq!(function(&report, "collatz")["entries"], 1);
}

#[test]
#[ignore = "second tier"]
fn typst() {
    let folder = plugin("-DTYPST");
    let evaluate = |module: &str, expression: &str| {
        let document = format!(
            r#"#let p = plugin("{module}")
            #metadata(p) <plugin>
            #metadata(str(p.of_length(bytes("x" * 27)))) <result>
            #context [#metadata(str(p.of_length(bytes("x" * 28)))) <result>]"#
        );
        folder.write("doc.typ", document);
        folder.tool(python(), &[&driver("run_typst.py"), "doc.typ", expression])
    };
    let results = "query(<result>).map(it => it.value)";
    assert_eq!(evaluate("plugin.wasm", results).trim(), r#"["111","018"]"#);
    for flags in FLAGS {
        call_in_own_host(&folder, flags, &[("of_length", &[27]), ("of_length", &[28])]);
        folder.instrument_for("typst", "plugin.wasm", flags);
        let plugin = "query(<plugin>).first().value";
        let after_dump = format!(r#"str({plugin}.of_length(bytes("x" * 3)))"#);
        let log = evaluate(
            "counted.wasm",
            &format!("(str({plugin}.wasm_tally_dump()), {results}, {after_dump})"),
        );
        assert!(log.trim().ends_with(r#",["111","018"],"007"]"#), "{log}");
        folder.assert_own_counts(&log, flags, "typst");
    }
}

/// Envoy with two workers, which answers on the socket `s` through `counted.wasm`.
struct Envoy<'a>(Child, &'a Folder);

impl<'a> Envoy<'a> {
    fn start(folder: &'a Folder) -> Self {
        let config = std::fs::read_to_string(driver("envoy.yaml")).unwrap();
        folder.write("envoy.yaml", config.replace("SOCKET", folder.path("s").to_str().unwrap()));
        _ = std::fs::remove_file(folder.path("s"));
        let program = required_folder("WASM_TALLY_PYTHON").join("bin/envoy");
        let args = ["-c", "envoy.yaml", "--disable-hot-restart", "--concurrency", "2"];
        let log = std::fs::File::create(folder.path("envoy.log")).unwrap();
        Self(
            folder.program(program, &args).stdout(Stdio::null()).stderr(log).spawn().unwrap(),
            folder,
        )
    }

    /// Returns the lines of the response's head.
    fn request(&self) -> Vec<String> {
        let deadline = Instant::now() + Duration::from_secs(120);
        let mut stream = loop {
            match UnixStream::connect(self.1.path("s")) {
                Ok(stream) => break stream,
                Err(_) => assert!(Instant::now() < deadline, "{}", self.log()),
            }
            std::thread::sleep(Duration::from_millis(50));
        };
        stream.write_all(b"GET / HTTP/1.1\r\nhost: test\r\nconnection: close\r\n\r\n").unwrap();
        let lines = BufReader::new(stream).lines().map(Result::unwrap);
        lines.take_while(|line| !line.is_empty()).collect()
    }

    fn stop(mut self, signal: &str) -> String {
        self.1.tool("sh", &["-c", &format!("kill -{signal} {}", self.0.id())]);
        self.0.wait().unwrap();
        self.log()
    }

    fn log(&self) -> String {
        String::from_utf8_lossy(&self.1.read("envoy.log")).into_owned()
    }
}

impl Drop for Envoy<'_> {
    fn drop(&mut self) {
        _ = self.0.kill();
    }
}

#[test]
#[ignore = "second tier"]
fn envoy() {
    const REQUESTS: usize = 20;
    let folder = plugin("-DPROXY_WASM");
    let serve = |signal| {
        let envoy = Envoy::start(&folder);
        (0..REQUESTS).for_each(|_| assert!(envoy.request().contains(&"x-steps: 111".to_owned())));
        envoy.stop(signal)
    };
    for (flags, period) in [(&[][..], "--dump-every=1h"), (&["--paths"], "--dump-every=0s")] {
        call_in_own_host(
            &folder,
            flags,
            &[("proxy_on_response_headers", &[0, 0, 0][..]); REQUESTS],
        );
        folder.instrument_for("proxy-wasm", "plugin.wasm", &[flags, &[period]].concat());
        folder.assert_own_counts(&serve("TERM"), flags, "Envoy");
    }
    let report = folder.collect_log(serve("KILL"));
    assert_caveat(&report, "killed");
    assert!(function(&report, "collatz")["entries"].as_u64() <= Some(REQUESTS as u64));
}
