//! What each format version stored stays usable. `fixtures/homes` has a home for each. Once a format
//! is released, its home is never made again.
//!
//! All tell the same story, in the project `/workspace`. The first session wrote a file, ran a command,
//! compacted, wrote another file and undid that. The second is its fork, with one more turn.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use praisonai_checkpoints::Checkpoints;
use praisonai_log::{FORMAT_VERSION, Store};
use praisonai_runtime::{Effects, Ids, RandomIds, Resume, Settings};
use praisonai_state::{ApprovalMode, RunId, SessionId, State, TraceId};
use praisonai_tools::Workspace;
use praisonai_workspace::path_id;
use praisonai_workspace::permissions::{Rule, Verdict};
use praisonai_workspace::shell::SystemShell;
use serde_json::{Value, json};

use crate::support::rig::{Rig, mock};
use crate::support::{Sandbox, Server, fixture, has, lacks};

const FIRST: &str = "d7b0a0f8";
const FORK: &str = "75227db4";
const PROJECT: &str = "/workspace";
const SAVED_RULE: &str = "bash:cargo test *";

/// A copy of each format's home, the oldest first.
fn stored_homes() -> impl Iterator<Item = (Sandbox, Server)> {
    (1..=FORMAT_VERSION).map(|format| {
        let (sandbox, server) = Sandbox::obeying();
        sandbox.sh(&format!("cp -R '{}/{format}' ~/.praisonai", fixture("homes").display()));
        (sandbox, server)
    })
}

/// The engine's effects in a home, with a temporary folder standing for the project.
fn effects(sandbox: &Sandbox, replies: Value) -> Effects {
    let data = sandbox.home.join("projects").join(path_id(PROJECT.as_ref()));
    let shell = SystemShell::new([("PATH".into(), "/usr/bin:/bin".into())]);
    let mut workspace =
        Workspace::open(&sandbox.work, Arc::new(shell)).unwrap().confined_as(PROJECT);
    let checkpoints = sandbox.home.join("checkpoints").join(data.file_name().unwrap());
    workspace.checkpoints = Some(Checkpoints::new(checkpoints, true));
    workspace.rules.file = Some(data.join("permissions.json"));
    let store = Store::on_disk(sandbox.home.join("sessions"));
    Effects::new(mock(json!({"replies": replies})), Arc::new(workspace), store)
}

#[test]
fn a_stored_home_opens_whole() {
    for (sandbox, _server) in stored_homes() {
        assert_eq!(sandbox.session_ids(), [FORK, FIRST]);
        has(&sandbox.run(&["session", "show", FIRST]).ok().stdout, &format!("Forks: {FORK}"));
        let export = sandbox.run(&["session", "export", FORK]).ok().stdout;
        for said in ["Write the notes", "\n1999\n2000\n", "I tidied up.", "Hello from the fork."] {
            has(&export, said);
        }
        lacks(&export, "Add one more");

        let store = Store::on_disk(sandbox.home.join("sessions"));
        for id in [FIRST, FORK] {
            let log = store.read(&SessionId::new(id)).unwrap();
            let events: Vec<_> = log.events(0).map(Result::unwrap).collect();
            assert_eq!(events.len() as u64, log.summary().unwrap().event_count);
            // If the reducer has changed, `State::VERSION` must too, or stale saved states are used.
            assert_eq!(json!(log.state().unwrap()), json!(State::fold(&events)));
        }
    }
}

#[test]
fn stored_events_have_todays_facts_wherever_reading_begins() {
    for (sandbox, _server) in stored_homes() {
        let results = sandbox.logged("tool_call_completed");
        assert_eq!(results[0]["diff"][0]["lines"], json!(["+first"]));
        assert_eq!(results[1]["exit_code"], 0);
        let last =
            sandbox.run(&["tui", "trace", FORK, "--jsonl", "-n1", "-t", "message_submitted"]);
        let message = last.lines().remove(0);
        assert_eq!(message["data"]["content"], "Say hello");
        assert_eq!(message["run_id"], sandbox.events().last().unwrap()["run_id"]);
    }
}

#[test]
fn a_stored_session_resumes_with_its_memory() {
    for (sandbox, server) in stored_homes() {
        sandbox.run(&["-s", FIRST, "Go on"]).ok();
        sandbox.run(&["-s", FIRST, "And on"]).ok();
        let sent = server.last();
        assert_eq!(sent.body["model"], "gpt-4o-mini");
        for kept in ["The user had notes written", "I tidied up.", "Go on", "And on"] {
            has(&sent.raw, kept);
        }
        lacks(&sent.raw, "Add one more");
    }
}

async fn redo_and_undo(sandbox: &Sandbox) {
    let effects = effects(sandbox, json!([]));
    assert_eq!(effects.workspace.rules.all().unwrap()[0].pattern, SAVED_RULE);
    let rig = Rig::resume(Settings::default(), effects, &Resume::Id(FIRST.to_owned()));
    rig.finish("/redo", 1).await;
    assert_eq!(sandbox.read("extra.txt"), "extra\n");
    rig.finish("/revert 3", 2).await;
    assert_eq!(
        sandbox.sh("ls; cat *; test ! -x run.sh"),
        "gone.txt\nold.txt\nrun.sh\ngone\nold\ntrue\n"
    );
    assert_eq!(rig.ui().turn_count, 0);
}

#[tokio::test]
async fn stored_turns_can_be_redone_and_undone() {
    for (sandbox, _server) in stored_homes() {
        sandbox.sh(
            r"umask 022; echo first > notes.txt; echo old > new.txt; echo true > run.sh; chmod 755 run.sh
              ln -s notes.txt link; mkdir made; printf '\0\1' > made/data.bin",
        );
        redo_and_undo(&sandbox).await;
    }
}

/// Gives the story's two sessions their ids.
struct StoryIds(Mutex<Vec<&'static str>>);

impl Ids for StoryIds {
    fn session(&self) -> SessionId {
        SessionId::new(self.0.lock().unwrap().remove(0))
    }

    fn trace(&self) -> TraceId {
        RandomIds.trace()
    }

    fn run(&self) -> RunId {
        RandomIds.run()
    }
}

/// With `PRAISONAI_TEST_KEEP_HOME=FOLDER`, the home that this writes is kept as a fixture.
#[tokio::test]
async fn this_build_writes_a_home_that_tells_the_same_story() {
    let sandbox = Sandbox::new();
    sandbox.sh("umask 022; echo old > old.txt; echo gone > gone.txt; echo true > run.sh");
    let call = |name, arguments| json!({"tool_calls": [{"name": name, "arguments": arguments}]});
    let say = |text| json!({"content": text});
    let tidy = r"umask 022; seq 2000; mv old.txt new.txt; rm gone.txt; chmod 755 run.sh; ln -s notes.txt link; mkdir made; printf '\0\1' > made/data.bin";
    let replies = json!([
        call("write_file", json!({"path": "notes.txt", "content": "first\n"})),
        say("I wrote the notes."),
        call("execute_command", json!({"command": tidy})),
        say("I tidied up."),
        say("The user had notes written and the folder tidied."),
        call("write_file", json!({"path": "extra.txt", "content": "extra\n"})),
        say("I added one more."),
        say("Hello from the fork."),
    ]);
    let mut effects = effects(&sandbox, replies);
    effects.ids = Arc::new(StoryIds(Mutex::new(vec![FIRST, FORK])));
    let rule = Rule { pattern: SAVED_RULE.to_owned(), action: Verdict::Allow };
    effects.workspace.rules.add(rule).unwrap();

    let rig = Rig::start(
        Settings {
            model: "gpt-4o-mini".to_owned(),
            approval: ApprovalMode::Bypass,
            ..Settings::default()
        },
        effects,
    );
    let story = [
        "Write the notes",
        "Tidy the folder",
        "/compact",
        "Add one more",
        "/undo",
        "/branch",
        "Say hello",
    ];
    for (line, count) in story.into_iter().zip(1..) {
        rig.finish(line, count).await;
    }
    rig.close().await;
    if let Some(folder) = std::env::var_os("PRAISONAI_TEST_KEEP_HOME").map(PathBuf::from) {
        keep(&sandbox, &folder);
    }
    redo_and_undo(&sandbox).await;
}

/// The caches of stamps are left out, since they hold for one machine's files alone.
fn keep(sandbox: &Sandbox, folder: &Path) {
    let folder = std::path::absolute(folder).unwrap();
    let folder = folder.display();
    sandbox.sh(&format!("cp -R ~/.praisonai '{folder}'; rm -f '{folder}'/checkpoints/*/stamps-*"));
}
