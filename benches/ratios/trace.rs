//! What `tui trace` makes of a whole session, as that grows.

use serde_json::json;

use crate::support::*;
use crate::{report, timed};

const FILE_BYTES: usize = 1000;

/// One turn that reads another file at each step, and is never compacted.
fn session(steps: usize) -> Sandbox {
    let read = |step| json!({"tool_calls": [{"name": "read_file", "arguments": {"path": format!("{step}.txt")}}], "input_tokens": 300 * step, "cost": 0.01});
    let text = |step: usize| format!("line of {step:>11}\n").repeat(FILE_BYTES / 20);
    let files: serde_json::Map<_, _> =
        (0..steps).map(|step| (format!("{step}.txt"), text(step).into())).collect();
    let script = json!({
        "session_id": "long",
        "max_steps": steps + 1,
        "files": files,
        "mock": {"window": 100_000_000, "default_delay": 0, "replies": Vec::from_iter((0..steps).map(read))},
        "steps": [{"action": "submit", "args": {"content": "Read"}}, {"action": "wait"}],
    });
    let sandbox = Sandbox::new();
    sandbox.write("s.json", script.to_string());
    sandbox.run(&["tui", "simulate", "s.json", "--assert", "--timeout", "600"]).ok();
    sandbox
}

pub fn growth() {
    let sessions = [2000, 200].map(session);
    for flags in [&["--cost"][..], &["--grep", "of  "], &["--html", "run.html"]] {
        let arguments = [&["tui", "trace", "long"], flags].concat();
        let [long, short] = sessions.each_ref().map(|it| timed(5, || it.run(&arguments).ok()));
        report(
            &format!("`tui trace {}` on 2,000 steps, against 200", flags[0]),
            long,
            short,
            "ms",
            12.0,
        );
    }
    let results = sessions[0]
        .run(&["tui", "trace", "long", "--jsonl", "-n0", "-t", "tool_call_completed"])
        .lines();
    let content: usize =
        results.iter().map(|it| it["data"]["content"].as_str().unwrap().len()).sum();
    let kib = |bytes: usize| bytes as f64 / 1024.0;
    let measure = "The page of 2,000 steps, against their results of 1 KB each";
    report(measure, kib(sessions[0].read("run.html").len()), kib(content), "KiB", 2.0);
}
