//! What a stretch of events comes to: the answer, what it cost, what was refused and what has changed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use crate::diff::ChangeKind;
use crate::event::{RunKind, ToolCompleted, Version};
use crate::ui::Spend;
use crate::{Call, CallId, Event, EventKind, Finish, Reply, RunId, Timestamp};

/// The fold of the events that one command has led to.
#[derive(Default)]
pub struct Tally {
    /// The last thing that the turn said.
    pub answer: String,
    /// Its answer as JSON, if it gave one that fits the user's schema.
    pub value: Option<String>,
    /// How many replies the turn itself took.
    pub steps: u32,
    /// How the last of them ended.
    pub finish: Finish,
    /// What each model has used, for sub-agents too.
    pub spend: BTreeMap<String, Spend>,
    /// How long the requests that were answered took.
    pub model_time: Duration,
    /// The calls that were not allowed.
    pub denied: Vec<Call>,
    turns: HashSet<RunId>,
    /// The model and the time of each run's request.
    requests: HashMap<RunId, (String, Timestamp)>,
    open_calls: HashMap<CallId, Call>,
    /// The first and the last version of each path, as checkpoints saw them.
    versions: BTreeMap<String, [Version; 2]>,
    /// The first and the last change of each path that file tools told of. Checkpoints may be off.
    edits: BTreeMap<String, [ChangeKind; 2]>,
}

impl Tally {
    /// Takes the next event.
    pub fn add(&mut self, event: &Event) {
        let Some(run) = &event.run_id else { return };
        match &event.kind {
            EventKind::RunQueued(queued) if queued.kind == RunKind::Turn => {
                self.turns.insert(run.clone());
            }
            EventKind::RequestSent(request) => {
                self.requests.insert(run.clone(), (request.model.clone(), event.timestamp));
            }
            EventKind::ReplyReceived(reply) => self.add_reply(run, reply, event.timestamp),
            EventKind::ToolCallCompleted(done) => self.add_result(done),
            EventKind::FilesChanged(files) => {
                for change in files.changed.changes.iter().filter(|change| !change.ignored) {
                    let first = [change.before.clone(), change.after.clone()];
                    self.versions.entry(change.path.display().to_string()).or_insert(first)[1] =
                        change.after.clone();
                }
            }
            _ => {}
        }
    }

    /// Whether the run is a turn, and not one that works for a turn.
    pub fn is_turn(&self, run: &RunId) -> bool {
        self.turns.contains(run)
    }

    /// What all the models have used.
    pub fn total(&self) -> Spend {
        let mut total = Spend::default();
        self.spend.values().for_each(|spend| total.add(*spend));
        total
    }

    /// The files that differ from what they were. Of those that git ignores, only a file tool's are among them.
    pub fn changed_files(&self) -> BTreeMap<&str, ChangeKind> {
        let mut presence = BTreeMap::new();
        for (path, [first, last]) in &self.edits {
            presence.insert(path, (*first != ChangeKind::Created, *last != ChangeKind::Deleted));
        }
        let is_there =
            |version: &Version| !matches!(version, Version::Absent | Version::Folder { .. });
        for (path, [before, after]) in &self.versions {
            presence.insert(
                path,
                if before == after { (false, false) } else { (is_there(before), is_there(after)) },
            );
        }
        let mut files = BTreeMap::new();
        for (path, before_and_after) in presence {
            let change = match before_and_after {
                (false, false) => continue,
                (false, true) => ChangeKind::Created,
                (true, false) => ChangeKind::Deleted,
                (true, true) => ChangeKind::Modified,
            };
            files.insert(path.as_str(), change);
        }
        files
    }

    fn add_reply(&mut self, run: &RunId, reply: &Reply, now: Timestamp) {
        if let Some((model, sent_at)) = self.requests.remove(run) {
            self.spend.entry(model).or_default().add_reply(reply);
            self.model_time += now.since(sent_at);
        }
        self.open_calls.extend(reply.calls().map(|call| (call.id.clone(), call.clone())));
        if self.is_turn(run) {
            if self.finish != Finish::Length {
                self.answer.clear();
            }
            self.answer += &reply.text();
            self.finish =
                if reply.calls().next().is_some() { Finish::Complete } else { reply.finish };
            self.steps += 1;
        }
    }

    fn add_result(&mut self, ToolCompleted { call_id, target, result, .. }: &ToolCompleted) {
        let call = self.open_calls.remove(call_id);
        self.denied.extend(call.filter(|_| result.denial.is_some()));
        if result.answer.is_some() {
            self.value.clone_from(&result.answer);
        }
        let patched = result.patched.iter().map(|file| (&file.diff.path, file.diff.change));
        for (path, change) in patched.chain(result.change.map(|change| (target, change))) {
            self.edits.entry(path.clone()).or_insert([change; 2])[1] = change;
        }
    }
}
