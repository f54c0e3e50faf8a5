//! Runs a case: furnishes its workspace, holds the conversation, and has the result checked.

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

use super::artifacts::{Artifacts, copy_tree};
use super::checks::Checks;
use super::exchange::Exchange;
use super::sheet::Agent;
use super::{Case, Report, fixtures};
use crate::junit::Status;
use crate::stage::Stage;
use crate::{MockConfig, MockProvider};

pub struct Runner {
    /// `None` for the mock.
    pub provider: Option<Arc<dyn Provider>>,
    pub settings: Settings,
    pub shell: SystemShell,
    /// In place of each case's own.
    pub judge_model: Option<String>,
    pub no_judge: bool,
    /// The conditions of `skip_if` that hold.
    pub conditions: Vec<&'static str>,
    /// Whether cases may make repositories on GitHub.
    pub live_network: bool,
    /// A folder that each workspace starts as a copy of.
    pub seed_folder: Option<PathBuf>,
    pub artifacts: Option<PathBuf>,
}

impl Runner {
    pub fn run(&self, case: &Case) -> Report {
        let unmet = case
            .skip_if
            .iter()
            .find(|condition| self.conditions.contains(&condition.as_str()))
            .cloned();
        let offline = (case.fixture == "github" && !self.live_network)
            .then(|| "it needs PRAISON_LIVE_NETWORK=1".to_owned());
        if let Some(reason) = offline.or(unmet) {
            return Report {
                skip_reason: Some(reason),
                ..Report::new(&case.id, &case.name, Status::Skipped)
            };
        }
        let (began, mut left) = (Instant::now(), case.retries);
        loop {
            let mut report = Report::new(&case.id, &case.name, Status::Passed);
            if let Err(error) =
                crate::runner::block_on(false, self.attempt(case, &mut report)).flatten()
            {
                (report.status, report.error) = (Status::Error, Some(error));
            }
            if report.status == Status::Passed || left == 0 {
                return Report { duration: began.elapsed().as_secs_f64(), ..report };
            }
            left -= 1;
        }
    }

    async fn attempt(&self, case: &Case, report: &mut Report) -> Result<(), String> {
        let began = Instant::now();
        let failed = |error| format!("The workspace cannot be made or kept: {error}");
        let folder =
            tempfile::Builder::new().prefix("praisonai-test-").tempdir().map_err(failed)?;
        let root = folder.path().canonicalize().map_err(failed)?;
        fixtures::furnish(&case.fixture, &root, &self.shell).await?;
        if let Some(seed) = &self.seed_folder {
            copy_tree(seed, &root).map_err(failed)?;
        }

        let exchange = self.converse(case, &root).await?;
        report.tool_calls = exchange.tools();
        report.response = exchange.responses.join("\n");
        report.transcript = exchange.transcript.clone();
        let mut artifacts = Artifacts::of(&exchange);
        let mut checks =
            Checks { runner: self, case, root: &root, report, artifacts: &mut artifacts };
        let checked = match &exchange.error {
            Some(error) => Err(error.clone()),
            None => checks.all(&exchange).await,
        };

        if let Some(folder) = &self.artifacts {
            let error = checked.as_ref().err().or(report.error.as_ref());
            let result = json!({
                "success": error.is_none(),
                "responses": exchange.responses,
                "tool_trace": exchange.trace,
                "duration": began.elapsed().as_secs_f64(),
                "error": error,
                "transcript": exchange.transcript,
                "assertions": report.assertions,
            });
            artifacts.add_json("result.json", &result);
            let kept = report.artifacts_path.insert(Artifacts::place(folder, &case.id));
            artifacts.keep(&root, kept).map_err(failed)?;
        }
        checked
    }

    async fn converse(&self, case: &Case, root: &Path) -> Result<Exchange, String> {
        let mut workspace = Workspace::open(root, Arc::new(self.shell.clone()))
            .map_err(|error| error.to_string())?;
        workspace.system = Some(self.shell.clone());
        let mock = MockConfig {
            replies: case.mock_replies.clone(),
            default_delay: Default::default(),
            ..MockConfig::default()
        };
        let provider = match &self.provider {
            Some(real) => real.clone(),
            None => Arc::new(MockProvider::new(mock)?),
        };
        let store = Store::in_memory(Memory::default());
        let effects = Effects::new(provider, Arc::new(workspace), store);

        let settings = Settings {
            approval: ApprovalMode::Auto,
            can_ask: false,
            read_only: false,
            personas: case.agents.iter().map(persona).collect(),
            ..self.settings.clone()
        };
        let mut stage = Stage::open(settings, effects)?;
        let turns = async {
            for (index, prompt) in case.prompts.iter().enumerate() {
                let agent = addressee(case, index, prompt).map(|agent| agent.name.clone());
                stage
                    .finish(Command::Submit { content: prompt.clone(), agent }, index as u64 + 1)
                    .await;
            }
        };
        let late = tokio::time::timeout(case.timeout, turns)
            .await
            .err()
            .map(|_| format!("Timed out after {} s", case.timeout.as_secs_f64()));
        stage.close().await;
        let exchange = Exchange::of(&stage.events);
        Ok(Exchange { error: late.or(exchange.error), ..exchange })
    }
}

fn persona(agent: &Agent) -> (String, Persona) {
    let role = agent.role.as_ref().map(|role| format!(", the {role}")).unwrap_or_default();
    let instructions = format!("You are now {}{role}. {}", agent.name, agent.instructions);
    (agent.name.clone(), Persona { instructions, model: agent.llm.clone() })
}

/// The first agent with a keyword in the prompt, or else each in turn.
fn addressee<'a>(case: &'a Case, index: usize, prompt: &str) -> Option<&'a Agent> {
    let prompt = prompt.to_lowercase();
    let is_named = |agent: &&Agent| {
        let mut words = case.keywords.get(&agent.name).into_iter().flatten();
        words.any(|word| prompt.contains(&word.to_lowercase()))
    };
    case.agents.iter().find(is_named).or_else(|| case.agents.iter().cycle().nth(index))
}
