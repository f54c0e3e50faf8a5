//! What the user allows in this launch: the mode, the rules that end with it, and answers.
//!
//! The supervisor holds these, and logs them in each session that it opens. So runs read them from
//! the state, and yet a stored session grants nothing.

use praisonai_state::event::{Level, Notice, QuestionAnswered};
use praisonai_state::report::{ListedRule, Report, RuleSource};
use praisonai_state::{Answer, ApprovalMode, EventKind, Update};
use praisonai_workspace::{Project, blocking};

use super::Supervisor;
use super::error::DispatchError;
use crate::journal::Recorder;

impl Supervisor {
    /// Reminds the user of an earlier answer that has set this launch's mode.
    pub(super) fn announce_remembered_mode(&self) {
        if self.settings.approval_is_remembered && self.mode == ApprovalMode::Auto {
            let notice = Notice::report(Level::Info, Report::AutoRemembered);
            (self.launch.listener)(Update::Alert(notice));
        }
    }

    /// Whether the session would show another mode than this launch's.
    pub(super) fn has_unlogged_mode(&self) -> bool {
        self.journal.ui().mode != self.mode
    }

    /// Logs this launch's mode and rules, wherever the session says otherwise.
    pub(super) fn log_permissions(&self, recorder: &Recorder) {
        let ui = self.journal.ui();
        if ui.mode != self.mode {
            recorder.record(EventKind::ModeChanged { mode: self.mode });
        }
        if ui.allowed != self.allowed {
            recorder.record(EventKind::LaunchRulesChanged { allowed: self.allowed.clone() });
        }
    }

    /// Has a change hold at once, also for the calls that wait for an answer.
    fn apply_permissions(&self, recorder: &Recorder) {
        self.log_permissions(recorder);
        self.services.approvals.reconsider();
    }

    pub(super) async fn show_mode(&mut self, recorder: &Recorder) {
        let remembered = self.in_project(Project::remembers_auto).await;
        let mode = self.journal.ui().effective_mode();
        recorder.report(Level::Output, Report::Mode { mode, remembered });
    }

    pub(super) async fn set_mode(
        &mut self,
        recorder: &Recorder,
        mode: ApprovalMode,
    ) -> Result<(), DispatchError> {
        if let (ApprovalMode::Bypass, Some(place)) = (mode, &self.settings.bypass_forbidden_by) {
            return Err(DispatchError::BypassIsForbidden(place.clone()));
        }
        // Plan mode lies on top of a mode, so that `/plan off` has one to go back to.
        let plan = mode == ApprovalMode::Plan;
        if !plan {
            self.mode = mode;
        }
        self.apply_permissions(recorder);
        if self.journal.ui().plan != plan {
            recorder.record(EventKind::PlanChanged { on: plan });
        }
        let mut forgotten = Ok(false);
        if mode.can_rise_to_auto() || mode == ApprovalMode::Reject {
            forgotten = self.in_project(Project::forget_auto).await;
        }
        let report = Report::ModeSet { mode, forgotten: matches!(forgotten, Ok(true)) };
        recorder.report(Level::Output, report);
        forgotten.map_err(DispatchError::StillRemembered)?;
        Ok(())
    }

    /// A mode may only be passed on the way to another, so nothing is said, remembered or forgotten.
    pub(super) fn next_mode(&mut self, recorder: &Recorder) {
        let was_planning = self.journal.ui().plan;
        let next = if was_planning { ApprovalMode::Plan } else { self.mode }.next();
        let plan = next == ApprovalMode::Plan;
        // Under plan mode lies the mode that comes after it, so that `/plan off` never lands in `auto`.
        self.mode = if plan { next.next() } else { next };
        if plan != was_planning {
            recorder.record(EventKind::PlanChanged { on: plan });
        }
        self.apply_permissions(recorder);
    }

    pub(super) fn show_rules(&mut self, recorder: &Recorder, rules: Vec<ListedRule>) {
        self.shown_rules.clone_from(&rules);
        recorder.report(Level::Output, Report::Rules { rules });
    }

    pub(super) fn rule_saved(&self, recorder: &Recorder, rule: ListedRule) {
        recorder.report(Level::Output, Report::RuleSaved(rule));
        self.apply_permissions(recorder);
    }

    pub(super) fn rule_removed(&mut self, recorder: &Recorder, rule: ListedRule) {
        if rule.source == RuleSource::Launch {
            self.allowed.retain(|pattern| *pattern != rule.pattern);
        }
        recorder.report(Level::Output, Report::RuleRemoved(rule));
        self.apply_permissions(recorder);
    }

    pub(super) async fn answer(&mut self, answered: QuestionAnswered) -> Result<(), DispatchError> {
        let ui = self.journal.ui();
        let QuestionAnswered { call_id, answer } = answered.clone();
        let asked = ui.approvals.iter().find(|approval| approval.question.call_id == call_id);
        let Some((asked, run)) = asked.and_then(|asked| Some((asked, ui.run(&asked.run_id)?)))
        else {
            return Err(DispatchError::NoSuchQuestion(call_id));
        };
        if !asked.question.offers(&answer) {
            return Err(match answer {
                Answer::Auto => DispatchError::AutoIsNotOffered,
                Answer::Reply { .. } => DispatchError::TakesNoReply,
                Answer::AlwaysTool => DispatchError::NoRuleForTool,
                _ => DispatchError::NoRuleForCall,
            });
        }
        let recorder = self.recorder().for_run(run);
        recorder.record(EventKind::ToolApprovalAnswered(answered));
        if let Some(similar) = asked.question.allowed_by(&answer) {
            self.allowed.retain(|pattern| !similar.patterns.contains(pattern));
            self.allowed.extend_from_slice(&similar.patterns);
        }
        let turns_on_auto = answer == Answer::Auto;
        if turns_on_auto {
            self.mode = ApprovalMode::Auto;
        }
        self.log_permissions(&recorder);
        // The run is held back for the disk, so that what is said comes before what it does.
        let expected = self.services.approvals.take(&call_id);
        if turns_on_auto {
            self.remember_auto(&recorder).await;
        }
        if let Some(expected) = expected {
            // If the run has just ended, the answer is no longer needed.
            expected.send(answer).ok();
        }
        self.services.approvals.reconsider();
        Ok(())
    }

    async fn remember_auto(&mut self, recorder: &Recorder) {
        match self.in_project(Project::remember_auto).await {
            Ok(true) => recorder.report(Level::Info, Report::AutoRemembered),
            Ok(false) => {
                let report = Report::ModeSet { mode: ApprovalMode::Auto, forgotten: false };
                recorder.report(Level::Info, report);
            }
            Err(error) => {
                let text =
                    format!("Auto mode is on until you leave, and is not remembered: {error}");
                recorder.notify(Level::Warning, text);
            }
        }
    }

    /// Reads or writes one small file in the home. The loop waits, so that choices keep their order.
    async fn in_project<T: Send + 'static>(&mut self, work: fn(&Project) -> T) -> T {
        let workspace = self.effects.workspace.clone();
        blocking(move || work(&workspace.project)).await
    }
}
