//! A run that hands part of its work to a child run.

use praisonai_state::EventKind;
use praisonai_state::event::{RunKind, RunQueued};
use praisonai_tools::OfferedTools;

use super::{Agent, Brief, Stop};
use crate::journal::Author;

pub(crate) struct Delegation {
    pub(crate) agent: String,
    pub(crate) brief: Brief,
    pub(crate) tools: OfferedTools,
    pub(crate) task: String,
    /// Whether its words stay out of the transcript.
    pub(crate) quiet: bool,
}

impl Delegation {
    /// One question to the model, with no tools and nothing shown.
    pub(crate) fn errand(agent: &str, instructions: &str, task: String) -> Self {
        let brief = Brief {
            instructions: instructions.into(),
            read_only: true,
            is_errand: true,
            ..Brief::default()
        };
        Self { agent: agent.to_owned(), brief, tools: OfferedTools::default(), task, quiet: true }
    }
}

impl Agent {
    /// Runs a child with a conversation of its own and no more rights than its parent, and gives its
    /// last reply.
    pub(crate) async fn delegate(&self, delegation: Delegation) -> Result<String, Stop> {
        let Delegation { agent, brief, tools, task, quiet } = delegation;
        let mut child = self.clone();
        child.author = Author { run: self.effects.ids.run(), agent };
        child.brief = Brief { read_only: brief.read_only || self.brief.read_only, ..brief };
        child.offered = tools;
        let parent = Some(self.author.run.clone());
        child.record(EventKind::RunQueued(RunQueued {
            parent,
            kind: RunKind::Side,
            task: Some(task),
            quiet,
            ..RunQueued::default()
        }));
        child.record(EventKind::RunStarted {});
        let mut answer = String::new();
        let outcome = child.answer().await.map(|text| answer = text);
        self.journal.end_run(&child.author, &outcome);
        outcome.map(|()| answer)
    }
}
