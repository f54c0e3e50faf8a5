//! The commands that users bring, and those that show what they have brought.

use praisonai_state::Input;
use praisonai_state::event::Level;
use praisonai_workspace::shell::Ending;

use super::Then;
use super::workspace::{ESCAPE_TIMEOUT, run_for_user};
use crate::extensions::{Body, CustomCommand, Piece, Template, memory, words};
use crate::run::{Agent, Stop};
use crate::supervisor::Supervisor;

const INIT: &str = "Study this project, and write AGENTS.md in its root for coding agents who come after you. If one exists, improve it. \
    Give the commands that build, test and lint it, its layout, and the conventions that the code does not make plain. Keep it under 60 lines.";

pub(super) fn run(custom: CustomCommand, typed: &str, arguments: &str) -> Then {
    let (typed, arguments) = (Some(typed.to_owned()), arguments.to_owned());
    Then::job(move |agent| async move {
        let input = match &custom.body {
            Body::Template(template) => expand(&agent, template, &arguments).await?,
            Body::Program(source) => Input::new(source.message(&custom.name, &arguments)?),
            Body::Prompt { server, parameters } => {
                let mut words = words(&arguments);
                let rest = words.split_off(parameters.len().min(words.len()));
                let asked = agent.effects.extensions.mcp.prompt(
                    server,
                    &custom.name,
                    parameters.iter().cloned().zip(words),
                );
                let text = agent
                    .cancel
                    .run_until_cancelled(asked)
                    .await
                    .ok_or(Stop::Cancelled)?
                    .map_err(|error| error.to_string())?;
                Input::new(if rest.is_empty() {
                    text
                } else {
                    format!("{text}\n\nARGUMENTS: {}", rest.join(" "))
                })
            }
        };
        Ok(Some(Input { typed, ..input }))
    })
}

async fn expand(agent: &Agent, template: &Template, arguments: &str) -> Result<Input, Stop> {
    let mut text = String::new();
    for piece in template
        .expand(arguments, agent.journal.session_id.as_str())
        .map_err(|error| error.to_string())?
    {
        text += &match piece {
            Piece::Text(text) => text,
            Piece::Shell(command) => shell(agent, template, command).await?,
        };
    }
    // Only the template's own mentions count, and only of ordinary files in the workspace.
    let (own, policy) = (template.text.clone(), agent.policy().await?);
    let attachments = agent
        .in_workspace(move |workspace| {
            workspace.mentioned(&own, |place| place.inside && !policy.hides(place)).attachments
        })
        .await;
    template.model.iter().try_for_each(|model| agent.settings.allow(model))?;
    Ok(Input { attachments, model: template.model.clone(), ..Input::new(text) })
}

async fn shell(agent: &Agent, template: &Template, command: String) -> Result<String, Stop> {
    if template.in_project && !agent.effects.extensions.files.project_is_trusted() {
        return Err("This command runs a shell command, so the project needs `praisonai trust`."
            .to_owned()
            .into());
    } else if !template.allows_shell && !agent.settings.allow_shell {
        return Err("This command runs a shell command. Allow that with PRAISONAI_ALLOW_SHELL=1, or `allow_shell: true` in its front matter.".to_owned().into());
    }
    let finished = run_for_user(agent, &command).await?;
    match finished.ending {
        Ending::Cancelled => return Err(Stop::Cancelled),
        Ending::Exit(0) => {}
        ending => agent
            .notify(Level::Warning, format!("`{command}`: {}", ending.describe(ESCAPE_TIMEOUT))),
    }
    Ok(finished.output.trim_end().to_owned())
}

pub(super) fn init(_: &mut Supervisor, _: &str) -> Result<Then, String> {
    Ok(Then::Submit(Input { typed: Some("/init".to_owned()), ..Input::new(INIT) }))
}

pub(super) fn memory(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    let Some(file) = supervisor.effects.extensions.memory.clone() else {
        return Ok(Then::Print("Memory is off. Start with --memory.".to_owned()));
    };
    Ok(Then::Compute(Box::new(move || {
        let kept = memory::read(&file).map_err(|error| format!("{}: {error}", file.display()))?;
        let kept = if kept.is_empty() { "Nothing is remembered yet." } else { &kept };
        Ok(format!("{}\n{kept}", file.display()))
    })))
}

pub(super) fn mcp(_: &mut Supervisor, _: &str) -> Result<Then, String> {
    Ok(Then::job(|agent| async move {
        let mcp = &agent.effects.extensions.mcp;
        agent.cancel.run_until_cancelled(mcp.settle()).await;
        let rows = mcp.status().join("\n");
        let none = if agent.effects.extensions.files.project_is_trusted() {
            "No MCP server is configured."
        } else {
            "No MCP server is configured. A project's own count only after `praisonai trust`."
        };
        agent.notify(Level::Output, if rows.is_empty() { none } else { &rows });
        Ok(None)
    }))
}
