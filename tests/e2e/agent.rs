//! The agent loop: steps, approvals and limits.

use std::sync::{Arc, Barrier};
use std::time::Duration;

use futures_util::FutureExt;
use praisonai_log::Memory;
use praisonai_runtime::Settings;
use praisonai_state::event::{Outcome, Preview, ToolResult};
use praisonai_state::{ApprovalMode, Command, EventKind, ToolSpec, Update};
use praisonai_tools::{Plan, Planning, Tool};
use praisonai_workspace::{Access, Effect, ToolError};
use serde_json::{Map, Value, json};

use crate::support::rig::{Rig, effects, mock};
use crate::support::*;

#[test]
fn a_turn_of_several_steps_is_one_assistant_message() {
    let look = Response::stream()
        .say("Looking.")
        .calls(&[("read_file", json!({"filepath": "a.txt"})), ("list_files", json!({}))]);
    let (sandbox, server) = Sandbox::serving([look, Response::text("It says hi.")]);
    sandbox.write("a.txt", "hi\n");
    let done = sandbox.run(&["what is in a.txt?"]).ok();
    assert_eq!(done.stdout, "Looking.\n\nIt says hi.\n");
    assert_eq!(done.stderr, "✓ read_file a.txt · 1 line\n✓ list_files . · 1 item\n");
    assert_eq!(
        server.last().history()[1..],
        ["assistant: Looking.", "tool: 1\thi\n", "tool: a.txt"]
    );
    let snapshot = sandbox.run(&["tui", "snapshot", "--json"]).json();
    assert_eq!(snapshot["message_count"], 2);
    assert_eq!(snapshot["last_messages"][1]["content"], "Looking.\n\nIt says hi.");
}

#[test]
fn writes_and_commands_run_only_where_the_mode_allows() {
    let calls = [
        ("write_file", json!({"path": "w", "content": "x"})),
        ("execute_command", json!({"command": "touch c"})),
    ];
    for (mode, allowed) in [("prompt", false), ("reject", false), ("auto", true)] {
        let (sandbox, server) =
            Sandbox::serving([Response::stream().calls(&calls), Response::text("done")]);
        let done = sandbox.run(&["go", "--approval", mode]).answered();
        assert_eq!((sandbox.has("w"), sandbox.has("c")), (allowed, allowed), "{mode}");
        for weakest in ["pass `--approval accept-edits`", "pass `--approval auto`"] {
            assert_eq!(done.stderr.matches(weakest).count(), usize::from(mode == "prompt"));
        }
        assert_eq!(server.last().raw.matches("Denied").count(), if allowed { 0 } else { 2 });
    }
}

#[test]
fn a_resumed_session_does_not_inherit_its_approval_mode() {
    let write = Response::call("write_file", json!({"path": "w", "content": "x"}));
    let (sandbox, _server) =
        Sandbox::serving([Response::text("hi"), write, Response::text("done")]);
    sandbox.run(&["hi", "--approval", "auto"]).ok();
    assert_eq!(sandbox.run(&["-c", "write"]).code, 3);
    assert!(!sandbox.has("w"));
}

#[test]
fn the_step_limit_ends_a_runaway_turn() {
    let server = Server::answering(|index, _| {
        Response::call("read_file", json!({"path": format!("f{index}")}))
    });
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    sandbox.run(&["go", "--max-steps", "4"]).fails_with("step limit (4)");
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn a_repeated_call_or_cycle_earns_a_note_and_then_ends_the_turn() {
    for cycle in [1, 2] {
        let server = Server::answering(move |index, _| {
            Response::call("read_file", json!({"path": format!("f{}", index % cycle)}))
        });
        let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
        sandbox.run(&["go"]).fails_with("repeated the same call to read_file 6 times");
        let requests = server.requests();
        assert_eq!(requests.len(), 6 * cycle);
        let note = "repeated the same calls 3 times";
        assert_eq!(requests.iter().position(|request| request.raw.contains(note)), Some(3 * cycle));
    }
}

struct Custom(Box<dyn Fn(Access) -> Plan + Send + Sync>);

impl Tool for Custom {
    fn name(&self) -> &str {
        "custom"
    }

    fn spec(&self) -> ToolSpec {
        ToolSpec { name: "custom".into(), description: String::new(), parameters: json!({}) }
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn plan(&self, _: &Map<String, Value>, planning: &Planning) -> Result<Plan, ToolError> {
        Ok((self.0)(Access::Read(planning.workspace.locate(".")?)))
    }
}

fn calling(sandbox: &Sandbox, calls: usize, tool: Custom) -> Rig {
    let provider =
        mock(json!({"responses": {"go": {"tool_calls": vec![json!({"name": "custom"}); calls]}}}));
    let mut effects = effects(sandbox, provider, &Memory::default());
    effects.tools.add(Arc::new(tool));
    Rig::start(Settings::default(), effects)
}

fn outcomes(rig: &Rig) -> Vec<Outcome> {
    let completed = rig.events().into_iter().filter_map(|event| match event {
        EventKind::ToolCallCompleted(completed) => Some(completed.result.outcome),
        _ => None,
    });
    completed.collect()
}

#[tokio::test(start_paused = true)]
async fn reads_run_in_parallel() {
    // Each call returns only once all three are running.
    let barrier = Arc::new(Barrier::new(3));
    let meet = move |access| {
        let barrier = barrier.clone();
        Plan::blocking(access, Preview::None, move |_| {
            Ok(ToolResult::ok(format!("{:?}", barrier.wait()), ""))
        })
    };
    let sandbox = Sandbox::new();
    let rig = calling(&sandbox, 3, Custom(Box::new(meet)));
    rig.input("go", 1.0).await;
    assert_eq!(outcomes(&rig), [Outcome::Ok; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_second_cancel_stops_waiting_for_a_stuck_step() {
    let stuck = |access| Plan {
        acts_as: None,
        access,
        preview: Preview::None,
        action: Box::new(|_| std::future::pending().boxed()),
    };
    let sandbox = Sandbox::new();
    let rig = calling(&sandbox, 1, Custom(Box::new(stuck)));
    rig.input("go", 1.0).await;
    for still_running in [true, false] {
        rig.engine.send(Command::Cancel { run_id: None });
        tokio::time::sleep(Duration::from_secs(60)).await;
        assert_eq!(rig.ui().is_processing(), still_running);
    }
    assert_eq!(outcomes(&rig), [Outcome::Interrupted]);
    rig.input("hello", 1.0).await;
    has(&rig.ui().last_messages.back().unwrap().content.to_string(), "Hello!");
}

#[tokio::test(start_paused = true)]
async fn no_tool_runs_unlogged_and_nothing_is_lost_once_the_disk_has_room() {
    let (sandbox, memory) = (Sandbox::new(), Memory::default());
    let call = json!({"name": "write_file", "arguments": {"path": "w", "content": "x"}});
    let effects =
        effects(&sandbox, mock(json!({"responses": {"write": {"tool_calls": [call]}}})), &memory);
    let store = effects.store.clone();
    let rig = Rig::start(Settings { approval: ApprovalMode::Auto, ..Settings::default() }, effects);
    rig.input("hello", 1.0).await;
    memory.set_full(true);
    rig.input("write", 1.0).await;
    assert!(!sandbox.has("w"));
    assert!(rig.updates().iter().any(
        |update| matches!(update, Update::Alert(alert) if alert.text.contains("not being saved"))
    ));
    memory.set_full(false);
    rig.input("hello", 1.0).await;
    assert_eq!(store.read(&rig.ui().session_id).unwrap().state().unwrap().ui, *rig.ui());
}
