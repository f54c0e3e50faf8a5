//! Checkpoints in very large workspaces.

use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::{Response, Sandbox, Server, has};
use crate::{median, peak_memory, report};

const STEPS: usize = 30;
const FILES_PER_FOLDER: usize = 20;

/// Writes small files that all differ, three folders deep.
pub fn fill(sandbox: &Sandbox, count: usize) {
    for file in 0..count {
        let number = file / FILES_PER_FOLDER;
        let folder = sandbox.work.join(format!("p{}/q{}/r{number}", number / 900, number / 30));
        if file % FILES_PER_FOLDER == 0 {
            fs::create_dir_all(&folder).unwrap();
        }
        let text = format!("value_{file} = {file}\n").repeat(20);
        fs::write(folder.join(format!("module_{file}.py")), text).unwrap();
    }
    // Otherwise the first commit that is timed would wait for all of them to reach the disk.
    sandbox.sh("sync");
}

/// The median time from one request to the next, over commands that each change one file.
fn step_among(files: usize) -> f64 {
    let requested_at = Arc::new(Mutex::new(Vec::new()));
    let times = requested_at.clone();
    let server = Server::answering(move |index, _| {
        times.lock().push(Instant::now());
        if index == STEPS {
            return Response::text("done");
        }
        let command = format!("echo {index} >> p0/q0/r0/module_0.py");
        Response::call("execute_command", json!({"command": command}))
    });
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    fill(&sandbox, files);
    sandbox.run(&["--approval", "auto", "go"]).ok();
    let times = requested_at.lock();
    median(times.windows(2).map(|pair| (pair[1] - pair[0]).as_secs_f64() * 1000.0))
}

pub fn step() {
    let measure = "A command's step among 200,000 files, against 2,000";
    report(measure, step_among(200_000), step_among(2000), "ms", 2.0);
}

pub fn memory() {
    let (sandbox, _server) = Sandbox::obeying();
    fill(&sandbox, 500_000);
    let last = "p27/q833/r24999/module_499999.py";
    for launch in ["the first launch", "the next"] {
        let mut terminal = Terminal::repl(&sandbox, &[]);
        terminal.enter(&format!("sh rm {last}"));
        // The first snapshot can take longer than a terminal waits.
        let began = Instant::now();
        while sandbox.has(last) && began.elapsed() < Duration::from_secs(600) {
            std::thread::sleep(Duration::from_millis(100));
        }
        terminal.see_finished("done");
        terminal.enter("/undo");
        terminal.see("Undone");
        has(&sandbox.read(last), "value_499999");
        let measure = format!("Peak memory with 500,000 files in {launch}, against the limit");
        report(&measure, peak_memory(terminal.pid()), 150.0, "MiB", 1.0);
    }
}
