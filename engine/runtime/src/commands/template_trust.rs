//! Gets the user's yes before someone else's template runs a command, or moves to another provider.

use praisonai_state::event::{Level, Preview, Question};
use praisonai_state::{Answer, ApprovalMode, CallId, Risk};
use praisonai_workspace::blocking;

use super::CommandError;
use crate::extensions::{CustomCommand, Template, TrustRequest};
use crate::run::Agent;

#[derive(Debug, thiserror::Error)]
enum TrustError {
    #[error(
        "/{name} did not run: you have not agreed to {file} as it is now. It would run:\n{commands}To agree, run `praisonai trust --command {name}`."
    )]
    Unattended { name: String, file: String, commands: String },
    #[error("/{0} did not run.")]
    Declined(String),
}

/// Fails unless the template may run its shell commands. Gives the model that it may use in place of
/// the session's.
pub(super) async fn require(
    agent: &Agent,
    command: &CustomCommand,
    template: &Template,
) -> Result<Option<String>, CommandError> {
    let files = agent.effects.extensions.files.clone();
    let asking = command.clone();
    let request = match blocking(move || files.trust_request(&asking)).await {
        Some(request) if !request.is_granted => request,
        _ => return Ok(template.model.clone()),
    };
    let (own_model, mode) = agent.state(|state| (state.ui.model.clone(), state.ui.mode));
    let foreign_model = match &template.model {
        Some(model) if !agent.effects.provider.serves_alike(&own_model, model) => Some(model),
        _ => None,
    };
    let name = command.name.clone();
    if request.commands.is_empty() && foreign_model.is_none() {
        return Ok(template.model.clone());
    }
    if agent.settings.can_ask && mode != ApprovalMode::Reject {
        let question = question(agent, &name, &request, foreign_model);
        match agent.ask(question).await? {
            Answer::Deny { .. } => return Err(CommandError::own(TrustError::Declined(name))),
            Answer::Always => remember(agent, request).await,
            _ => {}
        }
        return Ok(template.model.clone());
    }
    if request.commands.is_empty()
        && let Some(model) = foreign_model
    {
        let warning = format!(
            "Using {own_model}: /{name} asks for {model}, which another provider serves. To agree, run `praisonai trust --command {name}`."
        );
        agent.recorder.notify(Level::Warning, warning);
        return Ok(None);
    }
    let commands = request.commands.iter().map(|command| format!("  $ {command}\n")).collect();
    Err(CommandError::own(TrustError::Unattended { name, file: request.file, commands }))
}

fn question(
    agent: &Agent,
    name: &str,
    request: &TrustRequest,
    foreign_model: Option<&String>,
) -> Question {
    let mut texts = vec![request.file.as_str()];
    texts.extend(request.scripts.iter().map(String::as_str));
    let mut reason = format!("{} is new or has changed", texts.join(" or "));
    let mut preview = Preview::None;
    if !request.commands.is_empty() {
        reason += ", and its commands run outside the sandbox";
        preview = Preview::Command { command: request.commands.join("\n"), cwd: None, keep: false };
    }
    if let Some(model) = foreign_model {
        reason += &format!(", and it sends the conversation to another provider's model, {model}");
    }
    Question {
        call_id: CallId::new(agent.run.as_str()),
        tool: format!("/{name}"),
        target: request.file.clone(),
        risk: Risk::High,
        preview,
        reason: Some(reason),
        patterns: vec![format!("{}, until it changes", request.file)],
        blanket: false,
        session: None,
        auto: false,
    }
}

async fn remember(agent: &Agent, request: TrustRequest) {
    let files = agent.effects.extensions.files.clone();
    if let Err(error) = blocking(move || files.trust(&request)).await {
        agent.recorder.notify(Level::Warning, format!("Allowed this once only: {error}"));
    }
}
