//! Runs a case: makes its workspace, holds the conversation, and has the result checked.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use praisonai_config::{Agent, Builder, CheckpointStorage};
use praisonai_log::{Memory, Store};
use praisonai_providers::Provider;
use praisonai_runtime::Persona;
use praisonai_runtime::custom_commands;
use praisonai_state::{ApprovalMode, Command};
use serde_json::json;

use super::artifacts::{Artifacts, copy_tree, new_folder};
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
    /// Builds the user's own agent. Each case hands it a workspace and a store of its own.
    pub builder: Builder,
    /// Whether each case's `mock_replies` answer in place of the model. No judge is asked then.
    pub mock: bool,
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

/// The model that one run of a case is with.
pub struct Model<'a> {
    /// Its name, as `--model` takes it.
    pub name: &'a str,
    /// Where its requests go, and the judge's.
    pub provider: Arc<dyn Provider>,
}

impl Runner {
    /// Runs a case, and runs it again after a failure as often as its `retries` allow.
    pub fn run(&self, case: &Case, model: &Model<'_>) -> Report {
        if let Some(reason) = self.skip_reason(case) {
            let mut report = Report::new(&case.id, &case.name, Status::Skipped);
            report.skip_reason = Some(reason);
            return report;
        }
        let began = Instant::now();
        let mut report = self.run_once(case, model);
        for _ in 0..case.retries {
            if report.status == Status::Passed {
                break;
            }
            report = self.run_once(case, model);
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

    fn run_once(&self, case: &Case, model: &Model<'_>) -> Report {
        let mut report = Report::new(&case.id, &case.name, Status::Passed);
        let result = block_on(Time::Real, self.attempt(case, model, &mut report));
        if let Err(error) = result.map_err(CaseError::Runtime).flatten() {
            report.status = Status::Error;
            report.error = Some(error.to_string());
        }
        report
    }

    async fn attempt(
        &self,
        case: &Case,
        model: &Model<'_>,
        report: &mut Report,
    ) -> Result<(), CaseError> {
        let began = Instant::now();
        let folder = tempfile::Builder::new().prefix("praisonai-test-").tempdir()?;
        let root = folder.path().canonicalize()?;
        let checkpoints =
            tempfile::Builder::new().prefix("praisonai-test-checkpoints-").tempdir()?;
        let shell = self.builder.config().system_shell();
        case.fixture.create(&root, &shell).await?;
        if let Some(seed) = &self.seed_folder {
            copy_tree(seed, &root)?;
        }

        let mut harness = self.open_agent(case, model, &root, checkpoints.path())?;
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
                tools: &harness.agent.effects.tools,
                shell: &shell,
                judge: self.judge(case, &harness.agent),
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
            let folder = report.artifacts_path.insert(new_folder(parent, &case.id)?);
            artifacts.save(&root, folder)?;
        }
        result
    }

    fn open_agent(
        &self,
        case: &Case,
        model: &Model<'_>,
        root: &Path,
        checkpoints: &Path,
    ) -> Result<Harness, CaseError> {
        let mut builder = self
            .builder
            .clone()
            .working_copy(root)
            .store(Store::in_memory(Memory::default()))
            .checkpoints(CheckpointStorage::Temporary(checkpoints.to_owned()))
            .provider(model.provider.clone())
            .without_memory();
        if self.mock {
            builder = builder.provider(Arc::new(MockProvider::new(MockConfig {
                replies: case.mock_replies.clone(),
                default_delay: Seconds::default(),
                ..MockConfig::default()
            })?));
        }
        let mut agent = builder.build()?;
        model.name.clone_into(&mut agent.settings.model);
        // Nobody watches a case, so a call that would need an answer is denied.
        agent.settings.approval = ApprovalMode::Auto;
        agent.settings.approval_is_remembered = false;
        agent.settings.can_ask = false;
        agent.settings.personas =
            case.agents.iter().map(|agent| (agent.name.clone(), persona(agent))).collect();
        Ok(Harness::open(agent)?)
    }

    fn judge<'a>(&'a self, case: &'a Case, agent: &'a Agent) -> Option<Judge<'a>> {
        if self.mock || self.no_judge {
            return None;
        }
        let chosen_model = self.judge_model.as_deref().or(case.judge_model.as_deref());
        Some(Judge {
            provider: agent.effects.provider.as_ref(),
            secrets: &agent.effects.secrets,
            model: chosen_model.unwrap_or(&agent.settings.model),
            rubric: case.rubric.as_ref()?,
            threshold: case.threshold,
        })
    }
}

async fn send_prompts(case: &Case, harness: &mut Harness) {
    for (index, prompt) in case.prompts.iter().enumerate() {
        let command = if is_custom_command(prompt, harness) {
            Command::Input { text: prompt.clone() }
        } else {
            let agent = case.agent_for_prompt(index).map(|agent| agent.name.clone());
            Command::Submit { content: prompt.clone(), agent }
        };
        harness.send_and_wait(command).await;
    }
}

/// Whether a prompt calls one of the user's commands or skills. Any other goes to the model as it
/// is.
fn is_custom_command(prompt: &str, harness: &Harness) -> bool {
    let Some(line) = prompt.strip_prefix('/') else { return false };
    let name = line.split(char::is_whitespace).next().unwrap_or_default();
    let commands = custom_commands(&harness.agent.effects.extensions);
    commands.iter().any(|command| command.name.eq_ignore_ascii_case(name))
}

fn persona(agent: &CaseAgent) -> Persona {
    let role = agent.role.as_ref().map(|role| format!(", the {role}")).unwrap_or_default();
    let instructions = format!("You are now {}{role}. {}", agent.name, agent.instructions);
    Persona { instructions, model: agent.llm.clone() }
}
