//! The course of a run, in the terms in which it can be compared with another.

use std::collections::BTreeMap;

use crate::event::{RunKind, Version};
use crate::ui::Spend;
use crate::{Event, EventKind, RunId, Timestamp};

/// What the model was given, or did.
#[derive(Clone, Debug)]
pub struct Moment {
    /// Its event.
    pub seq: u64,
    /// Its kind.
    pub kind: MomentKind,
    /// All of it that counts, with `.` for the workspace.
    pub text: String,
}

/// The kinds of [`Moment`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MomentKind {
    /// The system prompt, or a later note. The date does not count.
    Prompt,
    /// The tools on offer.
    Tools,
    /// The model that is asked.
    Model,
    /// A message with its attachments.
    Message,
    /// A call with its arguments.
    Call,
    /// A call's outcome and result.
    Result,
    /// The summary of a compaction.
    Summary,
    /// How a turn ended, with its last words.
    Answer,
}

/// Folds the events of a session, or of one run.
#[derive(Default)]
pub struct Course {
    /// What each agent was set up with, by its name. The one that converses has none.
    setups: BTreeMap<Option<String>, Setup>,
    /// What then happened, in order.
    pub actions: Vec<Moment>,
    /// What became of each file that it changed: a hash, or `None` for one that it deleted.
    pub files: BTreeMap<String, Option<String>>,
    /// What it used.
    pub spend: Spend,
    /// How long its turns took, in milliseconds.
    pub millis: u64,
    workspace: String,
    /// The first run that was set up, which is a sub-agent's if that alone is looked at.
    first_run: Option<RunId>,
    last_words: String,
    /// The turns that are queued, with the time at which each began.
    turns: Vec<(RunId, Timestamp)>,
}

#[derive(Default)]
struct Setup {
    moments: Vec<Moment>,
    model: String,
}

impl Course {
    /// Where the setups of an agent that both courses have first differ.
    pub fn setups_parting<'a>(&'a self, other: &'a Self) -> Option<[Option<&'a Moment>; 2]> {
        self.setups.iter().find_map(|(agent, setup)| {
            Self::parting(&setup.moments, &other.setups.get(agent)?.moments)
        })
    }

    /// The first moments at which two lists differ. One is `None` if its list has ended by then.
    pub fn parting<'a>(one: &'a [Moment], other: &'a [Moment]) -> Option<[Option<&'a Moment>; 2]> {
        let is_same = |(a, b): &(&Moment, &Moment)| a.kind == b.kind && a.text == b.text;
        let same = one.iter().zip(other).take_while(is_same).count();
        if same == one.len().max(other.len()) {
            None
        } else {
            Some([one.get(same), other.get(same)])
        }
    }

    /// Folds in the next event.
    pub fn add(&mut self, event: &Event) {
        use EventKind as E;
        use MomentKind as M;
        match &event.kind {
            E::SessionStarted(start) => self.workspace.clone_from(&start.workspace),
            E::PromptFrozen(prompt) => {
                let mut prompt = prompt.clone();
                prompt.facts.retain(|fact| !["date", "workspace"].contains(&fact.name.as_str()));
                self.note(event, M::Prompt, &prompt.system());
                let tools = prompt.tools.iter();
                let tools =
                    tools.map(|it| format!("{}: {} {}\n", it.name, it.description, it.parameters));
                self.note(event, M::Tools, &tools.collect::<String>());
            }
            E::FactChanged(fact) | E::FactWithdrawn(fact) if fact.name != "date" => {
                self.note(event, M::Prompt, &fact.text);
            }
            E::MessageSubmitted(input) => self.note(event, M::Message, &input.for_model()),
            E::RequestSent(sent) => {
                self.spend.sent += 1;
                let setup = self.setup_of(event);
                if sent.model != setup.model {
                    setup.model.clone_from(&sent.model);
                    self.note(event, M::Model, &sent.model);
                }
            }
            E::ReplyReceived(reply) => {
                self.spend.add_reply(reply);
                self.last_words = reply.text();
                for call in reply.calls() {
                    self.note(
                        event,
                        M::Call,
                        &format!("{}\n{}", call.name, call.arguments_in_words()),
                    );
                }
            }
            E::ToolCallCompleted(done) => {
                let result = &done.result;
                let text = format!("{} {}\n{}", done.tool, done.target, result.content);
                self.note(event, M::Result, &text);
                if let (Some(seen), Some(_)) = (&result.seen, result.change) {
                    self.files.insert(seen.path.clone(), seen.hash.clone());
                }
            }
            E::Compacted(compaction) => self.note(event, M::Summary, &compaction.summary),
            E::FilesChanged(call) => self.note_changes(&call.changed.changes),
            E::TurnsUndone(undo) => self.note_changes(&undo.writes.changes),
            E::TurnsRedone(writes) | E::UndoCompleted(writes) => self.note_changes(&writes.changes),
            E::RunQueued(queued) if queued.kind == RunKind::Turn => {
                // A turn that is taken up again has not ended where it was broken off.
                if queued.retry_of.is_some() {
                    self.actions.pop_if(|last| last.kind == M::Answer);
                }
                self.turns.extend(event.run_id.clone().map(|run| (run, event.timestamp)));
            }
            E::RunStarted {} => {
                if let Some(turn) = self.turn_of(event) {
                    self.turns[turn].1 = event.timestamp;
                }
            }
            E::RunCompleted { .. } => self.end(event, &self.last_words.clone()),
            E::RunCancelled {} => self.end(event, ""),
            E::RunFailed(failed) => self.end(event, &failed.error),
            _ => {}
        }
    }

    fn turn_of(&self, event: &Event) -> Option<usize> {
        self.turns.iter().position(|(run, _)| Some(run) == event.run_id.as_ref())
    }

    fn setup_of(&mut self, event: &Event) -> &mut Setup {
        if self.first_run.is_none() {
            self.first_run.clone_from(&event.run_id);
        }
        let converses = event.run_id == self.first_run || self.turn_of(event).is_some();
        let agent = if converses { None } else { event.agent_name.clone() };
        self.setups.entry(agent).or_default()
    }

    fn end(&mut self, event: &Event, words: &str) {
        if let Some(turn) = self.turn_of(event) {
            self.millis += event.timestamp.since(self.turns.remove(turn).1).as_millis() as u64;
            self.note(event, MomentKind::Answer, words);
        }
    }

    fn note(&mut self, event: &Event, kind: MomentKind, text: &str) {
        let is_setup = matches!(kind, MomentKind::Prompt | MomentKind::Tools | MomentKind::Model);
        let text = if self.workspace.len() > 1 {
            text.replace(&self.workspace, ".")
        } else {
            text.to_owned()
        };
        let list = if is_setup { &mut self.setup_of(event).moments } else { &mut self.actions };
        list.push(Moment { seq: event.seq, kind, text });
    }

    fn note_changes(&mut self, changes: &[crate::event::FileChange]) {
        for change in changes {
            let after = match &change.after {
                Version::Folder { .. } => continue,
                Version::Absent if matches!(change.before, Version::Folder { .. }) => continue,
                Version::Absent => None,
                Version::File { hash, .. } => Some(hash.to_string()),
                other => Some(format!("{other:?}")),
            };
            self.files.insert(change.path.display().to_string(), after);
        }
    }
}
