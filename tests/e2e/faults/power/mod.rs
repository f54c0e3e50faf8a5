//! Power cuts, for the log and the checkpoint store together.
//!
//! The binary is stopped just before each of its syncs, and the home is copied. From each copy come
//! the homes that a cut could leave. The workspace keeps every write, which is the worst for undo.

mod disk;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use fastrand::Rng;
use nix::sys::signal::Signal;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;
use serde_json::{Value, json};

use self::disk::Disk;
use super::seeds;
use crate::support::server::Request;
use crate::support::*;

const LINES: &str =
    "talk\nedit a\nrun echo more >> b; rm c; echo new > d\n/undo\n/redo\nedit b\n/compact\ntalk\n";

/// The names and contents of the workspace's files.
type Files = BTreeMap<String, String>;

fn model(_: usize, request: &Request) -> Response {
    let last = request.history().pop().unwrap();
    let said = last.rsplit("\n\n").find(|part| !part.starts_with('<')).unwrap();
    match said.trim_start_matches("user: ").split_once(' ') {
        Some(("edit", path)) => Response::stream().calls(&[
            ("read_file", json!({"path": path, "limit": 1})),
            ("write_file", json!({"path": path, "content": "edited\n".repeat(900)})),
        ]),
        Some(("run", command)) => Response::call("execute_command", json!({"command": command})),
        _ => Response::text("fine"),
    }
}

fn files(folder: &Path) -> Files {
    let names = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names
        .filter_map(|name| Some((name.clone(), fs::read_to_string(folder.join(name)).ok()?)))
        .collect()
}

/// How things stood just before a sync, or at the end.
struct Moment {
    home: Disk,
    workspace: Files,
    /// The events that had been shown, up to the end of the last turn.
    acknowledged: Vec<Value>,
}

/// One run of [`LINES`] in a new home.
struct Run {
    sandbox: Sandbox,
    _server: Server,
    original: Files,
    moments: Vec<Moment>,
}

impl Run {
    /// A sync does nothing if `is_removed` holds for its path under the home's parent.
    fn without_syncs(is_removed: impl Fn(&str) -> bool) -> Self {
        let server = Server::answering(model);
        let sandbox = Sandbox::new()
            .with("OPENAI_BASE_URL", &server.url)
            .with("PRAISON_APPROVAL_MODE", "auto");
        for name in ["a", "b", "c"] {
            sandbox
                .write(name, (0..900).map(|line| format!("{name} {line}\n")).collect::<String>());
        }
        let original = files(&sandbox.work);
        let [library, note, trace] =
            ["pause.so", "synced", "trace"].map(|name| sandbox.work.with_file_name(name));
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/faults/power/pause_at_sync.c");
        let mut compiler = std::process::Command::new("cc");
        assert!(
            compiler
                .args(["-shared", "-fPIC", source, "-o"])
                .arg(&library)
                .status()
                .unwrap()
                .success()
        );

        let mut home = Disk::of(&sandbox.user_home);
        let mut command = sandbox.command(&["--trace-file", trace.to_str().unwrap()]);
        let mut child =
            command.env("LD_PRELOAD", library).env("SYNCED_FILE", &note).spawn().unwrap();
        child.stdin.take().unwrap().write_all(LINES.as_bytes()).unwrap();
        let mut moments = Vec::new();
        loop {
            let stops_or_ends = WaitPidFlag::WSTOPPED | WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT;
            let status = waitid(Id::Pid(Pid::from_raw(child.id() as i32)), stops_or_ends).unwrap();
            home.read(&sandbox.user_home);
            moments.push(Moment {
                home: home.clone(),
                workspace: files(&sandbox.work),
                acknowledged: acknowledged(&trace),
            });
            if !matches!(status, WaitStatus::Stopped(..)) {
                break;
            }
            let synced = format!("/proc/{}/fd/{}", child.id(), fs::read_to_string(&note).unwrap());
            let path = fs::read_link(&synced).unwrap();
            if path
                .strip_prefix(&sandbox.user_home)
                .is_ok_and(|path| !is_removed(path.to_str().unwrap()))
            {
                home.sync(fs::metadata(&synced).unwrap().ino());
            }
            signal(child.id(), Signal::SIGCONT);
        }
        Done::of(child).ok();
        assert_eq!(files(&sandbox.work).into_keys().collect::<Vec<_>>(), ["a", "b", "d"]);
        Self { sandbox, _server: server, original, moments }
    }

    /// Cuts the power at a moment, and says what is wrong when it is back.
    fn cut(&self, moment: &Moment, luck: f64, random: &mut Rng) -> Result<(), String> {
        let Self { sandbox, original, .. } = self;
        fs::remove_dir_all(&sandbox.user_home).unwrap();
        moment.home.lay_out(&sandbox.user_home, luck, random);
        for name in files(&sandbox.work).keys() {
            fs::remove_file(sandbox.work.join(name)).unwrap();
        }
        for (name, content) in &moment.workspace {
            sandbox.write(name, content);
        }
        // A call's heartbeat was made before its writes, and was last touched after them.
        for entry in walkdir::WalkDir::new(&sandbox.home).into_iter().flatten() {
            if entry.file_name().to_string_lossy().starts_with("pulse-") {
                fs::File::open(entry.path()).unwrap().set_modified(SystemTime::now()).unwrap();
            }
        }
        let run = |arguments: &[&str]| match sandbox.run(arguments) {
            Done { code: 0, stdout, .. } => Ok(stdout),
            failed => Err(format!("{arguments:?} failed: {failed:?}")),
        };

        let Some(first) = moment.acknowledged.first() else {
            return run(&["talk"]).map(drop);
        };
        let id = first["session_id"].as_str().unwrap();
        let logged = run(&["tui", "trace", id, "--jsonl", "--since", "0"])?;
        if !events(&logged).starts_with(&moment.acknowledged) {
            return Err("an acknowledged turn is lost".to_owned());
        }
        // The strict provider checks the history.
        run(&["-c", "talk"])?;
        let undone = sandbox.say(&"/undo --all\n".repeat(LINES.lines().count()));
        if files(&sandbox.work) != *original {
            let report: Vec<_> =
                undone.lines().filter(|line| !line.starts_with(['+', '-'])).collect();
            return Err(format!("undo has not brought the files back: {}", report.join("\n")));
        }
        Ok(())
    }
}

fn events(lines: &str) -> Vec<Value> {
    lines.lines().map_while(|line| serde_json::from_str(line).ok()).collect()
}

fn acknowledged(trace: &Path) -> Vec<Value> {
    let mut shown = events(&fs::read_to_string(trace).unwrap_or_default());
    // The summariser's run is only a part of a compaction.
    let ends_a_turn = |event: &Value| {
        event["event_type"] == "run_completed" && event["agent_name"] != "Summariser"
    };
    shown.truncate(shown.iter().rposition(ends_a_turn).map_or(0, |index| index + 1));
    shown
}

#[test]
fn after_a_power_cut_every_acknowledged_turn_is_there_and_can_be_undone() {
    for batch in seeds(1) {
        let (run, mut random) = (Run::without_syncs(|_| false), Rng::with_seed(batch));
        for (number, moment) in run.moments.iter().enumerate() {
            let luck = [0.0, 0.2, 0.5, 0.8, 0.98][(number + batch as usize) % 5];
            if let Err(fault) = run.cut(moment, luck, &mut random) {
                panic!(
                    "seed {batch}, sync {number} of {}, luck {luck}: {fault}",
                    run.moments.len()
                );
            }
        }
        writeln!(std::io::stderr(), "{} power cuts passed.", run.moments.len()).unwrap();
    }
}

#[test]
fn without_any_one_kind_of_sync_a_cut_loses_something() {
    for removed in [
        r"\.redb$|sessions/\.new-",
        "sessions$",
        "packs/.",
        "packs$",
        "checkpoints$",
        r"^\.praisonai$",
    ] {
        let pattern = regex::Regex::new(removed).unwrap();
        let run = Run::without_syncs(|path| pattern.is_match(path));
        let outcome = run.cut(run.moments.last().unwrap(), 0.0, &mut Rng::with_seed(0));
        assert!(outcome.is_err(), "nothing is lost without the syncs of {removed}");
    }
}
