//! A session of 2,000 steps, each of which reads 30 KB of source code.

use std::sync::{Arc, Mutex, OnceLock};

use praisonai_state::words;
use serde_json::json;

use crate::support::{Done, Response, Sandbox, Server, tls};
use crate::{cpu_time, peak_memory, report, timed};

const STEPS: usize = 2000;
const RESULT_BYTES: usize = 30_000;
/// Enough steps for several compactions, so that both spans have requests of every size.
const SPAN: usize = 60;
/// The request for a summary begins with these words.
const SUMMARY_REQUEST: &str = "You keep the working notes of a coding session";
const MIB: f64 = 1_048_576.0;

/// How things stood when a step's request came.
#[derive(Clone, Copy)]
struct Mark {
    cpu: f64,
    memory: f64,
    request_bytes: usize,
}

/// Each file is another stretch of this project's own code, so it compresses as real results do.
fn write_sources(sandbox: &Sandbox) {
    let files =
        walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/engine")).sort_by_file_name();
    let paths = files.into_iter().flatten().map(walkdir::DirEntry::into_path);
    let sources = paths.filter(|path| path.extension().is_some_and(|it| it == "rs"));
    let code: String = sources.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    // The numbers of the lines make up the rest of a result.
    let length = RESULT_BYTES * 9 / 10;
    for step in 0..STEPS {
        let start = step * ((code.len() - length) / STEPS);
        sandbox.write(
            format!("f{step}"),
            &code[code.ceil_char_boundary(start)..code.floor_char_boundary(start + length)],
        );
    }
}

pub fn session() {
    let (marks, pid) = (Arc::new(Mutex::new(Vec::new())), Arc::new(OnceLock::new()));
    let identity = tls::Recipe::USUAL.make();
    let (noted, process) = (marks.clone(), pid.clone());
    let server = Server::lenient(&identity, move |_, request| {
        let request_bytes = request.raw.len();
        let mut marks = noted.lock().unwrap();
        if words::head(&request.raw, 500).contains(SUMMARY_REQUEST) || marks.len() >= STEPS {
            return Response::text("Notes.").chunked();
        }
        let pid = *process.wait();
        marks.push(Mark { cpu: cpu_time(pid), memory: peak_memory(pid), request_bytes });
        let arguments = json!({"path": format!("f{}", marks.len() - 1)}).to_string();
        let call = json!({"id": format!("c{}", marks.len()), "function": {"name": "read_file", "arguments": arguments}});
        let choice = json!({"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"});
        let usage = json!({"prompt_tokens": request_bytes / 4, "completion_tokens": 9});
        Response::stream()
            .frame(json!({"choices": [choice], "usage": usage}))
            .raw("data: [DONE]\n\n")
            .chunked()
    });
    let sandbox = Sandbox::new()
        .with("OPENAI_BASE_URL", &server.url)
        .with("SSL_CERT_FILE", identity.authority.to_str().unwrap());
    write_sources(&sandbox);
    let child = sandbox.start(&["go", "-q", "-m", "gpt-4o", "--max-steps", "9999"], "");
    pid.set(child.id()).unwrap();
    Done::of(child).ok();

    let marks = marks.lock().unwrap().clone();
    let cpu = |first: usize| (marks[first + SPAN].cpu - marks[first].cpu) / SPAN as f64;
    report(
        "CPU for a step near the 2,000th, against the 20th",
        cpu(STEPS - SPAN - 1),
        cpu(20),
        "ms",
        1.5,
    );
    let context = marks.iter().map(|mark| mark.request_bytes).max().unwrap() as f64 / MIB;
    report(
        "Peak memory by then, against 30 MiB and 3 times the context",
        marks[STEPS - 1].memory,
        30.0 + 3.0 * context,
        "MiB",
        1.0,
    );
    let log = sandbox.home.join(format!("sessions/{}.redb", sandbox.session_ids()[0]));
    let content = (STEPS * RESULT_BYTES) as f64 / MIB;
    report(
        "Its log, against its results",
        log.metadata().unwrap().len() as f64 / MIB,
        content,
        "MiB",
        1.5,
    );
    for (action, arguments) in [
        ("Resuming", &["-c", "/stats"][..]),
        ("Searching", &["session", "search", "nowhere"]),
        ("Forking", &["-c", "--fork", "/stats"]),
    ] {
        let time = timed(1, || sandbox.run(arguments).ok());
        report(&format!("{action} it, against a quarter of a second"), time, 250.0, "ms", 1.0);
    }
}
