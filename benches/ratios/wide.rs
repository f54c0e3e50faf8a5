//! Tools and extensions on inputs far larger than usual.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::mpsc::channel;
use std::time::Instant;

use serde_json::{Value, json};

use crate::support::{Done, Response, Sandbox, Server, has};
use crate::{median, report, scale, timed};

const STEPS: usize = 9;

/// Has ten tools, and answers at once.
const MCP_SERVER: &str = r#"tools='{"name":"job0","inputSchema":{}}'
for n in 1 2 3 4 5 6 7 8 9; do tools="$tools,{\"name\":\"job$n\",\"inputSchema\":{}}"; done
while read -r line; do
  case $line in
    *'"initialize"'*) result='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *tools/list*) result="\"result\":{\"tools\":[$tools]}" ;;
    *tools/call*) result='"result":{"content":[{"type":"text","text":"served"}]}' ;;
    *'"id":'*) result='"error":{"code":-32601,"message":"unknown"}' ;;
    *) continue ;;
  esac
  id=${line#*'"id":'}
  echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%,*},$result}"
done"#;

/// The median time from one request to the next, for a call whose result has `expected`.
fn step(sandbox: &Sandbox, tool: &'static str, arguments: Value, expected: &str) -> f64 {
    let (arrived, arrivals) = channel();
    let server = Server::answering(move |index, _| {
        arrived.send(Instant::now()).unwrap();
        match index {
            STEPS => Response::text("done"),
            // The same call is not made twice running, which would be taken for a loop.
            _ if index % 2 == 1 => {
                Response::call("todo", json!({"list": format!("- [ ] {index}")}))
            }
            _ => Response::call(tool, arguments.clone()),
        }
    });
    let mut command = sandbox.command(&["go", "--approval", "auto"]);
    command.env("OPENAI_BASE_URL", &server.url).stdin(Stdio::null());
    Done::of(command.spawn().unwrap()).ok();
    has(&server.last().results()[0], expected);
    let arrivals: Vec<_> = arrivals.try_iter().collect();
    median(arrivals.chunks_exact(2).map(|two| (two[1] - two[0]).as_secs_f64() * 1000.0))
}

/// `PRAISONAI_BENCH_REPOSITORY` names a real repository to search, in place of 50,000 made-up files.
pub fn search() {
    let mut sandbox = Sandbox::new();
    match std::env::var_os("PRAISONAI_BENCH_REPOSITORY") {
        Some(folder) => sandbox.work = PathBuf::from(folder),
        None => scale::fill(&sandbox, 50_000),
    }
    if sandbox.program("rg", &["--version"]).output().is_err() {
        return println!("| `grep`, against ripgrep | | | | needs `rg` |");
    }
    for (what, pattern) in
        [("a rare word", r"\b(value_49999|kernel_clone)\b"), ("nothing", "zq_zq")]
    {
        let ours = step(&sandbox, "grep", json!({"pattern": pattern}), "");
        let ripgrep = timed(5, || {
            sandbox
                .program("rg", &["-n", "--hidden", "-g", "!.git", pattern, "."])
                .output()
                .unwrap()
        });
        report(&format!("A step that greps for {what}, against ripgrep"), ours, ripgrep, "ms", 2.0);
    }
}

pub fn sizes() {
    let compare = |measure: &str, take: &dyn Fn(usize) -> f64| {
        report(measure, take(10), take(1), "ms", 12.0);
    };
    let with = |name: &str, content: String| {
        let sandbox = Sandbox::new();
        sandbox.write(name, content);
        sandbox
    };
    let log = |size: usize| with("a.log", format!("{:099}\n", 1).repeat(size * 100_000) + "end\n");
    compare("Reading the end of a 100 MB file, against 10 MB", &|size| {
        let arguments = json!({"path": "a.log", "offset": size * 100_000});
        step(&log(size), "read_file", arguments, "end")
    });
    compare("A command that prints it, against 10 MB", &|size| {
        step(&log(size), "execute_command", json!({"command": "cat a.log"}), "end")
    });
    compare("An edit that misses in a line of 5 MB, against 0.5 MB", &|size| {
        let sandbox = with("a.js", "var a = 1;".repeat(size * 50_000));
        let arguments = json!({"path": "a.js", "old_string": "var b", "new_string": "let b"});
        step(&sandbox, "acp_edit_file", arguments, "is not in a.js")
    });
}

pub fn extensions() {
    let with_servers = |count: usize| {
        let (sandbox, server) = Sandbox::obeying();
        sandbox.write("server.sh", MCP_SERVER);
        let servers =
            (0..count).map(|n| (format!("s{n}"), json!({"command": ["sh", "server.sh"]})));
        sandbox.configure(&json!({"mcp": {"servers": Value::from_iter(servers)}}).to_string());
        (sandbox, server)
    };
    let ((many, _one), (few, _other)) = (with_servers(20), with_servers(2));
    let run = |sandbox: &Sandbox| timed(11, || sandbox.run(&["hi"]).ok());
    report("A one-shot run with 20 MCP servers, against 2", run(&many), run(&few), "ms", 10.0);
    let call = |sandbox| step(sandbox, "mcp__s0__job0", json!({}), "served");
    report("A step that calls one of them, against 2", call(&many), call(&few), "ms", 3.0);

    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "plums");
    let read = || step(&sandbox, "read_file", json!({"path": "a.txt"}), "plums");
    let bare = read() + 2.0 * timed(31, || sandbox.sh("true"));
    let hooks = json!([{"hooks": [{"command": "true"}]}]);
    sandbox.configure(&json!({"hooks": {"PreToolUse": hooks, "PostToolUse": hooks}}).to_string());
    report(
        "A step with a hook on each side, against one without and two shells",
        read(),
        bare,
        "ms",
        3.0,
    );
}
