//! Runs the commands that users bring: templates, MCP servers' prompts and programs' commands.

use praisonai_state::Input;
use praisonai_state::event::Level;
use praisonai_state::words::nearest;
use praisonai_workspace::shell::Ending;

use super::{
    CommandContext, CommandError, CommandLine, CommandOutcome, CommandResult, builtin,
    custom_commands, user_shell,
};
use crate::extensions::{Body, CustomCommand, Piece, Template, words};
use crate::run::{Agent, RunError};

#[derive(Debug, thiserror::Error)]
enum CustomError {
    #[error("This command runs a shell command, so the project needs `praisonai trust`.")]
    Untrusted,
    #[error(
        "This command runs a shell command. Allow that with PRAISONAI_ALLOW_SHELL=1, or `allow_shell: true` in its front matter."
    )]
    ShellNotAllowed,
    /// It holds what the embedding program gave as its reason.
    #[error("{0}")]
    RefusedByProgram(String),
}

/// A command as it was typed, kept for the time when it has been looked up.
#[derive(Clone)]
struct Invocation {
    typed: String,
    name: String,
    arguments: String,
}

pub(super) fn run(context: &CommandContext, line: &CommandLine<'_>) -> CommandOutcome {
    let invocation = Invocation {
        typed: line.typed.to_owned(),
        name: line.name.to_owned(),
        arguments: line.arguments.to_owned(),
    };
    context.compute(move |context| match invocation.clone().start(context) {
        // The name may be that of a prompt whose server is still starting.
        Err(CommandError::Unknown { .. }) => {
            Ok(context.compute_after_servers(|context| invocation.start(context)))
        }
        started => started,
    })
}

/// The error for a name that is neither built in nor among the user's `commands`.
pub(super) fn unknown(name: &str, commands: &[CustomCommand]) -> CommandError {
    let mut names: Vec<&str> = builtin::all().flat_map(|command| command.names()).collect();
    names.extend(commands.iter().map(|command| command.name.as_str()));
    names.retain(|name| name.len() > 1);
    let nearest = nearest(name, names).map(str::to_owned);
    CommandError::Unknown { name: name.to_owned(), nearest }
}

impl Invocation {
    fn start(self, context: &CommandContext) -> CommandResult {
        let commands = custom_commands(&context.effects.extensions);
        let found = commands.iter().find(|command| command.name.eq_ignore_ascii_case(&self.name));
        let command = found.cloned().ok_or_else(|| unknown(&self.name, &commands))?;
        Ok(CommandOutcome::message_job(move |agent| async move {
            let input = message(&agent, &command, &self.arguments).await?;
            Ok(Some(Input { typed: Some(self.typed), ..input }))
        }))
    }
}

async fn message(
    agent: &Agent,
    command: &CustomCommand,
    arguments: &str,
) -> Result<Input, CommandError> {
    match &command.body {
        Body::Template(template) => expand(agent, template, arguments).await,
        Body::Program(source) => match source.message(&command.name, arguments) {
            Ok(text) => Ok(Input::new(text)),
            Err(reason) => Err(CommandError::own(CustomError::RefusedByProgram(reason))),
        },
        Body::Prompt { server, parameters } => {
            let mut words = words(arguments);
            let extra = words.split_off(parameters.len().min(words.len()));
            let values = parameters.iter().cloned().zip(words);
            let asked = agent.effects.extensions.mcp.prompt(server, &command.name, values);
            let mut text = agent.unless_cancelled(asked).await?.map_err(CommandError::own)?;
            if !extra.is_empty() {
                text += &format!("\n\nARGUMENTS: {}", extra.join(" "));
            }
            Ok(Input::new(text))
        }
    }
}

async fn expand(
    agent: &Agent,
    template: &Template,
    arguments: &str,
) -> Result<Input, CommandError> {
    if let Some(model) = &template.model {
        agent.settings.check_model(model).map_err(CommandError::own)?;
    }
    let mut text = String::new();
    for piece in template.expand(arguments, agent.recorder.journal.session_id.as_str())? {
        text += &match piece {
            Piece::Text(text) => text,
            Piece::Shell(command) => shell_output(agent, template, &command).await?,
        };
    }
    // Only the template's own mentions count, and only of ordinary files in the workspace.
    let own_text = template.text.clone();
    let policy = agent.policy().await?;
    let mentioned = agent
        .in_workspace(move |workspace| {
            workspace.mentioned(&own_text, |path| path.inside && !policy.hides(path))
        })
        .await;
    let model = template.model.clone();
    Ok(Input { attachments: mentioned.attachments, model, ..Input::new(text) })
}

async fn shell_output(
    agent: &Agent,
    template: &Template,
    command: &str,
) -> Result<String, CommandError> {
    if template.in_project && !agent.effects.extensions.files.project_is_trusted() {
        return Err(CommandError::own(CustomError::Untrusted));
    }
    if !template.allows_shell && !agent.settings.allow_shell {
        return Err(CommandError::own(CustomError::ShellNotAllowed));
    }
    let finished = user_shell::run(agent, command).await?;
    match finished.ending {
        Ending::Cancelled => return Err(RunError::Cancelled.into()),
        Ending::Exit(0) => {}
        ending => {
            let ending = ending.describe(user_shell::TIMEOUT);
            agent.recorder.notify(Level::Warning, format!("`{command}`: {ending}"));
        }
    }
    Ok(finished.output.trim_end().to_owned())
}
