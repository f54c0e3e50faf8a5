//! One test case, as its row describes it.

use std::collections::BTreeMap;
use std::time::Duration;

use regex::Regex;
use serde::Deserialize;

use super::fixtures::Fixture;
use crate::mock::MockReply;

/// A conversation to hold, and what is expected of it.
pub struct Case {
    /// What tells it from the other cases of its file.
    pub id: String,
    /// A few words for the reader.
    pub name: String,
    pub(super) prompts: Vec<String>,
    pub(super) fixture: Fixture,
    pub(super) expected_tools: Vec<String>,
    pub(super) forbidden_tools: Vec<String>,
    pub(super) expected_files: Vec<(String, Regex)>,
    pub(super) expected_response: Option<Regex>,
    pub(super) expected_github: ExpectedGitHub,
    pub(super) rubric: Option<String>,
    /// The lowest score of the judge that passes.
    pub(super) threshold: f64,
    pub(super) judge_model: Option<String>,
    pub(super) timeout: Duration,
    pub(super) retries: u8,
    pub(super) skip_if: Vec<String>,
    pub(super) agents: Vec<CaseAgent>,
    /// For each agent, the words that send a prompt to it.
    pub(super) keywords: BTreeMap<String, Vec<String>>,
    pub(super) mock_replies: Vec<MockReply>,
}

/// One of several agents that share a case's conversation.
#[derive(Deserialize)]
pub(super) struct CaseAgent {
    pub(super) name: String,
    #[serde(default)]
    pub(super) instructions: String,
    pub(super) role: Option<String>,
    pub(super) llm: Option<String>,
}

/// How many issues and pull requests the repository must have, at least.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ExpectedGitHub {
    pub(super) issues: usize,
    pub(super) pull_requests: usize,
}

impl Case {
    /// A prompt goes to the first agent that has a keyword in it, or else to each agent in turn.
    pub(super) fn agent_for_prompt(&self, index: usize) -> Option<&CaseAgent> {
        let prompt = self.prompts[index].to_lowercase();
        for agent in &self.agents {
            let Some(keywords) = self.keywords.get(&agent.name) else { continue };
            if keywords.iter().any(|keyword| prompt.contains(&keyword.to_lowercase())) {
                return Some(agent);
            }
        }
        self.agents.iter().cycle().nth(index)
    }
}
