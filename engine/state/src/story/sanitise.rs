//! Takes out of events what a run that is to be shared does without.

use std::collections::HashSet;

use crate::event::{Purpose, RunKind};
use crate::{Answer, Event, EventKind, Input, Kept, Part, RunId};

const LEFT_OUT: &str = "[left out]";

/// Leaves out what tools have read and printed, what was attached, the reasoning, what the engine has
/// made of those, and all words of the turns that were undone.
#[derive(Default)]
pub struct Sanitiser {
    /// The runs of which no words are shown.
    hidden: HashSet<RunId>,
}

fn leave_out(text: &mut String) {
    LEFT_OUT.clone_into(text);
}

impl Sanitiser {
    /// It must be shown every event before it is given the first to [`clean`](Self::clean).
    pub fn preview(&mut self, event: &Event) {
        if let EventKind::TurnsUndone(undo) = &event.kind
            && undo.scope.chat
        {
            self.hidden.extend(undo.turns.iter().cloned());
        }
    }

    /// Cleans the next event.
    pub fn clean(&mut self, event: &mut Event) {
        use EventKind as E;
        if let E::RunQueued(queued) = &event.kind {
            // These are given a transcript or a diff.
            let is_internal =
                matches!(queued.purpose, Some(Purpose::Summary | Purpose::CommitMessage));
            let mut around = [&queued.parent, &queued.turn, &queued.retry_of].into_iter().flatten();
            if is_internal || around.any(|run| self.hidden.contains(run)) {
                self.hidden.extend(event.run_id.clone());
            }
        }
        let is_hidden = event.run_id.as_ref().is_some_and(|run| self.hidden.contains(run));
        match &mut event.kind {
            // A command's message may hold a diff, or the output of a shell command.
            E::MessageSubmitted(input) => {
                *input = Input::new(if is_hidden { LEFT_OUT } else { input.shown() });
            }
            E::AttachmentAdded(_) => event.kind = E::StatusUpdated { status: String::new() },
            E::RunQueued(queued) if is_hidden && queued.kind != RunKind::Turn => {
                queued.task.iter_mut().for_each(leave_out);
            }
            E::OutputChunk(chunk) if is_hidden => chunk.content.clear(),
            E::ReplyReceived(reply) => reply.parts.retain_mut(|part| match part {
                Part::Call(call) if is_hidden => {
                    call.arguments.clear();
                    true
                }
                Part::Call(_) => true,
                Part::Text { .. } => !is_hidden,
                Part::Reasoning { .. } => false,
            }),
            E::ToolApprovalRequired(question) if is_hidden => question.target.clear(),
            E::ToolApprovalAnswered(answered) if is_hidden => {
                if let Answer::Reply { text } = &mut answered.answer {
                    leave_out(text);
                }
            }
            E::ToolCallStarted(started) if is_hidden => started.target.clear(),
            E::ToolCallCompleted(done) => {
                leave_out(&mut done.result.content);
                done.result.summary.clear();
                if let Some(crate::event::Denial::Hook { reason }) = &mut done.result.denial {
                    leave_out(reason);
                }
                done.result.diff = None;
                done.result.patched.clear();
                done.result.images.clear();
                if is_hidden {
                    done.target.clear();
                }
            }
            E::HookRan(ran) => {
                leave_out(&mut ran.reason);
                if let Some(output) = &mut ran.output {
                    leave_out(&mut output.stdout);
                    leave_out(&mut output.stderr);
                }
            }
            E::TaskOutput { content } => leave_out(content),
            E::Compacted(compaction) => {
                leave_out(&mut compaction.summary);
                compaction.kept = Kept::default();
            }
            _ => {}
        }
    }
}
