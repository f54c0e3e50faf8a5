//! Runs a case: makes its workspace, holds the conversation, and has the result checked.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use praisonai_log::{Memory, Store};
use praisonai_providers::Provider;
use praisonai_runtime::{Effects, Persona, Settings};
use praisonai_state::{ApprovalMode, Command};
use praisonai_tools::Workspace;
use praisonai_workspace::shell::SystemShell;
use serde_json::json;

use super::artifacts::{Artifacts, copy_tree, unused_folder};
use super::case::{Case, CaseAgent};
use super::checks::Checks;
use super::conversation::Conversation;
use super::error::CaseError;
use super::fixtures::Fixture;
use super::judge::Judge;
use super::report::Report;
use crate::harness::{Harness, Time, block_on};
use crate::junit::Status;
use crate::mock::{MockConfig, MockProvider};
use crate::values::Seconds;

/// What all the cases of a run have in common.
pub struct Runner {
    /// The real model. Without one, each case's `mock_replies` answer.
    pub provider: Option<Arc<dyn Provider>>,
    /// The user's settings.
    pub settings: Settings,
    /// The shell in which commands run.
    pub shell: SystemShell,
    /// A model that judges in place of each case's own.
    pub judge_model: Option<String>,
    /// Whether rubrics are ignored.
    pub no_judge: bool,
    /// The conditions of `skip_if` that hold.
    pub conditions: Vec<&'static str>,
    /// Whether cases may make repositories on GitHub.
    pub live_network: bool,
    /// A folder that is copied into each workspace, over its fixture.
    pub seed_folder: Option<PathBuf>,
    /// The folder in which artifacts are kept, if they are wanted.
    pub artifacts: Option<PathBuf>,
}

impl Runner {
    /// Runs a case, and runs it again after a failure as often as its `retries` allow.
    pub fn run(&self, case: &Case) -> Report {
        if let Some(reason) = self.skip_reason(case) {
            let mut report = Report::new(&case.id, &case.name, Status::Skipped);
            report.skip_reason = Some(reason);
            return report;
        }
        let began = Instant::now();
        let mut report = self.run_once(case);
        for _ in 0..case.retries {
            if report.status == Status::Passed {
                break;
            }
            report = self.run_once(case);
        }
        report.duration = began.elapsed().as_secs_f64();
        report
    }

    fn skip_reason(&self, case: &Case) -> Option<String> {
        if case.fixture == Fixture::Github && !self.live_network {
            return Some("it needs PRAISON_LIVE_NETWORK=1".to_owned());
        }
        case.skip_if.iter().find(|condition| self.conditions.contains(&condition.as_str())).cloned()
    }

    fn run_once(&self, case: &Case) -> Report {
        let mut report = Report::new(&case.id, &case.name, Status::Passed);
        let result = block_on(Time::Real, self.attempt(case, &mut report));
        if let Err(error) = result.map_err(CaseError::Runtime).flatten() {
            report.status = Status::Error;
            report.error = Some(error.to_string());
        }
        report
    }

    async fn attempt(&self, case: &Case, report: &mut Report) -> Result<(), CaseError> {
        let began = Instant::now();
        let folder = tempfile::Builder::new().prefix("praisonai-test-").tempdir()?;
        let root = folder.path().canonicalize()?;
        case.fixture.create(&root, &self.shell).await?;
        if let Some(seed) = &self.seed_folder {
            copy_tree(seed, &root)?;
        }

        let mut harness = self.open_agent(case, &root)?;
        let in_time = tokio::time::timeout(case.timeout, send_prompts(case, &mut harness)).await;
        harness.close().await;
        let conversation = Conversation::from_events(&harness.events);
        report.tool_calls = conversation.calls.iter().map(|call| call.tool_name.clone()).collect();
        report.response = conversation.responses.join("\n");
        report.transcript = conversation.transcript.clone();

        let mut artifacts = Artifacts::new(&conversation);
        let result = if in_time.is_err() {
            Err(CaseError::TimedOut(case.timeout))
        } else if let Some(error) = &conversation.error {
            Err(CaseError::TurnFailed(error.clone()))
        } else {
            let mut checks = Checks {
                case,
                conversation: &conversation,
                root: &root,
                shell: &self.shell,
                judge: self.judge(case),
                report,
                artifacts: &mut artifacts,
            };
            checks.run().await
        };

        if let Some(parent) = &self.artifacts {
            let error = match &result {
                Ok(()) => report.error.clone(),
                Err(error) => Some(error.to_string()),
            };
            let summary = json!({
                "success": error.is_none(),
                "responses": conversation.responses,
                "tool_trace": conversation.calls,
                "duration": began.elapsed().as_secs_f64(),
                "error": error,
                "transcript": conversation.transcript,
                "assertions": report.assertions,
            });
            artifacts.add_json("result.json", &summary);
            let folder = report.artifacts_path.insert(unused_folder(parent, &case.id));
            artifacts.save(&root, folder)?;
        }
        result
    }

    fn open_agent(&self, case: &Case, root: &Path) -> Result<Harness, CaseError> {
        let mut workspace = Workspace::open(root, Arc::new(self.shell.clone()))?;
        workspace.system = Some(self.shell.clone());
        let provider = match &self.provider {
            Some(real) => real.clone(),
            None => Arc::new(MockProvider::new(MockConfig {
                replies: case.mock_replies.clone(),
                default_delay: Seconds::default(),
                ..MockConfig::default()
            })?),
        };
        let store = Store::in_memory(Memory::default());
        let effects = Effects::new(provider, Arc::new(workspace), store);
        let settings = Settings {
            approval: ApprovalMode::Auto,
            can_ask: false,
            read_only: false,
            personas: case
                .agents
                .iter()
                .map(|agent| (agent.name.clone(), persona(agent)))
                .collect(),
            ..self.settings.clone()
        };
        Ok(Harness::open(settings, effects)?)
    }

    fn judge<'a>(&'a self, case: &'a Case) -> Option<Judge<'a>> {
        if self.no_judge {
            return None;
        }
        let chosen_model = self.judge_model.as_ref().or(case.judge_model.as_ref());
        Some(Judge {
            provider: self.provider.as_deref()?,
            model: chosen_model.unwrap_or(&self.settings.model),
            rubric: case.rubric.as_ref()?,
            threshold: case.threshold,
        })
    }
}

async fn send_prompts(case: &Case, harness: &mut Harness) {
    for (index, prompt) in case.prompts.iter().enumerate() {
        let agent = case.agent_for_prompt(index).map(|agent| agent.name.clone());
        harness.send_and_wait(Command::Submit { content: prompt.clone(), agent }).await;
    }
}

fn persona(agent: &CaseAgent) -> Persona {
    let role = agent.role.as_ref().map(|role| format!(", the {role}")).unwrap_or_default();
    let instructions = format!("You are now {}{role}. {}", agent.name, agent.instructions);
    Persona { instructions, model: agent.llm.clone() }
}
