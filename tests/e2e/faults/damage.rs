//! Logs with bytes flipped, pages zeroed or swapped, and their ends cut off.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Debug;
use std::fs;
use std::path::PathBuf;

use fastrand::Rng;
use praisonai_log::{LogError, Memory, Store, Writer};
use praisonai_providers::Request;
use praisonai_runtime::Effects;
use praisonai_runtime::sessions::{Repaired, SessionError};
use praisonai_state::{CallProgress, Entry, Event, EventKind, SessionId, State, Summary};
use serde_json::json;

use super::seeds;
use crate::support::rig::{effects, mock};
use crate::support::{Sandbox, fixture, has, lacks, server};

const PAGE: usize = 4096;
/// The byte of redb's header that says which of the last two commits holds.
const COMMIT_FLAGS_AT: usize = 9;

/// A sound log, with all that it should read as.
struct Sample {
    name: &'static str,
    id: SessionId,
    bytes: Vec<u8>,
    events: Vec<Event>,
    state: State,
    summary: Summary,
}

fn store(sandbox: &Sandbox) -> Store {
    Store::on_disk(sandbox.home.join("sessions"))
}

fn log_path(sandbox: &Sandbox, id: &SessionId) -> PathBuf {
    sandbox.home.join(format!("sessions/{id}.redb"))
}

impl Sample {
    fn of(name: &'static str, sandbox: &Sandbox, id: &str) -> Self {
        let id = SessionId::new(id);
        let log = store(sandbox).read(&id).unwrap();
        Self {
            name,
            bytes: fs::read(log_path(sandbox, &id)).unwrap(),
            events: log.events(0).map(Result::unwrap).collect(),
            state: log.state().unwrap(),
            summary: log.summary().unwrap(),
            id,
        }
    }

    /// Each has payloads. One that was written in many commits also holds stale copies of its pages.
    fn all() -> Vec<Self> {
        let (old, _server) = Sandbox::obeying();
        old.sh(&format!("cp -R '{}' ~/.praisonai", fixture("homes/1").display()));
        let mut samples = vec![
            Self::of("format 1", &old, "d7b0a0f8"),
            Self::of("a fork in format 1", &old, "75227db4"),
        ];
        old.pipe(&["-s", "d7b0a0f8"], "sh seq 3000\n/compact\nmixed\n").ok();
        samples.push(Self::of("both formats", &old, "d7b0a0f8"));

        let (new, _server) = Sandbox::obeying();
        new.say(
            "cleared\n/clear\nput a.txt one\nsh seq 2000\nundone\n/undo\nthird\nfourth\n/btw aside\n/compact\n\
             put a.txt two\n/undo\n/redo\nsh seq 500 | tee b.txt\nfifth\nsixth\n/compact\nlast\n",
        );
        assert_eq!(new.logged("compacted").len(), 2);
        let id = new.session_ids().remove(0);
        samples.push(Self::of("format 2", &new, &id));
        let fork = new.run(&["session", "fork", &id, "--json"]).json();
        samples.push(Self::of("a fork in format 2", &new, fork["session_id"].as_str().unwrap()));

        let (mut writer, state) = Writer::resume(store(&new), SessionId::new(&id)).unwrap();
        let kind = EventKind::StatusUpdated { status: "open".to_owned() };
        writer.push(Event { seq: state.ui.seq + 1, kind, ..samples[3].events[0].clone() }, None);
        writer.commit().unwrap();
        samples.push(Self::of("never closed", &new, &id));
        samples
    }

    fn damaged(&self, random: &mut Rng) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        let mut used: Vec<_> = (0..bytes.len()).step_by(PAGE).collect();
        used.retain(|page| bytes[*page..*page + PAGE] != [0; PAGE]);
        for _ in 0..random.choice([1, 1, 1, 2, 8]).unwrap() {
            let [page, other] = [(); 2].map(|()| used[random.usize(..used.len())]);
            match random.u8(..10) {
                0 => bytes[random.usize(..320)] ^= random.u8(1..),
                // Counts, offsets and pointers are at the start of a page.
                1 | 2 => bytes[page + random.usize(..200)] ^= random.u8(1..),
                3..=5 => bytes[page + random.usize(..PAGE)] ^= 1 << random.u8(..8),
                6 | 7 => bytes[page..page + PAGE].fill(0),
                8 => bytes.copy_within(other..other + PAGE, page),
                _ => random.fill(&mut bytes[page + 512..page + 1024]),
            }
        }
        if self.name == "never closed" && bytes[..PAGE] != [0; PAGE] {
            // With the other commit named, it is exactly a log whose writer died a moment earlier.
            bytes[COMMIT_FLAGS_AT] = self.bytes[COMMIT_FLAGS_AT];
        }
        match random.u8(..16) {
            0 => bytes.truncate(random.usize(..bytes.len())),
            1 => bytes.truncate(used[random.usize(..used.len())]),
            _ => {}
        }
        bytes
    }
}

#[track_caller]
fn is_original_or_damage<T: PartialEq + Debug>(read: Result<T, LogError>, original: &T) {
    match read {
        Ok(value) => assert_eq!(value, *original),
        Err(error) => has(&error.to_string(), "praisonai session repair"),
    }
}

/// What the model would be sent that a user, a model or a tool has said.
fn texts(state: &State) -> Vec<String> {
    let mut texts = Vec::new();
    for entry in state.main.entries() {
        match entry {
            Entry::User(input) => texts.push(input.text.clone()),
            Entry::Note(note) => texts.push(note.text.clone()),
            Entry::Step(step) | Entry::Unfinished(step) if step.is_filler() => {}
            Entry::Step(step) | Entry::Unfinished(step) => {
                texts.push(step.text());
                for (call, progress) in step.calls() {
                    texts.push(json!(call.arguments).to_string());
                    let CallProgress::Done { content, .. } = progress else { panic!("{call:?}") };
                    texts.push(content.clone());
                }
            }
        }
    }
    texts
}

/// Every text that the conversation ever held.
fn all_texts(events: &[Event]) -> HashSet<String> {
    let mut state = State::default();
    let mut all = HashSet::new();
    for event in events {
        state.apply(event);
        if state.ui.running.is_empty() {
            all.extend(texts(&state));
        }
    }
    all
}

fn check_repaired(sample: &Sample, said: &HashSet<String>, store: &Store, repaired: &Repaired) {
    let log = store.read(&repaired.session_id).unwrap();
    let events: Vec<_> = log.events(0).map(Result::unwrap).collect();
    let state = log.state().unwrap();
    assert!(state.ui.running.is_empty() && !state.needs_recovery());
    for seq in events.iter().filter_map(|event| event.command_seq) {
        assert_eq!(events[seq as usize - 1].kind.name(), "command_executed");
    }

    let lost: u64 = repaired.lost.iter().map(|loss| loss.last - loss.first + 1).sum();
    if !repaired.end_may_be_lost {
        assert_eq!(repaired.sound_events + lost as usize, sample.events.len());
    }
    if !repaired.lost_anything() {
        assert_eq!(state.main, sample.state.main);
        assert_eq!(state.timeline, sample.state.timeline);
    }
    let standing = texts(&sample.state);
    let is_warned = repaired.removed_text_may_be_back || repaired.dropped_compactions > 0;
    for text in texts(&state) {
        if !text.contains("lost when the session's log was damaged") && !text.is_empty() {
            assert!(said.iter().any(|said| said.starts_with(&text)), "{text:?} was never said");
            let stands = standing.iter().any(|standing| standing.starts_with(&text));
            assert!(stands || is_warned, "{text:?} came back in silence");
        }
    }

    let request = Request::of(&state.main, log.id().clone(), "m".to_owned(), Default::default());
    let mut body = request.body(None);
    let messages = body["messages"].as_array_mut().unwrap();
    if messages.first().is_none_or(|first| first["role"] != "system") {
        messages.insert(0, json!({"role": "system"}));
    }
    if messages.last().unwrap()["role"] != "user" {
        messages.push(json!({"role": "user", "content": "Go on"}));
    }
    let head = "/chat/completions".to_owned();
    assert_eq!(
        crate::support::strict::flaw(&server::Request { head, raw: String::new(), body }),
        None
    );
}

/// Says which log a failed assertion was about.
struct Round(&'static str, u64);

impl Drop for Round {
    fn drop(&mut self) {
        if std::thread::panicking() {
            report(&format!("{}, seed {}", self.0, self.1));
        }
    }
}

#[expect(clippy::print_stderr, reason = "the test harness captures it")]
fn report(line: &str) {
    eprintln!("{line}");
}

/// Reads, writes and repairs one damaged copy, and gives the outcome.
fn try_damaged(sample: &Sample, said: &HashSet<String>, bytes: &[u8]) -> &'static str {
    let sandbox = Sandbox::new();
    let (store, id) = (store(&sandbox), &sample.id);
    let path = sandbox.write(log_path(&sandbox, id), bytes);
    let read = || store.read(id);
    is_original_or_damage(read().and_then(|log| log.events(0).collect()), &sample.events);
    is_original_or_damage(read().and_then(|log| log.state()), &sample.state);
    is_original_or_damage(read().and_then(|log| log.summary()), &sample.summary);
    is_original_or_damage(read().and_then(|log| log.last_seq()), &sample.state.ui.seq);
    let listing = store.list(None, 9).unwrap();
    assert!(listing.sessions.iter().all(|listed| *listed == sample.summary));

    let written = rename(&store, sample);
    let effects =
        Effects { store: store.clone(), ..effects(&sandbox, mock(json!({})), &Memory::default()) };
    let repaired = effects.repair(id, "m");
    if written.is_ok() {
        assert!(listing.unreadable.is_empty() && repaired.unwrap().is_none());
        return "sound: the damage was in unused bytes";
    }
    assert!(matches!(written, Err(LogError::Damaged { .. })), "{written:?}");
    assert_eq!(listing.unreadable.len(), 1, "{written:?}");
    assert!(fs::read(path).unwrap() == bytes, "the damaged log was written to");
    let repaired = match repaired {
        Err(SessionError::NothingSound(_)) => return "damaged: nothing was saved",
        repaired => repaired.unwrap().unwrap(),
    };
    check_repaired(sample, said, &store, &repaired);
    match repaired.sound_events * 100 / sample.events.len() {
        100 => "damaged: every event was saved",
        75.. => "damaged: most events were saved",
        _ => "damaged: under three quarters were saved",
    }
}

#[test]
fn a_damaged_log_reads_as_it_was_or_is_named_and_repair_saves_only_what_was_said() {
    for sample in Sample::all() {
        let said = all_texts(&sample.events);
        let mut outcomes = BTreeMap::<_, u32>::new();
        for seed in seeds(25) {
            let _round = Round(sample.name, seed);
            let bytes = sample.damaged(&mut Rng::with_seed(seed));
            *outcomes.entry(try_damaged(&sample, &said, &bytes)).or_default() += 1;
        }
        report(&format!("{}: {outcomes:#?}", sample.name));
        assert!(outcomes.len() > 1);
    }
}

/// Adds an event, as a launch's first write does.
fn rename(store: &Store, sample: &Sample) -> Result<(), LogError> {
    let kind = EventKind::SessionRenamed { title: "new".to_owned() };
    store.amend(Event { kind, ..sample.events[0].clone() })
}

/// A log that is too large to be checked whole before a write.
fn large_sample() -> Sample {
    let (sandbox, _server) = Sandbox::obeying();
    let message = |n: usize| json!({"role": (["user", "assistant"][n % 2]), "content": format!("{n} ").repeat(500)});
    sandbox.write("../long.json", json!((0..1400).map(message).collect::<Vec<_>>()).to_string());
    sandbox.run(&["session", "import", "../long.json"]).ok();
    sandbox.say("last\n/compact\n");
    Sample::of("a large log", &sandbox, &sandbox.session_ids().remove(0))
}

#[test]
#[cfg(target_os = "linux")]
fn the_first_write_to_a_large_log_reads_little_of_it() {
    let bytes_read = || {
        let counts = fs::read_to_string("/proc/thread-self/io").unwrap();
        counts.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap()
    };
    let (sample, sandbox) = (large_sample(), Sandbox::new());
    sandbox.write(log_path(&sandbox, &sample.id), &sample.bytes);
    let (mut writer, state) = Writer::resume(store(&sandbox), sample.id.clone()).unwrap();
    let kind = EventKind::StatusUpdated { status: "open".to_owned() };
    writer.push(Event { seq: state.ui.seq + 1, kind, ..sample.events[0].clone() }, None);

    let before = bytes_read();
    writer.commit().unwrap();
    let read = bytes_read() - before;
    report(&format!("{read} of {} bytes were read", sample.bytes.len()));
    assert!(read < sample.bytes.len() / 10);
}

#[test]
fn a_write_to_a_large_damaged_log_never_makes_it_read_as_other_text() {
    let sample = large_sample();
    for seed in seeds(12) {
        let _round = Round(sample.name, seed);
        let sandbox = Sandbox::new();
        sandbox.write(log_path(&sandbox, &sample.id), sample.damaged(&mut Rng::with_seed(seed)));
        let store = store(&sandbox);
        is_original_or_damage(rename(&store, &sample), &());
        let log = store.read(&sample.id);
        let events = log.and_then(|log| log.events(0).take(sample.events.len()).collect());
        is_original_or_damage(events, &sample.events);
    }
}

#[test]
fn a_closed_log_survives_any_flags_in_its_header_or_is_named() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("cp -R '{}' ~/.praisonai", fixture("homes/1").display()));
    let sample = Sample::of("format 1", &sandbox, "d7b0a0f8");
    let said = all_texts(&sample.events);
    for flags in 0..16 {
        let _round = Round(sample.name, flags.into());
        let mut bytes = sample.bytes.clone();
        bytes[COMMIT_FLAGS_AT] = flags;
        try_damaged(&sample, &said, &bytes);
    }
}

#[test]
fn the_binary_names_a_damaged_log_and_resumes_what_repair_saves() {
    let mut repairs = 0;
    for (sample, offset) in Sample::all().iter().zip((0..).step_by(1_000_000)) {
        for seed in seeds(2) {
            let _round = Round(sample.name, offset + seed);
            let (sandbox, _server) = Sandbox::obeying();
            sandbox.run(&["healthy"]).ok();
            let bytes = sample.damaged(&mut Rng::with_seed(offset + seed));
            let path = sandbox.write(log_path(&sandbox, &sample.id), &bytes);
            let id = sample.id.as_str();
            has(&sandbox.run(&["session", "list", "--all"]).ok().stdout, "healthy");
            let resumed = sandbox.run(&["-s", id, "go on"]);
            lacks(&resumed.stderr, "panicked");
            if resumed.code == 0 {
                continue;
            }
            resumed.fails_with(&format!("praisonai session repair {id}"));
            let repaired = sandbox.run(&["session", "repair", id, "--json"]);
            if repaired.code == 0 {
                // The server refuses a history that a strict provider would.
                sandbox.run(&["-s", repaired.json()["session_id"].as_str().unwrap(), "go on"]).ok();
                repairs += 1;
            } else {
                repaired.fails_with("No event");
            }
            assert!(fs::read(path).unwrap() == bytes, "the damaged log was written to");
        }
    }
    report(&format!("{repairs} repaired sessions were resumed"));
    assert!(repairs > 0);
}
