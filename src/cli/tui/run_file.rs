//! Opens a file of events, one a line, as the log of a session.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use praisonai::state::event::SessionStarted;
use praisonai::state::{Event, EventKind, SessionId, State};
use praisonai_log::{Log, Memory, Store};

use crate::cli::console;

const MAX_MIB: u64 = 1024;

/// The file that an argument names, and the session in it that follows a `#`, if one does.
pub fn named(argument: &str) -> Option<(&Path, &str)> {
    let whole = (argument, "");
    let readings = [Some(whole), argument.rsplit_once('#')].into_iter().flatten();
    readings
        .map(|(path, session)| (Path::new(path), session))
        .find(|(path, _)| path.exists() && !path.is_dir())
}

/// The last session in the file whose id starts with `wanted`. What it lacks is added to `notes`.
pub fn open(path: &Path, wanted: &str, notes: &mut Vec<String>) -> anyhow::Result<Log> {
    let name = path.display();
    let bytes = std::fs::File::open(path)
        .and_then(|file| praisonai_workspace::read_at_most(file, MAX_MIB))
        .with_context(|| name.to_string())?;
    let mut sessions =
        read(&encoding_rs::UTF_8.decode(&bytes).0, notes).with_context(|| name.to_string())?;
    let ids = Vec::from_iter(sessions.iter().map(|(id, _)| id.as_str())).join(", ");
    let Some(index) = sessions.iter().rposition(|(id, _)| id.as_str().starts_with(wanted)) else {
        bail!("{name} has no session {wanted}. It has: {ids}");
    };
    let (id, events) = sessions.remove(index);
    if !sessions.is_empty() && wanted.is_empty() {
        notes.push(format!(
            "{name} has the sessions {ids}. This is {id}; name another as {name}#ID."
        ));
    }
    let events = numbered_from_one(events, notes);
    let store = Store::in_memory(Memory::default());
    store.insert(&events, &State::fold(&events)).with_context(|| name.to_string())?;
    Ok(store.read(&id)?)
}

/// Opens the file, and tells the user what it lacks.
pub fn open_and_tell(path: &Path, wanted: &str) -> anyhow::Result<Log> {
    let mut notes = Vec::new();
    let log = open(path, wanted, &mut notes)?;
    for note in notes {
        console::note(&note);
    }
    Ok(log)
}

type Events = BTreeMap<u64, Event>;

/// The sessions in the order in which they were last written to.
fn read(text: &str, notes: &mut Vec<String>) -> anyhow::Result<Vec<(SessionId, Events)>> {
    let mut sessions = Vec::<(SessionId, Events)>::new();
    let mut unread = Vec::new();
    let mut last_line = 0;
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        last_line = index + 1;
        let event = match serde_json::from_slice::<Event>(line.as_bytes()) {
            Ok(event) => event,
            Err(error) => {
                unread.push((last_line, error));
                continue;
            }
        };
        let known = sessions.iter().rposition(|(id, _)| *id == event.session_id);
        let mut session = known
            .map_or_else(|| (event.session_id.clone(), Events::new()), |at| sessions.remove(at));
        // A script has the same id each time that it runs.
        if event.seq == 1 {
            session.1.clear();
        }
        session.1.insert(event.seq, event);
        sessions.push(session);
    }
    if let (true, Some((line, error))) = (sessions.is_empty(), unread.first()) {
        bail!("it is no file from --trace-file or --jsonl. Line {line} is no event: {error}");
    }
    ensure!(!sessions.is_empty(), "it is empty");
    if let Some((line, _)) = unread.pop_if(|(line, error)| *line == last_line && error.is_eof()) {
        notes.push(format!("The file was cut short, in line {line}. It is read up to there."));
    }
    if let Some((line, error)) = unread.first() {
        notes.push(format!(
            "Lines that are no events are left out: {} in all. The first is line {line}: {error}",
            unread.len()
        ));
    }
    Ok(sessions)
}

/// A log has no gaps, and begins with `session_started`. A file may be of a session that was resumed.
fn numbered_from_one(events: Events, notes: &mut Vec<String>) -> Vec<Event> {
    let mut events = Vec::from_iter(events.into_values());
    let Some(first) = events.first() else { return events };
    let missing = events.last().map_or(0, |last| last.seq).saturating_sub(events.len() as u64);
    if missing > 0 {
        notes.push(format!(
            "The file lacks {missing} of the session's events, and begins at event {}. Requests may have carried more than is shown, and the events are numbered anew.",
            first.seq
        ));
    }
    if !matches!(first.kind, EventKind::SessionStarted(_)) {
        let model = events.iter().find_map(|event| match &event.kind {
            EventKind::RequestSent(sent) => Some(sent.model.clone()),
            _ => None,
        });
        let kind = EventKind::SessionStarted(SessionStarted {
            model: model.unwrap_or_default(),
            workspace: "a folder that the file does not name".to_owned(),
            ..SessionStarted::default()
        });
        let start = Event {
            seq: 0,
            run_id: None,
            agent_name: None,
            command_seq: None,
            kind,
            ..first.clone()
        };
        events.insert(0, start);
    }
    let mut numbers = HashMap::new();
    for (event, seq) in events.iter_mut().zip(1..) {
        numbers.insert(std::mem::replace(&mut event.seq, seq), seq);
        event.command_seq = event.command_seq.and_then(|old| numbers.get(&old).copied());
    }
    events
}
