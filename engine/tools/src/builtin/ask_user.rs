//! `ask_user`: puts a question to the user, and waits for the answer.

use std::sync::Arc;

use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::excerpt;
use praisonai_workspace::{Access, Effect, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Condition, DeclaredTool, Host, Plan, Planning};

const MAX_CHOICES: usize = 9;
const MAX_QUESTION_BYTES: usize = 4000;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    question: String,
    #[serde(default)]
    choices: Vec<String>,
}

pub(super) fn tool() -> DeclaredTool {
    DeclaredTool::with_host("ask_user", "Ask what only the user can decide.", Effect::Read, plan)
        .offered_when(Condition::Attended)
        .main_agent_only()
        .running_alone()
        .with_own_globs()
}

fn plan(arguments: Arguments, _: &Planning, host: Arc<dyn Host>) -> Result<Plan, ToolError> {
    let Arguments { question, choices } = arguments;
    let bytes = question.len() + choices.iter().map(String::len).sum::<usize>();
    if question.trim().is_empty() || bytes > MAX_QUESTION_BYTES || choices.len() > MAX_CHOICES {
        return Err(format!("ask a question of up to {MAX_QUESTION_BYTES} characters, with at most {MAX_CHOICES} choices").into());
    }
    Ok(Plan::asynchronous(
        Access::Other(question.clone()),
        Preview::None,
        move |running| async move {
            let Some(answer) = host.ask_user(question, choices.clone()).await else {
                if running.cancel.is_cancelled() {
                    return Ok(ToolResult::interrupted());
                }
                return Ok(ToolResult::ok(
                    "The user gave no answer. Decide yourself, and say how.",
                    "no answer",
                ));
            };
            let number = answer.trim().parse::<usize>().ok().filter(|_| !choices.contains(&answer));
            let answer =
                number.and_then(|number| choices.get(number.checked_sub(1)?)).unwrap_or(&answer);
            Ok(ToolResult::ok(format!("The user answered: {answer}"), excerpt(answer, 60)))
        },
    ))
}
