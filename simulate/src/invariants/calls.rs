//! No tool changes anything unapproved, twice, or in plan mode.

use std::collections::HashMap;

use praisonai_state::event::ToolStarted;
use praisonai_state::report::Report;
use praisonai_state::{Answer, ApprovalMode, CallId, Event, EventKind, RunId, UIStateModel};
use praisonai_tools::Toolbox;
use praisonai_workspace::Effect;

use super::violation::Violation;

#[derive(Default)]
pub(super) struct CallWatcher {
    /// Whether some rule may allow a call without a question.
    has_rules: bool,
    /// The calls of each run's latest reply.
    calls: HashMap<(RunId, CallId), CallState>,
    /// How many calls have started that run a command, other than as a read.
    commands: usize,
}

#[derive(Default)]
struct CallState {
    /// Whether the user, the mode or a rule lets it change something.
    is_allowed: bool,
    has_started: bool,
}

impl CallWatcher {
    pub(super) fn new(has_rules: bool) -> Self {
        Self { has_rules, ..Self::default() }
    }

    pub(super) fn observe(
        &mut self,
        event: &Event,
        ui: &UIStateModel,
        tools: &Toolbox,
    ) -> Result<(), Violation> {
        if let EventKind::NoticeShown(notice) = &event.kind {
            self.has_rules |= matches!(notice.report.as_deref(), Some(Report::RuleSaved(_)));
        }
        let Some(run) = &event.run_id else { return Ok(()) };
        match &event.kind {
            // After a compaction, a server may use an id again.
            EventKind::ReplyReceived(_) => self.calls.retain(|(owner, _), _| owner != run),
            EventKind::ToolApprovalAnswered(answered) => match answered.answer {
                Answer::Once | Answer::Session | Answer::Auto => {
                    self.call(run, &answered.call_id).is_allowed = true;
                }
                Answer::Always | Answer::AlwaysTool => self.has_rules = true,
                Answer::Reply { .. } | Answer::Deny { .. } => {}
            },
            EventKind::ToolCallStarted(started) => {
                let tool = started.acts_as.as_ref().unwrap_or(&started.tool);
                let effect = tools.get(tool).map_or(Effect::Read, |tool| tool.effect());
                // `check_commands` finds out if such a command was free to do more.
                let effect = if started.as_read { Effect::Read } else { effect };
                self.start(run, started, effect, ui)?;
            }
            // An edit that cannot be made only reads, so for a file tool it is the change that
            // counts.
            EventKind::ToolCallCompleted(done) => {
                let has_changed_file =
                    done.result.change.is_some() || !done.result.patched.is_empty();
                if has_changed_file && !self.call(run, &done.call_id).is_allowed {
                    return Err(Violation::Unapproved(done.tool.clone()));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// `given` is how many commands the shell has really been given, outside a read-only sandbox.
    pub(super) fn check_commands(&self, given: usize) -> Result<(), Violation> {
        if given > self.commands {
            return Err(Violation::UnloggedCommand);
        }
        Ok(())
    }

    fn call(&mut self, run: &RunId, id: &CallId) -> &mut CallState {
        self.calls.entry((run.clone(), id.clone())).or_default()
    }

    fn start(
        &mut self,
        run: &RunId,
        started: &ToolStarted,
        effect: Effect,
        ui: &UIStateModel,
    ) -> Result<(), Violation> {
        let mode = ui.effective_mode();
        if effect.mutates() && mode == ApprovalMode::Plan {
            return Err(Violation::RanInPlanMode(started.tool.clone()));
        }
        if effect == Effect::Execute {
            self.commands += 1;
        }
        let needs_no_answer = self.has_rules || !ui.allowed.is_empty() || mode_allows(mode, effect);
        let call = self.call(run, &started.call_id);
        call.is_allowed |= needs_no_answer;
        if effect == Effect::Execute && !call.is_allowed {
            return Err(Violation::Unapproved(started.tool.clone()));
        }
        if call.has_started {
            return Err(Violation::RanTwice(started.tool.clone()));
        }
        call.has_started = true;
        Ok(())
    }
}

/// This repeats what the permissions decide, on purpose: it is what they are checked against.
fn mode_allows(mode: ApprovalMode, effect: Effect) -> bool {
    match mode {
        ApprovalMode::Auto | ApprovalMode::Bypass => true,
        ApprovalMode::AcceptEdits => effect == Effect::Write || !effect.mutates(),
        _ => !effect.mutates(),
    }
}
