//! What the user sees of a damaged log, and of `session repair`.

use std::fs;
use std::path::PathBuf;

use praisonai_log::{LogError, Store, Writer};
use praisonai_state::{Event, EventKind, SessionId};
use redb::{ReadableTable, Table, TableDefinition};
use serde_json::{Value, json};

use crate::support::{Sandbox, Server, has, lacks};

/// The start of a frame of zstd. Payloads and the saved state are stored so.
const INTO_COMPRESSED_TEXT: &str = r"(?s-u)\x28\xb5\x2f\xfd.{200}";

struct Session {
    sandbox: Sandbox,
    server: Server,
    id: String,
    log: PathBuf,
}

impl Session {
    /// The latest session, after an older one that stays sound.
    fn saying(lines: &str) -> Self {
        let (sandbox, server) = Sandbox::obeying();
        sandbox.run(&["healthy"]).ok();
        sandbox.pipe(&[], lines).ok();
        let id = sandbox.session_ids().remove(0);
        let log = sandbox.home.join(format!("sessions/{id}.redb"));
        Self { sandbox, server, id, log }
    }

    /// Changes the last byte of every copy of a text.
    fn corrupt(&self, text: &str) -> Vec<u8> {
        self.corrupt_matches(&regex::escape(text))
    }

    fn corrupt_matches(&self, pattern: &str) -> Vec<u8> {
        let mut bytes = fs::read(&self.log).unwrap();
        let pattern = regex::bytes::Regex::new(pattern).unwrap();
        let ends: Vec<_> = pattern.find_iter(&bytes).map(|found| found.end()).collect();
        assert!(!ends.is_empty(), "the log lacks {pattern}");
        for end in ends {
            bytes[end - 1] = if bytes[end - 1] == b'#' { b'%' } else { b'#' };
        }
        fs::write(&self.log, &bytes).unwrap();
        bytes
    }

    /// Changes the records through redb, so that its own checksums are right.
    fn edit_records(&self, edit: impl FnOnce(&mut Table<'_, u64, &[u8]>)) {
        let database = redb::Database::open(&self.log).unwrap();
        let write = database.begin_write().unwrap();
        edit(&mut write.open_table(TableDefinition::new("events")).unwrap());
        write.commit().unwrap();
    }

    fn repair(&self) -> Value {
        self.sandbox.run(&["session", "repair", &self.id, "--json"]).json()
    }

    /// What the model is sent when the latest session goes on.
    fn history(&self) -> String {
        self.sandbox.run(&["-c", "go on"]).ok();
        self.server.last().history().join("\n")
    }
}

#[test]
fn a_sound_session_is_not_copied() {
    let session = Session::saying("one\n");
    assert_eq!(session.repair(), json!({"session_id": session.id, "sound": true}));
    assert_eq!(session.sandbox.session_ids().len(), 2);
}

#[test]
fn every_command_names_a_damaged_session_once_and_goes_on() {
    let session = Session::saying("pay account 1111\n");
    let Session { sandbox, id, .. } = &session;
    let run = sandbox.events()[2]["run_id"].as_str().unwrap().to_owned();
    let damaged = session.corrupt("account 1111");
    let hint = format!("praisonai session repair {id}");
    for _with_and_without_index in 0..2 {
        for arguments in [
            &["session", "list"][..],
            &["session", "search", "account"],
            &["session", "prune"],
            &["background", "list"],
            &["tui", "snapshot"],
            &["tui", "trace", &run],
            &["tui", "trace", id],
            &["doctor"],
            &["-c", "go on"],
        ] {
            let done = sandbox.run(arguments);
            let printed = done.stdout + &done.stderr;
            assert_eq!(printed.matches(&hint).count(), 1, "{arguments:?}: {printed}");
            lacks(&printed, "111#");
        }
        has(&sandbox.run(&["session", "list"]).ok().stdout, "healthy");
        fs::remove_dir_all(sandbox.home.join("sessions/index")).unwrap();
    }
    lacks(&session.server.last().raw, "go on");
    assert!(fs::read(&session.log).unwrap() == damaged);
}

#[test]
fn repair_keeps_the_events_after_the_damage_and_names_the_turn() {
    let session = Session::saying("first\npay account 1111\nthird\n");
    let damaged = session.corrupt("account 1111");
    let printed = session.sandbox.run(&["session", "repair", &session.id]).ok().stdout;
    has(&printed, "Lost event ");
    has(&printed, ", from turn 2 ");
    let history = session.history();
    for kept in ["first", "This message was lost", "third"] {
        has(&history, kept);
    }
    lacks(&history, "account");
    assert!(fs::read(&session.log).unwrap() == damaged);
}

#[test]
fn a_changed_payload_loses_only_its_event_and_the_call_still_has_a_result() {
    let session = Session::saying("sh seq 2000\n");
    session.corrupt_matches(INTO_COMPRESSED_TEXT);
    session.sandbox.run(&["-c", "go on"]).fails_with("is damaged");
    session.repair();
    has(&session.history(), "tool: The result was lost");
}

#[test]
fn a_damaged_summary_or_saved_state_is_folded_anew_and_repair_loses_nothing() {
    for cache in ["\"message_count\"", INTO_COMPRESSED_TEXT] {
        let session = Session::saying("sh seq 500\ntwo\nthree\n/compact\nfour\n");
        let show = || session.sandbox.run(&["session", "show", &session.id]).ok().stdout;
        let shown = show();
        session.corrupt_matches(cache);
        assert_eq!(show(), shown);
        has(&session.sandbox.run(&["session", "list"]).ok().stdout, &session.id);
        assert_eq!(session.repair()["lost"], json!([]));
    }
}

#[test]
fn a_log_without_its_header_gives_back_every_event() {
    let session = Session::saying("one\ntwo\n");
    let events = session.sandbox.events().len();
    let mut bytes = fs::read(&session.log).unwrap();
    bytes[..4096].fill(0);
    fs::write(&session.log, bytes).unwrap();
    let repaired = session.repair();
    assert_eq!(repaired["sound_events"], events);
    assert_eq!(repaired["end_may_be_lost"], true);
    has(&session.history(), "two");
}

#[test]
fn a_lost_undo_is_warned_of_and_undoing_again_spares_the_users_file() {
    let session = Session::saying("put a.txt secret\n/undo\nlater\n");
    session.sandbox.write("a.txt", "mine");
    session.corrupt("turns_undone");
    let printed = session.sandbox.run(&["session", "repair", &session.id]).ok().stdout;
    has(&printed, "If an undo, a clear or a compaction was lost");
    session.sandbox.say("/revert 2\n");
    assert_eq!(session.sandbox.read("a.txt"), "mine");
}

#[test]
fn an_undo_whose_end_is_lost_is_not_done_again() {
    let session = Session::saying("put a.txt one\n/undo\n");
    session.sandbox.write("a.txt", "one");
    session.corrupt("files_restored");
    session.repair();
    session.history();
    assert_eq!(session.sandbox.read("a.txt"), "one");
}

#[test]
fn a_compaction_after_a_lost_reply_cuts_where_it_did() {
    let session = Session::saying("put a.txt one\nsh seq 500\nthree\nfour\nfive\n/compact\n");
    let store = Store::on_disk(session.sandbox.home.join("sessions"));
    let entries = |id: &str| {
        store.read(&SessionId::new(id)).unwrap().state().unwrap().main.entries().to_vec()
    };
    let original = entries(&session.id);
    assert_eq!(session.sandbox.logged("compacted").len(), 1);
    session.corrupt("\"name\":\"write_file\",\"arguments\"");
    let repaired = session.repair();
    assert_eq!(repaired["lost"].as_array().unwrap().len(), 1);
    assert_eq!(entries(repaired["session_id"].as_str().unwrap()), original);
}

#[test]
fn a_record_that_is_moved_missing_or_changed_beneath_sound_pages_is_noticed() {
    type Edit = fn(&mut Table<'_, u64, &[u8]>);
    let edits: [Edit; 4] = [
        |records| drop(records.remove(3).unwrap()),
        |records| drop(records.pop_last().unwrap()),
        |records| {
            let second = records.get(2).unwrap().unwrap().value().to_vec();
            records.insert(3, second.as_slice()).unwrap();
        },
        |records| {
            let mut second = records.get(2).unwrap().unwrap().value().to_vec();
            second[0] = b'[';
            records.insert(2, second.as_slice()).unwrap();
        },
    ];
    for edit in edits {
        let session = Session::saying("one\n");
        session.edit_records(edit);
        session.sandbox.run(&["-c", "go on"]).fails_with("is damaged");
    }
}

#[test]
fn a_log_that_is_damaged_while_it_is_open_is_no_longer_written_to() {
    let session = Session::saying("pay account 1111\n");
    let store = Store::on_disk(session.sandbox.home.join("sessions"));
    let id = SessionId::new(&session.id);
    let first = store.read(&id).unwrap().read(0, 1).unwrap().remove(0);
    let (mut writer, state) = Writer::resume(store, id).unwrap();
    let mut commit = |seq| {
        let kind = EventKind::SessionRenamed { title: "new".to_owned() };
        writer.push(Event { seq, kind, ..first.clone() }, None);
        writer.commit()
    };
    commit(state.ui.seq + 1).unwrap();
    let damaged = session.corrupt("account 1111");
    // The file's time can be too coarse to tell two writes apart that come at once.
    let file = fs::File::options().write(true).open(&session.log).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    for seq in [2, 3] {
        let refused = commit(state.ui.seq + seq);
        assert!(matches!(refused, Err(LogError::Damaged { .. })), "{refused:?}");
    }
    drop(writer);
    assert!(fs::read(&session.log).unwrap() == damaged);
}
