//! Runs the hooks that an occasion calls for, side by side, and logs each.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use futures_util::future::join_all;
use parking_lot::Mutex;
use praisonai_state::event::{HookDecision, HookEvent, HookOutput, HookRan, Level};
use praisonai_state::words::head;
use praisonai_state::{ApprovalMode, CallId, EventKind, RunId};
use praisonai_workspace::shell::HookJob;
use praisonai_workspace::{Running, blocking, create_private_dir};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::answer::MAX_CHARS;
use super::{Answer, Hook, transcript};
use crate::effects::Effects;
use crate::journal::Recorder;

/// The hooks of a call get only the end of the conversation, so that a step's cost does not grow.
const ENTRIES_FOR_CALL: usize = 20;
const TRANSCRIPT_FILE: &str = "transcript.jsonl";
const VARIABLES_FILE: &str = "variables.sh";

/// What a launch remembers of its hooks.
#[derive(Default)]
pub(crate) struct HookState {
    /// Whether the open session has had its `SessionStart`, and so is due a `SessionEnd`.
    pub(crate) has_started: bool,
    /// Whether the last session was cleared, and not left.
    pub(crate) was_cleared: bool,
    /// What the latest `SessionStart` hooks had to tell the model.
    pub(crate) start_context: Vec<String>,
    /// What hooks in the background have said, and nobody has been told yet.
    pub(crate) late_answers: Answer,
    /// What `SessionStart` hooks have exported.
    preamble: String,
}

/// Something that hooks may be set up for.
pub(crate) struct Occasion<'a> {
    pub(crate) event: HookEvent,
    /// What matchers are held against, the usual name first. With none, every matcher takes it.
    pub(crate) names: Vec<&'a str>,
    /// What hooks are told, besides what they always are.
    pub(crate) fields: Value,
    /// The fields that differ for one of Codex's hooks.
    pub(crate) codex_fields: Value,
    pub(crate) call_id: Option<&'a CallId>,
    /// The conditions that a call meets.
    pub(crate) conditions: Vec<&'a Vec<String>>,
}

impl<'a> Occasion<'a> {
    pub(crate) fn new(event: HookEvent, name: Option<&'a str>, fields: Value) -> Self {
        let names = Vec::from_iter(name);
        Self {
            event,
            names,
            fields,
            codex_fields: json!({}),
            call_id: None,
            conditions: Vec::new(),
        }
    }

    /// The hooks that are to run. One that is written twice runs once.
    pub(crate) fn hooks<'h>(&self, all: &'h [Hook]) -> Vec<&'h Hook> {
        let mut chosen: Vec<&Hook> = Vec::new();
        for hook in
            all.iter().filter(|hook| hook.event == self.event && hook.matcher.takes(&self.names))
        {
            let is_twin = |other: &&Hook| {
                other.written() == hook.written() && other.variables == hook.variables
            };
            let is_met =
                hook.only_if.as_ref().is_none_or(|condition| self.conditions.contains(&condition));
            if is_met && !chosen.iter().any(is_twin) {
                chosen.push(hook);
            }
        }
        chosen
    }
}

/// Runs hooks for a run, or for the session as a whole.
pub(crate) struct HookRunner<'a> {
    pub(crate) effects: &'a Arc<Effects>,
    pub(crate) recorder: &'a Recorder,
    pub(crate) state: &'a Arc<Mutex<HookState>>,
    pub(crate) cancel: CancellationToken,
    /// The run whose conversation hooks get. By default it is the session's.
    pub(crate) run: Option<&'a RunId>,
    /// The name of the run's sub-agent, if it is one.
    pub(crate) sub_agent: Option<&'a str>,
    pub(crate) mode: ApprovalMode,
}

impl HookRunner<'_> {
    /// Gives what the hooks have said together. The user has been told their part.
    pub(crate) async fn run(&self, occasion: &Occasion<'_>) -> Answer {
        let hooks = occasion.hooks(&self.effects.extensions.hooks);
        if hooks.is_empty() {
            return Answer::default();
        }
        let folder = self.prepare_folder(occasion).await.map(Arc::new);
        let runs = hooks.iter().map(|hook| self.run_one(hook, occasion, &folder));
        let mut together = Answer::default();
        for (ran, answer) in join_all(runs).await {
            self.recorder.record(EventKind::HookRan(ran));
            together.add(answer);
        }
        for warning in together.warnings.drain(..) {
            self.recorder.notify(Level::Warning, warning);
        }
        let state = self.state.clone();
        let (shell, event) = (self.effects.workspace.shell.clone(), occasion.event);
        blocking(move || {
            if let (Ok(folder), HookEvent::SessionStart) = (&folder, event)
                && let Ok(script) = fs::read_to_string(folder.path().join(VARIABLES_FILE))
            {
                let preamble = &mut state.lock().preamble;
                if !preamble.contains(&script) {
                    *preamble += &format!("{script}\n");
                }
                shell.set_preamble(preamble.clone());
            }
        })
        .await;
        together
    }

    /// A private folder with the transcript in it. It is in the home, which the sandbox hides.
    async fn prepare_folder(&self, occasion: &Occasion<'_>) -> io::Result<TempDir> {
        let entries = self.recorder.journal.read(|state| {
            let all = self.run.map_or(&state.main, |run| state.conversation(run)).entries();
            let kept = if occasion.call_id.is_some() { ENTRIES_FOR_CALL } else { all.len() };
            all[all.len().saturating_sub(kept)..].to_vec()
        });
        let home = self.effects.workspace.home.clone();
        blocking(move || {
            let parent = home.map_or_else(std::env::temp_dir, |home| home.join("hooks"));
            if !parent.exists() {
                create_private_dir(&parent)?;
            }
            let folder = tempfile::tempdir_in(parent)?;
            fs::write(folder.path().join(TRANSCRIPT_FILE), transcript::of(&entries))?;
            Ok(folder)
        })
        .await
    }

    async fn run_one(
        &self,
        hook: &Hook,
        occasion: &Occasion<'_>,
        folder: &io::Result<Arc<TempDir>>,
    ) -> (HookRan, Answer) {
        let began = Instant::now();
        let (event, command) = (hook.event, hook.written());
        let (files, checked) = (self.effects.extensions.files.clone(), hook.clone());
        let changed = blocking(move || files.changed_script_of(&checked)).await;
        let not_run = |stderr| Some(HookOutput { stderr, ..HookOutput::default() });
        let output = match (folder, changed) {
            (Err(error), _) => not_run(format!("It was not started: {error}")),
            (_, Some(script)) => not_run(format!(
                "It was not started, since {script} has changed. Run `praisonai trust`, and start again."
            )),
            (Ok(folder), None) => self.start(hook, occasion, folder).await,
        };
        let mut answer =
            output.as_ref().map(|output| Answer::of(event, &command, output)).unwrap_or_default();
        // What a guard could not look at does not go ahead unseen.
        if output.as_ref().is_some_and(|output| output.exit_code.is_none() && !output.timed_out) {
            match event {
                HookEvent::PreToolUse => answer.decision = Some(HookDecision::Ask),
                HookEvent::UserPromptSubmit => answer.decision = Some(HookDecision::Block),
                _ => {}
            }
            "the hook could not be run to its end".clone_into(&mut answer.reason);
        }
        if self.cancel.is_cancelled() {
            answer.warnings.clear();
        }
        let shorten = |text: &str| head(text, MAX_CHARS).to_owned();
        let ran = HookRan {
            event,
            command,
            origin: hook.origin.clone(),
            subject: occasion.names.first().copied().unwrap_or_default().to_owned(),
            call_id: occasion.call_id.cloned(),
            output: output.map(|it| HookOutput {
                stdout: shorten(&it.stdout),
                stderr: shorten(&it.stderr),
                ..it
            }),
            milliseconds: began.elapsed().as_millis() as u64,
            decision: answer.decision,
            reason: answer.reason.clone(),
        };
        (ran, answer)
    }

    /// Gives the hook's output, unless it is left to run in the background.
    async fn start(
        &self,
        hook: &Hook,
        occasion: &Occasion<'_>,
        folder: &Arc<TempDir>,
    ) -> Option<HookOutput> {
        let shell = &self.effects.workspace.shell;
        let job = self.job(hook, occasion, folder.path());
        // A question must not wait for the hook that tells of it.
        if !hook.in_background && hook.event != HookEvent::Notification {
            return Some(
                shell
                    .run_hook(job, Running { cancel: self.cancel.clone(), ..Running::default() })
                    .await,
            );
        }
        let work = shell.run_hook(job, Running::default());
        let (state, folder, event, command) =
            (self.state.clone(), folder.clone(), hook.event, hook.written());
        tokio::spawn(async move {
            let Answer { context, warnings, .. } = Answer::of(event, &command, &work.await);
            state.lock().late_answers.add(Answer { context, warnings, ..Answer::default() });
            drop(folder);
        });
        None
    }

    fn job(&self, hook: &Hook, occasion: &Occasion<'_>, folder: &Path) -> HookJob {
        let workspace = &self.effects.workspace;
        let text = |path: PathBuf| path.display().to_string();
        let mut variables = hook.variables.clone();
        variables.push((
            "CLAUDE_PROJECT_DIR".to_owned(),
            text(hook.project.clone().unwrap_or(workspace.root().to_owned())),
        ));
        if hook.event == HookEvent::SessionStart {
            variables.push(("CLAUDE_ENV_FILE".to_owned(), text(folder.join(VARIABLES_FILE))));
        }
        if let Some((_, data)) = variables.iter().find(|(name, _)| name == "CLAUDE_PLUGIN_DATA")
            && let Err(error) = create_private_dir(Path::new(data))
        {
            tracing::debug!("A plugin has no folder for its data: {error}");
        }
        let fill_in = |word: &String| {
            variables.iter().fold(word.clone(), |word, (name, value)| {
                word.replace(&format!("${{{name}}}"), value)
            })
        };
        let words = match &hook.arguments {
            Some(arguments) => [&hook.command].into_iter().chain(arguments).map(fill_in).collect(),
            None => ["sh", "-c", &hook.command].map(str::to_owned).into(),
        };
        HookJob {
            event: hook.event,
            written: hook.written(),
            words,
            variables,
            input: format!("{}\n", self.input(hook, occasion, folder)),
            cwd: workspace.root().to_owned(),
            timeout: hook.time_limit(),
            scratch: folder.to_owned(),
        }
    }

    fn input(&self, hook: &Hook, occasion: &Occasion<'_>, folder: &Path) -> Value {
        let mode = match self.mode {
            ApprovalMode::Prompt => "default",
            ApprovalMode::AcceptEdits => "acceptEdits",
            ApprovalMode::Auto => "auto",
            ApprovalMode::Plan => "plan",
            ApprovalMode::Reject => "dontAsk",
            ApprovalMode::Bypass => "bypassPermissions",
        };
        let mut input = json!({
            "session_id": self.recorder.journal.session_id,
            "transcript_path": folder.join(TRANSCRIPT_FILE).to_string_lossy(),
            "cwd": self.effects.workspace.root().to_string_lossy(),
            "hook_event_name": hook.event,
            "permission_mode": mode,
        });
        if let Some(run) = self.run {
            let turn = self.recorder.journal.read(|state| state.ui.run(run)?.turn.clone());
            input[if hook.is_codex { "turn_id" } else { "prompt_id" }] =
                json!(turn.as_ref().unwrap_or(run));
        }
        if let Some(name) = self.sub_agent {
            input["agent_id"] = json!(self.run);
            input["agent_type"] = name.into();
        }
        let own = [Some(&occasion.fields), hook.is_codex.then_some(&occasion.codex_fields)];
        for (name, value) in own.into_iter().flatten().filter_map(Value::as_object).flatten() {
            input[name] = value.clone();
        }
        input
    }
}
