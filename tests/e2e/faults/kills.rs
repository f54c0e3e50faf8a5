//! `kill -9` at random moments of streaming, tools, compaction, undo and redo.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use super::seeds;
use crate::support::server::Request;
use crate::support::*;

const FILES: usize = 6;
const LINES: usize = 2000;
/// The event after which each phase begins, and for how many microseconds a kill is likely to hit it.
const PHASES: [(&str, &str, u64); 5] = [
    ("streaming", "message_submitted", 60_000),
    ("tools", "tool_call_started", 120_000),
    ("compaction", "/compact", 40_000),
    ("undo", "turns_undone", 25_000),
    ("redo", "turns_redone", 25_000),
];

/// `write N` puts generation N into every file, and has a command leave its mark.
fn model(index: usize, request: &Request) -> Response {
    let last = request.history().pop().unwrap();
    let said = last.rsplit("\n\n").find(|part| !part.starts_with('<')).unwrap();
    match said.trim_start_matches("user: ").split_once(' ') {
        Some(("write", generation)) => {
            let content = format!("{generation}\n").repeat(LINES);
            let read = |file| ("read_file", json!({"path": format!("f{file}"), "limit": 1}));
            let write =
                |file| ("write_file", json!({"path": format!("f{file}"), "content": content}));
            let mark =
                ("execute_command", json!({"command": format!("echo {index} >> $TMPDIR/ran")}));
            let calls: Vec<_> =
                (0..FILES).flat_map(|file| [read(file), write(file)]).chain([mark]).collect();
            Response::stream().say("Writing.").calls(&calls)
        }
        Some(("check", _)) => Response::text("fine"),
        _ => (0..8).fold(Response::stream(), |reply, _| reply.say("word ").sleep(4)).end("stop"),
    }
}

/// The generations that the files hold. Each file must be one of them, whole.
fn generations(sandbox: &Sandbox) -> BTreeSet<String> {
    let generation = |file| {
        let content = sandbox.read(&format!("f{file}"));
        let first = content.split_inclusive('\n').next().unwrap_or("nothing").to_owned();
        assert!(content == first.repeat(LINES), "f{file} is half written");
        first
    };
    (0..FILES).map(generation).collect()
}

/// Kills a round of work soon after `cue`, and gives the events that it had shown by then.
fn killed(sandbox: &Sandbox, seed: u64, cue: &str, delay: Duration) -> Vec<Value> {
    let mut child = sandbox
        .command(&["-c", "--trace-file", "/dev/stderr"])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    write!(stdin, "talk on\nwrite {seed}\ntalk more\n/compact\n/revert 2\n/redo\n").unwrap();
    let lines = BufReader::new(child.stderr.take().unwrap()).split(b'\n').map(Result::unwrap);
    let mut events = lines.filter_map(|line| serde_json::from_slice::<Value>(&line).ok());
    let (cued, came) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            let is_cue =
                |event: &Value| event["event_type"] == cue || event["data"]["input"] == cue;
            events
                .by_ref()
                .inspect(|event| {
                    if is_cue(event) {
                        cued.send(()).unwrap();
                    }
                })
                .collect()
        });
        let reached = came.recv_timeout(Duration::from_secs(60));
        std::thread::sleep(delay);
        child.kill().unwrap();
        child.wait().unwrap();
        let shown: Vec<Value> = reader.join().unwrap();
        assert!(reached.is_ok(), "seed {seed}: no {cue} after {:?}", shown.last());
        shown
    })
}

#[test]
fn after_a_kill_the_session_resumes_with_every_finished_turn_and_whole_files() {
    let mut last_shown = BTreeMap::<String, u32>::new();
    for seeds in seeds(10).collect::<Vec<_>>().chunks(10) {
        let server = Server::answering(model);
        let sandbox = Sandbox::new()
            .with("OPENAI_BASE_URL", &server.url)
            .with("PRAISON_APPROVAL_MODE", "auto");
        (0..FILES).for_each(|file| drop(sandbox.write(format!("f{file}"), "old\n".repeat(LINES))));
        sandbox.run(&["check first"]).ok();
        let id = sandbox.session_ids().remove(0);
        for &seed in seeds {
            let (phase, cue, span) = PHASES[seed as usize % PHASES.len()];
            let delay =
                Duration::from_micros(fastrand::Rng::with_seed(seed).u64(..span).pow(2) / span);
            let (place, before) = (format!("seed {seed}, {phase}"), generations(&sandbox));
            let shown = killed(&sandbox, seed, cue, delay);
            *last_shown.entry(shown.last().unwrap()["event_type"].to_string()).or_default() += 1;
            generations(&sandbox);

            let since = (shown[0]["seq"].as_u64().unwrap() - 1).to_string();
            let logged = sandbox.run(&["tui", "trace", &id, "--jsonl", "--since", &since]).lines();
            // The summariser's run is only a part of a compaction.
            let finished = shown.iter().rposition(|event| {
                event["event_type"] == "run_completed" && event["agent_name"] != "Summariser"
            });
            let finished = finished.map_or(0, |index| index + 1);
            assert!(logged.starts_with(&shown[..finished]), "{place}: a finished turn is lost");

            // The strict provider checks the history. A turn that was cut short can be undone.
            assert_eq!(sandbox.run(&["-c", "check again"]).ok().stdout, "fine\n", "{place}");
            if generations(&sandbox).len() > 1 {
                let was_undoing = logged.iter().any(|event| event["event_type"] == "turns_undone");
                assert!(!was_undoing, "{place}: an undo or redo was left half done");
                sandbox.run(&["-c", "/revert 2"]).ok();
                assert_eq!(generations(&sandbox), before, "{place}");
            }
            assert_eq!(sandbox.work.read_dir().unwrap().count(), FILES, "{place}: a draft is left");
        }
        let ran = sandbox.sh("cat $TMPDIR/ran");
        assert_eq!(ran.lines().collect::<BTreeSet<_>>().len(), ran.lines().count(), "{ran}");
    }
    writeln!(std::io::stderr(), "The last event before each kill: {last_shown:?}").unwrap();
}
