//! The session's first snapshot, and the warnings where there can be no undo.

use std::collections::HashSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use praisonai_checkpoints::{CheckpointError, Gaps};
use praisonai_state::event::{Baseline, Level};
use praisonai_state::report::Report;
use praisonai_state::{ApprovalMode, BytePath, EventKind, SessionId};
use praisonai_tools::Workspace;
use praisonai_workspace::Access;
use tokio_util::sync::CancellationToken;

use super::Agent;

/// The first scan waits this long, so that it does not compete with sending the request.
const SCAN_DELAY: Duration = Duration::from_millis(30);

/// What a launch has done about baselines.
#[derive(Default)]
pub(crate) struct Preparation {
    /// The session whose first snapshot has been begun.
    begun_for: Mutex<Option<SessionId>>,
    /// The warnings that the user has had.
    warnings: Mutex<HashSet<(Option<String>, String)>>,
    /// Whether the user has heard that some files are left out.
    has_named_gaps: AtomicBool,
    /// Whether the workspace is one that is never scanned, or is too large to be.
    is_unscannable: AtomicBool,
    /// Whether a command has been prepared for, so that there is a scan or the user has heard why not.
    has_prepared_command: AtomicBool,
    /// Stops the first snapshot when the engine ends.
    pub(crate) stop: CancellationToken,
}

impl Agent {
    /// Begins the first snapshot and the shell's setup, so that they are done while the model thinks.
    /// Whatever fails here is reported when it is needed.
    pub(super) fn prepare_baseline(&self) {
        let may_change = self.settings.early_baseline && self.mode() != ApprovalMode::Plan;
        if !may_change {
            return;
        }
        let preparation = &self.services.preparation;
        let session = self.recorder.journal.session_id.clone();
        if preparation.begun_for.lock().replace(session.clone()) == Some(session) {
            return;
        }
        let workspace = self.effects.workspace.clone();
        let stop = preparation.stop.clone();
        let prepare = async move {
            tokio::time::sleep(SCAN_DELAY).await;
            let shell = workspace.shell.clone();
            std::thread::spawn(move || shell.prepare());
            if workspace.checkpoints.is_some() {
                std::thread::spawn(move || scan_ahead(&workspace, &stop));
            }
        };
        tokio::spawn(preparation.stop.clone().run_until_cancelled_owned(prepare));
    }

    /// Logs the session's baseline, waiting for the scan if it is still going or has not begun.
    pub(crate) async fn log_baseline(&self) -> Result<(), CheckpointError> {
        let logged = self.state(|state| state.timeline.baseline.clone());
        if logged.is_some_and(|logged| self.effects.workspace.find(&logged.workspace).is_some()) {
            return Ok(());
        }
        let cancel = self.cancel.clone();
        let scan = self.in_workspace(move |workspace| workspace.tracker()?.baseline(&cancel));
        let tree =
            self.unless_cancelled(scan).await.unwrap_or(Err(CheckpointError::Interrupted))?;
        let workspace = self.effects.workspace.reference();
        self.recorder.record(EventKind::BaselineTaken(Baseline { tree, workspace }));
        Ok(())
    }

    /// Takes the baseline before a change, and before the user is asked about it, so that they know
    /// by then if it cannot be undone.
    pub(super) async fn prepare_for_change(&self, access: &Access) {
        let preparation = &self.services.preparation;
        if preparation.is_unscannable.load(Relaxed)
            && preparation.has_prepared_command.load(Relaxed)
        {
            return;
        }
        let logged = self.log_baseline().await;
        if matches!(logged, Err(CheckpointError::HomeOrRoot | CheckpointError::TooManyFiles { .. }))
        {
            preparation.is_unscannable.store(true, Relaxed);
        }
        if access.written_files().is_some() {
            // A file tool's checkpoint needs no scan. `/diff` tries again, and says so then.
            if let Err(error) = logged {
                tracing::debug!("there is no baseline: {error}");
            }
            return;
        }
        if logged.is_ok() && preparation.has_named_gaps.load(Relaxed) {
            return;
        }
        let gaps = match logged {
            Ok(()) => self.scan_gaps().await,
            Err(error) => Err(error),
        };
        match gaps {
            Ok(gaps) => self.warn_of_gaps(gaps),
            Err(CheckpointError::Interrupted) => return,
            Err(error) => self.warn_of_no_undo(access, &error),
        }
        preparation.has_prepared_command.store(true, Relaxed);
    }

    /// What checkpoints leave out here. A resumed session has a baseline, but no scan yet.
    async fn scan_gaps(&self) -> Result<Gaps, CheckpointError> {
        let cancel = self.cancel.clone();
        let has_scan = self.services.preparation.has_prepared_command.load(Relaxed);
        let scan = self.in_workspace(move |workspace| {
            let tracker = workspace.tracker()?;
            if !has_scan {
                tracker.baseline(&cancel)?;
            }
            Ok(tracker.gaps())
        });
        self.unless_cancelled(scan).await.unwrap_or(Err(CheckpointError::Interrupted))
    }

    fn warn_of_gaps(&self, gaps: Gaps) {
        if gaps.count == 0 || self.services.preparation.has_named_gaps.swap(true, Relaxed) {
            return;
        }
        let describe = |(path, reason): (BytePath, _)| format!("{} ({reason})", path.display());
        let first = gaps.first.into_iter().map(describe).collect();
        self.recorder.report(Level::Warning, Report::NotCovered { count: gaps.count, first });
    }

    /// Tells the user, once for each cause, that a change is about to be made for good.
    pub(super) fn warn_of_no_undo(&self, access: &Access, why: &CheckpointError) {
        let file = access.written_files().map(|_| access.target().to_owned());
        let reason = why.to_string();
        if self.services.preparation.warnings.lock().insert((file.clone(), reason.clone())) {
            self.recorder.report(Level::Warning, Report::NoUndo { file, reason });
        }
    }
}

fn scan_ahead(workspace: &Workspace, stop: &CancellationToken) {
    if let Err(error) = workspace.tracker().and_then(|tracker| tracker.baseline(stop)) {
        tracing::debug!("no baseline was taken ahead: {error}");
    }
    if !stop.is_cancelled() && !workspace.is_confined() {
        // The first command then finds the sandbox already probed.
        praisonai_workspace::sandbox::level();
    }
}
