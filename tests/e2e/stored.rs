//! What format version 1 stored stays usable. `fixtures/homes/1` is never made again: a new format
//! gets a home of its own beside it.
//!
//! Its project was `/workspace`. The first session wrote a file, ran a command, compacted, wrote
//! another file and undid that. The second is its fork, with one more turn.

use std::sync::Arc;

use praisonai_checkpoints::Checkpoints;
use praisonai_log::Store;
use praisonai_runtime::{Effects, Resume, Settings};
use praisonai_state::{SessionId, State};
use praisonai_tools::Workspace;
use praisonai_workspace::project_data;
use praisonai_workspace::shell::SystemShell;
use serde_json::json;

use crate::support::rig::{Rig, mock};
use crate::support::{Sandbox, Server, fixture, has, lacks};

const FIRST: &str = "d7b0a0f8";
const FORK: &str = "75227db4";
const PROJECT: &str = "/workspace";

fn stored_home() -> (Sandbox, Server) {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.sh(&format!("cp -R '{}' ~/.praisonai", fixture("homes/1").display()));
    (sandbox, server)
}

#[test]
fn a_stored_home_opens_whole() {
    let (sandbox, _server) = stored_home();
    assert_eq!(sandbox.session_ids(), [FORK, FIRST]);
    has(&sandbox.run(&["session", "show", FIRST]).ok().stdout, &format!("Forks: {FORK}"));
    let export = sandbox.run(&["session", "export", FORK]).ok().stdout;
    for said in ["Write the notes", "\n1999\n2000\n", "I tidied up.", "Hello from the fork."] {
        has(&export, said);
    }
    lacks(&export, "Add one more");

    let store = Store::on_disk(sandbox.home.join("sessions"));
    for (id, count) in [(FIRST, 71), (FORK, 81)] {
        let log = store.read(&SessionId::new(id)).unwrap();
        let events: Vec<_> = log.events(0).map(Result::unwrap).collect();
        assert_eq!(events.len(), count);
        // If the reducer has changed, the package's version must too, or stale saved states are used.
        assert_eq!(json!(log.state().unwrap()), json!(State::fold(&events)));
    }
}

#[test]
fn a_stored_session_resumes_with_its_memory() {
    let (sandbox, server) = stored_home();
    sandbox.run(&["-s", FIRST, "Go on"]).ok();
    let sent = server.last();
    assert_eq!(sent.body["model"], "gpt-4o-mini");
    for kept in ["The user had notes written", "I tidied up.", "Go on"] {
        has(&sent.raw, kept);
    }
    lacks(&sent.raw, "Add one more");
}

/// Through the engine's API, where a temporary folder can stand for the project.
#[tokio::test]
async fn stored_turns_can_be_redone_and_undone() {
    let (sandbox, _server) = stored_home();
    sandbox.sh(
        r"umask 022; echo first > notes.txt; echo old > new.txt; echo true > run.sh; chmod 755 run.sh
          ln -s notes.txt link; mkdir made; printf '\0\1' > made/data.bin",
    );
    let data = project_data(&sandbox.home, PROJECT.as_ref());
    let workspace = Workspace::open(&sandbox.work, Arc::new(SystemShell::new([])));
    let mut workspace = workspace.unwrap().confined_as(PROJECT);
    let checkpoints = sandbox.home.join("checkpoints").join(data.file_name().unwrap());
    workspace.checkpoints = Some(Checkpoints::new(checkpoints, true));
    workspace.rules.file = Some(data.join("permissions.json"));
    assert_eq!(workspace.rules.all().unwrap()[0].pattern, "bash:cargo test *");

    let store = Store::on_disk(sandbox.home.join("sessions"));
    let effects = Effects::new(mock(json!({})), Arc::new(workspace), store);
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
