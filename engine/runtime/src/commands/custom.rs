//! Runs the commands that users bring: templates, MCP servers' prompts and programs' commands.

use std::sync::Arc;

use std::cell::RefCell;
use std::collections::BTreeSet;

use praisonai_state::event::Level;
use praisonai_state::words::nearest;
use praisonai_state::{Attachment, Input};
use praisonai_tools::Workspace;
use praisonai_workspace::sandbox::Profile;
use praisonai_workspace::shell::Ending;
use praisonai_workspace::{MentionWarning, Policy, WorkDir};

use super::{
    CommandContext, CommandError, CommandLine, CommandOutcome, CommandResult, builtin,
    custom_commands, template_trust, user_shell,
};
use crate::extensions::{Body, CustomCommand, Piece, Template, words};
use crate::run::{Agent, RunError};

#[derive(Debug, thiserror::Error)]
enum CustomError {
    #[error(
        "This command would run `{0}`, and only commands that read may run in plan mode or with --no-acp."
    )]
    ReadOnly(String),
    #[error(
        "This command runs a shell command. Allow that with PRAISONAI_ALLOW_SHELL=1, or `allow_shell: true` in its front matter."
    )]
    ShellNotAllowed,
    #[error("This command would run `{command}`, and the rule `{pattern}` denies it.")]
    Denied { command: String, pattern: String },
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
    let is_destructive = |name: &str| {
        builtin::all()
            .any(|command| command.is_destructive && command.names().any(|own| own == name))
    };
    let nearest = nearest(name, names).filter(|name| !is_destructive(name)).map(str::to_owned);
    CommandError::Unknown { name: name.to_owned(), nearest }
}

impl Invocation {
    fn start(self, context: &CommandContext) -> CommandResult {
        let commands = custom_commands(&context.effects.extensions);
        let found = commands.iter().find(|command| command.name.eq_ignore_ascii_case(&self.name));
        // A command of a plugin or a subfolder goes without its prefix too, and a skill by its
        // `name`, if that is clear.
        let ending = format!(":{}", self.name);
        let prefixed: Vec<_> = commands
            .iter()
            .filter(|command| {
                command.name.ends_with(&ending)
                    || command
                        .template()
                        .is_some_and(|it| it.other_name.as_ref() == Some(&self.name))
            })
            .collect();
        let found = found.or(if let [only] = prefixed[..] { Some(only) } else { None });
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
        Body::Template(template) => expand(agent, command, template, arguments).await,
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
    command: &CustomCommand,
    template: &Template,
    arguments: &str,
) -> Result<Input, CommandError> {
    if let Some(model) = &template.model {
        agent.settings.check_model(model).map_err(CommandError::own)?;
    }
    let pieces = template.expand(arguments, agent.recorder.journal.session_id.as_str())?;
    permit_all(agent, template, &pieces).await?;
    let model = template_trust::require(agent, command, template).await?;
    // Plan mode may have been turned on while a question stood.
    permit_all(agent, template, &pieces).await?;
    let mut text = String::new();
    for piece in pieces {
        text += &match piece {
            Piece::Text(text) => text,
            Piece::Shell(command) => shell_output(agent, &command).await?,
        };
    }
    // Only the template's own mentions count, and not those in arguments or in a command's output.
    let own_text = template.text.clone();
    let policy = agent.policy().await?;
    let (attachments, warnings) =
        agent.in_workspace(move |workspace| attach_mentioned(workspace, &own_text, &policy)).await;
    for warning in warnings {
        agent.recorder.notify(Level::Warning, warning);
    }
    Ok(Input { attachments, model, ..Input::new(text) })
}

/// Attaches the ordinary files of the workspace that a template mentions, and names any others.
fn attach_mentioned(
    work_dir: &WorkDir,
    text: &str,
    policy: &Policy,
) -> (Vec<Attachment>, BTreeSet<String>) {
    let refusals = RefCell::new(BTreeSet::new());
    let mentioned = work_dir.mentioned(text, |path| {
        let reason = match policy.rule_denying_read(path) {
            Some(rule) => format!("the rule `{}` denies reading it", rule.pattern),
            None if !path.inside => "it is outside the workspace".to_owned(),
            None if policy.hides(path) => "reading it needs approval".to_owned(),
            None => return true,
        };
        refusals.borrow_mut().insert(format!("⚠ Not attached: {}: {reason}", path.shown));
        false
    });
    let mut warnings = refusals.into_inner();
    for warning in mentioned.warnings {
        if let MentionWarning::NotFound { path } = &warning {
            let is_placeholder = path.contains(['$', '{']);
            let was_refused = work_dir.locate(path).is_ok_and(|path| path.real.exists());
            if is_placeholder || was_refused {
                continue;
            }
        }
        warnings.insert(warning.to_string());
    }
    (mentioned.attachments, warnings)
}

/// If one of a template's shell commands is refused, none runs.
async fn permit_all(
    agent: &Agent,
    template: &Template,
    pieces: &[Piece],
) -> Result<(), CommandError> {
    for piece in pieces {
        if let Piece::Shell(command) = piece {
            permit_shell(agent, template, command).await?;
        }
    }
    Ok(())
}

/// Fails unless the template may use the shell, and neither the mode nor a rule denies this command.
async fn permit_shell(
    agent: &Agent,
    template: &Template,
    command: &str,
) -> Result<(), CommandError> {
    if !template.allows_shell && !agent.settings.allow_shell {
        return Err(CommandError::own(CustomError::ShellNotAllowed));
    }
    sandbox_for(agent, command).await?;
    let policy = agent.policy().await?;
    let command = command.to_owned();
    let check = move |workspace: &Workspace| {
        let Some(rule) = policy.rule_denying_command(&command, workspace.locate(".")?) else {
            return Ok(());
        };
        Err(CommandError::own(CustomError::Denied { command, pattern: rule.pattern.clone() }))
    };
    agent.in_workspace(check).await
}

/// Where nothing may be changed, a template's command runs only if it counts as a read.
async fn sandbox_for(agent: &Agent, command: &str) -> Result<Option<Arc<Profile>>, CommandError> {
    let policy = agent.policy().await?;
    if !policy.is_read_only() {
        return Ok(None);
    }
    let command = command.to_owned();
    let find = move |workspace: &Workspace| match policy
        .sandbox_if_read(&command, &workspace.locate(".")?)
    {
        Some(profile) => Ok(Some(profile)),
        None => Err(CommandError::own(CustomError::ReadOnly(command))),
    };
    agent.in_workspace(find).await
}

async fn shell_output(agent: &Agent, command: &str) -> Result<String, CommandError> {
    let sandbox = sandbox_for(agent, command).await?;
    let finished = user_shell::run(agent, command, sandbox).await?;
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
