//! Finds and runs slash commands, which therefore work alike on every frontend.

mod agents;
mod custom;
mod display;
mod general;
mod git;
mod queue;
mod sessions;
mod table;
mod undo;
mod usage;
mod workspace;

use futures_util::FutureExt;
use praisonai_state::event::{Level, RunQueued};
use praisonai_state::words::nearest;
use praisonai_state::{Input, SessionId};

use self::table::{BUILTINS, SHELL, Timing, builtin};
pub use self::table::{builtin_commands, builtin_name};
pub(crate) use self::usage::timings;
use crate::Resume;
use crate::extensions::CustomCommand;
use crate::run::Agent;
use crate::supervisor::{Ended, Supervisor, Work};

/// What a command leaves for the supervisor to do.
enum Then {
    Done,
    Print(String),
    /// Prints the result of work that may block.
    Compute(Box<dyn FnOnce() -> Result<String, String> + Send>),
    /// Work that takes long enough to be worth cancelling.
    Job(Work),
    Submit(Input),
    Steer(String),
    /// Does what a frontend could have asked for directly.
    Command(praisonai_state::Command),
    Switch(Resume),
    /// Makes a session and goes over to it, with a report.
    Enter(Box<dyn FnOnce() -> Result<(String, SessionId), String> + Send>),
    Exit,
}

impl Then {
    fn job<F: Future<Output = Ended> + Send + 'static>(
        work: impl FnOnce(Agent) -> F + Send + 'static,
    ) -> Self {
        Self::Job(Box::new(|agent| work(agent).boxed()))
    }
}

/// The user's own commands. Their files are read off the engine's thread.
async fn customs(supervisor: &Supervisor) -> Vec<CustomCommand> {
    let effects = supervisor.effects.clone();
    let found = praisonai_workspace::blocking(move || effects.extensions.commands()).await;
    for problem in supervisor.effects.extensions.take_problems() {
        supervisor.journal.notify(Level::Warning, problem);
    }
    found
}

/// A name that is not known may be the prompt of a server that is still starting.
async fn find_custom(supervisor: &Supervisor, name: &str) -> Result<CustomCommand, String> {
    let is_it = |custom: &&CustomCommand| custom.name.eq_ignore_ascii_case(name);
    if let Some(custom) = customs(supervisor).await.iter().find(is_it) {
        return Ok(custom.clone());
    }
    supervisor.effects.extensions.mcp.settle().await;
    let customs = customs(supervisor).await;
    customs.iter().find(is_it).cloned().ok_or_else(|| {
        let names = BUILTINS
            .iter()
            .flat_map(|command| command.names())
            .map(|name| name as &str)
            .chain(customs.iter().map(|custom| custom.name.as_str()));
        let near = nearest(name, names.filter(|name| name.len() > 1))
            .map(|near| format!(" Did you mean /{near}?"))
            .unwrap_or_default();
        format!("Unknown command: /{name}.{near} /help lists them all.")
    })
}

pub(crate) fn waits_for_jobs(line: &str) -> bool {
    split(line)
        .is_some_and(|(name, _)| builtin(name).is_none_or(|command| command.timing != Timing::Now))
}

pub(crate) fn is_exit(line: &str) -> bool {
    split(line).is_some_and(|(name, _)| builtin_name(name) == Some("exit"))
}

/// The name and arguments of a slash command. A line that begins with a path is a message.
pub(crate) fn split(line: &str) -> Option<(&str, &str)> {
    if let Some(command) = line.trim().strip_prefix(SHELL).filter(|rest| !rest.starts_with('[')) {
        return Some((SHELL, command));
    }
    let line = line.trim().strip_prefix('/')?;
    let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let is_name = name.chars().all(|c| c.is_alphanumeric() || "-_:?".contains(c));
    match name {
        _ if line.is_empty() => Some(("help", "")),
        "" => None,
        name => is_name.then_some((name, arguments.trim())),
    }
}

pub(crate) async fn run(
    supervisor: &mut Supervisor,
    typed: &str,
    name: &str,
    arguments: &str,
) -> Result<(), String> {
    let Some(command) = builtin(name) else {
        let work = custom::run(find_custom(supervisor, name).await?, typed, arguments);
        return follow(supervisor, work, typed, arguments).await;
    };
    if command.arguments.is_empty() && !arguments.is_empty() {
        return Err(format!("/{} takes no arguments.", command.name));
    }
    if command.timing == Timing::Idle && supervisor.is_busy() {
        return Err(format!(
            "/{} cannot run during a turn. Wait, or press Ctrl-C first.",
            command.name
        ));
    }
    if command.lists_servers {
        supervisor.effects.extensions.mcp.settle().await;
    }
    let then = (command.handler)(supervisor, arguments)?;
    follow(supervisor, then, typed, arguments).await
}

async fn follow(
    supervisor: &mut Supervisor,
    then: Then,
    typed: &str,
    arguments: &str,
) -> Result<(), String> {
    match then {
        Then::Done => {}
        Then::Print(text) => supervisor.journal.notify(Level::Output, text),
        Then::Compute(work) => {
            // It may read this session from the log. If that is behind, the user has been told.
            supervisor.journal.commit().await.ok();
            let text = praisonai_workspace::blocking(work).await?;
            supervisor.journal.notify(Level::Output, text);
        }
        Then::Job(work) => supervisor.start_job(typed, work),
        Then::Submit(mut input) => {
            input.attachments.extend(supervisor.mentioned(arguments).await);
            supervisor.submit(input, None).await?;
        }
        Then::Steer(text) => {
            let input = Input {
                attachments: supervisor.mentioned(&text).await,
                typed: Some(typed.to_owned()),
                ..Input::new(text)
            };
            supervisor
                .submit_as(input, None, RunQueued { steers: true, ..Default::default() })
                .await?;
        }
        Then::Command(command) => Box::pin(supervisor.dispatch(command)).await,
        Then::Switch(resume) => supervisor.switch(resume).await?,
        Then::Enter(make) => supervisor.enter(make).await?,
        Then::Exit => supervisor.shut_down(),
    }
    Ok(())
}
