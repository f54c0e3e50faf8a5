use serde_json::{Value, json};

use super::*;
use crate::event::{FileChange, Scope, Screen, Switch, Version, WorkspaceRef};
use crate::timeline::calls_in_order;
use crate::ui::RunState;
use crate::{Entry, TraceId};

/// Writes a log one event at a time, and folds it as it goes.
#[derive(Default)]
struct Session {
    state: State,
    events: Vec<Event>,
    launch: &'static str,
    command_seq: Option<u64>,
}

impl Session {
    /// An empty `run` stands for none.
    fn add(&mut self, run: &str, event_type: &str, mut data: Value) -> &mut Self {
        if ["checkpoint_taken", "files_changed", "turns_undone", "turns_redone"]
            .contains(&event_type)
        {
            data["workspace"] = json!(WorkspaceRef::default());
        }
        let seq = self.events.len() + 1;
        let event = json!({
            "seq": seq, "timestamp": seq, "trace_id": self.launch, "session_id": "s",
            "run_id": if run.is_empty() { Value::Null } else { run.into() },
            "command_seq": self.command_seq, "event_type": event_type, "data": data,
        });
        self.events.push(serde_json::from_value(event).unwrap());
        self.state.apply(&self.events[seq - 1]);
        self
    }

    fn queue(&mut self, run: &str, message: &str) -> &mut Self {
        self.add(run, "message_submitted", json!({"content": message}));
        self.add(run, "run_queued", json!({}))
    }

    fn start(&mut self, run: &str, message: &str) -> &mut Self {
        self.queue(run, message).add(run, "run_started", json!({}))
    }

    fn finish(&mut self, run: &str, answer: &str) -> &mut Self {
        self.add(run, "output_chunk", json!({"content": answer, "attempt": 1}));
        let parts = json!([{"kind": "text", "text": answer}]);
        self.add(run, "reply_received", json!({"parts": parts, "finish": "complete", "usage": {}}));
        self.add(run, "run_completed", json!({"output": answer}))
    }

    fn start_agent(&mut self, run: &str, turn: &str) -> &mut Self {
        self.add(run, "run_queued", json!({"kind": "task", "turn": turn, "task": "work"}));
        self.add(run, "run_started", json!({}))
    }

    fn write(&mut self, run: &str, turn: &str, change: FileChange) -> &mut Self {
        let changed = json!({"call_id": "c", "turn": turn, "changes": [change], "uncovered": []});
        self.add(run, "files_changed", changed)
    }

    fn undo(&mut self, turn: &str, scope: Scope) -> &mut Self {
        let Scope { files, chat } = scope;
        let undo =
            json!({"count": 1, "turns": [turn], "files": files, "chat": chat, "changes": []});
        self.add("", "turns_undone", undo)
    }

    /// The paths that each undoable turn has changed.
    fn changed(&self) -> Vec<String> {
        let turns = self.state.timeline.undoable(Scope::FILES);
        let describe = |turn: &&crate::timeline::Turn| {
            let paths: Vec<_> =
                turn.changes().map(|change| change.path.to_str().unwrap()).collect();
            format!("{}: {}", turn.run, paths.join(" "))
        };
        turns.iter().map(describe).collect()
    }

    fn conversation(&self) -> Vec<String> {
        let describe = |entry: &Entry| match entry {
            Entry::User(input) => input.text.clone(),
            Entry::Note(note) => note.text.clone(),
            Entry::Step(step) | Entry::Unfinished(step) => step.text(),
        };
        self.state.main.entries().iter().map(describe).collect()
    }
}

fn change(path: &str, before: &str, after: &str) -> FileChange {
    let version = |hash: &str| match hash {
        "" => Version::Absent,
        _ => Version::File { hash: hash.into(), mode: 0o644 },
    };
    FileChange::new(path.into(), version(before), version(after))
}

fn attachment(name: &str) -> Value {
    json!({"kind": "text", "name": name, "content": "x"})
}

#[test]
fn a_message_goes_to_the_run_that_it_names_in_whatever_order_they_are_queued() {
    let mut session = Session::default();
    session.add("a", "message_submitted", json!({"content": "first"}));
    session.add("b", "message_submitted", json!({"content": "second"}));
    session.add("b", "run_queued", json!({})).add("a", "run_queued", json!({}));
    let queue: Vec<_> = session.state.ui.queue.iter().map(|run| &run.input.text).collect();
    assert_eq!(queue, ["second", "first"]);
}

#[test]
fn a_waiting_attachment_is_not_taken_by_a_message_that_was_queued_before_it() {
    let mut session = Session::default();
    session.queue("a", "first").add("", "attachment_added", attachment("later"));
    session.add("a", "run_started", json!({}));
    assert!(session.state.ui.running[0].input.attachments.is_empty());
    assert_eq!(session.state.ui.attachments.len(), 1);

    let message = json!({"content": "second", "attachments": [attachment("later")]});
    session.add("b", "message_submitted", message).add("b", "run_queued", json!({}));
    assert!(session.state.ui.attachments.is_empty());
    assert_eq!(session.state.ui.queue[0].added_attachments.len(), 1);
}

#[test]
fn an_attachment_for_a_queued_run_goes_with_that_run_alone() {
    let mut session = Session::default();
    let mut added = attachment("output");
    added["for_run"] = "b".into();
    session.queue("a", "first").queue("b", "second").add("", "attachment_added", added);
    let counts: Vec<_> =
        session.state.ui.queue.iter().map(|run| run.input.attachments.len()).collect();
    assert_eq!(counts, [0, 1]);
}

#[test]
fn a_background_agents_changes_stay_with_its_own_turn() {
    let mut session = Session::default();
    session.start("one", "kick off").start_agent("bg", "one").finish("one", "ok");
    session.start("two", "next").write("two", "two", change("/a", "", "1"));
    session.write("bg", "one", change("/b", "", "1")).finish("two", "ok");
    assert_eq!(session.changed(), ["one: /b", "two: /a"]);

    let calls = calls_in_order(session.state.timeline.undoable(Scope::FILES));
    let both: Vec<_> = calls.iter().flat_map(|call| call.changed.changes.clone()).collect();
    assert_eq!(both, [change("/a", "", "1"), change("/b", "", "1")]);
    session.undo("two", Scope::BOTH);
    assert_eq!(session.changed(), ["one: /b"]);
}

#[test]
fn what_an_agent_writes_after_its_turn_was_cleared_or_undone_can_still_be_undone() {
    let mut cleared = Session::default();
    cleared.start("one", "kick off").start_agent("bg", "one").finish("one", "ok");
    cleared.add("", "conversation_cleared", json!({})).write("bg", "one", change("/b", "", "1"));
    assert_eq!(cleared.changed(), ["one: /b"]);

    let mut undone = Session::default();
    undone.start("one", "kick off").start_agent("bg", "one").finish("one", "ok");
    undone.undo("one", Scope { files: false, chat: true }).write(
        "bg",
        "one",
        change("/b", "", "1"),
    );
    undone.add("", "turns_redone", json!({"changes": []}));
    assert_eq!(undone.changed(), ["one: /b"]);
    assert_eq!(undone.conversation(), ["kick off", "ok"]);
}

#[test]
fn a_command_is_not_charged_with_what_other_runs_wrote_while_it_ran() {
    let mut session = Session::default();
    session
        .start("one", "kick off")
        .start_agent("bg", "one")
        .finish("one", "ok")
        .start("two", "run");
    let tree = json!({"tree": {"root": "/", "hash": "h"}, "call_id": "c", "turn": "two"});
    session.add("two", "checkpoint_taken", tree);
    session.write("bg", "one", change("/theirs", "", "1")).write(
        "bg",
        "one",
        change("/both", "0", "1"),
    );
    let paths = json!({"paths": [["/being-written", "absent"]], "call_id": "d", "turn": "one"});
    session.add("bg", "checkpoint_taken", paths);

    let found = vec![
        change("/being-written", "", "1"),
        change("/both", "0", "2"),
        change("/own", "", "1"),
        change("/theirs", "", "1"),
    ];
    let own = session.state.timeline.own_changes(&RunId::new("two"), found);
    assert_eq!(own, [change("/both", "1", "2"), change("/own", "", "1")]);
}

#[test]
fn the_retry_of_the_last_turn_goes_on_with_it() {
    let mut session = Session::default();
    session.start("one", "ask");
    session.add("one", "run_failed", json!({"error": "down", "cause": "provider"}));
    session.add("again", "run_queued", json!({"retry_of": "one"})).add(
        "again",
        "run_started",
        json!({}),
    );
    assert_eq!(session.state.ui.running[0].turn, Some(RunId::new("one")));
    session.finish("again", "answer");
    assert_eq!(session.conversation(), ["ask", "answer"]);
    assert_eq!(session.state.ui.turn_count, 1);
}

#[test]
fn each_way_to_end_leaves_a_conversation_that_providers_accept() {
    let table = [
        ("run_cancelled", json!({}), RunState::Cancelled, 2),
        ("run_failed", json!({"error": "e", "cause": "provider"}), RunState::Failed, 2),
        ("run_failed", json!({"error": "e", "cause": "rejected"}), RunState::Failed, 0),
    ];
    for (event_type, data, state, entries) in table {
        let mut session = Session::default();
        session.start("one", "ask").add("one", event_type, data);
        assert_eq!(session.state.ui.finished[0].state, state);
        assert_eq!(session.state.main.entry_count(), entries);
    }
}

#[test]
fn an_undo_cuts_the_transcript_up_to_its_own_command_and_a_redo_restores_it() {
    let mut session = Session::default();
    session.start("one", "first").finish("one", "1").start("two", "second").finish("two", "2");
    session.add("", "command_executed", json!({"input": "/undo"}));
    let undo_seq = session.state.ui.seq;
    session.add("", "command_executed", json!({"input": "/stats"}));
    session.command_seq = Some(undo_seq);
    session.undo("two", Scope::BOTH);
    let ids = |session: &Session| -> Vec<u64> {
        session.state.ui.transcript.blocks.iter().map(|block| block.id).collect()
    };
    assert_eq!(ids(&session), [0, 1, 2, 6, 7]);
    assert_eq!(session.conversation(), ["first", "1"]);

    session.add("", "turns_redone", json!({"changes": []}));
    assert_eq!(ids(&session), [0, 1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(session.conversation(), ["first", "1", "second", "2"]);
}

#[test]
fn each_launch_keeps_its_own_screen_and_switches() {
    let mut session = Session { launch: "terminal", ..Session::default() };
    session.add("", "switched", json!({"switch": "dense", "on": true}));
    session.launch = "pipe";
    session.add("", "screen_changed", json!({"screen": "settings"}));
    session.add("", "switched", json!({"switch": "autonomy", "on": true}));

    let table = [
        ("terminal", Screen::Main, vec![Switch::Dense]),
        ("pipe", Screen::Settings, vec![Switch::Autonomy]),
        ("new", Screen::Main, vec![]),
    ];
    for (launch, screen, switches) in table {
        let ui = session.state.snapshot_for(&TraceId::new(launch));
        assert_eq!((ui.screen, Vec::from_iter(ui.switches)), (screen, switches), "{launch}");
    }
}

#[test]
fn a_retry_voids_what_its_attempt_had_streamed() {
    let mut session = Session::default();
    session.start("one", "ask").add(
        "one",
        "output_chunk",
        json!({"content": "half", "attempt": 1}),
    );
    session.add(
        "one",
        "retry_scheduled",
        json!({"number": 1, "limit": 4, "at": 7.5, "reason": "r"}),
    );
    assert!(session.state.ui.running[0].draft.is_empty());
    let shown = json!(session.state.ui.transcript.blocks[1].body);
    assert_eq!(shown["notice"]["report"]["retracted"], true);
    assert_eq!(shown["notice"]["report"]["seconds"], 3);
}

#[test]
fn a_saved_state_folds_on_to_the_same_result_from_any_point() {
    let mut session = Session::default();
    session.start("one", "first").start_agent("bg", "one").write(
        "bg",
        "one",
        change("/b", "", "1"),
    );
    session.queue("two", "second").finish("one", "1").add("two", "run_started", json!({}));
    session.finish("bg", "done").finish("two", "2").undo("two", Scope::BOTH);
    for split in 0..session.events.len() {
        let (before, after) = session.events.split_at(split);
        let mut state: State = serde_json::from_value(json!(State::fold(before))).unwrap();
        for event in after {
            state.apply(event);
        }
        assert_eq!(state, session.state, "saved after {split} events");
    }
}
